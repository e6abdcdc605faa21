/* Reversible-jump perturbation-optimisation (Gilavert, Moussaoui and Idier 2015). With eta ~ N(Q mean, Q), a fixed
 * centre c, and d = x - c: solve Q u = z = Q d + eta - Q c roughly, propose u - d for d, and accept with
 * probability exp(-r.(2 d - u)), where r = z - Q u. The solver sees z alone, which is what makes this exact. */
#include <stdlib.h>

#include "sample/moves/mass.h"
#include "sample/moves/moves.h"

enum { APPROACH_STEPS = 24, MAX_STEPS = 4000, SOLVE_OVERHEAD = 6, LEAST_RATIO = 2, LEAST_PERIOD = 10, MAX_PERIOD = 32 };

/* A solve's cost grows with log(1 / tolerance), so tight ones are cheap: the cost per effective draw is least with
 * a log acceptance ratio of about this size, which is an acceptance of 0.9. */
static const double BEST_LOG_RATIO = 0.25;

/* A step with the blend costs about this many plain ones. Solves that are already short don't try it. */
static const double BLEND_COST = 1.3, LEAST_STEPS_TO_BLEND = 40;

static bool may_blend(const wp_ensemble *ensemble) {
    const wp_ensemble_options *options = &ensemble->options;
    return !options->exploring && !options->plain_cg && !options->cg_steps && wp_blend_suits(ensemble->problem);
}

static bool start(wp_scope *scope, wp_chain *chain) {
    return !chain->ensemble->tuning.solve_period || !may_blend(chain->ensemble) ||
           wp_gaussian_allow_blend(scope, &chain->gaussian);
}

static wp_cg_report solve(wp_chain *chain, wp_cg_limits limits, float *residual, float *u) {
    wp_linear_system system = wp_gaussian_system(&chain->gaussian);
    if (chain->ensemble->options.plain_cg && chain->ensemble->phase != WP_APPROACH) {
        system.precondition = NULL;
        limits.absolute *= sqrt(chain->gaussian.preconditioner.diagonal);
    }
    return wp_conjugate_gradient(&chain->stream, &system, limits, residual, u, chain->scratch[3]);
}

/* Starting from x, a short solve leaves the slow directions where they were, not shrunk towards the mean. */
static void approach(wp_chain *chain) {
    /* Weights drawn before x has seen the data would take all the data for outliers. */
    if (chain->sweep > 0 || chain->space.problem->start)
        wp_gaussian_draw(&chain->gaussian, chain->x, &chain->random);
    wp_gaussian_precondition(&chain->gaussian);
    if (wp_chain_waits(chain))
        return;
    wp_gaussian_residual(&chain->gaussian, chain->x, &chain->random, chain->scratch[0]);
    const wp_cg_limits limits = {0.02 * sqrt((double)chain->space.problem->size), 0,
                                 chain->ensemble->options.exploring ? APPROACH_STEPS / 2 : APPROACH_STEPS};
    solve(chain, limits, chain->scratch[0], chain->free);
    wp_chain_fold(chain, chain->free, chain->x);
}

static void draw(wp_chain *chain) {
    const wp_ensemble *ensemble = chain->ensemble;
    const wp_stream *stream = &chain->stream;
    const size_t n = chain->space.problem->size, fixed_steps = ensemble->options.cg_steps;
    const float *centre = ensemble->record.centre;
    float *z = chain->scratch[0], *r = chain->scratch[1], *u = chain->scratch[2];
    const wp_tuning *tuning = &ensemble->tuning;
    wp_gaussian_draw(&chain->gaussian, chain->x, &chain->random);
    chain->gaussian.blended = tuning->blended;
    wp_gaussian_precondition(&chain->gaussian);

    /* z = eta - Q (2 c - x). Plain perturbation-optimisation solves for eta - Q c instead. */
    const bool reversible = ensemble->options.sampler != WP_SAMPLER_PO;
    wp_combine(stream, n, reversible ? 2 : 1, centre, reversible ? -1 : 0, chain->x, u);
    wp_gaussian_residual(&chain->gaussian, u, &chain->random, z);
    wp_copy(stream, n, z, r);
    wp_fill(stream, n, 0, u);
    const size_t most = fixed_steps ? fixed_steps : tuning->on_trial ? (size_t)tuning->plain_steps : MAX_STEPS;
    const wp_cg_report report = solve(chain, (wp_cg_limits){fixed_steps ? 1e-6 : tuning->tolerance, 0, most}, r, u);
    chain->gaussian.blended = false;

    double log_ratio = 0;
    if (reversible) {
        /* The recurrence's own residual has drifted from the true one. */
        wp_gaussian_apply(&chain->gaussian, u, r);
        wp_combine(stream, n, 1, z, -1, r, r);
        wp_combine(stream, n, 1, chain->x, -1, centre, z);
        wp_add(stream, n, -1, z, u);
        wp_add(stream, n, -1, u, z);
        log_ratio = -wp_dot(stream, n, r, z);
    }
    const bool accepted = wp_chain_accepts(chain, log_ratio);
    if (accepted)
        wp_combine(stream, n, 1, centre, 1, u, chain->x);
    chain->experience.solves++;
    chain->experience.solves_accepted += accepted;
    chain->experience.cg_steps += (double)report.steps;
    chain->experience.squared_errors += fmin(log_ratio * log_ratio, 4);
}

