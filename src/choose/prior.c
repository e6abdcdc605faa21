#include "choose/prior.h"

#include "backend/tasks.h"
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

/* Unevenness is the local scales' mean square over their geometric one; photographs have 1.5 to 4. Points are looked
 * for above the first of these, and above the second a few places hold nearly all the structure. */
static const double UNEVEN = 5, VERY_UNEVEN = 15;

static const scene_kind kinds[] = {
    {"textured", {"edges-norm", {.first = {1, 1, 1}, .hessian = 1}, .grouped = true}, WP_TEXTURED, 3, 1.25, 0, 0},
    {"smooth",
     {"edges-norm", {.first = {0.45F, 0.45F, 0.45F}, .hessian = 1}, .grouped = true},
     WP_TEXTURED,
     3,
     1.25,
     0.5,
     0.02},
    {"piecewise constant", {"gradient-norm", {.first = {1, 1, 1}}, .grouped = true}, WP_PIECEWISE, 6, 0, 2, 0.55},
    {"points", {"edges-norm", {.first = {1, 1, 1}, .hessian = 1}, .grouped = true}, WP_POINTS, 24, 0, 2, 0.85},
};

enum { KINDS = WP_COUNT(kinds), ENOUGH_HELD_OUT = 3000 };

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

static double unevenness(const wp_stream *stream, size_t n, const float *weights, float *scratch) {
    wp_apply(stream, n, WP_MAP_RECIPROCAL, weights, geometric_mean(stream, n, weights, scratch), scratch);
    return wp_sum(stream, n, scratch) / (double)n;
}

/* In an image, a whole edge's worth of pixels says where it lies. A step in a signal has no such help, so its place
 * is not frozen into local scales, but left to the posterior of a heavy-tailed law. */
static bool keeps_local_scales(const wp_problem *problem, const scene_kind *kind) {
    return kind->texture == WP_TEXTURED || problem->model.grid.rank > 1;
}

typedef struct {
    float *means[KINDS];  /* from the first fold */
    float *losses[KINDS]; /* over all the folds that were used */
    double count, informed;
    bool sparse;
} contest;

/* The kinds are in order of sharpness. Within bounds there are no solves, which a prior without local scales needs. */
static bool takes_part(const wp_problem *problem, const contest *c, size_t k) {
    return (kinds[k].texture != WP_POINTS || c->sparse) &&
           (keeps_local_scales(problem, &kinds[k]) || !wp_problem_bounded(problem));
}

/* The kinds from `first` on, each learned on one fold's training data. */
typedef struct {
    const wp_held_out *held;
    const float *guess;
    size_t first, count;
    float *means[KINDS], *weights[KINDS];
    wp_error *errors;
    double *informed;
} heat;

/* The later kinds take longest, so workers start on them. Tiles are given the last kind's numbers, so a survey keeps
 * the order. */
static void run_kind(const void *context, const wp_stream *stream, size_t index, size_t worker) {
    (void)worker;
    const heat *h = context;
    const wp_problem *training = &h->held->training;
    const size_t k = h->first + (training->model.shared ? index : h->count - 1 - index);
    wp_copy(stream, training->size, h->guess, h->means[k]);
    learn(&h->errors[k], stream, training, &kinds[k], h->means[k], h->weights[k], k ? &(double){0} : h->informed);
}

static bool run_heat(wp_error *error, const wp_stream *stream, const heat *h) {
    const wp_problem *training = &h->held->training;
    wp_run_long_tasks(stream, training->model.shared ? 1 : wp_solves_at_once(stream, training->size), h->count,
                      run_kind, h);
    for (size_t k = h->first; k < h->first + h->count; k++)
        if (h->errors[k].status != WP_OK)
            wp_error_record(error, h->errors[k].status, "%s", h->errors[k].message);
    return error->status == WP_OK;
}

static size_t count_entrants(const wp_problem *problem, const contest *c) {
    size_t count = 0;
    while (count < KINDS && takes_part(problem, c, count))
        count++;
    return count;
}

static bool run_fold(wp_scope *scope, const wp_stream *stream, const wp_problem *problem, int fold, const float *guess,
                     contest *c) {
    const size_t rows = problem->model.op->rows;
    float *losses = wp_array_new(scope, stream, rows);
    wp_held_out held;
    heat h = {&held, guess, 0, count_entrants(problem, c), .errors = WP_NEW(scope, wp_error, KINDS), &c->informed};
    for (size_t k = 0; k < KINDS; k++) {
        h.means[k] = fold ? wp_array_new(scope, stream, problem->size) : c->means[k];
        h.weights[k] = wp_array_new(scope, stream, problem->grid_size);
    }
    if (!wp_hold_out(scope, stream, problem, fold, &held) || !run_heat(scope->error, stream, &h))
        return false;
    c->sparse |= fold == 0 && unevenness(stream, problem->grid_size, h.weights[0], held.space.work) > UNEVEN;
    h.first = h.count;
    h.count = count_entrants(problem, c) - h.first;
    if (!run_heat(scope->error, stream, &h))
        return false;
    for (size_t k = 0; k < h.first + h.count; k++) {
        wp_held_out_losses(&held, h.means[k], losses);
        wp_add(stream, rows, 1, losses, c->losses[k]);
    }
    c->count += held.count;
    return true;
}

