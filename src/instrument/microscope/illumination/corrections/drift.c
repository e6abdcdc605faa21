/* A background that drifts from frame to frame looks like the scene's detail at the carrier's frequency, and would come
 * back as stripes. Real detail there is about as strong as the detail near it. So where the frames' differences have
 * more power at the lowest frequencies than just above, they are scaled down to that. */
#include "instrument/microscope/illumination/corrections/corrections.h"

/* In cut-offs: where drift ends. */
static const double DRIFT_REACH = 0.15;
/* In power, over that at the reach. */
static const double LEAST_EXCESS = 1.5;
/* Over this share of the light, it is the moire of a periodic sample. */
static const double MOST_DRIFT = 0.05;

/* Leaves in each residual only what is to be taken off. Returns the mean square of that. */
static double isolate_drift(const wp_stack *s, wp_group *g) {
    const size_t *n = s->fourier.n, size = s->fourier.size;
    const float reach = (float)(DRIFT_REACH * s->transfers[0].cutoff);
    double sum = 0;
    for (size_t z = 0, i = 0; z < n[0]; z++) {
        const double usual = wp_profile_at(&g->of_residuals, z, reach);
        for (size_t j = 0; j < n[1] * n[2]; j++, i++) {
            const double excess = s->radii[j] < reach ? wp_profile_at(&g->of_residuals, z, s->radii[j]) / usual : 1;
            const float share = excess > LEAST_EXCESS ? (float)(1 - 1 / sqrt(excess)) : 0;
            for (size_t frame = 0; frame < g->count; frame++)
                sum += wp_squared(g->residuals[frame * size + i] *= share);
        }
    }
    return sum / ((double)g->count * (double)size * (double)size);
}

bool wp_correct_drift(wp_scope *scope, const wp_stack *s, wp_illumination *light, size_t first, size_t count) {
    const wp_acquisition *a = s->frames->acquisition;
    const size_t area = s->frames->height * s->frames->width;
    wp_group group;
    float *drift = WP_NEW(scope, float, s->fourier.size);
    if (!drift || !wp_group_alone(scope, s, light->brightness, first, count, &group))
        return false;
    const double share = sqrt(isolate_drift(s, &group)) / (s->means[first] - light->offset / s->unit);
    for (size_t i = 0; share > 0 && share < MOST_DRIFT && i < count; i++) {
        wp_fourier_inverse(&s->fourier, group.residuals + i * s->fourier.size, drift, NULL);
        for (size_t section = 0; section < a->frames * a->planes; section++)
            if (a->sections[section].frame == first + i)
                wp_add(&s->fourier.host, area, -s->unit, drift + a->sections[section].plane * area,
                       s->frames->correction + section * area);
        light->drift = fmax(light->drift, share);
    }
    return true;
}
