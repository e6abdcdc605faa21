/* Where a descent starts. */
#include "optimise/settling.h"
#include "optimise/terms.h"
#include "problem/gaussian.h"

enum { FIRST_GUESS_STEPS = 30 };

static bool solve_as_gaussian(wp_scope *scope, wp_workspace *space, float *x) {
    const size_t n = space->problem->size;
    wp_gaussian gaussian;
    float *residual = wp_array_new(scope, space->stream, n), *work = wp_array_new(scope, space->stream, wp_cg_work(n));
    if (!wp_gaussian_init(scope, &gaussian, space))
        return false;
    /* A pedestal would otherwise have to creep into the unseen margins. */
    const double level = wp_flat_level(space, x);
    wp_fill(space->stream, n, 0, x);
    wp_fill(space->stream, space->problem->grid_size, fabs(level) < 2 * space->problem->data_size ? level : 0, x);
    wp_gaussian_precondition(&gaussian);
    wp_gaussian_residual(&gaussian, x, NULL, residual);
    const wp_linear_system system = wp_gaussian_system(&gaussian);
    wp_conjugate_gradient(space->stream, &system, (wp_cg_limits){0, 1e-4, FIRST_GUESS_STEPS}, residual, x, work);
    return true;
}

bool wp_first_guess(wp_error *error, wp_workspace *space, float *x) {
    const wp_problem *problem = space->problem;
    wp_scope local = wp_scope_open(error);
    if (problem->start) {
        wp_copy(space->stream, problem->size, problem->start, x);
    } else if (wp_problem_any(problem, WP_LAW_COUNTS)) {
        /* Counts have the variance gain times mean, and a Gaussian term of that variance stands in for them. */
        wp_problem plain = *problem;
        wp_workspace stand_in = *space;
        plain.terms[0].law = wp_builtin_law("gaussian");
        stand_in.problem = &plain;
        stand_in.values[0] = wp_noise_level(space);
        solve_as_gaussian(&local, &stand_in, x);
        wp_apply(space->stream, problem->grid_size, WP_MAP_AT_LEAST, x, 0.01 * stand_in.values[0], x);
    } else {
        solve_as_gaussian(&local, space, x);
    }
    wp_scope_close(&local);
    wp_clip_to_bounds(space, x);
    return error->status == WP_OK;
}
