/* Cutting a plane into tiles of one shape. Along an axis, neighbours overlap by at least 2 guard + fade. Nothing is
 * taken from within a guard's width of a cut, and across the fade the result passes linearly from one to the next. */
#pragma once

#include "instrument/blur/deconv.h"

enum { WP_TILED_RANK = 3, WP_MAX_PATCHES = 64 };

/* A plane has three axes here, with leading ones of length 1. One that is solved whole is one tile. */
typedef struct {
    size_t length[WP_TILED_RANK], side[WP_TILED_RANK], count[WP_TILED_RANK], fade[WP_TILED_RANK];
    size_t survey[WP_TILED_RANK]; /* the sides of the mosaic from which the shared values are learned */
} wp_tiling;

typedef struct {
    size_t start[WP_TILED_RANK], side[WP_TILED_RANK];
} wp_box;

static inline size_t wp_volume(const size_t side[WP_TILED_RANK]) {
    return side[0] * side[1] * side[2];
}

static inline size_t wp_tile_count(const wp_tiling *tiling) {
    return wp_volume(tiling->count);
}

/* The last axes of a shape of up to three. */
void wp_sides_of(const wp_shape *shape, size_t side[WP_TILED_RANK]);

/* A box within the plane at `place`, which spans `axes`, as a region of the whole array. */
wp_region wp_box_region(const wp_region *place, wp_axes axes, const wp_box *box);

/* Tiles of at most `most` a side, or the whole plane if that is no larger. False if such tiles are too small for the
 * blur. */
bool wp_tiling_cut(const size_t length[WP_TILED_RANK], const wp_reach *reach, size_t most, wp_tiling *tiling);

size_t wp_tile_start(const wp_tiling *tiling, int axis, size_t index);

/* The index-th tile in C order, and its number along each axis. */
wp_box wp_tile_box(const wp_tiling *tiling, size_t index, size_t along[WP_TILED_RANK]);

/* A new object for the summary, and a tiling from one. False if it is no tiling of such a plane. */
json_t *wp_tiling_describe(const wp_tiling *tiling);
bool wp_tiling_parse(const json_t *description, const size_t length[WP_TILED_RANK], wp_tiling *tiling);

/* What a piece of work sees of a plane: patches of one shape, laid in a frame that is otherwise not measured. */
typedef struct {
    size_t frame[WP_TILED_RANK], patch[WP_TILED_RANK];
    size_t count, from[WP_MAX_PATCHES][WP_TILED_RANK], to[WP_MAX_PATCHES][WP_TILED_RANK];
} wp_window;

wp_window wp_window_of(const wp_box *box);

/* Reads the window, or with NULL all, of the plane at `place`. The gaps between patches get the value `gap`. */
float *wp_window_read(wp_scope *scope, wp_source *source, const wp_region *place, wp_axes axes, const wp_window *window,
                      float gap);

/* Where an element of the frame lies in a plane of these sides, in C order; -1 in a gap. */
int64_t wp_window_place(const wp_window *window, const size_t length[WP_TILED_RANK], size_t element);
