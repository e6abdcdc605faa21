/* Variational Bayes: x is Gaussian with all its correlations, and is taken apart from the weights and the parameters.
 *
 * An even law is bounded by the Gaussian that touches it at t^2 = E[t^2], which gives its weights. The parameters
 * climb that bound on the evidence; where every law is Gaussian it is the evidence itself, and this is EM. Other laws,
 * and the bounds, enter the mean exactly and the precision through their curvature there. */
#pragma once

#include "approximate/spread.h"
#include "optimise/lbfgs.h"
#include "optimise/terms.h"

/* A learned parameter's way so far. */
typedef struct {
    double step; /* the last, in its logarithm */
    size_t turns;
} wp_course;

typedef struct {
    wp_workspace space;
    wp_gaussian gaussian;
    wp_spread spread;
    wp_lbfgs *lbfgs;  /* NULL where the mean is a linear solve */
    unsigned bounded; /* the bit set of the terms that have such a bound */
    bool learns;
    float *mean, *before, *rows;
    float *variances[WP_MAX_TERMS]; /* of A x, averaged over the last rounds; NULL for a term that needs none */
    double traces[WP_MAX_TERMS];    /* each term's share of the trace of Q inverse(Q), in this round */
    wp_course courses[WP_MAX_PARAMETERS];
    size_t rounds, goal; /* so far; and the draws that the error bars should have */
    bool converged;
} wp_variational;

/* For a caller that runs the rounds itself. A round returns whether it changed little. */
wp_variational *wp_variational_open(wp_scope *scope, const wp_problem *problem, const wp_request *request);
bool wp_variational_round(wp_variational *v);

/* The k-th of the rounds that follow those, whose shrinking steps average the draws' noise away. */
void wp_variational_average(wp_variational *v, size_t k, bool counted);

/* With `error_bars`, the last rounds' draws are counted in `spread`. */
wp_variational *wp_variational_fit(wp_scope *scope, const wp_problem *problem, const wp_request *request,
                                   bool error_bars);

enum { WP_PROFILE_POINTS = 7 };
#define WP_PROFILE_STEP 0.25

/* Sets the workspace's learned parameters where the evidence peaks, and x to a start for finding the mode there.
 * Unless it is NULL, `profile` gets the fall of the evidence's logarithm at even steps in the free scales' logarithm.
 */
bool wp_maximise_evidence(wp_error *error, wp_workspace *space, const wp_request *request, float *x, double *profile,
                          wp_solution *solution);

/* Tells the solution whether the fit had settled. */
void wp_variational_verdict(const wp_variational *v, wp_solution *solution);

/* One step of each learned parameter. Returns whether they have all come to rest. */
bool wp_climb_evidence(wp_variational *v, double gain);

/* The derivative of -log evidence in the free scales' logarithm, in the last round. */
double wp_evidence_slope(wp_variational *v);

/* Newton's step in a parameter's logarithm, on log Z plus the energy at x. */
double wp_joint_step(wp_workspace *space, size_t parameter, const float *x);

/* A trace's relative error falls with the number of unknowns, so only small problems need several. */
static inline size_t wp_draws_per_round(const wp_problem *problem) {
    return wp_min_size(1 + 8192 / problem->size, 32);
}
