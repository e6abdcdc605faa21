/* What the steps of estimation work on: the frames' spectra, and tables of what is smooth in frequency. */
#pragma once

#include "instrument/microscope/fourier.h"
#include "instrument/microscope/illumination/illumination.h"

enum { WP_RINGS = 64, WP_PER_CYCLE = 64, WP_HALF_TABLE = 48, WP_TABLE = 2 * WP_HALF_TABLE + 1 };
#define WP_RINGS_PER_CYCLE ((float)M_SQRT2 * (WP_RINGS - 1))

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
    float *frequencies[2], *radii; /* in cycles per pixel: along y, along x, and in a plane */
    double unit;                   /* of the data, in which all else here is */
    double means[WP_MAX_FRAMES], darkest;
    wp_transfer transfers[WP_FRINGE_KERNELS];
    float notch; /* the frequency below which wp_notch is under 1 */
} wp_stack;

/* The frames that a wave lights, less the widefield image that other frames give. */
typedef struct {
    size_t count, frames[WP_MAX_FRAMES];
    float complex *widefield, *residuals;
    wp_profile of_widefield, of_residuals;
} wp_group;

bool wp_stack_init(wp_scope *scope, int threads, const wp_frames *frames, wp_stack *stack);
bool wp_transfer_init(wp_scope *scope, const wp_stack *stack, const wp_kernel *kernel, wp_transfer *transfer);
bool wp_profile_init(wp_scope *scope, const wp_stack *stack, const float complex *spectra, size_t count,
                     wp_profile *profile);

static inline float complex wp_transfer_at(const wp_transfer *t, size_t z, float y, float x) {
    const float row = y * WP_PER_CYCLE + WP_HALF_TABLE, column = x * WP_PER_CYCLE + WP_HALF_TABLE;
    if (!(row >= 0 && column >= 0 && row < WP_TABLE - 1 && column < WP_TABLE - 1))
        return 0;
    const float complex *near = t->values + (z * WP_TABLE + (size_t)(int)row) * WP_TABLE + (int)column;
    const float down = row - (float)(int)row, across = column - (float)(int)column;
    const float complex upper = near[0] + across * (near[1] - near[0]),
                        lower = near[WP_TABLE] + across * (near[WP_TABLE + 1] - near[WP_TABLE]);
    return upper + down * (lower - upper);
}

static inline float wp_profile_at(const wp_profile *p, size_t z, float radius) {
    const float ring = wp_min(radius * WP_RINGS_PER_CYCLE, WP_RINGS - 1);
    const float *near = p->rings + z * (WP_RINGS + 1) + (int)ring;
    return near[0] + (ring - (float)(int)ring) * (near[1] - near[0]);
}

/* `lit` tells for each frame whether it is in the group, and `reference` its weight in the widefield. */
bool wp_group_init(wp_scope *scope, const wp_stack *stack, const double *brightness, const bool *lit,
                   const double *reference, wp_group *group);

/* The group of `count` frames from `first` on, against their own mean. */
bool wp_group_alone(wp_scope *scope, const wp_stack *stack, const double *brightness, size_t first, size_t count,
                    wp_group *group);

/* A smooth step from 0 at zero frequency to 1: haze and uneven light spoil the lowest frequencies. */
static inline float wp_notch(const wp_stack *stack, float radius) {
    const float share = wp_min(radius / stack->notch, 1);
    return share * share * share * share;
}
