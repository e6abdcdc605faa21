/* A scan's angles: reading them, and which parts of the circle they cover. */
#pragma once

#include "instrument/instrument.h"

typedef struct {
    double angle; /* in [0, 2 pi) */
    size_t view;
    double width; /* its share of the circle */
    bool last;    /* a gap follows it */
} wp_stop;

/* What the stops between two gaps cover. */
typedef struct {
    double middle, half_width;
} wp_arc;

typedef struct {
    size_t views;
    wp_stop *stops;       /* by angle */
    double step, covered; /* the typical angle between stops, and the sum of their widths */
    size_t arc_count;     /* 0 if there is no gap */
    wp_arc *arcs;
} wp_orbit;

/* The angles of --angles in radians, or else those of `stored`, which may be NULL. Given 0, `views` is set. */
double *wp_read_angles(wp_setup *setup, wp_source *stored, size_t *views);

/* The angles are in radians. */
bool wp_orbit_init(wp_scope *scope, wp_orbit *orbit, const double *angles, size_t views);

/* Whether it is a full turn, or nearly. */
static inline bool wp_orbit_is_full(const wp_orbit *orbit) {
    return orbit->covered >= 1.9 * M_PI;
}

/* Where an angle lies: `past` after one stop, and `short_of` the next. */
typedef struct {
    const wp_stop *before, *after;
    double past, short_of;
} wp_bearing;

wp_bearing wp_orbit_find(const wp_orbit *orbit, double angle);

/* How far the angle is inside a covered arc; 0 or less in a gap, and infinite if there is no gap. */
double wp_orbit_depth(const wp_orbit *orbit, double angle);

static inline const wp_stop *wp_stop_beside(const wp_orbit *orbit, const wp_stop *stop, int side) {
    return &orbit->stops[((size_t)(stop - orbit->stops) + orbit->views + (size_t)side) % orbit->views];
}

/* In [0, 2 pi). */
static inline double wp_turned(double angle) {
    return angle - 2 * M_PI * floor(angle / (2 * M_PI));
}
