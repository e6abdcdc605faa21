#include "instrument/ct/sinogram.h"
#include "sample/diagnostics.h"

/* Cells are taken in groups, so that noise and single bad ones don't pass for the sample. */
enum { GROUP = 3, MOST_VIEWS = 64, LEAST_AIR_VIEWS = 4 };

/* Of the peak: what counts as shadow; and the most that air can read. */
static const double SHADOW = 0.05, MOST_AIR = 0.15;

/* An air offset is this many standard errors, and this share of the peak, and changes by less than this share. */
static const double AIR_SIGNIFICANCE = 5, LEAST_AIR = 1e-4, AIR_TILT = 0.25;

/* How much wider than the detector's field a sample that overflows it is taken to be. */
static const double OVERFLOW = 1.5;

bool wp_fill_view(float *view, size_t cells) {
    size_t first = 0;
    for (size_t j = 0; j < cells; j++) {
        if (isnan(view[j]))
            continue;
        for (size_t i = first; i < j; i++)
            view[i] = first ? view[j] + (view[first - 1] - view[j]) * (float)(j - i) / (float)(j - first + 1) : view[j];
        first = j + 1;
    }
    for (size_t i = first; i < cells; i++)
        view[i] = first ? view[first - 1] : 0;
    return first > 0;
}

/* The median of a group from `cell` on. */
static float group_value(const float *view, size_t cells, size_t cell) {
    const float a = view[cell], b = view[wp_min_size(cell + 1, cells - 1)], c = view[wp_min_size(cell + 2, cells - 1)];
    return fmaxf(fminf(a, b), fminf(fmaxf(a, b), c));
}

typedef struct {
    float ends[2][MOST_VIEWS], peaks[MOST_VIEWS], steps[MOST_VIEWS];
    size_t count;
} outline;

static float mean_of(const float *values, size_t count) {
    float sum = 0;
#pragma omp simd reduction(+ : sum)
    for (size_t j = 0; j < count; j++)
        sum += values[j];
    return sum / (float)count;
}

/* The view has no NaN, and room for a group that starts in its last cell. */
static void add_view(float *view, size_t cells, outline *o, wp_shadow *shadow) {
    const size_t end = 1 + cells / 64, quarter = cells / 4;
    float peak = -INFINITY, steps = 0;
    view[cells] = view[cells + 1] = view[cells - 1];
#pragma omp simd reduction(max : peak) reduction(+ : steps)
    for (size_t j = 0; j < cells; j++) {
        const float a = view[j], b = view[j + 1];
        peak = wp_max(peak, wp_max(wp_min(a, b), wp_min(wp_max(a, b), view[j + 2])));
        steps += sqrtf(fabsf(b - a));
    }
    o->peaks[o->count] = peak;
    o->steps[o->count] = steps / (float)(cells - 1);
    o->ends[0][o->count] = mean_of(view, end);
    o->ends[1][o->count] = mean_of(view + cells - end, end);
    shadow->middle += mean_of(view + quarter, cells - 2 * quarter);
    o->count++;
}

bool wp_find_shadow(wp_error *error, const float *y, size_t views, size_t cells, wp_shadow *shadow) {
    wp_scope local = wp_scope_open(error);
    float *view = WP_NEW(&local, float, cells + GROUP - 1);
    outline o = {0};
    *shadow = (wp_shadow){0};
    for (size_t i = 0; view && i < views; i += 1 + views / MOST_VIEWS)
        if (wp_fill_view(memcpy(view, y + i * cells, cells * sizeof *y), cells))
            add_view(view, cells, &o, shadow);
    wp_scope_close(&local);
    if (!o.count)
        return view != NULL;
    shadow->middle /= (double)o.count;
    shadow->peak = wp_quantile(o.peaks, o.count, 0.9);
    if (!isfinite(shadow->middle + shadow->peak))
        return wp_refuse(error, "the data hold an infinite value; replace it with NaN, which means not measured");
    for (int side = 0; side < 2; side++)
        shadow->ends[side] = wp_quantile(o.ends[side], o.count, 0.5);
    const double lower = fmin(shadow->ends[0], shadow->ends[1]), noise = pow(wp_quantile(o.steps, o.count, 0.5), 2);
    shadow->sees_air = lower < MOST_AIR * shadow->peak;
    shadow->air = shadow->sees_air ? lower : 0;
    shadow->threshold =
        shadow->air + fmin(SHADOW * (shadow->peak - shadow->air) + 3 * noise, (shadow->peak - shadow->air) / 2);
    for (int side = 0; side < 2; side++)
        shadow->overflows[side] = wp_quantile(o.ends[side], o.count, 0.9) > shadow->threshold;
    return true;
}

