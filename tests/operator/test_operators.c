/* Every operator against a dense matrix made from its definition, with all the structure that it declares. */
#include "operator/convolution.h"
#include "operator/filters.h"
#include "operator/matrix.h"
#include "operator/modulation.h"
#include "support/arrays.h"

static const double TOLERANCE = 1e-5;

typedef struct {
    size_t rows, columns;
    double *values;
} dense;

static dense new_dense(size_t rows, size_t columns) {
    return (dense){rows, columns, double_zeros(rows * columns)};
}

static double *entry(dense a, size_t row, size_t column) {
    return a.values + row * a.columns + column;
}

/* A' W A; NULL weights are ones. */
static dense gram(dense a, const float *weights) {
    const dense g = new_dense(a.columns, a.columns);
    for (size_t row = 0; row < a.rows; row++)
        for (size_t i = 0; i < a.columns; i++)
            for (size_t j = 0; *entry(a, row, i) != 0 && j < a.columns; j++)
                *entry(g, i, j) += *entry(a, row, i) * (weights ? weights[row] : 1) * *entry(a, row, j);
    return g;
}

/* start + factor A x, or with A' */
static double *product(dense a, bool transposed, double factor, const float *x, const float *start) {
    double *y = double_zeros(transposed ? a.columns : a.rows);
    for (size_t i = 0; start && i < (transposed ? a.columns : a.rows); i++)
        y[i] = start[i];
    for (size_t row = 0; row < a.rows; row++)
        for (size_t column = 0; column < a.columns; column++)
            y[transposed ? column : row] += factor * *entry(a, row, column) * x[transposed ? row : column];
    return y;
}

/* The index of point i after a shift; SIZE_MAX if that leaves a grid that does not wrap. */
static size_t moved(const wp_shape *grid, size_t i, const long shift[3], bool wrap) {
    size_t index = 0, stride = 1;
    for (int axis = grid->rank - 1; axis >= 0; axis--) {
        const long n = (long)grid->n[axis], at = (long)(i / stride % grid->n[axis]) + shift[axis];
        if (!wrap && (at < 0 || at >= n))
            return SIZE_MAX;
        index += stride * (size_t)((at % n + n) % n);
        stride *= grid->n[axis];
    }
    return index;
}

static void coordinates(const wp_shape *grid, size_t i, long place[3]) {
    for (int axis = grid->rank - 1; axis >= 0; i /= grid->n[axis--])
        place[axis] = (long)(i % grid->n[axis]);
}

/* The nearest circulant averages a matrix along its wrapped diagonals. */
static void check_power(const wp_stream *stream, const wp_operator *op, const wp_fft *fft, dense a) {
    const size_t n = a.columns;
    const dense g = gram(a, NULL);
    double *expected = double_zeros(n);
    for (size_t lag = 0; lag < n; lag++) {
        long shift[3] = {0};
        coordinates(&fft->shape, lag, shift);
        for (size_t i = 0; i < n; i++)
            expected[lag] += *entry(g, moved(&fft->shape, i, shift, true), i) / (double)n;
    }
    float *spike = zeros(n);
    spike[0] = 1;
    wp_filter(stream, fft, spike, op->power(op, &test_scope, stream, fft), spike, zeros(fft->work));
    assert_all_near(spike, expected, n, TOLERANCE);
}

/* The power and the diagonal only guide preconditioners. `fft` is NULL where the power is not meant to be exact, and
 * `repeats` is set where entries fall on each other, which spoils the diagonal. */
