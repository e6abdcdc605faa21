/* A cell's offset is a stripe in the sinogram and a ring in the image. The sample moves across the cells as it turns,
 * so the typical bend of the views at a cell (their second difference) is the bend of the offsets, and little else:
 *
 *     bend = D offsets + the sample's.
 *
 * Both parts have heavy tails: a few cells are far off, and a wall that is centred on the axis never moves. Such a
 * wall shows on both sides of the axis, which offsets do not. The offsets' scale is measured, so data without stripes
 * are left as they are. */
#include <stdlib.h>

#include "instrument/ct/band.h"
#include "instrument/ct/sinogram.h"
#include "sample/diagnostics.h"

enum { SAMPLED_VIEWS = 64, MOST_REACH = 7, LEAST_LENGTH = 16, MEAN_PASSES = 3, REWEIGHTINGS = 20, WIDEST_WALL = 3 };

/* In deviations: where a bend stops counting in full; and how much rougher than those nearby a faulty cell is. */
static const float CLIP = 1.5F, FAULTY = 3;
/* A wall bends both sides of the axis by this many times what this share of the cells differ by. */
static const double WALL = 1.3, CHANCE_SHARE = 0.85;
/* Of the energy in a wall's bends that the two sides share, the most by which they may differ. */
static const float MOST_ODD = 0.2F;
/* The sample's usual bend, relative to the offsets' scale. Stripes up to about 20 cells wide are then removed. */
static const double SAMPLE_BEND = 0.1;
/* The degrees of freedom of both Student laws. */
static const double TAILS = 3;
/* Of the offsets' scale: less noise would leave the rings so loosely held that solvers crawl. */
static const double LEAST_NOISE = 0.02;

typedef struct {
    float *y;
    size_t views, cells;
    float *bends, *deviations, *scratch; /* per cell; the first two are NaN where they are not known */
    double centre;
    float *walls; /* per cell: how far a wall bends the views there */
    bool *walled;
    double *offsets;
    wp_band_row *system;
} sinogram;

static float bend_at(const float *y) {
    return y[-1] - 2 * y[0] + y[1];
}

/* The median and the deviation, from some of the views. */
static void sample_bends(const sinogram *s) {
    for (size_t j = 0; j < s->cells; j++) {
        float values[SAMPLED_VIEWS];
        size_t count = 0;
        for (size_t view = 0; j && j + 1 < s->cells && view < s->views; view += 1 + s->views / SAMPLED_VIEWS) {
            values[count] = bend_at(s->y + view * s->cells + j);
            count += isfinite(values[count]);
        }
        s->bends[j] = count ? (float)wp_quantile(values, count, 0.5) : NAN;
        s->deviations[j] = count ? (values[count - 1 - count / 6] - values[count / 6]) / 2 : NAN;
    }
}

/* Huber's mean over all views. */
static void refine_bends(const sinogram *s) {
    for (size_t j = 0; j < s->cells; j++) {
        const float limit = CLIP * s->deviations[j];
        for (int pass = 0; pass < MEAN_PASSES && limit > 0; pass++) {
            float sum = 0, inside = 0;
            for (size_t view = 0; view < s->views; view++) {
                const float miss = bend_at(s->y + view * s->cells + j) - s->bends[j];
                sum += isnan(miss) ? 0 : wp_min(wp_max(miss, -limit), limit);
                inside += fabsf(miss) <= limit;
            }
            s->bends[j] += sum / wp_max(inside, 1);
        }
    }
}

static float median_near(const float *values, size_t count, size_t at, size_t reach) {
    float window[2 * MOST_REACH + 1];
    size_t kept = 0;
    for (size_t i = at > reach ? at - reach : 0; i < count && i <= at + reach; i++)
        if (!isnan(values[i]))
            window[kept++] = values[i];
    return kept ? (float)wp_quantile(window, kept, 0.5) : 0;
}

/* A cell that is stuck, flickers or has the wrong gain differs from its neighbours by more than a constant. They
 * seem half as rough because of it. */
