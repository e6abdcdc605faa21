/* What is known of a wave's contrasts from frame to frame, beyond their measurement. */
#pragma once

#include "instrument/microscope/illumination/illumination.h"

double wp_mean_size(const double complex *values, size_t count);

/* For contrasts that were measured against their own mean. */
void wp_restore_common_part(double complex *contrasts, size_t count);

/* Whether even steps fit within the error; if so they replace the contrasts. */
bool wp_prefer_even_steps(double complex *contrasts, size_t count, double error);

/* Weights that make each orientation's frames add up to brightness 1 and no fringes. False if there are none. */
bool wp_even_sums(const wp_acquisition *acquisition, const wp_illumination *light, double *weights);
