/* What a term does to its operator's output u = A x, row by row. This is the only place where laws meet arrays.
 *
 * Rows come in `parts` of `part_size`, one part per filter or frame. Row i has
 *
 *     t_i = (u_i - offset_i) sqrt(factor precision_i),
 *
 * and the term's energy is the sum of phi(t_i) over the rows whose precision is not 0; if `grouped`, the sum over
 * positions of phi(the norm of t across the parts). The Poisson form has the mean m = a u + b and the energy
 * m - y + y log(y / m), with the counts y = a offset; there `precision` only tells which rows count. */
#pragma once

#include "element/potential.h"
#include "element/random.h"

typedef enum {
    /* Any law. These leave u alone. */
    WP_ENERGY,       /* the energy is returned */
    WP_DRAW_LATENTS, /* out_precision and out_offset, if not NULL, get a Gaussian drawn from the mixture given t */
    WP_MAJORISE,     /* out_precision = precision phi'(t) / t: the half-quadratic weights */
    WP_STIFFNESS,    /* out_precision = precision times a positive stand-in for the curvature */
    /* Any law. These replace u by the energy's derivative. */
    WP_SLOPE,
    WP_SLOPE_AND_ENERGY,
    /* The quadratic form only, with W = factor precision. */
    WP_WEIGH,  /* u = W u */
    WP_PERTURB /* u = W (offset - u) + sqrt(W) times white noise */
} wp_action;

typedef struct {
    wp_action action;
    wp_potential potential;
    size_t parts, part_size;
    bool grouped;           /* then `precision` and `out_precision` hold one value per position */
    const float *offset;    /* NULL for zeros */
    const float *precision; /* NULL for ones */
    float factor;           /* 1 / scale^2 */
    float softening;        /* added to t^2 in slopes and weights, to round a corner at 0 */
    size_t first_row;       /* where u starts among the rows, for an operator that works frame by frame */
    wp_random key;
    float *out_precision, *out_offset; /* out_precision leaves out `factor`, as `precision` does */
} wp_pointwise;

static inline bool wp_action_replaces(wp_action action) {
    return action >= WP_SLOPE;
}
