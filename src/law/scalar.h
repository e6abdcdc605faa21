/* Single draws on the host, in double. */
#pragma once

#include "element/random.h"

/* lgamma, without its global sign. */
static inline double wp_log_gamma(double x) {
    return lgamma_r(x, &(int){0});
}

static inline double wp_normal_cdf(double z) {
    return erfc(-z * M_SQRT1_2) / 2;
}

/* At rate 1. Small shapes give values far below a float's range. */
double wp_next_gamma(double shape, wp_draws *draws);

/* An index, with odds exp(log_odds). */
size_t wp_next_choice(const double *log_odds, size_t count, wp_draws *draws);

/* A normal law cut to [low, high]: the logarithm of the mass that is left, and a draw. */
double wp_cut_normal_log_mass(double mean, double deviation, double low, double high);
double wp_next_cut_normal(double mean, double deviation, double low, double high, wp_draws *draws);
