/* The files in kernels/ and fft/ are compiled once per instruction set. This names each copy apart, and gives it
 * a vector as wide as its registers. */
#pragma once

#ifndef WP_ISA
#define WP_ISA baseline
#endif
#define WP_JOIN_EXPANDED(name, isa) name##_##isa
#define WP_JOIN(name, isa) WP_JOIN_EXPANDED(name, isa)
#define WP_PER_ISA(name) WP_JOIN(name, WP_ISA)

#if defined(__AVX512F__)
#define WP_LANES 16
#elif defined(__AVX2__)
#define WP_LANES 8
#else
#define WP_LANES 4
#endif

typedef float wp_vector __attribute__((vector_size(4 * WP_LANES)));
typedef float wp_unaligned_vector __attribute__((vector_size(4 * WP_LANES), aligned(4), may_alias));

static inline wp_vector wp_load(const float *address) {
    return *(const wp_unaligned_vector *)address;
}

static inline void wp_store(float *address, wp_vector value) {
    *(wp_unaligned_vector *)address = value;
}
