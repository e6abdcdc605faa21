/* The projector's speed on one thread, in nanoseconds per voxel and view, for each instruction set. */
#include <stdio.h>
#include <time.h>

#include "operator/radon.h"

enum { REPEATS = 7 };

static double cpu_seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static bool time_beam(wp_scope *scope, const wp_stream *stream, wp_beam beam) {
    double *angles = WP_NEW(scope, double, beam.views);
    for (size_t i = 0; angles && i < beam.views; i++)
        angles[i] = M_PI * (double)i / (double)beam.views;
    beam.angles = angles;
    const wp_operator *op = angles ? wp_radon_new(scope, stream, &beam) : NULL;
    if (!op)
        return false;
    float *x = wp_array_new(scope, stream, op->columns), *y = wp_array_new(scope, stream, op->rows);
    float *work = wp_array_new(scope, stream, op->work);
    double best[2] = {INFINITY, INFINITY};
    for (int i = 0; i < 2 * REPEATS && wp_scope_ok(scope); i++) {
        const double start = cpu_seconds();
        if (i % 2)
            op->adjoint(op, stream, y, x, work);
        else
            op->forward(op, stream, x, y, work);
        best[i % 2] = fmin(best[i % 2], cpu_seconds() - start);
    }
    const double scale = 1e9 / (double)(op->columns * beam.views);
    printf("%-13s %-8s %4zu voxels %4zu cells: forward %.3f, adjoint %.3f\n", stream->backend->name,
           isfinite(beam.source) ? "fan" : "parallel", beam.size, beam.cells, scale * best[0], scale * best[1]);
    return wp_scope_ok(scope);
}

int main(void) {
    const wp_beam beams[] = {{512, 255.5, 90, 512, NULL, 255.5, 1, INFINITY},
                             {512, 255.5, 90, 512, NULL, 255.5, 1, 1500},
                             {256, 127.5, 180, 560, NULL, 279.5, 0.5, 1400}};
    wp_error error = {0};
    for (size_t isa = 0; wp_cpu_backend(isa); isa++)
        for (size_t i = 0; i < WP_COUNT(beams) && error.status == WP_OK; i++) {
            wp_scope scope = wp_scope_open(&error);
            if (!time_beam(&scope, &(wp_stream){wp_cpu_backend(isa), 1, NULL}, beams[i]))
                fprintf(stderr, "%s\n", error.message);
            wp_scope_close(&scope);
        }
    return error.status != WP_OK;
}
