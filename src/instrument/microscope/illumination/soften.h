/* Widening a PSF that was computed for a perfect lens, until it fits the frames. */
#pragma once

#include "instrument/microscope/illumination/stack.h"

/* Evidence on a number: it is weighted / weight, with the variance 1 / weight. */
typedef struct {
    double weighted, weight;
} wp_weighted_mean;

/* Adds evidence on the loss that the kernel still lacks: its slope, in the logarithm, at half the cut-off. */
bool wp_weigh_softening(wp_error *error, const wp_stack *stack, const wp_group *group, const wp_illumination *light,
                        size_t wave, wp_weighted_mean *sum);

/* The same for how much more of that slope is the halo's, and not the blur's. Its weight has no scale. */
void wp_weigh_halo(const wp_stack *stack, const wp_profile *of_differences, const wp_wave *wave, wp_weighted_mean *sum);

/* Multiplies the transfer along y and x by exp(-2 (pi deviation q)^2 - 2 pi halo q), with lengths in its samples. */
bool wp_soften(wp_scope *scope, const wp_kernel *ideal, double deviation, double halo, wp_kernel *kernel);
