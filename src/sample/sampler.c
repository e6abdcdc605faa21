#include "sample/sampler.h"

#include "sample/chain.h"
#include "sample/convergence.h"
#include "sample/direct.h"
#include "sample/independent.h"

enum { GIVE_UP = 100, LEAST_TRACE = 2048, LEAST_ROUND = 10, LEAST_DRAWS = 4 };

static const double LONG_WAIT = 600, HOPELESS_RHAT = 1.2;

static const wp_option options[] = {
    {"ess", WP_OPTION_INTEGER, "N", "200", "Sample until the median pixel has N effective draws and the chains agree.",
     1, 1e6, 0},
    {"draws", WP_OPTION_INTEGER, "N", NULL, "Take N draws per chain instead.", 1, 1e9, 0},
    {"warmup", WP_OPTION_INTEGER, "N", NULL, "Warm up for N sweeps, instead of until the chains settle.", 0, 1e9, 0},
    {"chains", WP_OPTION_INTEGER, "N", "2", "The number of chains.", 1, WP_MAX_CHAINS, 0},
    {"sampler", WP_OPTION_CHOICE, "auto|rjpo|hmc|po", "auto",
     .help = "How x moves. auto mixes RJPO and Hamiltonian moves, or needs no chain at all. po is plain "
             "perturbation-optimisation, which is approximate."},
    {"cg-steps", WP_OPTION_INTEGER, "N", NULL, "Cut every solve at N steps, instead of at a tuned tolerance.", 1, 1e6,
     0},
    {"no-preconditioner", WP_OPTION_FLAG, .help = "Solve with plain conjugate gradient, for comparison."},
    {0},
};

static wp_ensemble_options read_options(const wp_settings *settings) {
    const size_t draws = (size_t)wp_setting_number(settings, "draws");
    const size_t capacity = wp_max_size(LEAST_TRACE, 4 * (size_t)wp_setting_number(settings, "ess"));
    return (wp_ensemble_options){.sampler = wp_setting_is(settings, "sampler", "rjpo")  ? WP_SAMPLER_RJPO
                                            : wp_setting_is(settings, "sampler", "hmc") ? WP_SAMPLER_HMC
                                            : wp_setting_is(settings, "sampler", "po")  ? WP_SAMPLER_PO
                                                                                        : WP_SAMPLER_AUTO,
                                 .chains = (size_t)wp_setting_number(settings, "chains"),
                                 .cg_steps = (size_t)wp_setting_number(settings, "cg-steps"),
                                 .plain_cg = wp_setting_given(settings, "no-preconditioner"),
                                 .trace_capacity = draws ? wp_min_size(draws, capacity) : capacity};
}

/* Time is only ever shown. No decision depends on it, so a seed gives the same bits on a busy machine. */
typedef struct {
    double started, sampling_started, restored_sweeps, expected_sweeps;
    bool warned;
} forecast;

static void show_progress(void *context, wp_chain *chain) {
    forecast *f = context;
    if (chain->index != 0)
        return;
    const double now = wp_seconds(), sweeps = (double)chain->sweep;
    const double left =
        (now - f->sampling_started) / (sweeps - f->restored_sweeps) * fmax(f->expected_sweeps - sweeps, 0);
    wp_monitor_update(chain->stream.monitor, "sampling", (now - f->started) / (now - f->started + left), left);
    if (!f->warned && sweeps >= f->restored_sweeps + 5 && now - f->started + left > LONG_WAIT) {
        wp_monitor_notice(chain->stream.monitor, "sampling is heading past ten minutes; --method vb gives "
                                                 "approximate error bars far sooner");
        f->warned = true;
    }
}

/* A restored run finishes the round that it was in. One that is now asked for fewer draws keeps those that it has. */
static double first_goal(const wp_ensemble *ensemble, double fixed, double usual) {
    double goal = fixed ? fixed : ensemble->goal ? (double)ensemble->goal : usual;
    goal = fixed ? goal : fmin(goal, fmax(usual, 2 * (double)ensemble->sweeps));
    for (size_t c = 0; c < ensemble->options.chains; c++)
        goal = fmax(goal, (double)ensemble->chains[c].sweep);
    return goal;
}

static bool judge(wp_error *error, wp_ensemble *ensemble, wp_verdict *verdict) {
    return wp_judge(error, ensemble->problem, wp_record_traces(&ensemble->record),
                    wp_setting_number(ensemble->request->settings, "ess"), verdict);
}

static bool sample(wp_error *error, wp_ensemble *ensemble, double started, wp_verdict *verdict) {
    const wp_settings *settings = ensemble->request->settings;
    const double ess = wp_setting_number(settings, "ess"), chains = (double)ensemble->options.chains;
    const double fixed = wp_setting_number(settings, "draws"), most = fixed ? fixed : ceil(GIVE_UP * ess / chains);
    double goal = first_goal(ensemble, fixed, fmin(fmax(ceil(1.1 * ess / chains), LEAST_ROUND), most));
    forecast f = {started, wp_seconds(), (double)ensemble->chains[0].sweep, fixed ? fixed : 2 * goal, false};
    for (;;) {
        if (!wp_ensemble_run(error, ensemble, (size_t)goal - ensemble->sweeps, show_progress, &f) ||
            !judge(error, ensemble, verdict))
            return false;
        if (goal >= most || verdict->converged || (chains == 1 && verdict->ess >= ess))
            return true;
        if (fmax(verdict->learned_rhat, verdict->pixel_rhat) > HOPELESS_RHAT && wp_ensemble_trapped(ensemble))
            return true;
        f.expected_sweeps = fmin(goal * fmax(1.02 * verdict->shortfall, 1.05), most);
        goal = fmin(ceil(fmin(f.expected_sweeps, 2 * goal)), most);
        /* With the median pixel long done, what is left are the loose directions, which only solves renew. */
        if (verdict->ess > 2 * ess && ensemble->tuning.solve_period > 2)
            ensemble->tuning.solve_period = ensemble->tuning.solve_period * 3 / 4;
    }
}

