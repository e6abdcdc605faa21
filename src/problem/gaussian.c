#include "problem/gaussian.h"

bool wp_gaussian_init(wp_scope *scope, wp_gaussian *gaussian, wp_workspace *space) {
    const wp_problem *problem = space->problem;
    *gaussian = (wp_gaussian){.space = space};
    for (size_t j = 0; j < problem->term_count; j++) {
        const wp_term *term = &problem->terms[j];
        wp_quadratic *q = &gaussian->terms[j];
        *q = (wp_quadratic){term->precision, term->offset, NULL, NULL};
        if (!(term->law->traits & WP_LAW_GAUSSIAN))
            q->own_precision = wp_array_new(scope, space->stream, wp_term_weights(term));
        if (term->law->traits & WP_LAW_LOCATIONS)
            q->own_offset = wp_array_new(scope, space->stream, term->op->rows);
    }
    gaussian->curvature.diagonal = wp_array_new(scope, space->stream, problem->size);
    if (!wp_find_blind_spot(scope, space, &gaussian->blind))
        return false;
    if (gaussian->blind.bump)
        gaussian->blind_gain = wp_array_new(scope, space->stream, problem->model.fft->bins);
    return wp_preconditioner_init(scope, &gaussian->preconditioner, space);
}

bool wp_blend_suits(const wp_problem *problem) {
    bool varies = !wp_problem_all(problem, WP_LAW_GAUSSIAN);
    for (size_t j = 0; j < problem->term_count; j++)
        varies |= problem->terms[j].precision != NULL;
    return varies && problem->size == problem->grid_size && problem->prior_count > 0;
}

bool wp_gaussian_allow_blend(wp_scope *scope, wp_gaussian *gaussian) {
    const wp_preconditioner *p = &gaussian->preconditioner;
    gaussian->blend = (wp_blend){{p->extra, gaussian->curvature.diagonal, p->scaling}, .smoothing = NULL};
    return wp_blend_init(scope, &gaussian->blend, gaussian->space);
}

static void weigh_term(wp_gaussian *gaussian, size_t j, const float *x, wp_action action, double softening) {
    const wp_term *term = &gaussian->space->problem->terms[j];
    wp_quadratic *q = &gaussian->terms[j];
    if (term->law->traits & WP_LAW_HIDDEN)
        return;
    q->precision = q->own_precision ? q->own_precision : term->precision;
    q->offset = term->offset;
    if (!q->own_precision)
        return;
    wp_pointwise job = wp_term_job(gaussian->space, j, action);
    job.softening = (float)softening;
    job.out_precision = q->own_precision;
    wp_term_through(gaussian->space, j, &job, x, NULL);
}

void wp_gaussian_weigh(wp_gaussian *gaussian, const float *x, wp_action action, double softening) {
    for (size_t j = 0; j < gaussian->space->problem->term_count; j++)
        weigh_term(gaussian, j, x, action, softening);
}

void wp_gaussian_draw(wp_gaussian *gaussian, const float *x, wp_random *random) {
    for (size_t j = 0; j < gaussian->space->problem->term_count; j++) {
        const wp_term *term = &gaussian->space->problem->terms[j];
        wp_quadratic *q = &gaussian->terms[j];
        if (!wp_term_is_mixture(term) || term->law->traits & (WP_LAW_GAUSSIAN | WP_LAW_HIDDEN)) {
            weigh_term(gaussian, j, x, WP_STIFFNESS, 0);
            continue;
        }
        wp_pointwise job = wp_term_job(gaussian->space, j, WP_DRAW_LATENTS);
        job.key = wp_random_next(random);
        job.out_precision = term->law->traits & WP_LAW_WEIGHTS ? q->own_precision : NULL;
        job.out_offset = q->own_offset;
        wp_term_through(gaussian->space, j, &job, x, NULL);
        q->precision = job.out_precision ? job.out_precision : term->precision;
        q->offset = job.out_offset ? job.out_offset : term->offset;
    }
}

/* The square of the mean root. Drawn weights have tails that would swamp a plain mean, and zeros that would swamp
 * a geometric one. */
static double typical(const wp_stream *stream, size_t n, const float *values, double count, float *scratch) {
    wp_apply(stream, n, WP_MAP_ROOT, values, 0, scratch);
    return pow(wp_sum(stream, n, scratch) / count, 2);
}

/* Adds the term's diagonal to `total`. */
static void measure_term(wp_gaussian *gaussian, size_t j, float *total) {
    const wp_workspace *space = gaussian->space;
    const wp_stream *stream = space->stream;
    const wp_term *term = &space->problem->terms[j];
    const wp_operator *op = term->op;
    const float *weights = gaussian->terms[j].precision;
    const size_t n = op->columns;
    const double factor = wp_term_factor(space, j);
    double *level = &gaussian->curvature.levels[j];
    float *own = gaussian->preconditioner.scaling;

    *level = term->level;
    if (weights != term->precision && (term->role != WP_ROLE_PRIOR || !op->diagonal))
        *level = typical(stream, wp_term_weights(term), weights, term->count, space->work);
    if (weights != term->precision && op->diagonal) {
        wp_fill(stream, n, 0, own);
        op->diagonal(op, stream, weights, term->grouped, own, space->work);
        wp_add(stream, n, factor, own, total);
        if (term->role == WP_ROLE_PRIOR)
            *level = typical(stream, n, own, (double)n, own) / term->mean_power;
    } else if (term->diagonal) {
        wp_add(stream, n, factor * *level / term->level, term->diagonal, total);
    } else if (term->role != WP_ROLE_SATURATION) {
        wp_apply(stream, n, WP_MAP_ADD, total, factor * *level * term->mean_power, total);
    }
    /* The few saturated rows don't speak for the whole grid. */
    if (term->role == WP_ROLE_SATURATION)
        *level = 0;
    gaussian->curvature.varies |= weights || term->diagonal;
}

