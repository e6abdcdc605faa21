#include "law/hidden.h"
#include "operator/probe.h"
#include "problem/assemble/assemble.h"

bool wp_term_is_mixture(const wp_term *term) {
    unsigned traits = term->law->traits;
    if (term->law->hidden)
        return wp_hidden_law_gaussian(term->law->hidden);
    if (traits & WP_LAW_LOCATIONS)
        return !term->grouped;
    return traits & (WP_LAW_GAUSSIAN | WP_LAW_WEIGHTS);
}

wp_potential wp_starting_potential(const wp_problem *problem, const wp_term *term) {
    double keys[WP_LAW_KEYS] = {0};
    for (size_t key = 0; key < wp_law_key_count(term->law); key++)
        keys[key] = problem->parameters[term->first_key + key].value;
    return wp_law_potential(term->law, keys);
}

size_t wp_count_parameters(const wp_problem *problem, wp_standing standing) {
    size_t count = 0;
    for (size_t i = 0; i < problem->parameter_count; i++)
        count += problem->parameters[i].standing == standing;
    return count;
}

float *wp_guess_new(wp_scope *scope, const wp_stream *stream, const wp_problem *problem) {
    const wp_model *model = &problem->model;
    if (!model->guess)
        return wp_array_new(scope, stream, problem->size);
    wp_scope local = wp_scope_open(scope->error);
    float *host = WP_NEW(&local, float, problem->size);
    if (host)
        wp_embed(&model->grid, &model->view, model->guess, true, host);
    float *guess = wp_upload(scope, stream, host, problem->size);
    wp_scope_close(&local);
    if (guess)
        wp_scale(stream, problem->size, 1 / problem->unit, guess, guess);
    return guess;
}

bool wp_problem_all(const wp_problem *problem, unsigned traits) {
    for (size_t j = 0; j < problem->term_count; j++)
        if ((problem->terms[j].law->traits & traits) != traits)
            return false;
    return true;
}

bool wp_problem_any(const wp_problem *problem, unsigned traits) {
    for (size_t j = 0; j < problem->term_count; j++)
        if (problem->terms[j].law->traits & traits)
            return true;
    return false;
}

bool wp_problem_circulant(const wp_problem *problem) {
    for (size_t j = 0; j < problem->term_count; j++)
        if (!problem->terms[j].op->circulant || problem->terms[j].precision)
            return false;
    return problem->model.op->transfer && wp_problem_all(problem, WP_LAW_GAUSSIAN) && !wp_problem_bounded(problem);
}

void wp_add_origin(const wp_stream *stream, const wp_problem *problem, double sign, size_t size, float *image) {
    if (problem->model.origin != 0)
        wp_apply(stream, size / 2, WP_MAP_ADD, image, sign * problem->model.origin / problem->unit, image);
}

/* Counts the rows that have a weight, and takes the geometric mean of those weights. */
static bool measure_weights(wp_error *error, const wp_stream *stream, wp_term *term) {
    const size_t n = wp_term_weights(term);
    term->count = (double)n;
    term->level = 1;
    if (!term->precision)
        return true;
    wp_scope local = wp_scope_open(error);
    float *scratch = wp_array_new(&local, stream, n);
    if (scratch) {
        wp_apply(stream, n, WP_MAP_ABOVE, term->precision, 0, scratch);
        term->count = wp_sum(stream, n, scratch);
        wp_apply(stream, n, WP_MAP_LOG, term->precision, 0, scratch);
        term->level = exp(wp_sum(stream, n, scratch) / fmax(term->count, 1));
    }
    wp_scope_close(&local);
    return scratch != NULL;
}

static const float *exact_diagonal(wp_scope *scope, const wp_stream *stream, const wp_problem *problem,
                                   const wp_term *term) {
    wp_scope local = wp_scope_open(scope->error);
    float *diagonal = wp_array_new(scope, stream, problem->size), *work = wp_array_new(&local, stream, term->op->work);
    float *ones = term->precision ? NULL : wp_array_new(&local, stream, wp_term_weights(term));
    if (ones)
        wp_fill(stream, wp_term_weights(term), 1, ones);
    if (wp_scope_ok(scope))
        term->op->diagonal(term->op, stream, ones ? ones : term->precision, term->grouped, diagonal, work);
    wp_scope_close(&local);
    return diagonal;
}

static const float *back_projection(wp_scope *scope, const wp_stream *stream, const wp_term *term) {
    wp_scope local = wp_scope_open(scope->error);
    float *pull = wp_array_new(scope, stream, term->op->columns), *work = wp_array_new(&local, stream, term->op->work);
    if (pull && work)
        term->op->adjoint(term->op, stream, term->offset, pull, work);
    wp_scope_close(&local);
    return pull;
}