static bool report(wp_scope *scope, wp_ensemble *ensemble, const wp_verdict *verdict, wp_solution *solution) {
    const wp_settings *settings = ensemble->request->settings;
    solution->converged = verdict->converged;
    if (!verdict->converged && wp_ensemble_trapped(ensemble))
        solution->advice = wp_ensemble_trapped(ensemble);
    else if (!verdict->converged)
        solution->advice = wp_advice(scope, ensemble->problem, &ensemble->record.traces, verdict,
                                     wp_setting_number(settings, "ess"), wp_setting_given(settings, "draws"));
    wp_json_count(solution->details, "chains", ensemble->options.chains);
    wp_json_count(solution->details, "warmup", ensemble->warmed);
    wp_json_count(solution->details, "draws", wp_record_draws(&ensemble->record));
    wp_json_number(solution->details, "ess", verdict->ess);
    wp_json_number(solution->details, "rhat", verdict->pixel_rhat);
    return wp_record_fields(scope, &ensemble->record, solution) &&
           wp_record_series(scope, &ensemble->record, true, solution) && wp_ensemble_report(scope, ensemble, solution);
}

/* From the last whole round of warm-up. Only a round of exact moves says anything of the error. */
static bool report_warm_up(wp_scope *scope, const wp_ensemble *ensemble, wp_solution *solution) {
    const wp_problem *problem = ensemble->problem;
    const wp_workspace *space = &ensemble->chains[0].space;
    float *mean = wp_array_new(scope, space->stream, problem->size);
    float *lower = wp_array_new(scope, space->stream, problem->size);
    float *upper = wp_array_new(scope, space->stream, problem->size);
    if (!mean || !lower || !upper)
        return false;
    wp_copy(space->stream, problem->size, ensemble->warmed ? ensemble->record.centre : ensemble->chains[0].x, mean);
    wp_apply(space->stream, problem->grid_size, WP_MAP_AT_LEAST, mean, problem->low, mean);
    wp_apply(space->stream, problem->grid_size, WP_MAP_AT_MOST, mean, problem->high, mean);
    if (!problem->synthesis && (ensemble->phase == WP_SAMPLE || (ensemble->phase == WP_TUNE && ensemble->sweeps)))
        wp_report_normal(space, mean, ensemble->record.spread, lower, upper, solution);
    else
        wp_solution_add(solution, (wp_field){"estimate", mean, false, problem->unit});
    for (size_t i = 0; i < problem->parameter_count; i++)
        solution->parameters[i] = wp_point_estimate(space->values[i]);
    solution->approximation = "the chains were still warming up, so this is only a rough result";
    return true;
}

static size_t sweeps_taken(const wp_ensemble *ensemble) {
    size_t sweeps = ensemble->options.chains * ensemble->warmed;
    for (size_t c = 0; c < ensemble->options.chains; c++)
        sweeps += ensemble->chains[c].sweep - (ensemble->phase == WP_SAMPLE ? 0 : ensemble->sweeps);
    return sweeps;
}

/* Saves the chains if they have moved since they were restored, and gives the results so far. The monitor still shows
 * that the run was cut short. */
static bool wrap_up(wp_scope *scope, wp_ensemble *ensemble, size_t restored, wp_solution *solution) {
    wp_keeper *keeper = ensemble->request->keeper;
    if (sweeps_taken(ensemble) == 0)
        return false;
    *scope->error = (wp_error){0};
    ensemble->request->stream->monitor->patient = true;
    if (keeper && sweeps_taken(ensemble) != restored && !keeper->save(keeper, wp_ensemble_keep, ensemble))
        return false;
    if (ensemble->phase != WP_SAMPLE || wp_record_traces(&ensemble->record)->length < LEAST_DRAWS)
        return report_warm_up(scope, ensemble, solution);
    wp_verdict verdict;
    return judge(scope->error, ensemble, &verdict) && report(scope, ensemble, &verdict, solution);
}

static bool solve(wp_scope *scope, const wp_problem *problem, const wp_request *request, wp_solution *solution) {
    const wp_settings *settings = request->settings;
    const wp_ensemble_options chosen = read_options(settings);
    const double started = wp_seconds();
    bool direct = false;
    if (chosen.sampler == WP_SAMPLER_AUTO && !wp_solve_directly(scope, problem, request, solution, &direct))
        return false;
    if (direct)
        return true;

    wp_keeper *keeper = request->keeper;
    wp_ensemble *ensemble = wp_ensemble_new(scope, problem, request, chosen);
    if (!ensemble || (keeper && !keeper->restore(keeper, wp_ensemble_keep, ensemble)))
        return false;
    const long warm_up = wp_setting_given(settings, "warmup") ? (long)wp_setting_number(settings, "warmup") : -1;
    const size_t restored = sweeps_taken(ensemble);
    size_t warmed;
    wp_verdict verdict = {0};
    if (!wp_ensemble_warm_up(scope->error, ensemble, warm_up, &warmed) ||
        !sample(scope->error, ensemble, started, &verdict))
        return scope->error->status == WP_INTERRUPTED && request->wraps_up &&
               wrap_up(scope, ensemble, restored, solution);
    const double effort = (double)problem->size * (double)chosen.chains * (double)(warmed + ensemble->sweeps);
    return (!keeper || keeper->leave(keeper, wp_ensemble_keep, ensemble, effort)) &&
           report(scope, ensemble, &verdict, solution);
}

const wp_method wp_sample_method = {"sample", "the exact posterior", options, .needs_priors = true, .solve = solve};
