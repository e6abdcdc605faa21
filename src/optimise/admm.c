/* The alternating direction method of multipliers. A term that is not Gaussian is split off: its rows get a copy z,
 * which its proximal map moves, and a penalty ties A x to z. That leaves a Gaussian problem in x. Where every
 * operator is circulant, weighted Gaussian terms are split off too, and then one filter solves for x. */
#include "backend/descent.h"
#include "optimise/entropy.h"
#include "optimise/settling.h"
#include "optimise/terms.h"
#include "problem/gaussian.h"

static const double RELAXATION = 1.8, FIRST_PENALTY = 0.3, PENALTY_RANGE = 1e6;
static const double LEAST_DATA_PENALTY = 0.01, LEAST_PRIOR_PENALTY = 0.003;
static const wp_cg_limits INNER = {0, 0.3, 10};

const wp_law wp_entropy_law = {"entropy", WP_LAW_POSITIVE, .keys = {WP_SCALE_KEY}};

typedef struct {
    float *state, *dual;         /* NULL for a term that is not split */
    double reference;            /* a penalty of the order of the term's curvature */
    double penalty, next, least; /* relative to the reference */
    double dual_change;
} splitting;

typedef struct {
    wp_workspace *space;
    wp_problem tied; /* each split term is a plain Gaussian here, and bounds may have added one */
    wp_workspace tied_space;
    wp_gaussian gaussian;
    wp_settling settling;
    splitting terms[WP_MAX_TERMS];
    size_t boxed; /* the term whose rows are the unknowns, or 0 */
    bool exact, convex;
    float *fit; /* if exact, and the data are not split: what the terms that are not split add to x */
    float *rows, *residual, *work;
} admm;

static bool split_off(wp_scope *scope, admm *a, size_t j) {
    const wp_stream *stream = a->space->stream;
    wp_term *term = &a->tied.terms[j];
    a->terms[j] = (splitting){wp_array_new(scope, stream, term->op->rows), wp_array_new(scope, stream, term->op->rows),
                              .penalty = FIRST_PENALTY};
    term->role = term->role == WP_ROLE_SATURATION ? WP_ROLE_DATA : term->role;
    term->law = wp_builtin_law("gaussian");
    if (!term->precision)
        return wp_scope_ok(scope);
    term->diagonal = NULL;
    return wp_term_set_precision(scope, stream, &a->tied, term, NULL);
}

static bool choose_splits(wp_scope *scope, admm *a) {
    wp_problem *tied = &a->tied;
    const bool bounded = wp_problem_bounded(tied);
    a->exact = tied->size == tied->grid_size;
    for (size_t j = 0; j < tied->term_count; j++) {
        const bool gaussian = tied->terms[j].law->traits & WP_LAW_GAUSSIAN;
        a->exact &= tied->terms[j].op->circulant;
        if (wp_term_is_identity(&tied->terms[j]) && (!gaussian || (bounded && !a->boxed)))
            a->boxed = j;
    }
    /* With no prior, only such a term keeps the Gaussian problem from being singular. */
    if (!a->boxed && (bounded || tied->prior_count == 0)) {
        a->boxed = tied->term_count;
        if (!wp_append_identity(scope, a->space->stream, tied, wp_builtin_law("gaussian")))
            return false;
    }
    for (size_t j = 0; j < tied->term_count; j++) {
        const wp_term *term = &tied->terms[j];
        const bool split =
            !(term->law->traits & WP_LAW_GAUSSIAN) || (a->exact && term->precision) || (j && j == a->boxed);
        if (split && !split_off(scope, a, j))
            return false;
    }
    return true;
}

static void *open_admm(wp_scope *scope, wp_workspace *space) {
    const wp_stream *stream = space->stream;
    const size_t n = space->problem->size;
    admm *a = WP_NEW(scope, admm, 1);
    if (!a)
        return NULL;
    a->space = space;
    a->tied = *space->problem;
    if (!choose_splits(scope, a))
        return NULL;
    size_t rows = n; /* `pose` borrows it for an unknown */
    for (size_t j = 0; j < a->tied.term_count; j++)
        rows = wp_max_size(rows, a->terms[j].state ? a->tied.terms[j].op->rows : 0);
    a->tied_space = (wp_workspace){&a->tied, stream, .work = space->work};
    a->rows = wp_array_new(scope, stream, rows);
    a->residual = wp_array_new(scope, stream, n);
    a->work = a->exact ? NULL : wp_array_new(scope, stream, wp_cg_work(n));
    a->fit = a->exact && !a->terms[0].state ? wp_array_new(scope, stream, n) : NULL;
    return wp_gaussian_init(scope, &a->gaussian, &a->tied_space) && wp_settling_init(scope, &a->settling, space) ? a
                                                                                                                 : NULL;
}

