/* Views of a file in which the frames lie along one axis of their own, apart from time. */
#include "instrument/microscope/frames/acquisition.h"

/* The view has one axis more than the file, at `axis`. */
typedef struct {
    wp_source *file;
    wp_shape shape;
    int axis;
    size_t across; /* tiles of a mosaic along x; else 0 */
    size_t run;    /* of a series: how many images of one time follow each other */
} unfolding;

/* Turns a part of one of the view's images into the same part of the file. */
static wp_region in_file(const unfolding *u, const wp_region *part) {
    const size_t index = part->start[u->axis];
    wp_region region = {.shape.rank = u->shape.rank - 1};
    for (int axis = 0; axis < region.shape.rank; axis++) {
        region.start[axis] = part->start[axis + (axis >= u->axis)];
        region.shape.n[axis] = part->shape.n[axis + (axis >= u->axis)];
    }
    size_t *start = region.start + u->axis;
    if (u->across) {
        start[0] += index / u->across * u->shape.n[u->axis + 1];
        start[1] += index % u->across * u->shape.n[u->axis + 2];
    } else {
        *start = (*start / u->run * u->shape.n[u->axis] + index) * u->run + *start % u->run;
    }
    return region;
}

static bool read_images(void *context, const wp_region *region, float *values) {
    const unfolding *u = context;
    const wp_axes image = 3U << (region->shape.rank - 2);
    const size_t area = region->shape.n[region->shape.rank - 2] * region->shape.n[region->shape.rank - 1];
    for (size_t i = 0; i < wp_shape_size(&region->shape) / area; i++) {
        wp_region part = wp_plane_region(&region->shape, image, i);
        for (int axis = 0; axis < part.shape.rank; axis++)
            part.start[axis] += region->start[axis];
        part = in_file(u, &part);
        if (!wp_source_read(u->file, &part, values + i * area))
            return false;
    }
    return true;
}

/* The axes that `count` comes out of are already shortened. */
static bool insert_axis(wp_setup *setup, unfolding u, size_t count, wp_axis meaning) {
    wp_layout *data = &setup->data;
    if (data->shape.rank == WP_MAX_RANK)
        return wp_refuse(setup->scope->error, "the frames can't be taken apart in data of %d axes; give fewer",
                         WP_MAX_RANK);
    for (int axis = data->shape.rank++; axis > u.axis; axis--) {
        data->shape.n[axis] = data->shape.n[axis - 1];
        data->axes[axis] = data->axes[axis - 1];
    }
    data->shape.n[u.axis] = count;
    data->axes[u.axis] = meaning;
    u.file = setup->source;
    u.shape = data->shape;
    unfolding *kept = wp_duplicate(setup->scope, &u, sizeof u);
    return kept && (setup->source = wp_source_derive(setup->scope, data, read_images, kept));
}

static bool cut_mosaic(wp_setup *setup, const wp_acquisition *a, const char *order) {
    wp_shape *shape = &setup->data.shape;
    const bool turned = strcspn(order, "p") < strcspn(order, "a");
    const size_t across = turned ? a->frames / a->phases : a->phases, down = a->frames / across;
    const int y = shape->rank - 2;
    if (y < 0 || shape->n[y] % down || shape->n[y + 1] % across)
        return wp_refuse(setup->scope->error,
                         "pictures of shape %s are no mosaic of %zu by %zu frames; check --orientations and --phases, "
                         "and give --frame-order pa if the phases run down",
                         wp_shape_text(shape).text, down, across);
    shape->n[y] /= down;
    shape->n[y + 1] /= across;
    return insert_axis(setup, (unfolding){.axis = y, .across = across}, a->frames, (wp_axis){0});
}

/* Unless the order has a t, only an axis that the file calls time holds a series, with one set after another. */
static bool unfold_series(wp_setup *setup, const wp_acquisition *a, const char *order) {
    wp_layout *data = &setup->data;
    const char *time = strchr(order, 't');
    const size_t planes = wp_max_size((size_t)wp_setting_number(setup->settings, "planes"), 1),
                 set = a->frames * planes;
    if (planes > 1 && !time)
        return wp_refuse(setup->scope->error,
                         "--planes is for a series of stacks along one axis; leave it out, or give "
                         "their --frame-order, as in tazp");
    int axis = data->shape.rank - 3, others = 0;
    for (int other = 0; other < data->shape.rank - 2; other++) {
        if (data->shape.n[other] == a->frames && !time)
            return true;
        others += data->shape.n[other] > 1 && data->axes[other].kind != WP_AXIS_CHANNEL;
    }
    if (!time && (others > 1 || wp_setting_given(setup->settings, "z-step")))
        return true;
    while (axis >= 0 && !(data->shape.n[axis] % set == 0 && data->axes[axis].kind != WP_AXIS_CHANNEL &&
                          (time || data->axes[axis].kind == WP_AXIS_TIME)))
        axis--;
    if (axis < 0)
        return !time ||
               wp_refuse(setup->scope->error,
                         "no axis of data of shape %s holds sets of %zu images; check --orientations, --phases "
                         "and --planes, or leave t out of --frame-order",
                         wp_shape_text(&data->shape).text, set);
    if (time && strchr(order, 'z') && planes == 1 && others < 2)
        return wp_refuse(setup->scope->error, "one axis holds both times and planes; give the number of --planes");
    size_t run = time ? 1 : set;
    for (const char *letter = time ? time + 1 : ""; *letter; letter++)
        run *= *letter == 'z' ? planes : *letter == 'p' ? a->phases : a->frames / a->phases;
    const size_t count = data->shape.n[axis] / set;
    wp_axis meaning = {.kind = WP_AXIS_TIME};
    if (data->axes[axis].kind == WP_AXIS_TIME && run == set)
        meaning = (wp_axis){WP_AXIS_TIME, data->axes[axis].step * (double)set, .unit = data->axes[axis].unit};
    data->shape.n[axis] = set;
    return insert_axis(setup, (unfolding){.axis = axis, .run = run}, count, meaning);
}

bool wp_acquisition_unfold(wp_setup *setup, const wp_acquisition *a) {
    const char *given = wp_setting_text(setup->settings, "frame-order"), *order = given ? given : "ap";
    const size_t optional = (size_t)(strchr(order, 'z') != NULL) + (strchr(order, 't') != NULL);
    if (!strchr(order, 'a') || !strchr(order, 'p') || strlen(order) != 2 + optional)
        return wp_refuse(setup->scope->error,
                         "--frame-order can't be '%s'; give a (angle), p (phase) and any of z and t (time), slowest "
                         "first, as in azp",
                         order);
    if (!setup->source)
        return true;
    return wp_setting_given(setup->settings, "mosaic") ? cut_mosaic(setup, a, order) : unfold_series(setup, a, order);
}
