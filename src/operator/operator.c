#include "operator/operator.h"

size_t wp_operator_work(const wp_operator *op) {
    return op->work + wp_padded(op->rows);
}

static bool is_normal_product(const wp_operator *op, const wp_pointwise *job) {
    return op->normal && job->action == WP_WEIGH && !job->precision;
}

double wp_operator_through(const wp_operator *op, const wp_stream *stream, const wp_pointwise *job, const float *x,
                           float *out, float *work) {
    if (is_normal_product(op, job)) {
        op->normal(op, stream, job->factor, x, out, work);
        return 0;
    }
    if (op->through)
        return op->through(op, stream, job, x, out, work);
    float *u = work + op->work;
    op->forward(op, stream, x, u, work);
    double energy = stream->backend->pointwise(stream, job, op->rows / job->parts, u);
    if (out)
        op->adjoint(op, stream, u, out, work);
    return energy;
}

void wp_operator_through_anew(const wp_operator *op, const wp_stream *stream, const wp_pointwise *job, const float *x,
                              float *out, float *work) {
    if (op->transpose && !op->through && !is_normal_product(op, job)) {
        wp_operator_through(op, stream, job, x, NULL, work);
        op->transpose(op, stream, work + op->work, out, work);
    } else {
        wp_fill(stream, op->columns, 0, out);
        wp_operator_through(op, stream, job, x, out, work);
    }
}

void wp_operator_transpose(const wp_operator *op, const wp_stream *stream, const float *y, float *x, float *work) {
    if (!op->transpose)
        wp_fill(stream, op->columns, 0, x);
    (op->transpose ? op->transpose : op->adjoint)(op, stream, y, x, work);
}

void wp_add_power(const wp_stream *stream, const wp_fft *fft, double factor, const float *spectrum, float *power) {
    wp_add_product(stream, fft->bins, factor, spectrum, spectrum, power);
    wp_add_product(stream, fft->bins, factor, spectrum + fft->bins, spectrum + fft->bins, power);
}

float *wp_spectrum_new(wp_scope *scope, const wp_stream *stream, const wp_fft *fft, const float *x) {
    wp_scope local = wp_scope_open(scope->error);
    float *spectrum = wp_array_unset(scope, stream, 2 * fft->bins), *work = wp_array_unset(&local, stream, fft->work);
    bool made = x && spectrum && work;
    if (made)
        stream->backend->fft->forward(fft, stream->threads, x, spectrum, work);
    wp_scope_close(&local);
    return made ? spectrum : NULL;
}

void wp_three_axes(const wp_shape *shape, size_t n[3]) {
    for (int axis = 0; axis < 3; axis++)
        n[axis] = axis + shape->rank >= 3 ? shape->n[axis + shape->rank - 3] : 1;
}
