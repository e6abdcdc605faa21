/* The priors' terms, and what is known of their normalising constant. */
#include "problem/assemble/assemble.h"

static bool check_pairing(wp_error *error, const wp_problem *problem, const wp_term_spec *spec,
                          const wp_filters *bank) {
    const char *law = spec->law->name, *transform = spec->transform.name;
    const unsigned traits = spec->law->traits;
    if (bank->stencil.filters == 0)
        return wp_refuse(error, "the transform %s has no differences on an unknown of shape %s; use %s", transform,
                         wp_shape_text(&problem->model.grid).text,
                         problem->grid_size > 1 ? "gradient or identity" : "--prior gaussian:identity:scale=S");
    if (spec->transform.grouped && !(traits & WP_LAW_EVEN))
        return wp_refuse(error, "%s can't act on a norm; use %s:%.*s", law, law, (int)strcspn(transform, "-"),
                         transform);
    if (traits & WP_LAW_POSITIVE && (bank->mix.identity == 0 || problem->model.guess))
        return wp_refuse(error,
                         "%s lives on positive values, which differences are not; use %s:identity, with no --guess",
                         law, law);
    return true;
}

static const float *filtered_guess(wp_scope *scope, const wp_stream *stream, const wp_problem *problem,
                                   const wp_operator *op) {
    wp_scope local = wp_scope_open(scope->error);
    float *rows = wp_array_new(scope, stream, op->rows), *work = wp_array_new(&local, stream, op->work);
    const float *guess = wp_guess_new(&local, stream, problem);
    if (wp_scope_ok(scope))
        op->forward(op, stream, guess, rows, work);
    wp_scope_close(&local);
    return rows;
}

/* What the unknown is was settled when the problem was made. */
static bool check_basis(wp_error *error, const wp_problem *problem, const wp_term_spec *spec) {
    const wp_transform *transform = &spec->transform;
    if (transform->basis == problem->basis ||
        (problem->basis ? !transform->basis && transform->mix.identity != 0 : !wp_unknown_basis(spec)))
        return true;
    return wp_refuse(error, "%s:%s and the first prior don't solve for the same unknown; run them apart",
                     spec->law->name, transform->name);
}

static bool add_prior(wp_scope *scope, const wp_stream *stream, wp_problem *problem, const wp_term_spec *spec,
                      const wp_filters *bank) {
    const wp_model *model = &problem->model;
    if (!check_basis(scope->error, problem, spec) || !check_pairing(scope->error, problem, spec, bank))
        return false;
    wp_term term = {WP_ROLE_PRIOR, .transform = spec->transform, .op = &bank->op, .filters = bank};
    if (spec->transform.basis && !problem->basis) {
        term.filters = NULL;
        term.op = wp_basis_new(scope, stream, model, spec->transform.basis);
        if (!term.op)
            return false;
    }
    term.parts = (size_t)bank->stencil.filters;
    term.grouped = spec->transform.grouped && term.parts > 1;
    if (model->edge == WP_EDGE_NONE && bank->mix.identity == 0) {
        wp_scope local = wp_scope_open(scope->error);
        const float *complete = wp_filters_complete_rows(&local, bank, term.grouped);
        term.precision = wp_upload(scope, stream, complete, wp_term_weights(&term));
        wp_scope_close(&local);
    }
    if (model->guess)
        term.offset = filtered_guess(scope, stream, problem, term.op);
    /* Starting loose lets edges form before the prior tightens around them. */
    if (!wp_scope_ok(scope) ||
        !wp_problem_add_term(scope, stream, problem, term, spec, problem->unit, 0.1 * problem->data_size))
        return false;
    wp_parameter *keys = &problem->parameters[problem->terms[problem->term_count - 1].first_key];
    if (strcmp(spec->law->name, "heavy") == 0 && isnan(spec->values[1]) && !term.grouped)
        keys[1].value /= (double)term.parts;
    if (spec->law->traits & WP_LAW_POSITIVE)
        problem->low = fmax(problem->low, 0);
    if (spec->law->traits & WP_LAW_BELOW_ONE)
        problem->high = fmin(problem->high, keys[0].value);
    return problem->low < problem->high ||
           wp_refuse(scope->error, "the bounds leave no room for the values that %s allows; widen them",
                     spec->law->name);
}

