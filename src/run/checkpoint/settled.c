#include "run/checkpoint/settled.h"

#include "problem/energy.h"
#include "problem/method.h"

/* Another release or processor rounds otherwise. */
static const double ROUNDING = 1e-3;

typedef struct {
    wp_scope *scope;
    const wp_problem *posed; /* NULL when restoring */
    wp_problem *problem;
    const json_t *prior; /* the names of a prior that was chosen; else NULL */
} settling;

static bool restore_prior(wp_state *state, const settling *s, wp_transform transform) {
    const char *law = json_string_value(json_array_get(s->prior, 0));
    const char *name = json_string_value(json_array_get(s->prior, 1));
    const char *text = law && name ? wp_format(s->scope, "%s:identity", law) : NULL;
    wp_term_spec spec;
    if (!text || !wp_term_spec_parse(s->scope, &(wp_settings){0}, text, false, &spec))
        return false;
    spec.transform = transform;
    spec.transform.name = wp_format(s->scope, "%s", name);
    return wp_problem_set_priors(s->scope, state->stream, s->problem, &spec, 1);
}

static void keep_prior(wp_state *state, const settling *s) {
    wp_transform transform = s->problem->terms[1].transform;
    WP_KEEP(state, transform.mix);
    WP_KEEP(state, transform.grouped);
    if (state->restoring && !state->failed)
        state->failed = !restore_prior(state, s, transform);
}

/* Returns the array, or NULL if it is not `present`. */
static const float *keep_values(wp_state *state, wp_scope *scope, bool present, const float *values, size_t n) {
    WP_KEEP(state, present);
    if (!present || state->failed)
        return NULL;
    float *array = state->restoring ? wp_array_new(scope, state->stream, n) : (float *)values;
    WP_KEEP_ARRAY(state, array, n);
    return array;
}

/* `scale` is the size of what was added up, for a sum that may cancel. */
static bool agree(double stored, double found, double scale) {
    return stored == found || (isnan(stored) && isnan(found)) ||
           (isfinite(found) && fabs(stored - found) <= ROUNDING * fmax(fabs(found), scale));
}

/* Numbers that nearly any difference between two problems would change. */
static void keep_signature(wp_state *state, const settling *s) {
    const wp_problem *problem = s->problem;
    double signature[WP_MAX_TERMS + 1][2] = {{0}}, stored[WP_MAX_TERMS + 1][2], scale = 0;
    wp_scope local = wp_scope_open(s->scope->error);
    wp_workspace space;
    float *x = wp_array_new(&local, state->stream, problem->size);
    float *gradient = wp_array_new(&local, state->stream, problem->size);
    if (!state->failed && x && gradient && wp_workspace_init(&local, &space, problem, state->stream)) {
        wp_white_noise(state->stream, problem->size, &(wp_random){0}, x);
        wp_apply(state->stream, problem->size, WP_MAP_AT_LEAST, x, 0.1, x);
        if (!wp_problem_any(problem, WP_LAW_HIDDEN | WP_LAW_NO_SLOPE))
            signature[WP_MAX_TERMS][0] = wp_gradient(&space, x, 0, true, gradient);
        signature[WP_MAX_TERMS][1] = wp_dot(state->stream, problem->size, gradient, x);
        scale = sqrt(wp_dot(state->stream, problem->size, gradient, gradient) *
                     wp_dot(state->stream, problem->size, x, x) / (double)problem->size);
    }
    wp_scope_close(&local);
    for (size_t j = 0; j < problem->term_count; j++) {
        signature[j][0] = problem->terms[j].level * problem->terms[j].count;
        signature[j][1] = problem->terms[j].mean_power;
    }
    memcpy(stored, signature, sizeof stored);
    WP_KEEP(state, stored);
    for (size_t j = 0; j <= WP_MAX_TERMS; j++)
        for (int i = 0; i < 2; i++)
            state->failed |= !agree(stored[j][i], signature[j][i], j == WP_MAX_TERMS ? scale : 0);
}

static void keep(wp_state *state, void *object) {
    const settling *s = object;
    wp_problem *problem = s->problem;
    if (s->prior)
        keep_prior(state, s);
    for (size_t j = 0; j < problem->term_count && !state->failed; j++) {
        wp_term *term = &problem->terms[j];
        const bool changed = s->posed && term->precision && term->precision != s->posed->terms[j].precision;
        const float *precision = keep_values(state, s->scope, changed, term->precision, wp_term_weights(term));
        if (state->restoring && precision)
            wp_term_set_precision(s->scope, state->stream, problem, term, precision);
    }
    for (wp_parameter *p = problem->parameters; p < problem->parameters + problem->parameter_count; p++) {
        WP_KEEP(state, p->standing);
        WP_KEEP(state, p->value);
        WP_KEEP(state, p->least);
        WP_KEEP(state, p->most);
        WP_KEEP(state, p->exponent);
        WP_KEEP(state, p->leader);
        WP_KEEP(state, p->ratio);
    }
    const float *start = keep_values(state, s->scope, problem->start, problem->start, problem->size);
    if (state->restoring)
        problem->start = start;
    keep_signature(state, s);
}

bool wp_settled_save(wp_error *error, const wp_stream *stream, const wp_problem *posed, const wp_problem *problem,
                     json_t *header, const char *path) {
    const wp_term *prior = &problem->terms[1];
    if (prior->op != posed->terms[1].op)
        json_object_set_new(header, "prior", json_pack("[ss]", prior->law->name, prior->transform.name));
    if (problem->choices)
        json_object_set(header, "choices", problem->choices);
    if (problem->model.shared && !wp_is_tile(problem->model.shared))
        json_object_set(header, "shared", problem->model.shared->numbers);
    wp_scope local = wp_scope_open(error);
    wp_problem copy = *problem;
    wp_archive *archive = wp_archive_create(&local, path, header);
    const bool saved =
        archive &&
        wp_archive_keep(archive, stream, keep, &(settling){&local, posed, &copy, json_object_get(header, "prior")}) &&
        wp_monitor_check(stream->monitor, error) && wp_archive_commit(archive, false);
    wp_scope_close(&local);
    return saved;
}

bool wp_settled_restore(wp_scope *scope, const wp_stream *stream, wp_archive *archive, wp_problem *problem) {
    const json_t *header = wp_archive_header(archive);
    json_t *choices = json_object_get(header, "choices"), *shared = json_object_get(header, "shared");
    if (choices)
        problem->choices = wp_json_own(scope, json_incref(choices));
    if (shared && problem->model.shared)
        json_object_update(problem->model.shared->numbers, shared);
    return wp_archive_keep(archive, stream, keep,
                           &(settling){scope, NULL, problem, json_object_get(header, "prior")}) &&
           wp_scope_ok(scope);
}
