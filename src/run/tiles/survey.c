#include "run/tiles/survey.h"

enum { RANK = WP_TILED_RANK, MOST_CANDIDATES = 256, SWAP_PASSES = 4, MOST_SAMPLES = 1 << 15 };

/* The step from one patch to the next makes the scene look rougher than it is, so patches are large. Gaps also slow the
 * solves, and past a twentieth of the data they hide an error in the PSF from `--noise auto`. */
enum { LEAST_PATCH = 200 };
static const double GAP_SHARE = 0.04;

/* How much more it counts to match the trait that the prior's scale follows. */
static const double EMPHASIS = 4;

/* The learned values follow one or another power of the differences, as their laws' tails are heavy or light. */
enum { LEVEL, ROOT_STEP, STEP, SQUARED_STEP, BEND, TRAITS };

typedef struct {
    size_t start[RANK];
    double traits[TRAITS];
    double usable; /* the share of it that was measured; 0 if it is blank */
    bool taken;
} candidate;

static int cut_axes(const wp_tiling *tiling) {
    int count = 0;
    for (int axis = 0; axis < RANK; axis++)
        count += tiling->survey[axis] < tiling->length[axis];
    return count;
}

static void lay_out(const wp_tiling *tiling, const wp_reach *reach, wp_window *window) {
    static const size_t most_patches[] = {1, 16, 6, 4};
    const int cut = cut_axes(tiling);
    size_t patches[RANK];
    for (int axis = 0; axis < RANK; axis++) {
        const size_t side = tiling->survey[axis], gap = reach->width[axis];
        const size_t gaps = side < tiling->length[axis] ? (size_t)(GAP_SHARE / cut * (double)side) / gap : 0;
        patches[axis] = 1 + wp_min_size(gaps, wp_min_size(wp_max_size(side / LEAST_PATCH, 1), most_patches[cut]) - 1);
        window->patch[axis] = (side + gap) / wp_max_size(patches[axis], 1) - gap;
        window->frame[axis] = patches[axis] * (window->patch[axis] + gap) - gap;
    }
    window->count = wp_volume(patches);
    for (size_t k = 0; k < window->count; k++)
        for (size_t axis = RANK, rest = k; axis-- > 0; rest /= patches[axis])
            window->to[k][axis] = rest % patches[axis] * (window->patch[axis] + reach->width[axis]);
}

/* Steps are taken over the blur's width, where they show the scene; bends between neighbours show the noise. */
static void measure(const float *values, const size_t side[RANK], const wp_reach *reach, candidate *c) {
    const size_t n = wp_volume(side), stride = 1 + 2 * (n / MOST_SAMPLES / 2),
                 strides[RANK] = {side[1] * side[2], side[2], 1};
    double count = 0, tried = 0;
    for (size_t i = 2; i < n; i += stride) {
        const double value = values[i], bend = value - 2.0 * values[i - 1] + values[i - 2];
        double square = 0;
        bool inside = i % side[2] >= 2 || side[2] < 3;
        for (int axis = 0; axis < RANK && inside; axis++) {
            const size_t lag = wp_min_size(2 * reach->radius[axis] + 1, side[axis] / 2);
            inside = i / strides[axis] % side[axis] >= lag;
            square += inside ? pow(value - values[i - lag * strides[axis]], 2) : 0;
        }
        tried += inside;
        if (!inside || !isfinite(square + bend))
            continue;
        const double traits[TRAITS] = {value, sqrt(sqrt(square)), sqrt(square), square, sqrt(fabs(bend))};
        for (int t = 0; t < TRAITS; t++)
            c->traits[t] += traits[t];
        count++;
    }
    for (int t = 0; t < TRAITS; t++)
        c->traits[t] /= fmax(count, 1);
    c->usable = c->traits[BEND] > 0 ? count / tried : 0;
}

/* Measures boxes that are evenly spread over the plane, so many along each axis. */
static bool measure_boxes(const wp_solving *s, size_t plane, const size_t along[RANK], const size_t side[RANK],
                          candidate *boxes) {
    const wp_setup *setup = &s->job->setup;
    const wp_region place = wp_plane_region(&setup->data.shape, setup->data_axes, plane);
    wp_scope local = wp_scope_open(&s->job->error);
    float *values = WP_NEW(&local, float, wp_volume(side));
    for (size_t k = 0; k < wp_volume(along) && wp_scope_ok(&local); k++) {
        wp_box box = {.side = {side[0], side[1], side[2]}};
        for (size_t axis = RANK, rest = k; axis-- > 0; rest /= along[axis])
            box.start[axis] = boxes[k].start[axis] =
                rest % along[axis] * (s->tiling.length[axis] - side[axis]) / wp_max_size(along[axis] - 1, 1);
        const wp_region region = wp_box_region(&place, setup->data_axes, &box);
        if (wp_source_read(s->planes.data, &region, values))
            measure(values, side, &s->reach, &boxes[k]);
    }
    wp_scope_close(&local);
    return s->job->error.status == WP_OK;
}

