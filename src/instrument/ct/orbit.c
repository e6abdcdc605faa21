#include "instrument/ct/orbit.h"

#include <stdlib.h>

static const double DEGREE = M_PI / 180;

/* A space between two views is a gap if it is this many steps wide, and this many degrees. */
static const double GAP_STEPS = 2.5, GAP_DEGREES = 10;

enum { LEAST_VIEWS_TO_JUDGE = 4, SIMULATED_VIEWS = 180 };

/* FIRST:END, or FIRST:LAST:inclusive. */
static bool parse_range(const char *text, double *first, double *last, bool *inclusive) {
    char *colon, *rest;
    *first = strtod(text, &colon);
    if (colon == text || *colon != ':')
        return false;
    *last = strtod(colon + 1, &rest);
    *inclusive = strcmp(rest, ":inclusive") == 0;
    return rest > colon + 1 && (!*rest || *inclusive) && isfinite(*last - *first);
}

static double *listed_angles(wp_scope *scope, wp_source *source, size_t *views) {
    const wp_shape *shape = &wp_source_layout(source)->shape;
    const size_t count = wp_shape_size(shape);
    if (count != shape->n[0] && count != shape->n[shape->rank - 1])
        wp_refuse(scope->error, "the angles have the shape %s; give one list", wp_shape_text(shape).text);
    else if (*views && count != *views)
        wp_refuse(scope->error,
                  "there are %zu angles for %zu views; give one angle per view, with the views along the first axis",
                  count, *views);
    const float *values = wp_scope_ok(scope) ? wp_source_read_all(scope, source) : NULL;
    double *angles = values ? WP_NEW(scope, double, count) : NULL;
    for (size_t i = 0; angles && i < count; i++)
        angles[i] = values[i];
    *views = count;
    return angles;
}

static bool to_radians(wp_error *error, double *angles, size_t views, bool radians, bool sure) {
    double least = INFINITY, greatest = -INFINITY;
    for (size_t i = 0; i < views; i++) {
        if (!isfinite(angles[i]))
            return wp_refuse(error, "the angles hold NaN or infinity; give finite ones");
        least = fmin(least, angles[i]);
        greatest = fmax(greatest, angles[i]);
        angles[i] *= radians ? 1 : DEGREE;
    }
    if (views > 1 && least == greatest)
        return wp_refuse(error, "the angles are all %g, so nothing turned; check them", least);
    return sure || views < LEAST_VIEWS_TO_JUDGE || greatest - least > 2.05 * M_PI ||
           wp_refuse(error,
                     "the angles run from %g to %g, which looks like radians; give degrees, or say which with "
                     "--angle-unit",
                     least, greatest);
}

double *wp_read_angles(wp_setup *setup, wp_source *stored, size_t *views) {
    wp_scope *scope = setup->scope;
    const wp_setting *given = wp_setting_at(setup->settings, "angles", 0);
    const char *unit = wp_setting_text(setup->settings, "angle-unit");
    double *angles = NULL, first, last;
    bool inclusive;
    if (given && given->text && parse_range(given->text, &first, &last, &inclusive)) {
        *views = *views ? *views : SIMULATED_VIEWS;
        angles = WP_NEW(scope, double, *views);
        for (size_t i = 0; angles && i < *views; i++)
            angles[i] = first + (last - first) * (double)i / (double)wp_max_size(*views - inclusive, 1);
    } else if (given || stored) {
        wp_source *source =
            given ? wp_open_setting(scope, setup->settings, "angles", &(wp_table_options){.no_axis = true}) : stored;
        angles = source ? listed_angles(scope, source, views) : NULL;
        unit = unit || !source ? unit : wp_source_layout(source)->value_unit;
    } else {
        wp_refuse(scope->error, "the file holds no angles; give --angles 0:180, or a file of degrees");
    }
    const bool radians = unit && strncasecmp(unit, "rad", 3) == 0;
    const bool sure = radians || wp_setting_given(setup->settings, "angle-unit");
    return angles && to_radians(scope->error, angles, *views, radians, sure) ? angles : NULL;
}

