#include "approximate/continuation.h"

#include "approximate/stage_noise.h"
#include "approximate/variational.h"
#include "optimise/gauss_newton.h"

enum { ROUNDS_PER_STEP = 2, MOST_FIRST_ROUNDS = 20, MOST_STAGE_STEPS = 30, MOST_FINAL_STEPS = 60 };

/* A stage is done when a step leaves more than this share of its misfit. */
static const double LITTLE_GAIN = 0.7;
/* Of a prior's scale in one stage. While sigma is held high the data seem to say little, and a scale that falls to
 * nothing never recovers. */
static const double MOST_TIGHTENING = 3;
/* The noise is at rest when a step changes what the data are worth by less than this share, and lowers the misfit by
 * less than half of it. */
static const double AT_REST = 0.05;

/* At a false peak every stage has over this share of its data left, and not as white noise. */
static const double FALSE_PEAK = 0.25, NOT_WHITE = 1.1;

/* Total variation, with its corner rounded enough for gradients to follow. */
static const char AUTO_PRIOR[] = "huber:gradient-norm:shape=0.25";

typedef struct {
    wp_scope *scope;
    wp_problem *problem;
    const wp_request *request;
    bool auto_noise;
    bool tempers; /* the redundancies stay once all the stages are in */
    wp_workspace space;
    wp_stage_noise noise;
    float *x, *target;
    size_t steps;
} walk;

/* Makes the data's term that of the first `stages`, at x. */
static bool admit(walk *w, wp_scope *scope, size_t stages, bool measure) {
    if (!wp_linearise(&w->space, w->x, stages))
        return wp_model_failed(scope->error, &w->space);
    if (measure)
        wp_stage_noise_measure(&w->noise, stages, w->x, NULL, stages < w->noise.count || w->tempers);
    w->problem->parameters[0].exponent = wp_stage_noise_weigh(&w->noise, stages);
    return wp_term_set_precision(scope, w->space.stream, w->problem, &w->problem->terms[0], w->noise.precision);
}

/* What a round's mean minimises. */
static double bound_at(const void *context, const float *x) {
    const wp_variational *v = context;
    double energy = 0;
    for (size_t j = 0; j < v->space.problem->term_count; j++) {
        const wp_pointwise job = v->bounded >> j & 1 ? wp_quadratic_job(&v->space, j, v->gaussian.terms[j].precision)
                                                     : wp_term_job(&v->space, j, WP_ENERGY);
        energy += wp_term_through(&v->space, j, &job, x, NULL);
    }
    return energy;
}

/* `settled` tells whether the fit came to rest within the rounds, and the whole step could be taken. */
static bool take_step(walk *w, wp_variational *v, size_t stages, size_t rounds, bool *settled) {
    const wp_stream *stream = w->space.stream;
    wp_step step;
    *settled = false;
    for (size_t round = 0; round < rounds && !*settled; round++)
        *settled = wp_variational_round(v);
    wp_copy(stream, w->problem->size, v->mean, w->target);
    memcpy(w->space.values, v->space.values, sizeof w->space.values);
    if (!wp_step_towards(w->scope->error, &w->space, (wp_merit){bound_at, v}, stages, w->x, w->target, &step))
        return false;
    wp_copy(stream, w->problem->size, w->x, v->mean);
    *settled &= step.length == 1 || step.negligible;
    w->steps++;
    for (size_t i = 0; i < w->problem->parameter_count; i++)
        if (v->space.problem->parameters[i].standing == WP_LEARNED)
            w->problem->parameters[i].value = v->space.values[i];
    return wp_monitor_check(stream->monitor, w->scope->error);
}

