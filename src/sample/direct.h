/* The direct route: where everything is circulant and Gaussian, quadrature over the scales needs no chain. */
#pragma once

#include "problem/method.h"

/* `solved` stays false, with the solution untouched, if the route does not apply. */
bool wp_solve_directly(wp_scope *scope, const wp_problem *problem, const wp_request *request, wp_solution *solution,
                       bool *solved);
