#include "operator/callbacks.h"
#include "operator/probe.h"

static const double ADJOINT_TOLERANCE = 1e-3;

typedef struct {
    wp_operator op;
    wp_user_operator user;
    double factor;
} callbacks;

static void call(const callbacks *c, const wp_stream *stream, int (*product)(void *, const float *, float *),
                 const float *in, float *out, size_t n) {
    if (!wp_monitor_stopped(stream->monitor) && product(c->user.user, in, out) != 0)
        wp_monitor_abort(stream->monitor);
    wp_scale(stream, n, c->factor, out, out);
}

static void forward(const wp_operator *op, const wp_stream *stream, const float *x, float *y, float *work) {
    (void)work;
    const callbacks *c = (const callbacks *)op;
    call(c, stream, c->user.forward, x, y, op->rows);
}

static void adjoint(const wp_operator *op, const wp_stream *stream, const float *y, float *x, float *work) {
    const callbacks *c = (const callbacks *)op;
    call(c, stream, c->user.adjoint, y, work, op->columns);
    wp_add(stream, op->columns, 1, work, x);
}

bool wp_check_callbacks(wp_error *error, const wp_stream *stream, const wp_operator *op, double *gain) {
    double mismatch;
    if (!wp_operator_inspect(op, error, stream, &mismatch, gain))
        return false;
    if (!(*gain > 0 && isfinite(*gain)))
        return wp_refuse(error, "the operator returns only zeros, or NaN or infinity; check its callbacks%s",
                         op->nonlinear ? ", or give another start" : "");
    *gain = exp2(round(log2(*gain)));
    return mismatch <= ADJOINT_TOLERANCE ||
           wp_refuse(error,
                     "the operator's adjoint is not the transpose of its forward product (y.Hx and x.H'y differ by "
                     "%.2g of their size); mend the adjoint",
                     mismatch);
}

const wp_operator *wp_callbacks_new(wp_scope *scope, const wp_stream *stream, const wp_user_operator *user,
                                    double *gain) {
    callbacks *c = WP_NEW(scope, callbacks, 1);
    if (!c)
        return NULL;
    *c = (callbacks){
        {user->rows, user->columns, wp_padded(user->columns), .forward = forward, .adjoint = adjoint}, *user, 1};
    if (!wp_check_callbacks(scope->error, stream, &c->op, gain))
        return NULL;
    c->factor = 1 / *gain;
    return &c->op;
}
