/* The estimates that take one pass. */
#include "optimise/methods.h"
#include "optimise/terms.h"

/* Relative to the mean power. A float32 transform leaves less than this where the true power is 0. */
static const double LOST = 1e-13;

const char *wp_linear_obstacle(const wp_problem *problem) {
    if (!(problem->terms[0].law->traits & WP_LAW_GAUSSIAN))
        return "the noise is not Gaussian";
    return wp_problem_bounded(problem) ? "it can't keep to bounds" : NULL;
}

static const char *inverse_obstacle(const wp_problem *problem) {
    const wp_term *data = &problem->terms[0];
    if (!data->op->transfer || data->count < (double)data->op->rows)
        return "the inverse filter needs a convolution with --boundary periodic and no missing data";
    return wp_linear_obstacle(problem);
}

static bool invert(wp_scope *scope, const wp_problem *problem, const wp_request *request, wp_solution *solution) {
    const wp_stream *stream = request->stream;
    const wp_term *data = &problem->terms[0];
    const wp_fft *fft = problem->model.fft;
    const float *transfer = data->op->transfer(data->op, scope, stream, fft);
    float *x = wp_array_unset(scope, stream, problem->size), *work = wp_array_unset(scope, stream, fft->work);
    float *real = wp_array_unset(scope, stream, fft->bins), *imaginary = wp_array_unset(scope, stream, fft->bins);
    if (!wp_scope_ok(scope) || !wp_without_priors(scope->error, problem, request, solution))
        return false;
    wp_apply(stream, fft->bins, WP_MAP_ABOVE, data->power, LOST * data->mean_power, real);
    wp_multiply(stream, fft->bins, real, data->power, real);
    wp_apply(stream, fft->bins, WP_MAP_RECIPROCAL, real, 1, real);
    wp_multiply(stream, fft->bins, real, transfer + fft->bins, imaginary);
    wp_multiply(stream, fft->bins, real, transfer, real);
    stream->backend->fft->filter(fft, stream->threads, data->offset, real, imaginary, -1, x, work);
    wp_solution_add(solution, (wp_field){"estimate", x, false, problem->unit});
    return true;
}

static const char *backproject_obstacle(const wp_problem *problem) {
    const bool counts = problem->terms[0].law->traits & WP_LAW_COUNTS;
    return isfinite(problem->high) || problem->low > (counts ? 0 : -INFINITY) ? "it can't keep to bounds" : NULL;
}

static bool backproject(wp_scope *scope, const wp_problem *problem, const wp_request *request, wp_solution *solution) {
    const wp_term *data = &problem->terms[0];
    float *x = wp_array_new(scope, request->stream, problem->size);
    float *work = wp_array_new(scope, request->stream, data->op->work);
    if (!wp_scope_ok(scope) || !wp_without_priors(scope->error, problem, request, solution))
        return false;
    wp_operator_transpose(data->op, request->stream, data->offset, x, work);
    wp_solution_add(solution, (wp_field){"estimate", x, false, problem->data_unit * problem->model.gain});
    return true;
}

const wp_method wp_inverse_method = {"inverse", "the inverse filter", .obstacle = inverse_obstacle, .solve = invert};
const wp_method wp_backproject_method = {"backproject", "the adjoint applied to the data",
                                         .obstacle = backproject_obstacle, .solve = backproject};
