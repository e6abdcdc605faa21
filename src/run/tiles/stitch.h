/* Joins one array's tiles, which come in order, into boxes that cover the plane once. Only the fades that still wait
 * for a later tile are held in memory. */
#pragma once

#include "run/tiles/tiles.h"

typedef bool wp_box_writer(void *context, const wp_box *box, const float *values);

typedef struct {
    const wp_tiling *tiling;
    wp_box_writer *write;
    void *context;
    struct wp_fade *waiting;
} wp_stitcher;

/* NULL values stand for a tile of NaN. */
bool wp_stitch(wp_error *error, wp_stitcher *stitcher, size_t tile, const float *values);

/* Frees the fades that a plane left unfinished. */
void wp_stitcher_clear(wp_stitcher *stitcher);
