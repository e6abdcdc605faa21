/* What a law with hidden labels may be paired with, and how its keys are learned. */
#include "law/hidden.h"
#include "problem/assemble/assemble.h"

/* For contours whose constant is not known as a function of these. */
static const double CONTOUR_RATE = 0.1, CONTOUR_JUMP = 10;

static bool check_transform(wp_error *error, const wp_problem *problem, const wp_term_spec *spec) {
    const wp_tie tie = spec->law->hidden->tie;
    const wp_transform *transform = &spec->transform;
    const char *law = spec->law->name;
    if (problem->prior_count > 1)
        return wp_refuse(error, "%s can't be part of a sum, whose normalising constant is not known; give it alone",
                         law);
    if (tie == WP_TIE_LINES)
        return true;
    if (problem->model.guess)
        return wp_refuse(error, "%s acts on the values themselves; leave out --guess, or use contours:gradient", law);
    if (tie == WP_TIE_POTTS && transform->basis == WP_BASIS_DICTIONARY)
        return wp_refuse(error, "a dictionary's atoms have no neighbours for potts; use gaussian-mixture:dictionary");
    return transform->mix.identity != 0 ||
           wp_refuse(error, "%s can't act on differences; use %s:identity, or contours:%s", law, law, transform->name);
}

static bool check_bounds(wp_error *error, const wp_problem *problem, const wp_term *term) {
    const wp_hidden_law *hidden = term->law->hidden;
    const wp_parameter *keys = &problem->parameters[term->first_key];
    if (hidden->sparse && (problem->low > 0 || problem->high < 0))
        return wp_refuse(error, "%s makes most values zero, which the bounds forbid; widen them", term->law->name);
    if (hidden->tie == WP_TIE_SIMPLEX && (problem->low > 0 || problem->high < keys[WP_TOTAL_KEY].value))
        return wp_refuse(error, "%s lets a value range from 0 to the total; leave out the bounds", term->law->name);
    if (hidden->tie == WP_TIE_SIMPLEX && problem->grid_size < 2)
        return wp_refuse(error, "%s needs two or more unknowns to share the total; use gamma:identity",
                         term->law->name);
    for (size_t k = 0; hidden->form == WP_CLASS_POINT && k < hidden->classes; k++) {
        const wp_parameter *level = &keys[hidden->keys[k][WP_KEY_MEAN]];
        if (level->standing == WP_FIXED && (level->value < problem->low || level->value > problem->high))
            return wp_refuse(error, "%s=%g lies outside the bounds; move it, or widen them", level->name,
                             level->value * level->unit);
    }
    return true;
}

/* The weights that are not given share what the others leave. */
static bool share_weights(wp_error *error, const wp_hidden_law *hidden, wp_parameter *keys) {
    double rest = 1, sharers = 0;
    for (size_t k = 0; k < hidden->classes; k++) {
        const wp_parameter *weight = &keys[hidden->keys[k][WP_KEY_WEIGHT]];
        rest -= weight->standing == WP_FIXED ? weight->value : 0;
        sharers += weight->standing != WP_FIXED;
    }
    if (sharers ? rest < 1e-9 : fabs(rest) > 1e-6)
        return wp_refuse(error, "the weights that are given sum to %g; make all sum to 1, or leave some out", 1 - rest);
    for (size_t k = 0; k < hidden->classes; k++) {
        wp_parameter *weight = &keys[hidden->keys[k][WP_KEY_WEIGHT]];
        if (weight->standing != WP_FIXED) {
            weight->value = rest / sharers;
            weight->standing = sharers > 1 ? WP_MOVED : WP_FIXED;
        }
    }
    return true;
}

static void set_means(const wp_problem *problem, const wp_term_spec *spec, wp_parameter *keys) {
    const wp_hidden_law *hidden = spec->law->hidden;
    for (size_t k = 0; k < hidden->classes; k++) {
        const int key = hidden->keys[k][WP_KEY_MEAN];
        wp_parameter *mean = &keys[key];
        if (mean->standing == WP_FIXED)
            continue;
        mean->value = 0;
        if (spec->transform.basis && hidden->form == WP_CLASS_NORMAL && !spec->learn[key]) {
            mean->standing = WP_FIXED;
        } else if (problem->terms[1].filters) {
            mean->least = fmin(fmax(mean->least, problem->low), problem->high);
            mean->most = fmax(fmin(mean->most, problem->high), problem->low);
            mean->value = fmin(fmax(0, mean->least), mean->most);
        }
    }
}

/* Whether its rows are differences round a 1-D grid, which are free except that they sum to 0. */
static bool is_on_ring(const wp_term *term) {
    const wp_filters *bank = term->filters;
    if (!bank || bank->edge != WP_EDGE_WRAP || bank->stencil.filters != 1)
        return false;
    const size_t *n = bank->stencil.n;
    return bank->mix.identity == 0 && wp_max_size(n[0], wp_max_size(n[1], n[2])) == bank->op.columns;
}

/* The scale keeps the rule of any other law. The rest needs differences that are independent, or lie on a ring. */
static bool set_contours(wp_error *error, const wp_term_spec *spec, wp_term *term, wp_parameter *keys, size_t rank) {
    const bool known = term->independent || is_on_ring(term);
    keys[0].exponent = (double)rank;
    for (int key = WP_RATE_KEY; key <= WP_JUMP_KEY; key++) {
        if (keys[key].standing == WP_FIXED)
            continue;
        if (spec->learn[key] && !known)
            return wp_refuse(error, "contours' %s can't be learned with more differences than unknowns; give a number",
                             keys[key].name);
        keys[key].standing = known ? WP_MOVED : WP_FIXED;
        keys[key].value = key == WP_RATE_KEY ? CONTOUR_RATE : CONTOUR_JUMP;
    }
    return true;
}

bool wp_problem_describe_labels(wp_error *error, wp_problem *problem, size_t j, const wp_term_spec *spec, size_t rank) {
    wp_term *term = &problem->terms[j];
    const wp_hidden_law *hidden = term->law->hidden;
    wp_parameter *keys = &problem->parameters[term->first_key];
    if (!check_transform(error, problem, spec) || !check_bounds(error, problem, term))
        return false;
    term->independent = term->count == (double)rank;
    if (hidden->tie == WP_TIE_LINES)
        return set_contours(error, spec, term, keys, rank);
    for (size_t key = 0; key < wp_law_key_count(term->law); key++)
        if (keys[key].standing == WP_LEARNED)
            keys[key].standing = WP_MOVED;
    if (hidden->sparse && keys[WP_RATE_KEY].standing == WP_MOVED)
        keys[WP_RATE_KEY].value = 0.02;
    if (hidden->tie == WP_TIE_POTTS && isnan(spec->values[WP_COUPLING_KEY])) {
        size_t n[3];
        wp_three_axes(&problem->model.grid, n);
        keys[WP_COUPLING_KEY].value /= fmax((n[0] > 1 && !problem->model.two_parts) + (n[1] > 1) + (n[2] > 1), 1);
    }
    if (hidden->class_keys[WP_KEY_MEAN])
        set_means(problem, spec, keys);
    return !hidden->class_keys[WP_KEY_WEIGHT] || share_weights(error, hidden, keys);
}
