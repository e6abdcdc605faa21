/* A real lens passes less of the high frequencies than the ideal one. Unheeded, that makes the fringes seem faint and
 * the fine detail too strong. A wave tells how much less: it shows each frequency of the scene through the lens at two
 * places, q and q - k, and with the right transfer function its depth is the same whichever is the higher. The loss is
 * taken as a further Gaussian blur. */
#include "instrument/microscope/bands.h"

bool wp_weigh_softening(wp_error *error, const wp_stack *stack, const wp_group *group, const wp_illumination *light,
                        size_t w, wp_softening *sum) {
    double depth[2], lean[2], variance = 0;
    for (int side = 0; side < 2; side++) {
        wp_wave wave = light->waves[w];
        wp_wave_fit fit;
        if (!wp_fit_wave(error, stack, group, side ? WP_FIT_OUTER : WP_FIT_INNER, &wave, &fit))
            return false;
        depth[side] = 0;
        for (size_t i = 0; i < group->count; i++)
            depth[side] +=
                creal(fit.amplitudes[i] * cexp(-I * carg(light->contrast[group->frames[i]][w]))) / (double)group->count;
        const double spread = fit.error / sqrt(2 * (double)group->count);
        depth[side] = fmax(depth[side], spread);
        variance += pow(spread / depth[side], 2);
        lean[side] = fit.lean;
    }
    const double lever = 2 * M_PI * M_PI * (lean[1] - lean[0]);
    if (variance > 0 && isfinite(variance + lever)) {
        sum->weight += lever * lever / variance;
        sum->weighted += lever * log(depth[0] / depth[1]) / variance;
    }
    return true;
}

/* Along an axis of `n` values `stride` apart. */
static void blur_axis(const float *taps, size_t n, size_t stride, size_t size, const float *in, float *out) {
    for (size_t i = 0; i < size; i++) {
        const size_t at = i / stride % n;
        out[i] = taps[0] * in[i];
        for (size_t lag = 1; lag < n && taps[lag] > 1e-6F; lag++)
            out[i] += taps[lag] * ((lag <= at ? in[i - lag * stride] : 0) + (at + lag < n ? in[i + lag * stride] : 0));
    }
}

bool wp_soften(wp_scope *scope, const wp_kernel *ideal, double deviation, wp_kernel *kernel) {
    const size_t size = wp_shape_size(&ideal->shape), *n = ideal->shape.n + ideal->shape.rank - 2;
    float *values = WP_NEW(scope, float, 2 * size), *taps = WP_NEW(scope, float, n[0] + n[1]);
    if (!values || !taps)
        return false;
    for (size_t lag = 0; lag < n[0] + n[1]; lag++)
        taps[lag] = lag ? (float)exp(-pow((double)lag / deviation, 2) / 2) : 1;
    blur_axis(taps, n[1], 1, size, ideal->values, values + size);
    blur_axis(taps, n[0], n[1], size, values + size, values);
    const wp_stream host = {wp_cpu_backend(0), 1, NULL};
    wp_scale(&host, size, wp_sum(&host, size, ideal->values) / wp_sum(&host, size, values), values, values);
    *kernel = *ideal;
    kernel->values = values;
    return true;
}
