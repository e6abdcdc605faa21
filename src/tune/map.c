#include "optimise/quadratic.h"
#include "tune/methods.h"

static const char *obstacle(const wp_problem *problem) {
    for (size_t i = 0; i < problem->parameter_count; i++)
        if (problem->parameters[i].standing == WP_LEARNED)
            return "a scale is not given";
    if (!wp_problem_all(problem, WP_LAW_EVEN) || wp_problem_bounded(problem))
        return "there are bounds, or a law that is not even";
    return NULL;
}

static bool solve(wp_scope *scope, const wp_problem *problem, const wp_request *request, wp_solution *solution) {
    const wp_stream *stream = request->stream;
    const size_t n = problem->size;
    wp_workspace space;
    wp_gaussian gaussian;
    float *x = wp_array_new(scope, stream, n), *before = wp_array_new(scope, stream, n);
    float *work = wp_array_new(scope, stream, wp_quadratic_work(n));
    if (!wp_workspace_init(scope, &space, problem, stream) || !wp_gaussian_init(scope, &gaussian, &space))
        return false;
    const bool quadratic = wp_problem_all(problem, WP_LAW_GAUSSIAN);
    wp_gaussian_precondition(&gaussian);
    solution->converged = wp_solve_quadratic(&gaussian, quadratic ? 20000 : 20, x, work).converged && quadratic;
    for (int round = 0; !quadratic && !solution->converged && round < 2000; round++) {
        wp_copy(stream, n, x, before);
        wp_gaussian_weigh(&gaussian, x, WP_MAJORISE, 1e-4);
        wp_gaussian_precondition(&gaussian);
        wp_solve_quadratic(&gaussian, 20, x, work);
        wp_add(stream, n, -1, x, before);
        solution->converged = wp_dot(stream, n, before, before) < 1e-9 * wp_dot(stream, n, x, x);
    }
    if (!solution->converged)
        solution->advice = "the descent did not settle; try a stronger prior";
    wp_solution_add(solution, (wp_field){"estimate", x, false, problem->unit});
    return true;
}

const wp_method wp_map_method = {"map", "the posterior's mode", NULL, true, obstacle, solve};
