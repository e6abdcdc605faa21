#include "run/tiles/overview.h"

enum { RANK = WP_TILED_RANK, MOST_VALUES = 1 << 20 };

typedef struct {
    const char *name;
    wp_array_role role;
    float *sums, *counts;
    bool used; /* in this plane */
} picture;

struct wp_overview {
    wp_setup setup;
    size_t side[RANK], block[RANK];
    picture pictures[WP_MAX_ARRAYS];
    size_t count;
};

static void coarsen(const wp_overview *o, wp_axes axes, wp_layout *layout) {
    for (int axis = layout->shape.rank - 1, own = RANK - 1; axis >= 0; axis--)
        if (wp_has_axis(axes, axis)) {
            layout->shape.n[axis] = o->side[own];
            layout->axes[axis].origin += layout->axes[axis].step * (double)(o->block[own] - 1) / 2;
            layout->axes[axis].step *= (double)o->block[own--];
        }
}

/* A stack keeps all its slices. */
wp_overview *wp_overview_new(wp_setup *setup) {
    wp_overview *o = WP_NEW(setup->scope, wp_overview, 1);
    if (!o)
        return NULL;
    const wp_shape plane = wp_shape_of_axes(&setup->data.shape, setup->data_axes);
    size_t length[RANK];
    wp_sides_of(&plane, length);
    for (size_t block = 1; block == 1 || (wp_volume(o->side) > MOST_VALUES && o->side[1] * o->side[2] > 1); block++)
        for (int axis = 0; axis < RANK; axis++) {
            o->block[axis] = axis ? block : 1;
            o->side[axis] = (length[axis] + o->block[axis] - 1) / o->block[axis];
        }
    if (o->block[2] > 1)
        wp_note(setup, "the report's pictures and sizes are of blocks of %zu values a side", o->block[2]);
    o->setup = *setup;
    coarsen(o, setup->data_axes, &o->setup.data);
    coarsen(o, setup->result_axes, &o->setup.result);
    return o;
}

const wp_setup *wp_overview_setup(const wp_overview *overview) {
    return &overview->setup;
}

static picture *picture_of(wp_overview *o, const char *name, wp_array_role role) {
    for (picture *p = o->pictures; p < o->pictures + o->count; p++)
        if (p->name == name)
            return p;
    float *sums = o->count < WP_MAX_ARRAYS ? WP_NEW(o->setup.scope, float, 2 * wp_volume(o->side)) : NULL;
    if (!sums)
        return NULL;
    o->pictures[o->count] = (picture){name, role, sums, sums + wp_volume(o->side), false};
    return &o->pictures[o->count++];
}

bool wp_overview_add(wp_overview *o, const char *name, wp_array_role role, const wp_box *box, const float *values) {
    picture *p = picture_of(o, name, role);
    for (size_t line = 0; p && line < box->side[0] * box->side[1]; line++) {
        const size_t z = box->start[0] + line / box->side[1], y = (box->start[1] + line % box->side[1]) / o->block[1];
        size_t at = (z * o->side[1] + y) * o->side[2] + box->start[2] / o->block[2],
               phase = box->start[2] % o->block[2];
        for (const float *value = values + line * box->side[2], *end = value + box->side[2]; value < end; value++) {
            p->sums[at] += isnan(*value) ? 0 : *value;
            p->counts[at] += isnan(*value) ? 0.0F : 1.0F;
            phase = phase + 1 == o->block[2] ? 0 : phase + 1;
            at += phase == 0;
        }
        p->used = true;
    }
    return p != NULL;
}

const wp_parcel *wp_overview_take(wp_scope *scope, wp_overview *o, const wp_parcel *survey) {
    const size_t n = wp_volume(o->side);
    const wp_shape shape = wp_shape_of_axes(&o->setup.data.shape, o->setup.data_axes);
    wp_parcel *parcel = wp_parcel_copy(scope, survey);
    for (picture *p = o->pictures; parcel && p < o->pictures + o->count; p++) {
        float *means = p->used ? WP_NEW(scope, float, n) : NULL;
        /* Dividing by the root keeps white noise at its variance. */
        const bool noise = strcmp(p->name, "residual") == 0;
        for (size_t i = 0; means && i < n; i++)
            means[i] = p->counts[i] > 0 ? p->sums[i] / (noise ? sqrtf(p->counts[i]) : p->counts[i]) : NAN;
        wp_parcel_add(parcel, (wp_array){p->name, p->role, shape, .values = means});
        memset(p->sums, 0, 2 * n * sizeof *p->sums);
        p->used = false;
    }
    return wp_scope_ok(scope) ? parcel : NULL;
}
