/* Products with a matrix. A dense one is read once, several rows at a time, with short sums in float added up in
 * double. */
#include "backend/cpu/kernels/kernels.h"
#include "backend/cpu/parallel.h"
#include "element/math.h"

enum { ROWS_AT_ONCE = 8, STRETCH = 1024 };

typedef struct {
    const wp_matrix *matrix;
    const float *x;
    float *y;
    bool add;
} product;

static void deliver(const product *p, size_t first, size_t count, const double *sums) {
    for (size_t i = 0; i < count; i++)
        p->y[first + i] = (float)(sums[i] + (p->add ? p->y[first + i] : 0));
}

static double sparse_body(const void *context, size_t begin, size_t end) {
    const product *p = context;
    const wp_matrix *m = p->matrix;
    for (size_t row = begin; row < end; row++) {
        double sum = 0;
        for (uint64_t i = m->starts[row]; i < m->starts[row + 1]; i++)
            sum += m->values[i] * (m->squared ? m->values[i] : 1) * p->x[m->indices[i]];
        deliver(p, row, 1, &sum);
    }
    return 0;
}

WP_ELEMENT void dot_rows(const product *p, size_t first, size_t rows, bool squared) {
    const size_t length = p->matrix->columns, whole = length - length % WP_LANES;
    const float *values = p->matrix->values + first * length, *x = p->x;
    double sums[ROWS_AT_ONCE] = {0};
    for (size_t start = 0; start < whole; start += STRETCH) {
        wp_vector parts[ROWS_AT_ONCE] = {{0}};
        for (size_t i = start; i < wp_min_size(start + STRETCH, whole); i += WP_LANES)
            for (size_t row = 0; row < rows; row++) {
                const wp_vector value = wp_load(values + row * length + i);
                parts[row] += (squared ? value * value : value) * wp_load(x + i);
            }
        for (size_t row = 0; row < rows; row++)
            for (int lane = 0; lane < WP_LANES; lane++)
                sums[row] += parts[row][lane];
    }
    for (size_t row = 0; row < rows; row++)
        for (const float *value = values + row * length + whole, *rest = x + whole; rest < x + length; value++, rest++)
            sums[row] += (squared ? *value * *value : *value) * *rest;
    deliver(p, first, rows, sums);
}

static double by_rows_body(const void *context, size_t begin, size_t end) {
    const product *p = context;
    for (; !p->matrix->squared && begin + ROWS_AT_ONCE <= end; begin += ROWS_AT_ONCE)
        dot_rows(p, begin, ROWS_AT_ONCE, false);
    for (; begin < end; begin++)
        dot_rows(p, begin, 1, p->matrix->squared);
    return 0;
}

/* Adds some stored rows, from `values` on, to `count` sums. */
WP_ELEMENT void add_rows(const float *values, size_t stride, const float *x, size_t rows, bool squared, size_t count,
                         double *sums) {
    for (size_t i = 0; i < count; i++) {
        float part = 0;
        for (size_t row = 0; row < rows; row++) {
            const float value = values[row * stride + i];
            part += (squared ? value * value : value) * x[row];
        }
        sums[i] += part;
    }
}

/* Items are vectors of outputs, so that no thread's share ends inside one. */
static void by_columns_body(const void *context, size_t begin, size_t end, int worker) {
    (void)worker;
    const product *p = context;
    const wp_matrix *m = p->matrix;
    const size_t last = wp_min_size(end * WP_LANES, m->rows);
    for (size_t first = begin * WP_LANES; first < last; first += STRETCH) {
        const size_t count = wp_min_size(STRETCH, last - first);
        double sums[STRETCH] = {0};
        size_t j = 0;
        for (; !m->squared && j + ROWS_AT_ONCE <= m->columns; j += ROWS_AT_ONCE)
            add_rows(m->values + j * m->rows + first, m->rows, p->x + j, ROWS_AT_ONCE, false, count, sums);
        for (; j < m->columns; j++)
            add_rows(m->values + j * m->rows + first, m->rows, p->x + j, 1, m->squared, count, sums);
        deliver(p, first, count, sums);
    }
}

void WP_CPU(matrix)(const wp_stream *stream, const wp_matrix *m, const float *x, bool add, float *y) {
    const product p = {m, x, y, add};
    if (m->starts)
        wp_sum_blocks(stream, m->rows, 8 * (1 + m->starts[m->rows] / m->rows), sparse_body, &p);
    else if (!m->column_major)
        wp_sum_blocks(stream, m->rows, m->columns, by_rows_body, &p);
    else
        wp_parallel_for(stream->threads, (m->rows + WP_LANES - 1) / WP_LANES, WP_THREAD_GRAIN / (WP_LANES * m->columns),
                        by_columns_body, &p);
}
