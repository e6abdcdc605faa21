/* Least squares, minimum norm and maximum likelihood. */
#include "optimise/methods.h"
#include "optimise/settling.h"
#include "optimise/terms.h"

enum { ML_START_STEPS = 20 };

/* Of the goal's tolerance: the residuals' relative size at which to stop. */
static const double SHARE = 0.005;

typedef struct {
    wp_workspace space;
    float *residual, *image, *gradient, *direction;
} cgls;

static bool open_cgls(wp_scope *scope, cgls *c, const wp_problem *problem, const wp_stream *stream) {
    const size_t rows = problem->model.op->rows;
    *c = (cgls){.residual = wp_array_new(scope, stream, rows),
                .image = wp_array_new(scope, stream, rows),
                .gradient = wp_array_new(scope, stream, problem->size),
                .direction = wp_array_new(scope, stream, problem->size)};
    return wp_workspace_init(scope, &c->space, problem, stream) && wp_scope_ok(scope);
}

/* Returns rows' W rows. W rows is left in `out` if there are weights. */
static double weighted_square(const cgls *c, const float *rows, float *out) {
    const wp_term *data = &c->space.problem->terms[0];
    if (data->precision)
        wp_multiply(c->space.stream, data->op->rows, data->precision, rows, out);
    return wp_dot(c->space.stream, data->op->rows, rows, data->precision ? out : rows);
}

/* Conjugate gradient on the normal equations, keeping the residual among the data, where it loses no digits. It never
 * leaves the row space, so it ends at the solution nearest to where x starts. */
static wp_outcome run_cgls(cgls *c, wp_goal goal, float *x) {
    const wp_stream *stream = c->space.stream;
    const wp_term *data = &c->space.problem->terms[0];
    const wp_operator *op = data->op;
    const double small = pow(SHARE * goal.tolerance, 2), data_square = weighted_square(c, data->offset, c->image);
    op->forward(op, stream, x, c->image, c->space.work);
    wp_combine(stream, op->rows, 1, data->offset, -1, c->image, c->residual);
    wp_outcome outcome = {0};
    for (double last = INFINITY, gain = 0;; outcome.iterations++) {
        const double misfit = weighted_square(c, c->residual, c->image);
        wp_operator_transpose(op, stream, data->precision ? c->image : c->residual, c->gradient, c->space.work);
        const double square = wp_dot(stream, op->columns, c->gradient, c->gradient);
        outcome.converged = square <= small * gain * misfit || misfit <= small * data_square;
        if (!wp_keeps_going(&c->space, goal, outcome))
            return outcome;
        wp_monitor_update(stream->monitor, "solving", 0, -1);
        wp_combine(stream, op->columns, 1, c->gradient, square / last, c->direction, c->direction);
        op->forward(op, stream, c->direction, c->image, c->space.work);
        const double curvature = weighted_square(c, c->image, c->space.work);
        gain = fmax(gain, curvature / wp_dot(stream, op->columns, c->direction, c->direction));
        wp_add(stream, op->columns, square / curvature, c->direction, x);
        wp_add(stream, op->rows, -square / curvature, c->image, c->residual);
        last = square;
    }
}

static float *least_squares(wp_scope *scope, const wp_problem *problem, const wp_stream *stream, wp_goal goal,
                            wp_outcome *outcome) {
    float *x = wp_guess_new(scope, stream, problem);
    wp_scope local = wp_scope_open(scope->error);
    cgls c;
    if (x && open_cgls(&local, &c, problem, stream))
        *outcome = run_cgls(&c, goal, x);
    wp_scope_close(&local);
    return wp_scope_ok(scope) ? x : NULL;
}

static bool solve_lsq(wp_scope *scope, const wp_problem *problem, const wp_request *request, wp_solution *solution) {
    wp_outcome outcome = {0};
    const float *x = wp_without_priors(scope->error, problem, request, solution)
                         ? least_squares(scope, problem, request->stream, wp_goal_of(request->settings), &outcome)
                         : NULL;
    wp_json_count(solution->details, "iterations", outcome.iterations);
    if (!outcome.converged && wp_setting_given(request->settings, "iterations"))
        solution->approximation = "the solve was stopped at --iterations, which smooths the result";
    else if (!outcome.converged)
        wp_give_up(solution, "the problem is too ill-posed for least squares to converge; stop early with "
                             "--iterations, or use --method tikhonov");
    wp_solution_add(solution, (wp_field){"estimate", x, false, problem->unit});
    return x != NULL;
}

/* The problem's data alone. The priors' parameters stay, unused, so that the others keep their places. */
static wp_problem *likelihood_of(wp_scope *scope, const wp_problem *problem) {
    wp_problem *alone = wp_duplicate(scope, problem, sizeof *problem);
    if (alone) {
        alone->terms[1] = problem->terms[problem->term_count - 1];
        alone->term_count -= problem->prior_count;
        alone->prior_count = alone->modes = 0;
    }
    return alone;
}

static bool solve_ml(wp_scope *scope, const wp_problem *problem, const wp_request *request, wp_solution *solution) {
    if (problem->term_count == problem->prior_count + 1 && !wp_linear_obstacle(problem))
        return solve_lsq(scope, problem, request, solution);
    const wp_problem *alone = likelihood_of(scope, problem);
    wp_minimiser *m = alone && wp_without_priors(scope->error, problem, request, solution)
                          ? wp_minimiser_new(scope, alone, request)
                          : NULL;
    if (!m)
        return false;
    const wp_potential potential = wp_term_potential(&m->space, 0);
    for (size_t i = 0; i < wp_law_key_count(problem->terms[0].law); i++)
        if (problem->parameters[i].standing != WP_FIXED && (i > 0 || !wp_potential_degree(&potential)))
            return wp_refuse(scope->error,
                             "with no prior the noise's %s can't be learned; give it, or use --method map",
                             problem->parameters[i].name);
    wp_outcome outcome;
    float *x = least_squares(scope, problem, request->stream, (wp_goal){ML_START_STEPS, m->goal.tolerance}, &outcome);
    if (!x)
        return false;
    wp_clip_to_bounds(&m->space, x);
    return wp_report_mode(scope, m, wp_minimise(m, x), x, solution);
}

const wp_method wp_lsq_method = {"lsq", "least squares", wp_descent_options, false, wp_linear_obstacle, solve_lsq};
const wp_method wp_minnorm_method = {
    "minnorm", "the exact fit of least norm", wp_descent_options, false, wp_linear_obstacle, solve_lsq};
const wp_method wp_ml_method = {"ml", "maximum likelihood", wp_descent_options, false, wp_mode_obstacle, solve_ml};
