/* Joint MAP alternates the mode of x with the mode of the parameters. Left alone it slides to a spike of the joint
 * density, where a scale is 0 and x is flat or fits the noise. So each parameter is kept near the evidence's choice. */
#include "approximate/methods.h"
#include "approximate/variational.h"

enum { MOST_TURNS = 200, NEWTON_STEPS = 4 };

static const double LEASH = 2, AT_REST = 1e-3;

/* Returns the largest move, in the logarithm. */
static double move_parameters(wp_workspace *space, const double *anchors, const float *x) {
    double largest = 0;
    for (size_t i = 0; i < space->problem->parameter_count; i++) {
        const wp_parameter *p = &space->problem->parameters[i];
        const double from = space->values[i];
        const double low = fmax(anchors[i] / LEASH, p->least), high = fmin(anchors[i] * LEASH, p->most);
        if (p->standing != WP_LEARNED)
            continue;
        for (int step = 0; step < NEWTON_STEPS; step++)
            wp_set_value(space, i, fmin(fmax(space->values[i] * exp(wp_joint_step(space, i, x)), low), high));
        largest = fmax(largest, fabs(log(space->values[i] / from)));
    }
    return largest;
}

static bool is_held(const wp_workspace *space, const double *anchors) {
    for (size_t i = 0; i < space->problem->parameter_count; i++)
        if (space->problem->parameters[i].standing == WP_LEARNED &&
            fabs(log(space->values[i] / anchors[i])) > log(LEASH) - AT_REST)
            return true;
    return false;
}

static bool solve(wp_scope *scope, const wp_problem *problem, const wp_request *request, wp_solution *solution) {
    wp_minimiser *m = wp_minimiser_new(scope, problem, request);
    float *x = wp_array_new(scope, request->stream, problem->size);
    if (!m || !x || !wp_maximise_evidence(scope->error, &m->space, request, x, NULL, solution))
        return false;
    double anchors[WP_MAX_PARAMETERS], moved = INFINITY;
    memcpy(anchors, m->space.values, sizeof anchors);
    wp_outcome outcome = wp_minimise(m, x);
    for (int turn = 0; turn < MOST_TURNS && moved > AT_REST && outcome.converged; turn++) {
        moved = move_parameters(&m->space, anchors, x);
        outcome = moved > 0 ? wp_minimise(m, x) : outcome;
    }
    if (outcome.converged && moved > AT_REST)
        wp_give_up(solution, "the scales of the joint mode had not settled; use --method map");
    const bool held = is_held(&m->space, anchors);
    json_object_set_new(solution->details, "guarded", json_boolean(held));
    solution->approximation = held ? "the joint mode ran towards a degenerate one, so a learned value is held at a "
                                     "factor of 2 from the evidence's choice"
                                   : "the joint mode ignores the uncertainty of x, which biases the scales low";
    return wp_report_mode(scope, m, outcome, x, solution);
}

const wp_method wp_jmap_method = {
    "jmap", "the joint mode of x and the scales", wp_descent_options, true, wp_mode_obstacle, solve};
