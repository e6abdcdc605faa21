/* Boxes of a grid. */
#include "backend/cpu/kernels/kernels.h"

typedef struct {
    const wp_shape *whole;
    const wp_region *region;
    const size_t *step;
    const float *from;
    float *to;
    bool adding; /* then `to` is the whole */
} box_job;

static double box_body(const void *context, size_t begin, size_t end) {
    const box_job *job = context;
    const int last = job->whole->rank - 1;
    const size_t n = job->region->shape.n[last], step = job->step ? job->step[last] : 1;
    for (size_t line = begin; line < end; line++) {
        size_t start = job->region->start[last], stride = job->whole->n[last], rest = line;
        for (int axis = last - 1; axis >= 0; axis--) {
            size_t index = rest % job->region->shape.n[axis];
            rest /= job->region->shape.n[axis];
            start += (job->region->start[axis] + index * (job->step ? job->step[axis] : 1)) * stride;
            stride *= job->whole->n[axis];
        }
        if (job->adding)
            for (size_t i = 0; i < n; i++)
                job->to[start + i * step] += job->from[line * n + i];
        else
            for (size_t i = 0; i < n; i++)
                job->to[line * n + i] = job->from[start + i * step];
    }
    return 0;
}

static void run_box(const wp_stream *stream, const box_job *job) {
    size_t length = job->region->shape.n[job->whole->rank - 1];
    wp_sum_blocks(stream, wp_shape_size(&job->region->shape) / length, length, box_body, job);
}

void WP_CPU(crop)(const wp_stream *stream, const wp_shape *whole, const wp_region *region, const size_t *step,
                  const float *x, float *part) {
    run_box(stream, &(box_job){whole, region, step, x, part, false});
}

void WP_CPU(add_patch)(const wp_stream *stream, const wp_shape *whole, const wp_region *region, const size_t *step,
                       const float *part, float *x) {
    run_box(stream, &(box_job){whole, region, step, part, x, true});
}
