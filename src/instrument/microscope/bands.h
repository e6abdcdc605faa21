/* The steps of pattern estimation. A wave of frequency k puts a copy of the scene's spectrum, shifted by k, into each
 * frame that it lights. Where the copy overlaps the unshifted spectrum the two can be compared, which finds k even if
 * the fringes themselves are too fine to be seen. */
#pragma once

#include "instrument/microscope/fourier.h"
#include "instrument/microscope/illumination.h"

enum { WP_RINGS = 64 };

/* A kernel's transfer function, tabulated across y and x at each of the stack's frequencies along z. */
typedef struct {
    float complex *values;
    double cutoff;  /* in cycles per data pixel */
    double typical; /* its size at half of that */
} wp_transfer;

/* Mean power in rings about the z axis, at each frequency along it. White noise has its variance everywhere. */
typedef struct {
    float *rings;
    double noise;
} wp_profile;

typedef struct {
    const wp_frames *frames;
    wp_fourier fourier;
    float *images;          /* of each frame: less its mean, tapered, and scaled to the data's largest */
    float complex *spectra; /* of those */
    float *taper[2];
    double unit; /* of the data, in which all else here is */
    double means[WP_MAX_FRAMES], darkest;
    wp_transfer transfers[WP_FRINGE_KERNELS];
    double notch; /* the frequency below which wp_notch is under 1 */
} wp_stack;

/* The frames that a wave lights, less the widefield image that other frames give. */
typedef struct {
    size_t count, frames[WP_MAX_FRAMES];
    float complex *widefield, *residuals;
    wp_profile of_widefield, of_residuals;
} wp_group;

bool wp_stack_init(wp_scope *scope, int threads, const wp_frames *frames, wp_stack *stack);
bool wp_transfer_init(wp_scope *scope, const wp_stack *stack, const wp_kernel *kernel, wp_transfer *transfer);
float complex wp_transfer_at(const wp_transfer *transfer, size_t z, double y, double x);
bool wp_profile_init(wp_scope *scope, const wp_stack *stack, const float complex *spectra, size_t count,
                     wp_profile *profile);
float wp_profile_at(const wp_profile *profile, size_t z, double radius);

/* `lit` tells for each frame whether it is in the group, and `reference` its weight in the widefield. */
bool wp_group_init(wp_scope *scope, const wp_stack *stack, const double *brightness, const bool *lit,
                   const double *reference, wp_group *group);

/* How much better each shift matches than those about it, on a grid of twice the frame's lengths. */
typedef struct {
    size_t n[2];
    float *scores;
    double threshold; /* that noise does not reach */
} wp_matches;

bool wp_match_shifts(wp_scope *scope, const wp_stack *stack, const wp_fourier *doubled, const wp_fourier *flat,
                     const wp_group *group, wp_matches *matches);
/* The best score, within two bins of `near` unless that is NULL. Its peak is taken off the map. */
double wp_take_match(wp_matches *matches, const double *near, double k[2]);

typedef struct {
    double complex amplitudes[WP_MAX_FRAMES]; /* per frame of the group, where the widefield has brightness 1 */
    double error;                             /* of each */
    double bending; /* how much larger they are from place to place than over the whole frame */
    double lean;    /* the mean of |q|^2 - |q - k|^2 over the frequencies that counted */
} wp_wave_fit;

typedef enum {
    WP_FIT_ALL,
    WP_FIT_CARRIER,       /* k is first moved to where the match is best */
    WP_FIT_ROUGH_CARRIER, /* the same, where that may be a few bins away */
    WP_FIT_INNER,         /* only where |q| < |q - k| */
    WP_FIT_OUTER          /* only the rest */
} wp_fit_kind;

/* Regresses the group's frames on the shifted widefield. */
bool wp_fit_wave(wp_error *error, const wp_stack *stack, const wp_group *group, wp_fit_kind kind, wp_wave *wave,
                 wp_wave_fit *fit);

/* Weights that make each orientation's frames add up to brightness 1 and no fringes. False if there are none. */
bool wp_even_sums(const wp_acquisition *acquisition, const wp_illumination *light, double *weights);

/* Evidence on the variance of the blur that the kernel still lacks, in data pixels: it is weighted / weight, with the
 * variance 1 / weight. */
typedef struct {
    double weighted, weight;
} wp_softening;

bool wp_weigh_softening(wp_error *error, const wp_stack *stack, const wp_group *group, const wp_illumination *light,
                        size_t wave, wp_softening *sum);
/* Blurs along y and x by a Gaussian, whose deviation is in the kernel's samples. */
bool wp_soften(wp_scope *scope, const wp_kernel *ideal, double deviation, wp_kernel *kernel);

/* Sets the frames' correction and the light's mismatch. The light's offset is in the data's units by now. */
bool wp_level_orientations(wp_scope *scope, const wp_stack *stack, wp_illumination *light);

/* Adds to that correction, and sets the light's drift. */
bool wp_level_drift(wp_error *error, const wp_stack *stack, wp_illumination *light);

/* A smooth step from 0 at zero frequency to 1: haze and uneven light spoil the lowest frequencies. */
static inline double wp_notch(const wp_stack *stack, double radius) {
    const double share = fmin(radius / stack->notch, 1);
    return share * share * share * share;
}
