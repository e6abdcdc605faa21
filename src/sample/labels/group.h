/* A few sites that move at once, and what the data say of them. */
#pragma once

#include "sample/labels/labels.h"

/* With the group's values taken out of x, the likelihood is exp(slopes.v - v.gram v / 2). */
typedef struct {
    size_t count;
    uint32_t sites[WP_MAX_GROUP];
    wp_column columns[WP_MAX_GROUP];
    double slopes[WP_MAX_GROUP], gram[WP_MAX_GROUP][WP_MAX_GROUP];
} wp_group;

bool wp_group_has(const wp_group *g, uint32_t site);

/* Fills in the rest from the sites. One group can be measured at a time. */
void wp_group_measure(const wp_labels *l, wp_group *g);

/* The logarithm of the integral over the members in `set` of the likelihood times exp(precision v (mean - v / 2)) /
 * sqrt(2 pi) for each, with the others at 0. NAN if rounding spoils it. With `draws`, `values` gets a draw. */
double wp_group_integrate(const wp_group *g, unsigned set, double mean, double precision, wp_draws *draws,
                          double *values);

void wp_group_assign(wp_labels *l, const wp_group *g, const double *values);

/* An index into a list of neighbours, which favours the likest. */
static inline size_t wp_near_one(size_t count, wp_draws *draws) {
    const double u = wp_next_uniform(draws);
    return (size_t)(u * u * (double)count);
}
