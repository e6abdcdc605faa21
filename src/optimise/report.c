/* Putting a point estimate in a solution. */
#include "optimise/minimiser.h"
#include "problem/edges.h"

bool wp_report_mode(wp_scope *scope, wp_minimiser *minimiser, wp_outcome outcome, const float *x,
                    wp_solution *solution) {
    json_object_set_new(solution->details, "solver", json_string(minimiser->solver->name));
    wp_json_count(solution->details, "iterations", outcome.iterations);
    if (!outcome.converged)
        wp_give_up(solution, wp_format(scope,
                                       "the descent had not settled after %zu iterations; raise --iterations or "
                                       "--tolerance, or use a stronger prior",
                                       outcome.iterations));
    return wp_report_point(scope, &minimiser->space, x, solution);
}

bool wp_report_point(wp_scope *scope, wp_workspace *space, const float *x, wp_solution *solution) {
    for (size_t i = 0; i < space->problem->parameter_count; i++)
        solution->parameters[i].mean = space->values[i];
    if (!wp_solution_field(solution, "estimate"))
        wp_solution_add(solution, (wp_field){"estimate", x, false, space->problem->unit});
    wp_scope local = wp_scope_open(scope->error);
    wp_edge_maps maps;
    wp_gaussian gaussian;
    if (!wp_problem_all(space->problem, WP_LAW_GAUSSIAN) && wp_edge_maps_init(scope, &maps, space) &&
        wp_gaussian_init(&local, &gaussian, space)) {
        wp_edge_maps_add(&maps, &gaussian, x);
        wp_edge_maps_finish(&maps, space, solution);
    }
    wp_scope_close(&local);
    return wp_scope_ok(scope);
}
