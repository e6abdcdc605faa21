#include "problem/method.h"

#include <stdlib.h>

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

static void release_json(void *value) {
    json_decref(value);
}

json_t *wp_json_own(wp_scope *scope, json_t *value) {
    if (!value)
        wp_fail(scope->error, "out of memory");
    return value && wp_defer(scope, release_json, value) ? value : NULL;
}

void wp_json_number(json_t *object, const char *key, double value) {
    json_object_set_new(object, key, isfinite(value) ? json_real(value) : json_null());
}

void wp_json_count(json_t *object, const char *key, size_t value) {
    json_object_set_new(object, key, json_integer((json_int_t)value));
}

json_t *wp_json_string(const char *text) {
    json_t *string = json_string(text);
    char *plain = string ? NULL : strdup(text);
    for (char *c = plain; c && *c; c++)
        *c = (unsigned char)*c < 128 ? *c : '?';
    if (plain)
        string = json_string(plain);
    free(plain);
    return string;
}
