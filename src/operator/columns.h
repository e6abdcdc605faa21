/* An operator's columns on the host, for moves that change a few unknowns at a time. They are found by applying it to
 * impulses: once if it turns out to be a convolution, and else once per column. Values that are lost in the rounding
 * of a column's largest are left out. */
#pragma once

#include "operator/operator.h"

enum { WP_MAX_NEIGHBOURS = 48 };

/* Successive rows of a column. */
typedef struct {
    uint32_t row, count;
    const float *values;
} wp_stretch;

typedef struct {
    const wp_stretch *stretches;
    size_t count;
} wp_column;

typedef struct wp_columns wp_columns;

typedef struct {
    double taps;   /* a convolution's unknowns times its taps */
    double probed; /* any other operator's columns times the greater of its rows and columns, */
    double stored; /* and its nonzero entries */
} wp_column_limits;

/* The operator's first columns lie on `grid`. Past a limit this returns NULL early, with no error. */
const wp_columns *wp_columns_new(wp_scope *scope, const wp_stream *stream, const wp_operator *op, const wp_shape *grid,
                                 wp_column_limits limits);

/* A column may be laid out in `room`, which holds wp_columns_room stretches. */
size_t wp_columns_room(const wp_columns *columns);
wp_column wp_column_at(const wp_columns *columns, size_t index, wp_stretch *room);

/* The other columns on the grid that are most like this one, the likest first. Returns their number. */
size_t wp_column_neighbours(const wp_columns *columns, size_t index, uint32_t neighbours[WP_MAX_NEIGHBOURS]);

/* The sum over the rows of a weights b. */
double wp_column_product(wp_column a, const float *weights, wp_column b);

/* Whether no column has a neighbour, so that single sites are all but independent. */
bool wp_columns_apart(const wp_columns *columns);
