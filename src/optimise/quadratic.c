/* Gaussian problems: conjugate gradient, refined until float32 has no more to give. */
#include "optimise/settling.h"
#include "problem/gaussian.h"

/* Conjugate gradient's own residual drifts from the true one, so each pass gains only so much and starts afresh. */
static const double GAIN_PER_PASS = 1e-3;
/* Of the goal's tolerance. These last digits are cheap. */
static const double SHARE = 0.01;

typedef struct {
    wp_gaussian gaussian;
    float *residual, *change, *work;
} refinement;

static void *open_refinement(wp_scope *scope, wp_workspace *space) {
    const size_t n = space->problem->size;
    refinement *r = WP_NEW(scope, refinement, 1);
    if (!r)
        return NULL;
    *r = (refinement){.residual = wp_array_new(scope, space->stream, n),
                      .change = wp_array_new(scope, space->stream, n),
                      .work = wp_array_new(scope, space->stream, wp_cg_work(n))};
    return wp_gaussian_init(scope, &r->gaussian, space) ? r : NULL;
}

static wp_outcome refine(void *state, wp_goal goal, float *x) {
    refinement *r = state;
    const wp_workspace *space = r->gaussian.space;
    const wp_stream *stream = space->stream;
    const wp_linear_system system = wp_gaussian_system(&r->gaussian);
    const size_t n = system.size;
    wp_outcome outcome = {0};
    wp_gaussian_precondition(&r->gaussian);
    for (double last = INFINITY; wp_keeps_going(space, goal, outcome);) {
        wp_monitor_update(stream->monitor, "solving", 0, -1);
        wp_gaussian_residual(&r->gaussian, x, NULL, r->residual);
        wp_fill(stream, n, 0, r->change);
        const wp_cg_limits limits = {0, GAIN_PER_PASS, goal.iterations - outcome.iterations};
        const wp_cg_report pass = wp_conjugate_gradient(stream, &system, limits, r->residual, r->change, r->work);
        wp_add(stream, n, 1, r->change, x);
        outcome.iterations += pass.steps;
        if (!pass.converged)
            break;
        /* The next change would shrink as this one did. */
        const double size = sqrt(wp_dot(stream, n, r->change, r->change) / (wp_dot(stream, n, x, x) + WP_TINY));
        const double next = size * fmax(isfinite(last) ? size / last : 1, 0.01);
        /* Changes that have stopped shrinking are rounding, which is harmless if it is small beside x or beside the
         * posterior's deviations. In a margin that the data hardly see, only the latter holds. */
        const bool harmless = size < fmax(goal.tolerance, 1e-4) || pass.first_norm < 0.01 * sqrt((double)n);
        outcome.converged = next < SHARE * goal.tolerance || (size > last / 2 && harmless);
        last = size;
    }
    return outcome;
}

const wp_solver wp_cg_solver = {"cg", open_refinement, refine};
