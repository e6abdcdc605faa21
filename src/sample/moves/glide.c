/* Hamiltonian Monte Carlo with the preconditioner P as the mass. It is written in the velocity v = inverse(P) p, so
 * only inverse(P) is ever needed: a kick changes the kinetic energy by -kick g.(v before + v after) / 2. */

#include "sample/moves/mass.h"
#include "sample/moves/moves.h"

enum { MAX_STAGES = 512, LONG_EVERY = 8, TRAPPED_GLIDES = 20, LONGEST_DATA_PERIOD = 6 };

static const double TARGET_ACCEPTANCE = 0.84, TRAPPED_SHARE = 0.05;

/* A quarter turn, pi / 2, renews a direction that the mass fits; a little more also serves the looser ones. */
static const double DURATION = 1.8;

/* McLachlan's outer kick makes the integrator's two error terms cancel on a Gaussian. Other priors make the term in
 * the curvature rough, and measure best halfway to Simpson's 1/6, which has no such term. */
static const double SMOOTH_OUTER_KICK = 0.1931833275, ROUGH_OUTER_KICK = 0.18;

/* Measured. Alone, a Gaussian whose frequencies w have a sum of w^4 of 1 takes steps of a little over 3. Steps up to
 * this long leave most of the energy's error to the priors. */
static const double DATA_STEP = 2.5;

static bool start(wp_scope *scope, wp_chain *chain) {
    chain->step = fmin(2.4 * pow((double)chain->space.problem->size, -0.25), 0.7);
    return !chain->ensemble->tuning.glides || wp_mass_start(scope, chain);
}

/* Any force that depends on position alone keeps the move exact. This one lets a trajectory cross the barrier that
 * some laws have at 0, and round the corner that others have. Its error in the energy, of variance about
 * size softening^(3/2), is one that no shorter step would mend. */
static double softening(const wp_problem *problem) {
    return wp_problem_any(problem, WP_LAW_POSITIVE) ? 0 : pow(0.02 / (double)problem->size, 2.0 / 3);
}

/* The gradient at `free`, with the data's part times `data_share`; and the energy if asked. */
static double force(wp_chain *chain, const float *free, double data_share, bool with_energy, float *gradient) {
    const wp_workspace *space = &chain->space;
    const wp_problem *problem = space->problem;
    const wp_fold fold = chain->ensemble->tuning.fold;
    const float *x = fold.width > 0 ? chain->scratch[4] : free;
    double energy = fold.width > 0 ? wp_chain_fold(chain, free, chain->scratch[4]) : 0;
    wp_fill(space->stream, problem->size, 0, gradient);
    for (size_t j = data_share == 0; j < problem->term_count; j++) {
        energy += wp_add_term_gradient(space, j, x, softening(problem), with_energy, gradient);
        if (j == 0 && data_share != 1)
            wp_scale(space->stream, problem->size, data_share, gradient, gradient);
    }
    if (fold.width > 0)
        chain->stream.backend->unfold_gradient(&chain->stream, problem->grid_size, fold, free, gradient);
    return energy;
}

static bool has_rough_prior(const wp_problem *problem) {
    for (size_t j = 1; j <= problem->prior_count; j++)
        if (!(problem->terms[j].law->traits & WP_LAW_GAUSSIAN))
            return true;
    return false;
}

/* The integrator has two stages, and an error several times smaller than leapfrog's at the same cost. This is the
 * kick, in steps, of a force that acts at every period-th stage. */
static double kick_at(size_t stage, size_t stages, size_t period, double outer) {
    if (stage % period)
        return 0;
    return 2 * (double)period * (stage % stages == 0 ? outer : stage / period % 2 ? 1 - 2 * outer : 2 * outer);
}

static size_t data_period(const wp_tuning *tuning) {
    return wp_max_size((size_t)tuning->data_period, 1);
}

/* Moves `position` along a trajectory whose stages are a multiple of twice the data's period, and returns the change
 * in the total energy. `fall` gets how far the potential energy fell. */
