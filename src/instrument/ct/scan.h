/* A scan as it was saved, read one sinogram at a time as line integrals. */
#pragma once

#include "instrument/instrument.h"

typedef struct {
    wp_source *source;
    const size_t *frames; /* those of the source that are wanted; NULL for all */
    size_t count;
} wp_frames;

typedef struct {
    wp_frames views, flats, darks;
    wp_source *stored_angles; /* or NULL */
    bool stacked;             /* (view, row, cell), and not (view, cell) */
    size_t rows, cells;
    bool counts;
    size_t air[2]; /* the first and the end of the cells that the sample never covers; may be empty */
} wp_scan;

bool wp_scan_open(wp_setup *setup, wp_scan *scan);

/* Fills (view, cell), with NaN for the rays that were lost. Counts also fill `variance`, unless it is NULL. */
bool wp_scan_read(wp_setup *setup, const wp_scan *scan, size_t row, float *integrals, float *variance);

/* An option of the form INDEX or FIRST:END, within [0, limit]. If it is not given, `range` is left alone. */
bool wp_setting_range(wp_setup *setup, const char *name, size_t limit, size_t range[2]);
