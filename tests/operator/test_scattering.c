#include "operator/probe.h"
#include "operator/scattering.h"
#include "support/arrays.h"

enum { ORDERS = 30 };

/* Only the CPU's back ends have the kernels. */
#define EACH_CPU \
    for (wp_stream stream = {wp_cpu_backend(0), 1, NULL}; stream.backend; stream.backend = next_backend(stream.backend))

static wp_antenna *ring(size_t count, double radius) {
    wp_antenna *antennas = zeroed(count, sizeof *antennas);
    for (size_t i = 0; i < count; i++) {
        const double angle = 0.3 + 2 * M_PI * (double)i / (double)count;
        antennas[i] = (wp_antenna){radius * cos(angle), radius * sin(angle), false};
    }
    return antennas;
}

static const wp_operator *model_of(const wp_stream *stream, const wp_experiment *e, double *gain) {
    const wp_operator *op = wp_scattering_new(&test_scope, stream, e, false, gain);
    require(op);
    return op;
}

static float *fields_at(const wp_operator *op, const wp_stream *stream, const float *x, float *work) {
    float *y = normals(op->rows);
    require(op->nonlinear->value(op, stream, x, y, work));
    return y;
}

static double complex field_of(const wp_experiment *e, const float *y, size_t tone, size_t source, size_t receiver) {
    const size_t pitch = wp_complex_pitch(e->receiver_count), at = (2 * tone * e->source_count + source) * pitch;
    return y[at + receiver] + I * y[at + e->source_count * pitch + receiver];
}

static double complex hankel(int n, double z) {
    return jn(n, z) + I * yn(n, z);
}

TEST(a_line_source_makes_hankels_function_near_and_far) {
    for (int i = 0; i < 200; i++) {
        const double phase = 0.01 * pow(1.07, i);
        const double complex found = wp_free_field(&(wp_antenna){0, 0, false}, 2, 0.3 * phase, 0.4 * phase);
        assert_near(cabs(found / (I / 4 * hankel(0, phase)) - 1), 0, 1e-7);
    }
}

/* The field that a cylinder about the origin scatters, as a series in its own harmonics. */
static double complex series(double k, double radius, double index, wp_antenna source, wp_antenna receiver) {
    const double outer = k * radius, inner = index * outer;
    const double turn = atan2(receiver.y, receiver.x) - atan2(source.y, source.x);
    double complex sum = 0;
    for (int n = 0; n < ORDERS; n++) {
        const double slope = index * (jn(n - 1, inner) - jn(n + 1, inner)), level = jn(n, inner);
        const double complex response =
            -(slope * jn(n, outer) - level * (jn(n - 1, outer) - jn(n + 1, outer))) /
            (slope * hankel(n, outer) - level * (hankel(n - 1, outer) - hankel(n + 1, outer)));
        const double complex incident = source.plane ? cpow(I, n) : I / 4 * hankel(n, k * hypot(source.x, source.y));
        sum += (n ? 2 : 1) * response * incident * hankel(n, k * hypot(receiver.x, receiver.y)) * cos(n * turn);
    }
    return sum;
}

/* Each cell has its share of the disc. */
static float *disc(const wp_experiment *e, double x, double y, double radius, double contrast) {
    enum { SAMPLES = 8 };
    const size_t fine = SAMPLES * e->side;
    float *image = zeros(2 * e->side * e->side);
    for (size_t row = 0; row < fine; row++)
        for (size_t column = 0; column < fine; column++) {
            const double across = ((double)column + 0.5 - (double)fine / 2) * e->cell / SAMPLES;
            const double up = ((double)fine / 2 - (double)row - 0.5) * e->cell / SAMPLES;
            if (hypot(across - x, up - y) < radius)
                image[row / SAMPLES * e->side + column / SAMPLES] += (float)(contrast / SAMPLES / SAMPLES);
        }
    return image;
}

