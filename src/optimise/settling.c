#include "optimise/settling.h"

enum { LEAST_WINDOW = 6, LEAST_CLOCK = 40 };

/* Relative to x: no more can be asked of float32. */
static const double ROUNDING = 1e-6;

double wp_noise_level(const wp_workspace *space) {
    const wp_term *data = &space->problem->terms[0];
    if (!(data->law->traits & WP_LAW_COUNTS))
        return space->values[0] / sqrt(data->level);
    return sqrt(space->values[0] * wp_sum(space->stream, data->op->rows, data->offset) / data->count);
}

bool wp_settling_init(wp_scope *scope, wp_settling *s, const wp_workspace *space) {
    const wp_problem *problem = space->problem;
    const size_t shown = wp_shape_size(&problem->model.view.shape);
    *s = (wp_settling){space, .change = wp_array_new(scope, space->stream, problem->size),
                       .mark = wp_array_new(scope, space->stream, problem->size),
                       .view = shown < problem->grid_size ? wp_array_new(scope, space->stream, shown) : NULL};
    return wp_scope_ok(scope);
}

void wp_settling_start(wp_settling *s, wp_goal goal, const float *x) {
    wp_copy(s->space->stream, s->space->problem->size, x, s->mark);
    s->goal = goal;
    s->marked = s->window = 0;
    s->clock = s->span = s->speed = s->decay = 0;
    s->pace = 1;
}

bool wp_settling_due(const wp_settling *s, size_t iterations) {
    return iterations >= s->marked + wp_max_size(LEAST_WINDOW, s->marked / 5);
}

/* The mean and the mean square of the reported part. */
static void moments(const wp_settling *s, const float *x, double *mean, double *square) {
    const wp_model *model = &s->space->problem->model;
    const wp_stream *stream = s->space->stream;
    const size_t n = wp_shape_size(&model->view.shape);
    if (s->view)
        stream->backend->crop(stream, &model->grid, &model->view, NULL, x, s->view);
    x = s->view ? s->view : x;
    *mean = wp_sum(stream, n, x) / (double)n;
    *square = wp_dot(stream, n, x, x) / (double)n;
}

bool wp_settled(wp_settling *s, size_t iterations, const float *x) {
    const wp_stream *stream = s->space->stream;
    const size_t n = s->space->problem->size, window = iterations - s->marked;
    double mean, square, moved;
    wp_combine(stream, n, 1, x, -1, s->mark, s->change);
    wp_copy(stream, n, x, s->mark);
    moments(s, s->change, &mean, &moved);
    moments(s, x, &mean, &square);
    moved = sqrt(moved);

    const double noise = wp_noise_level(s->space), spread = sqrt(fmax(square - mean * mean, 0));
    const double span = (double)window * s->pace, speed = moved / span, rounding = ROUNDING * sqrt(square);
    const double decay = s->window ? 2 * log(s->speed / speed) / (span + s->span) : 0;
    s->clock = fmin(s->clock + span, 2 * s->pace * (double)iterations);
    /* One window's fall may be a passing one. And a speed that does not fall is given twice the time so far. */
    const double slowest = 0.5 / fmax(s->clock, LEAST_CLOCK * s->pace);
    const double left = moved / fmin(expm1(span * fmax(fmin(decay, s->decay), slowest)), 1);
    s->allowed = fmax(s->goal.tolerance * fmin(fmax(spread, noise / 100), fmax(100 * noise, spread / 30)), rounding);
    s->marked = iterations;
    s->window = window;
    s->span = span;
    s->speed = speed;
    s->decay = decay;
    wp_monitor_update(stream->monitor, "descending", 0, -1);
    return left <= s->allowed || moved <= rounding / 4;
}
