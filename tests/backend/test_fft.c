/* The transforms against direct sums in double, for each back end, with no knowledge of the order of bins. */
#include <complex.h>
#include <string.h>

#include "support/arrays.h"

enum { THREADS = 3 };

typedef struct {
    const wp_backend *backend;
    const wp_fft_kernels *kernels;
    const wp_fft *fft;
    wp_scope *scope;
    size_t n[3], size; /* the shape, with leading ones */
    float *work;
    uint64_t seed;
} fixture;

/* NaN shows up a read of anything that was not written. */
static float *poisoned(const fixture *f, size_t count) {
    float *values = f->backend->allocate(f->scope, count, sizeof *values);
    require(values);
    for (size_t i = 0; i < count; i++)
        values[i] = NAN;
    return values;
}

static float *unaligned_array(const fixture *f) {
    return poisoned(f, f->size + 1) + 1;
}

static float *noise(fixture *f) {
    float *x = unaligned_array(f);
    for (size_t i = 0; i < f->size; i++)
        x[i] = (float)(2 * test_uniform(&f->seed) - 1);
    return x;
}

static float *fresh_work(const fixture *f) {
    memset(f->work, 0xff, f->fft->work * sizeof(float));
    return f->work;
}

static float *spectrum_of(const fixture *f, const float *x, int threads) {
    float *spectrum = poisoned(f, 2 * f->fft->bins);
    f->kernels->forward(f->fft, threads, x, spectrum, fresh_work(f));
    return spectrum;
}

static size_t stride_of(const fixture *f, int axis) {
    size_t stride = axis == 0 ? f->n[1] * f->n[2] : axis == 1 ? f->n[2] : 1;
    require(stride > 0);
    return stride;
}

static double complex *direct_transform(const fixture *f, const float *x) {
    double complex *in = WP_NEW(f->scope, double complex, f->size), *out = WP_NEW(f->scope, double complex, f->size);
    double complex *roots = WP_NEW(f->scope, double complex, f->size);
    require(in && out && roots);
    for (size_t i = 0; i < f->size; i++)
        out[i] = x[i];
    for (int axis = 0; axis < 3; axis++) {
        size_t n = f->n[axis], stride = stride_of(f, axis);
        require(n > 0);
        memcpy(in, out, f->size * sizeof *in);
        for (size_t k = 0; k < n; k++)
            roots[k] = cexp(-2 * M_PI * I * (double)k / (double)n);
        for (size_t i = 0; i < f->size; i++) {
            size_t k = i / stride % n;
            out[i] = 0;
            for (size_t j = 0, power = 0; j < n; j++, power += power + k < n ? k : k - n)
                out[i] += in[i - k * stride + j * stride] * roots[power];
        }
    }
    return out;
}

/* Each bin's frequency as an index into the full spectrum, from the phases of an impulse one step along each axis. */
static size_t *frequencies_of_bins(const fixture *f) {
    size_t bins = f->fft->bins, *frequencies = WP_NEW(f->scope, size_t, bins);
    for (int axis = 0; axis < 3; axis++) {
        float *impulse = f->backend->allocate(f->scope, f->size, sizeof *impulse);
        require(frequencies && impulse);
        if (f->n[axis] == 1)
            continue;
        impulse[stride_of(f, axis)] = 1;
        const float *spectrum = spectrum_of(f, impulse, 1);
        for (size_t bin = 0; bin < bins; bin++) {
            double turns = 1 - atan2f(spectrum[bins + bin], spectrum[bin]) / (2 * M_PI);
            frequencies[bin] += (size_t)lround(turns * (double)f->n[axis]) % f->n[axis] * stride_of(f, axis);
        }
    }
    return frequencies;
}

/* The index of a + sign b on the torus. */
static size_t shifted(const fixture *f, size_t a, int sign, size_t b) {
    size_t index = 0;
    for (int axis = 0; axis < 3; axis++) {
        size_t n = f->n[axis], stride = stride_of(f, axis), step = b / stride % n;
        index += (a / stride + (sign > 0 ? step : n - step)) % n * stride;
    }
    return index;
}

static void check_forward(fixture *f) {
    const float *x = noise(f), *spectrum = spectrum_of(f, x, 1), *multiplicity = f->fft->multiplicity;
    const double complex *expected = direct_transform(f, x);
    const size_t *frequencies = frequencies_of_bins(f);
    int *covered = WP_NEW(f->scope, int, f->size);
    require(covered);
    for (size_t bin = 0; bin < f->fft->bins; bin++) {
        double complex value = spectrum[bin] + I * spectrum[f->fft->bins + bin];
        if (multiplicity[bin] == 0) {
            require(value == 0);
            continue;
        }
        assert_near(cabs(value - expected[frequencies[bin]]), 0, 1e-6 * sqrt((double)f->size));
        covered[frequencies[bin]]++;
        covered[shifted(f, 0, -1, frequencies[bin])] += (int)multiplicity[bin] - 1;
    }
    for (size_t i = 0; i < f->size; i++)
        require(covered[i] == 1);
}

