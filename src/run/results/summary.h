/* A solution in the user's terms. */
#pragma once

#include "run/pieces/parcel.h"

json_t *wp_describe_estimate(const wp_estimate *estimate, double unit);

/* One plane's part of summary.json: convergence, the method's details, the noise and the priors. */
json_t *wp_describe_solution(const wp_problem *problem, const wp_solution *solution);

/* Packs the traces "noise.sigma", "prior0.scale", ..., and if `all` is asked for, "pixels" and "regions". */
bool wp_pack_traces(wp_scope *scope, const wp_problem *problem, const wp_solution *solution, bool all,
                    wp_parcel *parcel);

/* A field on the host, cut to the view or to the data, in the user's units. Fails if it is not finite. */
float *wp_field_values(wp_scope *scope, const wp_stream *stream, const wp_problem *problem, const wp_field *field);
