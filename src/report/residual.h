/* The residuals of an estimate, on the scale of a standard normal variable. */
#pragma once

#include "problem/method.h"

/* On the host, in the data's shape. */
typedef struct {
    /* Datum minus prediction, such that pure noise has variance 1 and normal tails: divided by the deviation under
     * Gaussian and Poisson noise, and else the normal score under the noise's law. NaN where a datum is not measured
     * or is saturated. */
    float *scores;
    float *prediction; /* in the problem's units */
} wp_residuals;

bool wp_residuals_find(wp_scope *scope, const wp_stream *stream, const wp_problem *problem, const wp_solution *solution,
                       wp_residuals *residuals);
