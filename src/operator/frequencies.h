/* Which frequency each of a transform's bins holds, for code that can't work bin by bin. */
#pragma once

#include "operator/operator.h"

/* On the host: each bin's whole number of cycles along the axis, from -(n - 1) / 2 to n / 2. Padding bins get 0. */
int32_t *wp_bin_cycles(wp_scope *scope, const wp_stream *stream, const wp_fft *fft, int axis);
