/* Elementary functions in float, good to a few units in the last place. They are free of branches and calls, so
 * that a loop over them vectorises; libm's are not. */
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#ifdef __CUDACC__
#define WP_ELEMENT static __host__ __device__ __forceinline__
#else
#define WP_ELEMENT static inline __attribute__((always_inline))
#endif

#define WP_TINY 1e-30F

WP_ELEMENT float wp_max(float a, float b) {
    return a > b ? a : b;
}

WP_ELEMENT float wp_min(float a, float b) {
    return a < b ? a : b;
}

WP_ELEMENT int32_t wp_bits(float x) {
    int32_t bits;
    memcpy(&bits, &x, sizeof bits);
    return bits;
}

WP_ELEMENT float wp_from_bits(int32_t bits) {
    float x;
    memcpy(&x, &bits, sizeof x);
    return x;
}

/* For positive x: with x = 2^e m and m near 1, log m = 2 atanh((m - 1) / (m + 1)). */
WP_ELEMENT float wp_log(float x) {
    const int32_t root_half = 0x3f3504f3;
    int32_t shifted = (wp_bits(x) & INT32_MAX) - root_half;
    float m = wp_from_bits((shifted & 0x007fffff) + root_half), s = (m - 1) / (m + 1), s2 = s * s;
    float series = 2 + s2 * (2.0F / 3 + s2 * (2.0F / 5 + s2 * (2.0F / 7 + s2 * (2.0F / 9))));
    return (float)(shifted >> 23) * 0.693147181F + s * series;
}

/* Saturates at about 1e-38 and 1e38. */
WP_ELEMENT float wp_exp(float x) {
    x = wp_min(wp_max(x, -87), 88);
    int32_t biased = (int32_t)(x * 1.44269504F + 127.5F);
    float n = (float)(biased - 127), r = (x - n * 0.693359375F) + n * 2.12194440e-4F;
    float tail = 1.0F / 24 + r * (1.0F / 120 + r * (1.0F / 720 + r * (1.0F / 5040)));
    return (1 + r * (1 + r * (0.5F + r * (1.0F / 6 + r * tail)))) * wp_from_bits(biased << 23);
}

WP_ELEMENT float wp_power(float x, float exponent) {
    return wp_exp(exponent * wp_log(x));
}

/* log(1 + x), accurate for small x too. */
WP_ELEMENT float wp_log1p(float x) {
    float sum = 1 + x;
    return wp_log(sum) + (x - (sum - 1)) / sum;
}

/* exp(x) - 1, accurate for small x too. */
WP_ELEMENT float wp_expm1(float x) {
    float series = x * (1 + x * (0.5F + x * (1.0F / 6 + x * (1.0F / 24 + x * (1.0F / 120)))));
    return fabsf(x) < 0.1F ? series : wp_exp(x) - 1;
}

/* log(1 + exp(x)) */
WP_ELEMENT float wp_softplus(float x) {
    return wp_max(x, 0) + wp_log1p(wp_exp(-fabsf(x)));
}

WP_ELEMENT float wp_logistic(float x) {
    return 1 / (1 + wp_exp(-x));
}

/* sin(pi x) for |x| <= 1/2 */
WP_ELEMENT float wp_sin_pi(float x) {
    float a = 3.14159265F * x, a2 = a * a;
    float tail = 1.0F / 5040 - a2 * (1.0F / 362880 - a2 * (1.0F / 39916800));
    return a * (1 - a2 * (1.0F / 6 - a2 * (1.0F / 120 - a2 * tail)));
}

/* log Phi(-z) + z^2 / 2 for z >= 0, which varies slowly: a least-squares polynomial in 1 / (1 + z / 3) at
 * Chebyshev nodes, within 3e-7. */
WP_ELEMENT float wp_log_scaled_tail(float z) {
    float s = 3 / (3 + z), v = 2 * s - 1;
    float high = 3.128771560e-03F + v * (-1.521145758e-03F + v * (-4.631136727e-04F + v * 2.493453942e-04F));
    float middle = -4.191047168e-02F + v * (-1.489976071e-02F + v * (6.793069054e-03F + v * high));
    return wp_log(s) - 1.414578851F + v * (6.985910889e-01F + v * (7.146377772e-02F + v * middle));
}

/* log Phi(x), with Phi the normal distribution function. */
WP_ELEMENT float wp_log_normal_cdf(float x) {
    float lower = wp_log_scaled_tail(fabsf(x)) - x * x / 2;
    return x < 0 ? lower : wp_log1p(-wp_exp(lower));
}
