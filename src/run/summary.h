/* A solution in the user's terms. */
#pragma once

#include "problem/method.h"
#include "run/outputs.h"

json_t *wp_describe_estimate(const wp_estimate *estimate, double unit);

/* One plane's part of summary.json: convergence, the method's details, the noise and the priors. */
json_t *wp_describe_solution(const wp_problem *problem, const wp_solution *solution);

/* Keeps the traces as the arrays "trace/noise.sigma", "trace/prior0.scale", ..., "trace/pixels", "trace/regions". */
bool wp_keep_traces(wp_outputs *outputs, const wp_problem *problem, const wp_solution *solution);

/* A field on the host, cut to the view or to the data, in the user's units. Fails if it is not finite. */
float *wp_field_values(wp_scope *scope, const wp_stream *stream, const wp_problem *problem, const wp_field *field);
