/* Where chains begin, and the first steps of their approach. Heavy tails make a posterior with many false peaks: a fit
 * that follows the outliers, or a flat image whose edges have all been taken for noise. Starting soft and tightening
 * slowly leads to the true one. */
#include "problem/data_spread.h"
#include "sample/moves/moves.h"

static const double TIGHTENING = 0.7;

static bool is_convex(const wp_workspace *space, size_t term) {
    const wp_potential potential = wp_term_potential(space, term);
    return wp_potential_convex(&potential);
}

/* Chains start apart, so that their agreement means something. */
static void scatter_values(wp_chain *chain) {
    const wp_problem *problem = chain->space.problem;
    wp_draws draws = wp_draws_start(&chain->random);
    for (size_t i = 0; i < problem->parameter_count; i++) {
        const wp_parameter *p = &problem->parameters[i];
        const double value = p->value * exp((problem->start ? 0.1 : 1) * (wp_next_uniform(&draws) - 0.5));
        if (p->standing == WP_LEARNED)
            wp_set_value(&chain->space, i, fmin(fmax(value, p->least), p->most));
    }
}

/* The flat image that best explains the data's median. From 0, a high pedestal would take many sweeps to fill. */
static void start_flat(wp_chain *chain, wp_data_spread data) {
    wp_workspace *space = &chain->space;
    const wp_problem *problem = space->problem;
    const wp_operator *op = problem->model.op;
    float *rows = space->work + op->work;
    wp_fill(&chain->stream, problem->grid_size, 1, chain->x);
    op->forward(op, &chain->stream, chain->x, rows, space->work);
    const double level =
        data.median * wp_sum(&chain->stream, op->rows, rows) / fmax(wp_dot(&chain->stream, op->rows, rows, rows), 1);
    wp_fill(&chain->stream, problem->grid_size, level, chain->x);
    wp_copy(&chain->stream, problem->size, chain->x, chain->free);
}

/* Against the flat image, outliers stand out before anything has been fitted to them. */
static void start_robust(wp_chain *chain, wp_data_spread data) {
    wp_workspace *space = &chain->space;
    const wp_problem *problem = space->problem;
    wp_set_value(space, 0, fmax(space->values[0], data.spread));
    for (size_t j = 1; j <= problem->prior_count; j++) {
        const size_t scale = problem->terms[j].first_key;
        if (problem->parameters[scale].standing == WP_LEARNED)
            wp_set_value(space, scale, fmin(space->values[scale], data.spread));
    }
    wp_gaussian_weigh(&chain->gaussian, chain->x, WP_STIFFNESS, 0);
}

static bool start(wp_scope *scope, wp_chain *chain) {
    (void)scope;
    wp_workspace *space = &chain->space;
    const wp_problem *problem = space->problem;
    scatter_values(chain);
    if (problem->start)
        return true;
    const wp_data_spread data = wp_measure_spread(problem);
    for (size_t j = 1; j <= problem->prior_count; j++) {
        const size_t scale = problem->terms[j].first_key;
        const wp_parameter *p = &problem->parameters[scale];
        if (!wp_parameter_varies(p) && !is_convex(space, j))
            wp_set_value(space, scale, fmax(p->value, data.deviation / 2));
    }
    start_flat(chain, data);
    if (!(problem->terms[0].law->traits & (WP_LAW_GAUSSIAN | WP_LAW_COUNTS)))
        start_robust(chain, data);
    return true;
}

/* Brings each held scale down by a factor, or with 0 all the way, to its own value. */
static void tighten(wp_chain *chain, double factor) {
    const wp_problem *problem = chain->space.problem;
    for (size_t j = 0; j <= problem->prior_count; j++) {
        const size_t scale = problem->terms[j].first_key;
        const wp_parameter *p = &problem->parameters[scale];
        if (!wp_parameter_varies(p))
            wp_set_value(&chain->space, scale, fmax(factor * chain->space.values[scale], p->value));
    }
}

static void run(wp_chain *chain) {
    if (chain->ensemble->phase == WP_APPROACH && chain->sweep > 0)
        tighten(chain, TIGHTENING);
}

static void tune(wp_ensemble *ensemble, const wp_experience *pooled) {
    (void)pooled;
    for (size_t c = 0; c < ensemble->options.chains && ensemble->phase != WP_APPROACH; c++)
        tighten(&ensemble->chains[c], 0);
}

const wp_move wp_start_move = {.start = start, .run = run, .tune = tune};
