/* The elementary functions against libm, and random draws against their known moments. */
#include "element/latent.h"
#include "support/arrays.h"

static double log_normal_cdf(double x) {
    return x < 0 ? log(erfc(-x / M_SQRT2) / 2) : log1p(-erfc(x / M_SQRT2) / 2);
}

#define assert_function(ours, exact, low, high, relative, absolute)           \
    for (int step = 0; step <= 20000; step++) {                               \
        const float x = (float)((low) + ((high) - (low)) * (step / 20000.0)); \
        const double precise = x, truth = exact;                              \
        assert_near(ours, truth, (relative)*fabs(truth) + (absolute));        \
    }

TEST(functions_match_libm) {
    assert_function(wp_log(x), log(precise), 0.25, 4, 3e-7, 1e-9);
    assert_function(wp_log(expf(x)), log((double)expf((float)precise)), -87, 88, 3e-7, 1e-9);
    assert_function(wp_exp(x), exp(precise), -87, 88, 3e-7, 0);
    assert_function(wp_power(x, 0.6F), pow(precise, 0.6F), 1e-3, 1e3, 1e-6, 0);
    assert_function(wp_log1p(x), log1p(precise), -0.99, 9, 4e-7, 0);
    assert_function(wp_log1p(x), log1p(precise), -1e-6, 1e-6, 4e-7, 0);
    assert_function(wp_expm1(x), expm1(precise), -3, 3, 2e-6, 0);
    assert_function(wp_softplus(x), log1p(exp(precise)), -80, 80, 6e-7, 0);
    assert_function(wp_logistic(x), 1 / (1 + exp(-precise)), -80, 80, 6e-7, 0);
    assert_function(wp_sin_pi(x), sin(M_PI * precise), -0.5, 0.5, 4e-7, 0);
    assert_function(wp_log_normal_cdf(x), log_normal_cdf(precise), -35, 8, 4e-7, 1e-6);
    assert_function(wp_scaled_bessel(0.5F, x), sqrt(M_PI / 2 / precise), 0.01, 300, 1e-5, 0);
    assert_function(wp_scaled_bessel(-1.5F, x), sqrt(M_PI / 2 / precise) * (1 + 1 / precise), 0.01, 300, 1e-5, 0);
}

TEST(extreme_words_give_finite_draws) {
    const uint32_t ends[] = {0, UINT32_MAX};
    for (int i = 0; i < 4; i++) {
        assert_true(wp_uniform(ends[i % 2]) > 0 && wp_uniform(ends[i % 2]) <= 1);
        assert_true(isfinite(wp_normal(ends[i % 2], ends[i / 2])));
        assert_true(isfinite(wp_inverse_gaussian(0, (wp_words){ends[i % 2], ends[i / 2], ends[i % 2], 0})));
    }
}

typedef struct {
    double count, sum, squares;
} average;

static void add(average *a, double value) {
    *a = (average){a->count + 1, a->sum + value, a->squares + value * value};
}

#define assert_average(a, expected) \
    assert_near((a).sum / (a).count, expected, 5 * sqrt((a).squares - (a).sum * (a).sum / (a).count) / (a).count + 2e-5)

TEST(white_noise_is_normal_and_independent) {
    enum { N = 200000 };
    const wp_random keys[] = {{1, 2, 3}, {2, 2, 3}, {1 + (1ULL << 32), 2, 3}, {1, 3, 3}, {1, 2, 4}};
    float *x = zeros(N), *other = zeros(N);
    EACH_BACKEND(stream) {
        stream->backend->normal(stream, N, keys[0], x);
        average powers[4] = {0}, tail = {0}, neighbours = {0};
        for (size_t i = 1; i < N; i++) {
            for (int k = 0; k < 4; k++)
                add(&powers[k], pow(x[i], k + 1));
            add(&tail, x[i] > 3);
            add(&neighbours, x[i] * x[i - 1]);
        }
        for (int k = 0; k < 4; k++)
            assert_average(powers[k], k % 2 ? k : 0);
        assert_average(tail, erfc(3 / M_SQRT2) / 2);
        assert_average(neighbours, 0);
        for (size_t key = 1; key < WP_COUNT(keys); key++) {
            stream->backend->normal(stream, N, keys[key], other);
            assert_near(wp_dot(stream, N, x, other), 0, 5 * sqrt(N));
        }
        stream->backend->normal(&(wp_stream){stream->backend, 3, NULL}, N, keys[0], other);
        assert_memory_equal(x, other, N * sizeof *x);
    }
}

TEST(gamma_draws_have_their_laplace_transform) {
    const float shapes[] = {0.05F, 0.25F, 1, 2.5F, 400};
    for (size_t k = 0; k < WP_COUNT(shapes); k++) {
        average mean = {0}, transform = {0};
        for (size_t i = 0; i < 50000; i++) {
            const double value = wp_draw_gamma(shapes[k], &(wp_draws){.element = i});
            add(&mean, value);
            add(&transform, exp(-2 * value / shapes[k]));
        }
        assert_average(mean, shapes[k]);
        assert_average(transform, pow(1 + 2.0 / shapes[k], -shapes[k]));
    }
}

static double potential(wp_potential p, double t) {
    return wp_even_potential(p.form, p, (float)(t * t)) - p.skew * t;
}

/* If exp(-phi) is a mixture of Gaussians g, then g(s) / g(t) has the mean exp(phi(t) - phi(s)) given t. */
static void check_mixture(const wp_stream *stream, wp_potential p, double t, double s) {
    enum { N = 20000 };
    float *u = zeros(N), *weights = zeros(N), *locations = zeros(N);
    wp_fill(stream, N, t, u);
    const wp_pointwise job = {WP_DRAW_LATENTS, p, 1, N, .factor = 1, .out_precision = weights, .out_offset = locations};
    stream->backend->pointwise(stream, &job, N, u);
    average ratio = {0};
    for (size_t i = 0; i < N; i++)
        add(&ratio, exp(-weights[i] * (s - t) * (s + t - 2.0 * locations[i]) / 2));
    assert_average(ratio, exp(potential(p, t) - potential(p, s)));
}

TEST(latent_draws_rebuild_their_potential) {
    const wp_potential laws[] = {
        {WP_ROOT, .a = 0},
        {WP_ROOT, .a = 0.3F, .b = 0.5F},
        {WP_ROOT, .a = 0.3F, .skew = 0.6F},
        {WP_LOGARITHMIC, .a = 0.25F, .b = 1},
        {WP_LOGARITHMIC, .a = 2.5F, .b = 0.25F},
        {WP_POWER, .a = 0.5F, .c = 1},
        {WP_POWER, .a = 1.6F, .c = 1},
        {WP_BESSEL, .a = 0.1F, .b = -1.5F},
        {WP_BESSEL, .a = 2, .b = 3},
        {WP_LOG_ERF, .a = 0.3F},
        {WP_LOG_ERF, .a = 4},
    };
    const double pairs[][2] = {{0, 0.5}, {0.3, 1}, {-1.5, -2.2}, {7, 7.3}};
    EACH_BACKEND(stream)
    for (size_t law = 0; law < WP_COUNT(laws); law++)
        for (size_t i = 0; i < WP_COUNT(pairs); i++)
            check_mixture(stream, laws[law], pairs[i][0], pairs[i][1]);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scoped_test(functions_match_libm),
        scoped_test(extreme_words_give_finite_draws),
        scoped_test(white_noise_is_normal_and_independent),
        scoped_test(gamma_draws_have_their_laplace_transform),
        scoped_test(latent_draws_rebuild_their_potential),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
