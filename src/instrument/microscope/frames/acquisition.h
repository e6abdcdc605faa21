/* Which image of a SIM file is which frame of which plane. */
#pragma once

#include "instrument/instrument.h"
#include "operator/fringes.h"

enum { WP_MAX_FRAMES = 128, WP_MAX_ORIENTATIONS = 12 };

typedef enum {
    WP_STRIPES,    /* frame = orientation * phases + phase */
    WP_FOUR_FRAME, /* one uniform frame, and one per orientation */
    WP_HEXAGONAL   /* each of `phases` frames has all three orientations */
} wp_scheme;

typedef struct {
    wp_scheme scheme;
    size_t orientations, phases, frames, planes;
    wp_axes frame_axes;         /* of the data */
    int z_axis;                 /* -1 if there is none; it may hold frames too */
    const wp_section *sections; /* frames * planes of them, in the data's order */
} wp_acquisition;

extern const char *const wp_scheme_names[3];

static inline size_t wp_frame_count(const wp_acquisition *a) {
    return a->scheme == WP_STRIPES     ? a->orientations * a->phases
           : a->scheme == WP_HEXAGONAL ? a->phases
                                       : a->orientations + 1;
}

/* How many frames in a row see the same light but for its phase. */
static inline size_t wp_frames_together(const wp_acquisition *a) {
    return a->scheme == WP_STRIPES ? a->phases : a->frames;
}

/* Sets the scheme and the counts from the options, over those that `acquisition` already has. */
bool wp_acquisition_count(const wp_setup *setup, wp_acquisition *acquisition);

/* Cuts a mosaic apart, or gives a series an axis of its own, by a view that replaces the setup's data. */
bool wp_acquisition_unfold(wp_setup *setup, const wp_acquisition *acquisition);

/* Finds the frames in the data. Unless `as_volume`, an axis that holds only planes is left alone. */
bool wp_acquisition_locate(const wp_setup *setup, bool as_volume, wp_acquisition *acquisition);