/* Sigma is held at the misfit, so that a step never tries to explain more than the linearisation can. */
static bool pass_stage(walk *w, wp_scope *scope, size_t stages) {
    if (!admit(w, scope, stages, true))
        return false;
    wp_problem linear = wp_linear_view(w->problem);
    wp_parameter *sigma = &w->problem->parameters[0];
    const double least = sigma->standing == WP_FIXED ? sigma->value : sigma->least;
    linear.parameters[0].standing = WP_FIXED;
    for (size_t i = 0; i < linear.parameter_count; i++)
        if (wp_is_free_scale(&linear, i))
            linear.parameters[i].least = fmax(linear.parameters[i].least, linear.parameters[i].value / MOST_TIGHTENING);
    wp_variational *v = linear.terms[0].count > 0 ? wp_variational_open(scope, &linear, w->request) : NULL;
    double left = wp_stage_noise_misfit(&w->noise, stages), before = INFINITY;
    for (int steps = 0; v && steps < MOST_STAGE_STEPS && (steps < 2 || left < LITTLE_GAIN * before); steps++) {
        wp_set_value(&v->space, 0, fmax(left, least));
        if (!take_step(w, v, stages, w->steps ? ROUNDS_PER_STEP : MOST_FIRST_ROUNDS, &(bool){0}))
            return false;
        wp_stage_noise_measure(&w->noise, stages, w->x, NULL, stages < w->noise.count || w->tempers);
        linear.parameters[0].exponent = wp_stage_noise_weigh(&w->noise, stages);
        before = left;
        left = wp_stage_noise_misfit(&w->noise, stages);
    }
    if (v && sigma->standing == WP_LEARNED)
        sigma->value = fmin(fmax(left, sigma->least), sigma->most);
    return wp_scope_ok(scope);
}

/* Returns whether it changed little. */
static bool relearn_noise(walk *w, const float *deviation, double *worth) {
    const size_t stages = w->noise.count;
    const double before = *worth, misfit = wp_stage_noise_misfit(&w->noise, stages);
    wp_stage_noise_measure(&w->noise, stages, w->x, deviation, w->tempers);
    wp_stage_noise_level(&w->noise);
    *worth = wp_stage_noise_weigh(&w->noise, stages);
    return fabs(*worth - before) < AT_REST * before &&
           wp_stage_noise_misfit(&w->noise, stages) > (1 - AT_REST / 2) * misfit;
}

/* Steps on all the data until everything is at rest. With `new_priors` the stages' noise is known already. */
static bool finish(walk *w, bool new_priors, bool *settled) {
    const size_t stages = w->noise.count;
    wp_scope local = wp_scope_open(w->scope->error);
    bool walking = admit(w, &local, stages, !new_priors);
    wp_problem linear = wp_linear_view(w->problem);
    wp_variational *v = walking ? wp_variational_open(&local, &linear, w->request) : NULL;
    *settled = false;
    for (int steps = 0; v && walking && steps < MOST_FINAL_STEPS && !*settled; steps++) {
        walking = take_step(w, v, stages, new_priors && !steps ? MOST_FIRST_ROUNDS : ROUNDS_PER_STEP, settled);
        if (walking && w->auto_noise && !new_priors)
            *settled &= relearn_noise(w, v->spread.deviation, &linear.parameters[0].exponent);
    }
    wp_scope_close(&local);
    return v && walking;
}

static bool walk_up(walk *w, bool *settled) {
    bool walking = true;
    for (size_t stages = 1; walking && stages <= w->noise.count; stages++) {
        wp_scope local = wp_scope_open(w->scope->error);
        wp_monitor_update(w->request->stream->monitor, "stepping up", 0, -1);
        walking = pass_stage(w, &local, stages);
        wp_scope_close(&local);
    }
    return walking && finish(w, false, settled);
}

static bool describe(const walk *w, bool auto_prior, bool settled) {
    wp_problem *problem = w->problem;
    problem->choices = wp_json_own(
        w->scope, json_pack("{s{sIsb}}", "continuation", "steps", (json_int_t)w->steps, "settled", settled));
    if (auto_prior)
        json_object_set_new(problem->choices, "prior", json_pack("{ss}", "scene", "piecewise constant"));
    if (w->auto_noise) {
        json_t *factors = json_array(), *redundancies = json_array();
        double *kept = WP_NEW(w->scope, double, w->noise.count);
        problem->redundancies = kept;
        for (const wp_stage *s = w->noise.stages; kept && s < w->noise.stages + w->noise.count; s++) {
            *kept++ = s->redundancy;
            json_array_append_new(factors, json_real(sqrt(s->variance)));
            json_array_append_new(redundancies, json_real(s->redundancy));
        }
        json_object_set_new(problem->choices, "noise",
                            json_pack("{soso}", "sigma_factors", factors, "redundancies", redundancies));
    }
    return wp_scope_ok(w->scope);
}

