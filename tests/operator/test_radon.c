#include "operator/radon.h"
#include "support/arrays.h"

/* Every fifth beam is at multiples of 45 degrees, where rays change between rows and columns. */
static wp_beam random_beam(int trial, size_t size, size_t views) {
    wp_beam beam = {size, (double)(size - 1) / 2 + trial % 3 - 1, views,
                    .pitch = exp2(5 * test_uniform(&test_seed) - 3)};
    beam.cells = 1 + (size_t)((0.3 + 2 * test_uniform(&test_seed)) * (double)size / beam.pitch);
    beam.centre = (double)beam.cells * (0.2 + 0.6 * test_uniform(&test_seed));
    beam.source = trial % 2 ? (double)(size + 3) * (0.8 + 2 * pow(test_uniform(&test_seed), 2)) : INFINITY;
    double *angles = double_zeros(views);
    for (size_t i = 0; i < views; i++)
        angles[i] = trial % 5 ? 20 * test_uniform(&test_seed) - 10 : (double)i * M_PI_4;
    beam.angles = angles;
    return beam;
}

static const wp_operator *radon_of(const wp_stream *stream, const wp_beam *beam) {
    const wp_operator *op = wp_radon_new(&test_scope, stream, beam);
    require(op);
    return op;
}

static float *projected(const wp_operator *op, const wp_stream *stream, const float *x) {
    float *y = normals(op->rows);
    op->forward(op, stream, x, y, normals(op->work));
    return y;
}

static float *back_projected(const wp_operator *op, const wp_stream *stream, const float *y) {
    float *x = zeros(op->columns);
    op->adjoint(op, stream, y, x, normals(op->work));
    return x;
}

TEST(a_gaussian_blob_has_its_analytic_line_integrals) {
    const double x0 = 7, y0 = -4, width = 6;
    for (int trial = 0; trial < 20; trial++) {
        const wp_beam b = random_beam(trial, 75, 9);
        float *image = zeros(b.size * b.size), *expected = zeros(b.views * b.cells);
        for (size_t row = 0; row < b.size; row++)
            for (size_t column = 0; column < b.size; column++) {
                const double distance = hypot((double)column - b.middle - x0, b.middle - (double)row - y0);
                image[row * b.size + column] = (float)exp(-pow(distance / width, 2) / 2);
            }
        for (size_t view = 0; view < b.views; view++)
            for (size_t part = 0; part < 4 * b.cells; part++) {
                const double c = cos(b.angles[view]), s = sin(b.angles[view]);
                const double t = (((double)part - 1.5) / 4 - b.centre) * b.pitch;
                const double miss = (x0 * c + y0 * s - t * (1 + (y0 * c - x0 * s) / b.source)) / hypot(1, t / b.source);
                expected[view * b.cells + part / 4] +=
                    (float)(sqrt(2 * M_PI) * width * exp(-pow(miss / width, 2) / 2) / 4 / (double)b.size);
            }
        EACH_BACKEND(stream) {
            const float *found = projected(radon_of(stream, &b), stream, image);
            /* Cells that are finer than the voxels see their steps. */
            assert_all_near(found, expected, b.views * b.cells, 1.5e-3 + 0.01 * fmax(1 - b.pitch, 0));
        }
    }
}

TEST(the_adjoint_and_the_diagonal_are_those_of_the_dense_matrix) {
    for (int trial = 0; trial < 24; trial++) {
        const wp_beam beam = random_beam(trial, 1 + (size_t)trial * 7 % 23, 8);
        EACH_BACKEND(stream) {
            const wp_operator *op = radon_of(stream, &beam);
            float *unit = zeros(op->columns), *column = zeros(op->rows), *work = normals(op->work);
            float *diagonal = zeros(op->columns);
            const float *y = normals(op->rows), *weights = random_weights(op->rows), *x = back_projected(op, stream, y);
            op->diagonal(op, stream, weights, false, diagonal, work);
            for (size_t i = 0; i < op->columns; i++) {
                unit[i] = 1;
                op->forward(op, stream, unit, column, work);
                unit[i] = 0;
                assert_near(x[i], wp_dot(stream, op->rows, column, y), 2e-5);
                wp_multiply(stream, op->rows, column, column, column);
                assert_near(diagonal[i], wp_dot(stream, op->rows, column, weights), 1e-4 * diagonal[i] + 1e-7);
            }
        }
    }
}

TEST(large_images_keep_the_adjoint_and_threads_keep_the_bits) {
    for (int trial = 0; trial < 6; trial++) {
        const wp_beam beam = random_beam(trial, 211, 40);
        EACH_BACKEND(stream) {
            const wp_operator *op = radon_of(stream, &beam);
            const wp_stream three = {stream->backend, 3, NULL};
            const float *x = normals(op->columns), *y = normals(op->rows);
            const float *ax = projected(op, stream, x), *aty = back_projected(op, stream, y);
            assert_near(wp_dot(stream, op->rows, ax, y), wp_dot(stream, op->columns, aty, x),
                        2e-5 * sqrt(wp_dot(stream, op->rows, ax, ax)));
            assert_memory_equal(ax, projected(op, &three, x), op->rows * sizeof *x);
            assert_memory_equal(aty, back_projected(op, &three, y), op->columns * sizeof *x);
        }
    }
}

/* The nearest circulant's eigenvalue for a wave is the wave's own gain. The views cover a right angle. */
TEST(the_power_is_the_gain_of_each_wave) {
    enum { N = 48, VIEWS = 60 };
    const wp_stream *stream = &(wp_stream){wp_cpu_backend(0), 1, NULL};
    const wp_fft *fft = stream->backend->fft->plan(&test_scope, &(wp_shape){2, {N, N}}, 1);
    require(fft);
    double angles[VIEWS];
    for (int i = 0; i < VIEWS; i++)
        angles[i] = i * M_PI_2 / VIEWS;
    const int waves[][2] = {{0, 0}, {2, 1}, {3, 9}, {12, 7}, {-8, 8}, {-3, 10}};
    for (int fan = 0; fan < 2; fan++) {
        const wp_beam beam = {N, 23.5, VIEWS, 120, angles, 59.5, 0.8, fan ? 200 : INFINITY};
        const wp_operator *op = radon_of(stream, &beam);
        const float *power = op->power(op, &test_scope, stream, fft);
        for (size_t w = 0; w < WP_COUNT(waves); w++) {
            float *wave = zeros(op->columns), *filtered = zeros(op->columns);
            for (int row = 0; row < N; row++)
                for (int column = 0; column < N; column++)
                    wave[row * N + column] = (float)cos(2 * M_PI * (waves[w][0] * column - waves[w][1] * row) / N + 1);
            const float *y = projected(op, stream, wave);
            wp_filter(stream, fft, wave, power, filtered, zeros(fft->work));
            const double ratio = wp_dot(stream, op->columns, wave, filtered) / wp_dot(stream, op->rows, y, y);
            assert_near(log(ratio), 0, waves[w][0] < 0 ? 0.8 : 0.15);
        }
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scoped_test(a_gaussian_blob_has_its_analytic_line_integrals),
        scoped_test(the_adjoint_and_the_diagonal_are_those_of_the_dense_matrix),
        scoped_test(large_images_keep_the_adjoint_and_threads_keep_the_bits),
        scoped_test(the_power_is_the_gain_of_each_wave),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
