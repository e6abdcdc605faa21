/* The stages of a mixed-radix transform of elements. Forward stages decimate in frequency and backward stages
 * undo them, so nothing is ever reordered. Backward stages leave out the factor 1 / radix. */
#pragma once

#include <stdbool.h>

#include "backend/cpu/fft/element.h"

enum { MAX_RADIX = 17 };

/* scale (real + i sign imaginary), with a vector of each per element. `imaginary` may be NULL. */
typedef struct {
    const float *real, *imaginary;
    float scale, sign;
} line_gain;

/* Splits each of `blocks` transforms of radix * span elements into `radix` of span elements, or joins them again.
 * `twiddles` holds radix - 1 factors for each offset below span. Strides are in floats; `out` may be `in`. */
typedef void outer_stage(const phasor *twiddles, size_t span, size_t blocks, const float *in, size_t in_stride,
                         float *out, size_t out_stride);

/* Does `blocks` transforms of `radix` adjacent elements, in place. */
typedef void inner_stage(float *data, size_t blocks);

typedef struct {
    size_t radix;
    float cost; /* per element, in about cycles */
    outer_stage *split, *join;
    inner_stage *forward, *backward;
    void (*filter)(float *data, size_t blocks, const line_gain *gain); /* forward, multiply, backward */
} radix_kernels;

/* Entry r - 1 is radix r. Radix 1 only copies, or multiplies. */
extern const radix_kernels WP_PER_ISA(wp_fft_radices)[MAX_RADIX];

INLINE element times_gain(element z, const line_gain *gain, bool is_complex, size_t index) {
    wp_vector real = wp_load(gain->real + index * WP_LANES) * gain->scale;
    if (!is_complex)
        return (element){z.re * real, z.im * real};
    return times(z, (element){real, wp_load(gain->imaginary + index * WP_LANES) * (gain->scale * gain->sign)});
}

INLINE line_gain gain_from(line_gain gain, size_t index) {
    gain.real += index * WP_LANES;
    if (gain.imaginary)
        gain.imaginary += index * WP_LANES;
    return gain;
}
