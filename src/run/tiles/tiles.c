#include "run/tiles/tiles.h"

enum { RANK = WP_TILED_RANK };

/* A cut is felt for several of the blur's radii, since undoing a blur reaches further than the blur does. */
enum { LEAST_GUARD = 12, GUARD_RADII = 6, LEAST_RADII = 2 };

void wp_sides_of(const wp_shape *shape, size_t side[RANK]) {
    for (int axis = 0; axis < RANK; axis++)
        side[axis] = axis + shape->rank < RANK ? 1 : shape->n[axis + shape->rank - RANK];
}

wp_region wp_box_region(const wp_region *place, wp_axes axes, const wp_box *box) {
    wp_region region = *place;
    for (int axis = place->shape.rank - 1, own = RANK - 1; axis >= 0 && own >= 0; axis--)
        if (wp_has_axis(axes, axis)) {
            region.start[axis] = box->start[own];
            region.shape.n[axis] = box->side[own--];
        }
    return region;
}

bool wp_tiling_cut(const size_t length[RANK], const wp_reach *reach, size_t most, wp_tiling *tiling) {
    for (int axis = 0; axis < RANK; axis++) {
        const size_t n = length[axis], radius = reach->radius[axis];
        tiling->length[axis] = tiling->side[axis] = tiling->survey[axis] = n;
        tiling->count[axis] = 1;
        tiling->fade[axis] = 0;
        if (n <= most)
            continue;
        /* The fade is as wide as a guard, and overlaps take at most half of a tile. */
        const size_t guard = wp_min_size(LEAST_GUARD + GUARD_RADII * radius, most / 6), overlap = 3 * guard;
        if (guard < LEAST_GUARD / 2 + LEAST_RADII * radius)
            return false;
        const size_t count = (n - overlap + most - overlap - 1) / (most - overlap);
        tiling->count[axis] = count;
        tiling->side[axis] = (n - overlap + count - 1) / count + overlap;
        tiling->fade[axis] = guard;
    }
    return true;
}

size_t wp_tile_start(const wp_tiling *tiling, int axis, size_t index) {
    return index ? index * (tiling->length[axis] - tiling->side[axis]) / (tiling->count[axis] - 1) : 0;
}

wp_box wp_tile_box(const wp_tiling *tiling, size_t index, size_t along[RANK]) {
    wp_box box;
    for (int axis = RANK - 1; axis >= 0; axis--) {
        along[axis] = index % tiling->count[axis];
        index /= tiling->count[axis];
        box.start[axis] = wp_tile_start(tiling, axis, along[axis]);
        box.side[axis] = tiling->side[axis];
    }
    return box;
}

static json_t *triple(const size_t values[RANK]) {
    return json_pack("[III]", (json_int_t)values[0], (json_int_t)values[1], (json_int_t)values[2]);
}

json_t *wp_tiling_describe(const wp_tiling *tiling) {
    return json_pack("{sosososo}", "count", triple(tiling->count), "shape", triple(tiling->side), "fade",
                     triple(tiling->fade), "survey", triple(tiling->survey));
}

static size_t entry(const json_t *description, const char *key, int axis) {
    return (size_t)json_integer_value(json_array_get(json_object_get(description, key), (size_t)axis));
}

bool wp_tiling_parse(const json_t *description, const size_t length[RANK], wp_tiling *tiling) {
    for (int axis = 0; axis < RANK; axis++) {
        const size_t n = tiling->length[axis] = length[axis];
        const size_t count = tiling->count[axis] = entry(description, "count", axis);
        const size_t side = tiling->side[axis] = entry(description, "shape", axis);
        const size_t fade = tiling->fade[axis] = entry(description, "fade", axis);
        const size_t survey = tiling->survey[axis] = entry(description, "survey", axis);
        if (count < 1 || count > n || side > n || fade > side || survey < 1 || survey > n)
            return false;
        const size_t step = count > 1 ? (n - side) / (count - 1) : 0;
        if (count == 1 ? side != n : step < fade || step + 1 + fade > side)
            return false;
    }
    return true;
}

wp_window wp_window_of(const wp_box *box) {
    wp_window window = {.count = 1};
    memcpy(window.frame, box->side, sizeof window.frame);
    memcpy(window.patch, box->side, sizeof window.patch);
    memcpy(window.from[0], box->start, sizeof box->start);
    return window;
}

static bool read_patches(wp_scope *scope, wp_source *source, const wp_region *place, wp_axes axes,
                         const wp_window *window, float *values) {
    const size_t *side = window->patch, *frame = window->frame;
    float *patch = WP_NEW(scope, float, wp_volume(side));
    for (size_t k = 0; patch && k < window->count; k++) {
        const size_t *from = window->from[k], *to = window->to[k];
        const wp_region region =
            wp_box_region(place, axes, &(wp_box){{from[0], from[1], from[2]}, {side[0], side[1], side[2]}});
        if (!wp_source_read(source, &region, patch))
            return false;
        for (size_t line = 0; line < side[0] * side[1]; line++)
            memcpy(values + ((to[0] + line / side[1]) * frame[1] + to[1] + line % side[1]) * frame[2] + to[2],
                   patch + line * side[2], side[2] * sizeof *patch);
    }
    return patch != NULL;
}

float *wp_window_read(wp_scope *scope, wp_source *source, const wp_region *place, wp_axes axes, const wp_window *window,
                      float gap) {
    const size_t n = window ? wp_volume(window->frame) : wp_shape_size(&place->shape);
    float *values = wp_allocate_unset(scope, n, sizeof *values);
    if (!values || !window)
        return values && wp_source_read(source, place, values) ? values : NULL;
    for (size_t i = 0; i < n; i++)
        values[i] = gap;
    wp_scope local = wp_scope_open(scope->error);
    const bool read = read_patches(&local, source, place, axes, window, values);
    wp_scope_close(&local);
    return read ? values : NULL;
}

int64_t wp_window_place(const wp_window *window, const size_t length[RANK], size_t element) {
    const size_t *frame = window->frame;
    const size_t at[RANK] = {element / frame[2] / frame[1], element / frame[2] % frame[1], element % frame[2]};
    for (size_t k = 0; k < window->count; k++) {
        size_t place = 0;
        bool inside = true;
        for (int axis = 0; axis < RANK; axis++) {
            inside &= at[axis] >= window->to[k][axis] && at[axis] < window->to[k][axis] + window->patch[axis];
            place = place * length[axis] + window->from[k][axis] + at[axis] - window->to[k][axis];
        }
        if (inside)
            return (int64_t)place;
    }
    return -1;
}
