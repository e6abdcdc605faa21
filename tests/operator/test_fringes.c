/* The SIM operators: fringes against their defining sum, and both with their work shared between threads. */
#include "operator/fewest.h"
#include "operator/frequencies.h"
#include "operator/fringes.h"
#include "operator/modulation.h"
#include "support/arrays.h"

enum { FRAMES = 3, WAVES = 2 };

static const wp_wave WAVE_LIST[2][WAVES] = {{{.k = {0.31, -0.13}}, {.k = {0.11, 0.57}}},
                                            {{.k = {0.31, -0.13}, .kernel = 1}, {.k = {0.11, 0.57}}}};
static const double BRIGHTNESS[FRAMES] = {1, 0.9, 1.2};
static const double complex AMPLITUDES[FRAMES * WAVES] = {0.5 + 0.3 * I, 0, -0.6 * I, 0.4, 0, -0.2 + 0.7 * I};
static const wp_section SECTIONS[] = {{2, 0}, {0, 0}, {1, 0}, {0, 1}, {2, 1}, {1, 1}};

static wp_fringes example(int rank, size_t zoom, wp_edge edge, size_t side) {
    const bool deep = rank == 3;
    const wp_shape grid =
        deep ? (wp_shape){3, {4, side * zoom, (side + 1) * zoom}} : (wp_shape){2, {side * zoom, (side + 1) * zoom}};
    const wp_kernel kernel =
        deep ? (wp_kernel){{3, {3, 4, 5}}, {1, 2, 3}, NULL} : (wp_kernel){{2, {4, 5}}, {2, 3}, NULL};
    wp_fringes f = {grid,
                    edge,
                    zoom,
                    {1.5, 2.5},
                    deep,
                    1 + deep,
                    WAVES,
                    FRAMES,
                    deep ? 6 : 3,
                    {kernel, kernel},
                    WAVE_LIST[deep],
                    BRIGHTNESS,
                    AMPLITUDES,
                    SECTIONS};
    for (int i = 0; i < 2; i++)
        f.kernels[i].values = normals(wp_shape_size(&kernel.shape));
    return f;
}

/* One row of the matrix. Past a wrapped edge the scene repeats, and the pattern goes on. */
static void add_row(const wp_fringes *f, wp_section section, size_t row, size_t column, double *entries) {
    size_t n[3], taps[3];
    wp_three_axes(&f->grid, n);
    wp_three_axes(&f->kernels[0].shape, taps);
    const size_t centre[3] = {f->first_plane + section.plane, row * f->zoom, column * f->zoom};
    for (size_t j = 0; j < taps[0] * taps[1] * taps[2]; j++) {
        const size_t tap[3] = {j / taps[2] / taps[1], j / taps[2] % taps[1], j % taps[2]};
        long at[3], index = 0;
        bool inside = true;
        for (int axis = 0, own = f->grid.rank - 3; axis < 3; axis++, own++) {
            at[axis] = (long)(centre[axis] + (own < 0 ? 0 : f->kernels[0].origin[own])) - (long)tap[axis];
            inside &= at[axis] >= 0 && at[axis] < (long)n[axis];
            index = index * (long)n[axis] + (at[axis] + (long)n[axis]) % (long)n[axis];
        }
        double entry = f->kernels[0].values[j] * BRIGHTNESS[section.frame];
        for (size_t w = 0; w < WAVES; w++) {
            const double *k = f->waves[w].k;
            const double turns =
                (k[0] * ((double)at[1] - f->origin[0]) + k[1] * ((double)at[2] - f->origin[1])) / (double)f->zoom;
            entry += f->kernels[f->waves[w].kernel].values[j] *
                     creal(AMPLITUDES[section.frame * WAVES + w] * cexp(2 * M_PI * I * turns));
        }
        entries[index] += inside || f->edge == WP_EDGE_WRAP ? entry : 0;
    }
}

/* The fused pass against the two products. */
static void check_through(const wp_stream *stream, const wp_operator *op, const float *x, const float *y,
                          const float *weights) {
    const wp_pointwise job = {WP_SLOPE_AND_ENERGY, .parts = 1,           .part_size = op->rows,
                              .offset = y,         .precision = weights, .factor = 0.5F};
    float *work = zeros(op->work), *rows = zeros(op->rows), *fused = zeros(op->columns), *apart = zeros(op->columns);
    op->forward(op, stream, x, rows, work);
    const double energy = stream->backend->pointwise(stream, &job, op->rows, rows);
    op->adjoint(op, stream, rows, apart, work);
    assert_near(op->through(op, stream, &job, x, fused, work), energy, 1e-5 * energy);
    assert_near(op->through(op, stream, &job, x, NULL, work), energy, 1e-5 * energy);
    double *expected = double_zeros(op->columns);
    for (size_t i = 0; i < op->columns; i++)
        expected[i] = apart[i];
    assert_all_near(fused, expected, op->columns, 1e-5);
}

