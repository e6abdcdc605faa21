/* Half-quadratic descent (Geman and Yang; LEGEND). With c the largest curvature of phi, set b = t - phi'(t) / c, and
 * minimise c (t - b)^2 / 2 in its place. The matrix never changes, and the right-hand side is the plain gradient.
 * Nesterov's momentum, dropped whenever it leads uphill, takes the root of the number of iterations. */
#include "optimise/settling.h"
#include "problem/gaussian.h"

static const wp_cg_limits INNER = {0, 0.1, 30};

typedef struct {
    wp_gaussian gaussian;
    wp_settling settling;
    float *ahead, *gradient, *residual, *work;
} legend;

static void *open_legend(wp_scope *scope, wp_workspace *space) {
    const size_t n = space->problem->size;
    legend *l = WP_NEW(scope, legend, 1);
    if (!l)
        return NULL;
    *l = (legend){.ahead = wp_array_new(scope, space->stream, n),
                  .gradient = wp_array_new(scope, space->stream, n),
                  .residual = wp_array_new(scope, space->stream, n),
                  .work = wp_array_new(scope, space->stream, wp_cg_work(n))};
    return wp_gaussian_init(scope, &l->gaussian, space) && wp_settling_init(scope, &l->settling, space) ? l : NULL;
}

/* Each of these laws is most curved at t = 0, where its curvature is its weight. */
static void set_curvatures(wp_gaussian *gaussian) {
    const wp_workspace *space = gaussian->space;
    for (size_t j = 0; j < space->problem->term_count; j++) {
        const wp_term *term = &space->problem->terms[j];
        const wp_potential p = wp_term_potential(space, j);
        wp_quadratic *q = &gaussian->terms[j];
        if (!q->own_precision)
            continue;
        wp_fill(space->stream, wp_term_weights(term), wp_even_weight(p.form, p, 0), q->own_precision);
        if (term->precision)
            wp_multiply(space->stream, wp_term_weights(term), term->precision, q->own_precision, q->own_precision);
        q->precision = q->own_precision;
    }
    wp_gaussian_precondition(gaussian);
}

static wp_outcome descend(void *state, wp_goal goal, float *x) {
    legend *l = state;
    const wp_workspace *space = l->gaussian.space;
    const wp_stream *stream = space->stream;
    const wp_linear_system system = wp_gaussian_system(&l->gaussian);
    const size_t n = system.size;
    float *step = l->residual;
    wp_outcome outcome = {0};
    set_curvatures(&l->gaussian);
    wp_settling_start(&l->settling, goal, x);
    wp_copy(stream, n, x, l->ahead);
    for (double streak = 0; wp_keeps_going(space, goal, outcome);) {
        wp_gradient(space, l->ahead, 0, false, l->gradient);
        wp_scale(stream, n, -1, l->gradient, l->residual);
        wp_conjugate_gradient(stream, &system, INNER, l->residual, l->ahead, l->work);
        wp_combine(stream, n, 1, l->ahead, -1, x, step);
        wp_copy(stream, n, l->ahead, x);
        streak = wp_dot(stream, n, step, l->gradient) < 0 ? streak + 1 : 0;
        wp_add(stream, n, streak / (streak + 3), step, l->ahead);
        if (wp_settling_due(&l->settling, ++outcome.iterations))
            outcome.converged = wp_settled(&l->settling, outcome.iterations, x);
    }
    return outcome;
}

const wp_solver wp_legend_solver = {"legend", open_legend, descend};
