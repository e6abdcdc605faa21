/* What random vectors tell of an operator. */
#pragma once

#include "operator/operator.h"

/* The power and the diagonal of A' W A, estimated from random probes: for operators that don't declare them.
 * `weights` may be NULL. */
bool wp_operator_probe(const wp_operator *op, wp_scope *scope, const wp_stream *stream, const wp_fft *fft,
                       const float *weights, float *power, float *diagonal);

/* |y.Ax - x.A'y| relative to its terms, for random x and y; and the root mean square of the rows' norms. */
bool wp_operator_inspect(const wp_operator *op, wp_error *error, const wp_stream *stream, double *mismatch,
                         double *gain);
