#include "operator/basis/basis.h"
#include "operator/columns.h"
#include "operator/compose.h"
#include "operator/convolution.h"
#include "operator/matrix.h"
#include "support/check.h"

static const wp_shape SHAPES[] = {{1, {1}},      {1, {2}},       {1, {3}},        {1, {7}},
                                  {1, {8}},      {1, {9}},       {1, {37}},       {1, {64}},
                                  {2, {1, 13}},  {2, {10, 1}},   {2, {9, 14}},    {2, {2, 341}},
                                  {2, {16, 16}}, {3, {3, 4, 5}}, {3, {9, 2, 10}}, {3, {8, 9, 1}}};

typedef struct {
    wp_error error;
    wp_scope scope;
    wp_stream stream;
} bench;

static bench *open_bench(bench *b, size_t backend) {
    *b = (bench){.stream = {wp_cpu_backend(backend), 2, NULL}};
    b->scope = wp_scope_open(&b->error);
    return b;
}

static float *floats(bench *b, size_t n, uint64_t seed) {
    float *values = wp_array_new(&b->scope, &b->stream, n);
    require(values);
    for (size_t i = 0; seed && i < n; i++)
        values[i] = (float)test_normal(&seed);
    return values;
}

static float *apply(bench *b, const wp_operator *op, const float *x) {
    require(op);
    float *y = floats(b, op->rows, 0);
    op->forward(op, &b->stream, x, y, floats(b, op->work, 0));
    return y;
}

/* Column by column. */
static float *dense(bench *b, const wp_operator *op) {
    require(op);
    float *matrix = floats(b, op->rows * op->columns, 0), *x = floats(b, op->columns, 0);
    for (size_t j = 0; j < op->columns; j++) {
        x[j] = 1;
        memcpy(matrix + j * op->rows, apply(b, op, x), op->rows * sizeof *x);
        x[j] = 0;
    }
    return matrix;
}

static void check_adjoint(bench *b, const wp_operator *op, const float *matrix) {
    const float *y = floats(b, op->rows, 3), *before = floats(b, op->columns, 4);
    float *x = floats(b, op->columns, 4);
    op->adjoint(op, &b->stream, y, x, floats(b, op->work, 0));
    for (size_t j = 0; j < op->columns; j++)
        assert_near(x[j] - before[j], wp_dot(&b->stream, op->rows, matrix + j * op->rows, y), 3e-5);
}

static const wp_fft *plan(bench *b, const wp_shape *shape) {
    const wp_fft *fft = b->stream.backend->fft->plan(&b->scope, shape, b->stream.threads);
    require(fft);
    return fft;
}

static double cosine(const wp_shape *shape, size_t row, size_t column) {
    double value = 1;
    for (int axis = shape->rank - 1; axis >= 0; row /= shape->n[axis], column /= shape->n[axis], axis--) {
        const double n = (double)shape->n[axis], k = (double)(row % shape->n[axis]);
        value *= sqrt((k > 0 ? 2 : 1) / n) * cos(M_PI * k * ((double)(column % shape->n[axis]) + 0.5) / n);
    }
    return value;
}

TEST(the_dct_is_its_definition) {
    for (const wp_shape *shape = SHAPES; shape < SHAPES + WP_COUNT(SHAPES); shape++) {
        bench b;
        open_bench(&b, 0);
        const wp_operator *op = wp_dct_new(&b.scope, &b.stream, plan(&b, shape));
        const float *matrix = dense(&b, op);
        for (size_t i = 0; i < op->rows * op->rows; i++)
            assert_near(matrix[i], cosine(shape, i % op->rows, i / op->rows), 2e-6);
        check_adjoint(&b, op, matrix);
        wp_scope_close(&b.scope);
    }
}

TEST(wavelets_are_orthonormal) {
    for (size_t backend = 0; wp_cpu_backend(backend); backend++)
        for (const wp_shape *shape = SHAPES; shape < SHAPES + WP_COUNT(SHAPES); shape++) {
            bench b;
            const wp_operator *op = wp_wavelet_new(&open_bench(&b, backend)->scope, shape);
            const float *matrix = dense(&b, op);
            for (size_t i = 0, n = op->rows; i < n; i++)
                for (size_t j = 0; j <= i; j++)
                    assert_near(wp_dot(&b.stream, n, matrix + i * n, matrix + j * n), i == j, 2e-6);
            check_adjoint(&b, op, matrix);
            wp_scope_close(&b.scope);
        }
}

TEST(a_ramp_has_no_details_even_at_the_ends) {
    const wp_shape shapes[] = {{2, {1, 100003}}, {2, {45, 702}}, {2, {333, 11}}};
    for (const wp_shape *shape = shapes; shape < shapes + WP_COUNT(shapes); shape++) {
        bench b;
        const size_t width = shape->n[1], n = shape->n[0] * width;
        float *x = floats(open_bench(&b, 0), n, 0);
        for (size_t row = 0; row < shape->n[0]; row++)
            for (size_t column = 0; column < width; column++)
                x[row * width + column] = 1 + (float)row / (float)shape->n[0] - 3 * (float)column / (float)width;
        const float *z = apply(&b, wp_wavelet_new(&b.scope, shape), x);
        for (size_t i = 0; i < n; i++)
            if (i / width > 1 || i % width > 1)
                assert_near(z[i], 0, 1e-6 * sqrt((double)n));
        wp_scope_close(&b.scope);
    }
}