static void check_products(const wp_stream *stream, const wp_fringes *f) {
    size_t image[2];
    const wp_operator *op = wp_fringes_new(&test_scope, stream, f, image);
    require(op);
    const float *x = normals(op->columns), *y = normals(op->rows), *weights = random_weights(op->rows);
    double *forward = double_zeros(op->rows), *back = double_zeros(op->columns), *diagonal = double_zeros(op->columns);
    double *entries = double_zeros(op->columns);
    for (size_t i = 0; i < op->rows; i++) {
        memset(entries, 0, op->columns * sizeof *entries);
        /* Rows past the grid are only padding. */
        const size_t row = i / image[1] % image[0], column = i % image[1], *n = f->grid.n + f->grid.rank - 2;
        if (row * f->zoom >= n[0] || column * f->zoom >= n[1])
            ((float *)y)[i] = ((float *)weights)[i] = 0, forward[i] = NAN;
        else
            add_row(f, SECTIONS[i / image[0] / image[1]], row, column, entries);
        for (size_t j = 0; j < op->columns; j++) {
            forward[i] += entries[j] * x[j];
            back[j] += entries[j] * y[i];
            diagonal[j] += entries[j] * entries[j] * weights[i];
        }
    }
    float *work = zeros(op->work), *rows = zeros(op->rows), *columns = zeros(op->columns),
          *squares = zeros(op->columns);
    op->forward(op, stream, x, rows, work);
    op->adjoint(op, stream, y, columns, work);
    op->diagonal(op, stream, weights, false, squares, work);
    for (size_t i = 0; i < op->rows; i++)
        forward[i] = isnan(forward[i]) ? rows[i] : forward[i];
    assert_all_near(rows, forward, op->rows, 1e-5);
    assert_all_near(columns, back, op->columns, 1e-5);
    /* Across a wrapped edge, the diagonal takes the pattern from the wrong side. */
    if (f->edge == WP_EDGE_ZERO)
        assert_all_near(squares, diagonal, op->columns, 1e-5);
    check_through(stream, op, x, y, weights);
}

TEST(matches_its_sum) {
    for (int rank = 2; rank <= 3; rank++)
        for (size_t zoom = 1; zoom <= 3; zoom++)
            for (wp_edge edge = WP_EDGE_WRAP; edge <= WP_EDGE_ZERO; edge++) {
                const wp_fringes f = example(rank, zoom, edge, rank == 2 ? 19 : 5);
                EACH_BACKEND(stream)
                check_products(stream, &f);
            }
}

/* The nearest circulant's eigenvalue is |A e|^2 for the frequency's unit wave e. */
TEST(power_is_the_gain_of_each_frequency) {
    const wp_stream *stream = &(wp_stream){wp_cpu_backend(0), 1, NULL};
    const wp_fringes f = example(2, 2, WP_EDGE_WRAP, 48);
    size_t image[2];
    const wp_operator *op = wp_fringes_new(&test_scope, stream, &f, image);
    const wp_fft *fft = stream->backend->fft->plan(&test_scope, &f.grid, 1);
    require(op && fft);
    const float *power = op->power(op, &test_scope, stream, fft);
    const int32_t *down = wp_bin_cycles(&test_scope, stream, fft, 0),
                  *across = wp_bin_cycles(&test_scope, stream, fft, 1);
    float *x = zeros(op->columns), *y = zeros(op->rows), *work = zeros(op->work);
    for (size_t bin = 0; bin < fft->bins; bin += 211) {
        double gain = 0;
        for (int part = 0; part < 2; part++) {
            for (size_t i = 0; i < op->columns; i++) {
                const size_t row = i / f.grid.n[1], column = i % f.grid.n[1];
                const double turns =
                    down[bin] * (double)row / (double)f.grid.n[0] + across[bin] * (double)column / (double)f.grid.n[1];
                x[i] = (float)cos(2 * M_PI * turns + part * M_PI_2);
            }
            op->forward(op, stream, x, y, work);
            gain += wp_dot(stream, op->rows, y, y) / (double)op->columns;
        }
        if (fft->multiplicity[bin] > 0)
            assert_near(power[bin], gain, 0.01 * gain);
    }
}

