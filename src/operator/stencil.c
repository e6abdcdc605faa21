#include "operator/operator.h"

static void forward(const wp_operator *op, const wp_stream *stream, const float *x, float *y, float *work) {
    (void)work;
    stream->backend->stencil(stream, op->stencil, &(wp_stencil_pass){.x = x, .out_rows = y, .row_stride = op->columns});
}

static void adjoint(const wp_operator *op, const wp_stream *stream, const float *y, float *x, float *work) {
    (void)work;
    stream->backend->stencil(stream, op->stencil, &(wp_stencil_pass){.rows = y, .out = x, .row_stride = op->columns});
}

static double through(const wp_operator *op, const wp_stream *stream, const wp_pointwise *job, const float *x,
                      float *out, float *work) {
    (void)work;
    return stream->backend->stencil(stream, op->stencil, &(wp_stencil_pass){.x = x, .pointwise = job, .out = out});
}

static void diagonal(const wp_operator *op, const wp_stream *stream, const float *weights, bool shared, float *out,
                     float *work) {
    (void)work;
    wp_stencil squared = *op->stencil;
    for (int i = 0; i < squared.tap_count; i++)
        squared.taps[i].weight *= squared.taps[i].weight;
    stream->backend->stencil(stream, &squared,
                             &(wp_stencil_pass){.rows = weights, .out = out, .row_stride = shared ? 0 : op->columns});
}

wp_operator wp_stencil_operator(const wp_stencil *stencil) {
    size_t size = stencil->n[0] * stencil->n[1] * stencil->n[2];
    return (wp_operator){.rows = size * (size_t)stencil->filters,
                         .columns = size,
                         .forward = forward,
                         .adjoint = adjoint,
                         .through = through,
                         .diagonal = diagonal,
                         .circulant = stencil->wrap,
                         .stencil = stencil};
}
