#include "optimise/lbfgs.h"

#include "backend/descent.h"
#include "optimise/settling.h"

enum { MEMORY = 5, MAX_TRIES = 12, REFRESH = 10 };

/* A cusp or a corner is rounded by these in turn, in units of t^2. */
static const double SOFTENINGS[] = {1, 1e-1, 1e-2, 1e-3, 1e-4};

typedef struct {
    float *step, *turn; /* the changes of x and of the gradient */
    double curvature;   /* their product */
} pair;

struct wp_lbfgs {
    wp_gaussian *gaussian;
    unsigned held;
    wp_settling settling;
    pair pairs[MEMORY + 1]; /* the newest first; one past `count` is spare */
    size_t count;
    float *gradient, *direction, *trial;
    float *free, *bound_step; /* NULL without bounds */
    double energy, softening, stretch;
};

wp_lbfgs *wp_lbfgs_new(wp_scope *scope, wp_gaussian *gaussian, unsigned held) {
    const wp_workspace *space = gaussian->space;
    const size_t n = space->problem->size;
    wp_lbfgs *l = WP_NEW(scope, wp_lbfgs, 1);
    if (!l)
        return NULL;
    *l = (wp_lbfgs){gaussian, held, .gradient = wp_array_new(scope, space->stream, n),
                    .direction = wp_array_new(scope, space->stream, n), .trial = wp_array_new(scope, space->stream, n)};
    for (size_t i = 0; i <= MEMORY; i++)
        l->pairs[i] = (pair){wp_array_new(scope, space->stream, n), wp_array_new(scope, space->stream, n), 0};
    if (wp_problem_bounded(space->problem)) {
        l->free = wp_array_new(scope, space->stream, n);
        l->bound_step = wp_array_new(scope, space->stream, n);
    }
    if (!wp_settling_init(scope, &l->settling, space))
        return NULL;
    if (l->free)
        wp_fill(space->stream, n, 1, l->free);
    return l;
}

static double evaluate(const wp_lbfgs *l, const float *x, float *gradient) {
    const wp_workspace *space = l->gaussian->space;
    double energy = 0;
    wp_fill(space->stream, space->problem->size, 0, gradient);
    for (size_t j = 0; j < space->problem->term_count; j++) {
        wp_pointwise job = wp_term_job(space, j, WP_SLOPE_AND_ENERGY);
        job.softening = (float)l->softening;
        if (l->held >> j & 1) {
            job.potential = (wp_potential){.form = WP_QUADRATIC};
            job.precision = l->gaussian->terms[j].precision;
        }
        energy += wp_term_through(space, j, &job, x, gradient);
    }
    return energy;
}

static void refresh_preconditioner(wp_lbfgs *l, const float *x) {
    const wp_workspace *space = l->gaussian->space;
    for (size_t j = 0; j < space->problem->term_count; j++) {
        wp_quadratic *q = &l->gaussian->terms[j];
        if (!q->own_precision || l->held >> j & 1)
            continue;
        const bool peaked = space->problem->terms[j].law->traits & (WP_LAW_EVEN | WP_LAW_NOISE);
        wp_pointwise job = wp_term_job(space, j, peaked ? WP_MAJORISE : WP_STIFFNESS);
        job.softening = (float)l->softening;
        q->precision = job.out_precision = q->own_precision;
        wp_term_through(space, j, &job, x, NULL);
    }
    wp_gaussian_precondition(l->gaussian);
}

static void keep_free(const wp_lbfgs *l, const float *from, float *to) {
    const wp_workspace *space = l->gaussian->space;
    if (l->free)
        wp_multiply(space->stream, space->problem->size, l->free, from, to);
    else if (from != to)
        wp_copy(space->stream, space->problem->size, from, to);
}

/* Nocedal's two loops on the free unknowns. The others go straight to their bounds. */
static void find_direction(wp_lbfgs *l, const float *x) {
    const wp_workspace *space = l->gaussian->space;
    const wp_problem *problem = space->problem;
    const wp_stream *stream = space->stream;
    const size_t n = problem->size;
    float *rest = l->trial, *d = l->direction;
    double shares[MEMORY];
    if (l->free)
        stream->backend->descent->bind(stream, problem->grid_size, (float)problem->low, (float)problem->high, x,
                                       l->gradient, l->gaussian->curvature.diagonal, l->free, l->bound_step);
    keep_free(l, l->gradient, rest);
    for (size_t i = 0; i < l->count; i++) {
        shares[i] = wp_dot(stream, n, l->pairs[i].step, rest) / l->pairs[i].curvature;
        wp_add(stream, n, -shares[i], l->pairs[i].turn, rest);
    }
    keep_free(l, rest, rest);
    wp_precondition(&l->gaussian->preconditioner, space, rest, d);
    keep_free(l, d, d);
    wp_scale(stream, n, -l->stretch, d, d);
    for (size_t i = l->count; i-- > 0;) {
        const double share = wp_dot(stream, n, l->pairs[i].turn, d) / l->pairs[i].curvature;
        wp_add(stream, n, -shares[i] - share, l->pairs[i].step, d);
    }
    if (l->free)
        stream->backend->multiply(stream, n, 1, l->free, d, l->bound_step, d);
}