static bool check_peak(walk *w) {
    double least = INFINITY, redundancy = 1;
    wp_stage_noise_measure(&w->noise, w->noise.count, w->x, NULL, true);
    for (const wp_stage *s = w->noise.stages; s < w->noise.stages + w->noise.count; s++) {
        least = s->whole > 0 ? fmin(least, sqrt(s->square / s->whole)) : least;
        redundancy = fmax(redundancy, s->redundancy);
    }
    if (least > FALSE_PEAK && redundancy > NOT_WHITE)
        w->problem->doubt =
            wp_format(w->scope,
                      "the fit leaves %.0f%% of the data unexplained, and not as noise, so it is likely "
                      "a false peak; check the model and the prior, and %s",
                      100 * least, w->problem->model.two_parts ? "add lower frequencies" : "try another start");
    return wp_scope_ok(w->scope);
}

static bool open_walk(walk *w, wp_scope *local) {
    w->target = wp_array_new(local, w->request->stream, w->problem->size);
    if (!w->target || !wp_workspace_init(local, &w->space, w->problem, w->request->stream) ||
        !wp_stage_noise_init(w->scope, local, &w->noise, w->problem, &w->space))
        return false;
    wp_clip_to_bounds(&w->space, w->x);
    /* Until there is a fit, each stage is taken to be as good as the others for its size. */
    if (w->auto_noise)
        wp_stage_noise_level(&w->noise);
    return true;
}

/* Rounds can't learn a value on which the prior's constant has an unknown dependence. */
static bool has_values_to_fit(const wp_problem *problem) {
    return wp_count_parameters(problem, WP_TO_FIT) > 0;
}

static bool use_auto_prior(const walk *w) {
    wp_term_spec spec;
    return wp_term_spec_parse(w->scope, w->request->settings, AUTO_PRIOR, false, &spec) &&
           wp_problem_set_priors(w->scope, w->request->stream, w->problem, &spec, 1);
}

/* The last scope that held the data term's spectrum has closed by now. */
static bool use_named_priors(walk *w, const wp_assumptions *assumptions, bool *settled) {
    return admit(w, w->scope, w->noise.count, false) &&
           wp_problem_set_priors(w->scope, w->request->stream, w->problem, assumptions->priors,
                                 assumptions->prior_count) &&
           (has_values_to_fit(w->problem) || finish(w, true, settled));
}

/* What a stiff prior leaves unfitted would pass for an error of the model, and then be weighed down and never fitted.
 * So redundancies are only learned under `auto`, which stands in for a named prior wherever it is sure to be proper. */
bool wp_follow_stages(wp_scope *scope, wp_problem *problem, const wp_assumptions *assumptions,
                      const wp_request *request) {
    walk w = {scope, problem, request, assumptions->auto_noise && !problem->model.variance,
              .x = (float *)problem->start};
    const bool stand_in = !assumptions->auto_prior &&
                          (has_values_to_fit(problem) || (w.auto_noise && problem->model.edge == WP_EDGE_ZERO));
    w.tempers = w.auto_noise && (assumptions->auto_prior || stand_in);
    if ((assumptions->auto_prior || stand_in) && !use_auto_prior(&w))
        return false;
    wp_scope local = wp_scope_open(scope->error);
    bool settled;
    const bool arrived =
        open_walk(&w, &local) && walk_up(&w, &settled) && (!stand_in || use_named_priors(&w, assumptions, &settled)) &&
        admit(&w, scope, w.noise.count, false) && describe(&w, assumptions->auto_prior, settled) && check_peak(&w);
    wp_scope_close(&local);
    return arrived;
}
