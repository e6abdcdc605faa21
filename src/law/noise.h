/* Simulated noise, on the host. */
#pragma once

#include "element/random.h"
#include "law/law.h"

/* Replaces each clean value by a noisy one. `keys` are the law's, in the values' units. */
bool wp_add_noise(wp_scope *scope, int threads, const wp_law *law, const double *keys, wp_random key, size_t n,
                  float *values);
