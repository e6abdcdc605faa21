/* Values that keep their total can only move in pairs. */
#include "law/scalar.h"
#include "sample/labels/group.h"

/* Given their sum, the first value's share has a beta law. It is proposed from that, and then from the likelihood.
 * `tilt` raises the second value's shape. */
static void trade(wp_labels *l, uint32_t first, uint32_t second, double tilt, wp_draws *draws) {
    if (first == second)
        return;
    wp_group g = {2, .sites = {first, second}};
    wp_group_measure(l, &g);
    double values[2] = {l->values[first], l->values[second]};
    const double sum = values[0] + values[1];
    const double shapes[2] = {l->law.classes[l->labels[first]].shape, l->law.classes[l->labels[second]].shape + tilt};
    const double slope = g.slopes[0] - g.slopes[1] + (g.gram[1][1] - g.gram[0][1]) * sum;
    const double curvature = g.gram[0][0] + g.gram[1][1] - 2 * g.gram[0][1];

    const double gammas[2] = {wp_next_gamma(shapes[0], draws), wp_next_gamma(shapes[1], draws)};
    const double part = sum / (gammas[0] + gammas[1]), proposed = part * gammas[0];
    if (log(wp_next_uniform(draws)) < (proposed - values[0]) * (slope - curvature * (proposed + values[0]) / 2) &&
        proposed > 0 && part * gammas[1] > 0) {
        values[0] = proposed;
        values[1] = part * gammas[1];
    }
    if (curvature * sum * sum > 1) {
        const double x = wp_next_cut_normal(slope / curvature, 1 / sqrt(curvature), 0, sum, draws);
        const double log_ratio = (shapes[0] - 1) * log(x / values[0]) + (shapes[1] - 1) * log((sum - x) / values[1]);
        if (x > 0 && x < sum && log(wp_next_uniform(draws)) < log_ratio) {
            values[0] = x;
            values[1] = sum - x;
        }
    }
    wp_group_assign(l, &g, values);
}

static uint32_t choose_by_size(const wp_labels *l, wp_draws *draws) {
    double rest = l->law.classes[0].scale * wp_next_uniform(draws);
    uint32_t site = 0;
    while (site + 1 < l->count && (rest -= l->values[site]) > 0)
        site++;
    return site;
}

/* Each site trades with a neighbour, and with a banker: a site chosen in proportion to its value, since most are too
 * small to trade with. Given that choice, the banker's density has one more factor of its value. */
void wp_simplex_sweep(wp_chain *chain) {
    wp_labels *l = chain->hidden;
    const wp_random key = wp_random_next(&chain->random), next_key = wp_random_next(&chain->random);
    const size_t term_of_office = 1 + l->count / 64;
    for (uint32_t site = 0, banker = 0; site < l->count; site++) {
        wp_draws draws = {key, site, 0};
        banker = site % term_of_office ? banker : choose_by_size(l, &draws);
        trade(l, site, banker, 1, &draws);
    }
    for (uint32_t site = 0; site < l->count; site++) {
        wp_draws draws = {next_key, site, 0};
        uint32_t neighbours[WP_MAX_NEIGHBOURS];
        const size_t count = wp_column_neighbours(l->sites.columns, site, neighbours);
        if (count)
            trade(l, site, neighbours[wp_near_one(count, &draws)], 0, &draws);
    }
}