TEST(large_transforms_are_undone_by_their_adjoints) {
    const wp_shape shapes[] = {{1, {100003}}, {2, {65, 1100}}, {3, {21, 30, 33}}};
    for (size_t i = 0; i < 2 * WP_COUNT(shapes); i++) {
        bench b;
        const wp_shape *shape = &shapes[i / 2];
        open_bench(&b, 0);
        const wp_operator *op =
            i % 2 ? wp_dct_new(&b.scope, &b.stream, plan(&b, shape)) : wp_wavelet_new(&b.scope, shape);
        const float *x = floats(&b, wp_shape_size(shape), 1), *z = apply(&b, op, x);
        const float *back = apply(&b, wp_transposed_new(&b.scope, op), z);
        for (size_t j = 0; j < op->rows; j++)
            assert_near(back[j], x[j], 2e-5);
        wp_scope_close(&b.scope);
    }
}

static const wp_operator *random_matrix(bench *b, size_t rows, size_t columns) {
    return wp_matrix_new(&b->scope, &b->stream, &(wp_entries){rows, columns, .dense = floats(b, rows * columns, rows)},
                         NULL);
}

TEST(a_product_passes_extra_unknowns_through) {
    bench b;
    const wp_operator *outer = random_matrix(open_bench(&b, 0), 5, 9), *inner = random_matrix(&b, 7, 11);
    const wp_operator *op = wp_product_new(&b.scope, outer, inner);
    const float *matrix = dense(&b, op), *left = dense(&b, outer), *right = dense(&b, inner);
    assert_int_equal(op->columns, 13);
    for (size_t row = 0; row < 5; row++)
        for (size_t column = 0; column < 13; column++) {
            double sum = column < 11 ? 0 : left[(column - 4) * 5 + row];
            for (size_t k = 0; column < 11 && k < 7; k++)
                sum += left[k * 5 + row] * right[column * 7 + k];
            assert_near(matrix[column * 5 + row], sum, 1e-5);
        }
    check_adjoint(&b, op, matrix);
    wp_scope_close(&b.scope);
}

static void check_columns(bench *b, const wp_operator *op, const wp_shape *grid, wp_column_limits limits) {
    const float *matrix = dense(b, op), *weights = floats(b, op->rows, 9);
    const wp_columns *columns = wp_columns_new(&b->scope, &b->stream, op, grid, limits);
    require(columns);
    wp_stretch *room = WP_NEW(&b->scope, wp_stretch, 2 * wp_columns_room(columns));
    for (size_t i = 0; i < op->columns; i++) {
        const wp_column column = wp_column_at(columns, i, room);
        for (size_t j = 0; j < op->columns; j++) {
            double sum = 0;
            for (size_t row = 0; row < op->rows; row++)
                sum += (double)matrix[i * op->rows + row] * weights[row] * matrix[j * op->rows + row];
            const wp_column other = wp_column_at(columns, j, room + wp_columns_room(columns));
            assert_near(wp_column_product(column, weights, other), sum, 1e-4);
        }
        uint32_t neighbours[WP_MAX_NEIGHBOURS];
        const size_t count = wp_column_neighbours(columns, i, neighbours);
        assert_true(count > 0);
        for (size_t k = 0; k < count; k++)
            assert_true(neighbours[k] != i && neighbours[k] < op->columns);
    }
}

TEST(columns_match_the_dense_form) {
    const wp_shape grids[] = {{1, {19}}, {2, {8, 11}}, {3, {4, 5, 6}}},
                   kernels[] = {{1, {4}}, {2, {5, 4}}, {3, {3, 2, 3}}};
    const wp_column_limits only_taps = {.taps = 1e9}, only_stored = {0, 1e9, 1e9};
    bench b;
    open_bench(&b, 0);
    for (size_t i = 0; i < 2 * WP_COUNT(grids); i++) {
        const wp_shape *grid = &grids[i / 2];
        const wp_kernel kernel = {kernels[i / 2], {2, 1, 1}, floats(&b, 20, 5)};
        const wp_edge edge = i % 2 ? WP_EDGE_WRAP : WP_EDGE_ZERO;
        const wp_operator *op = wp_convolution_new(&b.scope, &b.stream, plan(&b, grid), edge, &kernel);
        check_columns(&b, op, grid, only_taps);
        check_columns(&b, op, grid, only_stored);
    }
    const wp_operator *square = random_matrix(&b, 19, 19);
    check_columns(&b, square, grids, (wp_column_limits){1e9, 1e9, 1e9});
    assert_null(wp_columns_new(&b.scope, &b.stream, square, grids, only_taps));
    assert_null(wp_columns_new(&b.scope, &b.stream, square, grids, (wp_column_limits){0, 1e9, 300}));
    assert_true(wp_scope_ok(&b.scope));
    wp_scope_close(&b.scope);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_dct_is_its_definition),
                                       cmocka_unit_test(wavelets_are_orthonormal),
                                       cmocka_unit_test(a_ramp_has_no_details_even_at_the_ends),
                                       cmocka_unit_test(large_transforms_are_undone_by_their_adjoints),
                                       cmocka_unit_test(a_product_passes_extra_unknowns_through),
                                       cmocka_unit_test(columns_match_the_dense_form)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
