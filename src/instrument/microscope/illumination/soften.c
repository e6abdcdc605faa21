/* A real lens passes less of the high frequencies than the ideal one. Unheeded, that makes the fringes seem faint and
 * the fine detail too strong. A wave tells how much less: it shows each frequency of the scene through the lens at two
 * places, q and q - k, and with the right transfer function its depth is the same whichever is the higher. That gives
 * the slope of the loss, but not whether it is a blur or a halo. The wave's own spectrum does: near zero frequency it
 * holds the scene's detail about the carrier, which is nearly flat, and so it has the transfer function's shape. */
#include "instrument/microscope/illumination/soften.h"

#include "instrument/microscope/illumination/wave_fit.h"
#include "operator/frequencies.h"

enum { RINGS_PER_SPAN = 8 };

/* In cut-offs: two spans of frequency, above any drift and below where the scene's own slope counts. */
static const double SPANS[2][2] = {{0.12, 0.24}, {0.4, 0.55}};

bool wp_weigh_softening(wp_error *error, const wp_stack *stack, const wp_group *group, const wp_illumination *light,
                        size_t w, wp_weighted_mean *sum) {
    const double share = light->halo_share, pivot = stack->transfers[0].cutoff / 2;
    double depth[2], lean[2], variance = 0;
    for (int side = 0; side < 2; side++) {
        wp_wave wave = light->waves[w];
        wp_wave_fit fit;
        if (!wp_fit_wave(error, stack, group, side ? WP_FIT_OUTER : WP_FIT_INNER, NULL, &wave, &fit))
            return false;
        depth[side] = 0;
        for (size_t i = 0; i < group->count; i++)
            depth[side] +=
                creal(fit.amplitudes[i] * cexp(-I * carg(light->contrast[group->frames[i]][w]))) / (double)group->count;
        const double spread = fit.error / sqrt(2 * (double)group->count);
        depth[side] = fmax(depth[side], spread);
        variance += pow(spread / depth[side], 2);
        lean[side] = share * fit.lean[0] + (1 - share) * fit.lean[1] / (2 * pivot);
    }
    const double lever = lean[1] - lean[0];
    if (variance > 0 && isfinite(variance + lever)) {
        sum->weight += lever * lever / variance;
        sum->weighted += lever * log(depth[0] / depth[1]) / variance;
    }
    return true;
}

void wp_weigh_halo(const wp_stack *stack, const wp_profile *of_differences, const wp_wave *wave,
                   wp_weighted_mean *sum) {
    const wp_transfer *transfer = &stack->transfers[0];
    const double pivot = transfer->cutoff / 2, carrier = hypot(wave->k[0], wave->k[1]);
    if (carrier < 1.25 * SPANS[1][1] * transfer->cutoff)
        return;
    double fall = 0, lever = 0, variance = 0;
    for (int i = 0; i < 2 * RINGS_PER_SPAN; i++) {
        const double *span = SPANS[i / RINGS_PER_SPAN], sign = (i < RINGS_PER_SPAN ? 1.0 : -1.0) / RINGS_PER_SPAN;
        const double q =
            transfer->cutoff * (span[0] + (span[1] - span[0]) * (i % RINGS_PER_SPAN + 0.5) / RINGS_PER_SPAN);
        const double power = wp_profile_at(of_differences, 0, (float)q) - of_differences->noise;
        /* The mean round the ring of a scene of filaments, whose power falls as 1 / frequency. */
        const double scene = 1 + pow(q / carrier / 2, 2);
        fall += sign * log(power / scene / wp_squared(wp_transfer_at(transfer, 0, 0, (float)q))) / 2;
        lever -= sign * (q - q * q / (2 * pivot));
        variance += pow(1 + of_differences->noise / power, 2);
    }
    if (isfinite(fall)) {
        sum->weight += lever * lever / variance;
        sum->weighted += lever * fall / variance;
    }
}

static float *loss_new(wp_scope *scope, const wp_stream *host, const wp_fft *fft, double deviation, double halo) {
    const int32_t *down = wp_bin_cycles(scope, host, fft, 0), *across = wp_bin_cycles(scope, host, fft, 1);
    float *gain = WP_NEW(scope, float, fft->bins);
    for (size_t bin = 0; wp_scope_ok(scope) && bin < fft->bins; bin++) {
        const double y = down[bin] / (double)fft->shape.n[0], x = across[bin] / (double)fft->shape.n[1];
        const double turn = 2 * M_PI * sqrt(x * x + y * y);
        gain[bin] = expf((float)(-turn * (halo + deviation * deviation * turn / 2)));
    }
    return gain;
}

bool wp_soften(wp_scope *scope, const wp_kernel *ideal, double deviation, double halo, wp_kernel *kernel) {
    const wp_stream host = {wp_cpu_backend(0), 1, NULL};
    const wp_fft_kernels *transforms = host.backend->fft;
    const size_t size = wp_shape_size(&ideal->shape), *n = ideal->shape.n + ideal->shape.rank - 2;
    const wp_shape padded = {2, {transforms->good_size(2 * n[0], false), transforms->good_size(2 * n[1], true)}};
    const wp_region plane = {.shape = {2, {n[0], n[1]}}};
    wp_scope local = wp_scope_open(scope->error);
    const wp_fft *fft = transforms->plan(&local, &padded, 1);
    const float *gain = fft ? loss_new(&local, &host, fft, deviation, halo) : NULL;
    float *values = WP_NEW(scope, float, size), *image = WP_NEW(&local, float, wp_shape_size(&padded));
    float *work = fft ? WP_NEW(&local, float, fft->work) : NULL;
    for (size_t start = 0; wp_scope_ok(scope) && start < size; start += n[0] * n[1]) {
        wp_fill(&host, wp_shape_size(&padded), 0, image);
        host.backend->add_patch(&host, &padded, &plane, NULL, ideal->values + start, image);
        wp_filter(&host, fft, image, gain, image, work);
        host.backend->crop(&host, &padded, &plane, NULL, image, values + start);
    }
    wp_scope_close(&local);
    if (!wp_scope_ok(scope))
        return false;
    wp_apply(&host, size, WP_MAP_AT_LEAST, values, 0, values);
    wp_scale(&host, size, wp_sum(&host, size, ideal->values) / wp_sum(&host, size, values), values, values);
    *kernel = *ideal;
    kernel->values = values;
    return true;
}
