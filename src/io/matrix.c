#include "io/matrix.h"

#include <math.h>

#include "io/format.h"
#include "io/formats/sparse.h"

static bool read_dense(wp_scope *scope, wp_reader *reader, wp_matrix_file *matrix) {
    if (!wp_reader_open(reader))
        return false;
    const wp_shape *shape = &reader->layout.shape;
    if (shape->rank > 2)
        return wp_reject(reader, "a matrix has two axes, and this array is %s; save it as rows by columns",
                         wp_shape_text(shape).text);
    float *values = WP_NEW(scope, float, wp_shape_size(shape));
    *matrix = (wp_matrix_file){.rows = shape->n[0], .columns = shape->rank == 2 ? shape->n[1] : 1, .dense = values};
    return values && wp_reader_read(reader, &(wp_region){.shape = *shape}, values);
}

static bool check_finite(const wp_reader *reader, const wp_matrix_file *matrix) {
    const float *values = matrix->dense ? matrix->dense : matrix->value;
    size_t count = matrix->dense ? matrix->rows * matrix->columns : matrix->entries;
    for (size_t i = 0; i < count; i++)
        if (!isfinite(values[i]))
            return wp_reject(reader,
                             "the matrix has a blank, NaN or infinity in row %zu, column %zu; put a number there",
                             1 + (matrix->dense ? i / matrix->columns : matrix->row[i]),
                             1 + (matrix->dense ? i % matrix->columns : matrix->column[i]));
    return true;
}

/* Every row and column costs memory, so a line of a small file could otherwise claim gigabytes. */
static bool check_sides(const wp_reader *reader, const wp_matrix_file *matrix) {
    enum { ANY_SIDE = 1 << 24, SIDE_PER_ENTRY = 1024 };
    size_t side = wp_max_size(matrix->rows, matrix->columns);
    return matrix->dense || side <= ANY_SIDE || side / SIDE_PER_ENTRY <= matrix->entries ||
           wp_reject(reader, "the matrix is %zux%zu with only %zu entries; check its sizes, or drop what is empty",
                     matrix->rows, matrix->columns, matrix->entries);
}

static bool read_matrix(wp_scope *scope, wp_reader *reader, wp_matrix_file *matrix) {
    if (wp_is_matrix_market(reader))
        return wp_matrix_market_read(scope, reader, matrix);
    if (reader->layout.format == &wp_mat_format && !wp_mat_sparse_read(scope, reader, matrix))
        return false;
    return matrix->rows || read_dense(scope, reader, matrix);
}

bool wp_matrix_read(wp_scope *scope, const char *name, wp_matrix_file *matrix) {
    wp_scope local = wp_scope_open(scope->error);
    *matrix = (wp_matrix_file){0};
    wp_reader *reader = wp_reader_find(&local, name, &(wp_table_options){.no_axis = true});
    bool done = reader && read_matrix(scope, reader, matrix) && wp_reader_check_peak(reader, true) &&
                check_finite(reader, matrix) && check_sides(reader, matrix);
    wp_scope_close(&local);
    return done;
}
