#include "choose/settle.h"

#include "approximate/continuation.h"
#include "choose/fit.h"
#include "choose/noise.h"
#include "choose/pilot.h"
#include "choose/prior.h"
#include "choose/ranges.h"

/* With fewer data there is too little to choose by, and `auto` stays heavy:edges with Gaussian noise. */
enum { LEAST_DATA = 100 };

/* Of the unknowns. */
static const double FEW_OUT_OF_BOUNDS = 0.02;

typedef struct {
    bool noise, camera, prior;
    bool walls; /* whether the bounds may distort the noise level */
} open_questions;

/* Every unknown that lies against a bound is pushed off it by the prior's spread, and an empty half of a scene would
 * buy that room by calling the data several times noisier than they are. So the level is held at the pilot's, which
 * ignores the bounds. */
static void shield_noise_level(wp_problem *problem, const wp_chain *pilot) {
    const size_t n = problem->grid_size;
    double inside = 0;
    wp_apply(&pilot->stream, n, WP_MAP_ABOVE, pilot->x, problem->low, pilot->scratch[0]);
    inside += wp_sum(&pilot->stream, n, pilot->scratch[0]);
    wp_apply(&pilot->stream, n, WP_MAP_ABOVE, pilot->x, problem->high, pilot->scratch[0]);
    inside -= wp_sum(&pilot->stream, n, pilot->scratch[0]);
    if (inside < (1 - FEW_OUT_OF_BOUNDS) * (double)n && problem->parameters[0].standing == WP_LEARNED)
        problem->parameters[0].standing = WP_FITTED;
}

/* A camera's sigma is only the floor of its noise. Held there before the gain is known, the pilot would take the rest
 * of the noise for signal. */
static bool approach(wp_error *error, wp_problem *problem, wp_ensemble *pilot, open_questions open) {
    wp_parameter *sigma = &problem->parameters[0];
    const wp_parameter given = *sigma;
    const bool freed = open.camera && given.standing == WP_FIXED;
    if (freed) {
        sigma->standing = WP_LEARNED;
        sigma->least = given.value / 2;
        sigma->most = fmax(2 * given.value, problem->data_size);
    }
    const bool arrived = open.prior ? wp_pilot_glance(error, pilot) : wp_pilot_approach(error, pilot, WP_APPROACH);
    if (freed) {
        *sigma = given;
        pilot->tuning.flow_periods[0] = 0;
        wp_pilot_set(pilot, problem, 0, given.value);
    }
    return arrived;
}

/* Gives rough values of the scales, the noise's variance, and a rough mean. */
static bool run_pilot(wp_scope *scope, wp_problem *problem, const wp_request *request, open_questions open,
                      float *mean) {
    wp_scope local = wp_scope_open(scope->error);
    wp_ensemble *pilot = wp_pilot_new(&local, problem, request, 0);
    if (pilot && approach(scope->error, problem, pilot, open) &&
        (!(open.noise || open.camera) || wp_settle_noise(scope, problem, pilot, open.noise)) &&
        wp_pilot_hand_over(scope, pilot, problem)) {
        wp_copy(request->stream, problem->size, pilot->record.centre, mean);
        if (open.walls)
            shield_noise_level(problem, pilot->chains);
    }
    wp_scope_close(&local);
    return wp_scope_ok(scope);
}

static bool explore(wp_scope *scope, wp_problem *problem, const wp_request *request, open_questions open) {
    wp_scope local = wp_scope_open(scope->error);
    float *mean = wp_array_new(&local, request->stream, problem->size);
    if (!problem->choices && (open.noise || open.prior))
        problem->choices = wp_json_own(scope, json_object());
    if (mean && run_pilot(scope, problem, request, open, mean) && open.prior)
        wp_choose_prior(scope, problem, request, mean);
    wp_scope_close(&local);
    return wp_scope_ok(scope);
}

