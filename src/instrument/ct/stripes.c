/* A cell's offset is a stripe in the sinogram and a ring in the image. The sample moves across the cells as it turns,
 * so the typical bend of the views at a cell (their second difference) is the bend of the offsets, and little else:
 *
 *     bend = D offsets + the sample's.
 *
 * Both parts have heavy tails: a few cells are far off, and a wall that is centred on the axis never moves. The
 * offsets' scale is measured, so data without stripes are left as they are. */
#include "instrument/ct/sinogram.h"
#include "sample/diagnostics.h"

enum { SAMPLED_VIEWS = 64, MOST_REACH = 7, LEAST_LENGTH = 16, MEAN_PASSES = 3, REWEIGHTINGS = 20 };

/* In deviations: where a bend stops counting in full; and how much rougher than those nearby a faulty cell is. */
static const float CLIP = 1.5F, FAULTY = 3;
/* The sample's usual bend, relative to the offsets' scale. Stripes up to about 20 cells wide are then removed. */
static const double SAMPLE_BEND = 0.1;
/* The degrees of freedom of both Student laws. */
static const double TAILS = 3;

typedef struct {
    float *y;
    size_t views, cells;
    float *bends, *deviations, *scratch; /* per cell; the first two are NaN where they are not known */
    double *offsets;
    double (*system)[4]; /* per cell: the diagonal, the two entries after it, and the right-hand side */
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
        if (fabsf(s->bends[j]) > s->deviations[j])
            s->offsets[j] = s->scratch[j] - median_near(s->scratch, s->cells, j, 2);
}

static double student_weight(double value, double variance) {
    return (TAILS + 1) / (TAILS * variance + value * value);
}

static void pose(const sinogram *s, double scale) {
    const double *o = s->offsets, taps[3] = {1, -2, 1};
    memset(s->system, 0, s->cells * sizeof *s->system);
    for (size_t j = 0; j < s->cells; j++) {
        s->system[j][0] += student_weight(o[j], scale * scale);
        if (isnan(s->bends[j]))
            continue;
        const double variance = pow(SAMPLE_BEND * scale, 2) + pow(s->deviations[j], 2) / (double)s->views;
        const double weight = student_weight(s->bends[j] - (o[j - 1] - 2 * o[j] + o[j + 1]), variance);
        for (size_t a = 0; a < 3; a++) {
            s->system[j - 1 + a][3] += weight * taps[a] * s->bends[j];
            for (size_t b = a; b < 3; b++)
                s->system[j - 1 + a][b - a] += weight * taps[a] * taps[b];
        }
    }
}

/* Elimination in a symmetric band. The system and the offsets have two spare entries at the end. */
static void solve(const sinogram *s) {
    double(*m)[4] = s->system, *o = s->offsets;
    for (size_t j = 0; j < s->cells; j++)
        for (size_t a = 1; a < 3; a++) {
            const double factor = m[j][a] / m[j][0];
            m[j + a][3] -= factor * m[j][3];
            for (size_t b = a; b < 3; b++)
                m[j + a][b - a] -= factor * m[j][b];
        }
    for (size_t j = s->cells; j-- > 0;)
        o[j] = (m[j][3] - m[j][1] * o[j + 1] - m[j][2] * o[j + 2]) / m[j][0];
}

static wp_stripes remove_stripes(const sinogram *s) {
    sample_bends(s);
    const size_t faulty = drop_faulty(s);
    if (faulty)
        sample_bends(s);
    refine_bends(s);
    const double scale = offset_scale(s);
    if (!(scale > 0))
        return (wp_stripes){0, faulty};
    guess_offsets(s);
    for (int pass = 0; pass < REWEIGHTINGS; pass++) {
        pose(s, scale);
        solve(s);
    }
    for (size_t view = 0; view < s->views; view++)
        for (size_t j = 0; j < s->cells; j++)
            s->y[view * s->cells + j] -= (float)s->offsets[j];
    return (wp_stripes){scale, faulty};
}

bool wp_remove_stripes(wp_error *error, float *y, size_t views, size_t cells, wp_stripes *found) {
    wp_scope local = wp_scope_open(error);
    const sinogram s = {y,
                        views,
                        cells,
                        WP_NEW(&local, float, cells),
                        WP_NEW(&local, float, cells),
                        WP_NEW(&local, float, cells),
                        WP_NEW(&local, double, cells + 2),
                        wp_allocate(&local, cells + 2, sizeof *s.system)};
    const bool ready = s.bends && s.deviations && s.scratch && s.offsets && s.system;
    *found = ready && views >= LEAST_LENGTH && cells >= LEAST_LENGTH ? remove_stripes(&s) : (wp_stripes){0};
    wp_scope_close(&local);
    return ready;
}
