/* Looking at a problem's terms, and changing those of a method's own copy. */
#pragma once

#include "problem/energy.h"
#include "problem/method.h"

const wp_law *wp_builtin_law(const char *name);

/* Whether the term's rows are the image itself. */
bool wp_term_is_identity(const wp_term *term);

/* Appends `law` on the image itself, with a fixed scale of 1, as a term that is not counted among the priors. */
bool wp_append_identity(wp_scope *scope, const wp_stream *stream, wp_problem *problem, const wp_law *law);

/* A copy with one prior, such as "gaussian:identity", in place of the problem's. */
wp_problem *wp_with_prior(wp_scope *scope, const wp_stream *stream, const wp_problem *problem, const char *prior);

/* Whether the parameter is a prior's scale that the user left out. */
bool wp_is_free_scale(const wp_problem *problem, size_t parameter);

/* Sets each free scale to exp(shift) times its value in `origin`. */
void wp_shift_free_scales(wp_workspace *space, const double *origin, double shift);

/* Refuses --prior. Leaves the priors, and the noise's values unless they were given, out of the summary. */
bool wp_without_priors(wp_error *error, const wp_problem *problem, const wp_request *request, wp_solution *solution);

/* The level of the flat image whose data have the measured sum; for waves, whose sum says nothing, that of the
 * flat image that fits them best. `x` is scratch. */
double wp_flat_level(const wp_workspace *space, float *x);
