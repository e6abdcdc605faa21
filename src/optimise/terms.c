#include "optimise/terms.h"

const wp_law *wp_builtin_law(const char *name) {
    return wp_law_find(&(wp_scope){0}, &(wp_settings){0}, name);
}

bool wp_term_is_identity(const wp_term *term) {
    return term->filters && term->filters->stencil.tap_count == 1 && term->filters->mix.identity == 1;
}

bool wp_append_identity(wp_scope *scope, const wp_stream *stream, wp_problem *problem, const wp_law *law) {
    if (problem->term_count == WP_MAX_TERMS)
        return wp_refuse(scope->error,
                         "this method takes at most %d priors along with bounds and --saturation; drop one",
                         WP_MAX_PRIORS - 1);
    const wp_filters *bank = wp_filters_new(scope, &problem->model.grid, WP_EDGE_WRAP, (wp_filter_mix){.identity = 1});
    if (!bank)
        return false;
    wp_term *term = &problem->terms[problem->term_count];
    *term = (wp_term){WP_ROLE_PRIOR, law, .op = &bank->op, .filters = bank, .first_key = problem->parameter_count,
                      .parts = 1};
    problem->parameters[problem->parameter_count++] = (wp_parameter){"scale", problem->term_count++, .value = 1};
    return wp_term_set_precision(scope, stream, problem, term, NULL);
}

wp_problem *wp_with_prior(wp_scope *scope, const wp_stream *stream, const wp_problem *problem, const char *prior) {
    wp_problem *copy = wp_duplicate(scope, problem, sizeof *problem);
    wp_term_spec spec;
    if (!copy || !wp_term_spec_parse(scope, &(wp_settings){0}, prior, false, &spec))
        return NULL;
    return wp_problem_set_priors(scope, stream, copy, &spec, 1) ? copy : NULL;
}

bool wp_is_free_scale(const wp_problem *problem, size_t parameter) {
    const wp_parameter *p = &problem->parameters[parameter];
    return p->term > 0 && problem->terms[p->term].first_key == parameter &&
           (p->standing == WP_LEARNED || p->standing == WP_FITTED);
}

void wp_shift_free_scales(wp_workspace *space, const double *origin, double shift) {
    for (size_t i = 0; i < space->problem->parameter_count; i++)
        if (wp_is_free_scale(space->problem, i))
            wp_set_value(space, i, origin[i] * exp(shift));
}

bool wp_without_priors(wp_error *error, const wp_problem *problem, const wp_request *request, wp_solution *solution) {
    if (!wp_setting_is(request->settings, "prior", "auto"))
        return wp_refuse(error, "--method %s takes no prior; leave out --prior, or use --method map",
                         wp_setting_text(request->settings, "method"));
    json_object_set_new(solution->details, "priors", json_array());
    if (problem->parameters[0].standing != WP_FIXED)
        json_object_set_new(solution->details, "noise", json_pack("{ss}", "law", problem->terms[0].law->name));
    return true;
}

double wp_flat_level(const wp_workspace *space, float *x) {
    const wp_term *data = &space->problem->terms[0];
    const wp_operator *op = data->op;
    float *rows = space->work + op->work;
    wp_fill(space->stream, op->columns, 0, x);
    wp_fill(space->stream, space->problem->grid_size, 1, x);
    op->forward(op, space->stream, x, rows, space->work);
    if (space->problem->model.two_parts)
        return wp_dot(space->stream, op->rows, data->offset, rows) / wp_dot(space->stream, op->rows, rows, rows);
    return wp_dot(space->stream, op->rows, data->offset, data->precision) /
           wp_dot(space->stream, op->rows, rows, data->precision);
}
