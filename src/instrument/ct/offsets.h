/* A constant offset in each cell of the detector, solved for together with the image. The offsets are Gaussian, so they
 * are integrated out. That leaves noise which is correlated down each cell's column, and a linear map T makes it
 * independent again, with the variances that it had:
 *
 *     T y = T A x + noise,    T y = y - (1 - trust) (mean - 0.35 smooth(mean)),    trust = 1 / sqrt(1 + doubt^2).
 *
 * `mean` is the weighted mean view, and `doubt` is the deviation of a cell's offset over that of the noise in its mean.
 * `smooth` gives slow changes in the offsets less variance than quick ones. Every method then sees an ordinary model,
 * whose error bars include what is not known of the offsets. */
#pragma once

#include "problem/model.h"

/* Replaces the model's operator and data, which are (view, cell). `spreads` holds the deviation of each cell's offset,
 * over that of the noise in the mean of a cell of average weight. */
bool wp_integrate_offsets(wp_scope *scope, const wp_stream *stream, const float *spreads, wp_model *model);
