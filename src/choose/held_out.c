#include "choose/held_out.h"

#include "sample/diagnostics.h"

static const double GREATEST_LOSS = 100;

static double fold_edge(int fold) {
    return fold == 0 ? -INFINITY : fold == WP_FOLDS ? INFINITY : wp_normal_quantile((double)fold / WP_FOLDS);
}

bool wp_hold_out(wp_scope *scope, const wp_stream *stream, const wp_problem *problem, int fold, wp_held_out *held) {
    const wp_term *data = &problem->terms[0];
    const size_t n = data->op->rows;
    float *kept = wp_array_new(scope, stream, n);
    *held = (wp_held_out){*problem, .weights = wp_array_new(scope, stream, n)};
    if (!wp_workspace_init(scope, &held->space, problem, stream) || !wp_scope_ok(scope))
        return false;
    wp_white_noise(stream, n, &(wp_random){.lane = UINT32_MAX}, kept);
    wp_apply(stream, n, WP_MAP_ABOVE, kept, fold_edge(fold), held->weights);
    wp_apply(stream, n, WP_MAP_ABOVE, kept, fold_edge(fold + 1), kept);
    wp_add(stream, n, -1, kept, held->weights);
    wp_fill(stream, n, 1, kept);
    wp_add(stream, n, -1, held->weights, kept);
    if (data->precision) {
        wp_multiply(stream, n, data->precision, kept, kept);
        wp_multiply(stream, n, data->precision, held->weights, held->weights);
    }
    if (!wp_term_set_precision(scope, stream, &held->training, &held->training.terms[0], kept))
        return false;
    held->count = data->count - held->training.terms[0].count;
    if (held->training.parameters[0].exponent != 0)
        held->training.parameters[0].exponent = held->training.terms[0].count;
    return true;
}

void wp_held_out_losses(const wp_held_out *held, const float *x, float *losses) {
    const wp_workspace *space = &held->space;
    const wp_stream *stream = space->stream;
    const wp_term *data = &space->problem->terms[0];
    const size_t n = data->op->rows;
    float *weights = space->work + data->op->work;
    data->op->forward(data->op, stream, x, losses, space->work);
    /* The stiffness is 1 / variance for Gaussian and Poisson data, and tempers the outliers of a robust law. */
    wp_pointwise job = wp_term_job(space, 0, WP_STIFFNESS);
    job.precision = held->weights;
    job.out_precision = weights;
    stream->backend->pointwise(stream, &job, n, losses);
    wp_add(stream, n, -1, data->offset, losses);
    stream->backend->multiply(stream, n, job.factor, losses, losses, NULL, losses);
    wp_multiply(stream, n, weights, losses, losses);
    wp_apply(stream, n, WP_MAP_AT_MOST, losses, GREATEST_LOSS, losses);
}

wp_estimate wp_mean_gain(const wp_stream *stream, size_t n, double count, const float *first, float *second) {
    wp_combine(stream, n, 1, first, -1, second, second);
    wp_estimate gain = wp_point_estimate(wp_sum(stream, n, second) / count);
    gain.std = sqrt(fmax(wp_dot(stream, n, second, second) / count - gain.mean * gain.mean, 0) / count);
    return gain;
}
