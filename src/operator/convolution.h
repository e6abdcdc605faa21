/* (A x)(r) = sum over j of kernel(j) x(r + origin - j), on one grid. */
#pragma once

#include "operator/operator.h"

/* On the host. */
typedef struct {
    wp_shape shape;
    size_t origin[WP_MAX_RANK];
    const float *values;
} wp_kernel;

/* `fft` is the grid's, and the kernel has its rank. The edge is wrap or zero; a kernel may outgrow the grid.
 * Small kernels become stencils, and the rest go through Fourier transforms. */
const wp_operator *wp_convolution_new(wp_scope *scope, const wp_stream *stream, const wp_fft *fft, wp_edge edge,
                                      const wp_kernel *kernel);

/* The spectrum of the kernel, wrapped on to the transform's grid. */
float *wp_kernel_spectrum(wp_scope *scope, const wp_stream *stream, const wp_fft *fft, const wp_kernel *kernel);
