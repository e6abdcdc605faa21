/* Where the data lie, unmoved by outliers. For starting points. */
#pragma once

#include "problem/problem.h"

/* In the problem's units. */
typedef struct {
    double median, spread;
    double deviation; /* the plain one, which outliers and stars do move */
} wp_data_spread;

/* Whether the data have fewer than two different values. */
bool wp_model_is_blank(const wp_model *model);

wp_data_spread wp_measure_spread(const wp_problem *problem);