/* A plastic rod of 30 mm off the axis, at 2 and 6 GHz, in a background of permittivity 2. */
TEST(a_cylinder_scatters_as_its_series_says) {
    const double wavenumbers[] = {42, 126}, x = 0.004, y = -0.003, radius = 0.015;
    wp_antenna *sources = ring(3, 0.7);
    sources[2] = (wp_antenna){0.6, -0.8, true};
    const wp_experiment e = {64, 0.04 / 64, 2, 3, 50, wavenumbers, sources, ring(50, 0.3), 2};
    EACH_CPU {
        double gain;
        const wp_operator *op = model_of(&stream, &e, &gain);
        const float *found = fields_at(op, &stream, disc(&e, x, y, radius, 2 * 2), zeros(op->nonlinear->work));
        for (size_t i = 0; i < e.frequencies * e.source_count; i++) {
            const double k = wavenumbers[i / 3];
            const wp_antenna given = sources[i % 3];
            const wp_antenna source = given.plane ? given : (wp_antenna){given.x - x, given.y - y, false};
            const double complex delay = given.plane ? cexp(I * k * (given.x * x + given.y * y)) : 1;
            double error = 0, size = 0;
            for (size_t r = 0; r < e.receiver_count; r++) {
                const wp_antenna receiver = {e.receivers[r].x - x, e.receivers[r].y - y, false};
                const double complex exact = delay * series(k, radius, sqrt(3), source, receiver);
                error += pow(cabs(gain * field_of(&e, found, i / 3, i % 3, r) - exact), 2);
                size += pow(cabs(exact), 2);
            }
            assert_near(sqrt(error / size), 0, 0.01);
        }
    }
}

/* More antennas than a vector has lanes or than the basis has fields, one of them inside the grid if `inside`. */
static wp_experiment small_experiment(bool inside) {
    static const double wavenumbers[] = {30, 75};
    wp_antenna *sources = ring(19, 0.4);
    sources[0] = inside ? (wp_antenna){0.0045, 0.009, false} : (wp_antenna){1, 0, true};
    return (wp_experiment){11, 0.009, 2, 19, 37, wavenumbers, sources, ring(37, 0.2), 1};
}

static float *lossy_object(size_t cells) {
    float *x = zeros(2 * cells);
    for (size_t i = 0; i < 2 * cells; i++)
        x[i] = i % 7 ? (float)((i < cells ? 1.5 : 0.3) * test_uniform(&test_seed)) : 0;
    return x;
}

static double distance(const wp_stream *stream, size_t n, const float *found, const float *expected) {
    float *difference = zeros(n);
    wp_combine(stream, n, 1, found, -1, expected, difference);
    return sqrt(wp_dot(stream, n, difference, difference) / wp_dot(stream, n, expected, expected));
}

TEST(the_jacobian_is_the_derivative_and_has_its_adjoint) {
    for (int inside = 0; inside < 2; inside++)
        EACH_CPU {
            const wp_experiment e = small_experiment(inside);
            double gain, mismatch;
            const wp_operator *op = model_of(&stream, &e, &gain);
            const size_t n = op->columns;
            float *x = lossy_object(n / 2), *way = normals(n), *near = zeros(n), *work = zeros(op->nonlinear->work);
            float *y = normals(op->rows), *slope = normals(op->rows);
            const float *cold = fields_at(op, &stream, x, work);
            require(op->nonlinear->move(op, &stream, x, e.frequencies, y, work));
            assert_near(distance(&stream, op->rows, y, cold), 0, 1e-4);

            const double step = 0.03;
            wp_combine(&stream, n, 1, x, step, way, near);
            float *ahead = fields_at(op, &stream, near, work);
            wp_combine(&stream, n, 1, x, -step, way, near);
            wp_combine(&stream, op->rows, 0.5 / step, ahead, -0.5 / step, fields_at(op, &stream, near, work), ahead);
            op->forward(op, &stream, way, slope, normals(op->work));
            assert_near(distance(&stream, op->rows, ahead, slope), 0, 2e-3);
            require(wp_operator_inspect(op, &test_error, &stream, &mismatch, &gain));
            assert_near(mismatch, 0, 1e-5);
        }
}

