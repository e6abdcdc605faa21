#include "backend/basis.h"
#include "backend/cpu/kernels/kernels.h"

typedef struct {
    const wp_wavelet_step *step;
    bool inverse;
    float *x, *work;
} step_job;

/* These treat `width` adjacent lines at once, whose successive values lie `stride` apart. */

WP_ELEMENT void analyse(const wp_wavelet_step *step, size_t stride, size_t width, const float *restrict x,
                        float *restrict y) {
    for (int band = 0; band < 2; band++) {
        const float *taps = step->taps[band], a = taps[0], b = taps[1], c = taps[2], d = taps[3];
        const float *from = x + WP_WAVELET_MOMENTS * stride;
        float *to = y + step->first_row[band] * stride;
        for (size_t k = 0, pairs = step->pairs; k < pairs; k++)
            for (size_t j = 0; j < width; j++)
                to[k * stride + j] = a * from[2 * k * stride + j] + b * from[(2 * k + 1) * stride + j] +
                                     c * from[(2 * k + 2) * stride + j] + d * from[(2 * k + 3) * stride + j];
    }
    for (const wp_wavelet_end *end = step->ends; end < step->ends + step->end_count; end++) {
        float *to = y + end->row * stride;
        memset(to, 0, width * sizeof *to);
        for (size_t t = 0; t < end->count; t++)
            for (size_t j = 0; j < width; j++)
                to[j] += end->weights[t] * x[(end->first + t) * stride + j];
    }
}

WP_ELEMENT void synthesise(const wp_wavelet_step *step, size_t stride, size_t width, const float *restrict y,
                           float *restrict x) {
    for (size_t i = 0, n = step->box[step->axis]; i < n; i++)
        for (size_t j = 0; j < width; j++)
            x[i * stride + j] = 0;
    for (size_t t = 0; t < WP_WAVELET_TAPS && step->pairs; t += 2) {
        const float a = step->taps[0][t], b = step->taps[0][t + 1], c = step->taps[1][t], d = step->taps[1][t + 1];
        const float *coarse = y + step->first_row[0] * stride, *detail = y + step->first_row[1] * stride;
        float *to = x + (WP_WAVELET_MOMENTS + t) * stride;
        for (size_t k = 0, pairs = step->pairs; k < pairs; k++)
            for (size_t j = 0; j < width; j++) {
                to[2 * k * stride + j] += a * coarse[k * stride + j] + c * detail[k * stride + j];
                to[(2 * k + 1) * stride + j] += b * coarse[k * stride + j] + d * detail[k * stride + j];
            }
    }
    for (const wp_wavelet_end *end = step->ends; end < step->ends + step->end_count; end++)
        for (size_t t = 0; t < end->count; t++)
            for (size_t j = 0; j < width; j++)
                x[(end->first + t) * stride + j] += end->weights[t] * y[end->row * stride + j];
}

WP_ELEMENT void transform(const step_job *job, size_t start, size_t stride, size_t width) {
    float *x = job->x + start, *work = job->work + start;
    if (job->inverse)
        synthesise(job->step, stride, width, x, work);
    else
        analyse(job->step, stride, width, x, work);
    for (size_t i = 0, n = job->step->box[job->step->axis]; i < n; i++)
        for (size_t j = 0; j < width; j++)
            x[i * stride + j] = work[i * stride + j];
}

static double last_axis_body(const void *context, size_t begin, size_t end) {
    const step_job *job = context;
    const size_t *whole = job->step->whole, *box = job->step->box;
    for (size_t line = begin; line < end; line++)
        transform(job, (line / box[1] * whole[1] + line % box[1]) * whole[2], 1, 1);
    return 0;
}

static size_t strip_count(const wp_wavelet_step *step) {
    return (step->box[2] + WP_RUN - 1) / WP_RUN;
}

static double other_axis_body(const void *context, size_t begin, size_t end) {
    const step_job *job = context;
    const wp_wavelet_step *step = job->step;
    const size_t strides[2] = {step->whole[1] * step->whole[2], step->whole[2]}, strips = strip_count(step);
    for (size_t item = begin; item < end; item++) {
        const size_t first = item % strips * WP_RUN;
        transform(job, item / strips * strides[1 - step->axis] + first, strides[step->axis],
                  wp_min_size(WP_RUN, step->box[2] - first));
    }
    return 0;
}

static void wavelet(const wp_stream *stream, const wp_wavelet_step *step, bool inverse, float *x, float *work) {
    const size_t *box = step->box;
    const size_t items = step->axis == 2 ? box[0] * box[1] : box[1 - step->axis] * strip_count(step);
    wp_sum_blocks(stream, items, 3 * box[0] * box[1] * box[2] / items,
                  step->axis == 2 ? last_axis_body : other_axis_body, &(step_job){step, inverse, x, work});
}

const struct wp_basis_kernels WP_CPU(basis) = {wavelet};
