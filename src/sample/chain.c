#include "sample/moves/moves.h"

double wp_chain_fold(const wp_chain *chain, const float *free, float *x) {
    const wp_problem *problem = chain->space.problem;
    const wp_fold fold = chain->ensemble->tuning.fold;
    const size_t folded = fold.width > 0 ? problem->grid_size : 0;
    if (free != x)
        wp_copy(&chain->stream, problem->size - folded, free + folded, x + folded);
    return folded ? chain->stream.backend->fold(&chain->stream, folded, fold, free, x) : 0;
}

bool wp_chain_accepts(wp_chain *chain, double log_ratio) {
    wp_draws draws = wp_draws_start(&chain->random);
    return log(wp_next_uniform(&draws)) < log_ratio;
}

static const char *solve_obstacle(const wp_problem *problem) {
    if (wp_problem_nonlinear(problem))
        return "a nonlinear model";
    for (size_t j = 0; j < problem->term_count; j++)
        if (!wp_term_is_mixture(&problem->terms[j]))
            return "a law that is no Gaussian mixture";
    return wp_problem_bounded(problem) ? "bounds" : NULL;
}

static bool choose_moves(wp_error *error, wp_ensemble *ensemble) {
    const wp_sampler sampler = ensemble->options.sampler;
    const char *no_solve = solve_obstacle(ensemble->problem);
    const bool no_glide = wp_problem_any(ensemble->problem, WP_LAW_NO_SLOPE);
    const bool only_solves = sampler == WP_SAMPLER_RJPO || sampler == WP_SAMPLER_PO;
    ensemble->tuning = (wp_tuning){.tolerance = 0.1,
                                   .solve_period = no_solve || sampler == WP_SAMPLER_HMC ? 0 : 1,
                                   .glides = !no_glide && !only_solves};
    const wp_move *const moves[] = {&wp_start_move,     &wp_solve_move, &wp_glide_move,
                                    &wp_parameter_move, &wp_flow_move,  &wp_map_move};
    memcpy(ensemble->moves, moves, sizeof moves);
    if (!wp_choose_hidden_moves(error, ensemble) || ensemble->problem->terms[1].law->hidden)
        return error->status == WP_OK;
    if (no_glide && (no_solve || sampler == WP_SAMPLER_HMC))
        return wp_refuse(error, "a mixture of your own can't be sampled with %s; leave one of the two out",
                         no_solve ? no_solve : "--sampler hmc");
    if (no_solve && only_solves)
        return wp_refuse(error, "perturbation-optimisation can't sample with %s; use --sampler auto", no_solve);
    return true;
}

static bool start_chain(wp_scope *scope, wp_ensemble *ensemble, size_t index) {
    const wp_problem *problem = ensemble->problem;
    wp_chain *chain = &ensemble->chains[index];
    *chain = (wp_chain){ensemble, index, .stream = *ensemble->request->stream, .random = ensemble->request->random};
    chain->stream.threads /= (int)wp_ensemble_workers(ensemble);
    chain->random.lane += (uint32_t)index;
    const size_t length = wp_padded(wp_max_size(problem->size, problem->model.fft->bins));
    chain->x = wp_array_new(scope, &chain->stream, problem->size);
    chain->free = wp_problem_bounded(problem) ? wp_array_new(scope, &chain->stream, problem->size) : chain->x;
    chain->scratch[0] = wp_array_new(scope, &chain->stream, WP_CHAIN_SCRATCH * length);
    if (!wp_workspace_init(scope, &chain->space, problem, &chain->stream) ||
        !wp_gaussian_init(scope, &chain->gaussian, &chain->space))
        return false;
    for (size_t i = 1; i < WP_CHAIN_SCRATCH; i++)
        chain->scratch[i] = chain->scratch[i - 1] + length;
    if (problem->start) {
        wp_copy(&chain->stream, problem->size, problem->start, chain->x);
        wp_copy(&chain->stream, problem->size, problem->start, chain->free);
    }
    for (const wp_move *const *move = ensemble->moves; *move; move++)
        if ((*move)->start && !(*move)->start(scope, chain))
            return false;
    return true;
}

wp_ensemble *wp_ensemble_new(wp_scope *scope, const wp_problem *problem, const wp_request *request,
                             wp_ensemble_options options) {
    wp_ensemble *ensemble = WP_NEW(scope, wp_ensemble, 1);
    wp_chain *chains = WP_NEW(scope, wp_chain, options.chains);
    if (!ensemble || !chains)
        return NULL;
    *ensemble = (wp_ensemble){problem, request, options, .chains = chains};
    if (!choose_moves(scope->error, ensemble) || !wp_warm_up_init(scope, ensemble) ||
        !wp_record_init(scope, &ensemble->record, problem, request, options.chains, options.trace_capacity))
        return NULL;
    for (size_t c = 0; c < options.chains; c++)
        if (!start_chain(scope, ensemble, c))
            return NULL;
    return ensemble;
}

