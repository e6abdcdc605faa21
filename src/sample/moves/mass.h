/* The mass of Hamiltonian trajectories: a preconditioner for the mean curvature over the last round of warm-up. Its
 * local part is the ensemble's, and each chain makes the gains for its own scales. */
#pragma once

#include "sample/chain.h"

/* How many times fewer steps a blend must give a solve, to become the mass too. A trajectory serves the typical
 * direction and not the worst, so it gains less. */
enum { WP_SAVING_FOR_MASS = 3 };

/* In the arrays of the solves' preconditioner, which is made afresh for each solve. */
typedef struct {
    wp_preconditioner plain;
    wp_blend blend;
    bool blended;
} wp_mass;

bool wp_mass_start(wp_scope *scope, wp_chain *chain);

/* Adds the curvature at the chain's position to its sums. */
void wp_mass_note(wp_chain *chain);

/* Fits the mass to the chains' sums, and empties them. */
void wp_mass_fit(wp_ensemble *ensemble, const wp_experience *pooled);

wp_mass wp_present_mass(wp_chain *chain);

/* z = inverse(mass) g */
void wp_mass_divide(const wp_mass *mass, const wp_workspace *space, const float *g, float *z);

/* v ~ N(0, inverse(mass)). `scratch` holds as much as v, and as much as a gain. */
void wp_mass_draw(const wp_mass *mass, wp_chain *chain, float *v, float *scratch);
