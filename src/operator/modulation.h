/* Structured illumination with any patterns. Frame f is kernel * (pattern_f x), at every zoom-th point of each axis. */
#pragma once

#include "operator/convolution.h"

typedef struct {
    const wp_fft *fft; /* the grid's */
    wp_edge edge;      /* wrap or zero */
    const wp_kernel *kernel;
    const float *patterns; /* one grid per frame, in the back end's memory */
    size_t frames, zoom;
} wp_modulation;

const wp_operator *wp_modulation_new(wp_scope *scope, const wp_stream *stream, const wp_modulation *given);
