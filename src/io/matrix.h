/* A matrix from a Matrix Market file, a sparse MAT variable, or any file of a 2-D array. */
#pragma once

#include <stdint.h>

#include "base/scope.h"

typedef struct {
    size_t rows, columns;
    const float *dense; /* row-major, or NULL if sparse */
    size_t entries;
    const uint32_t *row, *column; /* triplets, 0-based; duplicates add */
    const float *value;
} wp_matrix_file;

/* Every column of a text table is data, and a 1-D array is one column. Every value is finite. */
bool wp_matrix_read(wp_scope *scope, const char *name, wp_matrix_file *matrix);
