/* Keeping learned values where the data can speak of them. */
#pragma once

#include "problem/problem.h"

/* Refuses to learn from too few data, or a noise level from constant ones. */
bool wp_check_learnable(wp_error *error, const wp_problem *problem);

/* Ends each learned prior scale's range a decade below the least that the noise lets one tell from 0. Below that the
 * posterior is flat, the result is the same, and the precision is too lopsided for float32. Also brings a
 * first value down to the data's deviation, which a pedestal does not inflate. */
void wp_set_scale_ranges(wp_problem *problem);
