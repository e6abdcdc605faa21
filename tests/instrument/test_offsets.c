#include "instrument/ct/offsets.h"
#include "operator/probe.h"
#include "operator/radon.h"
#include "support/arrays.h"

enum { SIZE = 12, VIEWS = 13, CELLS = 150, ROWS = VIEWS * CELLS, DEAD = 40, SPREAD = 7 };

static wp_model whitened_model(const wp_stream *stream, const float *data, const float *variance) {
    double *angles = double_zeros(VIEWS);
    float *spreads = zeros(CELLS);
    for (int i = 0; i < VIEWS; i++)
        angles[i] = M_PI * i / VIEWS;
    for (int j = 0; j < CELLS; j++)
        spreads[j] = variance ? (float)(j % 9) : SPREAD;
    const wp_beam beam = {SIZE, 5.5, VIEWS, CELLS, angles, 70.2, 0.1, INFINITY};
    wp_model model = {.op = wp_radon_new(&test_scope, stream, &beam),
                      .row_shape = {2, {VIEWS, CELLS}},
                      .data = data,
                      .variance = variance};
    require(model.op && wp_integrate_offsets(&test_scope, stream, spreads, &model));
    return model;
}

static float *uneven_variance(void) {
    float *variance = zeros(ROWS);
    for (int i = 0; i < ROWS; i++)
        variance[i] = i % CELLS == DEAD ? NAN : (float)(0.1 + test_uniform(&test_seed));
    return variance;
}

TEST(the_adjoint_is_exact) {
    const wp_stream *stream = &(wp_stream){wp_cpu_backend(0), 1, NULL};
    double mismatch, gain;
    require(wp_operator_inspect(whitened_model(stream, normals(ROWS), uneven_variance()).op, test_scope.error, stream,
                                &mismatch, &gain));
    assert_near(mismatch, 0, 1e-5);
}

TEST(what_differs_between_the_views_is_left_alone) {
    const float *data = normals(ROWS);
    const float *y = whitened_model(&(wp_stream){wp_cpu_backend(0), 1, NULL}, data, uneven_variance()).data;
    for (int i = CELLS; i < ROWS; i++)
        assert_near(y[i] - y[i - CELLS], data[i] - data[i - CELLS], 1e-5);
}

/* Noise of variance 1 and offsets of the stated spread have to come out as white noise, in the views' mean too. */
TEST(noise_and_offsets_become_white_noise) {
    enum { TRIALS = 40 };
    double squares = 0, bends = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        float *data = normals(ROWS);
        const float *offsets = normals(CELLS);
        for (int i = 0; i < ROWS; i++)
            data[i] += SPREAD / sqrtf(VIEWS) * offsets[i % CELLS];
        const float *y = whitened_model(&(wp_stream){wp_cpu_backend(0), 1, NULL}, data, NULL).data;
        for (int j = 1; j + 1 < CELLS; j++) {
            double sum = 0;
            for (const float *at = y + j; at < y + ROWS; at += CELLS) {
                const double bend = at[-1] - 2 * at[0] + at[1];
                sum += bend;
                squares += bend * bend;
            }
            bends += sum * sum;
        }
    }
    const double expected = 6.0 * TRIALS * VIEWS * (CELLS - 2);
    assert_near(squares / expected, 1, 0.03);
    assert_near(bends / expected, 1, 0.1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scoped_test(the_adjoint_is_exact),
        scoped_test(what_differs_between_the_views_is_left_alone),
        scoped_test(noise_and_offsets_become_white_noise),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
