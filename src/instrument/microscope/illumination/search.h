/* Finding the carriers, to the nearest bin. */
#pragma once

#include "instrument/microscope/illumination/stack.h"

/* How much better each shift matches than those about it, on a grid of twice the frame's lengths. */
typedef struct {
    size_t n[2];
    float *scores;
    double threshold; /* that noise does not reach */
} wp_matches;

/* The mean of the logarithm about each bin of a plane of powers: a level that a peak hardly raises. */
void wp_mean_logarithm(const wp_stream *host, const size_t n[2], const float *powers, float *scratch, float *levels);

/* Over that level, for the differences between `count` frames. The power of noise is gamma-distributed, and the more
 * frames add to it the shorter is its tail. */
static inline double wp_spike_threshold(size_t count) {
    return 4 + 32 / fmax((double)count - 1, 1);
}

/* `doubled` transforms a volume of twice the lengths along y and x, and `flat` one of its planes. */
bool wp_match_shifts(wp_scope *scope, const wp_stack *stack, const wp_fourier *doubled, const wp_fourier *flat,
                     const wp_group *group, wp_matches *matches);

typedef struct {
    double score, k[2];
} wp_match;

wp_match wp_best_match(const wp_matches *matches);

/* Within two bins of k or its opposite, or within `slack` times its size if that is more. */
wp_match wp_best_match_near(const wp_matches *matches, const double k[2], double slack);

/* Takes a peak off the map. */
void wp_clear_match(wp_matches *matches, const double k[2]);
