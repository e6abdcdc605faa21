/* The minimum of a Gaussian's energy, as accurately as float32 allows. */
#pragma once

#include "problem/gaussian.h"

static inline size_t wp_quadratic_work(size_t size) {
    return 2 * wp_padded(size) + wp_cg_work(size);
}

/* Improves x, with the preconditioner as it stands. */
wp_cg_report wp_solve_quadratic(wp_gaussian *gaussian, size_t max_steps, float *x, float *work);
