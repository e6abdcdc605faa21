/* Quantiles from a small histogram of standardised draws z. Bins are even in asinh z, so they are fine where the
 * interval's ends usually lie, and still reach far tails when the guessed spread was wrong. */
#pragma once

#include "element/math.h"

#define WP_BIN_WIDTH 0.22F

WP_ELEMENT int32_t wp_bin_of(int bins, float z) {
    float size = wp_min(fabsf(z), 1e6F), stretched = wp_log(size + sqrtf(size * size + 1));
    float place = (z < 0 ? -stretched : stretched) / WP_BIN_WIDTH + (float)bins / 2;
    return (int32_t)wp_min(wp_max(place, 0), (float)bins - 1);
}

WP_ELEMENT float wp_bin_edge(int bins, int bin) {
    float rise = wp_exp(((float)bin - (float)bins / 2) * WP_BIN_WIDTH);
    return (rise - 1 / rise) / 2;
}

/* Tukey's lambda approximation to the normal quantile, up to a factor. It is only interpolated in. */
WP_ELEMENT float wp_probit(float share) {
    return wp_power(share, 0.14F) - wp_power(1 - share, 0.14F);
}

/* Interpolates the distribution function on the normal scale, where a Gaussian's is straight. The least and the
 * greatest draw stand in for the outer edges, at their expected ranks. */
WP_ELEMENT float wp_histogram_quantile(int bins, const float *counts, float least, float greatest, float share) {
    float total = 0, below = 0;
    for (int bin = 0; bin < bins; bin++)
        total += counts[bin];
    int bin = 0;
    while (bin < bins - 1 && below + counts[bin] < share * total)
        below += counts[bin++];
    const float above = below + counts[bin];
    const float left = below > 0 ? wp_bin_edge(bins, bin) : least;
    const float right = above < total ? wp_bin_edge(bins, bin + 1) : greatest;
    /* The next draw falls below the k-th of n with probability k / (n + 1). */
    float from = wp_max(below + 0.5F, 1) / (total + 1), to = wp_min(above + 0.5F, total) / (total + 1);
    /* A crowded outer bin is a pile against a bound, not a tail. */
    if (!((below == 0 || above == total) && counts[bin] > 0.08F * total)) {
        from = wp_probit(from);
        to = wp_probit(to);
        share = wp_probit(share);
    }
    const float place = to > from ? (share - from) / (to - from) : 0.5F;
    return left + (right - left) * wp_min(wp_max(place, 0), 1);
}
