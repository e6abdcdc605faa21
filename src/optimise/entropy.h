/* The penalty of maximum entropy: the sum of (x log(x / m) - x + m) / scale, with the default image m as the term's
 * offset. It is no density of a difference, so the pointwise kernels don't know it, and only ADMM can take it. */
#pragma once

#include "law/law.h"

extern const wp_law wp_entropy_law;
