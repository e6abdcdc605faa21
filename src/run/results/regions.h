/* Totals over labelled regions. They come from the draws, since the errors of neighbouring pixels largely cancel. */
#pragma once

#include "problem/method.h"
#include "run/results/outputs.h"

typedef struct {
    size_t count;
    size_t *labels, *sizes;
    const wp_operator *sums;
} wp_regions;

/* `labels` has the view's shape; 0 and NaN belong to no region. */
bool wp_regions_init(wp_scope *scope, const wp_stream *stream, const wp_problem *problem, const float *labels,
                     wp_regions *regions);

/* Adds "regions" to a plane's summary. A solution without draws gives totals with no interval. */
bool wp_regions_describe(wp_scope *scope, const wp_stream *stream, const wp_problem *problem, const wp_regions *regions,
                         const wp_solution *solution, json_t *plane);

/* regions.csv, from the planes' summaries. */
bool wp_regions_write_table(wp_outputs *outputs, const json_t *planes);
