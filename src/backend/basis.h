/* One level of a wavelet transform along one axis: an orthogonal map of n values to the coarse ones, then the details.
 * Daubechies' four-tap pair gives most rows, and the few at the two ends are listed. */
#pragma once

#include "backend/backend.h"

enum { WP_WAVELET_TAPS = 4, WP_WAVELET_MOMENTS = 2, WP_WAVELET_END_SIZE = 7 };

typedef struct {
    size_t row, first, count;
    float weights[WP_WAVELET_END_SIZE];
} wp_wavelet_end;

typedef struct {
    size_t whole[3], box[3]; /* it acts on this corner of the array */
    int axis;

    /* Pair k reads from WP_WAVELET_MOMENTS + 2 k on, and makes the rows first_row[band] + k. */
    size_t pairs, first_row[2];
    float taps[2][WP_WAVELET_TAPS];
    size_t end_count;
    wp_wavelet_end ends[WP_WAVELET_END_SIZE];
} wp_wavelet_step;

struct wp_basis_kernels {
    /* The step or its inverse, in place. `work` is as large as x. */
    void (*wavelet)(const wp_stream *, const wp_wavelet_step *step, bool inverse, float *x, float *work);
};
