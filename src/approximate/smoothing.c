#include "approximate/smoothing.h"

#include "backend/descent.h"

/* Band k ends at the low-pass filter (1 + width_k P)^-2, where P is the gradient's power. */
static const double WIDTHS[] = {0.25, 1, 4, 16};

static void log_ratio(const wp_gaussian *gaussian, const float *squares, double count, float *out) {
    const wp_stream *stream = gaussian->space->stream;
    const size_t n = gaussian->space->problem->grid_size;
    stream->backend->multiply(stream, n, (float)(1 / count), squares, gaussian->curvature.diagonal, NULL, out);
    wp_apply(stream, n, WP_MAP_LOG, out, 0, out);
}

/* The spectra of the halves' sum and of their difference, as powers per bin. */
static bool measure_halves(wp_scope *scope, const wp_gaussian *gaussian, float *const squares[2], size_t count,
                           float *total, float *noise) {
    const wp_stream *stream = gaussian->space->stream;
    const wp_fft *fft = gaussian->space->problem->model.fft;
    const size_t n = gaussian->space->problem->grid_size;
    float *first = wp_array_new(scope, stream, n), *second = wp_array_new(scope, stream, n);
    float *spectrum = wp_array_new(scope, stream, 2 * fft->bins);
    if (!wp_scope_ok(scope))
        return false;
    log_ratio(gaussian, squares[0], (double)count / 2, first);
    log_ratio(gaussian, squares[1], (double)count / 2, second);
    wp_add(stream, n, 1, second, first);
    wp_combine(stream, n, 1, first, -2, second, second);
    for (int i = 0; i < 2; i++) {
        float *power = i ? noise : total;
        stream->backend->fft->forward(fft, stream->threads, i ? second : first, spectrum, gaussian->space->work);
        wp_add_power(stream, fft, 1, spectrum, power);
        wp_multiply(stream, fft->bins, fft->multiplicity, power, power);
    }
    return true;
}

static const float *agreed_gain(wp_scope *scope, const wp_gaussian *gaussian, float *const squares[2], size_t count) {
    const wp_stream *stream = gaussian->space->stream;
    const wp_model *model = &gaussian->space->problem->model;
    const size_t bins = model->fft->bins;
    const wp_filters *gradient = wp_filters_new(scope, &model->grid, WP_EDGE_WRAP, (wp_filter_mix){.first = {1, 1, 1}});
    const float *roughness = gradient ? gradient->op.power(&gradient->op, scope, stream, model->fft) : NULL;
    float *total = wp_array_new(scope, stream, bins), *noise = wp_array_new(scope, stream, bins);
    float *gain = wp_array_new(scope, stream, bins), *band = wp_array_new(scope, stream, bins);
    float *low_pass = wp_array_new(scope, stream, bins), *weight = wp_array_new(scope, stream, bins);
    if (!wp_scope_ok(scope) || !measure_halves(scope, gaussian, squares, count, total, noise))
        return NULL;
    wp_fill(stream, bins, 1, low_pass);
    for (size_t k = 0; k < WP_COUNT(WIDTHS); k++) {
        wp_copy(stream, bins, low_pass, band);
        wp_scale(stream, bins, WIDTHS[k], roughness, low_pass);
        wp_apply(stream, bins, WP_MAP_ADD, low_pass, 1, low_pass);
        wp_apply(stream, bins, WP_MAP_POWER, low_pass, -2, low_pass);
        wp_add(stream, bins, -1, low_pass, band);
        wp_multiply(stream, bins, band, band, weight);
        const double signal = 1 - wp_dot(stream, bins, weight, noise) / (wp_dot(stream, bins, weight, total) + WP_TINY);
        wp_add(stream, bins, fmax(signal, 0), band, gain);
    }
    wp_add(stream, bins, 1, low_pass, gain);
    return gain;
}

bool wp_pool_variances(wp_error *error, const wp_gaussian *gaussian, float *const squares[2], size_t count) {
    const wp_workspace *space = gaussian->space;
    const wp_stream *stream = space->stream;
    const size_t n = space->problem->grid_size;
    wp_scope local = wp_scope_open(error);
    const float *gain = agreed_gain(&local, gaussian, squares, count);
    float *variance = squares[0], *smooth = squares[1], *rough = wp_array_new(&local, stream, n);
    if (gain && rough) {
        wp_combine(stream, space->problem->size, 1 / (double)count, squares[0], 1 / (double)count, squares[1],
                   variance);
        log_ratio(gaussian, variance, 1, rough);
        wp_filter(stream, space->problem->model.fft, rough, gain, smooth, space->work);
        wp_add(stream, n, -1, rough, smooth);
        /* The logarithm of a sample variance falls short by 1 / count. */
        wp_apply(stream, n, WP_MAP_ADD, smooth, 1 / (double)count, smooth);
        stream->backend->descent->grow(stream, n, smooth, variance);
    }
    wp_scope_close(&local);
    return error->status == WP_OK;
}