TEST(the_gradient_away_from_the_point_is_that_of_the_jacobian_there) {
    EACH_CPU {
        const wp_experiment e = small_experiment(false);
        const wp_operator *op = model_of(&stream, &e, &(double){0});
        float *x = lossy_object(op->columns / 2), *y = normals(op->rows), *work = zeros(op->nonlinear->work);
        float *far = normals(op->columns), *there = copy_of(far, op->columns);
        fields_at(op, &stream, x, work);
        require(op->nonlinear->pull_back(op, &stream, x, y, far, work));
        require(op->nonlinear->move(op, &stream, x, e.frequencies, zeros(op->rows), work));
        op->adjoint(op, &stream, y, there, work);
        assert_near(distance(&stream, op->columns, far, there), 0, 1e-3);
    }
}

/* Every antenna's own field is used here, so this also tests the basis that stands for them. */
TEST(borns_model_is_the_sum_over_the_cells) {
    const wp_stream stream = {wp_cpu_backend(0), 1, NULL};
    const wp_experiment e = small_experiment(false);
    double gain, error = 0, size = 0;
    const wp_operator *op = wp_scattering_new(&test_scope, &stream, &e, true, &gain);
    require(op && !op->nonlinear);
    const float *x = normals(op->columns);
    float *y = zeros(op->rows);
    op->forward(op, &stream, x, y, zeros(op->work));
    for (size_t i = 0; i < e.frequencies * e.source_count * e.receiver_count; i++) {
        const size_t r = i % e.receiver_count, s = i / e.receiver_count % e.source_count;
        const size_t tone = i / e.receiver_count / e.source_count;
        const wp_wave_scene scene = {e.side, e.cell, e.wavenumbers[tone]};
        double complex sum = 0;
        for (size_t cell = 0; cell < op->columns / 2; cell++) {
            const size_t row = cell / e.side;
            const double across = ((double)(cell % e.side) - 5) * e.cell, up = (5 - (double)row) * e.cell;
            sum += wp_cell_response(&scene, hypot(across - e.receivers[r].x, up - e.receivers[r].y)) *
                   (x[cell] + I * x[op->columns / 2 + cell]) *
                   wp_free_field(&e.sources[s], scene.wavenumber, across, up);
        }
        error += pow(cabs(gain * field_of(&e, y, tone, s, r) - sum), 2);
        size += pow(cabs(sum), 2);
    }
    assert_near(sqrt(error / size), 0, 3e-4);
}

TEST(threads_keep_the_bits) {
    const double wavenumbers[] = {60, 120};
    const wp_experiment e = {40, 0.003, 2, 30, 40, wavenumbers, ring(30, 0.5), ring(40, 0.4), 1};
    const float *x = disc(&e, 0.01, 0, 0.02, 1);
    float *rows[2], *images[2];
    size_t count = 0;
    for (int i = 0; i < 2; i++) {
        const wp_stream stream = {wp_cpu_backend(0), 1 + 2 * i, NULL};
        const wp_operator *op = model_of(&stream, &e, &(double){0});
        float *work = zeros(op->nonlinear->work);
        require(op->nonlinear->move(op, &stream, x, 2, rows[i] = zeros(count = op->rows), work));
        op->adjoint(op, &stream, rows[i], images[i] = zeros(op->columns), work);
    }
    wp_dismiss_helpers();
    assert_memory_equal(rows[0], rows[1], count * sizeof(float));
    assert_memory_equal(images[0], images[1], 2 * e.side * e.side * sizeof(float));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scoped_test(a_line_source_makes_hankels_function_near_and_far),
        scoped_test(a_cylinder_scatters_as_its_series_says),
        scoped_test(the_jacobian_is_the_derivative_and_has_its_adjoint),
        scoped_test(the_gradient_away_from_the_point_is_that_of_the_jacobian_there),
        scoped_test(borns_model_is_the_sum_over_the_cells),
        scoped_test(threads_keep_the_bits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