/* The first and the last group of cells in shadow. */
static void find_edges(const wp_shadow *shadow, const float *view, size_t cells, size_t ends[2]) {
    ends[0] = 0;
    ends[1] = cells - 1;
    while (ends[0] < ends[1] && !(group_value(view, cells, ends[0]) > shadow->threshold))
        ends[0]++;
    while (ends[0] < ends[1] && !(group_value(view, cells, ends[1]) > shadow->threshold))
        ends[1]--;
}

double wp_sample_reach(const wp_beam *beam, const wp_orbit *orbit, const wp_shadow *shadow, const float *y) {
    const size_t cells = beam->cells;
    const double sides[2] = {-wp_beam_offset(beam, -0.5), wp_beam_offset(beam, (double)cells - 0.5)};
    const int wider = sides[1] > sides[0];
    /* In a full turn, the wider side of the detector sees what the other misses. */
    if (shadow->overflows[wider])
        return OVERFLOW * sides[wider];
    double reach = shadow->overflows[!wider] && !wp_orbit_is_full(orbit) ? OVERFLOW * sides[!wider] : 0;
    for (size_t view = 0; view < beam->views; view += 1 + beam->views / MOST_VIEWS) {
        size_t ends[2];
        find_edges(shadow, y + view * cells, cells, ends);
        for (int side = 0; ends[0] < ends[1] && side < 2; side++) {
            const double cell = (double)ends[side] + (GROUP - 1) / 2.0;
            const double angle = beam->angles[view] - wp_beam_lean(beam, cell);
            reach = fmax(reach, fabs(wp_beam_offset(beam, cell)) / (fabs(cos(angle)) + fabs(sin(angle))));
        }
    }
    return reach;
}

double wp_air_offset(const wp_shadow *shadow, const float *y, size_t views, size_t cells) {
    float levels[MOST_VIEWS], tilts[MOST_VIEWS];
    size_t count = 0;
    for (size_t view = 0; view < views; view += 1 + views / MOST_VIEWS) {
        size_t ends[2];
        find_edges(shadow, y + view * cells, cells, ends);
        /* The outer and the inner quarter of the half of the air that is furthest from the sample. */
        double sums[2] = {0}, counts[2] = {0};
        for (int side = 0; side < 2; side++) {
            const size_t quarter = (side ? cells - 1 - ends[1] : ends[0]) / 4;
            for (size_t i = 0; i < 2 * quarter; i++) {
                const float value = y[view * cells + (side ? cells - 1 - i : i)];
                sums[i / quarter] += isnan(value) ? 0 : value;
                counts[i / quarter] += !isnan(value);
            }
        }
        levels[count] = (float)((sums[0] + sums[1]) / (counts[0] + counts[1]));
        tilts[count] = (float)(sums[1] / counts[1] - sums[0] / counts[0]);
        count += isfinite(tilts[count]);
    }
    if (count < LEAST_AIR_VIEWS)
        return 0;
    const double air = wp_quantile(levels, count, 0.5),
                 spread = (levels[count - 1 - count / 6] - levels[count / 6]) / 2;
    /* What still climbs towards the sample is a faint part of it. */
    const bool flat = fabs(wp_quantile(tilts, count, 0.5)) < AIR_TILT * fabs(air);
    return flat && fabs(air) > fmax(AIR_SIGNIFICANCE * spread / sqrt((double)count), LEAST_AIR * shadow->peak) ? air
                                                                                                               : 0;
}
