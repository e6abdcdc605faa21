#include "optimise/quadratic.h"

/* Conjugate gradient's own residual drifts from the true one, so each pass gains only so much and starts afresh. */
static const double GAIN_PER_PASS = 1e-3;
static const double ACCURACY = 2e-6;

wp_cg_report wp_solve_quadratic(wp_gaussian *gaussian, size_t max_steps, float *x, float *work) {
    const wp_stream *stream = gaussian->space->stream;
    const wp_linear_system system = wp_gaussian_system(gaussian);
    const size_t n = system.size;
    float *residual = work, *change = work + wp_padded(n);
    wp_cg_report total = {0};
    for (double last = INFINITY; !total.converged && total.steps < max_steps;) {
        wp_gaussian_residual(gaussian, x, NULL, residual);
        wp_fill(stream, n, 0, change);
        const wp_cg_limits limits = {0, GAIN_PER_PASS, max_steps - total.steps};
        const wp_cg_report pass =
            wp_conjugate_gradient(stream, &system, limits, residual, change, work + 2 * wp_padded(n));
        wp_add(stream, n, 1, change, x);
        total.steps += pass.steps;
        if (!pass.converged)
            break;
        /* Once the changes stop shrinking they are rounding errors. Else the next would shrink as this one did. */
        const double size = sqrt(wp_dot(stream, n, change, change) / wp_dot(stream, n, x, x));
        total.converged = !(size < last / 2) || size * fmax(isfinite(last) ? size / last : 1, 0.01) < ACCURACY;
        last = size;
    }
    return total;
}
