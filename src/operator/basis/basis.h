/* Orthonormal transforms of a grid of any size. The coefficients have the grid's shape, with the coarsest first along
 * each axis. */
#pragma once

#include "operator/operator.h"

/* Daubechies' wavelets with two vanishing moments, down to two coarse values per axis. The rows at the ends are
 * adapted so that nothing wraps, and a ramp still has no details. */
const wp_operator *wp_wavelet_new(wp_scope *scope, const wp_shape *grid);

/* The DCT of type II along every axis of the transform's grid. */
const wp_operator *wp_dct_new(wp_scope *scope, const wp_stream *stream, const wp_fft *fft);

/* An operator on `size` values with the structure A' A = I, whose two products are left to fill in. */
wp_operator wp_orthonormal_operator(size_t size);
