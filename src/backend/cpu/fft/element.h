/* What the transforms move around: one complex number from each of WP_LANES independent lines. Since lanes never
 * mix, a transform of elements is scalar code that happens to do WP_LANES lines at once. */
#pragma once

#include <math.h>
#include <stddef.h>

#include "backend/cpu/isa.h"

/* Loops with constant bounds in inlined functions stand in for generated code: once they are unrolled, their
 * arrays live in registers and their sines and cosines are constants. */
#define INLINE static inline __attribute__((always_inline))
#ifdef __clang__
#define UNROLLED _Pragma("clang loop unroll(full)")
#else
#define UNROLLED _Pragma("GCC unroll 17")
#endif

enum { ELEMENT = 2 * WP_LANES }; /* floats in an element: the real parts, then the imaginary parts */

typedef struct {
    wp_vector re, im;
} element;

/* A factor that all lanes share. */
typedef struct {
    float re, im;
} phasor;

/* exp(-2 pi i k / n) */
INLINE phasor root_of_unity(size_t k, size_t n) {
    double angle = -2 * M_PI * (double)(k % n) / (double)n;
    return (phasor){(float)cos(angle), (float)sin(angle)};
}

INLINE element load_element(const float *address) {
    return (element){wp_load(address), wp_load(address + WP_LANES)};
}

INLINE void store_element(float *address, element z) {
    wp_store(address, z.re);
    wp_store(address + WP_LANES, z.im);
}

INLINE element plus(element a, element b) {
    return (element){a.re + b.re, a.im + b.im};
}

INLINE element minus(element a, element b) {
    return (element){a.re - b.re, a.im - b.im};
}

INLINE element times(element a, element b) {
    return (element){a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
}

INLINE element times_phasor(element z, phasor w) {
    return (element){z.re * w.re - z.im * w.im, z.re * w.im + z.im * w.re};
}

INLINE element times_minus_i(element z) {
    return (element){z.im, -z.re};
}

/* i conj(z). Swapping before and after a linear map conjugates its coefficients, which for free turns a forward
 * transform into a backward one. */
INLINE element swapped(element z) {
    return (element){z.im, z.re};
}
