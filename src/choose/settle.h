/* Settles what has to be known before a method runs: the choices left to `auto`, and the values that are to be fitted.
 */
#pragma once

#include "problem/method.h"

bool wp_settle(wp_scope *scope, wp_problem *problem, const wp_assumptions *assumptions, const wp_request *request);

/* The same, but a learned sigma is always left at a good value. */
bool wp_settle_with_pilot(wp_scope *scope, wp_problem *problem, const wp_assumptions *assumptions,
                          const wp_request *request);