static void check_operator(const wp_stream *stream, const wp_operator *op, const wp_fft *fft, dense a, size_t parts,
                           bool repeats) {
    require(op && op->rows == a.rows && op->columns == a.columns);
    const size_t n = a.columns;
    const float *x = normals(n), *y = normals(a.rows), *start = normals(n), *weights = random_weights(a.rows);
    float *work = normals(wp_operator_work(op)), *rows = normals(a.rows), *out;
    const double *expected = product(a, false, 1, x, NULL);
    op->forward(op, stream, x, rows, work);
    assert_all_near(rows, expected, a.rows, TOLERANCE);

    double energy = 0;
    for (size_t row = 0; row < a.rows; row++)
        energy += weights[row] * expected[row] * expected[row];
    wp_pointwise job = {WP_ENERGY, {0}, parts, a.rows / parts, .precision = weights, .factor = 2};
    assert_near(wp_operator_through(op, stream, &job, x, NULL, work), energy, TOLERANCE * (1 + energy));

    op->adjoint(op, stream, y, out = copy_of(start, n), work);
    expected = product(a, true, 1, y, start);
    assert_all_near(out, expected, n, TOLERANCE);
    job.action = WP_WEIGH;
    for (int plain = 0; plain < 2; plain++) {
        job.precision = plain ? NULL : weights;
        wp_operator_through(op, stream, &job, x, out = copy_of(start, n), work);
        expected = product(gram(a, job.precision), false, 2, x, start);
        assert_all_near(out, expected, n, TOLERANCE);
        wp_operator_through_anew(op, stream, &job, x, out, work);
        assert_all_near(out, product(gram(a, job.precision), false, 2, x, NULL), n, TOLERANCE);
    }
    if (op->diagonal && !repeats) {
        const dense g = gram(a, weights);
        op->diagonal(op, stream, weights, false, out = copy_of(start, n), work);
        for (size_t i = 0; i < n; i++)
            assert_near(out[i], start[i] + *entry(g, i, i), TOLERANCE * (10 + *entry(g, i, i)));
    }
    if (fft && op->power)
        check_power(stream, op, fft, a);
    if (fft && op->transfer) {
        const float *transfer = op->transfer(op, &test_scope, stream, fft);
        stream->backend->fft->filter(fft, 1, x, transfer, transfer + fft->bins, 1, out, zeros(fft->work));
        assert_all_near(out, rows, n, TOLERANCE);
    }
}

static const wp_fft *plan(const wp_stream *stream, const wp_shape *grid) {
    const wp_fft *fft = stream->backend->fft->plan(&test_scope, grid, 1);
    require(fft);
    return fft;
}

static dense dense_convolution(const wp_shape *grid, const wp_kernel *kernel, bool wrap) {
    const dense a = new_dense(wp_shape_size(grid), wp_shape_size(grid));
    for (size_t j = 0; j < wp_shape_size(&kernel->shape); j++) {
        long shift[3] = {0};
        coordinates(&kernel->shape, j, shift);
        for (int axis = 0; axis < grid->rank; axis++)
            shift[axis] = (long)kernel->origin[axis] - shift[axis];
        for (size_t i = 0, from; i < a.rows; i++)
            if ((from = moved(grid, i, shift, wrap)) != SIZE_MAX)
                *entry(a, i, from) += kernel->values[j];
    }
    return a;
}

TEST(convolutions) {
    const struct {
        wp_shape grid;
        wp_kernel kernel;
    } cases[] = {
        {{1, {1}}, {{1, {3}}, .origin = {1}}},
        {{1, {23}}, {{1, {4}}, .origin = {2}}},
        {{1, {37}}, {{1, {15}}, .origin = {0}}},
        {{1, {5}}, {{1, {14}}, .origin = {9}}},
        {{2, {7, 10}}, {{2, {3, 3}}, .origin = {1, 1}}},
        {{2, {7, 10}}, {{2, {4, 5}}, .origin = {3, 2}}},
        {{2, {2, 9}}, {{2, {5, 1}}, .origin = {2, 0}}},
        {{3, {4, 5, 6}}, {{3, {2, 2, 2}}, .origin = {1, 0, 1}}},
        {{3, {3, 5, 7}}, {{3, {5, 3, 4}}, .origin = {2, 1, 2}}},
    };
    EACH_BACKEND(stream)
    for (size_t i = 0; i < 2 * WP_COUNT(cases); i++) {
        const bool wrap = i % 2;
        const wp_fft *fft = plan(stream, &cases[i / 2].grid);
        wp_kernel kernel = cases[i / 2].kernel;
        kernel.values = normals(wp_shape_size(&kernel.shape));
        const wp_operator *op =
            wp_convolution_new(&test_scope, stream, fft, wrap ? WP_EDGE_WRAP : WP_EDGE_ZERO, &kernel);
        check_operator(stream, op, wrap ? fft : NULL, dense_convolution(&fft->shape, &kernel, wrap), 1, false);
    }
}