/* Leaves the winner's mean in `best`, which comes in as the first guess. */
static const scene_kind *compare(wp_scope *scope, const wp_problem *problem, const wp_stream *stream, float *best) {
    const size_t rows = problem->model.op->rows;
    contest c = {.count = 0};
    for (size_t k = 0; k < KINDS; k++) {
        c.means[k] = wp_array_new(scope, stream, problem->size);
        c.losses[k] = wp_array_new(scope, stream, rows);
    }
    for (int fold = 0; fold < WP_FOLDS && c.count < ENOUGH_HELD_OUT && wp_scope_ok(scope); fold++) {
        wp_scope local = wp_scope_open(scope->error);
        run_fold(&local, stream, problem, fold, best, &c);
        wp_scope_close(&local);
    }
    if (!wp_scope_ok(scope))
        return NULL;
    size_t winner = 0;
    double best_margin = 0;
    for (size_t k = 1; k < count_entrants(problem, &c); k++) {
        const wp_estimate gain = wp_mean_gain(stream, rows, c.count, c.losses[0], c.losses[k]);
        const double margin = gain.mean - kinds[k].doubt * gain.std - kinds[k].handicap * c.informed;
        winner = margin > best_margin ? k : winner;
        best_margin = fmax(margin, best_margin);
    }
    wp_copy(stream, problem->size, c.means[winner], best);
    wp_share(problem->model.shared, "kind of scene", (double)winner);
    return &kinds[winner];
}

/* A tile takes the survey's kind, and only does the learning that a contest would have done on the way. */
static const scene_kind *inherit(wp_error *error, const wp_problem *problem, const wp_stream *stream, float *best,
                                 float *weights) {
    const scene_kind *kind = &kinds[(size_t)wp_share(problem->model.shared, "kind of scene", 0) % KINDS];
    return learn(error, stream, problem, kind, best, weights, &(double){0}) ? kind : NULL;
}

/* The scale is held at that of the calm parts. Each chain finds the steps for itself. */
static bool adopt_heavy(wp_scope *scope, wp_problem *problem, const wp_stream *stream, float *weights) {
    wp_term_spec spec;
    if (!wp_term_spec_parse(scope, &(wp_settings){0}, WP_FIRST_PRIOR, false, &spec) ||
        !wp_problem_set_priors(scope, stream, problem, &spec, 1))
        return false;
    wp_parameter *scale = &problem->parameters[problem->terms[1].first_key];
    scale->value = fmax(1 / sqrt(geometric_mean(stream, problem->grid_size, weights, weights)), scale->least);
    scale->standing = WP_FITTED;
    problem->start = NULL;
    return true;
}

/* The weights are given a geometric mean of 1, so that the learned scale is the typical one. */
static bool adopt(wp_scope *scope, wp_problem *problem, const wp_stream *stream, const scene_kind *kind,
                  float *weights) {
    if (!keeps_local_scales(problem, kind))
        return adopt_heavy(scope, problem, stream, weights);
    const double shape = kind->shape;
    const wp_term_spec spec = spec_of(scope, problem, kind, shape ? "heavy" : "gaussian");
    if (!wp_scope_ok(scope) || !wp_problem_set_priors(scope, stream, problem, &spec, 1))
        return false;
    wp_term *prior = &problem->terms[1];
    wp_parameter *keys = &problem->parameters[prior->first_key];
    float *precision = wp_array_new(scope, stream, wp_term_weights(prior));
    if (!precision)
        return false;
    const wp_shared *shared = problem->model.shared;
    const bool sparse =
        wp_share(shared, "unevenness", unevenness(stream, problem->grid_size, weights, precision)) > VERY_UNEVEN;
    const double typical =
        wp_share(shared, "typical weight", geometric_mean(stream, problem->grid_size, weights, precision));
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
    const scene_kind *kind = NULL;
    if (best && weights)
        kind = wp_is_tile(problem->model.shared) ? inherit(scope->error, problem, stream, best, weights)
                                                 : compare(&local, problem, stream, best);
    if (kind && learn(scope->error, stream, problem, kind, best, weights, &(double){0}) &&
        adopt(scope, problem, stream, kind, weights)) {
        json_object_set_new(
            problem->choices, "prior",
            json_pack("{sssb}", "scene", kind->name, "local_scales", keeps_local_scales(problem, kind)));
        if (problem->start)
            wp_copy(stream, problem->size, best, (float *)problem->start);
    }
    wp_scope_close(&local);
    return wp_scope_ok(scope);
}
