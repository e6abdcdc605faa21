/* Where the data say little, x mostly echoes the prior's scale, and drawing each given the other crawls. This move
 * changes both: as log scale grows by theta, x follows the linear flow
 *
 *     dx/dtheta = G x + b,
 *
 * where the circulant G is the term's share of the precision at each frequency. The flow is a group whose Jacobian
 * is exp(theta trace G), so slice sampling theta along it is exact for any fixed G and b (Liu and Sabatti 2000).
 * The flow is quickest if it stretches x about the posterior's mean, and carries that mean along as the scale would. */
#include "sample/moves/moves.h"
#include "sample/slice.h"

/* Above this share of information in the data, the plain draw mixes well enough. */
static const double PLAIN_IS_ENOUGH = 0.4;

/* A drift need only be roughly right. */
static const wp_cg_limits DRIFT_LIMITS = {0, 0.05, 40};
static const double DRIFT_PROBE = 0.05;

typedef struct {
    wp_chain *chain;
    size_t parameter;
    double origin, trace;
    float *share, *velocity, *free, *x;
} flow;

/* G, from the tuning alone: it must not depend on what the flow changes. */
static void set_share(const wp_chain *chain, size_t parameter, float *share, float *total) {
    const wp_problem *problem = chain->space.problem;
    const wp_stream *stream = &chain->stream;
    const size_t bins = problem->model.fft->bins;
    wp_fill(stream, bins, 0, share);
    wp_fill(stream, bins, chain->ensemble->tuning.ridge, total);
    for (size_t j = 0; j < problem->term_count; j++) {
        const double weight = chain->ensemble->tuning.flow_weights[j];
        wp_add(stream, bins, weight, problem->terms[j].power, total);
        if (wp_term_uses(problem, j, parameter))
            wp_add(stream, bins, weight, problem->terms[j].power, share);
    }
    wp_apply(stream, bins, WP_MAP_RECIPROCAL, total, 1, total);
    wp_multiply(stream, bins, share, total, share);
}

/* inverse(C) A' W (A c - y), which makes the flow stretch the residual. */
static const float *noise_drift(const flow *f, const float *inverse_total) {
    const wp_workspace *space = &f->chain->space;
    const wp_ensemble *ensemble = f->chain->ensemble;
    wp_pointwise job = wp_term_job(space, 0, WP_SLOPE);
    job.potential = (wp_potential){.form = WP_QUADRATIC};
    job.factor = (float)(ensemble->tuning.flow_weights[0] / space->problem->terms[0].level);
    wp_fill(space->stream, space->problem->size, 0, f->x);
    wp_term_through(space, 0, &job, ensemble->record.centre, f->x);
    wp_filter(space->stream, space->problem->model.fft, f->x, inverse_total, f->x, space->work);
    return f->x;
}

/* G (x - c) + drift, about the warm-up's centre c; or with no drift to go by, G x. */
static void set_velocity(const flow *f, size_t term, const float *inverse_total) {
    const wp_workspace *space = &f->chain->space;
    const wp_ensemble *ensemble = f->chain->ensemble;
    const size_t n = space->problem->size;
    const float *drift = term == 0                        ? noise_drift(f, inverse_total)
                         : ensemble->phase != WP_APPROACH ? ensemble->flow_drifts[term]
                                                          : NULL;
    wp_combine(space->stream, n, 1, f->chain->free, -1, drift ? ensemble->record.centre : NULL, f->velocity);
    wp_filter(space->stream, space->problem->model.fft, f->velocity, f->share, f->velocity, space->work);
    if (drift)
        wp_add(space->stream, n, 1, drift, f->velocity);
}

static double energy_at(void *context, double theta) {
    const flow *f = context;
    wp_workspace *space = &f->chain->space;
    const wp_problem *problem = space->problem;
    const wp_fft *fft = problem->model.fft;
    wp_copy(space->stream, problem->size, f->chain->free, f->free);
    if (theta != 0) {
        float *gain = f->chain->scratch[4];
        wp_apply(space->stream, fft->bins, WP_MAP_GROWTH, f->share, theta, gain);
        wp_filter(space->stream, fft, f->velocity, gain, f->x, space->work);
        wp_add(space->stream, problem->grid_size, 1, f->x, f->free);
    }
    wp_set_value(space, f->parameter, f->origin * exp(theta));
    float *x = f->chain->ensemble->tuning.fold.width > 0 ? f->x : f->free;
    const double walls = wp_chain_fold(f->chain, f->free, x);
    return walls + wp_energy(space, x) + wp_log_constant(space) - theta * f->trace;
}

static void follow(wp_chain *chain, size_t term) {
    wp_workspace *space = &chain->space;
    const wp_problem *problem = space->problem;
    const wp_fft *fft = problem->model.fft;
    const size_t parameter = problem->terms[term].first_key;
    const wp_parameter *p = &problem->parameters[parameter];
    flow f = {chain,
              parameter,
              space->values[parameter],
              0,
              chain->scratch[0],
              chain->scratch[1],
              chain->scratch[2],
              chain->scratch[3]};
    set_share(chain, parameter, f.share, chain->scratch[4]);
    f.trace = wp_dot(space->stream, fft->bins, f.share, fft->multiplicity);
    set_velocity(&f, term, chain->scratch[4]);
    const double theta = wp_slice(energy_at, &f, chain->flow_widths[term], log(p->least / f.origin),
                                  log(p->most / f.origin), &chain->random);
    wp_set_value(space, parameter, f.origin * exp(theta));
    if (theta != 0) {
        wp_copy(space->stream, problem->size, f.free, chain->free);
        wp_chain_fold(chain, chain->free, chain->x);
    }
    if (chain->ensemble->phase != WP_SAMPLE)
        chain->flow_widths[term] = fmin(wp_slice_width(chain->flow_widths[term], theta), 2);
}

