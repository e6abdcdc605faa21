/* The estimates that have no prior. */
#pragma once

#include "problem/method.h"

extern const wp_method wp_inverse_method, wp_backproject_method, wp_lsq_method, wp_minnorm_method, wp_ml_method,
    wp_rl_method;

/* NULL if the noise is Gaussian and there are no bounds. */
const char *wp_linear_obstacle(const wp_problem *problem);
