#include "operator/convolution.h"

#include <stdlib.h>

/* Measured: past this many taps a pair of transforms is quicker. */
enum { MOST_STENCIL_TAPS = 9 };

typedef struct {
    wp_operator op;
    wp_kernel kernel;
    wp_stencil stencil;
    const wp_fft *fft; /* the grid's, or for a zero edge one large enough not to wrap */
    wp_region grid;    /* the grid within the transform's */
    const float *transfer, *transfer_power;
} convolution;

/* Where the kernel's j-th value lies from the origin, along three axes. */
static void lag_of(const wp_kernel *kernel, size_t j, ptrdiff_t lag[3]) {
    for (int axis = 2, own = kernel->shape.rank - 1; axis >= 0; axis--, own--) {
        lag[axis] = own < 0 ? 0 : (ptrdiff_t)(j % kernel->shape.n[own]) - (ptrdiff_t)kernel->origin[own];
        j /= own < 0 ? 1 : kernel->shape.n[own];
    }
}

/* The spectrum of the kernel, wrapped on to the transform's grid. With `reach`, lags of that size or more are left
 * out: on a grid with a zero edge they join no two points. */
static float *transfer_of(wp_scope *scope, const wp_stream *stream, const wp_fft *fft, const wp_kernel *kernel,
                          const wp_shape *reach) {
    wp_scope local = wp_scope_open(scope->error);
    size_t n[3], limit[3] = {SIZE_MAX, SIZE_MAX, SIZE_MAX};
    wp_three_axes(&fft->shape, n);
    if (reach)
        wp_three_axes(reach, limit);
    float *wrapped = WP_NEW(&local, float, n[0] * n[1] * n[2]);
    for (size_t j = 0, count = wp_shape_size(&kernel->shape); wrapped && j < count; j++) {
        ptrdiff_t lag[3];
        lag_of(kernel, j, lag);
        size_t at = 0;
        bool reached = true;
        for (int axis = 0; axis < 3; axis++) {
            ptrdiff_t length = (ptrdiff_t)n[axis];
            at = at * n[axis] + (size_t)((lag[axis] % length + length) % length);
            reached &= (size_t)labs(lag[axis]) < limit[axis];
        }
        wrapped[at] += reached ? kernel->values[j] : 0;
    }
    float *transfer = wp_spectrum_new(scope, stream, fft, wp_move_in(&local, stream, wrapped, n[0] * n[1] * n[2]));
    wp_scope_close(&local);
    return transfer;
}

float *wp_kernel_spectrum(wp_scope *scope, const wp_stream *stream, const wp_fft *fft, const wp_kernel *kernel) {
    return transfer_of(scope, stream, fft, kernel, NULL);
}

static const float *power_of(wp_scope *scope, const wp_stream *stream, const wp_fft *fft, const float *transfer) {
    float *power = transfer ? wp_array_unset(scope, stream, fft->bins) : NULL;
    if (power) {
        wp_multiply(stream, fft->bins, transfer, transfer, power);
        wp_add_product(stream, fft->bins, 1, transfer + fft->bins, transfer + fft->bins, power);
    }
    return power;
}

static const float *power(const wp_operator *op, wp_scope *scope, const wp_stream *stream, const wp_fft *fft) {
    const convolution *c = (const convolution *)op;
    if (c->transfer_power)
        return c->transfer_power;
    wp_scope local = wp_scope_open(scope->error);
    const float *result = power_of(scope, stream, fft, wp_kernel_spectrum(&local, stream, fft, &c->kernel));
    wp_scope_close(&local);
    return result;
}

static const float *own_transfer(const wp_operator *op, wp_scope *scope, const wp_stream *stream, const wp_fft *fft) {
    const convolution *c = (const convolution *)op;
    return c->transfer ? c->transfer : wp_kernel_spectrum(scope, stream, fft, &c->kernel);
}

/* Filters x into y, or if y is NULL into work space. Returns where the result is. */
static float *filter(const convolution *c, const wp_stream *stream, const float *transfer, float sign, const float *x,
                     float *y, float *work) {
    const wp_backend *backend = stream->backend;
    const wp_fft *fft = c->fft;
    float *whole = work + fft->work;
    if (c->op.circulant) {
        backend->fft->filter(fft, stream->threads, x, transfer, transfer + fft->bins, sign, y ? y : whole, work);
        return y ? y : whole;
    }
    const size_t size = wp_shape_size(&fft->shape);
    wp_fill(stream, size, 0, whole);
    backend->add_patch(stream, &fft->shape, &c->grid, NULL, x, whole);
    backend->fft->filter(fft, stream->threads, whole, transfer, transfer + fft->bins, sign, whole, work);
    y = y ? y : whole + wp_padded(size);
    backend->crop(stream, &fft->shape, &c->grid, NULL, whole, y);
    return y;
}

static void forward(const wp_operator *op, const wp_stream *stream, const float *x, float *y, float *work) {
    const convolution *c = (const convolution *)op;
    filter(c, stream, c->transfer, 1, x, y, work);
}

static void transpose(const wp_operator *op, const wp_stream *stream, const float *y, float *x, float *work) {
    const convolution *c = (const convolution *)op;
    filter(c, stream, c->transfer, -1, y, x, work);
}

