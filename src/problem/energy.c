#include "problem/energy.h"

#include "problem/nonlinear.h"

bool wp_workspace_init(wp_scope *scope, wp_workspace *space, const wp_problem *problem, const wp_stream *stream) {
    *space = (wp_workspace){problem, stream, .work = NULL};
    const wp_fft *fft = problem->model.fft;
    size_t work = wp_max_size(fft->work + wp_padded(problem->size), wp_max_size(2 * fft->bins, problem->modes));
    for (size_t j = 0; j < problem->term_count; j++)
        work = wp_max_size(work, wp_operator_work(problem->terms[j].op));
    for (size_t i = 0; i < problem->parameter_count; i++)
        if (problem->parameters[i].standing != WP_TIED)
            wp_set_value(space, i, problem->parameters[i].value);
    space->work = wp_array_unset(scope, stream, work);
    if (wp_problem_nonlinear(problem))
        space->model_work = wp_array_new(scope, stream, wp_model_work(problem));
    return space->work && (space->model_work || !wp_problem_nonlinear(problem));
}

static bool follows(const wp_parameter *follower, size_t parameter) {
    return follower->standing == WP_TIED && follower->leader == parameter;
}

void wp_set_value(wp_workspace *space, size_t parameter, double value) {
    const wp_problem *problem = space->problem;
    space->values[parameter] = value;
    for (size_t i = 0; i < problem->parameter_count; i++)
        if (follows(&problem->parameters[i], parameter))
            space->values[i] = value * problem->parameters[i].ratio;
}

bool wp_term_uses(const wp_problem *problem, size_t term, size_t parameter) {
    return problem->parameters[parameter].term == term ||
           follows(&problem->parameters[problem->terms[term].first_key], parameter);
}

double wp_term_factor(const wp_workspace *space, size_t term) {
    const wp_term *t = &space->problem->terms[term];
    double scale = t->law->traits & WP_LAW_COUNTS ? 1 : space->values[t->first_key];
    return 1 / (scale * scale);
}

wp_potential wp_term_potential(const wp_workspace *space, size_t term) {
    const wp_term *t = &space->problem->terms[term];
    return wp_law_potential(t->law, space->values + t->first_key);
}

wp_pointwise wp_term_job(const wp_workspace *space, size_t term, wp_action action) {
    const wp_term *t = &space->problem->terms[term];
    return (wp_pointwise){.action = action,
                          .potential = wp_term_potential(space, term),
                          .parts = t->parts,
                          .part_size = t->op->rows / t->parts,
                          .grouped = t->grouped,
                          .offset = t->offset,
                          .precision = t->precision,
                          .factor = (float)wp_term_factor(space, term)};
}

wp_pointwise wp_quadratic_job(const wp_workspace *space, size_t term, const float *precision) {
    wp_pointwise job = wp_term_job(space, term, WP_ENERGY);
    job.potential = (wp_potential){.form = WP_QUADRATIC};
    job.precision = precision;
    return job;
}

double wp_term_through(const wp_workspace *space, size_t term, const wp_pointwise *job, const float *x, float *out) {
    return wp_operator_through(space->problem->terms[term].op, space->stream, job, x, out, space->work);
}

static double truly_through(const wp_workspace *space, size_t term, const wp_pointwise *job, const float *x,
                            float *out) {
    return term == 0 && wp_problem_nonlinear(space->problem) ? wp_model_through(space, *job, x, out)
                                                             : wp_term_through(space, term, job, x, out);
}

double wp_term_energy(const wp_workspace *space, size_t term, const float *x) {
    wp_pointwise job = wp_term_job(space, term, WP_ENERGY);
    return truly_through(space, term, &job, x, NULL);
}

double wp_energy(const wp_workspace *space, const float *x) {
    double energy = 0;
    for (size_t j = 0; j < space->problem->term_count; j++)
        energy += wp_term_energy(space, j, x);
    return energy;
}

double wp_add_term_gradient(const wp_workspace *space, size_t term, const float *x, double softening, bool with_energy,
                            float *gradient) {
    const wp_term *t = &space->problem->terms[term];
    wp_pointwise job = wp_term_job(space, term, with_energy ? WP_SLOPE_AND_ENERGY : WP_SLOPE);
    job.softening = (float)softening;
    if (t->pull && softening > 0 && !with_energy) {
        job.action = WP_WEIGH;
        wp_add(space->stream, t->op->columns, -job.factor, t->pull, gradient);
    }
    return truly_through(space, term, &job, x, gradient);
}

double wp_gradient(const wp_workspace *space, const float *x, double softening, bool with_energy, float *gradient) {
    double energy = 0;
    wp_fill(space->stream, space->problem->size, 0, gradient);
    for (size_t j = 0; j < space->problem->term_count; j++)
        energy += wp_add_term_gradient(space, j, x, softening, with_energy, gradient);
    return energy;
}

static double gaussian_sum_constant(const wp_workspace *space) {
    const wp_problem *problem = space->problem;
    const size_t n = problem->modes;
    for (size_t j = 1; j <= problem->prior_count; j++)
        wp_combine(space->stream, n, wp_term_factor(space, j), problem->terms[j].eigenvalues, 1,
                   j > 1 ? space->work : NULL, space->work);
    wp_apply(space->stream, n, WP_MAP_LOG, space->work, 0, space->work);
    return -wp_dot(space->stream, n, space->work, problem->multiplicity) / 2;
}

static bool learns_shape(const wp_problem *problem, const wp_term *term) {
    for (size_t key = 1; key < wp_law_key_count(term->law); key++)
        if (problem->parameters[term->first_key + key].standing == WP_LEARNED)
            return !(term->law->traits & WP_LAW_COUNTS);
    return false;
}

double wp_log_constant(const wp_workspace *space) {
    const wp_problem *problem = space->problem;
    double sum = problem->modes ? gaussian_sum_constant(space) : 0;
    for (size_t i = 0; i < problem->parameter_count; i++)
        if (problem->parameters[i].exponent != 0)
            sum += problem->parameters[i].exponent * log(space->values[i]);
    for (size_t j = 0; j < problem->term_count; j++) {
        const wp_term *term = &problem->terms[j];
        if (term->independent && learns_shape(problem, term)) {
            wp_potential potential = wp_term_potential(space, j);
            sum += term->count * wp_potential_log_mass(&potential, term->grouped ? (int)term->parts : 1);
        }
    }
    return sum;
}
