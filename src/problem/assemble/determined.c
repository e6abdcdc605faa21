/* The posterior is improper if the data are blind to some x that the priors leave free. To find out, take a random
 * x among those, and see whether its noiseless data bring it back. */
#include "krylov/cg.h"
#include "problem/assemble/assemble.h"

typedef struct {
    const wp_stream *stream;
    const wp_problem *problem;
    float *free_modes; /* 1 at the frequencies that no prior sees; NULL if only a constant is free */
    float *work;
} restricted;

static void project(const restricted *r, float *x) {
    const size_t n = r->problem->grid_size;
    if (r->free_modes)
        wp_filter(r->stream, r->problem->model.fft, x, r->free_modes, x, r->work);
    else
        wp_fill(r->stream, n, wp_sum(r->stream, n, x) / (double)n, x);
    wp_fill(r->stream, r->problem->size - n, 0, x + n);
}

static void apply(void *context, const float *x, float *y) {
    const restricted *r = context;
    const wp_term *data = &r->problem->terms[0];
    const wp_pointwise weigh = {WP_WEIGH, .parts = 1, .precision = data->precision, .factor = 1 / data->level};
    wp_operator_through_anew(data->op, r->stream, &weigh, x, y, r->work);
    project(r, y);
}

static bool recovers(wp_scope *scope, const wp_stream *stream, const wp_problem *problem, size_t free_count) {
    const size_t n = problem->size, bins = problem->model.fft->bins;
    const bool many = free_count > 1 && problem->model.edge == WP_EDGE_WRAP;
    restricted r = {stream, problem, many ? wp_array_new(scope, stream, bins) : NULL,
                    wp_array_new(scope, stream, wp_operator_work(problem->model.op) + problem->model.fft->work)};
    float *x = wp_array_new(scope, stream, n), *image = wp_array_new(scope, stream, n);
    float *work = many ? wp_array_new(scope, stream, wp_cg_work(n)) : NULL;
    if (!wp_scope_ok(scope))
        return false;
    if (many) {
        for (size_t j = 1; j <= problem->prior_count; j++)
            wp_add(stream, bins, -1, problem->terms[j].power, r.free_modes);
        wp_apply(stream, bins, WP_MAP_ABOVE, r.free_modes, -WP_TINY, r.free_modes);
        wp_white_noise(stream, n, &(wp_random){0}, x);
        project(&r, x);
    } else {
        wp_fill(stream, problem->grid_size, 1, x);
    }
    const double square = wp_dot(stream, n, x, x);
    apply(&r, x, image);
    if (!many)
        return wp_dot(stream, n, x, image) > 1e-11 * square;
    /* Starting from -x, what is left is the error. */
    wp_scale(stream, n, -1, x, x);
    const wp_cg_limits limits = {.relative = 1e-6, .max_steps = wp_min_size(5 * free_count, 2000)};
    wp_conjugate_gradient(stream, &(wp_linear_system){n, apply, NULL, &r}, limits, image, x, work);
    return wp_dot(stream, n, x, x) < 1e-4 * square / sqrt((double)free_count);
}

bool wp_problem_check_determined(wp_error *error, const wp_stream *stream, const wp_problem *problem, size_t rank) {
    const size_t free_count = problem->grid_size - rank;
    const bool level_is_seen = fabs(problem->model.op->flat_gain) > 1e-5 && problem->terms[0].count > 0;
    if (free_count == 0 || (free_count == 1 && level_is_seen))
        return true;
    wp_scope local = wp_scope_open(error);
    bool determined = (double)free_count <= problem->terms[0].count && recovers(&local, stream, problem, free_count);
    wp_scope_close(&local);
    return wp_monitor_check(stream->monitor, error) &&
           (determined ||
            wp_refuse(error, "neither the data nor the prior pin down %s, so the posterior is improper; add %s",
                      free_count > 1 ? "some shapes that the prior's filters miss" : "the mean level",
                      free_count > 1 ? "a prior along every axis, or --prior gaussian:identity"
                                     : "--prior gaussian:identity"));
}
