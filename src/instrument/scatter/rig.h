/* Where the antennas are, in metres: an Institut Fresnel layout, or a geometry file. */
#pragma once

#include "instrument/instrument.h"
#include "operator/antennas.h"

enum { WP_MOST_ANTENNAS = 2048 };

typedef struct {
    const char *name; /* as --layout gives it */
    size_t source_count, receiver_count;
    wp_antenna *sources, *receivers;
    double speed, background; /* the background's wave speed, and its relative permittivity */
    double frequency_unit;    /* of a number that names none */
    bool conjugated;          /* the table has the time factor exp(+i omega t) */
} wp_rig;

/* From --layout and --time-convention. */
bool wp_rig_read(const wp_setup *setup, wp_rig *rig);

/* Sets `count` antennas evenly round a circle, anticlockwise from `degrees`; with a radius of 0, plane waves. */
void wp_ring(wp_antenna *antennas, size_t count, double radius, double degrees);
