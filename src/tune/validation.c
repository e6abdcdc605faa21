/* The rules that estimate how well the mode predicts new data. Each solves a copy of the problem whose data it varies.
 */
#include "optimise/settling.h"
#include "tune/rules.h"

enum { MOST_COPIES = 32, PROBED_VALUES = 8192 };

typedef struct {
    wp_problem problem;
    wp_minimiser *minimiser;
    size_t count;
    float *x[MOST_COPIES]; /* one per probe or fold, each the start of its next solve */
    float *rows;           /* the copy's data, or its weights */
    float *pattern;        /* a probe, or each row's fold */
    wp_random random;
} copies;

static bool open_copies(wp_scope *scope, copies *c, const wp_request *request) {
    for (size_t k = 0; k < c->count; k++)
        c->x[k] = wp_array_new(scope, request->stream, c->problem.size);
    c->minimiser = wp_scope_ok(scope) ? wp_minimiser_new(scope, &c->problem, request) : NULL;
    return c->minimiser != NULL;
}

/* The trace of the influence matrix is the mean response of H x to a random push on the data, along that push (Girard;
 * for a mode that is not linear in the data, Ramani, Blu and Unser). Each probe is the same at every shift. */
static double influence(copies *c, wp_path *path, double shift) {
    const wp_workspace *space = &path->minimiser->space;
    const wp_stream *stream = space->stream;
    const wp_term *data = &space->problem->terms[0];
    const size_t n = space->problem->size, rows = data->op->rows;
    const double push = wp_noise_level(space) * (path->minimiser->solver == &wp_cg_solver ? 10 : 0.3);
    float *response = space->work + data->op->work;
    wp_random random = c->random;
    double trace = 0;
    for (size_t k = 0; k < c->count; k++) {
        /* Signs have the least variance. */
        wp_white_noise(stream, rows, &random, c->pattern);
        wp_apply(stream, rows, WP_MAP_ABOVE, c->pattern, 0, c->pattern);
        wp_apply(stream, rows, WP_MAP_ADD, c->pattern, -0.5, c->pattern);
        if (data->precision) {
            wp_apply(stream, rows, WP_MAP_ABOVE, data->precision, 0, response);
            wp_multiply(stream, rows, response, c->pattern, c->pattern);
        }
        wp_combine(stream, rows, 1, data->offset, 2 * push, c->pattern, c->rows);
        wp_add(stream, n, 1, path->x, c->x[k]);
        wp_clip_to_bounds(space, c->x[k]);
        wp_path_solve(path, c->minimiser, shift, c->x[k]);
        wp_add(stream, n, -1, path->x, c->x[k]);
        data->op->forward(data->op, stream, c->x[k], response, space->work);
        trace += 2 * wp_dot(stream, rows, response, c->pattern) / push;
    }
    return trace / (double)c->count;
}

static double gcv_at(void *context, wp_path *path, double shift) {
    const wp_workspace *space = &path->minimiser->space;
    const double count = space->problem->terms[0].count;
    wp_path_solve(path, path->minimiser, shift, path->x);
    const double freedom = count - influence(context, path, shift);
    return freedom > 0 ? count * pow(wp_term_norm(space, 0, path->x) / freedom, 2) : INFINITY;
}

static bool choose_by_gcv(wp_scope *scope, wp_path *path, const wp_request *request, wp_choice *choice) {
    const wp_problem *problem = path->minimiser->space.problem;
    const wp_term *data = &problem->terms[0];
    if (!(data->law->traits & WP_LAW_GAUSSIAN))
        return wp_refuse(scope->error, "--tune gcv needs Gaussian noise; use --tune cv or evidence");
    copies c = {*problem, .count = wp_min_size(1 + (size_t)(PROBED_VALUES / data->count), MOST_COPIES),
                .rows = wp_array_new(scope, request->stream, data->op->rows),
                .pattern = wp_array_new(scope, request->stream, data->op->rows), .random = request->random};
    c.problem.terms[0].offset = c.rows;
    if (!open_copies(scope, &c, request))
        return false;
    *choice = wp_seek_minimum(path, (wp_score){gcv_at, &c});
    return true;
}

/* Weights for the rows of one fold, or for all the others. */
static void weigh_fold(const copies *c, const wp_workspace *space, size_t fold, bool inside) {
    const wp_term *data = &space->problem->terms[0];
    const size_t rows = data->op->rows;
    wp_apply(space->stream, rows, WP_MAP_ADD, c->pattern, -(double)fold, c->rows);
    space->stream->backend->multiply(space->stream, rows, inside ? -1 : 1, c->rows, c->rows, NULL, c->rows);
    wp_apply(space->stream, rows, WP_MAP_ABOVE, c->rows, inside ? -0.5 : 0.5, c->rows);
    if (data->precision)
        wp_multiply(space->stream, rows, data->precision, c->rows, c->rows);
}

/* Twice the held-out data's mean energy. */
static double cv_at(void *context, wp_path *path, double shift) {
    copies *c = context;
    const wp_workspace *space = &path->minimiser->space;
    double energy = 0;
    for (size_t fold = 0; fold < c->count; fold++) {
        weigh_fold(c, space, fold, false);
        wp_path_solve(path, c->minimiser, shift, c->x[fold]);
        weigh_fold(c, space, fold, true);
        energy += wp_term_energy(&c->minimiser->space, 0, c->x[fold]);
    }
    return 2 * energy / space->problem->terms[0].count;
}

/* Each run of `count` rows is dealt out at random, so that no fold leaves a wide gap. */
static float *deal_folds(wp_scope *scope, const wp_request *request, size_t rows, size_t count) {
    wp_scope local = wp_scope_open(scope->error);
    wp_random random = request->random;
    const wp_random key = wp_random_next(&random);
    float *folds = WP_NEW(&local, float, rows + count);
    for (size_t first = 0; folds && first < rows; first += count)
        for (size_t k = 0; k < count; k++) {
            wp_draws draws = {key, first + k, 0};
            const size_t other = first + (size_t)(wp_next_uniform(&draws) * (double)(k + 1));
            folds[first + k] = folds[other];
            folds[other] = (float)k;
        }
    float *array = wp_upload(scope, request->stream, folds, rows);
    wp_scope_close(&local);
    return array;
}

static bool choose_by_cv(wp_scope *scope, wp_path *path, const wp_request *request, wp_choice *choice) {
    const wp_problem *problem = path->minimiser->space.problem;
    const size_t rows = problem->model.op->rows, count = (size_t)wp_setting_number(request->settings, "folds");
    if (problem->terms[0].count < (double)count)
        return wp_refuse(scope->error, "%.0f data are too few for %zu folds; lower --folds", problem->terms[0].count,
                         count);
    copies c = {*problem, .count = count, .rows = wp_array_new(scope, request->stream, rows),
                .pattern = deal_folds(scope, request, rows, count)};
    c.problem.terms[0].precision = c.rows;
    if (!open_copies(scope, &c, request))
        return false;
    for (size_t fold = 0; fold < count; fold++)
        wp_copy(request->stream, problem->size, path->x, c.x[fold]);
    *choice = wp_seek_minimum(path, (wp_score){cv_at, &c});
    return true;
}

const wp_rule_of_choice wp_gcv_rule = {"gcv", "the GCV score has no minimum in the scale's range; use --tune evidence",
                                       choose_by_gcv};
const wp_rule_of_choice wp_cv_rule = {
    "cv", "the held-out error has no minimum in the scale's range; use --tune evidence", choose_by_cv};
