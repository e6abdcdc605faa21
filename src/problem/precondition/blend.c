#include "problem/precondition/blend.h"

enum { BISECTIONS = 8 };

/* Measured. The weights are averaged to this power and over this many pixels: a window that is rougher, or that opens
 * on to stiff neighbours, costs more steps than it saves. */
static const double POWER = 0.35, REACH = 1;

/* The least m, relative to the typical; and the share of the places whose ratios may lie beyond each outer circulant.
 */
static const double LEAST_SEEN = 1e-3, OUTLYING = 0.01, WIDEST_LOG_RATIO = 20;

bool wp_blend_init(wp_scope *scope, wp_blend *blend, const wp_workspace *space) {
    const wp_model *model = &space->problem->model;
    for (int k = 0; k < WP_BLENDED; k++)
        blend->gains[k] = wp_array_new(scope, space->stream, model->fft->bins);
    blend->smoothing = wp_smoothing_gain(scope, space->stream, model->fft, REACH);
    return wp_scope_ok(scope);
}

/* Turns a diagonal into its local mean, relative to `typical`. */
static void smooth_weights(const wp_blend *blend, const wp_workspace *space, double typical, double least,
                           float *diagonal) {
    const wp_stream *stream = space->stream;
    const size_t n = space->problem->grid_size;
    wp_scale(stream, n, 1 / typical, diagonal, diagonal);
    wp_apply(stream, n, WP_MAP_AT_LEAST, diagonal, least, diagonal);
    wp_apply(stream, n, WP_MAP_POWER, diagonal, POWER, diagonal);
    wp_filter(stream, space->problem->model.fft, diagonal, blend->smoothing, diagonal, space->work);
    wp_apply(stream, n, WP_MAP_AT_LEAST, diagonal, pow(least, POWER), diagonal);
    wp_apply(stream, n, WP_MAP_POWER, diagonal, 1 / POWER, diagonal);
}

/* The level that this share of the values is above. */
static double level_under(const wp_workspace *space, const float *values, double share, float *scratch) {
    const size_t n = space->problem->grid_size;
    double level = 0;
    for (int step = 1; step <= BISECTIONS; step++) {
        wp_apply(space->stream, n, WP_MAP_ABOVE, values, level, scratch);
        level += ldexp(wp_sum(space->stream, n, scratch) > share * (double)n ? 1 : -1, -step) * WIDEST_LOG_RATIO;
    }
    return level;
}

void wp_blend_set_gains(wp_blend *blend, const wp_workspace *space, const double *levels) {
    for (int k = 0; k < WP_BLENDED; k++) {
        double tilted[WP_MAX_TERMS];
        for (size_t j = 0; j < space->problem->term_count; j++)
            tilted[j] = levels[j] * exp((j ? 0.5 : -0.5) * blend->log_ratios[k]);
        wp_circulant_spectrum(space, tilted, 0, blend->gains[k]);
        wp_apply(space->stream, space->problem->model.fft->bins, WP_MAP_RECIPROCAL, blend->gains[k], 1,
                 blend->gains[k]);
    }
}

void wp_blend_fit(wp_blend *blend, const wp_workspace *space, const double *levels) {
    const wp_stream *stream = space->stream;
    const size_t n = space->problem->grid_size;
    float *low = blend->windows[0], *middle = blend->windows[1], *high = blend->windows[2], *factor = space->work;
    const double data = levels[0] * wp_term_factor(space, 0) * space->problem->terms[0].mean_power;
    double priors[WP_MAX_TERMS];
    memcpy(priors, levels, sizeof priors);
    priors[0] = 0;
    smooth_weights(blend, space, data, LEAST_SEEN, low);
    smooth_weights(blend, space, wp_circulant_diagonal(space, priors), exp(-WIDEST_LOG_RATIO), middle);
    wp_multiply(stream, n, low, middle, factor);
    wp_apply(stream, n, WP_MAP_POWER, factor, -0.5, factor);
    wp_apply(stream, n, WP_MAP_RECIPROCAL, low, 1, low);
    wp_multiply(stream, n, low, middle, middle);
    wp_apply(stream, n, WP_MAP_LOG, middle, 0, middle);

    const double first = level_under(space, middle, 1 - OUTLYING, low),
                 last = level_under(space, middle, OUTLYING, low);
    const double centre = (first + last) / 2, spacing = fmax((last - first) / 2, 0.5);
    /* The squared windows are tents over the ratio's logarithm, which add up to 1, times (m w)^(-1/2). */
    wp_apply(stream, n, WP_MAP_ADD, middle, -centre, middle);
    for (int way = -1; way <= 1; way += 2) {
        float *outer = way < 0 ? low : high;
        wp_scale(stream, n, way / spacing, middle, outer);
        wp_apply(stream, n, WP_MAP_AT_LEAST, outer, 0, outer);
        wp_apply(stream, n, WP_MAP_AT_MOST, outer, 1, outer);
    }
    wp_combine(stream, n, -1, low, -1, high, middle);
    wp_apply(stream, n, WP_MAP_ADD, middle, 1, middle);
    for (int k = 0; k < WP_BLENDED; k++) {
        wp_multiply(stream, n, factor, blend->windows[k], blend->windows[k]);
        wp_apply(stream, n, WP_MAP_ROOT, blend->windows[k], 0, blend->windows[k]);
        blend->log_ratios[k] = centre + (k - 1) * spacing;
    }
    wp_blend_set_gains(blend, space, levels);
}

void wp_blend_draw(const wp_blend *blend, const wp_workspace *space, wp_random *random, float *v, float *scratch) {
    const wp_stream *stream = space->stream;
    const wp_fft *fft = space->problem->model.fft;
    const size_t n = space->problem->grid_size;
    float *part = space->work + fft->work;
    for (int k = 0; k < WP_BLENDED; k++) {
        wp_white_noise(stream, n, random, part);
        wp_apply(stream, fft->bins, WP_MAP_ROOT, blend->gains[k], 0, scratch);
        wp_filter(stream, fft, part, scratch, part, space->work);
        stream->backend->multiply(stream, n, 1, blend->windows[k], part, k ? v : NULL, v);
    }
}

double wp_blend_precondition(const wp_blend *blend, const wp_workspace *space, const float *r, float *z) {
    const wp_stream *stream = space->stream;
    const wp_fft *fft = space->problem->model.fft;
    const size_t n = space->problem->grid_size;
    float *part = space->work + fft->work;
    for (int k = 0; k < WP_BLENDED; k++) {
        wp_multiply(stream, n, blend->windows[k], r, part);
        wp_filter(stream, fft, part, blend->gains[k], part, space->work);
        stream->backend->multiply(stream, n, 1, blend->windows[k], part, k ? z : NULL, z);
    }
    return wp_dot(stream, n, r, z);
}
