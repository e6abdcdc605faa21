/* How the pages of a TIFF file make an array. ImageJ, OME and tifffile each say so in the first page's description. */
#pragma once

#include "io/format.h"

enum { WP_TIFF_MAX_PAGES = 1 << 20 };

/* What a result inherits. */
typedef struct {
    wp_shape shape;
    bool imagej, planar, rgb;
    double resolution[2]; /* pixels per unit along x and y; 0 if not given */
    uint16_t resolution_unit;
    const char *kept; /* ImageJ's other settings, or OME's Channel elements; may be NULL */
} wp_tiff_extras;

/* A description fills this in. It starts as a plain run of all the pages. */
typedef struct {
    size_t pages_in_file, samples;
    wp_layout outer; /* the axes along which pages follow each other */
    wp_axis y, x;
    size_t *pages;       /* the page of each plane; NULL if they are in order */
    double offset, gain; /* value = offset + gain * sample */
    wp_tiff_extras *extras;
} wp_tiff_stack;

/* An array seen as pages, for writing. */
typedef struct {
    int outer; /* the number of axes along which pages follow each other */
    size_t count, height, width, samples;
    wp_axis y, x;
} wp_tiff_pages;

bool wp_imagej_read(wp_reader *reader, const char *description, wp_tiff_stack *stack);
void wp_imagej_write(FILE *text, const wp_layout *layout, const wp_tiff_pages *pages, const char *kept);

bool wp_ome_read(wp_reader *reader, const char *description, wp_tiff_stack *stack);
void wp_ome_write(FILE *text, const wp_layout *layout, const wp_tiff_pages *pages, const char *kept, bool planar);

/* tifffile's JSON gives the whole shape. `layout` has rank 0 if `description` is something else. */
bool wp_shaped_read(wp_reader *reader, const char *description, wp_layout *layout);
void wp_shaped_write(FILE *text, const wp_layout *layout, int sample_axis);

bool wp_tiff_open(wp_reader *reader);
