/* An easily inverted stand-in P for the posterior's precision Q:
 *
 *     inverse(P) = S inverse(C) S + E.
 *
 * C is circulant, and captures the blur and the smoothing. The diagonal S evens out slow changes in the weights, and
 * the diagonal E frees single unknowns that the weights leave far looser than the rest, such as edges and stars. */
#pragma once

#include "problem/energy.h"

typedef struct {
    double levels[WP_MAX_TERMS]; /* each term's typical weight, without its factor */
    float *diagonal;             /* of Q */
    bool varies;                 /* else the diagonal is the same everywhere */
} wp_curvature;

typedef struct {
    float *gain;            /* inverse(C) */
    float *scaling, *extra; /* S and E */
    bool local;             /* else S = 1 and E = 0 */
    double diagonal;        /* C's */
} wp_preconditioner;

/* The gain of a blur that is nearly Gaussian, with this deviation in pixels. */
float *wp_smoothing_gain(wp_scope *scope, const wp_stream *stream, const wp_fft *fft, double width);

bool wp_preconditioner_init(wp_scope *scope, wp_preconditioner *p, const wp_workspace *space);

/* The sum of level factor mean_power, at the workspace's scales. */
double wp_circulant_diagonal(const wp_workspace *space, const double *levels);

/* spectrum = ridge + the sum of level factor power, at the workspace's scales. Returns its mean. */
double wp_circulant_spectrum(const wp_workspace *space, const double *levels, double ridge, float *spectrum);

void wp_preconditioner_set_spectrum(wp_preconditioner *p, const wp_workspace *space, const double *levels,
                                    double ridge);

/* After the spectrum. S is a power of C's diagonal over Q's, and E a share of what is then missing of Jacobi's. */
void wp_preconditioner_set_local(wp_preconditioner *p, const wp_workspace *space, const wp_curvature *curvature);

/* z = inverse(P) r. Returns r.z. */
double wp_precondition(const wp_preconditioner *p, const wp_workspace *space, const float *r, float *z);

/* v ~ N(0, inverse(P)). `scratch` holds as much as v, and as much as a gain. */
void wp_preconditioner_draw(const wp_preconditioner *p, const wp_workspace *space, wp_random *random, float *v,
                            float *scratch);
