/* The steps of wp_problem_new. */
#pragma once

#include "problem/problem.h"

/* Adds a term whose operator, rows and precision are set, with a parameter for each of its law's keys. `unit` is
 * that of its rows, and `scale` where a learned scale starts. */
bool wp_problem_add_term(wp_scope *scope, const wp_stream *stream, wp_problem *problem, wp_term term,
                         const wp_term_spec *spec, double unit, double scale);

/* Sets the units, and adds the data's term. `saturated` gets the precision of the rows that are, or NULL. */
bool wp_problem_add_data(wp_scope *scope, const wp_stream *stream, wp_problem *problem, const wp_term_spec *noise,
                         const float **saturated);
bool wp_problem_add_saturation(wp_scope *scope, const wp_stream *stream, wp_problem *problem, const float *saturated);

/* Refuses priors that leave some x free which the data don't see either. */
bool wp_problem_check_determined(wp_error *error, const wp_stream *stream, const wp_problem *problem, size_t rank);

/* The wavelet transform or the DCT of the model's grid. */
const wp_operator *wp_basis_new(wp_scope *scope, const wp_stream *stream, const wp_model *model, wp_basis basis);

/* The basis whose coefficients a prior needs as the unknown. */
wp_basis wp_unknown_basis(const wp_term_spec *spec);

/* If the priors need it, replaces the problem's model by that of the coefficients. */
bool wp_problem_synthesise(wp_scope *scope, const wp_stream *stream, wp_problem *problem,
                           const wp_assumptions *assumptions);

/* Checks a term that has hidden labels, and settles its keys' standing. */
bool wp_problem_describe_labels(wp_error *error, wp_problem *problem, size_t term, const wp_term_spec *spec,
                                size_t rank);

/* Keeps the data apart, and linearises the model at its first point. */
bool wp_problem_make_nonlinear(wp_scope *scope, const wp_stream *stream, wp_problem *problem,
                               const wp_nonlinear *model);