/* A law that is concave somewhere needs a penalty that outweighs that, or z would jump to and fro. */
static double least_penalty(const wp_potential *p) {
    if (wp_potential_convex(p) || (p->form == WP_POWER && p->a == 1))
        return 1 / PENALTY_RANGE;
    return p->form == WP_POWER ? 8 : wp_even_weight(p->form, *p, 0) / 2;
}

static void set_references(admm *a) {
    const wp_workspace *space = a->space;
    const wp_problem *problem = space->problem;
    const double noise = wp_noise_level(space), data = problem->terms[0].mean_power / (noise * noise);
    a->convex = true;
    for (size_t j = 0; j < a->tied.term_count; j++) {
        splitting *s = &a->terms[j];
        const bool own = j < problem->term_count;
        const wp_potential p = own ? wp_term_potential(space, j) : (wp_potential){0};
        s->reference = j == 0 ? 1 / (noise * noise) : own ? wp_term_factor(space, j) * problem->terms[j].level : data;
        if (own && problem->terms[j].role == WP_ROLE_SATURATION)
            s->reference *= problem->terms[j].count / (double)problem->terms[j].op->rows;
        if (own && problem->terms[j].law == &wp_entropy_law)
            s->reference = sqrt(s->reference) * (double)problem->grid_size /
                           wp_sum(space->stream, problem->grid_size, problem->terms[j].offset);
        s->least = least_penalty(&p);
        a->convex &= s->least <= 1 / PENALTY_RANGE;
        /* An unseen margin can drift far at no cost, and would loosen the penalty until the data lose their grip. */
        if (j == 0 && p.form == WP_QUADRATIC)
            s->least = LEAST_DATA_PENALTY;
        /* There a prior alone holds x, and too loose a one would let the data's rounding push it about for ever. */
        if (j > 0 && own && a->exact && problem->terms[0].precision)
            s->least = fmax(s->least, fmin(LEAST_PRIOR_PENALTY, 0.2 / sqrt(s->reference)));
        s->next = s->penalty = fmax(s->penalty, s->least);
    }
}

/* Subtracts the gradient of the terms that are not split from `residual`. */
static void pull_of_gaussians(const admm *a, const float *x, float *residual) {
    for (size_t j = 0; j < a->space->problem->term_count; j++) {
        if (a->terms[j].state)
            continue;
        wp_pointwise job = wp_term_job(a->space, j, WP_SLOPE);
        job.factor = -job.factor;
        wp_term_through(a->space, j, &job, x, residual);
    }
}

static void filter(const admm *a, const float *from, float *to) {
    wp_filter(a->space->stream, a->tied.model.fft, from, a->gaussian.preconditioner.gain, to, a->space->work);
}

/* The Gaussian problem for the next penalties. */
static void pose(admm *a) {
    const wp_stream *stream = a->space->stream;
    double levels[WP_MAX_TERMS];
    memcpy(a->tied_space.values, a->space->values, sizeof a->space->values);
    for (size_t j = 0; j < a->tied.term_count; j++) {
        levels[j] = 1;
        if (a->terms[j].state)
            a->tied_space.values[a->tied.terms[j].first_key] = 1 / sqrt(a->terms[j].next * a->terms[j].reference);
    }
    if (!a->exact) {
        wp_gaussian_precondition(&a->gaussian);
        return;
    }
    wp_preconditioner_set_spectrum(&a->gaussian.preconditioner, &a->tied_space, levels, 0);
    if (a->fit) {
        wp_fill(stream, a->tied.size, 0, a->rows);
        wp_fill(stream, a->tied.size, 0, a->fit);
        pull_of_gaussians(a, a->rows, a->fit);
        filter(a, a->fit, a->fit);
    }
}

static wp_split split_job(const admm *a, size_t j) {
    const wp_problem *problem = a->space->problem;
    const splitting *s = &a->terms[j];
    const bool own = j < problem->term_count, boxed = j && j == a->boxed;
    return (wp_split){own ? wp_term_job(a->space, j, WP_SLOPE)
                          : (wp_pointwise){.parts = 1, .part_size = problem->grid_size},
                      .one_sided = own && problem->terms[j].law->traits & WP_LAW_POSITIVE,
                      .entropy = own && problem->terms[j].law == &wp_entropy_law,
                      .low = boxed ? (float)problem->low : -INFINITY,
                      .high = boxed ? (float)problem->high : INFINITY,
                      .penalty = (float)(s->penalty * s->reference),
                      .next_penalty = (float)(s->next * s->reference),
                      .relaxation = a->convex ? (float)RELAXATION : 1,
                      .kept = a->fit ? 0 : 1,
                      .state = s->state};
}