static size_t drop_faulty(const sinogram *s) {
    const float *rough = s->deviations;
    size_t faulty = 0;
    for (size_t j = 1; j + 1 < s->cells; j++) {
        const float usual =
            fmaxf(median_near(rough, j, j, MOST_REACH), median_near(rough + j + 1, s->cells - j - 1, 0, MOST_REACH));
        if (!(usual > 0 && rough[j] > FAULTY * usual) || rough[j] < 0.75F * fmaxf(rough[j - 1], rough[j + 1]))
            continue;
        faulty++;
        for (size_t view = 0; view < s->views; view++)
            s->y[view * s->cells + j] = NAN;
    }
    return faulty;
}

/* From fourth differences, which the sample hardly reaches. Of white offsets, their median size is 5.6 deviations. */
static double offset_scale(const sinogram *s) {
    size_t count = 0;
    for (size_t j = 1; j + 1 < s->cells; j++) {
        s->scratch[count] = fabsf(bend_at(s->bends + j));
        count += !isnan(s->scratch[count]);
    }
    return count ? wp_quantile(s->scratch, count, 0.5) / 5.6 : 0;
}

/* y[-width] - 2 y[0] + y[width] of the typical view, which is no noisier than a plain bend. 0 if it is not known. */
static float wide_bend(const sinogram *s, long cell, long width) {
    float sum = cell >= width && cell + width < (long)s->cells ? 0 : NAN;
    for (long i = 1 - width; i < width && !isnan(sum); i++)
        sum += (float)(width - labs(i)) * s->bends[cell + i];
    return isnan(sum) ? 0 : sum;
}

static float opposite_bend(const sinogram *s, long cell, long width) {
    const double opposite = 2 * s->centre - (double)cell, share = opposite - floor(opposite);
    const long first = (long)floor(opposite);
    return (float)((1 - share) * wide_bend(s, first, width) + share * wide_bend(s, first + 1, width));
}

/* Two bad cells that happen to lie opposite may share one bend, but not those around it. */
static bool looks_mirrored(const sinogram *s, long cell, long width) {
    float odd = 0, even = 0;
    for (long i = cell - 2 * width; i <= cell + 2 * width; i++) {
        const float own = wide_bend(s, i, width), other = opposite_bend(s, i, width);
        odd += (own - other) * (own - other);
        even += (own + other) * (own + other);
    }
    return odd < MOST_ODD * even;
}

static bool has_opposite(const sinogram *s, long cell) {
    const double opposite = 2 * s->centre - (double)cell;
    return opposite > -0.5 && opposite < (double)s->cells - 0.5;
}

/* How much the two sides differ shows what the offsets can do alone, however they are spread or correlated. */
static double chance_bend(const sinogram *s, long width) {
    size_t count = 0;
    for (long j = 0; j < (long)s->cells; j++)
        if (has_opposite(s, j))
            s->scratch[count++] = fabsf(wide_bend(s, j, width) - opposite_bend(s, j, width));
    return count ? wp_quantile(s->scratch, count, CHANCE_SHARE) : INFINITY;
}

static void find_walls(const sinogram *s) {
    for (long width = 1; width <= WIDEST_WALL; width++) {
        const double least = WALL * chance_bend(s, width);
        for (long j = 0; j < (long)s->cells; j++) {
            s->walled[j] |= !has_opposite(s, j);
            /* Next to the axis a cell is its own mirror image. */
            if (!has_opposite(s, j) || fabs((double)j - s->centre) <= (double)width + 1)
                continue;
            const float own = wide_bend(s, j, width), other = opposite_bend(s, j, width);
            const float shared = own * other > 0 ? fminf(fabsf(own), fabsf(other)) : 0;
            if (!(shared > least && looks_mirrored(s, j, width)))
                continue;
            for (long i = j - width; i <= j + width; i++) {
                s->walls[i] = fmaxf(s->walls[i], shared / (float)(width * width));
                s->walled[i] = true;
            }
        }
    }
}

/* What stands out of the mean view, in cells that bend most of the views. */
static void guess_offsets(const sinogram *s) {
    for (size_t j = 0; j < s->cells; j++) {
        double sum = 0, count = 0;
        for (const float *y = s->y + j; y < s->y + s->views * s->cells; y += s->cells) {
            sum += isnan(*y) ? 0 : *y;
            count += !isnan(*y);
        }
        s->scratch[j] = (float)(sum / count);
    }
    for (size_t j = 0; j < s->cells; j++)
        if (fabsf(s->bends[j]) > s->deviations[j] + 2 * s->walls[j])
            s->offsets[j] = s->scratch[j] - median_near(s->scratch, s->cells, j, 2);
}

