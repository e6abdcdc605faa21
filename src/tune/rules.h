/* The rules that choose a point on the path of modes. None needs the matrix. */
#pragma once

#include "tune/search.h"

typedef struct {
    const char *name;
    const char *failure; /* the advice if it finds none */
    bool (*choose)(wp_scope *scope, wp_path *path, const wp_request *request, wp_choice *choice);
} wp_rule_of_choice;

extern const wp_rule_of_choice wp_gcv_rule, wp_cv_rule, wp_lcurve_rule, wp_discrepancy_rule, wp_norm_rule,
    wp_misfit_rule;

/* The weighted Euclidean norm of a term's A x - offset, in the user's units. */
double wp_term_norm(const wp_workspace *space, size_t term, const float *x);
