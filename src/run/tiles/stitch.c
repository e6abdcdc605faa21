#include "run/tiles/stitch.h"

enum { RANK = WP_TILED_RANK };

/* Along each axis a tile has three stretches: the fade from the last tile, its own, and the fade into the next. */
enum { RISING, OWN, FALLING, STRETCHES, CELLS = STRETCHES * STRETCHES * STRETCHES };

/* A box's weighted sum over the tiles so far. */
typedef struct wp_fade {
    wp_scope scope;
    wp_box box;
    float *sum;
    struct wp_fade *next;
} fade;

/* Where the fade into the index-th tile starts: midway through the overlap. */
static size_t fade_start(const wp_tiling *t, int axis, size_t index) {
    return (wp_tile_start(t, axis, index) + wp_tile_start(t, axis, index - 1) + t->side[axis] - t->fade[axis]) / 2;
}

static void set_stretch(const wp_tiling *t, int axis, size_t index, int stretch, wp_box *cell) {
    const bool first = index == 0, last = index + 1 == t->count[axis];
    const size_t from = first ? 0 : fade_start(t, axis, index),
                 to = last ? t->length[axis] : fade_start(t, axis, index + 1);
    const size_t ends[] = {from, first ? 0 : from + t->fade[axis], to, last ? to : to + t->fade[axis]};
    cell->start[axis] = ends[stretch];
    cell->side[axis] = ends[stretch + 1] - ends[stretch];
}

static float weight(int stretch, size_t at, size_t side) {
    const float rise = ((float)at + 0.5F) / (float)side;
    return stretch == OWN ? 1 : stretch == RISING ? rise : 1 - rise;
}

static void add_cell(const wp_box *tile, const float *values, const int stretch[RANK], fade *f) {
    const size_t *side = f->box.side;
    size_t from[RANK];
    for (int axis = 0; axis < RANK; axis++)
        from[axis] = f->box.start[axis] - tile->start[axis];
    for (size_t line = 0; line < side[0] * side[1]; line++) {
        const size_t z = line / side[1], y = line % side[1];
        const size_t first = ((from[0] + z) * tile->side[1] + from[1] + y) * tile->side[2] + from[2];
        const float across = weight(stretch[0], z, side[0]) * weight(stretch[1], y, side[1]);
        for (size_t x = 0; x < side[2]; x++)
            f->sum[line * side[2] + x] += values ? across * weight(stretch[2], x, side[2]) * values[first + x] : NAN;
    }
}

/* The link to the cell's sum, which is made if this is the first tile to reach it. */
static fade **find_fade(wp_error *error, wp_stitcher *stitcher, const wp_box *cell) {
    fade **link = &stitcher->waiting;
    while (*link && memcmp(&(*link)->box, cell, sizeof *cell) != 0)
        link = &(*link)->next;
    if (*link)
        return link;
    wp_scope scope = wp_scope_open(error);
    float *sum = WP_NEW(&scope, float, wp_volume(cell->side));
    *link = sum ? WP_NEW(&scope, fade, 1) : NULL;
    if (*link)
        **link = (fade){scope, *cell, sum, NULL};
    else
        wp_scope_close(&scope);
    return *link ? link : NULL;
}

static void drop(fade **link) {
    wp_scope scope = (*link)->scope;
    *link = (*link)->next;
    wp_scope_close(&scope);
}

bool wp_stitch(wp_error *error, wp_stitcher *stitcher, size_t tile, const float *values) {
    size_t along[RANK];
    const wp_box box = wp_tile_box(stitcher->tiling, tile, along);
    for (int k = 0; k < CELLS; k++) {
        const int stretch[RANK] = {k / STRETCHES / STRETCHES, k / STRETCHES % STRETCHES, k % STRETCHES};
        wp_box cell;
        for (int axis = 0; axis < RANK; axis++)
            set_stretch(stitcher->tiling, axis, along[axis], stretch[axis], &cell);
        if (wp_volume(cell.side) == 0)
            continue;
        fade **link = find_fade(error, stitcher, &cell);
        if (!link)
            return false;
        add_cell(&box, values, stretch, *link);
        if (stretch[0] == FALLING || stretch[1] == FALLING || stretch[2] == FALLING)
            continue;
        const bool written = stitcher->write(stitcher->context, &cell, (*link)->sum);
        drop(link);
        if (!written)
            return false;
    }
    return true;
}

void wp_stitcher_clear(wp_stitcher *stitcher) {
    while (stitcher->waiting)
        drop(&stitcher->waiting);
}
