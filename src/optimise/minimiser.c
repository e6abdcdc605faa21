#include "optimise/minimiser.h"

#include "element/prox.h"
#include "optimise/entropy.h"
#include "optimise/gauss_newton.h"

enum { DEFAULT_ITERATIONS = 20000 };

const wp_option wp_descent_options[] = {
    {"iterations", WP_OPTION_INTEGER, "N", NULL,
     "For rl, lsq and minnorm, the number of iterations. For the other methods that iterate, the most.", 1, 1e9, 0},
    {"tolerance", WP_OPTION_NUMBER, "T", "0.0002",
     "A descent stops when its distance from the minimum is about T times the result's own spread.", 1e-7, 0.1, 0},
    {"solver", WP_OPTION_CHOICE, "auto|admm|lbfgs|legend", "auto",
     .help = "How a mode is found. legend is half-quadratic descent."},
    {0},
};

const char *wp_mode_obstacle(const wp_problem *problem) {
    if (wp_problem_any(problem, WP_LAW_HIDDEN))
        return "a law has hidden labels";
    if (wp_problem_any(problem, WP_LAW_NO_SLOPE))
        return "a law's derivative is not known";
    for (size_t j = 0; j < problem->term_count; j++) {
        const wp_potential p = wp_starting_potential(problem, &problem->terms[j]);
        if ((p.form == WP_POWER && p.b < 0) || (p.form == WP_BETA && (p.a < 0 || p.b < 0)))
            return "with a shape below 1 the prior's density is infinite at a point, so there is no mode";
    }
    return NULL;
}

typedef struct {
    bool corner; /* phi'' is unbounded, and only a proximal map finds the minimum */
    bool cusp;   /* phi' is unbounded at a peak, and even the proximal map jumps */
    bool cheap;  /* a turn of ADMM is one filter, and proximal maps in closed form */
} character;

static character characterise(const wp_workspace *space) {
    const wp_problem *problem = space->problem;
    character c = {.cheap = problem->size == problem->grid_size};
    for (size_t j = 0; j < problem->term_count; j++) {
        const wp_term *term = &problem->terms[j];
        const wp_potential p = wp_term_potential(space, j);
        const bool cusp = p.form == WP_POWER && p.a < 1;
        c.cusp |= cusp;
        c.corner |= (p.form == WP_ROOT && p.a == 0) || (p.form == WP_POWER && !cusp) || p.form == WP_BETA ||
                    term->law == &wp_entropy_law;
        c.cheap &= term->op->circulant && wp_shrinks_in_closed_form(p);
    }
    return c;
}

static const wp_solver *fastest(const wp_problem *problem, character c) {
    if (wp_problem_all(problem, WP_LAW_GAUSSIAN) && !wp_problem_bounded(problem))
        return &wp_cg_solver;
    if (c.cusp)
        return &wp_lbfgs_solver;
    return c.corner || problem->prior_count == 0 || c.cheap ? &wp_admm_solver : &wp_lbfgs_solver;
}

static const wp_solver *choose_solver(wp_error *error, const wp_workspace *space, const wp_settings *settings) {
    const wp_problem *problem = space->problem;
    const character c = characterise(space);
    const wp_solver *solver = fastest(problem, c);
    const char *obstacle = NULL;
    if (wp_setting_is(settings, "solver", "admm")) {
        solver = &wp_admm_solver;
        obstacle = c.cusp ? "gg with a shape below 1" : NULL;
    } else if (wp_setting_is(settings, "solver", "lbfgs")) {
        solver = &wp_lbfgs_solver;
        obstacle = c.corner && !c.cusp ? "a law with a corner" : NULL;
    } else if (wp_setting_is(settings, "solver", "legend")) {
        solver = &wp_legend_solver;
        obstacle = c.corner || c.cusp                       ? "a law with a corner"
                   : wp_problem_any(problem, WP_LAW_COUNTS) ? "poisson noise"
                   : wp_problem_bounded(problem)            ? "bounds"
                                                            : NULL;
    }
    if (obstacle)
        wp_refuse(error, "--solver %s can't handle %s; use --solver auto", solver->name, obstacle);
    return obstacle ? NULL : solver;
}

wp_goal wp_goal_of(const wp_settings *settings) {
    const size_t iterations = (size_t)wp_setting_number(settings, "iterations");
    return (wp_goal){iterations ? iterations : DEFAULT_ITERATIONS, wp_setting_number(settings, "tolerance")};
}

wp_minimiser *wp_minimiser_new(wp_scope *scope, const wp_problem *problem, const wp_request *request) {
    const wp_settings *settings = request->settings;
    wp_minimiser *m = WP_NEW(scope, wp_minimiser, 1);
    if (!m || !wp_workspace_init(scope, &m->space, problem, request->stream))
        return NULL;
    m->goal = wp_goal_of(settings);
    m->solver = choose_solver(scope->error, &m->space, settings);
    if (m->solver && wp_problem_nonlinear(problem))
        return wp_gauss_newton_open(scope, m) ? m : NULL;
    m->state = m->solver ? m->solver->open(scope, &m->space) : NULL;
    return m->state ? m : NULL;
}

void wp_clip_to_bounds(const wp_workspace *space, float *x) {
    const wp_problem *problem = space->problem;
    if (isfinite(problem->low))
        wp_apply(space->stream, problem->grid_size, WP_MAP_AT_LEAST, x, problem->low, x);
    if (isfinite(problem->high))
        wp_apply(space->stream, problem->grid_size, WP_MAP_AT_MOST, x, problem->high, x);
}