static double student_weight(double value, double variance) {
    return (TAILS + 1) / (TAILS * variance + value * value);
}

static void pose(const sinogram *s, double scale) {
    const double *o = s->offsets;
    memset(s->system, 0, s->cells * sizeof *s->system);
    for (size_t j = 0; j < s->cells; j++) {
        s->system[j].entries[0] += student_weight(o[j], scale * scale);
        if (isnan(s->bends[j]))
            continue;
        const double variance =
            pow(SAMPLE_BEND * scale, 2) + pow(s->walls[j], 2) + pow(s->deviations[j], 2) / (double)s->views;
        const double weight = student_weight(s->bends[j] - (o[j - 1] - 2 * o[j] + o[j + 1]), variance);
        wp_band_add_bend(s->system + j - 1, weight, s->bends[j]);
    }
}

/* What the noise alone would leave in the mean view. White noise's second difference has six times its variance. */
static double mean_noise(const sinogram *s) {
    size_t count = 0;
    for (size_t j = 0; j < s->cells; j++) {
        s->scratch[count] = s->deviations[j];
        count += !isnan(s->scratch[count]);
    }
    return wp_quantile(s->scratch, count, 0.5) / sqrt(6 * (double)s->views);
}

static wp_stripes remove_stripes(const sinogram *s) {
    sample_bends(s);
    const size_t faulty = drop_faulty(s);
    if (faulty)
        sample_bends(s);
    refine_bends(s);
    const double scale = offset_scale(s);
    if (!(scale > 0))
        return (wp_stripes){.faulty = faulty};
    find_walls(s);
    guess_offsets(s);
    for (int pass = 0; pass < REWEIGHTINGS; pass++) {
        pose(s, scale);
        wp_band_solve(s->system, s->cells, s->offsets);
    }
    for (size_t view = 0; view < s->views; view++)
        for (size_t j = 0; j < s->cells; j++)
            s->y[view * s->cells + j] -= (float)s->offsets[j];
    return (wp_stripes){scale, mean_noise(s), faulty, s->offsets, s->walled};
}

bool wp_remove_stripes(wp_scope *scope, float *y, size_t views, size_t cells, double centre, wp_stripes *found) {
    wp_scope local = wp_scope_open(scope->error);
    const sinogram s = {y,
                        views,
                        cells,
                        WP_NEW(&local, float, cells),
                        WP_NEW(&local, float, cells),
                        WP_NEW(&local, float, cells),
                        centre,
                        WP_NEW(&local, float, cells),
                        WP_NEW(scope, bool, cells),
                        WP_NEW(scope, double, cells + 2),
                        WP_NEW(&local, wp_band_row, cells + 2)};
    const bool ready = wp_scope_ok(scope);
    *found = ready && views >= LEAST_LENGTH && cells >= LEAST_LENGTH ? remove_stripes(&s) : (wp_stripes){0};
    wp_scope_close(&local);
    return ready;
}

/* What the sinogram gave only says how large each offset may be. But a prior on pixels would rather blame a few cells
 * than pay for a whole circle of edges, so at a wall the offsets stay out. */
const float *wp_restore_stripes(wp_scope *scope, const wp_stripes *stripes, wp_model *model) {
    const size_t views = model->row_shape.n[0], cells = model->row_shape.n[1];
    const double noise = fmax(stripes->noise, LEAST_NOISE * stripes->offset);
    float *y = wp_duplicate(scope, model->data, views * cells * sizeof *y), *spreads = WP_NEW(scope, float, cells);
    if (!y || !spreads)
        return NULL;
    for (size_t j = 0; j < cells; j++) {
        if (stripes->walled[j])
            continue;
        const double ratio = fmax(stripes->offset, fabs(stripes->offsets[j])) / noise;
        spreads[j] = (float)sqrt(fmax(ratio * ratio - 1, 0));
        for (size_t view = 0; view < views; view++)
            y[view * cells + j] += (float)stripes->offsets[j];
    }
    model->data = y;
    return spreads;
}
