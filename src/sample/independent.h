/* Results of a law that needs no chain: its normal interval, and independent draws of it. */
#pragma once

#include "problem/energy.h"
#include "problem/method.h"

/* Fills `lower` and `upper` with a normal law's 95% interval, and adds all four fields to the solution. */
void wp_report_normal(const wp_workspace *space, const float *mean, const float *std, float *lower, float *upper,
                      wp_solution *solution);

typedef struct {
    void (*draw)(void *context, wp_random *random, float *x);
    void *context;
} wp_drawer;

/* Takes independent draws if the request has regions to total, or keeps draws. */
bool wp_record_independent(wp_scope *scope, const wp_workspace *space, const wp_request *request, wp_drawer drawer,
                           wp_solution *solution);
