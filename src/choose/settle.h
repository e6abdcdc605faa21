/* Settles what has to be known before a method runs: the choices left to `auto`, and the values that are to be fitted. A problem that has been settled before keeps its noise. */
#pragma once

#include "problem/method.h"

bool wp_settle(wp_scope *scope, wp_problem *problem, const wp_assumptions *assumptions, const wp_request *request);
