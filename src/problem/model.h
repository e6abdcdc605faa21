/* What an instrument hands over: how the data depend on the unknown. */
#pragma once

#include "operator/operator.h"
#include "problem/shared.h"

typedef struct wp_tomograph wp_tomograph;

typedef struct {
    /* The unknown: an image on `grid`, then `extra` more values that no prior's filters see. */
    wp_shape grid;
    size_t extra;
    wp_edge edge;      /* what the priors' filters see beyond the grid */
    wp_region view;    /* the part of the grid that is reported */
    const wp_fft *fft; /* the grid's */

    /* A complex image has its real and its imaginary part along the grid's first axis, which no filter crosses. The
     * unknown is its difference from the real number `origin`. */
    bool two_parts;
    double origin;

    /* data = gain op(unknown) + noise, where op's own gain is about 1 */
    const wp_operator *op;
    double gain;
    wp_shape row_shape; /* op's rows as an array */
    wp_region seen;     /* where the data lie in it; the other rows were not measured */

    /* On the host, in the user's units. */
    const float *data;     /* in seen's shape; NaN where not measured */
    const float *variance; /* the same shape, or NULL */
    double saturation;     /* data at or above this only say "at least this"; INFINITY for none */
    const float *guess;    /* in the view's shape, or NULL: priors act on the difference from it */
    const float *shown;    /* what to show as the data, if `data` are transformed; else NULL */

    /* For a quick Wiener filter, or zeros: the highest frequency along y and x that the data hold, in cycles per
     * unknown, and the deviation of their noise. */
    struct {
        double limit, noise;
    } passband;

    bool unpreconditioned; /* the method solves no system, so the data's term gets no power and no diagonal */

    const wp_tomograph *tomograph; /* the geometry of an X-ray scan, or NULL */
    const wp_shared *shared;       /* what the tiles of a plane have in common; NULL if it is solved whole */
} wp_model;

/* Copies a packed box into a larger host array. With `extend`, the rest gets the nearest value in the box. */
void wp_embed(const wp_shape *whole, const wp_region *box, const float *values, bool extend, float *out);
