/* Ranking priors by how well their posterior means predict data that were held out. */
#pragma once

#include "problem/method.h"

typedef struct {
    const char *name;   /* one prior as for --prior, or several with + between */
    wp_estimate loss;   /* the mean squared prediction error over the noise's variance: 1 is perfect */
    wp_estimate behind; /* the best one's loss taken from this one's, datum by datum */
    bool converged;
} wp_candidate;

/* Scores the candidates, which all get the noise and the bounds of `assumptions`, and sorts them, best first. */
bool wp_rank_priors(wp_scope *scope, const wp_model *model, const wp_assumptions *assumptions,
                    const wp_request *request, wp_candidate *candidates, size_t count);
