/* An operator that is given as numbers. It is made with rows of about unit norm, which keeps float32 in range
 * whatever the user's units; the user's matrix is `gain` times the one returned. */
#pragma once

#include "operator/operator.h"

/* On the host: row-major `dense`, or if that is NULL, triplets whose duplicates add. */
typedef struct {
    size_t rows, columns;
    const float *dense;
    size_t count;
    const uint32_t *row, *column;
    const float *value;
} wp_entries;

/* A NULL `gain` asks for the matrix as it is. */
const wp_operator *wp_matrix_new(wp_scope *scope, const wp_stream *stream, const wp_entries *entries, double *gain);