static void check_tables(fixture *f) {
    const size_t *frequencies = frequencies_of_bins(f);
    for (int axis = 0, own = 3 - f->fft->shape.rank; own < 3; axis++, own++) {
        float *table = f->backend->allocate(f->scope, f->n[own], sizeof *table);
        float *gain = f->backend->allocate(f->scope, f->fft->bins, sizeof *gain);
        require(table && gain);
        for (size_t k = 0; k < f->n[own]; k++)
            table[k] = (float)k + 1;
        f->kernels->add_along(f->fft, 1, axis, 3, table, gain);
        f->kernels->add_along(f->fft, THREADS, axis, -1, table, gain);
        for (size_t bin = 0; bin < f->fft->bins; bin++)
            require(gain[bin] ==
                    (f->fft->multiplicity[bin] ? 2 * table[frequencies[bin] / stride_of(f, own) % f->n[own]] : 0));
    }
}

static void spoil_padding(const fixture *f, float *spectrum) {
    for (size_t bin = 0; bin < f->fft->bins; bin++)
        if (f->fft->multiplicity[bin] == 0)
            spectrum[bin] = spectrum[f->fft->bins + bin] = 1e9F;
}

static void check_round_trip(fixture *f) {
    float *x = noise(f), *y = unaligned_array(f), *spectrum = spectrum_of(f, x, 1);
    spoil_padding(f, spectrum);
    f->kernels->inverse(f->fft, 1, spectrum, y, fresh_work(f));
    for (size_t i = 0; i < f->size; i++)
        assert_near(y[i], x[i], 2e-6);
}

/* Sign 1 convolves and -1 correlates. The real part of the gain alone gives their mean. */
static void check_filter(fixture *f) {
    float *x = noise(f), *kernel = noise(f), *gain = spectrum_of(f, kernel, 1);
    float *convolved = unaligned_array(f), *correlated = unaligned_array(f), *mean = unaligned_array(f);
    spoil_padding(f, gain);
    f->kernels->filter(f->fft, 1, x, gain, gain + f->fft->bins, 1, convolved, fresh_work(f));
    f->kernels->filter(f->fft, 1, x, gain, gain + f->fft->bins, -1, correlated, fresh_work(f));
    memcpy(mean, x, f->size * sizeof *x);
    f->kernels->filter(f->fft, 1, mean, gain, NULL, 1, mean, fresh_work(f));
    double tolerance = 1e-6 * sqrt((double)f->size);
    for (size_t i = 0; i < f->size; i++)
        assert_near(mean[i], (convolved[i] + correlated[i]) / 2, tolerance);
    for (int trial = 0; trial < 4; trial++) {
        size_t i = trial ? (size_t)(test_uniform(&f->seed) * (double)f->size) : f->size - 1;
        double convolution = 0, correlation = 0;
        for (size_t j = 0; j < f->size; j++) {
            convolution += (double)kernel[j] * x[shifted(f, i, -1, j)];
            correlation += (double)kernel[j] * x[shifted(f, i, 1, j)];
        }
        assert_near(convolved[i], convolution, tolerance);
        assert_near(correlated[i], correlation, tolerance);
    }
}

/* An imaginary gain that is the same at k and -k has no real result, and must not leak into one. */
static void check_real_part_is_taken(fixture *f) {
    float *x = noise(f), *y = unaligned_array(f), *ones = poisoned(f, f->fft->bins), *stray = poisoned(f, f->fft->bins);
    for (size_t bin = 0; bin < f->fft->bins; bin++) {
        ones[bin] = 1;
        stray[bin] = f->fft->multiplicity[bin] == 1;
    }
    f->kernels->filter(f->fft, 1, x, ones, stray, 1, y, fresh_work(f));
    for (size_t i = 0; i < f->size; i++)
        assert_near(y[i], x[i], 2e-6);
}

static void check_threads(fixture *f) {
    float *x = noise(f), *alone = unaligned_array(f), *shared = unaligned_array(f), *spectrum = spectrum_of(f, x, 1);
    assert_memory_equal(spectrum, spectrum_of(f, x, THREADS), 2 * f->fft->bins * sizeof(float));
    f->kernels->inverse(f->fft, 1, spectrum, alone, fresh_work(f));
    f->kernels->inverse(f->fft, THREADS, spectrum, shared, fresh_work(f));
    assert_memory_equal(alone, shared, f->size * sizeof(float));
    f->kernels->filter(f->fft, 1, x, spectrum, spectrum + f->fft->bins, 1, alone, fresh_work(f));
    f->kernels->filter(f->fft, THREADS, x, spectrum, spectrum + f->fft->bins, 1, x, fresh_work(f));
    assert_memory_equal(alone, x, f->size * sizeof(float));
}

