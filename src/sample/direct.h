/* The direct route: where everything is circulant and Gaussian, quadrature over the scales needs no chain. */
#pragma once

#include "problem/energy.h"
#include "problem/method.h"

/* `solved` stays false, with the solution untouched, if the route does not apply. */
bool wp_solve_directly(wp_scope *scope, const wp_problem *problem, const wp_request *request, wp_solution *solution,
                       bool *solved);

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
