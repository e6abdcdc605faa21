#include "run/results/summary.h"

json_t *wp_describe_estimate(const wp_estimate *estimate, double unit) {
    const char *const keys[] = {"std", "lower", "upper", "rhat", "ess"};
    const double values[] = {estimate->std * unit, estimate->lower * unit, estimate->upper * unit, estimate->rhat,
                             estimate->ess};
    json_t *object = json_object();
    wp_json_number(object, "mean", estimate->mean * unit);
    for (size_t i = 0; i < WP_COUNT(keys); i++)
        if (!isnan(values[i]))
            wp_json_number(object, keys[i], values[i]);
    return object;
}

static json_t *describe_term(const wp_problem *problem, const wp_solution *solution, size_t j) {
    const wp_term *term = &problem->terms[j];
    json_t *object = json_pack("{soss*}", "law", wp_json_string(term->law->name), "transform", term->transform.name);
    for (size_t i = 0; i < problem->parameter_count; i++)
        if (problem->parameters[i].term == j)
            json_object_set_new(object, problem->parameters[i].name,
                                wp_describe_estimate(&solution->parameters[i], problem->parameters[i].unit));
    return object;
}

json_t *wp_describe_solution(const wp_problem *problem, const wp_solution *solution) {
    json_t *plane = json_pack("{sbss*ss*sisn}", "converged", solution->converged, "advice", solution->advice,
                              "approximate", solution->approximation, "draws", 0, "acceptance");
    json_t *priors = json_array();
    for (size_t j = 1; j <= problem->prior_count; j++)
        json_array_append_new(priors, describe_term(problem, solution, j));
    json_object_set_new(plane, "noise", describe_term(problem, solution, 0));
    json_object_set_new(plane, "priors", priors);
    json_object_update(plane, solution->details);
    if (problem->choices)
        json_object_set(plane, "chosen", problem->choices);
    if (wp_problem_bounded(problem)) {
        json_t *bounds = json_object();
        wp_json_number(bounds, "low", problem->low * problem->unit + problem->model.origin);
        wp_json_number(bounds, "high", problem->high * problem->unit + problem->model.origin);
        json_object_set_new(plane, "bounds", bounds);
    }
    return plane;
}

/* A `count` of 0 is one quantity with no axis of its own. */
static bool pack_series(wp_scope *scope, wp_parcel *parcel, const char *name, const wp_traces *traces, size_t first,
                        size_t count, double unit) {
    const wp_shape shape = {count ? 3 : 2, {traces->chains, traces->length, count}};
    float *values = WP_NEW(scope, float, wp_shape_size(&shape));
    for (size_t chain = 0, at = 0; values && chain < traces->chains; chain++)
        for (size_t draw = 0; draw < traces->length; draw++)
            for (size_t i = first; i < first + wp_max_size(count, 1); i++)
                values[at++] =
                    (float)(unit * traces->values[(chain * traces->capacity + draw) * traces->quantities + i]);
    return wp_parcel_add(parcel, (wp_array){name, WP_TRACE, shape, .values = values});
}

bool wp_pack_traces(wp_scope *scope, const wp_problem *problem, const wp_solution *solution, bool all,
                    wp_parcel *parcel) {
    const wp_traces *traces = &solution->traces;
    if (traces->length == 0)
        return true;
    for (size_t i = 0; i < problem->parameter_count; i++) {
        const wp_parameter *p = &problem->parameters[i];
        if (!wp_parameter_varies(p) || p->term > problem->prior_count)
            continue;
        const char *name =
            p->term ? wp_format(scope, "prior%zu.%s", p->term - 1, p->name) : wp_format(scope, "noise.%s", p->name);
        if (!pack_series(scope, parcel, name, traces, i, 0, p->unit))
            return false;
    }
    const size_t first = problem->parameter_count, regions = traces->quantities - first - traces->pixels;
    return !all || (pack_series(scope, parcel, "pixels", traces, first, traces->pixels, problem->unit) &&
                    (!regions ||
                     pack_series(scope, parcel, "regions", traces, first + traces->pixels, regions, problem->unit)));
}

const wp_region *wp_field_part(const wp_problem *problem, const wp_field *field) {
    return field->on_rows ? &problem->model.seen : &problem->model.view;
}

static bool cut_field(wp_error *error, const wp_stream *stream, const wp_problem *problem, const wp_field *field,
                      float *cut) {
    const wp_shape *whole = field->on_rows ? &problem->model.row_shape : &problem->model.grid;
    const wp_region *part = wp_field_part(problem, field);
    const size_t n = wp_shape_size(&part->shape);
    const bool cropped = n < wp_shape_size(whole);
    if (cropped)
        stream->backend->crop(stream, whole, part, NULL, field->values, cut);
    wp_scale(stream, n, field->unit, cropped ? cut : field->values, cut);
    return isfinite(wp_sum(stream, n, cut)) ||
           wp_fail(error, "the %s is not finite in float32; check the data's units, and any scale that was given",
                   field->name);
}

float *wp_field_values(wp_scope *scope, const wp_stream *stream, const wp_problem *problem, const wp_field *field,
                       float *room) {
    const size_t n = wp_shape_size(&wp_field_part(problem, field)->shape);
    float *values = room ? room : wp_allocate_unset(scope, n, sizeof *values);
    wp_scope local = wp_scope_open(scope->error);
    float *cut = stream->backend->on_host ? values : wp_array_new(&local, stream, n);
    if (values && cut && cut_field(scope->error, stream, problem, field, cut) && cut != values)
        stream->backend->download(stream, values, cut, n * sizeof *values);
    wp_scope_close(&local);
    return wp_scope_ok(scope) ? values : NULL;
}
