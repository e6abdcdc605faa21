/* Real orientations don't see quite the same scene: their light is uneven in different ways, and dyes answer to its
 * polarisation. Left in the data, those differences would pass for noise, and the result would be smoothed to match.
 * So each orientation's unmodulated image is moved towards their mean, until what is left is as large as the noise.
 * The modulated parts, which hold the fine detail, are not touched. */
#include "instrument/microscope/illumination/corrections/corrections.h"
#include "instrument/microscope/illumination/phases.h"

/* In power, over the noise's. */
static const double LEAST_EXCESS = 2;

/* A frame's share in how far an orientation's even sum lies from the mean of them all. */
static double share(const wp_acquisition *a, const double *weights, size_t orientation, size_t frame) {
    return weights[frame] * ((frame / a->phases == orientation) - 1 / (double)a->orientations);
}

/* Scales each ring down to the noise. Returns the power before, over the noise's. */
static double shrink_to_noise(const wp_stack *s, const wp_profile *profile, float complex *differences) {
    const size_t *n = s->fourier.n;
    double sum = 0;
    for (size_t z = 0, i = 0; z < n[0]; z++)
        for (size_t j = 0; j < n[1] * n[2]; j++, i++) {
            const float excess = wp_profile_at(profile, z, s->radii[j]) / ((float)profile->noise + 1e-14F);
            const float kept = 1 / sqrtf(wp_max(excess, 1));
            for (size_t orientation = 0; orientation < s->frames->acquisition->orientations; orientation++)
                differences[orientation * s->fourier.size + i] *= kept;
            sum += excess;
        }
    return sum / (double)s->fourier.size;
}

static void correct(const wp_stack *s, const wp_illumination *light, const double *weights, size_t orientation,
                    float *move) {
    const wp_frames *frames = s->frames;
    const wp_acquisition *a = frames->acquisition;
    const size_t area = frames->height * frames->width;
    for (size_t i = 0; i < a->frames * a->planes; i++) {
        const float part = (float)share(a, weights, orientation, a->sections[i].frame), offset = (float)light->offset;
        for (size_t j = 0; j < area; j++)
            move[a->sections[i].plane * area + j] -= part * (frames->data[i * area + j] - offset);
    }
    for (size_t i = 0; i < a->frames * a->planes; i++) {
        const wp_section section = a->sections[i];
        for (size_t j = 0; j < area && section.frame / a->phases == orientation; j++)
            if (!isnan(move[section.plane * area + j]))
                frames->correction[i * area + j] =
                    (float)light->brightness[section.frame] * move[section.plane * area + j];
    }
}

bool wp_correct_orientations(wp_scope *scope, const wp_stack *s, wp_illumination *light) {
    const wp_acquisition *a = s->frames->acquisition;
    const size_t size = s->fourier.size;
    double weights[WP_MAX_FRAMES] = {0};
    light->mismatch = 0;
    if (!wp_even_sums(a, light, weights))
        return true;
    float complex *differences = WP_NEW(scope, float complex, a->orientations *size);
    float *move = WP_NEW(scope, float, size);
    for (size_t i = 0; differences && i < a->orientations * a->frames; i++)
        wp_add(&s->fourier.host, 2 * size, share(a, weights, i / a->frames, i % a->frames),
               (const float *)(s->spectra + i % a->frames * size), (float *)(differences + i / a->frames * size));
    wp_profile profile;
    if (!differences || !move || !wp_profile_init(scope, s, differences, a->orientations, &profile))
        return false;
    const double excess = shrink_to_noise(s, &profile, differences);
    for (size_t orientation = 0; excess > LEAST_EXCESS && orientation < a->orientations; orientation++) {
        wp_fourier_inverse(&s->fourier, differences + orientation * size, move, NULL);
        wp_scale(&s->fourier.host, size, s->unit, move, move);
        correct(s, light, weights, orientation, move);
        light->mismatch = sqrt(excess);
    }
    return true;
}
