/* A problem that is Gaussian and circulant throughout, where each frequency is a problem of its own. */
#pragma once

#include "problem/precondition/preconditioner.h"
#include "sample/quadrature.h"

/* Under one prior a frequency enters the evidence only by the ratio of the operator's power to the prior's. So the
 * frequencies whose ratios agree to 1% are pooled, at their mean ratio, which is exact to first order. */
typedef struct {
    double count, ratio;
    double power, power_ratio; /* the data's, and the mean ratio weighted by it */
} wp_spectral_pool;

typedef struct {
    wp_workspace space;
    size_t learned[WP_MAX_PARAMETERS], learned_count; /* the parameters that a point's coordinates are the logs of */
    const float *transfer;
    float *data_power; /* |the data's spectrum|^2 multiplicity / size, if there are no pools */
    float *precision, *gain;
    wp_spectral_pool *pools; /* on the host; NULL for a sum of priors, or few frequencies */
    size_t pool_count;
} wp_spectral;

/* Also asks for at most WP_MAX_DIMENSIONS learned scales, and no guess. */
bool wp_spectral_applies(const wp_problem *problem);
bool wp_spectral_init(wp_scope *scope, wp_spectral *spectral, const wp_problem *problem, const wp_stream *stream);

/* The scales' posterior with x integrated out, and a point to start from. */
wp_density wp_spectral_density(wp_spectral *spectral, double *start);

/* Finds that density's peak, and sets the workspace's values to it. */
void wp_spectral_find_peak(wp_spectral *spectral, double *peak);

/* Sets the workspace's values, and `precision` to Q's spectrum. */
void wp_spectral_set(wp_spectral *spectral, const double *point);

/* At the point last set: x's mean, and the variance that every pixel has. */
double wp_spectral_posterior(wp_spectral *spectral, float *mean);
