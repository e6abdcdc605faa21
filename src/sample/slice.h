/* Neal's slice sampler in one dimension, by shrinking an interval of fixed width. */
#pragma once

#include "element/random.h"

/* Minus the log density at an offset from the current point. */
typedef double wp_slice_energy(void *context, double offset);

/* Returns the offset of the next point, within [low, high], whose energy was the last to be asked for; or exactly
 * 0 if the point stays. */
double wp_slice(wp_slice_energy *energy, void *context, double width, double low, double high, wp_random *random);

/* For warm-up: the next width, given the last jump. It errs wide, which costs only the logarithm of the excess. */
static inline double wp_slice_width(double width, double jump) {
    return fmin(fmax(0.8 * width + 0.2 * 8 * fabs(jump), 1e-6), 8);
}
