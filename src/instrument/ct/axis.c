/* Finding the rotation axis. A ray that was measured from both ends has two values, which agree only about the true
 * axis. Where no ray was, the shadow's centroid swings about the axis. */
#include "instrument/ct/sinogram.h"

enum { MOST_VIEWS = 48, COARSE_STEPS = 256, MOST_CELLS = 512, ZOOM = 4 };

/* Of the detector's width, the least on which the two views have to overlap. */
static const double LEAST_OVERLAP = 0.06;
/* Of the data's variance: keeps two stretches of air from being a perfect match. */
static const double FLOOR = 1e-3;
/* Views further apart than this are too coarse to be carried across the seam of a half turn. */
static const double WIDEST_SEAM = 3 * M_PI / 180;
static const double FINEST_STEP = 0.02, WORST_MATCH = 0.5;

typedef struct {
    wp_beam beam;
    const wp_orbit *orbit;
    const float *y; /* smoothed along the detector; a view that was lost is NaN */
    size_t views[MOST_VIEWS], count;
    double floor;
} search;

static float value_at(const search *s, const wp_stop *stop, double cell) {
    const size_t left = wp_min_size((size_t)cell, s->beam.cells - 2);
    const float *values = s->y + stop->view * s->beam.cells + left;
    return values[0] + (values[1] - values[0]) * (float)(cell - (double)left);
}

/* A value at some angle is (1 - share) times that of one stop, plus share times that of another. */
typedef struct {
    const wp_stop *from, *to;
    double share;
} blend;

/* It reaches a little over a step past the end of an arc, so that the two ends of a half turn meet. */
static bool blend_at(const wp_orbit *orbit, double angle, blend *b) {
    const wp_bearing at = wp_orbit_find(orbit, angle);
    if (!at.before->last) {
        *b = (blend){at.before, at.after, at.past / fmax(at.past + at.short_of, 1e-9)};
        return true;
    }
    const int inwards = at.past < at.short_of ? -1 : 1;
    const double beyond = fmin(at.past, at.short_of);
    b->from = inwards < 0 ? at.before : at.after;
    b->to = wp_stop_beside(orbit, b->from, inwards);
    const double space = wp_turned(inwards * (b->to->angle - b->from->angle));
    b->share = space > beyond / 2 ? -beyond / space : 0;
    return beyond < 1.5 * orbit->step;
}

/* 0 for a perfect match, and about 1 for none. */
static double mismatch(search *s, double centre) {
    s->beam.centre = centre;
    const double last = (double)s->beam.cells - 1;
    const size_t first = (size_t)ceil(fmax(2 * centre - last, 0)), end = (size_t)fmin(2 * centre, last) + 1;
    double count = 0, sum = 0, squares = 0, differences = 0;
    for (size_t j = first; j < end; j += 1 + (end - first) / MOST_CELLS) {
        const double turn = M_PI - 2 * wp_beam_lean(&s->beam, (double)j), mirror = fmax(2 * centre - (double)j, 0);
        for (size_t i = 0; i < s->count; i++) {
            blend b;
            if (!blend_at(s->orbit, s->beam.angles[s->views[i]] + turn, &b))
                continue;
            const double one = s->y[s->views[i] * s->beam.cells + j];
            const double other = (1 - b.share) * value_at(s, b.from, mirror) + b.share * value_at(s, b.to, mirror);
            if (isnan(one + other))
                continue;
            count++;
            sum += one + other;
            squares += one * one + other * other;
            differences += (one - other) * (one - other);
        }
    }
    const double floor = s->floor * count;
    return count > 2 ? (differences + floor) / (squares - sum * sum / (2 * count) + floor) : 1;
}

/* Those that have a ray which was also measured from the other side. */
static void choose_views(search *s, size_t *found) {
    const double lean = wp_beam_lean(&s->beam, (double)s->beam.cells - 1);
    size_t count = 0;
    for (size_t view = 0; view < s->beam.views; view++) {
        bool paired = false;
        for (int side = -1; side <= 1; side++)
            paired |= blend_at(s->orbit, s->beam.angles[view] + M_PI + side * lean, &(blend){0});
        if (paired)
            found[count++] = view;
    }
    s->count = wp_min_size(count, MOST_VIEWS);
    for (size_t i = 0; i < s->count; i++)
        s->views[i] = found[i * count / s->count];
}

