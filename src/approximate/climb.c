/* The parameters' steps in variational Bayes. */
#include "approximate/variational.h"

static const double PROBE = 0.05, LONGEST_STEP = 0.7;
static const double AT_REST = 0.008;

/* log Z, plus the energy at x of the terms that use the parameter unless x is NULL, with it moved in its logarithm. */
static double probe(wp_workspace *space, size_t parameter, double shift, const float *x) {
    const double value = space->values[parameter];
    wp_set_value(space, parameter, value * exp(shift));
    double sum = wp_log_constant(space);
    for (size_t j = 0; x && j < space->problem->term_count; j++)
        sum += wp_term_uses(space->problem, j, parameter) ? wp_term_energy(space, j, x) : 0;
    wp_set_value(space, parameter, value);
    return sum;
}

double wp_joint_step(wp_workspace *space, size_t parameter, const float *x) {
    const double ahead = probe(space, parameter, PROBE, x), behind = probe(space, parameter, -PROBE, x);
    const double curvature = (ahead + behind - 2 * probe(space, parameter, 0, x)) / (PROBE * PROBE);
    return fmin(fmax((behind - ahead) / (2 * PROBE) / fmax(curvature, 1), -LONGEST_STEP), LONGEST_STEP);
}

/* At the evidence's peak, misfit + trace = rank = d log Z / d log scale. */
typedef struct {
    double misfit, trace, rank;
} balance;

static balance weigh_scale(wp_variational *v, size_t parameter) {
    wp_workspace *space = &v->space;
    balance b = {.rank = (probe(space, parameter, PROBE, NULL) - probe(space, parameter, -PROBE, NULL)) / (2 * PROBE)};
    for (size_t j = 0; j < space->problem->term_count; j++) {
        if (!(v->bounded >> j & 1) || !wp_term_uses(space->problem, j, parameter))
            continue;
        const wp_pointwise job = wp_quadratic_job(space, j, v->gaussian.terms[j].precision);
        b.misfit += 2 * wp_term_through(space, j, &job, v->mean, NULL);
        b.trace += v->traces[j];
    }
    return b;
}

static bool is_bounded_scale(const wp_variational *v, size_t parameter) {
    const size_t term = v->space.problem->parameters[parameter].term;
    return v->bounded >> term & 1 && v->space.problem->terms[term].first_key == parameter;
}

static const float *last_draw(wp_variational *v) {
    wp_combine(v->space.stream, v->space.problem->size, 1, v->mean, 1, v->spread.deviation, v->spread.residual);
    wp_clip_to_bounds(&v->space, v->spread.residual);
    return v->spread.residual;
}

double wp_evidence_slope(wp_variational *v) {
    double slope = 0;
    for (size_t i = 0; i < v->space.problem->parameter_count; i++) {
        if (!wp_is_free_scale(v->space.problem, i))
            continue;
        if (is_bounded_scale(v, i)) {
            const balance b = weigh_scale(v, i);
            slope += b.rank - b.trace - b.misfit;
        } else {
            const float *x = last_draw(v);
            slope += (probe(&v->space, i, PROBE, x) - probe(&v->space, i, -PROBE, x)) / (2 * PROBE);
        }
    }
    return slope;
}

/* Plain EM rescales misfit and trace together, and crawls when the trace is most of the rank. MacKay's rule rescales
 * the misfit alone. Other parameters take a step of stochastic EM. */
static double step_of(wp_variational *v, size_t parameter) {
    if (!is_bounded_scale(v, parameter))
        return wp_joint_step(&v->space, parameter, last_draw(v));
    const balance b = weigh_scale(v, parameter);
    /* Where the trace is nearly the rank their difference is mostly noise, so some of it is rescaled too. */
    const double cushion = 3 * sqrt(b.trace / (double)wp_draws_per_round(v->space.problem));
    const double step = log((b.misfit + cushion) / fmax(b.rank - b.trace + cushion, WP_TINY)) / 2;
    /* A prior's weights undo part of each step. */
    const size_t term = v->space.problem->parameters[parameter].term;
    return fmin(fmax(term > 0 && v->variances[term] ? 1.5 * step : step, -LONGEST_STEP), LONGEST_STEP);
}

bool wp_climb_evidence(wp_variational *v, double gain) {
    const wp_problem *problem = v->space.problem;
    double steps[WP_MAX_PARAMETERS] = {0};
    for (size_t i = 0; i < problem->parameter_count; i++)
        if (problem->parameters[i].standing == WP_LEARNED)
            steps[i] = step_of(v, i);
    bool at_rest = true;
    for (size_t i = 0; i < problem->parameter_count; i++) {
        const wp_parameter *p = &problem->parameters[i];
        wp_course *course = &v->courses[i];
        if (p->standing != WP_LEARNED)
            continue;
        const double from = v->space.values[i], to = fmin(fmax(from * exp(gain * steps[i]), p->least), p->most);
        const double taken = log(to / from);
        /* A parameter that keeps turning back is moved by the draws' noise alone. */
        course->turns += taken * course->step < 0 && v->rounds > 2;
        at_rest &= course->turns >= 3 || fmax(fabs(taken), fabs(course->step)) < AT_REST;
        course->step = taken;
        wp_set_value(&v->space, i, to);
    }
    return at_rest;
}
