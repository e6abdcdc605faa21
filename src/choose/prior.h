/* --prior auto. A few kinds of scene are each fitted to most of the data, and judged by how well they predict the
 * rest. The winner's filters and local scales become the prior, whose overall scale is then learned as usual. */
#pragma once

#include "problem/method.h"

/* `mean` is a rough posterior mean, and the problem's sigma is at a good value. */
bool wp_choose_prior(wp_scope *scope, wp_problem *problem, const wp_request *request, const float *mean);
