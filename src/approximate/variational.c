#include "approximate/variational.h"

#include <stdlib.h>

#include "sample/spectral.h"

enum { MOST_ROUNDS = 300, AVERAGED_ROUNDS = 6, ROUND_STEPS = 40, MOST_STEPS = 20000 };

/* The variances' running mean gives the newest round this weight, until the fit has settled. */
static const double NEWEST = 0.5;
/* The mean has settled when a round moves it by less than this many deviations. */
static const double SETTLED = 0.25;

/* Where each frequency is a problem of its own, the evidence is known exactly. */
static bool find_spectral_peak(wp_error *error, wp_workspace *space) {
    wp_scope local = wp_scope_open(error);
    wp_spectral spectral;
    if (wp_spectral_init(&local, &spectral, space->problem, space->stream)) {
        wp_spectral_find_peak(&spectral, (double[WP_MAX_DIMENSIONS]){0});
        memcpy(space->values, spectral.space.values, sizeof space->values);
    }
    wp_scope_close(&local);
    return error->status == WP_OK;
}

wp_variational *wp_variational_open(wp_scope *scope, const wp_problem *problem, const wp_request *request) {
    const wp_stream *stream = request->stream;
    wp_variational *v = WP_NEW(scope, wp_variational, 1);
    if (!v || !wp_workspace_init(scope, &v->space, problem, stream))
        return NULL;
    size_t rows = 0;
    for (size_t j = 0; j < problem->term_count; j++) {
        const wp_term *term = &problem->terms[j];
        v->bounded |= term->law->traits & (WP_LAW_EVEN | WP_LAW_GAUSSIAN) ? 1U << j : 0;
        if (v->bounded >> j & 1 && !(term->law->traits & WP_LAW_GAUSSIAN))
            v->variances[j] = wp_array_new(scope, stream, term->op->rows);
        rows = wp_max_size(rows, term->op->rows);
    }
    v->mean = wp_array_new(scope, stream, problem->size);
    v->before = wp_array_new(scope, stream, problem->size);
    v->rows = wp_array_new(scope, stream, rows);
    wp_random random = request->random;
    random.lane++;
    if (!wp_gaussian_init(scope, &v->gaussian, &v->space) ||
        !wp_spread_init(scope, &v->spread, &v->gaussian, v->mean, random))
        return NULL;
    if (wp_problem_bounded(problem) || v->bounded + 1 != 1U << problem->term_count)
        v->lbfgs = wp_lbfgs_new(scope, &v->gaussian, v->bounded);
    if (!wp_scope_ok(scope))
        return NULL;
    v->learns = wp_count_parameters(problem, WP_LEARNED) > 0;
    if (v->learns && wp_spectral_applies(problem)) {
        v->learns = false;
        find_spectral_peak(scope->error, &v->space);
    }
    return wp_scope_ok(scope) && wp_first_guess(scope->error, &v->space, v->mean) ? v : NULL;
}

static void set_weights(wp_variational *v) {
    const wp_stream *stream = v->space.stream;
    for (size_t j = 0; j < v->space.problem->term_count; j++) {
        const wp_term *term = &v->space.problem->terms[j];
        const size_t n = term->op->rows;
        if (!v->variances[j])
            continue;
        term->op->forward(term->op, stream, v->mean, v->rows, v->space.work);
        if (term->offset)
            wp_add(stream, n, -1, term->offset, v->rows);
        stream->backend->multiply(stream, n, 1, v->rows, v->rows, v->variances[j], v->rows);
        wp_apply(stream, n, WP_MAP_ROOT, v->rows, 0, v->rows);
        wp_pointwise job = wp_term_job(&v->space, j, WP_MAJORISE);
        job.offset = NULL;
        /* The first round has no variances yet. */
        job.softening = v->rounds ? 1e-6F : 1;
        v->gaussian.terms[j].precision = job.out_precision = v->gaussian.terms[j].own_precision;
        stream->backend->pointwise(stream, &job, job.part_size, v->rows);
    }
}