/* The duals of the last run are a good start for this one. */
static void start(admm *a, const float *x) {
    const wp_stream *stream = a->space->stream;
    set_references(a);
    pose(a);
    for (size_t j = 0; j < a->tied.term_count; j++) {
        const wp_operator *op = a->tied.terms[j].op;
        const splitting *s = &a->terms[j];
        if (!s->state)
            continue;
        const wp_split job = split_job(a, j);
        op->forward(op, stream, x, a->rows, a->space->work);
        wp_combine(stream, op->rows, 1 - job.relaxation, a->rows, 1 / job.penalty, s->dual, s->state);
    }
}

static void iterate(admm *a, bool measure, float *x) {
    const wp_stream *stream = a->space->stream;
    const size_t n = a->tied.size;
    wp_fill(stream, n, 0, a->residual);
    for (size_t j = 0; j < a->tied.term_count; j++) {
        const wp_operator *op = a->tied.terms[j].op;
        splitting *s = &a->terms[j];
        if (!s->state)
            continue;
        wp_split job = split_job(a, j);
        job.dual = measure ? s->dual : NULL;
        op->forward(op, stream, x, a->rows, a->space->work);
        s->dual_change = sqrt(stream->backend->descent->split(stream, &job, a->rows));
        op->adjoint(op, stream, a->rows, a->residual, a->space->work);
        s->penalty = s->next;
    }
    if (a->fit) {
        filter(a, a->residual, x);
        wp_add(stream, n, 1, a->fit, x);
        return;
    }
    pull_of_gaussians(a, x, a->residual);
    if (a->exact) {
        filter(a, a->residual, a->residual);
        wp_add(stream, n, 1, a->residual, x);
    } else {
        const wp_linear_system system = wp_gaussian_system(&a->gaussian);
        wp_conjugate_gradient(stream, &system, INNER, a->residual, x, a->work);
    }
}

/* A penalty that is too high holds x still, which can pass for convergence. So it rises more warily than it falls. */
static double next_penalty(const splitting *s, double ratio) {
    const double aim = 0.8 * ratio, change = aim > 1 ? fmin(sqrt(aim), 2) : fmax(pow(aim, 0.8), 0.1);
    return change > 1.2 || change < 1 / 1.2 ? fmin(fmax(s->penalty * change, s->least), PENALTY_RANGE) : s->penalty;
}

/* The best penalty is the ratio of the ways that the dual and A x have left to go, and the last window's ways stand
 * in for those. Returns false if x may be at rest for the wrong reason: A x is still far from z, or the penalties
 * were too high. */
static bool rebalance(admm *a) {
    const wp_stream *stream = a->space->stream;
    bool agreed = true, changed = false;
    double drag = WP_TINY, next_drag = WP_TINY;
    for (size_t j = 0; j < a->tied.term_count; j++) {
        const wp_term *term = &a->tied.terms[j];
        splitting *s = &a->terms[j];
        if (!s->state)
            continue;
        term->op->forward(term->op, stream, a->settling.change, a->rows, a->space->work);
        const double penalty = s->penalty * s->reference, way = sqrt(wp_dot(stream, term->op->rows, a->rows, a->rows));
        const double gap = s->dual_change / penalty / (double)a->settling.window;
        agreed &= gap <= a->settling.allowed * sqrt(term->mean_power * (double)a->tied.grid_size);
        s->next = next_penalty(s, s->dual_change / (penalty * way + WP_TINY));
        drag += penalty * way * way;
        next_drag += s->next * s->reference * way * way;
        changed |= s->next != s->penalty;
    }
    a->settling.pace *= drag / next_drag;
    if (changed)
        pose(a);
    /* Ways this short are rounding. Loosening by their ratio would amplify it, and so call for more loosening. */
    const bool still = a->settling.speed * a->settling.span < a->settling.allowed / 100;
    return agreed && (still || drag < 1.5 * next_drag);
}

static wp_outcome run(void *state, wp_goal goal, float *x) {
    admm *a = state;
    const wp_stream *stream = a->space->stream;
    wp_outcome outcome = {0};
    start(a, x);
    wp_settling_start(&a->settling, goal, x);
    while (wp_keeps_going(a->space, goal, outcome)) {
        const bool due = wp_settling_due(&a->settling, ++outcome.iterations);
        iterate(a, due, x);
        if (due) {
            const bool settled = wp_settled(&a->settling, outcome.iterations, x);
            outcome.converged = rebalance(a) && settled;
        }
    }
    /* z is within the bounds, and its zeros are exact. */
    if (a->boxed) {
        wp_split job = split_job(a, a->boxed);
        job.peek = true;
        stream->backend->descent->split(stream, &job, x);
    }
    return outcome;
}

const wp_solver wp_admm_solver = {"admm", open_admm, run};
