#include "instrument/microscope/illumination/phases.h"

enum { CIRCLE_STEPS = 200, STEP_TRIALS = 3600 };

double wp_mean_size(const double complex *values, size_t count) {
    double sum = 0;
    for (size_t i = 0; i < count; i++)
        sum += cabs(values[i]) / (double)count;
    return sum;
}

/* Measured against their own mean, contrasts have lost a common part. With it back they lie on a circle about 0. */
void wp_restore_common_part(double complex *contrasts, size_t count) {
    for (int step = 0; step < CIRCLE_STEPS; step++) {
        const double radius = wp_mean_size(contrasts, count);
        double complex move = 0;
        for (size_t i = 0; i < count; i++)
            move += (radius * cexp(I * carg(contrasts[i])) - contrasts[i]) / (double)count;
        for (size_t i = 0; i < count; i++)
            contrasts[i] += move;
    }
}

/* Waves that share their frames disturb each other's measurement. Even steps, where they fit within the error, leave
 * two numbers to find for each wave, and on those the others have no hold. */
bool wp_prefer_even_steps(double complex *contrasts, size_t count, double error) {
    double complex best = 0, best_step = 1;
    for (int trial = 0; trial < STEP_TRIALS; trial++) {
        const double complex step = cexp(2 * M_PI * I * trial / STEP_TRIALS);
        double complex first = 0;
        for (size_t i = count; i-- > 0;)
            first = first * conj(step) + contrasts[i] / (double)count;
        best_step = cabs(first) > cabs(best) ? step : best_step;
        best = cabs(first) > cabs(best) ? first : best;
    }
    double missed = 0;
    for (size_t i = 0; i < count; i++)
        missed += pow(cabs(contrasts[i] - best * cpow(best_step, (double)i)), 2) / (double)count;
    const bool even = missed < 9 * error * error;
    for (size_t i = 0; even && i < count; i++)
        contrasts[i] = best * cpow(best_step, (double)i);
    return even;
}

static void project_out(const double *direction, size_t n, double *vector) {
    double along = 0, length = 1e-12;
    for (size_t i = 0; i < n; i++) {
        along += direction[i] * vector[i];
        length += direction[i] * direction[i];
    }
    for (size_t i = 0; i < n; i++)
        vector[i] -= along / length * direction[i];
}

static bool find_even_sum(const wp_illumination *light, size_t orientation, size_t phases, double *weights) {
    const double *brightness = light->brightness + orientation * phases;
    double fringes[4][WP_MAX_FRAMES], gain = 0;
    size_t count = 0;
    memcpy(weights, brightness, phases * sizeof *weights);
    for (size_t i = 0; i < 2 * light->wave_count && count < WP_COUNT(fringes); i++) {
        if (light->orientation[i / 2] != orientation)
            continue;
        for (size_t phase = 0; phase < phases; phase++) {
            const double complex contrast = light->contrast[orientation * phases + phase][i / 2];
            fringes[count][phase] = brightness[phase] * (i % 2 ? cimag(contrast) : creal(contrast));
        }
        for (size_t earlier = 0; earlier < count; earlier++)
            project_out(fringes[earlier], phases, fringes[count]);
        project_out(fringes[count++], phases, weights);
    }
    for (size_t phase = 0; phase < phases; phase++)
        gain += weights[phase] * brightness[phase];
    for (size_t phase = 0; phase < phases; phase++)
        weights[phase] /= gain;
    return gain > 0.1 * (double)phases;
}

bool wp_even_sums(const wp_acquisition *a, const wp_illumination *light, double *weights) {
    bool found = a->scheme == WP_STRIPES && a->orientations > 1;
    for (size_t orientation = 0; found && orientation < a->orientations; orientation++)
        found = find_even_sum(light, orientation, a->phases, weights + orientation * a->phases);
    return found;
}