/* Turns each trait into its distance from the mean of the plane's `cells`, in the candidates' deviations. */
static void standardise(candidate *candidates, const candidate *cells, size_t count, int stressed) {
    for (int t = 0; t < TRAITS; t++) {
        double weight = 1e-30, mean = 0, variance = 0;
        for (const candidate *c = cells; c < cells + count; c++) {
            weight += c->usable;
            mean += c->usable * c->traits[t];
        }
        mean /= weight;
        for (const candidate *c = candidates; c < candidates + count; c++)
            variance += c->usable * pow(c->traits[t] - mean, 2) / weight;
        for (candidate *c = candidates; c < candidates + count; c++)
            c->traits[t] = variance > 0 ? (t == stressed ? EMPHASIS : 1) * (c->traits[t] - mean) / sqrt(variance) : 0;
    }
}

/* The free candidate that best cancels what the others add up to. One with holes is a last resort. */
static candidate *best_beside(candidate *candidates, size_t count, candidate *const *others, size_t other_count) {
    double sums[TRAITS] = {0}, least = INFINITY;
    for (size_t k = 0; k < other_count; k++)
        for (int t = 0; others[k] && t < TRAITS; t++)
            sums[t] += others[k]->traits[t];
    candidate *best = candidates;
    for (candidate *c = candidates; c < candidates + count; c++) {
        double cost = 1e3 * pow(1 - c->usable, 4) + (c->usable > 0 ? 0 : 1e6) + (c->taken ? 1e5 : 0);
        for (int t = 0; t < TRAITS; t++)
            cost += pow(sums[t] + c->traits[t], 2);
        best = cost < least ? c : best;
        least = fmin(cost, least);
    }
    return best;
}

static void pick(candidate *candidates, size_t count, wp_window *window) {
    candidate *chosen[WP_MAX_PATCHES] = {0};
    for (size_t turn = 0; turn < SWAP_PASSES * window->count; turn++) {
        const size_t k = turn % window->count;
        if (chosen[k])
            chosen[k]->taken = false;
        chosen[k] = NULL;
        chosen[k] = best_beside(candidates, count, chosen, window->count);
        chosen[k]->taken = true;
        memcpy(window->from[k], chosen[k]->start, sizeof window->from[k]);
    }
}

static int trait_of(const wp_law *law) {
    if (law->traits & WP_LAW_GAUSSIAN)
        return SQUARED_STEP;
    return strcmp(law->name, "heavy") == 0 || strcmp(law->name, "student") == 0 ? ROOT_STEP : STEP;
}

/* Candidates overlap where there would be too few to choose from. They then favour the plane's middle, so its own
 * traits come from smaller cells that don't. */
bool wp_survey_choose(const wp_solving *s, size_t plane, wp_window *window) {
    static const size_t most_along[] = {1, MOST_CANDIDATES, 16, 6};
    *window = (wp_window){0};
    lay_out(&s->tiling, &s->reach, window);
    size_t along[RANK], cell[RANK];
    for (int axis = 0; axis < RANK; axis++) {
        const size_t n = s->tiling.length[axis], side = window->patch[axis];
        along[axis] = n == side ? 1 : wp_min_size((4 * n + side - 1) / side, most_along[cut_axes(&s->tiling)]);
        cell[axis] = wp_min_size(side, (n + along[axis] - 1) / wp_max_size(along[axis], 1));
    }
    candidate candidates[MOST_CANDIDATES] = {0}, cells[MOST_CANDIDATES] = {0};
    const bool overlap = wp_volume(cell) < wp_volume(window->patch);
    if (!measure_boxes(s, plane, along, window->patch, candidates) ||
        (overlap && !measure_boxes(s, plane, along, cell, cells)))
        return false;
    standardise(candidates, overlap ? cells : candidates, wp_volume(along), trait_of(s->assumptions.priors[0].law));
    pick(candidates, wp_volume(along), window);
    return true;
}
