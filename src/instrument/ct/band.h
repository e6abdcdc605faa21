/* Least squares along a line with second differences, whose normal equations have five diagonals. */
#pragma once

#include <stddef.h>

/* A row of a symmetric system with two entries on each side of the diagonal. */
typedef struct {
    double entries[3]; /* from the diagonal on */
    double target;
} wp_band_row;

/* Adds weight (x[0] - 2 x[1] + x[2] - bend)^2 to the sum of squares that these three rows minimise. */
void wp_band_add_bend(wp_band_row *rows, double weight, double bend);

/* Uses up the rows. Both arrays have two spare entries at the end, of which those of x are 0. */
void wp_band_solve(wp_band_row *rows, size_t count, double *x);