TEST(modulations) {
    const wp_shape grid = {2, {6, 12}};
    const size_t n = 72, frames = 3;
    EACH_BACKEND(stream)
    for (size_t i = 0; i < 12; i++) {
        const size_t zoom = 1 + i % 3, side = i / 3 % 2 ? 5 : 3, frame_size = n / zoom / zoom;
        const bool wrap = i / 6;
        const wp_kernel kernel = {{2, {3, side}}, {1, 2}, normals(3 * side)};
        const float *patterns = normals(frames * n);
        const dense blur = dense_convolution(&grid, &kernel, wrap), a = new_dense(frames * frame_size, n);
        for (size_t row = 0; row < a.rows; row++) {
            const size_t pixel = row % frame_size, kept = zoom * (pixel / (12 / zoom) * 12 + pixel % (12 / zoom));
            for (size_t column = 0; column < n; column++)
                *entry(a, row, column) = *entry(blur, kept, column) * patterns[row / frame_size * n + column];
        }
        const wp_fft *fft = plan(stream, &grid);
        const wp_modulation modulation = {fft, wrap ? WP_EDGE_WRAP : WP_EDGE_ZERO, &kernel, patterns, frames, zoom};
        const wp_operator *op = wp_modulation_new(&test_scope, stream, &modulation);
        check_operator(stream, op, wrap && zoom == 1 ? fft : NULL, a, 1, false);
    }
}

TEST(dense_and_sparse_matrices) {
    const size_t rows = 19, columns = 70, count = 300;
    EACH_BACKEND(stream) {
        uint32_t *row = zeroed(count, sizeof *row), *column = zeroed(count, sizeof *column);
        float *values = normals(count), *packed = zeros(rows * columns);
        for (size_t i = 0; i < count; i++) {
            /* Some entries repeat, and the last row stays empty. */
            row[i] = (uint32_t)(test_uniform(&test_seed) * (double)(rows - 1));
            column[i] = (uint32_t)(test_uniform(&test_seed) * (double)columns);
            packed[row[i] * columns + column[i]] += values[i];
        }
        for (int sparse = 0; sparse < 2; sparse++) {
            double gain = 0;
            const wp_entries entries = {rows, columns, sparse ? NULL : packed, count, row, column, values};
            const wp_operator *op = wp_matrix_new(&test_scope, stream, &entries, &gain);
            const dense a = new_dense(rows, columns);
            for (size_t i = 0; i < rows * columns; i++)
                a.values[i] = packed[i] / gain;
            check_operator(stream, op, NULL, a, 1, sparse);
        }
    }
}

/* From the taps: the end-to-end tests check that those are the documented differences. */
static dense dense_bank(const wp_filters *bank) {
    const wp_stencil *s = &bank->stencil;
    const wp_shape grid = {3, {s->n[0], s->n[1], s->n[2]}};
    const dense a = new_dense(bank->op.rows, bank->op.columns);
    for (const wp_tap *tap = s->taps; tap < s->taps + s->tap_count; tap++)
        for (size_t i = 0, from; i < a.columns; i++)
            if ((from = moved(&grid, i, (long[]){tap->shift[0], tap->shift[1], tap->shift[2]}, s->wrap)) != SIZE_MAX)
                *entry(a, (size_t)tap->filter * a.columns + i, from) += tap->weight;
    return a;
}

static dense bank_gram(const wp_filters *bank) {
    return gram(dense_bank(bank),
                bank->edge == WP_EDGE_NONE ? wp_filters_complete_rows(&test_scope, bank, false) : NULL);
}

/* Eliminates a positive semi-definite matrix in place, and returns its rank. */
static size_t eliminate(dense g, double *log_determinant) {
    size_t rank = 0;
    *log_determinant = 0;
    for (size_t k = 0; k < g.rows; k++) {
        const double pivot = *entry(g, k, k);
        if (pivot < 1e-7)
            continue;
        rank++;
        *log_determinant += log(pivot);
        for (size_t i = k + 1; i < g.rows; i++)
            for (size_t j = k + 1; j < g.rows; j++)
                *entry(g, i, j) -= *entry(g, i, k) * *entry(g, k, j) / pivot;
    }
    return rank;
}

