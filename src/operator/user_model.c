#include "operator/user_model.h"

#include "operator/callbacks.h"

enum { DIFFERENCE_STEPS = 12 };

static const double SLOPE_TOLERANCE = 0.02, ROUNDING = 2e-7;

typedef struct {
    wp_operator op;
    wp_nonlinear nonlinear;
    wp_user_model user;
    float *point;
    double factor;
} model;

typedef int product(void *user, const float *x, const float *in, float *out);

static void call(const model *m, const wp_stream *stream, product *callback, const float *x, const float *in,
                 float *out, size_t n) {
    if (!wp_monitor_stopped(stream->monitor) && callback(m->user.user, x, in, out) != 0)
        wp_monitor_abort(stream->monitor);
    wp_scale(stream, n, m->factor, out, out);
}

static void forward(const wp_operator *op, const wp_stream *stream, const float *x, float *y, float *work) {
    (void)work;
    const model *m = (const model *)op;
    call(m, stream, m->user.jacobian, m->point, x, y, op->rows);
}

static bool pull_back(const wp_operator *op, const wp_stream *stream, const float *x, const float *y, float *out,
                      float *work) {
    const model *m = (const model *)op;
    call(m, stream, m->user.adjoint, x, y, work, op->columns);
    wp_add(stream, op->columns, 1, work, out);
    return !wp_monitor_stopped(stream->monitor);
}

static void adjoint(const wp_operator *op, const wp_stream *stream, const float *y, float *x, float *work) {
    pull_back(op, stream, ((const model *)op)->point, y, x, work);
}

static bool value(const wp_operator *op, const wp_stream *stream, const float *x, float *y, float *work) {
    (void)work;
    const model *m = (const model *)op;
    if (!isfinite(wp_sum(stream, op->columns, x)))
        return false;
    if (!wp_monitor_stopped(stream->monitor) && m->user.value(m->user.user, x, y) != 0)
        wp_monitor_abort(stream->monitor);
    wp_scale(stream, op->rows, m->factor, y, y);
    return !wp_monitor_stopped(stream->monitor) && isfinite(wp_sum(stream, op->rows, y));
}

static bool move(const wp_operator *op, const wp_stream *stream, const float *x, size_t stages, float *y, float *work) {
    (void)stages;
    wp_copy(stream, op->columns, x, ((const model *)op)->point);
    return value(op, stream, x, y, work);
}

/* The model's scale is not known, so central differences are tried at many steps, and the best of them counts. */
static double slope_error(wp_scope *scope, const wp_stream *stream, const model *m) {
    const size_t n = m->op.columns, rows = m->op.rows;
    float *way = wp_array_new(scope, stream, n), *x = wp_array_new(scope, stream, n);
    float *slope = wp_array_new(scope, stream, rows), *ahead = wp_array_new(scope, stream, rows);
    float *behind = wp_array_new(scope, stream, rows);
    if (!wp_scope_ok(scope))
        return NAN;
    wp_white_noise(stream, n, &(wp_random){0}, way);
    forward(&m->op, stream, way, slope, NULL);
    const double size = sqrt(wp_dot(stream, n, m->point, m->point) / (double)n);
    double best = INFINITY;
    for (int k = 0; k < 2 * DIFFERENCE_STEPS && best > SLOPE_TOLERANCE; k++) {
        const double step = (size > 0 ? size : 1) * pow(10, k < DIFFERENCE_STEPS ? -2 - k : k - DIFFERENCE_STEPS - 1);
        wp_combine(stream, n, 1, m->point, step, way, x);
        const bool known = value(&m->op, stream, x, ahead, NULL);
        wp_combine(stream, n, 1, m->point, -step, way, x);
        if (!known || !value(&m->op, stream, x, behind, NULL))
            continue;
        wp_add(stream, rows, -1, behind, ahead);
        wp_combine(stream, rows, 0.5 / step, ahead, -1, slope, ahead);
        best = fmin(best, sqrt(wp_dot(stream, rows, ahead, ahead) / wp_dot(stream, rows, slope, slope)));
    }
    return best;
}

static bool check_slope(wp_error *error, const wp_stream *stream, const model *m) {
    wp_scope local = wp_scope_open(error);
    const double mismatch = slope_error(&local, stream, m);
    wp_scope_close(&local);
    if (!wp_monitor_check(stream->monitor, error) || isnan(mismatch))
        return false;
    if (isinf(mismatch))
        return wp_refuse(error,
                         "the model returns NaN or infinity about its start; give a start well inside its domain");
    return mismatch <= SLOPE_TOLERANCE ||
           wp_refuse(error,
                     "the model's Jacobian is not its derivative (at the start, finite differences differ by %.2g of "
                     "its size); mend the Jacobian",
                     mismatch);
}

const wp_operator *wp_user_model_new(wp_scope *scope, const wp_stream *stream, const wp_user_model *user,
                                     double *gain) {
    model *m = WP_NEW(scope, model, 1);
    float *point = wp_array_new(scope, stream, user->columns);
    if (!m || !point)
        return NULL;
    if (user->start)
        wp_copy(stream, user->columns, user->start, point);
    const size_t work = wp_padded(user->columns);
    *m = (model){{user->rows, user->columns, work, forward, adjoint, .nonlinear = &m->nonlinear},
                 {1, work, ROUNDING, user->start,
                  "the model returns NaN or infinity wherever the descent turns; give another start, or bounds", value,
                  pull_back, move},
                 *user,
                 point,
                 1};
    if (!wp_check_callbacks(scope->error, stream, &m->op, gain))
        return NULL;
    m->factor = 1 / *gain;
    return check_slope(scope->error, stream, m) ? &m->op : NULL;
}
