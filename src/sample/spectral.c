#include "sample/spectral.h"

bool wp_spectral_applies(const wp_problem *problem) {
    return wp_problem_circulant(problem) && !problem->model.guess && wp_count_parameters(problem, WP_TIED) == 0 &&
           wp_count_parameters(problem, WP_LEARNED) <= WP_MAX_DIMENSIONS;
}

/* A float's leading bits number the pools: 64 to an octave. */
enum { POOL_SHIFT = 17, POOLS = 1 << (31 - POOL_SHIFT), CHUNK = 1024 };

/* Fewer frequencies than this are quicker to go through than their pools. */
enum { LEAST_POOLED = 1 << 13 };

static void pool_chunk(wp_spectral *s, size_t first, size_t n) {
    const wp_problem *problem = s->space.problem;
    const wp_fft *fft = problem->model.fft;
    const float *const sources[] = {problem->terms[0].power, problem->terms[1].power, fft->multiplicity, s->gain,
                                    s->gain + fft->bins};
    float host[WP_COUNT(sources)][CHUNK], ratio[CHUNK], power[CHUNK];
    for (size_t k = 0; k < WP_COUNT(sources); k++)
        s->space.stream->backend->download(s->space.stream, host[k], sources[k] + first, n * sizeof(float));
    for (size_t i = 0; i < n; i++) {
        ratio[i] = wp_min(fabsf(host[0][i]) / (host[1][i] + WP_TINY), 1e30F);
        power[i] = host[2][i] * (host[3][i] * host[3][i] + host[4][i] * host[4][i]);
    }
    for (size_t i = 0; i < n; i++) {
        wp_spectral_pool *pool = &s->pools[(wp_bits(ratio[i]) & INT32_MAX) >> POOL_SHIFT];
        pool->count += host[2][i];
        pool->ratio += (double)host[2][i] * ratio[i];
        pool->power += power[i];
        pool->power_ratio += (double)power[i] * ratio[i];
    }
}

/* The data's spectrum comes in `gain`. */
static void pool_frequencies(wp_spectral *s) {
    const size_t bins = s->space.problem->model.fft->bins;
    for (size_t first = 0; first < bins; first += CHUNK)
        pool_chunk(s, first, wp_min_size(CHUNK, bins - first));
    for (const wp_spectral_pool *p = s->pools; p < s->pools + POOLS; p++)
        if (p->count > 0)
            s->pools[s->pool_count++] =
                (wp_spectral_pool){p->count, p->ratio / p->count, p->power / (double)s->space.problem->size,
                                   p->power > 0 ? p->power_ratio / p->power : 0};
}

static bool measure_data(wp_scope *scope, wp_spectral *s) {
    const wp_stream *stream = s->space.stream;
    const wp_problem *problem = s->space.problem;
    const wp_fft *fft = problem->model.fft;
    stream->backend->fft->forward(fft, stream->threads, problem->terms[0].offset, s->gain, s->space.work);
    if (problem->prior_count == 1 && fft->bins >= LEAST_POOLED) {
        if ((s->pools = WP_NEW(scope, wp_spectral_pool, POOLS)))
            pool_frequencies(s);
    } else if ((s->data_power = wp_array_new(scope, stream, fft->bins))) {
        wp_add_power(stream, fft, 1 / (double)problem->size, s->gain, s->data_power);
        wp_multiply(stream, fft->bins, fft->multiplicity, s->data_power, s->data_power);
    }
    return wp_scope_ok(scope);
}

bool wp_spectral_init(wp_scope *scope, wp_spectral *s, const wp_problem *problem, const wp_stream *stream) {
    const wp_fft *fft = problem->model.fft;
    const wp_term *data = &problem->terms[0];
    *s = (wp_spectral){.transfer = data->op->transfer(data->op, scope, stream, fft),
                       .precision = wp_array_unset(scope, stream, fft->bins),
                       .gain = wp_array_unset(scope, stream, 2 * fft->bins)};
    for (size_t i = 0; i < problem->parameter_count; i++)
        if (problem->parameters[i].standing == WP_LEARNED)
            s->learned[s->learned_count++] = i;
    return wp_workspace_init(scope, &s->space, problem, stream) && wp_scope_ok(scope) &&
           (!s->learned_count || measure_data(scope, s));
}

static void set_values(wp_spectral *s, const double *point) {
    for (size_t i = 0; i < s->learned_count; i++)
        wp_set_value(&s->space, s->learned[i], exp(point[i]));
}

/* The priors' part of Q's spectrum goes to `gain`. */
void wp_spectral_set(wp_spectral *s, const double *point) {
    const wp_problem *problem = s->space.problem;
    const size_t bins = problem->model.fft->bins;
    set_values(s, point);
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

/* The same, but for a constant. */
static double pooled_energy(void *context, const double *point) {
    wp_spectral *s = context;
    set_values(s, point);
    const double data = wp_term_factor(&s->space, 0), prior = wp_term_factor(&s->space, 1);
    double sum = 0;
    for (const wp_spectral_pool *p = s->pools; p < s->pools + s->pool_count; p++)
        sum += p->count * log(prior + data * p->ratio) + p->power * data * prior / (prior + data * p->power_ratio);
    return sum / 2 + wp_log_constant(&s->space);
}

wp_density wp_spectral_density(wp_spectral *s, double *start) {
    wp_density density = {s->learned_count, .energy = s->pools ? pooled_energy : energy, .context = s};
    for (size_t i = 0; i < s->learned_count; i++) {
        const wp_parameter *p = &s->space.problem->parameters[s->learned[i]];
        density.low[i] = log(p->least);
        density.high[i] = log(p->most);
        start[i] = log(p->value);
    }
    return density;
}

void wp_spectral_find_peak(wp_spectral *s, double *peak) {
    const wp_density density = wp_spectral_density(s, peak);
    if (s->learned_count)
        wp_find_peak(&density, peak);
    set_values(s, peak);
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
