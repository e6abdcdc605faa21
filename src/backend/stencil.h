/* Banks of small filters on a grid of up to three axes: u_k(r) = sum over filter k's taps of weight x(r + shift). */
#pragma once

#include "backend/pointwise.h"

enum { WP_MAX_FILTERS = 12, WP_MAX_TAPS = 64, WP_MAX_LINES = 16, WP_MAX_REACH = 16 };

typedef struct {
    int filter;
    int shift[3]; /* z, y, x; at most WP_MAX_REACH */
    float weight;
} wp_tap;

typedef struct {
    size_t n[3]; /* missing axes come first, with length 1 */
    bool wrap;   /* else x is zero beyond the grid */
    int filters, tap_count;
    wp_tap taps[WP_MAX_TAPS];

    /* Filled in by wp_stencil_index. A line is a (z, y) shift that some tap has. */
    int line_count, lines[WP_MAX_LINES][2], line_of[WP_MAX_TAPS], reach[3];
} wp_stencil;

/* False if the taps spread too far or over too many lines. */
bool wp_stencil_index(wp_stencil *stencil);

/* One pass over the grid, in which u stays in cache. Each stage may be NULL:
 *     u = the filters applied to `x` (times `pattern`), or else read from `rows`;
 *     `pointwise` acts on u;
 *     u is stored in `out_rows`;
 *     the adjoint of u (times `pattern`) is added to `out`, which must not be `x`. */
typedef struct {
    const float *x, *rows, *pattern;
    size_t row_stride; /* between the filters' rows: the grid's size, or 0 if they share one array */
    const wp_pointwise *pointwise;
    float *out_rows, *out;
} wp_stencil_pass;
