/* Whether the traces show a converged run, and if not, what to do. */
#pragma once

#include "problem/method.h"

typedef struct {
    double ess;           /* of the median pixel, among those that move */
    double pixel_rhat;    /* that 95% of the pixels are under */
    double learned_rhat;  /* the worst; 1 if nothing is learned */
    size_t worst_learned; /* that parameter */
    bool converged;
    double shortfall; /* about how many times the draws so far it would take */
} wp_verdict;

bool wp_judge(wp_error *error, const wp_problem *problem, const wp_traces *traces, double ess, wp_verdict *verdict);

/* For a run that has not converged. `fixed` tells whether the user set its length. */
const char *wp_advice(wp_scope *scope, const wp_problem *problem, const wp_traces *traces, const wp_verdict *verdict,
                      double ess, bool fixed);
