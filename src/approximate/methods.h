/* Approximate Bayes. */
#pragma once

#include "problem/method.h"

extern const wp_method wp_vb_method, wp_laplace_method, wp_em_method, wp_jmap_method;
