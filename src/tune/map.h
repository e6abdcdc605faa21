/* The mode, with the free scales chosen by the rule that the settings name. */
#pragma once

#include "problem/method.h"

/* --tune, --folds, --max-norm and --max-misfit. */
extern const wp_option wp_tune_options[];

/* For a copy of the problem whose one prior is not the original's, which the summary has to be told. */
bool wp_tuned_mode_of_copy(wp_scope *scope, const wp_problem *copy, const wp_request *request, wp_solution *solution);

/* With the user's priors, which have to be Gaussian, or if there are none with `fallback`. */
bool wp_gaussian_mode(wp_scope *scope, const wp_problem *problem, const char *fallback, const wp_request *request,
                      wp_solution *solution);

/* Refuses values that only a method with `needs_priors` would have had fitted. */
bool wp_check_settled(wp_error *error, const wp_problem *problem);
