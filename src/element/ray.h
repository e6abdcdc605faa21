/* The distance-driven model of a ray. The image is taken line by line, across the rays. The edges of a line's voxels
 * cast shadows on the detector, and a voxel's weight for a cell is the share of the cell that its shadow covers,
 * times the ray's length in the line. */
#pragma once

#include <stddef.h>

#include "element/math.h"

/* The neighbouring rays of one view that cross the image's rows, or its columns, within 45 degrees of square on.
 * Voxel i of a line spans [i, i + 1], and cell j of the sheaf [j, j + 1]. Point i of a line casts its shadow at
 *
 *     (shadow[0] + shadow[1] line + shadow[2] i) / (depth[0] + depth[1] line + depth[2] i),
 *
 * which grows with i. The depth is the distance from the source along the central ray, and is 1 at the axis. */
typedef struct {
    float shadow[3], depth[3];
    int32_t first_line, end_line; /* those in front of the source */
    int32_t cells;
    bool columns;  /* the lines are the image's columns */
    bool reversed; /* the sheaf's cells run against the detector's */
    size_t row;    /* the sheaf's lowest index in the sinogram */
    size_t packed; /* where its cell 0 lies in a sinogram with room between the sheaves */
} wp_sheaf;

/* These take floats, or vectors of them. Both projections use them, and so round their weights alike. */
#define WP_AT_LINE(form, line) ((form)[0] + (form)[1] * (line))
#define WP_AT_POINT(form, at_line, point) ((at_line) + (form)[2] * (point))

/* The ray that lands at `shadow` crosses a line at (ORIGIN + DRIFT line) / DIVISOR. */
#define WP_RAY_ORIGIN(sheaf, at) ((at) * (sheaf)->depth[0] - (sheaf)->shadow[0])
#define WP_RAY_DRIFT(sheaf, at) ((at) * (sheaf)->depth[1] - (sheaf)->shadow[1])
#define WP_RAY_DIVISOR(sheaf, at) ((sheaf)->shadow[2] - (at) * (sheaf)->depth[2])

WP_ELEMENT float wp_shadow_of(const wp_sheaf *sheaf, float line, float point) {
    return WP_AT_POINT(sheaf->shadow, WP_AT_LINE(sheaf->shadow, line), point) /
           WP_AT_POINT(sheaf->depth, WP_AT_LINE(sheaf->depth, line), point);
}

WP_ELEMENT float wp_ray_crossing(const wp_sheaf *sheaf, float shadow, float line) {
    return (WP_RAY_ORIGIN(sheaf, shadow) + WP_RAY_DRIFT(sheaf, shadow) * line) / WP_RAY_DIVISOR(sheaf, shadow);
}

/* In voxels, from one line to the next. */
WP_ELEMENT float wp_ray_length(const wp_sheaf *sheaf, float shadow) {
    const float slope = WP_RAY_DRIFT(sheaf, shadow) / WP_RAY_DIVISOR(sheaf, shadow);
    return sqrtf(1 + slope * slope);
}