static void run(wp_chain *chain) {
    const size_t period = chain->ensemble->tuning.solve_period;
    if (chain->ensemble->phase == WP_APPROACH)
        approach(chain);
    else if (period && (chain->sweep % period == 0 || (chain->ensemble->tuning.on_trial && !chain->experience.solves)))
        draw(chain);
}

/* A trajectory renews most unknowns for far less than a solve, but barely moves the loosest ones: sharp edges, stars,
 * the unseen border. A solve renews them all. Giving each move about half of the time is never worse than twice
 * the better choice, and one solve in ten sweeps is already enough for the loosest. */
static void share_time(const wp_problem *problem, wp_tuning *tuning, const wp_experience *pooled) {
    /* Hidden locations tie x to where it was, so that it takes many solves to do one's work. */
    const double solves_per_renewal = wp_problem_any(problem, WP_LAW_LOCATIONS) ? 20 : 1;
    const double ratio = solves_per_renewal * (SOLVE_OVERHEAD + pooled->cg_steps / pooled->solves) /
                         (pooled->gradients / pooled->glides);
    /* Trajectories that are about to get a better mass have not yet shown what they cost. */
    tuning->glides = ratio > LEAST_RATIO || (tuning->blend_saving > WP_SAVING_FOR_MASS && !tuning->mass_blended);
    tuning->solve_period = tuning->glides ? (size_t)fmin(fmax(round(ratio), LEAST_PERIOD), MAX_PERIOD) : 1;
}

/* Gives the blend one round of warm-up. Returns false if that was this round, and it lost. */
static bool try_blend(wp_ensemble *ensemble, double steps) {
    wp_tuning *tuning = &ensemble->tuning;
    if (tuning->on_trial) {
        tuning->on_trial = false;
        tuning->blend_saving = tuning->plain_steps / fmax(steps, 1);
        return tuning->blended = tuning->blend_saving > BLEND_COST;
    }
    if (!tuning->plain_steps && steps > LEAST_STEPS_TO_BLEND && ensemble->phase == WP_TUNE &&
        wp_blend_has_room(&ensemble->chains[0].gaussian.blend)) {
        tuning->blended = tuning->on_trial = true;
        tuning->plain_steps = steps;
    }
    return true;
}

static void tune(wp_ensemble *ensemble, const wp_experience *pooled) {
    wp_tuning *tuning = &ensemble->tuning;
    if (pooled->solves == 0) {
        /* Until its cost is known, one solve a round is enough. */
        if (tuning->glides && tuning->solve_period == 1)
            tuning->solve_period = MAX_PERIOD;
        return;
    }
    if (!try_blend(ensemble, pooled->cg_steps / pooled->solves))
        return;
    if (ensemble->options.sampler != WP_SAMPLER_PO) {
        /* The present tolerance counts as one more solve that went as hoped. */
        const double best = BEST_LOG_RATIO * BEST_LOG_RATIO;
        tuning->tolerance *= sqrt(best * (pooled->solves + 1) / (pooled->squared_errors + best));
        tuning->tolerance = fmin(fmax(tuning->tolerance, 1e-4), 0.5);
    }
    if (pooled->glides > 0)
        share_time(ensemble->problem, tuning, pooled);
}

static bool report(wp_scope *scope, wp_ensemble *ensemble, const wp_experience *pooled, wp_solution *solution) {
    (void)scope;
    if (pooled->solves == 0)
        return true;
    const bool reversible = ensemble->options.sampler != WP_SAMPLER_PO;
    json_t *move = json_object();
    wp_json_count(move, "every", ensemble->tuning.solve_period);
    wp_json_number(move, "acceptance", pooled->solves_accepted / pooled->solves);
    wp_json_number(move, "cg_steps", pooled->cg_steps / pooled->solves);
    wp_json_number(move, "tolerance", ensemble->options.cg_steps ? NAN : ensemble->tuning.tolerance);
    json_object_set_new(move, "blended", json_boolean(ensemble->tuning.blended));
    json_object_set_new(solution->details, reversible ? "rjpo" : "po", move);
    wp_json_number(solution->details, "acceptance", pooled->solves_accepted / pooled->solves);
    if (!reversible)
        solution->approximation = "plain perturbation-optimisation has no accept step, so its draws are only as "
                                  "exact as its truncated solves";
    return true;
}

const wp_move wp_solve_move = {.start = start, .run = run, .tune = tune, .report = report};
