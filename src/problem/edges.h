/* Maps of where the laws give way: "edges" for the first prior that is not Gaussian, and "outliers" for the noise.
 * Each is 1 - weight / (the weight at t = 0), averaged over the filters and over the x that are added. */
#pragma once

#include "problem/gaussian.h"
#include "problem/method.h"

typedef struct {
    float *sums[WP_MAX_TERMS]; /* NULL for a term that has no map */
    double count;
} wp_edge_maps;

bool wp_edge_maps_init(wp_scope *scope, wp_edge_maps *maps, const wp_workspace *space);

/* Uses the Gaussian's own weights as scratch. */
void wp_edge_maps_add(wp_edge_maps *maps, wp_gaussian *gaussian, const float *x);
void wp_edge_maps_merge(wp_edge_maps *maps, const wp_edge_maps *other, const wp_workspace *space);

/* Turns the sums into the solution's fields. */
void wp_edge_maps_finish(wp_edge_maps *maps, const wp_workspace *space, wp_solution *solution);
