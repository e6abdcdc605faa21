/* A solution in the user's terms. */
#pragma once

#include "run/pieces/parcel.h"

json_t *wp_describe_estimate(const wp_estimate *estimate, double unit);

/* One plane's part of summary.json: convergence, the method's details, the noise and the priors. */
json_t *wp_describe_solution(const wp_problem *problem, const wp_solution *solution);

/* Packs the traces "noise.sigma", "prior0.scale", ..., and if `all` is asked for, "pixels" and "regions". */
bool wp_pack_traces(wp_scope *scope, const wp_problem *problem, const wp_solution *solution, bool all,
                    wp_parcel *parcel);

/* The part of a field that is a result: the view, or the data that were seen. */
const wp_region *wp_field_part(const wp_problem *problem, const wp_field *field);

/* That part on the host, in the user's units: in `room`, or if that is NULL in a new array. Fails if it is not finite.
 */
float *wp_field_values(wp_scope *scope, const wp_stream *stream, const wp_problem *problem, const wp_field *field,
                       float *room);
