#include "choose/prior.h"

#include "choose/activity.h"
#include "choose/held_out.h"

typedef struct {
    const char *name;
    wp_transform transform;
    wp_texture texture;
    int rounds;
    double shape; /* of the law heavy, per pixel; 0 for a Gaussian */
    /* It has to beat the first kind by this many standard errors, plus this share of that kind's own prediction error.
     * A kind that claims more, and gives narrower error bars, has to prove more. */
    double doubt, handicap;
} scene_kind;

/* The local scales' mean square over their geometric one. Photographs have 2 to 4. */
static const double MOST_UNEVEN = 15;

static const scene_kind kinds[] = {
    {"textured", {"edges-norm", {.first = {1, 1, 1}, .hessian = 1}, .grouped = true}, WP_TEXTURED, 3, 1.25, 0, 0},
    {"smooth",
     {"edges-norm", {.first = {0.3F, 0.3F, 0.3F}, .hessian = 1}, .grouped = true},
     WP_TEXTURED,
     3,
     1.25,
     0.5,
     0.025},
    {"piecewise constant", {"gradient-norm", {.first = {1, 1, 1}}, .grouped = true}, WP_PIECEWISE, 6, 0, 2, 0.55},
    {"points", {"gradient-norm", {.first = {1, 1, 1}}, .grouped = true}, WP_POINTS, 24, 0, 0, 0},
};

/* At an open edge, a norm would drop the complete rows beside an incomplete one. */
static wp_term_spec spec_of(wp_scope *scope, const wp_problem *problem, const scene_kind *kind, const char *law) {
    wp_term_spec spec;
    wp_term_spec_parse(scope, &(wp_settings){0}, wp_format(scope, "%s:identity", law), false, &spec);
    spec.transform = kind->transform;
    spec.transform.grouped = problem->model.edge != WP_EDGE_NONE;
    return spec;
}

static bool learn(wp_error *error, const wp_stream *stream, const wp_problem *problem, const scene_kind *kind,
                  float *mean, float *weights, double *informed) {
    wp_scope local = wp_scope_open(error);
    wp_problem trial = *problem;
    const wp_term_spec spec = spec_of(&local, problem, kind, "gaussian");
    if (wp_scope_ok(&local) && wp_problem_set_priors(&local, stream, &trial, &spec, 1)) {
        trial.parameters[trial.terms[1].first_key].value = 1;
        wp_learn_local_scales(error, stream, &trial, kind->texture, kind->rounds, mean, weights, informed);
    }
    wp_scope_close(&local);
    return error->status == WP_OK;
}

static double geometric_mean(const wp_stream *stream, size_t n, const float *weights, float *scratch) {
    wp_apply(stream, n, WP_MAP_LOG, weights, 0, scratch);
    return exp(wp_sum(stream, n, scratch) / (double)n);
}

/* Whether a few places hold nearly all the structure. */
static bool is_sparse(const wp_stream *stream, size_t n, const float *weights, float *scratch) {
    wp_apply(stream, n, WP_MAP_RECIPROCAL, weights, geometric_mean(stream, n, weights, scratch), scratch);
    return wp_sum(stream, n, scratch) > MOST_UNEVEN * (double)n;
}

/* Leaves the winner's mean in `best`, which comes in as the first guess. */
static const scene_kind *compare(wp_scope *scope, const wp_problem *problem, const wp_request *request, float *best,
                                 float *weights) {
    const wp_stream *stream = request->stream;
    const size_t n = problem->size;
    wp_held_out held;
    float *first_guess = wp_array_new(scope, stream, n), *mean = wp_array_new(scope, stream, n);
    float *losses = wp_array_new(scope, stream, problem->model.op->rows),
          *first_losses = wp_array_new(scope, stream, problem->model.op->rows);
    if (!wp_hold_out(scope, stream, problem, 0.125, &held))
        return NULL;
    wp_copy(stream, n, best, first_guess);
    const scene_kind *winner = kinds;
    double best_margin = 0, informed = 0;
    bool sparse = false;
    for (const scene_kind *kind = kinds; kind < kinds + WP_COUNT(kinds); kind++) {
        if (kind->texture == WP_POINTS && !sparse)
            continue;
        wp_copy(stream, n, first_guess, mean);
        if (!learn(scope->error, stream, &held.training, kind, mean, weights, kind == kinds ? &informed : &(double){0}))
            return NULL;
        sparse |= kind == kinds && is_sparse(stream, problem->grid_size, weights, held.space.work);
        wp_held_out_losses(&held, mean, kind == kinds ? first_losses : losses);
        const wp_estimate gain = kind == kinds ? (wp_estimate){0} : wp_held_out_gain(&held, first_losses, losses);
        const double margin = gain.mean - kind->doubt * gain.std - kind->handicap * informed;
        if (kind == kinds || margin > best_margin) {
            winner = kind;
            best_margin = margin;
            wp_copy(stream, n, mean, best);
        }
    }
    return winner;
}

/* The weights are given a geometric mean of 1, so that the learned scale is the typical one. */
static bool adopt(wp_scope *scope, wp_problem *problem, const wp_stream *stream, const scene_kind *kind,
                  float *weights) {
    const double shape = kind->shape;
    const wp_term_spec spec = spec_of(scope, problem, kind, shape ? "heavy" : "gaussian");
    if (!wp_scope_ok(scope) || !wp_problem_set_priors(scope, stream, problem, &spec, 1))
        return false;
    wp_term *prior = &problem->terms[1];
    wp_parameter *keys = &problem->parameters[prior->first_key];
    float *precision = wp_array_new(scope, stream, wp_term_weights(prior));
    if (!precision)
        return false;
    const bool sparse = is_sparse(stream, problem->grid_size, weights, precision);
    const double typical = geometric_mean(stream, problem->grid_size, weights, precision);
    wp_scale(stream, problem->grid_size, 1 / typical, weights, weights);
    wp_spread_weights(stream, prior, weights, precision);
    if (shape)
        keys[1].value = shape * (double)problem->grid_size / (double)wp_term_weights(prior);
    keys[0].value = fmin(fmax(sqrt((shape ? shape / 2 : 1) / typical), keys[0].least), keys[0].most);
    /* The overall scale is held where it would mix worst and matter least: where the weights were made to fit the
     * edges, where a few stars are all the structure there is, or against bounds. */
    if (kind->texture != WP_TEXTURED || sparse || wp_problem_bounded(problem))
        keys[0].standing = WP_FITTED;
    return wp_term_set_precision(scope, stream, problem, prior, precision);
}

bool wp_choose_prior(wp_scope *scope, wp_problem *problem, const wp_request *request, const float *mean) {
    const wp_stream *stream = request->stream;
    wp_scope local = wp_scope_open(scope->error);
    float *best = wp_array_new(&local, stream, problem->size),
          *weights = wp_array_new(&local, stream, problem->grid_size);
    if (best)
        wp_copy(stream, problem->size, mean, best);
    const scene_kind *kind = best && weights ? compare(&local, problem, request, best, weights) : NULL;
    if (kind && learn(scope->error, stream, problem, kind, best, weights, &(double){0}) &&
        adopt(scope, problem, stream, kind, weights)) {
        json_object_set_new(problem->choices, "prior", json_pack("{sssb}", "scene", kind->name, "local_scales", true));
        wp_copy(stream, problem->size, best, (float *)problem->start);
    }
    wp_scope_close(&local);
    return wp_scope_ok(scope);
}
