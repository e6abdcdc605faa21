#include "instrument/space.h"

#include <ctype.h>

#include "io/axes.h"

bool wp_label_axes(wp_error *error, const char *labels, wp_layout *layout) {
    if (strlen(labels) != (size_t)layout->shape.rank || strspn(labels, "XYZCTxyzct") != strlen(labels))
        return wp_refuse(error, "--axes %s does not fit data of shape %s; give one of X, Y, Z, C or T for each axis",
                         labels, wp_shape_text(&layout->shape).text);
    for (int axis = 0; axis < layout->shape.rank; axis++)
        layout->axes[axis].kind = wp_kind_of_letter((char)toupper(labels[axis]));
    return true;
}

wp_axes wp_spatial_axes(const wp_layout *layout, int least) {
    wp_axes all = 0, long_ones = 0;
    for (int axis = 0; axis < layout->shape.rank; axis++) {
        wp_axis_kind kind = layout->axes[axis].kind;
        /* A lone series in time is a signal. */
        if (kind == WP_AXIS_CHANNEL || (kind == WP_AXIS_TIME && layout->shape.rank > 1))
            continue;
        all |= 1U << axis;
        long_ones |= layout->shape.n[axis] > 1 ? 1U << axis : 0;
    }
    return wp_axis_count(long_ones) >= least ? long_ones : all;
}

wp_axes wp_last_axes(wp_axes axes, int count) {
    while (wp_axis_count(axes) > count)
        axes &= axes - 1;
    return axes;
}

wp_layout wp_layout_of_axes(const wp_layout *layout, wp_axes axes) {
    wp_layout part = {.shape = wp_shape_of_axes(&layout->shape, axes)};
    for (int axis = 0, own = 0; axis < layout->shape.rank; axis++)
        if (wp_has_axis(axes, axis))
            part.axes[own++] = layout->axes[axis];
    return part;
}

int wp_channel_axis(const wp_layout *layout) {
    for (int axis = 0; axis < layout->shape.rank; axis++)
        if (layout->axes[axis].kind == WP_AXIS_CHANNEL)
            return axis;
    return -1;
}

double wp_step_ratio(const wp_axis *axis, const wp_axis *other) {
    if (!(axis->step > 0 && other->step > 0 && axis->unit && other->unit))
        return 1;
    if (strcmp(axis->unit, other->unit) == 0)
        return axis->step / other->step;
    const wp_unit *unit = wp_unit_named(axis->unit), *other_unit = wp_unit_named(other->unit);
    if (!unit || !other_unit || unit->kind != other_unit->kind)
        return 1;
    return axis->step * unit->size / (other->step * other_unit->size);
}
