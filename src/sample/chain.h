/* Markov chains. A sweep is a list of moves, each of which leaves the posterior as it is. The chains of an ensemble
 * run in rounds; between rounds of warm-up their experience is pooled into one tuning, which then stays fixed,
 * except that solves may become more frequent. */
#pragma once

#include "problem/edges.h"
#include "sample/record.h"

enum { WP_MAX_MOVES = 8, WP_CHAIN_SCRATCH = 5 };

typedef enum {
    WP_APPROACH, /* cheap, inexact moves towards the posterior's bulk */
    WP_TUNE,     /* exact moves that adapt */
    WP_SAMPLE
} wp_phase;

typedef enum {
    WP_SAMPLER_AUTO, /* Hamiltonian trajectories and RJPO, in the mix that costs least */
    WP_SAMPLER_RJPO,
    WP_SAMPLER_PO, /* no accept step: only as exact as its solves */
    WP_SAMPLER_HMC
} wp_sampler;

typedef struct {
    wp_sampler sampler;
    size_t chains;
    size_t cg_steps; /* 0: by tolerance */
    bool plain_cg;   /* no preconditioner */
    size_t trace_capacity;
    bool exploring; /* a pilot, which keeps moving */
} wp_ensemble_options;

typedef struct {
    double tolerance;       /* of RJPO's solves */
    size_t solve_period;    /* RJPO runs every this many sweeps; 0 for never */
    bool blended, on_trial; /* whether solves use the blended preconditioner, and only to find out its cost */
    double plain_steps;     /* what a solve took without it; 0 before the trial */
    double blend_saving;    /* that, over what it took in the trial */

    bool glides;        /* whether Hamiltonian trajectories run */
    double data_period; /* the data's force acts at every this many stages; 0 counts as 1 */
    double levels[WP_MAX_TERMS], ridge;
    bool mass_blended;
    double mass_log_ratios[WP_BLENDED];
    wp_fold fold; /* of width 0 while x is not held to its bounds */

    double flow_weights[WP_MAX_TERMS]; /* each term's level times its factor */
    size_t flow_periods[WP_MAX_TERMS];
} wp_tuning;

/* What a chain has done in this round, or in all of sampling. */
typedef struct {
    double solves, solves_accepted, cg_steps, squared_errors;
    double glides, glides_accepted, gradients, log_steps;
    double curvatures, levels[WP_MAX_TERMS], ridge;
} wp_experience;

typedef struct wp_ensemble wp_ensemble;

typedef struct {
    wp_ensemble *ensemble;
    size_t index, sweep; /* sweeps are counted from the start of the phase */
    wp_stream stream;
    wp_workspace space;
    wp_random random;

    float *x;
    float *free; /* x = fold(free); the same array if there are no bounds */
    wp_gaussian gaussian;
    float *scratch[WP_CHAIN_SCRATCH]; /* each holds an unknown or a gain; they lie end to end */

    double step, widths[WP_MAX_PARAMETERS], flow_widths[WP_MAX_TERMS];
    float *curvature_sums[2]; /* of the diagonals from the data and from the priors */
    wp_experience experience;
    wp_edge_maps maps;
    void *hidden; /* the state of a hidden law's moves */
} wp_chain;

/* Only `run` is required. */
typedef struct {
    bool (*start)(wp_scope *scope, wp_chain *chain);
    void (*run)(wp_chain *chain);
    void (*tune)(wp_ensemble *ensemble, const wp_experience *pooled);
    bool (*report)(wp_scope *scope, wp_ensemble *ensemble, const wp_experience *pooled, wp_solution *solution);
    void (*keep)(wp_state *state, wp_chain *chain); /* what it carries from sweep to sweep outside the wp_chain */
    const char *(*trapped)(const wp_ensemble *ensemble);
} wp_move;

struct wp_ensemble {
    const wp_problem *problem;
    const wp_request *request;
    wp_ensemble_options options;
    const wp_move *moves[WP_MAX_MOVES + 1]; /* ends with NULL */
    wp_chain *chains;
    wp_phase phase;
    wp_tuning tuning;
    wp_preconditioner mass;           /* see sample/moves/mass.h */
    float *mass_window;               /* a blend's third, beside that one's two arrays; or NULL */
    float *flow_drifts[WP_MAX_TERMS]; /* see moves/flow.c; NULL for a term that has none */
    wp_record record;
    size_t sweeps, warmed; /* in whole rounds: of this phase, and of warm-up */
    size_t goal;           /* the sweep at which the round in hand ends */
    double sweep_seconds;  /* in the last round */
    float *history;        /* warm-up's */
};

/* All that a run needs to carry on with the same bits. Whatever a chain carries from one sweep to the next must be
 * named in wp_chain_keep or a move's `keep`, and whatever `tune` sets in wp_ensemble_keep_common. */
wp_keep_function wp_ensemble_keep;
void wp_ensemble_keep_common(wp_state *state, wp_ensemble *ensemble);
void wp_chain_keep(wp_state *state, wp_chain *chain);
void wp_warm_up_keep(wp_state *state, wp_chain *chain);
bool wp_warm_up_init(wp_scope *scope, wp_ensemble *ensemble);

/* How many of this process's chains run at once. */
size_t wp_ensemble_workers(const wp_ensemble *ensemble);

/* Refuses a sampler that can't serve the problem. */
wp_ensemble *wp_ensemble_new(wp_scope *scope, const wp_problem *problem, const wp_request *request,
                             wp_ensemble_options options);

/* Runs every chain for some sweeps, calling `after` (which may be NULL) from the chain's thread after each. False
 * if the job was stopped; the same call then finishes the round. */
typedef void wp_sweep_callback(void *context, wp_chain *chain);
bool wp_ensemble_run(wp_error *error, wp_ensemble *ensemble, size_t sweeps, wp_sweep_callback *after, void *context);

/* Ends a round of warm-up; the next round is of the given phase. */
void wp_ensemble_tune(wp_ensemble *ensemble, wp_phase next);

/* Runs warm-up for the given number of sweeps, or with a negative number until the chains settle, and leaves the
 * ensemble ready to sample. */
bool wp_ensemble_warm_up(wp_error *error, wp_ensemble *ensemble, long sweeps, size_t *sweeps_run);

/* NULL, or advice for the user if a move finds the chains stuck, so that waiting is of no use. */
const char *wp_ensemble_trapped(const wp_ensemble *ensemble);

/* Lets the moves add to the solution. */
bool wp_ensemble_report(wp_scope *scope, wp_ensemble *ensemble, wp_solution *solution);

/* Sets x from `free`, and returns the fold's part of the energy. */
double wp_chain_fold(const wp_chain *chain, const float *free, float *x);

/* The approach ignores the bounds. So it leaves a start that was found within them as it is, and likewise counts,
 * which have no energy outside. */
static inline bool wp_chain_waits(const wp_chain *chain) {
    const wp_problem *problem = chain->space.problem;
    return chain->ensemble->phase == WP_APPROACH && problem->start && wp_problem_bounded(problem) &&
           !wp_problem_any(problem, WP_LAW_HIDDEN) && !chain->ensemble->options.exploring;
}

/* A Metropolis decision. */
bool wp_chain_accepts(wp_chain *chain, double log_ratio);
