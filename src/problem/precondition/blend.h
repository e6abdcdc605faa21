/* A preconditioner for weights that vary by decades. About any one place Q is close to m H + w L, where H and L are
 * the data's and the priors' circulants, and the weights m and w change slowly. Only the ratio w / m shapes that
 * spectrum, so circulants at three ratios are blended:
 *
 *     inverse(P) = the sum over k of A_k inverse(C_k) A_k,
 *
 * where the window A_k is open at the places whose ratio is near C_k's. It also serves the unseen border, where m is
 * 0. It fails on weights that jump by decades from one unknown to the next, so only a trial can tell if it pays. */
#pragma once

#include "problem/precondition/preconditioner.h"

enum { WP_BLENDED = 3 };

typedef struct {
    float *windows[WP_BLENDED]; /* borrowed, and of the grid's size */
    float *gains[WP_BLENDED];
    const float *smoothing;
    double log_ratios[WP_BLENDED];
} wp_blend;

static inline bool wp_blend_has_room(const wp_blend *blend) {
    return blend->smoothing != NULL;
}

/* Makes room for it. The caller sets the windows. */
bool wp_blend_init(wp_scope *scope, wp_blend *blend, const wp_workspace *space);

/* The first two windows come in as the diagonals of Q's parts from the data and from the priors. */
void wp_blend_fit(wp_blend *blend, const wp_workspace *space, const double *levels);

/* Fitting does this too. It keeps the circulants in step with the workspace's scales. */
void wp_blend_set_gains(wp_blend *blend, const wp_workspace *space, const double *levels);

/* v ~ N(0, inverse(P)). `scratch` holds a gain. */
void wp_blend_draw(const wp_blend *blend, const wp_workspace *space, wp_random *random, float *v, float *scratch);

/* z = inverse(P) r. Returns r.z. */
double wp_blend_precondition(const wp_blend *blend, const wp_workspace *space, const float *r, float *z);
