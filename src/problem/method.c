#include "problem/method.h"

bool wp_solution_init(wp_scope *scope, wp_solution *solution, const wp_problem *problem) {
    *solution = (wp_solution){.converged = true, .details = wp_json_own(scope, json_object())};
    for (size_t i = 0; i < problem->parameter_count; i++)
        solution->parameters[i] = wp_point_estimate(problem->parameters[i].value);
    return solution->details != NULL;
}

void wp_solution_add(wp_solution *solution, wp_field field) {
    if (solution->field_count < WP_MAX_FIELDS)
        solution->fields[solution->field_count++] = field;
}

const wp_field *wp_solution_field(const wp_solution *solution, const char *name) {
    for (size_t i = 0; i < solution->field_count; i++)
        if (strcmp(solution->fields[i].name, name) == 0)
            return &solution->fields[i];
    return NULL;
}