static double travel(wp_chain *chain, const wp_mass *mass, size_t stages, double step, float *position, double *fall) {
    const wp_stream *stream = &chain->stream;
    const size_t n = chain->space.problem->size, period = data_period(&chain->ensemble->tuning);
    float *velocity = chain->scratch[1], *gradient = chain->scratch[2], *pull = chain->scratch[3];
    wp_mass_draw(mass, chain, velocity, pull);
    const double outer = has_rough_prior(chain->space.problem) ? ROUGH_OUTER_KICK : SMOOTH_OUTER_KICK;
    double change = 0;
    for (size_t stage = 0; stage <= stages; stage++) {
        const bool first = stage == 0, last = stage == stages;
        const double steps = kick_at(stage, stages, 1, outer), kick = step * steps;
        const double data_share = period > 1 ? kick_at(stage, stages, period, SMOOTH_OUTER_KICK) / steps : 1;
        const double energy = force(chain, position, data_share, first || last, gradient);
        wp_mass_divide(mass, &chain->space, gradient, pull);
        change -=
            kick / 2 * stream->backend->leap(stream, n, kick, last ? 0 : step, gradient, pull, velocity, position);
        change += first ? -energy : last ? energy : 0;
        *fall += first ? energy : last ? -energy : 0;
        if (!isfinite(change) || wp_monitor_stopped(stream->monitor))
            return INFINITY;
    }
    return change;
}

static void adapt(wp_chain *chain, double change) {
    /* In equilibrium this has the acceptance as its mean, with less noise; out of it, it isn't fooled by a fall. */
    const double score = 2 / (1 + exp(fabs(change)));
    const double gain = fmax(1.5 / sqrt((double)chain->sweep + 2), 0.2);
    chain->step *= fabs(change) > 30 ? 0.6 : exp(gain * (score - TARGET_ACCEPTANCE));
    chain->step = fmin(fmax(chain->step, 1e-4), 1);
    chain->experience.log_steps += log(chain->step);
}

static void glide(wp_chain *chain) {
    const wp_ensemble *ensemble = chain->ensemble;
    const wp_tuning *tuning = &ensemble->tuning;
    const wp_mass mass = wp_present_mass(chain);

    /* With no solves, long trajectories have to reach the loosest directions. */
    wp_draws draws = wp_draws_start(&chain->random);
    const bool lengthened = tuning->solve_period == 0 && chain->sweep % LONG_EVERY == LONG_EVERY - 1;
    const double duration = DURATION * (lengthened ? LONG_EVERY : 1) * (0.75 + wp_next_uniform(&draws) / 2);
    const double step = chain->step * (0.8 + 0.4 * wp_next_uniform(&draws));
    const double cycle = 2 * (double)data_period(tuning);
    const double cycles = fmax(floor(duration / step / cycle + wp_next_uniform(&draws)), 1);
    const size_t stages = (size_t)(cycle * fmin(cycles, ceil(MAX_STAGES / cycle)));

    float *position = chain->scratch[0];
    wp_copy(&chain->stream, chain->space.problem->size, chain->free, position);
    double fall = 0, change = travel(chain, &mass, stages, step, position, &fall);
    /* Far from equilibrium, as after clipping to the bounds, an error counts beside the energy that changed hands. */
    if (ensemble->phase == WP_TUNE)
        change /= fmax(fabs(fall) / 10 - sqrt((double)chain->space.problem->size), 1);
    const bool accepted = wp_chain_accepts(chain, -change);
    if (accepted) {
        wp_copy(&chain->stream, chain->space.problem->size, position, chain->free);
        wp_chain_fold(chain, chain->free, chain->x);
    }
    chain->experience.glides++;
    chain->experience.glides_accepted += accepted;
    chain->experience.gradients += (double)stages + 1;
    if (ensemble->phase == WP_TUNE)
        adapt(chain, change);
}

static void run(wp_chain *chain) {
    const wp_phase phase = chain->ensemble->phase;
    if (!chain->ensemble->tuning.glides)
        return;
    if (phase != WP_APPROACH)
        glide(chain);
    if (phase != WP_SAMPLE && (chain->sweep % 2 || chain->experience.curvatures == 0))
        wp_mass_note(chain);
}

/* A wall as wide as an unknown's deviation is soft enough for the step that the rest of the problem allows. */
static void set_fold(wp_ensemble *ensemble, const wp_workspace *space) {
    const wp_problem *problem = ensemble->problem;
    const wp_fft *fft = problem->model.fft;
    wp_fold *fold = &ensemble->tuning.fold;
    const double variance = wp_dot(space->stream, fft->bins, ensemble->mass.gain, fft->multiplicity);
    const double width = fmin(0.7 * sqrt(variance / (double)problem->grid_size), (problem->high - problem->low) / 4);
    *fold = (wp_fold){(float)problem->low, (float)problem->high, (float)width};
    for (wp_chain *chain = ensemble->chains; chain < ensemble->chains + ensemble->options.chains; chain++) {
        wp_apply(space->stream, problem->grid_size, WP_MAP_AT_LEAST, chain->free, fold->low - width, chain->free);
        wp_apply(space->stream, problem->grid_size, WP_MAP_AT_MOST, chain->free, fold->high + width, chain->free);
        wp_chain_fold(chain, chain->free, chain->x);
    }
}

