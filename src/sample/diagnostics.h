/* Rank-normalised split R-hat and effective sample size (Vehtari, Gelman, Simpson, Carpenter and Buerkner 2021). */
#pragma once

#include "base/scope.h"

/* Each is the worse of two: for the draws, and for their distances from the median. So `ess` speaks for an error
 * bar as well as for a mean. Both are NAN if the quantity never moves, or there are under 4 draws a chain. */
typedef struct {
    double rhat, ess;
} wp_diagnosis;

/* Tables and scratch for series of one size. */
typedef struct wp_diagnostics wp_diagnostics;

wp_diagnostics *wp_diagnostics_new(wp_scope *scope, size_t chains, size_t draws);

/* Draw d of chain c is series[c * chain_stride + d * draw_stride]. */
wp_diagnosis wp_diagnose(wp_diagnostics *diagnostics, const float *series, size_t chain_stride, size_t draw_stride);

double wp_normal_quantile(double share);

/* Sorts the values, and interpolates between them. */
double wp_quantile(float *values, size_t count, double share);
