#include "operator/basis/basis.h"

static void add_scaled(const wp_operator *op, const wp_stream *stream, double factor, const float *x, float *out,
                       float *work) {
    (void)work;
    wp_add(stream, op->columns, factor, x, out);
}

static const float *flat_power(const wp_operator *op, wp_scope *scope, const wp_stream *stream, const wp_fft *fft) {
    (void)op;
    float *power = wp_array_new(scope, stream, fft->bins);
    if (power)
        wp_fill(stream, fft->bins, 1, power);
    return power;
}

wp_operator wp_orthonormal_operator(size_t size) {
    return (wp_operator){.rows = size, .columns = size, .normal = add_scaled, .power = flat_power, .circulant = true};
}
