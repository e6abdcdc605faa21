/* --method sample: the exact posterior, by quadrature where that is possible and by Markov chains elsewhere. */
#pragma once

#include "problem/method.h"

extern const wp_method wp_sample_method;