/* Along a ray x = r v the density falls like r^-(the sum of the tails), and has to beat r^(rank - 1). */
static bool check_proper(wp_error *error, wp_problem *problem, size_t rank) {
    double fall = 0, count = 0;
    for (size_t j = 1; j <= problem->prior_count; j++) {
        const wp_term *term = &problem->terms[j];
        const wp_potential potential = wp_starting_potential(problem, term);
        fall += term->count > 0 ? wp_potential_tail(&potential) * term->count : 0;
        count += term->count;
    }
    if (count == 0)
        return wp_refuse(error, "an unknown of shape %s is too short for this prior's filters; use gaussian:identity",
                         wp_shape_text(&problem->model.grid).text);
    for (size_t j = 1; j <= problem->prior_count; j++)
        if (strcmp(problem->terms[j].law->name, "heavy") == 0 && isfinite(fall))
            problem->parameters[problem->terms[j].first_key + 1].least = 0.55 * (double)rank / count;
    return fall > (double)rank ||
           wp_refuse(error, "the prior is improper: its tails are too heavy to sum to 1; give heavy a shape above %.3g",
                     (double)rank / (2 * count));
}

static bool is_gaussian_sum(const wp_problem *problem) {
    for (size_t j = 1; j <= problem->prior_count; j++) {
        const wp_term *term = &problem->terms[j];
        bool diagonalised = problem->model.edge == WP_EDGE_WRAP || !term->filters ||
                            (wp_filters_separable(term->filters) && !(term->grouped && term->precision));
        if (!(term->law->traits & WP_LAW_GAUSSIAN) || !diagonalised)
            return false;
    }
    return true;
}

static bool set_eigenvalues(wp_scope *scope, const wp_stream *stream, wp_problem *problem,
                            const wp_filters *const *banks) {
    const bool wrap = problem->model.edge == WP_EDGE_WRAP;
    problem->modes = wrap ? problem->model.fft->bins : problem->grid_size;
    problem->multiplicity = wrap ? problem->model.fft->multiplicity : NULL;
    for (size_t j = 1; j <= problem->prior_count; j++) {
        wp_term *term = &problem->terms[j];
        wp_scope local = wp_scope_open(scope->error);
        term->eigenvalues =
            wrap ? term->power : wp_upload(scope, stream, wp_filters_eigenvalues(&local, banks[j - 1]), problem->modes);
        wp_scope_close(&local);
    }
    return wp_scope_ok(scope);
}

/* One term's constant is exactly scale^rank, whatever its law and filters: substitute x -> scale x. */
static bool describe_constant(wp_scope *scope, const wp_stream *stream, wp_problem *problem, const wp_term_spec *priors,
                              const wp_filters *const *banks, size_t rank) {
    wp_term *first = &problem->terms[1];
    for (size_t j = 1; j <= problem->prior_count; j++)
        if (problem->terms[j].law->hidden)
            return wp_problem_describe_labels(scope->error, problem, j, &priors[j - 1], rank);
    if (problem->prior_count > 1 && is_gaussian_sum(problem))
        return set_eigenvalues(scope, stream, problem, banks);
    const bool alone = problem->prior_count == 1;
    if (alone) {
        problem->parameters[first->first_key].exponent = (double)rank;
        first->independent = first->count * (first->grouped ? (double)first->parts : 1) == (double)rank;
    }
    for (size_t i = first->first_key + alone; i < problem->parameter_count && !first->independent; i++)
        if (problem->parameters[i].standing == WP_LEARNED)
            problem->parameters[i].standing = WP_TO_FIT;
    return true;
}

bool wp_problem_set_priors(wp_scope *scope, const wp_stream *stream, wp_problem *problem, const wp_term_spec *priors,
                           size_t count) {
    const wp_term last = problem->terms[problem->term_count - 1];
    const wp_filters *banks[WP_MAX_PRIORS];
    size_t keys = wp_law_key_count(problem->terms[0].law) + wp_law_key_count(last.law);
    for (size_t i = 0; i < count; i++)
        keys += wp_law_key_count(priors[i].law);
    if (keys > WP_MAX_PARAMETERS)
        return wp_refuse(scope->error, "the priors have more than %d keys in all; give fewer", WP_MAX_PARAMETERS);
    problem->term_count = 1;
    problem->parameter_count = wp_law_key_count(problem->terms[0].law);
    problem->prior_count = count;
    problem->modes = 0;
    for (size_t i = 0; i < count; i++) {
        wp_filter_mix mix = priors[i].transform.mix;
        mix.flat = problem->model.two_parts;
        banks[i] = wp_filters_new(scope, &problem->model.grid, problem->model.edge, mix);
        if (!banks[i] || !add_prior(scope, stream, problem, &priors[i], banks[i]))
            return false;
    }
    const size_t rank = wp_filters_rank(banks, count);
    if (!check_proper(scope->error, problem, rank) || !describe_constant(scope, stream, problem, priors, banks, rank) ||
        !wp_problem_check_determined(scope->error, stream, problem, rank))
        return false;
    return last.role != WP_ROLE_SATURATION || wp_problem_add_saturation(scope, stream, problem, last.precision);
}
