/* Laws that are given by a potential. keys[0] is the scale, which the potential does not see. */
#include "law/law.h"

static wp_potential laplace(const double *keys) {
    (void)keys;
    return (wp_potential){.form = WP_ROOT};
}

static wp_potential student(const double *keys) {
    return (wp_potential){WP_LOGARITHMIC, .a = (keys[1] + 1) / 2, .b = 1 / keys[1]};
}

static wp_potential cauchy(const double *keys) {
    (void)keys;
    return (wp_potential){WP_LOGARITHMIC, .a = 1, .b = 1};
}

static wp_potential heavy(const double *keys) {
    return (wp_potential){WP_LOGARITHMIC, .a = keys[1], .b = 1};
}

static wp_potential generalised_gaussian(const double *keys) {
    return (wp_potential){WP_POWER, .a = keys[1], .c = 1};
}

static wp_potential elastic(const double *keys) {
    return (wp_potential){WP_ROOT, .b = keys[1]};
}

/* The variance has the density v^(order - 1) exp(-(shape^2 / v + v) / 2). Order 1 needs no Bessel function. */
static wp_potential hyperbolic(const double *keys) {
    if (keys[2] == 1)
        return (wp_potential){WP_ROOT, .a = keys[1] * keys[1]};
    return (wp_potential){WP_BESSEL, .a = keys[1] * keys[1], .b = keys[2] - 0.5};
}

/* The hyperbolic law whose mean is skew times its variance. */
static wp_potential skewed(const double *keys) {
    return (wp_potential){WP_ROOT, .a = keys[1] * keys[1], .skew = keys[2]};
}

static wp_potential huber(const double *keys) {
    return (wp_potential){WP_HUBER, .a = keys[1]};
}

static wp_potential log_erf(const double *keys) {
    return (wp_potential){WP_LOG_ERF, .a = keys[1]};
}

static wp_potential weibull(const double *keys) {
    return (wp_potential){WP_POWER, .a = keys[1], .b = keys[1] - 1, .c = 1};
}

static wp_potential rayleigh(const double *keys) {
    (void)keys;
    return (wp_potential){WP_POWER, .a = 2, .b = 1, .c = 0.5F};
}

static wp_potential gamma_law(const double *keys) {
    return (wp_potential){WP_POWER, .a = 1, .b = keys[1] - 1, .c = 1};
}

static wp_potential beta(const double *keys) {
    return (wp_potential){WP_BETA, .a = keys[1] - 1, .b = keys[2] - 1};
}

/* Counts = data / gain, and their mean is (prediction + background) / gain. */
static wp_potential poisson(const double *keys) {
    return (wp_potential){WP_POISSON, .a = 1 / keys[0], .b = keys[1] / keys[0]};
}

#define SHAPE(fallback, low, high, least, most) \
    { "shape", fallback, low, high, least, most, 0 }

enum { SCALE_MIXTURE = WP_LAW_WEIGHTS | WP_LAW_EVEN };

const wp_law wp_continuous_laws[] = {
    {"gaussian", WP_LAW_GAUSSIAN | WP_LAW_EVEN, .keys = {WP_SCALE_KEY}},
    {"laplace", SCALE_MIXTURE, {WP_SCALE_KEY}, .potential = laplace},
    {"student", SCALE_MIXTURE, {WP_SCALE_KEY, SHAPE(4, 0.01, 1e4, 0.5, 100)}, .potential = student},
    {"cauchy", SCALE_MIXTURE, {WP_SCALE_KEY}, .potential = cauchy},
    /* The default shape is shared out between a pixel's filters when the term is built. */
    {"heavy", SCALE_MIXTURE, {WP_SCALE_KEY, SHAPE(1.25, 1e-3, 1e4, 0.02, 50)}, .potential = heavy},
    {"gg", SCALE_MIXTURE, {WP_SCALE_KEY, SHAPE(1.2, 0.2, 2, 0.3, 2)}, .potential = generalised_gaussian},
    {"elastic", SCALE_MIXTURE, {WP_SCALE_KEY, SHAPE(1, 0, 1e6, 1e-3, 1e3)}, .potential = elastic},
    {"hyperbolic",
     SCALE_MIXTURE,
     {WP_SCALE_KEY, SHAPE(1, 0.01, 100, 0.02, 30), {"order", 1, .low = -5, .high = 5}},
     .potential = hyperbolic},
    {"skewed",
     WP_LAW_WEIGHTS | WP_LAW_LOCATIONS | WP_LAW_NOISE,
     {WP_SCALE_KEY, SHAPE(1, 0, 100, 0.02, 30), {"skew", 0.5, .low = -0.999, .high = 0.999}},
     .potential = skewed},
    {"huber", WP_LAW_EVEN, {WP_SCALE_KEY, SHAPE(1, 1e-4, 1e4, 0.02, 10)}, .potential = huber},
    {"logerf", WP_LAW_LOCATIONS | WP_LAW_EVEN, {WP_SCALE_KEY, SHAPE(0.3, 1e-3, 20, 0.02, 10)}, .potential = log_erf},
    {"weibull", 0, {WP_SCALE_KEY, SHAPE(1.5, 0.2, 20, 0.5, 10)}, .potential = weibull},
    {"rayleigh", 0, {WP_SCALE_KEY}, .potential = rayleigh},
    {"gamma", WP_LAW_POSITIVE, {WP_SCALE_KEY, SHAPE(2, 0.2, 1e4, 0.3, 100)}, .potential = gamma_law},
    {"beta",
     WP_LAW_POSITIVE | WP_LAW_BELOW_ONE,
     {{"scale", 1, 1e-9, 1e12, .dimension = 1}, {"a", 2, 0.5, 1e4, 0.5, 100, 0}, {"b", 2, 0.5, 1e4, 0.5, 100, 0}},
     .potential = beta},
    {"poisson",
     WP_LAW_NOISE_ONLY | WP_LAW_COUNTS,
     {{"gain", 1, 1e-12, 1e6, .dimension = 1}, {"background", 0, 0, 1e6, 1e-8, 1, 1}},
     .potential = poisson},
    /* Gaussian, with the variance sigma^2 + gain (signal - offset); sigma is the read noise. */
    {"camera", WP_LAW_GAUSSIAN | WP_LAW_NOISE_ONLY,
     .keys = {WP_SCALE_KEY, {"gain", NAN, 0, 1e6, 1e-9, 1e3, 1}, {"offset", NAN, -1e6, 1e6, 1e-9, 1, 1}}},
    {0},
};