void wp_gaussian_measure_apart(wp_gaussian *gaussian, float *data, float *priors) {
    const wp_problem *problem = gaussian->space->problem;
    gaussian->curvature.varies = false;
    wp_fill(gaussian->space->stream, problem->size, 0, data);
    if (priors != data)
        wp_fill(gaussian->space->stream, problem->size, 0, priors);
    for (size_t j = 0; j < problem->term_count; j++)
        measure_term(gaussian, j, problem->terms[j].role == WP_ROLE_PRIOR ? priors : data);
}

void wp_gaussian_measure(wp_gaussian *gaussian) {
    wp_gaussian_measure_apart(gaussian, gaussian->curvature.diagonal, gaussian->curvature.diagonal);
}

/* What the blind spot's own circulant gives over the general one. In full it would count the fine detail twice. */
static void set_blind_gain(wp_gaussian *gaussian) {
    const wp_workspace *space = gaussian->space;
    const size_t bins = space->problem->model.fft->bins;
    float *gain = gaussian->blind_gain;
    double levels[WP_MAX_TERMS] = {fmax(gaussian->blind.seen, 0) * gaussian->curvature.levels[0]}, ridge = 0;
    for (size_t j = 1; j <= space->problem->prior_count; j++) {
        levels[j] = gaussian->curvature.levels[j];
        ridge += levels[j] * wp_term_factor(space, j) * gaussian->blind.stiffness[j];
    }
    wp_circulant_spectrum(space, levels, ridge, gain);
    wp_apply(space->stream, bins, WP_MAP_RECIPROCAL, gain, 1, gain);
    wp_add(space->stream, bins, -1, gaussian->preconditioner.gain, gain);
    wp_apply(space->stream, bins, WP_MAP_AT_LEAST, gain, 0, gain);
}

void wp_gaussian_precondition(wp_gaussian *gaussian) {
    if (gaussian->blended) {
        wp_gaussian_measure_apart(gaussian, gaussian->blend.windows[0], gaussian->blend.windows[1]);
        wp_blend_fit(&gaussian->blend, gaussian->space, gaussian->curvature.levels);
        return;
    }
    wp_gaussian_measure(gaussian);
    wp_preconditioner_set_spectrum(&gaussian->preconditioner, gaussian->space, gaussian->curvature.levels, 0);
    if (gaussian->blind.bump)
        set_blind_gain(gaussian);
    wp_preconditioner_set_local(&gaussian->preconditioner, gaussian->space, &gaussian->curvature);
}

static wp_pointwise quadratic_job(const wp_gaussian *gaussian, size_t j, wp_action action) {
    wp_pointwise job = wp_quadratic_job(gaussian->space, j, gaussian->terms[j].precision);
    job.action = action;
    job.offset = gaussian->terms[j].offset;
    return job;
}

void wp_gaussian_apply(const wp_gaussian *gaussian, const float *x, float *y) {
    const wp_workspace *space = gaussian->space;
    const wp_pointwise data = quadratic_job(gaussian, 0, WP_WEIGH);
    wp_operator_through_anew(space->problem->terms[0].op, space->stream, &data, x, y, space->work);
    for (size_t j = 1; j < space->problem->term_count; j++) {
        wp_pointwise job = quadratic_job(gaussian, j, WP_WEIGH);
        wp_term_through(space, j, &job, x, y);
    }
}

static void apply(void *context, const float *x, float *y) {
    wp_gaussian_apply(context, x, y);
}

static double precondition(void *context, const float *r, float *z) {
    const wp_gaussian *gaussian = context;
    const wp_workspace *space = gaussian->space;
    if (gaussian->blended)
        return wp_blend_precondition(&gaussian->blend, space, r, z);
    const double product = wp_precondition(&gaussian->preconditioner, space, r, z);
    if (!gaussian->blind.bump)
        return product;
    const wp_fft *fft = space->problem->model.fft;
    const size_t n = space->problem->grid_size;
    float *part = space->work + fft->work;
    wp_multiply(space->stream, n, gaussian->blind.bump, r, part);
    wp_filter(space->stream, fft, part, gaussian->blind_gain, part, space->work);
    wp_add_product(space->stream, n, 1, gaussian->blind.bump, part, z);
    return wp_dot(space->stream, space->problem->size, r, z);
}

wp_linear_system wp_gaussian_system(wp_gaussian *gaussian) {
    return (wp_linear_system){gaussian->space->problem->size, apply, precondition, gaussian};
}

void wp_gaussian_residual(const wp_gaussian *gaussian, const float *x, wp_random *random, float *out) {
    const wp_workspace *space = gaussian->space;
    wp_fill(space->stream, space->problem->size, 0, out);
    for (size_t j = 0; j < space->problem->term_count; j++) {
        wp_pointwise job = quadratic_job(gaussian, j, random ? WP_PERTURB : WP_SLOPE);
        if (random)
            job.key = wp_random_next(random);
        else
            job.factor = -job.factor;
        wp_term_through(space, j, &job, x, out);
    }
}
