/* Minimising a problem's energy over x, within its bounds, at a workspace's parameter values. */
#pragma once

#include "problem/energy.h"
#include "problem/method.h"

typedef struct {
    size_t iterations; /* at most */
    double tolerance;  /* see optimise/settling.h */
} wp_goal;

typedef struct {
    size_t iterations;
    bool converged;
} wp_outcome;

/* `run` improves x. Between runs the workspace's values and the contents of the terms' arrays may change. */
typedef struct {
    const char *name;
    void *(*open)(wp_scope *scope, wp_workspace *space);
    wp_outcome (*run)(void *state, wp_goal goal, float *x);
} wp_solver;

extern const wp_solver wp_cg_solver, wp_admm_solver, wp_lbfgs_solver, wp_legend_solver;

typedef struct {
    wp_workspace space;
    const wp_solver *solver;
    void *state;
    wp_goal goal;
} wp_minimiser;

/* --iterations, --tolerance and --solver. */
extern const wp_option wp_descent_options[];
wp_goal wp_goal_of(const wp_settings *settings);

/* NULL, or why the problem has no mode that a solver could find. */
const char *wp_mode_obstacle(const wp_problem *problem);

/* With the solver that the settings name, or else the fastest for the problem. */
wp_minimiser *wp_minimiser_new(wp_scope *scope, const wp_problem *problem, const wp_request *request);

static inline wp_outcome wp_minimise(wp_minimiser *minimiser, float *x) {
    return minimiser->solver->run(minimiser->state, minimiser->goal, x);
}

/* The problem's own start, or a rough minimum with every law taken as Gaussian. */
bool wp_first_guess(wp_error *error, wp_workspace *space, float *x);

void wp_clip_to_bounds(const wp_workspace *space, float *x);

/* Puts x, its edge maps and the workspace's values in the solution. */
bool wp_report_point(wp_scope *scope, wp_workspace *space, const float *x, wp_solution *solution);

/* The same, and the outcome. */
bool wp_report_mode(wp_scope *scope, wp_minimiser *minimiser, wp_outcome outcome, const float *x,
                    wp_solution *solution);

/* The first advice stands. */
static inline void wp_give_up(wp_solution *solution, const char *advice) {
    solution->advice = solution->converged ? advice : solution->advice;
    solution->converged = false;
}
