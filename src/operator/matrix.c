#include "operator/matrix.h"

/* A sparse matrix's transpose is stored too, so that both products read along rows and need no atomic sums. */
typedef struct {
    wp_operator op;
    wp_matrix plain, transposed;
} matrix;

static void forward(const wp_operator *op, const wp_stream *stream, const float *x, float *y, float *work) {
    (void)work;
    stream->backend->matrix(stream, &((const matrix *)op)->plain, x, false, y);
}

static void adjoint(const wp_operator *op, const wp_stream *stream, const float *y, float *x, float *work) {
    (void)work;
    stream->backend->matrix(stream, &((const matrix *)op)->transposed, y, true, x);
}

static void diagonal(const wp_operator *op, const wp_stream *stream, const float *weights, bool shared, float *out,
                     float *work) {
    (void)shared, (void)work;
    wp_matrix squared = ((const matrix *)op)->transposed;
    squared.squared = true;
    stream->backend->matrix(stream, &squared, weights, true, out);
}

static void store_dense(wp_scope *scope, const wp_stream *stream, const wp_entries *entries, double factor, matrix *m) {
    const size_t count = entries->rows * entries->columns;
    float *values = wp_upload(scope, stream, entries->dense, count);
    /* In two steps, since the factor itself may be past float32's range. Both are powers of two. */
    const double half = ldexp(1, ilogb(factor) / 2);
    if (values && factor != 1) {
        wp_scale(stream, count, half, values, values);
        wp_scale(stream, count, factor / half, values, values);
    }
    m->plain.values = m->transposed.values = values;
    m->transposed.column_major = true;
}

static void store_sparse(wp_scope *scope, const wp_stream *stream, const wp_entries *entries, double factor,
                         bool transposed, wp_matrix *stored) {
    const uint32_t *row = transposed ? entries->column : entries->row;
    const uint32_t *column = transposed ? entries->row : entries->column;
    wp_scope local = wp_scope_open(scope->error);
    uint64_t *starts = WP_NEW(&local, uint64_t, stored->rows + 2);
    uint32_t *indices = WP_NEW(&local, uint32_t, entries->count);
    float *values = WP_NEW(&local, float, entries->count);
    if (starts && indices && values) {
        /* A counting sort, with the counts kept one place late so that filling moves them into place. */
        for (size_t i = 0; i < entries->count; i++)
            starts[row[i] + 2]++;
        for (size_t i = 2; i < stored->rows + 2; i++)
            starts[i] += starts[i - 1];
        for (size_t i = 0; i < entries->count; i++) {
            uint64_t at = starts[row[i] + 1]++;
            indices[at] = column[i];
            values[at] = (float)(factor * entries->value[i]);
        }
        stored->starts = wp_upload_bytes(scope, stream, starts, (stored->rows + 1) * sizeof *starts);
        stored->indices = wp_upload_bytes(scope, stream, indices, entries->count * sizeof *indices);
        stored->values = wp_upload(scope, stream, values, entries->count);
    }
    wp_scope_close(&local);
}

static bool measure_gain(wp_error *error, const wp_entries *entries, double *gain) {
    const float *values = entries->dense ? entries->dense : entries->value;
    const size_t count = entries->dense ? entries->rows * entries->columns : entries->count;
    double squares = 0;
#pragma omp simd reduction(+ : squares)
    for (size_t i = 0; i < count; i++)
        squares += (double)values[i] * values[i];
    if (!isfinite(squares))
        return wp_refuse(error, "the matrix holds NaN or infinity; give finite entries");
    if (squares == 0)
        return wp_refuse(error, "the matrix is all zeros; give the model that made the data");
    *gain = exp2(round(log2(squares / (double)entries->rows) / 2));
    return true;
}

const wp_operator *wp_matrix_new(wp_scope *scope, const wp_stream *stream, const wp_entries *entries, double *gain) {
    matrix *m = WP_NEW(scope, matrix, 1);
    if (!m || (gain && !measure_gain(scope->error, entries, gain)))
        return NULL;
    *m = (matrix){{.rows = entries->rows,
                   .columns = entries->columns,
                   .forward = forward,
                   .adjoint = adjoint,
                   .diagonal = diagonal},
                  {.rows = entries->rows, .columns = entries->columns},
                  {.rows = entries->columns, .columns = entries->rows}};
    const double factor = gain ? 1 / *gain : 1;
    if (entries->dense) {
        store_dense(scope, stream, entries, factor, m);
    } else {
        store_sparse(scope, stream, entries, factor, false, &m->plain);
        store_sparse(scope, stream, entries, factor, true, &m->transposed);
    }
    return wp_scope_ok(scope) ? &m->op : NULL;
}