/* The pilot's moves ignore the bounds, and a negative mean count makes no sense. So for its length, counts are taken
 * as Gaussian with the variance count + 1. */
static bool explore_counts(wp_scope *scope, wp_problem *problem, const wp_request *request, open_questions open) {
    const wp_stream *stream = request->stream;
    const wp_term counts = problem->terms[0];
    const wp_parameter gain = problem->parameters[0], background = problem->parameters[1];
    const size_t n = counts.op->rows;
    wp_law gaussian = *counts.law;
    gaussian.traits = WP_LAW_GAUSSIAN | WP_LAW_EVEN;
    gaussian.potential = NULL;
    wp_scope local = wp_scope_open(scope->error);
    float *precision = wp_array_new(&local, stream, n), *offset = wp_array_new(&local, stream, n);
    if (precision && offset) {
        wp_apply(stream, n, WP_MAP_ADD, counts.offset, gain.value, precision);
        wp_apply(stream, n, WP_MAP_RECIPROCAL, precision, gain.value, precision);
        if (counts.precision)
            wp_multiply(stream, n, counts.precision, precision, precision);
        wp_apply(stream, n, WP_MAP_ADD, counts.offset, -background.value, offset);
        problem->terms[0].law = &gaussian;
        problem->terms[0].offset = offset;
        problem->parameters[1].standing = WP_FIXED;
        if (wp_term_set_precision(&local, stream, problem, &problem->terms[0], precision))
            explore(scope, problem, request, open);
    }
    problem->terms[0] = counts;
    problem->parameters[1] = background;
    wp_scope_close(&local);
    return wp_scope_ok(scope);
}

/* Ratios and shapes are fitted on the linearised problem, which needs no field solves. */
static bool settle_nonlinear(wp_scope *scope, wp_problem *problem, const wp_assumptions *assumptions,
                             const wp_request *request) {
    const float *measured = problem->measured;
    if (!wp_follow_stages(scope, problem, assumptions, request))
        return false;
    problem->measured = NULL;
    const bool fitted = wp_fit_priors(scope, problem, assumptions, request);
    problem->measured = measured;
    return fitted;
}

static bool settle(wp_scope *scope, wp_problem *problem, const wp_assumptions *assumptions, const wp_request *request,
                   bool pilot) {
    const wp_term *data = &problem->terms[0];
    const bool enough = data->count >= LEAST_DATA, hidden = wp_problem_any(problem, WP_LAW_HIDDEN);
    const bool counts = data->law->traits & WP_LAW_COUNTS;
    const open_questions open = {.noise = assumptions->auto_noise && enough && !problem->model.variance,
                                 .camera = wp_law_is_camera(data->law),
                                 .prior = assumptions->auto_prior && enough,
                                 .walls = assumptions->auto_noise && enough && wp_problem_bounded(problem) &&
                                          !wp_problem_any(problem, WP_LAW_HIDDEN | WP_LAW_POSITIVE)};
    if (!wp_check_learnable(scope->error, problem))
        return false;
    wp_set_scale_ranges(problem);
    if (wp_problem_nonlinear(problem))
        return settle_nonlinear(scope, problem, assumptions, request);
    if (counts && !hidden)
        explore_counts(scope, problem, request, open);
    else if (pilot || open.noise || open.camera || open.prior || open.walls)
        explore(scope, problem, request, open);
    if (!wp_scope_ok(scope))
        return false;
    wp_set_scale_ranges(problem);
    return hidden || wp_fit_priors(scope, problem, assumptions, request);
}

bool wp_settle(wp_scope *scope, wp_problem *problem, const wp_assumptions *assumptions, const wp_request *request) {
    return settle(scope, problem, assumptions, request, false);
}

bool wp_settle_with_pilot(wp_scope *scope, wp_problem *problem, const wp_assumptions *assumptions,
                          const wp_request *request) {
    return settle(scope, problem, assumptions, request, true);
}