static void adjoint(const wp_operator *op, const wp_stream *stream, const float *y, float *x, float *work) {
    const convolution *c = (const convolution *)op;
    wp_add(stream, op->columns, 1, filter(c, stream, c->transfer, -1, y, NULL, work), x);
}

/* The squared kernel's spectrum is made anew each time. It is seldom needed, and most jobs never need it. */
static void diagonal(const wp_operator *op, const wp_stream *stream, const float *weights, bool shared, float *out,
                     float *work) {
    (void)shared;
    const convolution *c = (const convolution *)op;
    const wp_fft_kernels *transforms = stream->backend->fft;
    float *kernel = work + c->fft->work, *squared_transfer = work + op->work - 2 * c->fft->bins;
    transforms->inverse(c->fft, stream->threads, c->transfer, kernel, work);
    wp_multiply(stream, wp_shape_size(&c->fft->shape), kernel, kernel, kernel);
    transforms->forward(c->fft, stream->threads, kernel, squared_transfer, work);
    wp_add(stream, op->columns, 1, filter(c, stream, squared_transfer, -1, weights, NULL, work), out);
}

static void normal(const wp_operator *op, const wp_stream *stream, double factor, const float *x, float *out,
                   float *work) {
    const convolution *c = (const convolution *)op;
    float *product = work + c->fft->work;
    wp_filter(stream, c->fft, x, c->transfer_power, product, work);
    wp_add(stream, op->columns, factor, product, out);
}

static bool make_stencil(convolution *c, const wp_shape *grid, wp_edge edge) {
    wp_stencil *stencil = &c->stencil;
    *stencil = (wp_stencil){.wrap = edge == WP_EDGE_WRAP, .filters = 1};
    wp_three_axes(grid, stencil->n);
    for (size_t j = 0, count = wp_shape_size(&c->kernel.shape); j < count; j++) {
        if (c->kernel.values[j] == 0)
            continue;
        ptrdiff_t lag[3];
        lag_of(&c->kernel, j, lag);
        /* Taps that wrapped on to each other would spoil the diagonal, and save nothing on so small a grid. */
        for (int axis = 0; axis < 3; axis++)
            if (2 * (size_t)labs(lag[axis]) >= stencil->n[axis])
                return false;
        if (stencil->tap_count == MOST_STENCIL_TAPS)
            return false;
        stencil->taps[stencil->tap_count++] =
            (wp_tap){0, {(int)-lag[0], (int)-lag[1], (int)-lag[2]}, c->kernel.values[j]};
    }
    return wp_stencil_index(stencil);
}

static double sum_of(const wp_kernel *kernel) {
    double sum = 0;
    for (size_t j = 0, count = wp_shape_size(&kernel->shape); j < count; j++)
        sum += kernel->values[j];
    return sum;
}

static const wp_fft *unwrapping_plan(wp_scope *scope, const wp_stream *stream, const wp_shape *grid,
                                     const wp_kernel *kernel) {
    wp_shape padded = *grid;
    for (int axis = 0; axis < grid->rank; axis++) {
        size_t reach = wp_max_size(kernel->origin[axis], kernel->shape.n[axis] - 1 - kernel->origin[axis]);
        size_t least = grid->n[axis] + wp_min_size(reach, grid->n[axis] - 1);
        padded.n[axis] = stream->backend->fft->good_size(least, axis == grid->rank - 1);
    }
    return stream->backend->fft->plan(scope, &padded, stream->threads);
}

const wp_operator *wp_convolution_new(wp_scope *scope, const wp_stream *stream, const wp_fft *fft, wp_edge edge,
                                      const wp_kernel *kernel) {
    convolution *c = WP_NEW(scope, convolution, 1);
    if (!c)
        return NULL;
    const wp_shape *grid = &fft->shape;
    const size_t size = wp_shape_size(grid);
    const bool wrap = edge == WP_EDGE_WRAP;
    c->kernel = *kernel;
    if (make_stencil(c, grid, edge)) {
        c->op = wp_stencil_operator(&c->stencil);
        c->op.power = power;
        c->op.transfer = wrap ? own_transfer : NULL;
        c->op.flat_gain = wrap ? sum_of(kernel) : 0;
        return &c->op;
    }
    c->fft = wrap ? fft : unwrapping_plan(scope, stream, grid, kernel);
    if (!c->fft)
        return NULL;
    c->grid.shape = *grid;
    c->transfer = transfer_of(scope, stream, c->fft, kernel, wrap ? NULL : grid);
    c->transfer_power = wrap ? power_of(scope, stream, fft, c->transfer) : NULL;
    const size_t filtering = c->fft->work + wp_padded(wp_shape_size(&c->fft->shape)) + (wrap ? 0 : wp_padded(size));
    c->op = (wp_operator){.rows = size,
                          .columns = size,
                          .work = filtering + 2 * c->fft->bins,
                          .forward = forward,
                          .adjoint = adjoint,
                          .transpose = transpose,
                          .normal = wrap ? normal : NULL,
                          .diagonal = diagonal,
                          .power = power,
                          .transfer = wrap ? own_transfer : NULL,
                          .circulant = wrap,
                          .flat_gain = wrap ? sum_of(kernel) : 0};
    return wp_scope_ok(scope) ? &c->op : NULL;
}
