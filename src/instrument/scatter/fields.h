/* The table of what the antennas measured. Fields have the time factor exp(-i omega t) once they are read. */
#pragma once

#include "instrument/scatter/frequencies.h"

/* The shape of the data, (frequency, part, source, receiver). False if that is past the limit. */
bool wp_fields_shape(wp_error *error, const wp_rig *rig, size_t frequencies, wp_shape *shape);

/* The measured fields, by (frequency, source, receiver); NaN where the table has none. */
typedef struct {
    wp_frequencies frequencies;
    double complex *scattered;
    double complex *incident; /* NULL if the table holds scattered fields */
} wp_fields;

/* Reads the table that "data" names, which may settle how many sources the rig has. */
bool wp_fields_read(wp_scope *scope, wp_setup *setup, wp_rig *rig, wp_fields *fields);

/* Divides each frequency's scattered fields by the strength of the sources, as fitted to their incident fields. */
bool wp_fields_calibrate(wp_setup *setup, const wp_rig *rig, wp_fields *fields);
