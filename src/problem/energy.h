/* Evaluating a problem at some x and some parameter values. */
#pragma once

#include "problem/problem.h"

/* What one user of a problem keeps to itself. */
typedef struct {
    const wp_problem *problem;
    const wp_stream *stream;
    double values[WP_MAX_PARAMETERS];
    float *work;       /* enough for any term's operator, a transform, or two gains; no call leaves anything in it */
    float *model_work; /* for a nonlinear model */
} wp_workspace;

bool wp_workspace_init(wp_scope *scope, wp_workspace *space, const wp_problem *problem, const wp_stream *stream);

/* Also moves the parameters that are tied to it. */
void wp_set_value(wp_workspace *space, size_t parameter, double value);

/* Whether the term's energy depends on the parameter, itself or through a tie. */
bool wp_term_uses(const wp_problem *problem, size_t term, size_t parameter);

/* 1 / scale^2 */
double wp_term_factor(const wp_workspace *space, size_t term);
wp_potential wp_term_potential(const wp_workspace *space, size_t term);
wp_pointwise wp_term_job(const wp_workspace *space, size_t term, wp_action action);

/* The energy of the term as a Gaussian with these weights. */
wp_pointwise wp_quadratic_job(const wp_workspace *space, size_t term, const float *precision);

/* The term's operator, `job`, and the adjoint added to `out` unless that is NULL. */
double wp_term_through(const wp_workspace *space, size_t term, const wp_pointwise *job, const float *x, float *out);

/* These three see a nonlinear model itself, and are infinite where it can't be evaluated. */
double wp_term_energy(const wp_workspace *space, size_t term, const float *x);
double wp_energy(const wp_workspace *space, const float *x);

/* The energy's gradient, with corners at t = 0 rounded by `softening`. Returns the energy if asked, else 0. A
 * softened gradient without its energy is only a force to move by, and may lose some digits for speed. */
double wp_gradient(const wp_workspace *space, const float *x, double softening, bool with_energy, float *gradient);

/* One term's part of that. */
double wp_add_term_gradient(const wp_workspace *space, size_t term, const float *x, double softening, bool with_energy,
                            float *gradient);

/* log Z, up to a constant, as a function of the parameters that are WP_LEARNED. */
double wp_log_constant(const wp_workspace *space);