/* To within `accuracy` deviations, roughly. */
static bool move_mean(wp_variational *v, double accuracy, size_t most_steps) {
    const wp_stream *stream = v->space.stream;
    const size_t n = v->space.problem->size;
    bool converged;
    if (v->lbfgs) {
        converged = wp_lbfgs_run(v->lbfgs, (wp_goal){most_steps, 3 * accuracy}, v->mean).converged;
    } else {
        const wp_linear_system system = wp_gaussian_system(&v->gaussian);
        const wp_cg_limits limits = {accuracy * sqrt((double)n), 1e-5, most_steps};
        wp_gaussian_precondition(&v->gaussian);
        wp_gaussian_residual(&v->gaussian, v->mean, NULL, v->spread.residual);
        converged =
            wp_conjugate_gradient(stream, &system, limits, v->spread.residual, v->mean, v->spread.work).converged;
    }
    wp_spread_update(&v->spread, !v->lbfgs);
    return converged;
}

typedef struct {
    wp_variational *v;
    double weight; /* of one draw in the variances */
} measuring;

static void measure_draw(void *context, const float *deviation) {
    const measuring *m = context;
    wp_variational *v = m->v;
    const wp_stream *stream = v->space.stream;
    const wp_spread *spread = &v->spread;
    for (size_t j = 0; j < spread->problem.term_count; j++) {
        const wp_operator *op = spread->problem.terms[j].op;
        wp_pointwise job = wp_quadratic_job(&spread->space, j, spread->gaussian.terms[j].precision);
        job.offset = NULL;
        op->forward(op, stream, deviation, v->rows, v->space.work);
        v->traces[j] += stream->backend->pointwise(stream, &job, job.part_size, v->rows);
        if (v->variances[j])
            wp_add_product(stream, op->rows, m->weight, v->rows, v->rows, v->variances[j]);
    }
}

/* The traces add up to the number of unknowns, which takes out much of the draws' noise and their solves' shortfall. */
static void measure_variances(wp_variational *v, double newest, bool counted) {
    const wp_problem *problem = &v->spread.problem;
    /* Error bars that want many draws take them in pairs, which two threads can share. */
    const bool paired = counted && v->goal >= 2 * (size_t)AVERAGED_ROUNDS;
    const size_t draws = wp_round_up(wp_draws_per_round(problem), paired ? 2 : 1);
    for (size_t j = 0; j < problem->term_count; j++) {
        v->traces[j] = 0;
        if (v->variances[j])
            wp_scale(v->space.stream, problem->terms[j].op->rows, 1 - newest, v->variances[j], v->variances[j]);
    }
    wp_spread_draw(&v->spread, draws, counted, measure_draw, &(measuring){v, newest / (double)draws});
    double total = WP_TINY;
    for (size_t j = 0; j < problem->term_count; j++)
        total += v->traces[j];
    for (size_t j = 0; j < problem->term_count; j++)
        v->traces[j] *= (double)problem->size / total;
}

/* Returns whether it changed little. */
static bool run_round(wp_variational *v, double newest, double gain, bool counted) {
    const wp_stream *stream = v->space.stream;
    const size_t n = v->space.problem->size;
    wp_copy(stream, n, v->mean, v->before);
    set_weights(v);
    move_mean(v, 0.003, ROUND_STEPS);
    measure_variances(v, v->rounds ? newest : 1, counted);
    /* Draws that were cut short would mislead the parameters. */
    if (wp_monitor_stopped(stream->monitor))
        return false;
    wp_add(stream, n, -1, v->mean, v->before);
    const double moved =
        sqrt(wp_dot(stream, n, v->before, v->before) / wp_dot(stream, n, v->spread.deviation, v->spread.deviation));
    const bool at_rest = !v->learns || wp_climb_evidence(v, gain);
    v->rounds++;
    return at_rest && !(moved > SETTLED);
}

bool wp_variational_round(wp_variational *v) {
    return run_round(v, NEWEST, 1, false);
}