/* A prior's corners set the step, and Gaussian data, whose force costs the most, could take a longer one. With D their
 * curvature, the sum of w^4 is the trace of (inverse(P) D)^2, which one velocity measures. */
static double choose_data_period(wp_chain *chain) {
    const wp_workspace *space = &chain->space;
    const wp_problem *problem = space->problem;
    if (!(problem->terms[0].law->traits & WP_LAW_GAUSSIAN) || wp_problem_nonlinear(problem) ||
        !has_rough_prior(problem))
        return 1;
    const wp_mass mass = wp_present_mass(chain);
    const wp_random random = chain->random;
    float *velocity = chain->scratch[1], *gradient = chain->scratch[2], *pull = chain->scratch[3];
    wp_mass_draw(&mass, chain, velocity, pull);
    chain->random = random;
    const wp_pointwise job = wp_term_job(space, 0, WP_WEIGH);
    wp_fill(space->stream, problem->size, 0, gradient);
    wp_term_through(space, 0, &job, velocity, gradient);
    wp_mass_divide(&mass, space, gradient, pull);
    const double step = DATA_STEP * pow(wp_dot(space->stream, problem->size, gradient, pull), -0.25);
    return fmin(fmax(floor(fmin(step, 1) / chain->step), 1), LONGEST_DATA_PERIOD);
}

static void tune(wp_ensemble *ensemble, const wp_experience *pooled) {
    if (!ensemble->tuning.glides)
        return;
    /* The step was tuned for the mass as it is, so the last round leaves that alone. */
    if (ensemble->phase != WP_SAMPLE || pooled->glides == 0)
        wp_mass_fit(ensemble, pooled);
    if (wp_problem_bounded(ensemble->problem) && ensemble->phase != WP_APPROACH && ensemble->tuning.fold.width == 0)
        set_fold(ensemble, &ensemble->chains[0].space);
    for (size_t c = 0; c < ensemble->options.chains && pooled->glides > 0; c++)
        ensemble->chains[c].step = exp(pooled->log_steps / pooled->glides);
    if (ensemble->phase == WP_TUNE && pooled->glides > 0)
        ensemble->tuning.data_period = choose_data_period(ensemble->chains);
}

static bool report(wp_scope *scope, wp_ensemble *ensemble, const wp_experience *pooled, wp_solution *solution) {
    (void)scope;
    if (pooled->glides == 0)
        return true;
    json_t *move = json_object();
    wp_json_number(move, "acceptance", pooled->glides_accepted / pooled->glides);
    wp_json_number(move, "gradients", pooled->gradients / pooled->glides);
    wp_json_number(move, "step", ensemble->chains[0].step);
    wp_json_count(move, "data_every", data_period(&ensemble->tuning));
    json_object_set_new(move, "blended", json_boolean(ensemble->tuning.mass_blended));
    json_object_set_new(solution->details, "hmc", move);
    wp_json_number(solution->details, "acceptance",
                   (pooled->glides_accepted + pooled->solves_accepted) / (pooled->glides + pooled->solves));
    return true;
}

/* With the longest trajectories and the shortest steps, it is rounding that rejects them. */
static const char *trapped(const wp_ensemble *ensemble) {
    for (const wp_chain *chain = ensemble->chains; chain < ensemble->chains + ensemble->options.chains; chain++) {
        const wp_experience *e = &chain->experience;
        if (e->glides < TRAPPED_GLIDES || e->gradients < MAX_STAGES * e->glides ||
            e->glides_accepted + e->solves_accepted > TRAPPED_SHARE * e->glides)
            return NULL;
    }
    return "the chains can't move, since the data leave part of the scene far looser than the rest; check the model, "
           "and for a long response try --boundary periodic or zero, or use --method vb";
}

const wp_move wp_glide_move = {.start = start, .run = run, .tune = tune, .report = report, .trapped = trapped};
