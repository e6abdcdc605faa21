/* A user's operator, given as two products on host memory. As with a matrix, it is `gain` times the one returned. */
#pragma once

#include "operator/operator.h"

/* Refuses an operator that is zero, not finite, or fails the adjoint test. Its gain is rounded to a power of two. */
bool wp_check_callbacks(wp_error *error, const wp_stream *stream, const wp_operator *op, double *gain);

/* Refuses callbacks that fail the adjoint test. A callback that fails later aborts the stream's monitor. */
const wp_operator *wp_callbacks_new(wp_scope *scope, const wp_stream *stream, const wp_user_operator *user,
                                    double *gain);
