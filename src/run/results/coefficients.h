/* Priors on wavelets, the DCT or a dictionary: reading the atoms, and telling results on the coefficients from
 * results on the image. */
#pragma once

#include "run/job.h"
#include "run/pieces/parcel.h"

/* Reads --dictionary, if it is given, into the assumptions. */
bool wp_dictionary_read(wp_setup *setup, wp_assumptions *assumptions);

/* Packs the fields that lie on coefficients, and leaves the solution with fields on the image alone. A point estimate
 * of the coefficients is turned into its image. */
bool wp_coefficients_pack(wp_scope *scope, const wp_stream *stream, const wp_problem *problem, wp_solution *solution,
                          wp_parcel *parcel);
