#include "backend/cpu/fft/plan.h"

enum { CACHE_LINE = 16 }; /* floats */

size_t wp_fft_good_size(size_t n, bool last) {
    return last && n > 48 ? CACHE_LINE * wp_line_good_size((n + CACHE_LINE - 1) / CACHE_LINE) : wp_line_good_size(n);
}

static size_t strip_count(size_t width) {
    return (width + ELEMENT - 1) / ELEMENT;
}

static size_t band_count(size_t height) {
    return height / 2 / WP_LANES + 1;
}

static float fold_cost(size_t height, size_t width) {
    float strips = (float)strip_count(width), bands = (float)band_count(height);
    float transposes = strips * bands * 8 * WP_LANES, twiddles = bands * 3 * (float)width;
    return strips * wp_line_cost(height) + transposes + twiddles + bands * wp_line_cost(width);
}

static size_t best_fold_width(size_t size) {
    size_t best = 1;
    float least = INFINITY;
    for (size_t factor = 1; factor * factor <= size; factor++) {
        size_t widths[] = {factor, size / factor};
        for (size_t i = 0; i < 2 && size % factor == 0; i++) {
            float cost = fold_cost(size / widths[i], widths[i]);
            if (cost < least) {
                least = cost;
                best = widths[i];
            }
        }
    }
    return best;
}

static bool add_fold_twiddles(wp_scope *scope, fft_plan *plan) {
    float *twiddles = WP_NEW(scope, float, plan->bands * plan->width * ELEMENT);
    if (!twiddles)
        return false;
    for (size_t frequency = 0; frequency <= plan->height / 2; frequency++) {
        float *lane = twiddles + frequency / WP_LANES * plan->width * ELEMENT + frequency % WP_LANES;
        for (size_t column = 0; column < plan->width; column++) {
            phasor w = root_of_unity(frequency * column, plan->height * plan->width);
            lane[column * ELEMENT] = w.re;
            lane[column * ELEMENT + WP_LANES] = w.im;
        }
    }
    plan->fold_twiddles = twiddles;
    return true;
}

static bool add_bands(wp_scope *scope, fft_plan *plan) {
    size_t height = plan->height, band_bins = plan->width * plan->depth * WP_LANES;
    plan->fft.bins = wp_round_up(plan->bands * band_bins, CACHE_LINE);
    band_map *maps = WP_NEW(scope, band_map, plan->bands);
    float *multiplicity = WP_NEW(scope, float, plan->fft.bins);
    if (!maps || !multiplicity)
        return false;
    for (size_t band = 0; band < plan->bands; band++) {
        wp_vector weights = {0};
        for (int lane = 0; lane < WP_LANES; lane++) {
            size_t frequency = band * WP_LANES + lane, mirror = frequency ? height - frequency : 0;
            bool stored = frequency <= height / 2;
            maps[band].direct[lane] = ELEMENT * (stored ? wp_line_position(&plan->down, frequency) : height);
            maps[band].mirror[lane] = ELEMENT * (stored ? wp_line_position(&plan->down, mirror) : height);
            maps[band].is_complex[lane] = frequency != mirror;
            weights[lane] = stored ? 1 + maps[band].is_complex[lane] : 0;
        }
        for (size_t bin = 0; bin < band_bins; bin += WP_LANES)
            wp_store(multiplicity + band * band_bins + bin, weights);
    }
    plan->maps = maps;
    plan->fft.multiplicity = multiplicity;
    return true;
}

static void lay_out_work(fft_plan *plan, int threads) {
    /* Odd numbers of elements keep a strided walk from landing in a few cache sets. */
    plan->band_stride = (plan->width | 1) * ELEMENT;
    plan->slab_stride = (plan->bands * (plan->width | 1) | 1) * ELEMENT;
    size_t room = wp_max_size(plan->down.room + 1, wp_max_size(plan->along.room, plan->across.room));
    plan->tile_size = wp_round_up(room * ELEMENT, CACHE_LINE);
    plan->fft.work = wp_round_up(plan->depth * plan->slab_stride, CACHE_LINE) + (size_t)threads * plan->tile_size;
}

const wp_fft *wp_fft_plan(wp_scope *scope, const wp_shape *shape, int threads) {
    size_t extents[WP_MAX_RANK + 3] = {1, 1, 1}, size = wp_shape_size(shape);
    int rank = 0;
    for (int axis = shape->rank - 1; axis >= 0; axis--)
        if (shape->n[axis] != 1)
            extents[rank++] = shape->n[axis];
    if (rank > 3 || size == 0 || size > (size_t)1 << 40) {
        wp_fail(scope->error, "no Fourier transform of shape %s: it takes 1 to 2^40 values along at most three axes",
                wp_shape_text(shape).text);
        return NULL;
    }
    fft_plan *plan = WP_NEW(scope, fft_plan, 1);
    if (!plan)
        return NULL;
    plan->fft.shape = *shape;
    plan->width = rank == 1 ? best_fold_width(size) : extents[0];
    plan->depth = extents[2];
    plan->height = size / plan->width / plan->depth;
    plan->strips = strip_count(plan->width);
    plan->bands = band_count(plan->height);
    if (!wp_line_plan(scope, plan->height, &plan->down) || !wp_line_plan(scope, plan->width, &plan->along) ||
        !wp_line_plan(scope, plan->depth, &plan->across) || !add_bands(scope, plan) ||
        (rank == 1 && !add_fold_twiddles(scope, plan)))
        return NULL;
    lay_out_work(plan, threads);
    return &plan->fft;
}