/* Every product of the operator, one after another in one array. */
static float *all_products(const wp_stream *stream, const wp_operator *op, const float *x, const float *y) {
    float *all = zeros(op->rows + 4 * op->columns + 1), *work = normals(wp_operator_work(op)), *out = all + op->rows;
    wp_pointwise job = {WP_WEIGH, .parts = 1, .part_size = op->rows, .factor = 0.5F};
    op->forward(op, stream, x, all, work);
    op->adjoint(op, stream, y, out, work);
    op->diagonal(op, stream, y, false, out + op->columns, work);
    wp_operator_through(op, stream, &job, x, out + 2 * op->columns, work);
    job.action = WP_SLOPE_AND_ENERGY;
    job.offset = y;
    out[4 * op->columns] = (float)wp_operator_through(op, stream, &job, x, out + 3 * op->columns, work);
    return all;
}

static void check_threads(const wp_stream *team, const wp_operator *op) {
    const float *x = normals(op->columns), *y = normals(op->rows);
    assert_memory_equal(all_products(team, op, x, y), all_products(&(wp_stream){team->backend, 1, NULL}, op, x, y),
                        (op->rows + 4 * op->columns + 1) * sizeof(float));
    wp_dismiss_helpers();
}

TEST(threads_do_not_change_the_bits) {
    const wp_stream team = {wp_cpu_backend(0), 3, NULL};
    const wp_fringes f = example(2, 2, WP_EDGE_WRAP, 70);
    size_t image[2];
    const wp_operator *op = wp_fringes_new(&test_scope, &team, &f, image);
    require(op);
    check_threads(&team, op);
}

/* On a grid that is large enough for the frames to go in groups, against the same frames one at a time. Two of the
 * patterns are mixes of others. */
TEST(groups_of_frames_add_up) {
    const wp_stream team = {wp_cpu_backend(0), 3, NULL};
    const wp_fft *fft = team.backend->fft->plan(&test_scope, &(wp_shape){2, {64, 70}}, team.threads);
    const size_t n = (size_t)64 * 70, frames = 7;
    for (size_t i = 0; i < 8; i++) {
        const wp_kernel kernel = {{2, {3, i % 2 ? 5 : 3}}, {1, 2}, normals(15)};
        float *patterns = normals(frames * n);
        wp_combine(&team, n, 2, patterns, -0.3, patterns + 3 * n, patterns + n);
        wp_combine(&team, n, 1e-3, patterns + 2 * n, 1, patterns + 4 * n, patterns + 5 * n);
        wp_modulation given = {fft, i / 2 % 2 ? WP_EDGE_WRAP : WP_EDGE_ZERO, &kernel, patterns, frames, 1 + i / 4};
        const wp_operator *op = wp_modulation_new(&test_scope, &team, &given);
        require(op);
        check_threads(&team, op);
        const size_t rows = op->rows / frames;
        const float *x = normals(n), *y = normals(op->rows), *together = all_products(&team, op, x, y);
        double *sums = double_zeros(4 * n + 1);
        given.frames = 1;
        for (size_t frame = 0; frame < frames; frame++, given.patterns += n) {
            const wp_operator *one = wp_modulation_new(&test_scope, &team, &given);
            require(one);
            const float *apart = all_products(&team, one, x, y + frame * rows);
            assert_all_near(together + frame * rows, apart, rows, 1e-6);
            for (size_t j = 0; j <= 4 * n; j++)
                sums[j] += apart[rows + j];
        }
        assert_all_near(together + op->rows, sums, 4 * n, 1e-6);
        assert_near(together[op->rows + 4 * n], sums[4 * n], 1e-6 * sums[4 * n]);
    }
    wp_dismiss_helpers();
}

TEST(stripes_span_two_images_per_direction_and_one) {
    enum { SIZE = 500, PHASES = 5, STRIPES = 3 * PHASES };
    EACH_BACKEND(stream) {
        float *stripes = zeros(STRIPES * SIZE);
        for (size_t frame = 0, i = 0; frame < STRIPES; frame++) {
            const size_t direction = frame / PHASES;
            for (size_t r = 0; r < SIZE; r++)
                stripes[i++] =
                    (float)(1 + 0.8 * cos((0.4 + 0.3 * (double)direction) * (double)r + 1.3 * (double)frame));
        }
        for (size_t specks = 0; specks < 2; specks++, stripes[7] += 0.1F) {
            size_t count = STRIPES;
            require(wp_fewest_images(&test_scope, stream, stripes, SIZE, &count));
            assert_int_equal(count, 7 + specks);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {scoped_test(matches_its_sum), scoped_test(power_is_the_gain_of_each_frequency),
                                       scoped_test(threads_do_not_change_the_bits),
                                       scoped_test(groups_of_frames_add_up),
                                       scoped_test(stripes_span_two_images_per_direction_and_one)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
