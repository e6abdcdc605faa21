/* Limited-memory BFGS on top of the half-quadratic preconditioner, projected on to the bounds. */
#pragma once

#include "optimise/minimiser.h"
#include "problem/gaussian.h"

typedef struct wp_lbfgs wp_lbfgs;

/* Minimises the energy with each term in the bit set `held` replaced by the Gaussian's, weights and all. It sets
 * the Gaussian's other weights, and its preconditioner. */
wp_lbfgs *wp_lbfgs_new(wp_scope *scope, wp_gaussian *gaussian, unsigned held);
wp_outcome wp_lbfgs_run(wp_lbfgs *lbfgs, wp_goal goal, float *x);
