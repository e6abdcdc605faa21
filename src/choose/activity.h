/* A prior's local scale, learned from the data. One scale for the whole image is too loose where the scene is calm
 * and too tight where it is busy. So the posterior mean under a Gaussian prior and the map of scales are improved in
 * turn, each scale being the one under which the mean would be as active as it is there. */
#pragma once

#include "problem/method.h"

typedef enum {
    WP_TEXTURED,  /* scales vary smoothly, and are as large as the evidence has them */
    WP_PIECEWISE, /* flat pieces between thin edges: scales follow each pixel's own slope */
    WP_POINTS     /* the same, but more closely, which draws a blob together into a point */
} wp_texture;

/* `problem` has one Gaussian prior of filters, with scale 1, and its sigma at a good value. `mean` comes in as a
 * first guess. `weights` gets one value per pixel: 1 / scale^2. `informed` gets the share of a textured scene's
 * frequencies that the data determine. */
bool wp_learn_local_scales(wp_error *error, const wp_stream *stream, const wp_problem *problem, wp_texture texture,
                           int rounds, float *mean, float *weights, double *informed);

/* Puts weights, one per pixel, in the layout of a prior's precision, with 0 for the rows that it leaves out. */
void wp_spread_weights(const wp_stream *stream, const wp_term *term, const float *weights, float *precision);
