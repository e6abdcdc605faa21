#include "problem/precondition/blind.h"

#include "problem/precondition/preconditioner.h"

/* Of the typical diagonal of the data's precision. */
static const double UNSEEN = 0.2;

/* In pixels. A narrower strip is held well enough by its neighbours. */
static const double LEAST_WIDTH = 5;

static double filtered_square(const wp_workspace *space, const wp_operator *op, const float *x) {
    float *rows = space->work + op->work;
    op->forward(op, space->stream, x, rows, space->work);
    return wp_dot(space->stream, op->rows, rows, rows);
}

/* Blurring the mask over a sixth of its width leaves 1/2 at the rim and nearly 1 in the middle. */
static bool shape_bump(wp_scope *scope, wp_scope *local, const wp_workspace *space, const float *mask,
                       wp_blind_spot *blind) {
    const wp_stream *stream = space->stream;
    const wp_model *model = &space->problem->model;
    const size_t n = space->problem->grid_size;
    const double area = wp_sum(stream, n, mask);
    const wp_filters *gradient = wp_filters_new(local, &model->grid, WP_EDGE_WRAP, (wp_filter_mix){.first = {1, 1, 1}});
    if (!gradient || area == 0)
        return gradient != NULL;
    const wp_pointwise squares = {WP_ENERGY, .parts = (size_t)gradient->stencil.filters, .part_size = n, .factor = 1};
    const double width = area / fmax(wp_operator_through(&gradient->op, stream, &squares, mask, NULL, NULL), 1);
    if (width < LEAST_WIDTH)
        return true;
    const float *gain = wp_smoothing_gain(local, stream, model->fft, width / 6);
    float *bump = blind->bump = wp_array_new(scope, stream, n);
    if (!gain || !bump)
        return false;
    wp_filter(stream, model->fft, mask, gain, bump, space->work);
    wp_apply(stream, n, WP_MAP_ADD, bump, -0.5, bump);
    stream->backend->multiply(stream, n, 2, mask, bump, NULL, bump);
    wp_apply(stream, n, WP_MAP_AT_LEAST, bump, 0, bump);
    return true;
}

bool wp_find_blind_spot(wp_scope *scope, const wp_workspace *space, wp_blind_spot *blind) {
    const wp_problem *problem = space->problem;
    const wp_term *data = &problem->terms[0];
    const size_t n = problem->grid_size;
    *blind = (wp_blind_spot){0};
    if (!data->diagonal)
        return true;
    wp_scope local = wp_scope_open(scope->error);
    float *mask = wp_array_new(&local, space->stream, n);
    if (mask) {
        wp_scale(space->stream, n, -1, data->diagonal, mask);
        wp_apply(space->stream, n, WP_MAP_ABOVE, mask, -UNSEEN * data->level * data->mean_power, mask);
        shape_bump(scope, &local, space, mask, blind);
    }
    wp_scope_close(&local);
    const double square = blind->bump && wp_scope_ok(scope) ? wp_dot(space->stream, n, blind->bump, blind->bump) : 0;
    for (size_t j = 1; square > 0 && j <= problem->prior_count; j++)
        blind->stiffness[j] = filtered_square(space, problem->terms[j].op, blind->bump) / square;
    if (square > 0) {
        wp_multiply(space->stream, n, blind->bump, data->diagonal, space->work);
        blind->seen = wp_dot(space->stream, n, blind->bump, space->work) / (square * data->level * data->mean_power);
    } else {
        blind->bump = NULL;
    }
    return wp_scope_ok(scope);
}
