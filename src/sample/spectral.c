#include "sample/spectral.h"

bool wp_spectral_applies(const wp_problem *problem) {
    size_t learned = 0;
    for (size_t i = 0; i < problem->parameter_count; i++) {
        if (problem->parameters[i].standing == WP_TIED)
            return false;
        learned += problem->parameters[i].standing == WP_LEARNED;
    }
    return wp_problem_circulant(problem) && !problem->model.guess && learned <= WP_MAX_DIMENSIONS;
}

bool wp_spectral_init(wp_scope *scope, wp_spectral *s, const wp_problem *problem, const wp_stream *stream) {
    const wp_fft *fft = problem->model.fft;
    const wp_term *data = &problem->terms[0];
    *s = (wp_spectral){.data_power = wp_array_new(scope, stream, fft->bins),
                       .precision = wp_array_new(scope, stream, fft->bins),
                       .gain = wp_array_new(scope, stream, 2 * fft->bins)};
    if (!wp_workspace_init(scope, &s->space, problem, stream) || !wp_scope_ok(scope))
        return false;
    for (size_t i = 0; i < problem->parameter_count; i++)
        if (problem->parameters[i].standing == WP_LEARNED)
            s->learned[s->learned_count++] = i;
    stream->backend->fft->forward(fft, stream->threads, data->offset, s->gain, s->space.work);
    wp_add_power(stream, fft, 1 / (double)problem->size, s->gain, s->data_power);
    wp_multiply(stream, fft->bins, fft->multiplicity, s->data_power, s->data_power);
    s->transfer = data->op->transfer(data->op, scope, stream, fft);
    return s->transfer != NULL;
}

/* The priors' part of Q's spectrum goes to `gain`. */
void wp_spectral_set(wp_spectral *s, const double *point) {
    const wp_problem *problem = s->space.problem;
    const size_t bins = problem->model.fft->bins;
    for (size_t i = 0; i < s->learned_count; i++)
        wp_set_value(&s->space, s->learned[i], exp(point[i]));
    for (size_t j = 1; j < problem->term_count; j++)
        wp_combine(s->space.stream, bins, wp_term_factor(&s->space, j), problem->terms[j].power, 1,
                   j > 1 ? s->gain : NULL, s->gain);
    wp_combine(s->space.stream, bins, wp_term_factor(&s->space, 0), problem->terms[0].power, 1, s->gain, s->precision);
}

/* log Z + (log det Q + y' inverse(the data's covariance) y) / 2 */
static double energy(void *context, const double *point) {
    wp_spectral *s = context;
    const wp_stream *stream = s->space.stream;
    const wp_fft *fft = s->space.problem->model.fft;
    if (wp_monitor_stopped(stream->monitor))
        return NAN;
    wp_spectral_set(s, point);
    float *scratch = s->gain + fft->bins;
    wp_apply(stream, fft->bins, WP_MAP_LOG, s->precision, 0, scratch);
    const double log_determinant = wp_dot(stream, fft->bins, scratch, fft->multiplicity);
    wp_apply(stream, fft->bins, WP_MAP_RECIPROCAL, s->precision, 1, scratch);
    wp_multiply(stream, fft->bins, s->gain, scratch, scratch);
    const double misfit = wp_term_factor(&s->space, 0) * wp_dot(stream, fft->bins, scratch, s->data_power);
    return (log_determinant + misfit) / 2 + wp_log_constant(&s->space);
}

wp_density wp_spectral_density(wp_spectral *s, double *start) {
    wp_density density = {s->learned_count, .energy = energy, .context = s};
    for (size_t i = 0; i < s->learned_count; i++) {
        const wp_parameter *p = &s->space.problem->parameters[s->learned[i]];
        density.low[i] = log(p->least);
        density.high[i] = log(p->most);
        start[i] = log(p->value);
    }
    return density;
}

/* The gain is applied to y in one go. Forming H' y first would leave rounding for 1 / Q to blow up. */
double wp_spectral_posterior(wp_spectral *s, float *mean) {
    const wp_stream *stream = s->space.stream;
    const wp_problem *problem = s->space.problem;
    const wp_fft *fft = problem->model.fft;
    const float factor = (float)wp_term_factor(&s->space, 0);
    float *real = s->gain, *imaginary = s->gain + fft->bins;
    wp_apply(stream, fft->bins, WP_MAP_RECIPROCAL, s->precision, 1, real);
    const double variance = wp_dot(stream, fft->bins, real, fft->multiplicity) / (double)problem->size;
    stream->backend->multiply(stream, fft->bins, factor, s->transfer + fft->bins, real, NULL, imaginary);
    stream->backend->multiply(stream, fft->bins, factor, s->transfer, real, NULL, real);
    stream->backend->fft->filter(fft, stream->threads, problem->terms[0].offset, real, imaginary, -1, mean,
                                 s->space.work);
    return variance;
}