static const wp_shape GRIDS[] = {{1, {2}},    {1, {9}},    {2, {1, 6}},    {2, {2, 2}},
                                 {2, {2, 5}}, {2, {4, 5}}, {3, {3, 1, 4}}, {3, {3, 4, 5}}};
static const wp_filter_mix MIXES[] = {
    {.identity = 1},
    {.first = {0, 0, 1}},
    {.first = {0, 1, 0}},
    {.first = {1, 1, 1}},
    {.laplacian = 1},
    {.hessian = 1},
    {.first = {1, 1, 1}, .hessian = 1},
};

TEST(filter_banks) {
    EACH_BACKEND(stream)
    for (const wp_shape *grid = GRIDS; grid < GRIDS + WP_COUNT(GRIDS); grid++)
        for (size_t i = 0; i < 2 * WP_COUNT(MIXES); i++) {
            const wp_filters *bank =
                wp_filters_new(&test_scope, grid, i % 2 ? WP_EDGE_WRAP : WP_EDGE_ZERO, MIXES[i / 2]);
            if (bank->stencil.filters > 0)
                check_operator(stream, &bank->op, i % 2 ? plan(stream, grid) : NULL, dense_bank(bank),
                               (size_t)bank->stencil.filters, i % 2 && grid->n[0] == 2);
        }
}

/* A pair's eigenvalues must be listed in one order, which the determinant of their sum shows. */
static void check_pair(const wp_filters *const banks[2]) {
    const dense sum = bank_gram(banks[0]), second = bank_gram(banks[1]);
    for (size_t i = 0; i < sum.rows * sum.rows; i++)
        sum.values[i] += 3 * second.values[i];
    const dense shifted = {sum.rows, sum.rows,
                           wp_duplicate(&test_scope, sum.values, sum.rows * sum.rows * sizeof(double))};
    double log_determinant, expected = 0;
    const size_t rank = eliminate(sum, &log_determinant);
    /* With no edge, the rank of first differences together with second ones is only bounded from below. */
    const bool bounded =
        banks[0]->edge == WP_EDGE_NONE && wp_filters_separable(banks[0]) != wp_filters_separable(banks[1]);
    assert_in_range(wp_filters_rank(banks, 2), bounded ? wp_filters_rank(banks + 1, 1) : rank, rank);
    if (banks[0]->edge == WP_EDGE_WRAP || !wp_filters_separable(banks[0]) || !wp_filters_separable(banks[1]))
        return;
    const float *values[] = {wp_filters_eigenvalues(&test_scope, banks[0]),
                             wp_filters_eigenvalues(&test_scope, banks[1])};
    for (size_t i = 0; i < sum.rows; i++) {
        *entry(shifted, i, i) += 0.1;
        expected += log(values[0][i] + 3 * values[1][i] + 0.1);
    }
    eliminate(shifted, &log_determinant);
    assert_near(log_determinant, expected, 1e-4);
}

TEST(ranks_and_eigenvalues) {
    for (const wp_shape *grid = GRIDS; grid < GRIDS + WP_COUNT(GRIDS); grid++)
        for (wp_edge edge = WP_EDGE_WRAP; edge <= WP_EDGE_NONE; edge++)
            for (size_t i = 0; i < WP_COUNT(MIXES); i++)
                for (size_t j = i; j < WP_COUNT(MIXES); j++) {
                    const wp_filters *const banks[] = {wp_filters_new(&test_scope, grid, edge, MIXES[i]),
                                                       wp_filters_new(&test_scope, grid, edge, MIXES[j])};
                    if (banks[0]->stencil.filters > 0 && banks[1]->stencil.filters > 0)
                        check_pair(banks);
                }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scoped_test(convolutions), scoped_test(modulations),           scoped_test(dense_and_sparse_matrices),
        scoped_test(filter_banks), scoped_test(ranks_and_eigenvalues),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
