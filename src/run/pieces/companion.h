/* An array that goes with the data or the result, such as a mask: of the same shape, or one plane for all. */
#pragma once

#include "run/tiles/tiles.h"

typedef struct {
    wp_source *source; /* NULL if the option was not given */
    wp_axes axes;      /* of a plane */
    bool shared;
} wp_companion;

bool wp_companion_open(wp_setup *setup, const char *option, const wp_shape *whole, wp_axes axes,
                       wp_companion *companion);

/* Sets `values` to the plane's, or to those in a window on it; or to NULL if there is no such array. */
bool wp_companion_read(wp_scope *scope, const wp_companion *companion, size_t plane, const wp_window *window,
                       float **values);
