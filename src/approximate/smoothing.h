/* Variances from few draws. The logarithm of (sample variance times Q's diagonal) is split into bands of spatial
 * frequency, and each band is kept only as far as the two halves of the draws agree on it. */
#pragma once

#include "problem/gaussian.h"

/* `squares` are the sums over each half of the `count` draws. The variances are left in the first. */
bool wp_pool_variances(wp_error *error, const wp_gaussian *gaussian, float *const squares[2], size_t count);
