/* Potentials phi(t) = even(t^2) - skew t. Working in q = t^2 lets one function serve a single value and the
 * norm of a group. The weight is even's derivative in t, over t. */
#pragma once

#include "element/math.h"
#include "wellposed.h"

#define WP_EVEN_FORMS(FORM)                                                               \
    FORM(WP_QUADRATIC)   /* q / 2 */                                                      \
    FORM(WP_ROOT)        /* sqrt(a + q) + b q / 2 */                                      \
    FORM(WP_LOGARITHMIC) /* a log(1 + b q) */                                             \
    FORM(WP_POWER)       /* q^(a / 2) c - b log|t| */                                     \
    FORM(WP_HUBER)       /* q / 2 up to |t| = a, then straight */                         \
    FORM(WP_LOG_ERF)     /* a unit Gaussian convolved with a Laplace density of rate a */ \
    FORM(WP_BESSEL)      /* -log(r^b K_b(r)), r = sqrt(a + q) */                          \
    FORM(WP_BETA)        /* -a log|t| - b log(1 - |t|) */

typedef enum {
#define WP_LIST_FORM(form) form,
    WP_EVEN_FORMS(WP_LIST_FORM)
#undef WP_LIST_FORM
        WP_POISSON, /* no function of a difference: see backend/pointwise.h */
    WP_USER         /* `user`, on the host */
} wp_form;

typedef struct {
    wp_form form;
    float a, b, c, skew;
    const wp_user_mixture *user;
} wp_potential;

/* The logarithm of the share of a log-erf density at t whose hidden location is positive, times that density. */
WP_ELEMENT float wp_log_erf_side(float rate, float t) {
    return wp_log_normal_cdf(t - rate) - rate * t;
}

/* exp(r) K_order(r), by the trapezoid rule on the integral of exp(-r (cosh u - 1)) cosh(order u). */
WP_ELEMENT float wp_scaled_bessel(float order, float r) {
    const int nodes = 24;
    float reach = 1 + (20 + 8 * fabsf(order)) / r;
    float step = wp_log1p(reach - 1 + sqrtf((reach - 1) * (reach + 1))) / (float)nodes, sum = 0.5F;
    for (int node = 1; node <= nodes; node++) {
        float u = step * (float)node, rise = wp_expm1(u), decay = r * rise * rise / (2 * (1 + rise));
        sum += (wp_exp(order * u - decay) + wp_exp(-order * u - decay)) / 2;
    }
    return sum * step;
}

/* `form` comes apart from `p` so that a caller can make it a constant. */
WP_ELEMENT float wp_even_potential(wp_form form, wp_potential p, float q) {
    switch (form) {
    case WP_ROOT:
        return sqrtf(p.a + q) + p.b * q / 2;
    case WP_LOGARITHMIC:
        return p.a * wp_log(1 + p.b * q);
    case WP_POWER: {
        float log_t = wp_log(q + WP_TINY) / 2;
        return p.c * wp_exp(p.a * log_t) - p.b * log_t;
    }
    case WP_HUBER: {
        float t = sqrtf(q), inner = wp_min(t, p.a);
        return inner * (t - inner / 2);
    }
    case WP_LOG_ERF: {
        float t = sqrtf(q), near = wp_log_erf_side(p.a, t);
        return -near - wp_softplus(wp_log_erf_side(p.a, -t) - near);
    }
    case WP_BESSEL: {
        float r = sqrtf(p.a + q);
        return r - wp_log(wp_scaled_bessel(p.b, r)) - p.b * wp_log(r);
    }
    case WP_BETA:
        return -p.a * wp_log(q + WP_TINY) / 2 - p.b * wp_log(wp_max(1 - sqrtf(q), 1e-7F));
    default:
        return q / 2;
    }
}

WP_ELEMENT float wp_even_weight(wp_form form, wp_potential p, float q) {
    switch (form) {
    case WP_ROOT:
        return 1 / sqrtf(p.a + q + WP_TINY) + p.b;
    case WP_LOGARITHMIC:
        return 2 * p.a * p.b / (1 + p.b * q);
    case WP_POWER:
        return (p.c * p.a * wp_power(q + WP_TINY, p.a / 2) - p.b) / (q + WP_TINY);
    case WP_HUBER:
        return p.a / wp_max(sqrtf(q), p.a);
    case WP_LOG_ERF: {
        /* The weight is flat near 0, where the difference below has no digits left. */
        float t = wp_max(sqrtf(q), 0.03F);
        float fall = wp_expm1(wp_log_erf_side(p.a, -t) - wp_log_erf_side(p.a, t));
        return -p.a * fall / ((2 + fall) * t);
    }
    case WP_BESSEL: {
        float r = sqrtf(p.a + q);
        return wp_scaled_bessel(p.b - 1, r) / (r * wp_scaled_bessel(p.b, r));
    }
    case WP_BETA: {
        float t = sqrtf(q + WP_TINY);
        return (p.b / wp_max(1 - t, 1e-7F) - p.a / t) / t;
    }
    default:
        return 1;
    }
}

/* A positive, bounded stand-in for the curvature near t, for preconditioners. Nothing exact depends on it. */
WP_ELEMENT float wp_stiffness(wp_form form, wp_potential p, float q) {
    if (form == WP_BETA)
        return 12 + 4 * (p.a + p.b);
    if (form == WP_POWER && p.b != 0)
        return p.a * p.a / wp_max(1 + p.b * (2 - p.a), 1);
    return wp_even_weight(form, p, form == WP_LOGARITHMIC ? q : q + 0.25F);
}
