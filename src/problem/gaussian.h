/* A Gaussian in x that stands for the problem: each term replaced by factor precision (A x - offset)^2 / 2. It is the
 * exact conditional when the weights and locations are drawn, and a quadratic model when they are set. Its
 * precision matrix is Q = the sum of factor A' precision A. */
#pragma once

#include "krylov/cg.h"
#include "problem/precondition/blend.h"
#include "problem/precondition/blind.h"

typedef struct {
    const float *precision, *offset;   /* as they now stand; NULL as in backend/pointwise.h */
    float *own_precision, *own_offset; /* where they are put, if the law has any */
} wp_quadratic;

typedef struct wp_gaussian {
    wp_workspace *space;
    wp_quadratic terms[WP_MAX_TERMS];
    wp_curvature curvature;
    wp_preconditioner preconditioner;

    /* Solves add bump inverse(the priors' circulant) bump to the preconditioner. */
    wp_blind_spot blind;
    float *blind_gain;

    /* While `blended`, solves use this instead. It lives in the arrays of the curvature and the preconditioner. */
    wp_blend blend;
    bool blended;
} wp_gaussian;

bool wp_gaussian_init(wp_scope *scope, wp_gaussian *gaussian, wp_workspace *space);

/* Whether a blend could help: the weights vary, and all unknowns lie on the grid. */
bool wp_blend_suits(const wp_problem *problem);

/* Has to come before `blended` is set. */
bool wp_gaussian_allow_blend(wp_scope *scope, wp_gaussian *gaussian);

/* Draws the mixtures' hidden variables given x. A term that is no mixture gets its stiffness instead. */
void wp_gaussian_draw(wp_gaussian *gaussian, const float *x, wp_random *random);

/* Sets every weight from x, by WP_MAJORISE or WP_STIFFNESS. */
void wp_gaussian_weigh(wp_gaussian *gaussian, const float *x, wp_action action, double softening);

/* Measures Q's curvature with the weights as they stand. */
void wp_gaussian_measure(wp_gaussian *gaussian);

/* The same, with the diagonal's parts from the data and from the priors in two arrays instead. */
void wp_gaussian_measure_apart(wp_gaussian *gaussian, float *data, float *priors);

/* Measures it, and fits the preconditioner to it. */
void wp_gaussian_precondition(wp_gaussian *gaussian);

/* y = Q x */
void wp_gaussian_apply(const wp_gaussian *gaussian, const float *x, float *y);
wp_linear_system wp_gaussian_system(wp_gaussian *gaussian);

/* out = Q (mean - x), plus a draw of N(0, Q) unless `random` is NULL. */
void wp_gaussian_residual(const wp_gaussian *gaussian, const float *x, wp_random *random, float *out);