static int by_angle(const void *left, const void *right) {
    const wp_stop *a = left, *b = right;
    return a->angle != b->angle ? (a->angle > b->angle) - (a->angle < b->angle)
                                : (a->view > b->view) - (a->view < b->view);
}

static double space_after(const wp_orbit *orbit, size_t i) {
    return i + 1 < orbit->views ? orbit->stops[i + 1].angle - orbit->stops[i].angle
                                : orbit->stops[0].angle + 2 * M_PI - orbit->stops[i].angle;
}

/* Repeated angles, as in a scan of several turns, count once. */
static double typical_step(const wp_orbit *orbit) {
    double widest = 0, spaces = 0;
    for (size_t i = 0; i < orbit->views; i++) {
        widest = fmax(widest, space_after(orbit, i));
        spaces += space_after(orbit, i) > 1e-5;
    }
    return spaces > 1 ? (2 * M_PI - widest) / (spaces - 1) : DEGREE;
}

/* From each gap back to the one before it, which may be the same. */
static void find_arcs(const wp_orbit *orbit) {
    wp_arc *arc = orbit->arcs;
    for (const wp_stop *last = orbit->stops; last < orbit->stops + orbit->views; last++) {
        if (!last->last)
            continue;
        const wp_stop *first = last;
        while (!wp_stop_beside(orbit, first, -1)->last)
            first = wp_stop_beside(orbit, first, -1);
        const double span = wp_turned(last->angle - first->angle);
        *arc++ = (wp_arc){first->angle + span / 2, (span + orbit->step) / 2};
    }
}

bool wp_orbit_init(wp_scope *scope, wp_orbit *orbit, const double *angles, size_t views) {
    wp_stop *stops = WP_NEW(scope, wp_stop, views);
    *orbit = (wp_orbit){views, .stops = stops};
    if (!stops)
        return false;
    for (size_t i = 0; i < views; i++)
        stops[i] = (wp_stop){wp_turned(angles[i]), .view = i};
    qsort(stops, views, sizeof *stops, by_angle);
    orbit->step = typical_step(orbit);
    for (size_t i = 0; i < views; i++) {
        stops[i].last = space_after(orbit, i) > fmax(GAP_STEPS * orbit->step, GAP_DEGREES * DEGREE);
        const double half = (stops[i].last ? orbit->step : space_after(orbit, i)) / 2;
        stops[i].width += half;
        stops[(i + 1) % views].width += half;
        orbit->covered += 2 * half;
        orbit->arc_count += stops[i].last;
    }
    if (!(orbit->arcs = WP_NEW(scope, wp_arc, orbit->arc_count)))
        return false;
    find_arcs(orbit);
    return true;
}

wp_bearing wp_orbit_find(const wp_orbit *orbit, double angle) {
    angle = wp_turned(angle);
    size_t low = 0;
    for (size_t high = orbit->views; low < high;) {
        const size_t middle = (low + high) / 2;
        if (orbit->stops[middle].angle <= angle)
            low = middle + 1;
        else
            high = middle;
    }
    const wp_stop *before = &orbit->stops[(low ? low : orbit->views) - 1];
    const wp_stop *after = &orbit->stops[low < orbit->views ? low : 0];
    return (wp_bearing){before, after, angle - before->angle + (low ? 0 : 2 * M_PI),
                        after->angle - angle + (low < orbit->views ? 0 : 2 * M_PI)};
}

double wp_orbit_depth(const wp_orbit *orbit, double angle) {
    double depth = orbit->arc_count ? -INFINITY : INFINITY;
    for (const wp_arc *arc = orbit->arcs; arc < orbit->arcs + orbit->arc_count; arc++) {
        const double inside = arc->half_width - fabs(wp_turned(angle - arc->middle + M_PI) - M_PI);
        depth = inside > depth ? inside : depth;
    }
    return depth;
}