bool wp_term_set_precision(wp_scope *scope, const wp_stream *stream, const wp_problem *problem, wp_term *term,
                           const float *precision) {
    const wp_operator *op = term->op;
    const wp_fft *fft = problem->model.fft;
    term->precision = precision;
    if (!measure_weights(scope->error, stream, term))
        return false;
    if (term->role != WP_ROLE_PRIOR && problem->model.unpreconditioned)
        return true;
    if (op->power) {
        term->power = term->power ? term->power : op->power(op, scope, stream, fft);
    } else {
        float *power = wp_array_new(scope, stream, fft->bins), *diagonal = wp_array_new(scope, stream, problem->size);
        if (!power || !diagonal || !wp_operator_probe(op, scope, stream, fft, precision, power, diagonal))
            return false;
        wp_scale(stream, fft->bins, 1 / term->level, power, power);
        term->power = power;
        term->diagonal = diagonal;
    }
    if (op->diagonal && (precision || !op->power || op->columns > problem->grid_size))
        term->diagonal = exact_diagonal(scope, stream, problem, term);
    term->pull = NULL;
    if (term->role == WP_ROLE_DATA && term->law->traits & WP_LAW_GAUSSIAN && !precision && op->through && !op->stencil)
        term->pull = back_projection(scope, stream, term);
    if (!term->power)
        return false;
    term->mean_power = wp_dot(stream, fft->bins, term->power, fft->multiplicity) / (double)problem->grid_size;
    return wp_scope_ok(scope);
}

static bool add_parameter(wp_error *error, wp_problem *problem, const wp_term_spec *spec, size_t key, double unit,
                          double scale) {
    const wp_term *term = &problem->terms[problem->term_count];
    const wp_law_key *rule = &spec->law->keys[key];
    const double size = rule->dimension ? problem->data_size : 1, given = spec->values[key];
    const bool learned = spec->learn[key] || (isnan(given) && isnan(rule->fallback));
    wp_parameter p = {.name = wp_key_name(spec->law, key, term->role != WP_ROLE_PRIOR),
                      .term = problem->term_count,
                      .standing = learned ? WP_LEARNED : WP_FIXED,
                      .least = rule->least * size,
                      .most = rule->most * size,
                      .unit = rule->dimension ? unit : 1};
    p.value = (isnan(given) ? rule->fallback : given) / p.unit;
    if (learned)
        p.value = fmin(fmax(key == 0 ? scale : isnan(p.value) ? sqrt(p.least * p.most) : p.value, p.least), p.most);
    else if (p.value < rule->low * size || p.value > rule->high * size)
        return wp_refuse(error, "%s=%g is out of all proportion to the data; give a value from %.2g to %.2g", p.name,
                         p.value * p.unit, rule->low * size * p.unit, rule->high * size * p.unit);
    problem->parameters[problem->parameter_count++] = p;
    return true;
}

bool wp_problem_add_term(wp_scope *scope, const wp_stream *stream, wp_problem *problem, wp_term term,
                         const wp_term_spec *spec, double unit, double scale) {
    term.law = spec->law;
    term.first_key = problem->parameter_count;
    problem->terms[problem->term_count] = term;
    for (size_t key = 0; key < wp_law_key_count(spec->law); key++)
        if (!add_parameter(scope->error, problem, spec, key,
                           key == 0 || term.role != WP_ROLE_DATA ? unit : problem->data_unit, scale))
            return false;
    return wp_term_set_precision(scope, stream, problem, &problem->terms[problem->term_count++], term.precision);
}

/* The user's bounds are on the result, and --positive is on the unknown, which differ by the origin. */
static bool set_bounds(wp_error *error, wp_problem *problem, const wp_assumptions *assumptions) {
    const double origin = problem->model.origin;
    /* A mean count can't be negative. */
    const bool counts = assumptions->noise.law->traits & WP_LAW_COUNTS;
    problem->low = fmax((assumptions->low - origin) / problem->unit, counts || assumptions->positive ? 0 : -INFINITY);
    problem->high = (assumptions->high - origin) / problem->unit;
    return !problem->model.two_parts || (problem->low <= 0 && problem->high >= 0 && problem->low < problem->high) ||
           wp_refuse(error, "the bounds leave out the background, which is %g; widen them", origin);
}

wp_problem *wp_problem_new(wp_scope *scope, const wp_stream *stream, const wp_model *model,
                           const wp_assumptions *assumptions) {
    wp_problem *problem = WP_NEW(scope, wp_problem, 1);
    if (!problem)
        return NULL;
    problem->model = *model;
    if (!wp_problem_synthesise(scope, stream, problem, assumptions))
        return NULL;
    problem->grid_size = wp_shape_size(&problem->model.grid);
    problem->size = problem->grid_size + model->extra;
    const float *saturated;
    if (!wp_problem_add_data(scope, stream, problem, &assumptions->noise, &saturated))
        return NULL;
    if (!set_bounds(scope->error, problem, assumptions) ||
        !wp_problem_set_priors(scope, stream, problem, assumptions->priors, assumptions->prior_count))
        return NULL;
    if (saturated && !wp_problem_add_saturation(scope, stream, problem, saturated))
        return NULL;
    return !model->op->nonlinear || wp_problem_make_nonlinear(scope, stream, problem, model->op->nonlinear) ? problem
                                                                                                            : NULL;
}
