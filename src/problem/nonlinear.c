#include "problem/nonlinear.h"

#include "problem/assemble/assemble.h"

/* F's own work space, then x in the user's units, then the rows. */
size_t wp_model_work(const wp_problem *problem) {
    const wp_operator *op = problem->model.op;
    return op->nonlinear->work + wp_padded(op->columns) + wp_padded(op->rows);
}

static float *users_x(const wp_workspace *space) {
    return space->model_work + space->problem->model.op->nonlinear->work;
}

static float *spare_rows(const wp_workspace *space) {
    return users_x(space) + wp_padded(space->problem->size);
}

static const float *to_users_units(const wp_workspace *space, const float *x) {
    wp_scale(space->stream, space->problem->size, space->problem->unit, x, users_x(space));
    return users_x(space);
}

static bool to_problems_units(const wp_workspace *space, float *rows) {
    const size_t n = space->problem->model.op->rows;
    wp_scale(space->stream, n, 1 / space->problem->unit, rows, rows);
    return isfinite(wp_sum(space->stream, n, rows));
}

bool wp_model_value(const wp_workspace *space, const float *x, float *rows) {
    const wp_operator *op = space->problem->model.op;
    return op->nonlinear->value(op, space->stream, to_users_units(space, x), rows, space->model_work) &&
           to_problems_units(space, rows);
}

double wp_model_through(const wp_workspace *space, wp_pointwise job, const float *x, float *out) {
    const wp_operator *op = space->problem->model.op;
    float *rows = spare_rows(space);
    if (!wp_model_value(space, x, rows))
        return INFINITY;
    job.offset = space->problem->measured;
    const double energy = space->stream->backend->pointwise(space->stream, &job, op->rows, rows);
    return !out || op->nonlinear->pull_back(op, space->stream, users_x(space), rows, out, space->model_work) ? energy
                                                                                                             : INFINITY;
}

bool wp_linearise(const wp_workspace *space, const float *x, size_t stages) {
    const wp_problem *problem = space->problem;
    const wp_operator *op = problem->model.op;
    float *rows = spare_rows(space), *offset = (float *)problem->terms[0].offset;
    if (!op->nonlinear->move(op, space->stream, to_users_units(space, x), stages, rows, space->model_work) ||
        !to_problems_units(space, rows))
        return false;
    wp_combine(space->stream, op->rows, 1, problem->measured, -1, rows, rows);
    op->forward(op, space->stream, x, offset, space->work);
    wp_add(space->stream, op->rows, 1, rows, offset);
    return isfinite(wp_sum(space->stream, op->rows, offset));
}

bool wp_model_failed(wp_error *error, const wp_workspace *space) {
    return wp_monitor_check(space->stream->monitor, error) &&
           wp_refuse(error, "%s", space->problem->model.op->nonlinear->failure);
}

/* The hidden laws' moves, and an offset that stands for counts or a saturation level, all lean on linearity. */
static const char *obstacle(const wp_problem *problem) {
    if (wp_problem_any(problem, WP_LAW_HIDDEN))
        return "a prior with hidden labels; use --prior tv";
    if (wp_problem_any(problem, WP_LAW_NO_SLOPE))
        return "a mixture of your own; use a named law";
    if (wp_problem_any(problem, WP_LAW_NOISE_ONLY))
        return "noise that depends on the signal; use --noise gaussian with --variance";
    if (problem->terms[problem->term_count - 1].role == WP_ROLE_SATURATION)
        return "saturated data; mask them, or give --saturation none";
    return problem->synthesis ? "a prior that solves for coefficients; use --prior laplace:wavelet" : NULL;
}

bool wp_problem_make_nonlinear(wp_scope *scope, const wp_stream *stream, wp_problem *problem,
                               const wp_nonlinear *model) {
    if (obstacle(problem))
        return wp_refuse(scope->error, "a nonlinear model can't take %s", obstacle(problem));
    float *start = wp_array_new(scope, stream, problem->size);
    problem->start = start;
    problem->measured = problem->terms[0].offset;
    problem->terms[0].offset = wp_array_new(scope, stream, problem->model.op->rows);
    wp_scope local = wp_scope_open(scope->error);
    wp_workspace space;
    if (wp_scope_ok(scope) && wp_workspace_init(&local, &space, problem, stream)) {
        if (model->start)
            wp_scale(stream, problem->size, 1 / problem->unit, model->start, start);
        if (!wp_linearise(&space, start, 1))
            wp_model_failed(scope->error, &space);
    }
    wp_scope_close(&local);
    return wp_scope_ok(scope);
}
