/* Which of the data's axes are space, and which are channels or times. */
#pragma once

#include "instrument/instrument.h"

/* Applies labels such as "CYX" or "TZYX". */
bool wp_label_axes(wp_error *error, const char *labels, wp_layout *layout);

/* The axes that could be space. Those of length 1 only count if `least` can't be had without them. */
wp_axes wp_spatial_axes(const wp_layout *layout, int least);

/* The last `count` of the axes. */
wp_axes wp_last_axes(wp_axes axes, int count);

static inline int wp_axis_count(wp_axes axes) {
    return __builtin_popcount(axes);
}

/* Those axes alone: their lengths, kinds and steps. */
wp_layout wp_layout_of_axes(const wp_layout *layout, wp_axes axes);

/* The channel axis, or -1. */
int wp_channel_axis(const wp_layout *layout);

/* One axis's step in the other's unit, over the other's step; 1 if that can't be told. */
double wp_step_ratio(const wp_axis *axis, const wp_axis *other);
