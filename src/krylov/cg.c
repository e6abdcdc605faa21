#include "krylov/cg.h"

static double precondition(const wp_stream *stream, const wp_linear_system *system, const float *r, float *z) {
    if (system->precondition)
        return system->precondition(system->context, r, z);
    wp_copy(stream, system->size, r, z);
    return wp_dot(stream, system->size, r, r);
}

wp_cg_report wp_conjugate_gradient(const wp_stream *stream, const wp_linear_system *system, wp_cg_limits limits,
                                   float *r, float *u, float *work) {
    const size_t n = system->size;
    float *direction = work, *image = work + wp_padded(n);
    double square = precondition(stream, system, r, direction);
    wp_cg_report report = {.first_norm = sqrt(fmax(square, 0))};
    const double enough = fmax(limits.absolute, limits.relative * report.first_norm);
    while (square > enough * enough && report.steps < limits.max_steps && !wp_monitor_stopped(stream->monitor)) {
        system->apply(system->context, direction, image);
        double curvature = wp_dot(stream, n, direction, image);
        if (!(curvature > 0))
            break;
        stream->backend->advance(stream, n, (float)(square / curvature), direction, image, u, r);
        double next = precondition(stream, system, r, image);
        wp_combine(stream, n, 1, image, next / square, direction, direction);
        square = next;
        report.steps++;
    }
    report.norm = sqrt(fmax(square, 0));
    report.converged = square <= enough * enough;
    return report;
}
