/* The formats that hold sparse matrices. The matrix belongs to `scope`, which outlives the reader. */
#pragma once

#include "io/format.h"
#include "io/matrix.h"

bool wp_is_matrix_market(const wp_reader *reader);
bool wp_matrix_market_read(wp_scope *scope, wp_reader *reader, wp_matrix_file *matrix);

/* Leaves `matrix` alone if the variable is dense, and the reader can then be opened. */
bool wp_mat_sparse_read(wp_scope *scope, wp_reader *reader, wp_matrix_file *matrix);