void wp_chain_keep(wp_state *state, wp_chain *chain) {
    const wp_problem *problem = chain->ensemble->problem;
    WP_KEEP(state, chain->sweep);
    WP_KEEP(state, chain->random);
    WP_KEEP(state, chain->space.values);
    WP_KEEP(state, chain->gaussian.curvature.levels);
    WP_KEEP(state, chain->gaussian.curvature.varies);
    WP_KEEP(state, chain->step);
    WP_KEEP(state, chain->widths);
    WP_KEEP(state, chain->flow_widths);
    WP_KEEP(state, chain->experience);
    WP_KEEP(state, chain->maps.count);
    WP_KEEP_ARRAY(state, chain->x, problem->size);
    if (chain->free != chain->x)
        WP_KEEP_ARRAY(state, chain->free, problem->size);
    for (int part = 0; part < 2 && chain->ensemble->phase != WP_SAMPLE; part++)
        WP_KEEP_ARRAY(state, chain->curvature_sums[part], problem->size);
    for (size_t j = 0; j < problem->term_count && chain->ensemble->phase == WP_SAMPLE; j++)
        WP_KEEP_ARRAY(state, chain->maps.sums[j], problem->terms[j].op->rows / problem->terms[j].parts);
}

void wp_ensemble_keep_common(wp_state *state, wp_ensemble *ensemble) {
    WP_KEEP(state, ensemble->phase);
    WP_KEEP(state, ensemble->sweeps);
    WP_KEEP(state, ensemble->goal);
    WP_KEEP(state, ensemble->warmed);
    WP_KEEP(state, ensemble->tuning);
    WP_KEEP(state, ensemble->mass.local);
    WP_KEEP(state, ensemble->mass.diagonal);
    WP_KEEP_ARRAY(state, ensemble->mass.scaling, ensemble->problem->size);
    WP_KEEP_ARRAY(state, ensemble->mass.extra, ensemble->problem->size);
    WP_KEEP_ARRAY(state, ensemble->mass_window, ensemble->problem->size);
}

static wp_experience pool(const wp_ensemble *ensemble) {
    enum { FIELDS = sizeof(wp_experience) / sizeof(double) };
    union {
        wp_experience experience;
        double fields[FIELDS];
    } total = {0}, one;
    for (size_t c = 0; c < ensemble->options.chains; c++) {
        one.experience = ensemble->chains[c].experience;
        for (size_t i = 0; i < FIELDS; i++)
            total.fields[i] += one.fields[i];
    }
    return total.experience;
}

void wp_ensemble_tune(wp_ensemble *ensemble, wp_phase next) {
    const wp_experience pooled = pool(ensemble);
    const bool new_phase = next != ensemble->phase;
    ensemble->phase = next;
    ensemble->goal = ensemble->sweeps = new_phase ? 0 : ensemble->sweeps;
    wp_record_recentre(&ensemble->record);
    /* A tuning that was cut short would be saved as it is, and change every later draw. */
    wp_monitor unwatched = {0};
    wp_monitor *monitor = ensemble->request->stream->monitor ? ensemble->request->stream->monitor : &unwatched;
    const bool patient = monitor->patient;
    monitor->patient = true;
    for (const wp_move *const *move = ensemble->moves; *move; move++)
        if ((*move)->tune)
            (*move)->tune(ensemble, &pooled);
    monitor->patient = patient;
    for (wp_chain *chain = ensemble->chains; chain < ensemble->chains + ensemble->options.chains; chain++) {
        chain->experience = (wp_experience){0};
        chain->sweep = new_phase ? 0 : chain->sweep;
    }
}

const char *wp_ensemble_trapped(const wp_ensemble *ensemble) {
    const char *advice = NULL;
    for (const wp_move *const *move = ensemble->moves; *move && !advice; move++)
        advice = (*move)->trapped ? (*move)->trapped(ensemble) : NULL;
    return advice;
}

bool wp_ensemble_report(wp_scope *scope, wp_ensemble *ensemble, wp_solution *solution) {
    const wp_experience pooled = pool(ensemble);
    for (const wp_move *const *move = ensemble->moves; *move; move++)
        if ((*move)->report && !(*move)->report(scope, ensemble, &pooled, solution))
            return false;
    return true;
}
