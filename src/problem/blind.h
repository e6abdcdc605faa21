/* The part of the grid that no datum sees: the border beyond the frame, and large holes. Only the priors hold it, so
 * its smooth modes are far looser than a preconditioner made for the seen part expects. */
#pragma once

#include "problem/energy.h"

typedef struct {
    float *bump; /* 1 deep inside that part, falling smoothly to 0 at its rim; NULL if there is none */
    double stiffness[WP_MAX_TERMS]; /* each prior's |D bump|^2 / |bump|^2: about its lowest eigenvalue there */
} wp_blind_spot;

bool wp_find_blind_spot(wp_scope *scope, const wp_workspace *space, wp_blind_spot *blind);
