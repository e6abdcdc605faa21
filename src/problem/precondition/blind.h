/* The part of the grid that the data barely see: the border beyond the frame, and large holes. Little but the priors
 * holds it, so its smooth modes are far looser than a preconditioner made for the seen part expects. */
#pragma once

#include "problem/energy.h"

typedef struct {
    float *bump; /* 1 deep inside that part, falling smoothly to 0 at its rim; NULL if there is none */
    double stiffness[WP_MAX_TERMS]; /* each prior's |D bump|^2 / |bump|^2: about its lowest eigenvalue there */
    double seen;                    /* the share of the data's usual hold that is left there */
} wp_blind_spot;

bool wp_find_blind_spot(wp_scope *scope, const wp_workspace *space, wp_blind_spot *blind);
