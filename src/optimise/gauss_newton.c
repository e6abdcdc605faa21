#include "optimise/gauss_newton.h"

#include "optimise/settling.h"
#include "problem/nonlinear.h"

enum { MOST_HALVINGS = 12, MOST_STEPS = 100 };

/* A step has to keep this share of its promise. */
static const double KEPT = 0.1;
/* Each linearised problem is solved to this share of the last step. */
static const double FORCING = 0.2, FIRST_TOLERANCE = 0.02;

/* What the model's own error can do to the energy: its size times the residual's, in units of the noise. */
static double energy_error(const wp_workspace *space, const float *x) {
    const wp_term *data = &space->problem->terms[0];
    wp_pointwise job = wp_quadratic_job(space, 0, data->precision);
    const double residual = wp_term_through(space, 0, &job, x, NULL);
    job.offset = space->problem->measured;
    wp_fill(space->stream, data->op->rows, 0, space->work);
    const double whole = space->stream->backend->pointwise(space->stream, &job, data->op->rows, space->work);
    const double accuracy = data->op->nonlinear->accuracy;
    return accuracy * (2 * sqrt(whole * residual) + accuracy * whole + residual);
}

bool wp_step_towards(wp_error *error, const wp_workspace *space, wp_merit merit, size_t stages, float *x, float *target,
                     wp_step *step) {
    const size_t n = space->problem->size;
    const double before = merit.at(merit.context, x), slack = energy_error(space, x);
    *step = (wp_step){before - merit.at(merit.context, target), .length = 1};
    step->negligible = step->promised <= slack;
    bool evaluated = false;
    for (int tries = 0; tries < MOST_HALVINGS && !wp_monitor_stopped(space->stream->monitor); tries++) {
        evaluated = wp_linearise(space, target, stages);
        const double fall = step->length * (step->promised > 0 ? KEPT : 2) * step->promised;
        if (evaluated && merit.at(merit.context, target) <= before - fall + slack) {
            wp_copy(space->stream, n, target, x);
            return true;
        }
        step->length /= 2;
        wp_combine(space->stream, n, 0.5, x, 0.5, target, target);
    }
    step->length = 0;
    return wp_monitor_stopped(space->stream->monitor) || (evaluated && wp_linearise(space, x, stages)) ||
           wp_model_failed(error, space);
}

typedef struct {
    wp_error *error;
    const wp_workspace *space;
    wp_problem linear;
    wp_workspace inner_space;
    const wp_solver *inner;
    void *inner_state;
    float *target;
} gauss_newton;

static double energy_at(const void *context, const float *x) {
    return wp_energy(context, x);
}

/* The root mean square of x - other, over x's deviation. */
static double relative_distance(const wp_workspace *space, const float *x, const float *other) {
    const wp_stream *stream = space->stream;
    const size_t n = space->problem->size;
    wp_combine(stream, n, 1, x, -1, other, space->work);
    const double square = wp_dot(stream, n, x, x), spread = square - pow(wp_sum(stream, n, x), 2) / (double)n;
    return sqrt(wp_dot(stream, n, space->work, space->work) / fmax(spread, 1e-4 * square + WP_TINY));
}

static wp_outcome run(void *state, wp_goal goal, float *x) {
    gauss_newton *g = state;
    const wp_workspace *space = g->space;
    const size_t stages = wp_stage_count(space->problem);
    wp_outcome outcome = {0};
    memcpy(g->inner_space.values, space->values, sizeof space->values);
    if (!wp_linearise(space, x, stages))
        return (wp_outcome){0, wp_model_failed(g->error, space)};
    double tolerance = fmax(FIRST_TOLERANCE, goal.tolerance);
    for (int steps = 0; steps < MOST_STEPS && wp_keeps_going(space, goal, outcome); steps++) {
        wp_copy(space->stream, space->problem->size, x, g->target);
        const wp_outcome inner =
            g->inner->run(g->inner_state, (wp_goal){goal.iterations - outcome.iterations, tolerance}, g->target);
        const double distance = relative_distance(space, g->target, x);
        wp_step step;
        if (!wp_step_towards(g->error, space, (wp_merit){energy_at, &g->inner_space}, stages, x, g->target, &step))
            break;
        outcome.iterations += wp_max_size(inner.iterations, 1);
        const bool exact = tolerance <= goal.tolerance;
        outcome.converged = inner.converged && exact && (distance <= goal.tolerance / FORCING || step.negligible);
        if (exact && step.length == 0)
            break;
        tolerance = fmax(FORCING * fmin(step.negligible ? 0 : distance, 2 * tolerance), goal.tolerance);
    }
    return outcome;
}

static const wp_solver solver = {"gauss-newton", NULL, run};

bool wp_gauss_newton_open(wp_scope *scope, wp_minimiser *m) {
    gauss_newton *g = WP_NEW(scope, gauss_newton, 1);
    if (!g)
        return false;
    *g = (gauss_newton){.error = scope->error,
                        .space = &m->space,
                        .linear = wp_linear_view(m->space.problem),
                        .inner_space = m->space,
                        .inner = m->solver,
                        .target = wp_array_new(scope, m->space.stream, m->space.problem->size)};
    g->inner_space.problem = &g->linear;
    g->inner_state = g->inner->open(scope, &g->inner_space);
    m->solver = &solver;
    m->state = g;
    return g->inner_state && g->target;
}
