#include "operator/convolution.h"

typedef struct {
    wp_operator op;
    const wp_operator *blur;
    const float *patterns;
    size_t frames, frame_size, step[WP_MAX_RANK];
    wp_shape grid;
    wp_region kept;
} modulation;

/* Work space: two grids, then the blur's own. */
static float *second_grid(const wp_operator *op, float *work) {
    return work + wp_padded(op->columns);
}

static float *blur_work(const wp_operator *op, float *work) {
    return work + 2 * wp_padded(op->columns);
}

static void forward(const wp_operator *op, const wp_stream *stream, const float *x, float *y, float *work) {
    const modulation *m = (const modulation *)op;
    for (size_t frame = 0; frame < m->frames; frame++) {
        wp_multiply(stream, op->columns, m->patterns + frame * op->columns, x, work);
        m->blur->forward(m->blur, stream, work, second_grid(op, work), blur_work(op, work));
        stream->backend->crop(stream, &m->grid, &m->kept, m->step, second_grid(op, work), y + frame * m->frame_size);
    }
}

static void adjoint(const wp_operator *op, const wp_stream *stream, const float *y, float *x, float *work) {
    const modulation *m = (const modulation *)op;
    for (size_t frame = 0; frame < m->frames; frame++) {
        wp_fill(stream, op->columns, 0, work);
        stream->backend->add_patch(stream, &m->grid, &m->kept, m->step, y + frame * m->frame_size, work);
        wp_operator_transpose(m->blur, stream, work, second_grid(op, work), blur_work(op, work));
        wp_add_product(stream, op->columns, 1, m->patterns + frame * op->columns, second_grid(op, work), x);
    }
}

static void diagonal(const wp_operator *op, const wp_stream *stream, const float *weights, bool shared, float *out,
                     float *work) {
    const modulation *m = (const modulation *)op;
    float *blurred = second_grid(op, work);
    for (size_t frame = 0; frame < m->frames; frame++) {
        const float *pattern = m->patterns + frame * op->columns;
        wp_fill(stream, op->columns, 0, work);
        wp_fill(stream, op->columns, 0, blurred);
        stream->backend->add_patch(stream, &m->grid, &m->kept, m->step, weights + frame * m->frame_size, work);
        m->blur->diagonal(m->blur, stream, work, shared, blurred, blur_work(op, work));
        wp_multiply(stream, op->columns, pattern, blurred, blurred);
        wp_add_product(stream, op->columns, 1, pattern, blurred, out);
    }
}

/* Without zoom, each frame can take the blur's own fused path. */
static double through(const wp_operator *op, const wp_stream *stream, const wp_pointwise *job, const float *x,
                      float *out, float *work) {
    const modulation *m = (const modulation *)op;
    const size_t n = op->columns;
    wp_pointwise one = *job;
    double energy = 0;
    for (size_t frame = 0; frame < m->frames; frame++, one.first_row += n) {
        const float *pattern = m->patterns + frame * n;
        if (m->blur->stencil) {
            wp_stencil_pass pass = {.x = x, .pattern = pattern, .pointwise = &one, .out = out};
            energy += stream->backend->stencil(stream, m->blur->stencil, &pass);
            continue;
        }
        float *back = out ? second_grid(op, work) : NULL;
        wp_multiply(stream, n, pattern, x, work);
        if (out)
            wp_fill(stream, n, 0, back);
        energy += wp_operator_through(m->blur, stream, &one, work, back, blur_work(op, work));
        if (out)
            wp_add_product(stream, n, 1, pattern, back, out);
    }
    return energy;
}

/* The nearest circulant's kernel is the blur's autocorrelation times the patterns' mean autocorrelation. */
static const float *power(const wp_operator *op, wp_scope *scope, const wp_stream *stream, const wp_fft *fft) {
    const modulation *m = (const modulation *)op;
    const wp_fft_kernels *transforms = stream->backend->fft;
    const size_t n = op->columns, bins = fft->bins;
    wp_scope local = wp_scope_open(scope->error);
    const float *blur_power = m->blur->power(m->blur, &local, stream, fft);
    float *result = wp_array_new(scope, stream, bins), *work = wp_array_new(&local, stream, fft->work);
    float *spectrum = wp_array_new(&local, stream, 2 * bins), *real = wp_array_new(&local, stream, 2 * bins);
    float *of_patterns = wp_array_new(&local, stream, n), *of_blur = wp_array_new(&local, stream, n);
    if (wp_scope_ok(scope)) {
        for (size_t frame = 0; frame < m->frames; frame++) {
            transforms->forward(fft, stream->threads, m->patterns + frame * n, spectrum, work);
            wp_add_power(stream, fft, (double)m->frame_size / (double)n / (double)n, spectrum, real);
        }
        transforms->inverse(fft, stream->threads, real, of_patterns, work);
        wp_copy(stream, bins, blur_power, real);
        transforms->inverse(fft, stream->threads, real, of_blur, work);
        wp_multiply(stream, n, of_patterns, of_blur, of_blur);
        transforms->forward(fft, stream->threads, of_blur, spectrum, work);
        wp_apply(stream, bins, WP_MAP_AT_LEAST, spectrum, 0, result);
    }
    wp_scope_close(&local);
    return wp_scope_ok(scope) ? result : NULL;
}

const wp_operator *wp_modulation_new(wp_scope *scope, const wp_shape *grid, const wp_operator *blur,
                                     const float *patterns, size_t frames, size_t zoom) {
    modulation *m = blur && patterns ? WP_NEW(scope, modulation, 1) : NULL;
    if (!m)
        return NULL;
    *m = (modulation){.blur = blur, .patterns = patterns, .frames = frames, .grid = *grid, .kept.shape = *grid};
    for (int axis = 0; axis < grid->rank; axis++) {
        m->step[axis] = zoom;
        m->kept.shape.n[axis] /= zoom;
    }
    m->frame_size = wp_shape_size(&m->kept.shape);
    m->op = (wp_operator){.rows = frames * m->frame_size,
                          .columns = blur->columns,
                          .work = 2 * wp_padded(blur->columns) + wp_operator_work(blur),
                          .forward = forward,
                          .adjoint = adjoint,
                          .through = zoom == 1 ? through : NULL,
                          .diagonal = diagonal,
                          .power = power};
    return &m->op;
}
