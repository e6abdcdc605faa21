/* Real discrete Fourier transforms in one to three dimensions, at any size.
 *
 * The order of frequencies is the back end's own. A gain is `bins` floats, one per stored frequency; a spectrum is
 * 2 * bins floats, the real parts and then the imaginary parts. So anything done bin by bin needs no knowledge of
 * the order, and a sum over all frequencies is a sum over bins weighted by `multiplicity`. */
#pragma once

#include "base/scope.h"
#include "base/shape.h"

/* Read-only once made, so chains share it; each brings its own work space. */
typedef struct {
    wp_shape shape;
    size_t bins;               /* a multiple of 16 */
    size_t work;               /* floats of work space that a call needs, a multiple of 16 */
    const float *multiplicity; /* per bin: 2 if its mirror image is not stored, 1 if it is, 0 for padding */
} wp_fft;

/* `threads` in a call is at most the plan's, and does not change the bits of the result. Spectra, gains and work
 * space are aligned to 64 bytes; x and y need not be, and may be where the spectrum is. Padding bins hold finite values
 * and affect nothing. */
typedef struct {
    /* The least size from n up that is fast along an axis; `last` tells whether it is the contiguous one. */
    size_t (*good_size)(size_t n, bool last);
    const wp_fft *(*plan)(wp_scope *scope, const wp_shape *shape, int threads);
    /* spectrum(k) = sum_r x(r) exp(-2 pi i k.r / n), and zero in the padding */
    void (*forward)(const wp_fft *fft, int threads, const float *x, float *spectrum, float *work);
    /* The inverse of `forward`, with its factor 1 / size. */
    void (*inverse)(const wp_fft *fft, int threads, const float *spectrum, float *y, float *work);
    /* y = inverse((real + i sign imaginary) forward(x)), in one pass. `imaginary` may be NULL, and y may be x. */
    void (*filter)(const wp_fft *fft, int threads, const float *x, const float *real, const float *imaginary,
                   float sign, float *y, float *work);
    /* gain(k) += factor table[k along the axis], where k runs from 0 and the table has the axis's length. Which of two
     * mirror images a bin holds is as for `forward`. Padding bins are left alone. */
    void (*add_along)(const wp_fft *fft, int threads, int axis, float factor, const float *table, float *gain);
} wp_fft_kernels;
