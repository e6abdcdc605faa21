#include "sample/sampler.h"

#include "sample/chain.h"
#include "sample/convergence.h"
#include "sample/direct.h"

enum { GIVE_UP = 100, LEAST_TRACE = 2048, LEAST_ROUND = 10 };

static const double LONG_WAIT = 600;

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
    double started, sampling_started, expected_sweeps;
    bool warned;
} forecast;

static void show_progress(void *context, wp_chain *chain) {
    forecast *f = context;
    if (chain->index != 0)
        return;
    const double now = wp_seconds(), sweeps = (double)chain->sweep;
    const double left = (now - f->sampling_started) / sweeps * fmax(f->expected_sweeps - sweeps, 0);
    wp_monitor_update(chain->stream.monitor, "sampling", (now - f->started) / (now - f->started + left), left);
    if (!f->warned && sweeps >= 5 && now - f->started + left > LONG_WAIT) {
        wp_monitor_notice(chain->stream.monitor, "sampling is heading past ten minutes; --method vb gives "
                                                 "approximate error bars far sooner");
        f->warned = true;
    }
}

static bool sample(wp_error *error, wp_ensemble *ensemble, double started, wp_verdict *verdict) {
    const wp_settings *settings = ensemble->request->settings;
    const double ess = wp_setting_number(settings, "ess"), chains = (double)ensemble->options.chains;
    const double fixed = wp_setting_number(settings, "draws"), most = fixed ? fixed : ceil(GIVE_UP * ess / chains);
    double sweeps = 0, goal = fixed ? fixed : fmin(fmax(ceil(1.1 * ess / chains), LEAST_ROUND), most);
    forecast f = {started, wp_seconds(), fixed ? fixed : 2 * goal, false};
    while (sweeps < goal) {
        if (!wp_ensemble_run(error, ensemble, (size_t)(goal - sweeps), show_progress, &f) ||
            !wp_judge(error, ensemble->problem, wp_record_traces(&ensemble->record), ess, verdict))
            return false;
        sweeps = goal;
        f.expected_sweeps = fmin(sweeps * fmax(1.02 * verdict->shortfall, 1.05), most);
        /* With the median pixel long done, what is left are the loose directions, which only solves renew. */
        if (verdict->ess > 2 * ess && ensemble->tuning.solve_period > 2)
            ensemble->tuning.solve_period = ensemble->tuning.solve_period * 3 / 4;
        if (!verdict->converged && (chains > 1 || verdict->ess < ess))
            goal = fmin(ceil(fmin(f.expected_sweeps, 2 * sweeps)), most);
    }
    return true;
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

    wp_ensemble *ensemble = wp_ensemble_new(scope, problem, request, chosen);
    const long warm_up = wp_setting_given(settings, "warmup") ? (long)wp_setting_number(settings, "warmup") : -1;
    size_t warmed;
    wp_verdict verdict = {0};
    if (!ensemble || !wp_ensemble_warm_up(scope->error, ensemble, warm_up, &warmed) ||
        !sample(scope->error, ensemble, started, &verdict))
        return false;
    solution->converged = verdict.converged;
    if (!verdict.converged)
        solution->advice = wp_advice(scope, problem, &ensemble->record.traces, &verdict,
                                     wp_setting_number(settings, "ess"), wp_setting_given(settings, "draws"));
    wp_json_count(solution->details, "chains", chosen.chains);
    wp_json_count(solution->details, "warmup", warmed);
    wp_json_count(solution->details, "draws", wp_record_draws(&ensemble->record));
    wp_json_number(solution->details, "ess", verdict.ess);
    wp_json_number(solution->details, "rhat", verdict.pixel_rhat);
    return wp_record_fields(scope, &ensemble->record, solution) &&
           wp_record_series(scope, &ensemble->record, true, solution) && wp_ensemble_report(scope, ensemble, solution);
}

const wp_method wp_sample_method = {"sample", "the exact posterior", options, .needs_priors = true, .solve = solve};
