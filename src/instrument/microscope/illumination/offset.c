#include "instrument/microscope/illumination/offset.h"

/* Nearer the cut-off than this, the fringes on an even background say nothing. */
static const double LEAST_TRANSFER = 0.003;

/* The frame's tapered mean of exp(-2 pi i k . r) times the image. */
static double complex fringe_in(const wp_stack *s, size_t frame, const double k[2], double complex *across) {
    const size_t *n = s->fourier.n;
    const float *image = s->images + frame * s->fourier.size;
    double complex sum = 0;
    double weights[2] = {0};
    for (size_t x = 0; x < n[2]; x++) {
        across[x] = cexp(-2 * M_PI * I * k[1] * (double)x);
        weights[1] += s->taper[1][x];
    }
    for (size_t line = 0; line < n[0] * n[1]; line++) {
        double complex part = 0;
        for (size_t x = 0; x < n[2]; x++)
            part += *image++ * across[x];
        sum += part * cexp(-2 * M_PI * I * k[0] * (double)(line % n[1]));
        weights[0] += s->taper[0][line % n[1]];
    }
    return sum / (weights[0] * weights[1]);
}

/* The darkest level is the prior guess, and a limit. */
bool wp_fit_offset(wp_scope *scope, const wp_stack *s, double level, double noise, wp_illumination *light) {
    const size_t frames = s->frames->acquisition->frames;
    double complex *scratch = WP_NEW(scope, double complex, s->fourier.n[2]);
    double weight = noise / (double)s->fourier.size / fmax(s->darkest * s->darkest / 4, 1e-12) + 1e-30;
    double sum = weight * (level - s->darkest);
    for (size_t w = 0; scratch && w < light->wave_count; w++) {
        const double *k = light->waves[w].k;
        const double complex passed =
            wp_transfer_at(&s->transfers[0], 0, (float)k[0], (float)k[1]) / wp_transfer_at(&s->transfers[0], 0, 0, 0);
        for (size_t frame = 0; !light->waves[w].kernel && cabs(passed) > LEAST_TRANSFER && frame < frames; frame++) {
            const double complex expected = light->brightness[frame] * light->contrast[frame][w] * passed / 2;
            sum += expected == 0 ? 0 : creal(conj(expected) * fringe_in(s, frame, k, scratch));
            weight += creal(conj(expected) * expected);
        }
    }
    light->offset = fmin(fmax(level - sum / weight, 0), s->darkest);
    return scratch != NULL;
}