/* Smoothing keeps the interpolation's own averaging of noise from favouring half cells. */
static float *smoothed(wp_scope *scope, const wp_beam *beam, const float *y) {
    const size_t cells = beam->cells;
    float *out = wp_duplicate(scope, y, beam->views * cells * sizeof *y);
    for (float *view = out; out && view < out + beam->views * cells; view += cells) {
        const float lost = wp_fill_view(view, cells) ? 0 : NAN;
        for (int pass = 0; pass < 2; pass++) {
            float left = view[0];
            for (size_t j = 0; j < cells; j++) {
                const float here = view[j];
                view[j] = (left + 2 * here + view[wp_min_size(j + 1, cells - 1)]) / 4 + lost;
                left = here;
            }
        }
    }
    return out;
}

/* The whole detector is searched, so the best value is never cut off by a window. */
static double match_opposite_rays(search *s, json_t *curve, double *least) {
    const double last = (double)s->beam.cells - 1, margin = fmin(fmax(LEAST_OVERLAP * last / 2, 2), last / 2);
    double step = fmax(floor(2 * last / COARSE_STEPS), 1) / 2, best = last / 2;
    *least = INFINITY;
    for (size_t i = 0, count = (size_t)((last - 2 * margin) / step); i <= count; i++) {
        const double centre = margin + (double)i * step, score = mismatch(s, centre);
        json_array_append_new(json_object_get(curve, "centres"), json_real(centre));
        json_array_append_new(json_object_get(curve, "scores"), json_real(score));
        best = score < *least ? centre : best;
        *least = fmin(score, *least);
    }
    while (step > FINEST_STEP) {
        const double middle = best;
        step /= ZOOM;
        for (int i = -ZOOM; i <= ZOOM; i++) {
            const double centre = fmin(fmax(middle + i * step, 0), last), score = mismatch(s, centre);
            best = score < *least ? centre : best;
            *least = fmin(score, *least);
        }
    }
    return best;
}

/* The constant in the least-squares fit of constant + a cos + b sin to the centroids. NaN if it is ill-determined. */
static double fit_centroids(const search *s, const wp_shadow *shadow) {
    double m[3][4] = {{0}};
    for (size_t view = 0; view < s->beam.views; view++) {
        double mass = 0, moment = 0;
        for (size_t j = 0; j < s->beam.cells; j++) {
            mass += s->y[view * s->beam.cells + j] - shadow->air;
            moment += (s->y[view * s->beam.cells + j] - shadow->air) * (double)j;
        }
        const double row[4] = {cos(s->beam.angles[view]), sin(s->beam.angles[view]), 1, moment / mass};
        for (int i = 0; mass > 0 && i < 12; i++)
            m[i / 4][i % 4] += row[i / 4] * row[i % 4];
    }
    for (int pivot = 0; pivot < 2; pivot++)
        for (int i = pivot + 1; i < 3; i++)
            for (int j = 3; j >= pivot; j--)
                m[i][j] -= m[i][pivot] / m[pivot][pivot] * m[pivot][j];
    return m[2][2] > 0.05 ? m[2][3] / m[2][2] : NAN;
}

static bool find_axis(wp_scope *scope, wp_setup *setup, search *s, const wp_shadow *shadow, double *centre) {
    size_t *scratch = WP_NEW(scope, size_t, s->beam.views);
    if (!scratch || !s->y)
        return false;
    choose_views(s, scratch);
    const bool whole = !shadow->overflows[0] && !shadow->overflows[1], parallel = isinf(s->beam.source);
    const bool rough = s->orbit->step > WIDEST_SEAM && s->orbit->covered < M_PI + s->orbit->step;
    double score = INFINITY;
    if (s->count && !(rough && whole && parallel)) {
        json_t *curve = json_pack("{s[]s[]}", "centres", "scores");
        *centre = match_opposite_rays(s, curve, &score);
        json_object_set_new(setup->geometry, "axis_score", curve);
    }
    if (score < WORST_MATCH)
        return true;
    *centre = whole && parallel ? fit_centroids(s, shadow) : NAN;
    if (*centre >= 0 && *centre <= (double)s->beam.cells - 1) {
        wp_note(setup, "no opposite views match, so the axis was found from the shadow's centroid");
        return true;
    }
    return wp_refuse(scope->error,
                     "the rotation axis can't be found, since %s; give --centre (the detector's middle is %g)",
                     s->count ? "opposite views don't match about any" : "no ray was measured from both sides",
                     ((double)s->beam.cells - 1) / 2);
}

bool wp_find_axis(wp_setup *setup, wp_beam *beam, const wp_orbit *orbit, const wp_shadow *shadow, const float *y) {
    wp_scope local = wp_scope_open(setup->scope->error);
    search s = {*beam, orbit, smoothed(&local, beam, y),
                .floor = FLOOR * pow(shadow->peak - shadow->air, 2) / 8 + WP_TINY};
    s.beam.centre = ((double)beam->cells - 1) / 2;
    const bool found = find_axis(&local, setup, &s, shadow, &beam->centre);
    wp_scope_close(&local);
    return found;
}
