/* Richardson-Lucy: x <- x H'(y / (H x + background)) / H'1, from a flat start. H'(1 - y / ...) is the gradient of
 * the Poisson energy, so the data's term does the work. */
#include "backend/descent.h"
#include "optimise/methods.h"
#include "optimise/minimiser.h"
#include "optimise/terms.h"

enum { DEFAULT_ITERATIONS = 50 };

/* Relative to the mean of H'1. An unknown that is seen less than this would only gather rounding errors. */
static const double UNSEEN = 1e-3;

static const wp_option options[] = {
    {"accelerate", WP_OPTION_FLAG, .help = "Extrapolate Richardson-Lucy's steps, as Biggs and Andrews do."},
    {0},
};

typedef struct {
    wp_workspace space;
    wp_pointwise job;
    float *x, *gain, *gradient;
} lucy;

static const char *obstacle(const wp_problem *problem) {
    const unsigned traits = problem->terms[0].law->traits;
    if (!(traits & (WP_LAW_GAUSSIAN | WP_LAW_COUNTS)))
        return "it takes the data as counts";
    return isfinite(problem->high) || problem->low > 0 ? "its only bound is 0" : NULL;
}

/* Counts below 0 are taken as 0. */
static bool set_job(wp_scope *scope, lucy *l) {
    const wp_term *data = &l->space.problem->terms[0];
    const size_t rows = data->op->rows;
    const float background = data->law->traits & WP_LAW_COUNTS ? (float)l->space.values[1] : 0;
    l->job = wp_term_job(&l->space, 0, WP_SLOPE);
    l->job.potential = (wp_potential){WP_POISSON, .a = 1, .b = background};
    wp_apply(l->space.stream, rows, WP_MAP_AT_MOST, data->offset, 0, l->space.work);
    if (wp_sum(l->space.stream, rows, l->space.work) == 0)
        return true;
    float *counts = wp_array_new(scope, l->space.stream, rows);
    if (counts)
        wp_apply(l->space.stream, rows, WP_MAP_AT_LEAST, data->offset, 0, counts);
    l->job.offset = counts;
    return counts != NULL;
}

static bool start(wp_error *error, lucy *l) {
    const wp_stream *stream = l->space.stream;
    const wp_term *data = &l->space.problem->terms[0];
    const size_t n = data->op->columns;
    float *seen = l->space.work + data->op->work;
    wp_fill(stream, data->op->rows, 1, seen);
    if (data->precision)
        wp_apply(stream, data->op->rows, WP_MAP_ABOVE, data->precision, 0, seen);
    const double counts = wp_dot(stream, data->op->rows, l->job.offset, seen);
    data->op->adjoint(data->op, stream, seen, l->gain, l->space.work);
    const double total = wp_sum(stream, n, l->gain), least = UNSEEN * total / (double)n;
    wp_apply(stream, n, WP_MAP_ABOVE, l->gain, -10 * least, l->x);
    if (!(total > 0 && counts > 0) || wp_sum(stream, n, l->x) < (double)n)
        return wp_refuse(error, "Richardson-Lucy needs positive data and a model with no negative response; use "
                                "--method map or lsq");
    wp_apply(stream, n, WP_MAP_ABOVE, l->gain, least, l->x);
    wp_multiply(stream, n, l->x, l->gain, l->gain);
    wp_apply(stream, n, WP_MAP_RECIPROCAL, l->gain, 1, l->gain);
    wp_fill(stream, n, counts / total, l->x);
    return true;
}

static bool step(lucy *l, size_t done, size_t iterations) {
    const wp_stream *stream = l->space.stream;
    wp_monitor_update(stream->monitor, "iterating", (double)done / (double)iterations, -1);
    wp_operator_through_anew(l->space.problem->model.op, stream, &l->job, l->x, l->gradient, l->space.work);
    stream->backend->descent->shrink_by_gradient(stream, l->space.problem->size, l->gain, l->gradient, l->x);
    return !wp_monitor_stopped(stream->monitor);
}

/* Each step starts further along the last, by as much as the last two corrections agree. It stops short of 0, which
 * an unknown could never leave. */
static bool run_accelerated(wp_scope *scope, lucy *l, size_t iterations) {
    const wp_stream *stream = l->space.stream;
    const size_t n = l->space.problem->size;
    float *last = wp_array_new(scope, stream, n), *correction = wp_array_new(scope, stream, n);
    float *earlier = wp_array_new(scope, stream, n), *ahead = l->space.work;
    double push = 0;
    for (size_t k = 0; k < iterations && wp_scope_ok(scope); k++) {
        wp_combine(stream, n, 0.9 + push, l->x, -push, last, ahead);
        wp_apply(stream, n, WP_MAP_AT_LEAST, ahead, 0, ahead);
        wp_copy(stream, n, l->x, last);
        wp_combine(stream, n, 1, ahead, 0.1, last, l->x);
        wp_copy(stream, n, l->x, correction);
        if (!step(l, k, iterations))
            break;
        wp_combine(stream, n, 1, l->x, -1, correction, correction);
        push = wp_dot(stream, n, correction, earlier) / (wp_dot(stream, n, earlier, earlier) + WP_TINY);
        push = fmin(fmax(push, 0), 0.98);
        wp_copy(stream, n, correction, earlier);
    }
    return wp_scope_ok(scope);
}

static bool solve(wp_scope *scope, const wp_problem *problem, const wp_request *request, wp_solution *solution) {
    const wp_stream *stream = request->stream;
    const size_t given = (size_t)wp_setting_number(request->settings, "iterations");
    const size_t iterations = given ? given : DEFAULT_ITERATIONS;
    if (problem->terms[0].law->traits & WP_LAW_COUNTS && problem->parameters[1].standing != WP_FIXED)
        return wp_refuse(scope->error, "Richardson-Lucy can't learn the background; give it, or use --method map");
    lucy l = {.x = wp_array_new(scope, stream, problem->size),
              .gain = wp_array_new(scope, stream, problem->size),
              .gradient = wp_array_new(scope, stream, problem->size)};
    if (!wp_without_priors(scope->error, problem, request, solution) ||
        !wp_workspace_init(scope, &l.space, problem, stream) || !wp_scope_ok(scope) || !set_job(scope, &l) ||
        !start(scope->error, &l))
        return false;
    wp_json_count(solution->details, "iterations", iterations);
    solution->approximation =
        "Richardson-Lucy is stopped after a set number of iterations, which is all that smooths it";
    wp_solution_add(solution, (wp_field){"estimate", l.x, false, problem->unit});
    if (wp_setting_given(request->settings, "accelerate"))
        return run_accelerated(scope, &l, iterations);
    size_t done = 0;
    while (done < iterations && step(&l, done, iterations))
        done++;
    return true;
}

const wp_method wp_rl_method = {"rl", "Richardson-Lucy", options, false, obstacle, solve};
