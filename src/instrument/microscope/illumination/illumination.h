/* SIM patterns as plane waves, estimated from the frames themselves. Frame f is lit by
 *
 *     brightness_f (1 + sum over waves w of Re(contrast_fw exp(2 pi i k_w . r))),
 *
 * where r is in data pixels from the middle of the first. */
#pragma once

#include "instrument/microscope/frames/acquisition.h"

enum { WP_MAX_WAVES = 2 * WP_MAX_ORIENTATIONS };

typedef struct {
    size_t wave_count;
    wp_wave waves[WP_MAX_WAVES]; /* by orientation, and a coarse one before its second harmonic */
    size_t orientation[WP_MAX_WAVES];
    double depth[WP_MAX_WAVES];
    double complex contrast[WP_MAX_FRAMES][WP_MAX_WAVES]; /* of size `depth`, or 0 where the wave is off */
    double brightness[WP_MAX_FRAMES];                     /* with mean 1 */
    double offset;                                        /* the level in the data that the patterns don't modulate */
    double blur, halo; /* in data pixels: a Gaussian and a Cauchy width by which the PSF is wider than was computed */
    double halo_share; /* of the slope of their loss at half the cut-off */
    double cutoff;     /* of the detection, in cycles per data pixel */
    double noise;      /* the deviation of a datum, from the frequencies past that */
    double mismatch;   /* between the orientations, over the noise, if the correction takes it out; else 0 */
    double stray;      /* the depth of the strongest stray fringes that the correction takes out */
    double drift;      /* of the background between frames, over the light, that the correction takes out */
} wp_illumination;

static inline bool wp_has_harmonic(const wp_illumination *light, size_t wave) {
    return wave + 1 < light->wave_count && light->orientation[wave + 1] == light->orientation[wave];
}

typedef struct {
    const wp_acquisition *acquisition;
    const float *data; /* the sections; NaN where not measured */
    float *correction; /* zeros like `data`, which get what to add to them */
    size_t height, width, zoom;
    bool offset_known; /* to be 0 */
    bool ideal;        /* the PSF is that of a perfect lens, and so may be too sharp */
    bool as_recorded;  /* the data get no correction */

    /* On the unknown's grid, with the pixel's box. A volume's coarse waves use the second, which `modulate` makes from
     * their frequency. */
    wp_kernel *kernels;
    bool (*modulate)(void *context, double frequency);
    void *context;
} wp_frames;

/* With `calibrated`, `light` comes in holding waves, whose phases are measured afresh where the frames show them well.
 * Else the waves are searched for, and frames without fringes are refused. The frames' kernels may be replaced. */
bool wp_estimate_illumination(wp_scope *scope, const wp_stream *stream, const wp_frames *frames, bool calibrated,
                              wp_illumination *light);
