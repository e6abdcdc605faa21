#include "problem/precondition/preconditioner.h"

/* Relative to the mean: keeps a frequency or an unknown that nothing seems to hold from taking over. */
static const double FLOOR = 1e-14;

/* Measured. The full square root would be right if the priors were all there is to Q, but it upsets the frequencies
 * that the data hold; and Jacobi's term in full counts twice what C already has. */
static const double EVENING = 0.25, MOST_EVENED = 16, JACOBI_SHARE = 0.25;

float *wp_smoothing_gain(wp_scope *scope, const wp_stream *stream, const wp_fft *fft, double width) {
    const wp_filters *gradient = wp_filters_new(scope, &fft->shape, WP_EDGE_WRAP, (wp_filter_mix){.first = {1, 1, 1}});
    float *gain = gradient ? (float *)gradient->op.power(&gradient->op, scope, stream, fft) : NULL;
    if (!gain)
        return NULL;
    wp_scale(stream, fft->bins, width * width / 8, gain, gain);
    wp_apply(stream, fft->bins, WP_MAP_ADD, gain, 1, gain);
    wp_apply(stream, fft->bins, WP_MAP_POWER, gain, -4, gain);
    return gain;
}

bool wp_preconditioner_init(wp_scope *scope, wp_preconditioner *p, const wp_workspace *space) {
    const size_t bins = space->problem->model.fft->bins, size = space->problem->size;
    *p = (wp_preconditioner){.gain = wp_array_new(scope, space->stream, bins),
                             .scaling = wp_array_new(scope, space->stream, size),
                             .extra = wp_array_new(scope, space->stream, size)};
    return wp_scope_ok(scope);
}

double wp_circulant_diagonal(const wp_workspace *space, const double *levels) {
    double mean = 0;
    for (size_t j = 0; j < space->problem->term_count; j++)
        mean += levels[j] * wp_term_factor(space, j) * space->problem->terms[j].mean_power;
    return mean;
}

double wp_circulant_spectrum(const wp_workspace *space, const double *levels, double ridge, float *spectrum) {
    const wp_problem *problem = space->problem;
    const size_t bins = problem->model.fft->bins;
    const double mean = ridge + wp_circulant_diagonal(space, levels);
    wp_fill(space->stream, bins, ridge + FLOOR * mean, spectrum);
    for (size_t j = 0; j < problem->term_count; j++)
        wp_add(space->stream, bins, levels[j] * wp_term_factor(space, j), problem->terms[j].power, spectrum);
    return mean;
}

void wp_preconditioner_set_spectrum(wp_preconditioner *p, const wp_workspace *space, const double *levels,
                                    double ridge) {
    p->diagonal = wp_circulant_spectrum(space, levels, ridge, p->gain);
    wp_apply(space->stream, space->problem->model.fft->bins, WP_MAP_RECIPROCAL, p->gain, 1, p->gain);
}

void wp_preconditioner_set_local(wp_preconditioner *p, const wp_workspace *space, const wp_curvature *curvature) {
    const wp_stream *stream = space->stream;
    const size_t n = space->problem->size, grid = space->problem->grid_size;
    p->local = curvature->varies || n > grid;
    if (!p->local)
        return;
    wp_apply(stream, n, WP_MAP_AT_LEAST, curvature->diagonal, FLOOR * p->diagonal, p->extra);
    wp_apply(stream, n, WP_MAP_RECIPROCAL, p->extra, p->diagonal, p->extra);
    wp_apply(stream, grid, WP_MAP_AT_MOST, p->extra, MOST_EVENED, p->scaling);
    wp_apply(stream, grid, WP_MAP_POWER, p->scaling, EVENING, p->scaling);
    wp_fill(stream, n - grid, 0, p->scaling + grid);
    wp_add_product(stream, n, -1, p->scaling, p->scaling, p->extra);
    wp_apply(stream, n, WP_MAP_AT_LEAST, p->extra, 0, p->extra);
    wp_scale(stream, grid, JACOBI_SHARE / p->diagonal, p->extra, p->extra);
    wp_scale(stream, n - grid, 1 / p->diagonal, p->extra + grid, p->extra + grid);
}

double wp_precondition(const wp_preconditioner *p, const wp_workspace *space, const float *r, float *z) {
    const wp_stream *stream = space->stream;
    const size_t n = space->problem->size;
    if (p->local)
        wp_multiply(stream, n, p->scaling, r, z);
    wp_filter(stream, space->problem->model.fft, p->local ? z : r, p->gain, z, space->work);
    return p->local ? stream->backend->rescale(stream, n, p->scaling, p->extra, r, z) : wp_dot(stream, n, r, z);
}

void wp_preconditioner_draw(const wp_preconditioner *p, const wp_workspace *space, wp_random *random, float *v,
                            float *scratch) {
    const wp_stream *stream = space->stream;
    const wp_fft *fft = space->problem->model.fft;
    const size_t n = space->problem->size;
    wp_white_noise(stream, n, random, v);
    wp_apply(stream, fft->bins, WP_MAP_ROOT, p->gain, 0, scratch);
    wp_filter(stream, fft, v, scratch, v, space->work);
    if (p->local) {
        wp_white_noise(stream, n, random, space->work);
        wp_apply(stream, n, WP_MAP_ROOT, p->extra, 0, scratch);
        stream->backend->rescale(stream, n, p->scaling, scratch, space->work, v);
    }
}
