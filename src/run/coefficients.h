/* Priors on wavelets, the DCT or a dictionary: reading the atoms, and telling results on the coefficients from
 * results on the image. */
#pragma once

#include "run/job.h"

/* Reads --dictionary, if it is given, into the assumptions. */
bool wp_dictionary_read(wp_setup *setup, wp_assumptions *assumptions);

/* Writes the fields that lie on coefficients as the plane's part of arrays of their own shape, and leaves the solution
 * with fields on the image alone. A point estimate of the coefficients is turned into its image. */
bool wp_coefficients_write(wp_scope *scope, wp_job *job, size_t plane, const wp_problem *problem,
                           wp_solution *solution);
