#include "operator/probe.h"

enum { PROBES = 64 };

/* A' sqrt(W) times white noise has covariance A' W A, so its mean squares estimate both diagonals. Every value has
 * the same relative error however small it is, which is what a preconditioner needs. */
bool wp_operator_probe(const wp_operator *op, wp_scope *scope, const wp_stream *stream, const wp_fft *fft,
                       const float *weights, float *power, float *diagonal) {
    wp_scope local = wp_scope_open(scope->error);
    float *noise = wp_array_new(&local, stream, op->rows), *x = wp_array_new(&local, stream, op->columns);
    float *root = wp_array_new(&local, stream, op->rows), *spectrum = wp_array_new(&local, stream, 2 * fft->bins);
    float *work = wp_array_new(&local, stream, wp_max_size(op->work, fft->work));
    wp_random random = {0};
    for (int probe = 0; probe < PROBES && wp_scope_ok(&local) && !wp_monitor_stopped(stream->monitor); probe++) {
        wp_white_noise(stream, op->rows, &random, noise);
        if (weights) {
            wp_apply(stream, op->rows, WP_MAP_ROOT, weights, 0, root);
            wp_multiply(stream, op->rows, root, noise, noise);
        }
        wp_operator_transpose(op, stream, noise, x, work);
        wp_add_product(stream, op->columns, 1.0 / PROBES, x, x, diagonal);
        stream->backend->fft->forward(fft, stream->threads, x, spectrum, work);
        wp_add_power(stream, fft, 1.0 / PROBES / (double)wp_shape_size(&fft->shape), spectrum, power);
    }
    wp_scope_close(&local);
    return wp_monitor_check(stream->monitor, scope->error) && wp_scope_ok(scope);
}

/* On the host, since the squares of an operator in awkward units overflow a float. */
static double host_dot(const float *x, const float *y, size_t n) {
    double sum = 0;
    for (size_t i = 0; i < n; i++)
        sum += (double)x[i] * y[i];
    return sum;
}

bool wp_operator_inspect(const wp_operator *op, wp_error *error, const wp_stream *stream, double *mismatch,
                         double *gain) {
    wp_scope local = wp_scope_open(error);
    const size_t sizes[4] = {op->columns, op->rows, op->rows, op->columns};
    float *arrays[4], *host[4] = {0}, *work = wp_array_new(&local, stream, op->work);
    for (int i = 0; i < 4; i++)
        arrays[i] = wp_array_new(&local, stream, sizes[i]);
    if (wp_scope_ok(&local)) {
        wp_random random = {0};
        wp_white_noise(stream, op->columns, &random, arrays[0]);
        wp_white_noise(stream, op->rows, &random, arrays[1]);
        op->forward(op, stream, arrays[0], arrays[2], work);
        op->adjoint(op, stream, arrays[1], arrays[3], work);
        for (int i = 0; i < 4; i++)
            host[i] = wp_download(&local, stream, arrays[i], sizes[i]);
    }
    bool done = host[0] && host[1] && host[2] && host[3];
    if (done) {
        double square = (host_dot(host[2], host[2], op->rows) + host_dot(host[3], host[3], op->columns)) / 2;
        *mismatch = fabs(host_dot(host[1], host[2], op->rows) - host_dot(host[0], host[3], op->columns)) / sqrt(square);
        *gain = sqrt(square / (double)op->rows);
    }
    wp_scope_close(&local);
    return done && wp_monitor_check(stream->monitor, error);
}
