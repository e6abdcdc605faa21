/* What can be learned from one sinogram of line integrals, (view, cell), before it is solved. NaN is not measured. */
#pragma once

#include "instrument/ct/orbit.h"
#include "operator/radon.h"

/* Replaces each NaN in a view by the line between its neighbours. False, leaving zeros, if all are NaN. */
bool wp_fill_view(float *view, size_t cells);

/* Where the sample's shadow falls. */
typedef struct {
    double peak, air; /* the greatest line integral, and the level beside the sample (0 if none is seen) */
    double ends[2];   /* the mean at each end of the detector */
    double middle;    /* and in its middle half */
    bool sees_air;
    bool overflows[2]; /* the shadow passes that end */
    double threshold;  /* what counts as shadow */
} wp_shadow;

/* All zero if nothing was measured. */
bool wp_find_shadow(wp_error *error, const float *y, size_t views, size_t cells, wp_shadow *shadow);

/* Half the side, in voxels, of a square about the axis that should hold the sample. */
double wp_sample_reach(const wp_beam *beam, const wp_orbit *orbit, const wp_shadow *shadow, const float *y);

/* Sets beam->centre, and geometry's "axis_score". */
bool wp_find_axis(wp_setup *setup, wp_beam *beam, const wp_orbit *orbit, const wp_shadow *shadow, const float *y);

/* Takes each cell's constant offset out of y, and turns the cells that don't follow their neighbours to NaN. */
typedef struct {
    double offset; /* their typical size */
    size_t faulty;
} wp_stripes;

bool wp_remove_stripes(wp_error *error, float *y, size_t views, size_t cells, wp_stripes *found);

/* line integral = s + hardening s^2, where s = measured - air */
typedef struct {
    double air, hardening;
} wp_response;

/* The level of the rays well clear of the sample, or 0 if that is within their noise. */
double wp_air_offset(const wp_shadow *shadow, const float *y, size_t views, size_t cells);

/* Given the air offset. The hardening stays 0 unless the data call for it. The beam's grid holds the sample. */
bool wp_fit_hardening(wp_setup *setup, const wp_beam *beam, const wp_orbit *orbit, const float *y,
                      wp_response *response);
