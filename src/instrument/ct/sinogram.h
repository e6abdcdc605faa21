/* What can be learned from one sinogram of line integrals, (view, cell), before it is solved. NaN is not measured. */
#pragma once

#include "instrument/ct/orbit.h"
#include "operator/radon.h"

/* Of the distance to the source: how far out a grid's corners may lie. */
#define WP_MOST_REACH 0.95

/* Half the side, in voxels, of the largest grid that keeps clear of the source. */
static inline double wp_beam_room(const wp_beam *beam) {
    return M_SQRT1_2 * WP_MOST_REACH * beam->source;
}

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

typedef struct {
    double offset; /* the typical size of a cell's, as the mean view shows it */
    double noise;  /* the part of that which is the noise's */
    size_t faulty;
    /* Per cell, in the scope; NULL if nothing was taken out. A cell is `walled` if a wall that is centred on the axis
     * casts its shadow there, or might. */
    const double *offsets;
    const bool *walled;
} wp_stripes;

/* Takes each cell's constant offset out of y, and turns the cells that don't follow their neighbours to NaN. The axis
 * is at `centre`, which may be NaN. */
bool wp_remove_stripes(wp_scope *scope, float *y, size_t views, size_t cells, double centre, wp_stripes *found);

/* Puts the offsets back in the model's data, to be solved for with the image, and returns the `spreads` of
 * instrument/ct/offsets.h. */
const float *wp_restore_stripes(wp_scope *scope, const wp_stripes *stripes, wp_model *model);

/* line integral = s + hardening s^2, where s = measured - air */
typedef struct {
    double air, hardening;
} wp_response;

/* As --response asks. It is left alone if there is to be no correction. */
bool wp_find_response(wp_setup *setup, const wp_beam *beam, const wp_orbit *orbit, const wp_shadow *shadow,
                      const float *y, wp_response *response);

/* Turns the model's data, variances and saturated level into those of line integrals. */
bool wp_undo_response(wp_scope *scope, const wp_response *response, wp_model *model);

/* The level of the rays well clear of the sample, or 0 if that is within their noise. */
double wp_air_offset(const wp_shadow *shadow, const float *y, size_t views, size_t cells);

/* Given the air offset. The hardening stays 0 unless the data call for it. The beam's grid holds the sample. */
bool wp_fit_hardening(wp_setup *setup, const wp_beam *beam, const wp_orbit *orbit, const float *y,
                      wp_response *response);