/* The spare pair comes in with the step and the new gradient. */
static void remember(wp_lbfgs *l) {
    const wp_workspace *space = l->gaussian->space;
    const size_t n = space->problem->size;
    pair newest = l->pairs[l->count];
    float *before = l->gradient;
    l->gradient = newest.turn;
    newest.turn = l->pairs[l->count].turn = before;
    wp_combine(space->stream, n, 1, l->gradient, -1, before, newest.turn);
    keep_free(l, newest.turn, newest.turn);
    keep_free(l, newest.step, newest.step);
    newest.curvature = wp_dot(space->stream, n, newest.step, newest.turn);
    if (!(newest.curvature > 0))
        return;
    l->stretch = newest.curvature / wp_precondition(&l->gaussian->preconditioner, space, newest.turn, l->trial);
    memmove(l->pairs + 1, l->pairs, l->count * sizeof *l->pairs);
    l->pairs[0] = newest;
    l->count = wp_min_size(l->count + 1, MEMORY);
}

/* Near the minimum the energy's changes drown in rounding long before its slopes do, so the slopes decide, and the
 * energy only guards against a jump over a ridge. It knows nothing of the softening, which gets it some slack. */
static bool take_step(wp_lbfgs *l, float *x) {
    const wp_workspace *space = l->gaussian->space;
    const wp_stream *stream = space->stream;
    const size_t n = space->problem->size;
    const pair *spare = &l->pairs[l->count];
    double length = 1;
    for (int tries = 0; tries < MAX_TRIES; tries++) {
        wp_combine(stream, n, 1, x, length, l->direction, l->trial);
        wp_clip_to_bounds(space, l->trial);
        wp_combine(stream, n, 1, l->trial, -1, x, spare->step);
        const double fall = -wp_dot(stream, n, spare->step, l->gradient);
        if (!(fall > 0)) {
            length /= 4;
            continue;
        }
        const double energy = evaluate(l, l->trial, spare->turn), rise = wp_dot(stream, n, spare->step, spare->turn);
        const double slack = 1e-6 * fabs(l->energy) + (l->softening > 0 ? 100 * fall : 0);
        if (energy < l->energy - 0.1 * fall - slack || (rise < 0.9 * fall && energy <= l->energy + slack)) {
            l->energy = energy;
            wp_copy(stream, n, l->trial, x);
            remember(l);
            return true;
        }
        length *= fmin(fmax(fall / (fall + rise), 0.1), 0.5);
    }
    return false;
}

static void descend(wp_lbfgs *l, wp_goal goal, float *x, wp_outcome *total) {
    const wp_workspace *space = l->gaussian->space;
    wp_outcome outcome = {0};
    goal.iterations -= total->iterations;
    l->energy = evaluate(l, x, l->gradient);
    l->count = 0;
    l->stretch = 1;
    wp_settling_start(&l->settling, goal, x);
    while (wp_keeps_going(space, goal, outcome)) {
        if (outcome.iterations % REFRESH == 0)
            refresh_preconditioner(l, x);
        find_direction(l, x);
        if (!take_step(l, x)) {
            /* If not even the preconditioned gradient leads down, rounding has the last word. */
            outcome.converged = l->count == 0 && isfinite(l->energy);
            l->count = 0;
            l->stretch = 1;
        }
        if (wp_settling_due(&l->settling, ++outcome.iterations))
            outcome.converged |= wp_settled(&l->settling, outcome.iterations, x);
    }
    *total = (wp_outcome){total->iterations + outcome.iterations, outcome.converged};
}

static bool needs_softening(const wp_lbfgs *l) {
    const wp_workspace *space = l->gaussian->space;
    for (size_t j = 0; j < space->problem->term_count; j++) {
        const wp_potential p = wp_term_potential(space, j);
        if (!(l->held >> j & 1) && ((p.form == WP_POWER && p.a < 2) || (p.form == WP_ROOT && p.a == 0)))
            return true;
    }
    return false;
}

wp_outcome wp_lbfgs_run(wp_lbfgs *l, wp_goal goal, float *x) {
    const size_t last = WP_COUNT(SOFTENINGS) - 1;
    const bool soft = needs_softening(l);
    wp_outcome outcome = {0};
    for (size_t stage = soft && !l->held ? 0 : last; stage <= last; stage++) {
        l->softening = soft ? SOFTENINGS[stage] : 0;
        descend(l, (wp_goal){goal.iterations, stage < last ? 10 * goal.tolerance : goal.tolerance}, x, &outcome);
    }
    return outcome;
}

static void *open_lbfgs(wp_scope *scope, wp_workspace *space) {
    wp_gaussian *gaussian = WP_NEW(scope, wp_gaussian, 1);
    return gaussian && wp_gaussian_init(scope, gaussian, space) ? wp_lbfgs_new(scope, gaussian, 0) : NULL;
}

static wp_outcome run(void *state, wp_goal goal, float *x) {
    return wp_lbfgs_run(state, goal, x);
}

const wp_solver wp_lbfgs_solver = {"lbfgs", open_lbfgs, run};