static void run(wp_chain *chain) {
    if (wp_chain_waits(chain))
        return;
    for (size_t j = 0; j < chain->space.problem->term_count; j++) {
        const size_t period = chain->ensemble->tuning.flow_periods[j];
        if (period && chain->sweep % period == 0)
            follow(chain, j);
    }
}

/* The mean of (1 - G)^2 is the share of x's information on the scale that comes from the data, and about twice the
 * plain draw's effective draws per sweep. */
static size_t choose_period(wp_chain *chain, size_t parameter) {
    const wp_problem *problem = chain->space.problem;
    const wp_fft *fft = problem->model.fft;
    float *rest = chain->scratch[0];
    set_share(chain, parameter, rest, chain->scratch[1]);
    wp_apply(&chain->stream, fft->bins, WP_MAP_ADD, rest, -1, rest);
    wp_multiply(&chain->stream, fft->bins, rest, rest, rest);
    const double informed = wp_dot(&chain->stream, fft->bins, rest, fft->multiplicity) / (double)problem->grid_size;
    return informed > PLAIN_IS_ENOUGH ? 0 : 1 + (size_t)(8 * informed);
}

/* The mean's derivative in a prior's log scale: inverse(Q) times that of the force at the centre. G would not do here,
 * since it takes an edge, which the prior has let go of, for something that the prior holds. */
static void set_drift(wp_chain *chain, size_t parameter, float *drift) {
    wp_workspace *space = &chain->space;
    const wp_problem *problem = space->problem;
    const double value = space->values[parameter];
    const float *centre = chain->ensemble->record.centre;
    float *const gradients[] = {chain->scratch[0], chain->scratch[1]};
    for (int side = 0; side < 2; side++) {
        wp_set_value(space, parameter, value * exp(side ? DRIFT_PROBE : -DRIFT_PROBE));
        wp_fill(space->stream, problem->size, 0, gradients[side]);
        for (size_t j = 1; j < problem->term_count; j++)
            if (wp_term_uses(problem, j, parameter))
                wp_add_term_gradient(space, j, centre, 1, false, gradients[side]);
    }
    wp_set_value(space, parameter, value);
    wp_combine(space->stream, problem->size, 0.5 / DRIFT_PROBE, gradients[0], -0.5 / DRIFT_PROBE, gradients[1],
               gradients[0]);
    /* The softening stands for the spread about the centre. */
    wp_gaussian_weigh(&chain->gaussian, centre, WP_MAJORISE, 1);
    wp_gaussian_precondition(&chain->gaussian);
    const wp_linear_system system = wp_gaussian_system(&chain->gaussian);
    wp_fill(space->stream, problem->size, 0, drift);
    wp_conjugate_gradient(space->stream, &system, DRIFT_LIMITS, gradients[0], drift, chain->scratch[3]);
}

static void tune(wp_ensemble *ensemble, const wp_experience *pooled) {
    (void)pooled;
    const wp_problem *problem = ensemble->problem;
    wp_chain *first = ensemble->chains;
    for (size_t j = 0; j < problem->term_count; j++)
        ensemble->tuning.flow_weights[j] = first->gaussian.curvature.levels[j] * wp_term_factor(&first->space, j);
    for (size_t j = 0; j < problem->term_count; j++) {
        const size_t parameter = problem->terms[j].first_key;
        const bool learned = problem->parameters[parameter].standing == WP_LEARNED;
        ensemble->tuning.flow_periods[j] = learned ? choose_period(first, parameter) : 0;
        if (ensemble->flow_drifts[j] && ensemble->tuning.flow_periods[j] && ensemble->phase != WP_APPROACH)
            set_drift(first, parameter, ensemble->flow_drifts[j]);
    }
}

static bool start(wp_scope *scope, wp_chain *chain) {
    wp_ensemble *ensemble = chain->ensemble;
    const wp_problem *problem = ensemble->problem;
    const bool drifts = !ensemble->options.exploring && !wp_problem_bounded(problem) &&
                        !wp_problem_any(problem, WP_LAW_HIDDEN | WP_LAW_NO_SLOPE);
    for (size_t j = 0; j < WP_MAX_TERMS; j++)
        chain->flow_widths[j] = 0.5;
    for (size_t j = 1; drifts && chain->index == 0 && j <= problem->prior_count; j++)
        if (problem->parameters[problem->terms[j].first_key].standing == WP_LEARNED)
            ensemble->flow_drifts[j] = wp_array_new(scope, &chain->stream, problem->size);
    return wp_scope_ok(scope);
}

const wp_move wp_flow_move = {.start = start, .run = run, .tune = tune};