static void check_overhead(fixture *f) {
    assert_in_range(f->fft->bins, f->size / 2, f->size * 0.6);
    assert_in_range(f->fft->work, f->size, f->size * (on_gpu() ? 2.1 : 1.6));
}

static void with_each_backend(wp_shape shape, void (*check)(fixture *)) {
    EACH_BACKEND(stream) {
        const wp_fft_kernels *kernels = stream->backend->fft;
        wp_error error = {0};
        wp_scope scope = wp_scope_open(&error);
        fixture f = {stream->backend, kernels, kernels->plan(&scope, &shape, THREADS), &scope, .n = {1, 1, 1}};
        require(f.fft && f.fft->bins % 16 == 0 && f.fft->work % 16 == 0);
        memcpy(f.n + 3 - shape.rank, shape.n, (size_t)shape.rank * sizeof *f.n);
        f.seed = f.size = wp_shape_size(&shape);
        f.work = poisoned(&f, f.fft->work);
        check(&f);
        wp_scope_close(&scope);
    }
}

static void check_values(fixture *f) {
    check_forward(f);
    check_tables(f);
    check_round_trip(f);
    check_filter(f);
    check_real_part_is_taken(f);
}

TEST(every_short_length_along_every_axis) {
    for (size_t n = 1; n <= 70; n++) {
        wp_shape shapes[] = {{1, {n}}, {2, {n, 3}}, {2, {2, n}}, {3, {n, 2, 3}}};
        for (size_t i = 0; i < WP_COUNT(shapes); i++)
            with_each_backend(shapes[i], check_values);
    }
}

TEST(random_shapes) {
    uint64_t seed = 1;
    const double longest[] = {1500, 150, 36};
    for (int trial = 0; trial < 60; trial++) {
        wp_shape shape = {.rank = 1 + trial % 3};
        for (int axis = 0; axis < shape.rank; axis++)
            shape.n[axis] = 1 + (size_t)(test_uniform(&seed) * longest[shape.rank - 1]);
        with_each_backend(shape, check_values);
    }
}

TEST(long_lines_primes_and_unit_axes) {
    wp_shape shapes[] = {{2, {2048, 2}}, {2, {2, 2310}},   {2, {211, 67}},  {2, {169, 3}},    {2, {3, 289}},
                         {2, {343, 33}}, {1, {1009}},      {1, {4096}},     {3, {600, 2, 2}}, {3, {19, 23, 29}},
                         {3, {1, 1, 1}}, {3, {12, 1, 40}}, {3, {1, 45, 1}}, {3, {9, 33, 1}}};
    for (size_t i = 0; i < WP_COUNT(shapes); i++)
        with_each_backend(shapes[i], check_values);
}

TEST(threads_leave_the_bits_alone) {
    /* Smaller arrays would not be shared between three threads. */
    wp_shape shapes[] = {{1, {400000}}, {2, {630, 656}}, {3, {42, 97, 104}}};
    for (size_t i = 0; i < WP_COUNT(shapes); i++) {
        with_each_backend(shapes[i], check_threads);
        with_each_backend(shapes[i], check_filter);
    }
}

TEST(spectra_and_work_space_stay_small) {
    wp_shape shapes[] = {{2, {256, 256}}, {2, {528, 528}}, {3, {42, 195, 208}}};
    for (size_t i = 0; i < WP_COUNT(shapes); i++)
        with_each_backend(shapes[i], check_overhead);
}

TEST(good_sizes_are_tight) {
    const wp_fft_kernels *kernels = first_backend()->fft;
    for (size_t n = 1; n < 5000; n++) {
        size_t inner = kernels->good_size(n, false), last = kernels->good_size(n, true);
        assert_in_range(inner, n, n + 1 + n / (on_gpu() ? 12 : 20));
        assert_in_range(last, n, n + 16 + n / 16);
        assert_true(n < 48 || last % (on_gpu() ? 2 : 16) == 0);
        assert_int_equal(kernels->good_size(inner, false), inner);
        assert_int_equal(kernels->good_size(last, true), last);
    }
}

TEST(impossible_shapes_fail) {
    wp_shape shapes[] = {{2, {0, 8}}, {3, {1UL << 31, 1UL << 31, 1UL << 31}}};
    for (size_t i = 0; i < WP_COUNT(shapes); i++) {
        wp_error error = {0};
        wp_scope scope = wp_scope_open(&error);
        assert_null(first_backend()->fft->plan(&scope, &shapes[i], 1));
        assert_int_equal(error.status, on_gpu() ? WP_BAD_INPUT : WP_FAILED);
        wp_scope_close(&scope);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scoped_test(every_short_length_along_every_axis),
        scoped_test(random_shapes),
        scoped_test(long_lines_primes_and_unit_axes),
        scoped_test(threads_leave_the_bits_alone),
        scoped_test(spectra_and_work_space_stay_small),
        scoped_test(good_sizes_are_tight),
        scoped_test(impossible_shapes_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