void wp_variational_average(wp_variational *v, size_t k, bool counted) {
    run_round(v, 1 / ((double)k + 3), 2 / ((double)k + 2), counted);
}

wp_variational *wp_variational_fit(wp_scope *scope, const wp_problem *problem, const wp_request *request,
                                   bool error_bars) {
    wp_monitor *monitor = request->stream->monitor;
    wp_variational *v = wp_variational_open(scope, problem, request);
    if (!v)
        return NULL;
    const size_t given = (size_t)wp_setting_number(request->settings, "iterations"), most = given ? given : MOST_ROUNDS;
    const bool iterates = v->learns || !wp_problem_all(problem, WP_LAW_GAUSSIAN);
    v->converged = !iterates;
    while (!v->converged && v->rounds < most && !wp_monitor_stopped(monitor)) {
        wp_monitor_update(monitor, "fitting", 0, -1);
        v->converged = wp_variational_round(v);
    }
    const size_t goal = v->goal = error_bars ? wp_spread_goal(problem, request->settings) : 0;
    for (size_t k = 0; iterates && (k < AVERAGED_ROUNDS || v->spread.count < goal) && !wp_monitor_stopped(monitor);
         k++) {
        wp_monitor_update(monitor, "averaging", goal ? (double)v->spread.count / (double)goal : 0, -1);
        wp_variational_average(v, k, error_bars);
    }
    set_weights(v);
    v->converged &= move_mean(v, 3e-4, MOST_STEPS);
    v->converged &= !wp_monitor_stopped(monitor);
    return (request->wraps_up && v->rounds > 0) || wp_monitor_check(monitor, scope->error) ? v : NULL;
}

void wp_variational_verdict(const wp_variational *v, wp_solution *solution) {
    wp_json_count(solution->details, "rounds", v->rounds);
    if (!v->converged)
        wp_give_up(solution, "the evidence had not reached its peak; raise --iterations, or give sigma or the scales");
}

/* From the peak outwards, by the trapezoid rule on the slope. The other parameters stay at the peak. */
static void trace_profile(wp_variational *v, double *profile) {
    const int side = WP_PROFILE_POINTS / 2, rounds = wp_problem_all(v->space.problem, WP_LAW_GAUSSIAN) ? 1 : 3;
    double peak[WP_MAX_PARAMETERS];
    memcpy(peak, v->space.values, sizeof peak);
    v->learns = false;
    profile[side] = 0;
    for (int way = -1; way <= 1; way += 2) {
        double slope = 0;
        for (int k = way; abs(k) <= side; k += way) {
            const double before = slope;
            wp_shift_free_scales(&v->space, peak, k * WP_PROFILE_STEP);
            for (int round = 0; round < rounds; round++)
                run_round(v, round ? NEWEST : 1, 0, false);
            slope = wp_evidence_slope(v);
            profile[side + k] = profile[side + k - way] + way * WP_PROFILE_STEP * (before + slope) / 2;
        }
    }
}

bool wp_maximise_evidence(wp_error *error, wp_workspace *space, const wp_request *request, float *x, double *profile,
                          wp_solution *solution) {
    const wp_problem *problem = space->problem;
    /* A nonlinear problem was brought to the peak as it was settled. */
    if (wp_count_parameters(problem, WP_LEARNED) == 0 || wp_problem_nonlinear(problem))
        return wp_first_guess(error, space, x);
    if (wp_spectral_applies(problem) && !profile)
        return find_spectral_peak(error, space) && wp_first_guess(error, space, x);
    wp_scope local = wp_scope_open(error);
    wp_variational *v = wp_variational_fit(&local, problem, request, false);
    if (v) {
        memcpy(space->values, v->space.values, sizeof space->values);
        wp_copy(space->stream, problem->size, v->mean, x);
        wp_variational_verdict(v, solution);
        if (profile)
            trace_profile(v, profile);
    }
    wp_scope_close(&local);
    return v != NULL;
}
