/* Moves of a few sites at once. Under a blur, one spike can't move or give way without a large misfit on the way,
 * so single-site updates stick. */
#include <stdlib.h>

#include "law/scalar.h"
#include "sample/labels/group.h"

enum { MOST_COMBINATIONS = WP_MAX_LABELS * WP_MAX_LABELS * WP_MAX_LABELS };

/* How many sites are toggled in each of the tries at one site. */
static const size_t TOGGLED[] = {1, 2, 2, 3, 3, 4, 4};

/* A spike's true odds against a zero, over the stand-in's density as the integral leaves it. */
static double correction(const wp_site_law *law, double x) {
    if (x < law->low || x > law->high)
        return -INFINITY;
    return wp_class_log_density(&law->classes[1], x) - law->classes[0].log_weight + log(2 * M_PI) / 2 +
           x * (x / 2 - law->slab_mean) / law->slab_variance;
}

/* Proposes the new set with fresh heights for all of the group's spikes, from a normal stand-in for their law. */
static void try_spikes(wp_labels *l, wp_group *g, unsigned before, unsigned after, wp_draws *draws) {
    const double mean = l->law.slab_mean, precision = 1 / l->law.slab_variance;
    double values[WP_MAX_GROUP] = {0};
    wp_group_measure(l, g);
    double log_ratio = wp_group_integrate(g, after, mean, precision, draws, values) -
                       wp_group_integrate(g, before, mean, precision, NULL, NULL);
    for (size_t a = 0; a < g->count; a++) {
        log_ratio += after >> a & 1 ? correction(&l->law, values[a]) : 0;
        log_ratio -= before >> a & 1 ? correction(&l->law, l->values[g->sites[a]]) : 0;
    }
    if (!isfinite(log_ratio) || log(wp_next_uniform(draws)) >= log_ratio)
        return;
    wp_group_assign(l, g, values);
    for (size_t a = 0; a < g->count; a++)
        l->labels[g->sites[a]] = after >> a & 1;
}

static double decode(const wp_site_law *law, const wp_group *g, size_t state, uint8_t *labels, double *values) {
    double log_odds = 0;
    for (size_t a = 0; a < g->count; a++, state /= law->count) {
        labels[a] = (uint8_t)(state % law->count);
        values[a] = law->classes[labels[a]].mean;
        log_odds += law->classes[labels[a]].log_weight + values[a] * (g->slopes[a] - g->gram[a][a] * values[a] / 2);
        for (size_t b = 0; b < a; b++)
            log_odds -= values[a] * g->gram[a][b] * values[b];
    }
    return log_odds;
}

/* A Gibbs draw among all the group's combinations of levels, except all zeros. */
static void draw_levels(wp_labels *l, wp_group *g, wp_draws *draws) {
    double odds[MOST_COMBINATIONS], values[WP_MAX_GROUP] = {0};
    uint8_t labels[WP_MAX_GROUP] = {0};
    const size_t states = (size_t)lround(pow((double)l->law.count, (double)g->count));
    if (states > MOST_COMBINATIONS)
        return;
    wp_group_measure(l, g);
    for (size_t state = 1; state < states; state++)
        odds[state - 1] = decode(&l->law, g, state, labels, values);
    decode(&l->law, g, 1 + wp_next_choice(odds, states - 1, draws), labels, values);
    wp_group_assign(l, g, values);
    for (size_t a = 0; a < g->count; a++)
        l->labels[g->sites[a]] = labels[a];
}

/* Toggles the site and up to three neighbours, chosen without a look at the state: one is a birth or a death, two a
 * shift, three a split or a merge, four two shifts. Every reason to give up holds for the reverse move too. */
static void try_toggles(wp_labels *l, uint32_t site, const uint32_t *neighbours, size_t count, size_t toggled,
                        wp_draws *draws) {
    wp_group g;
    g.count = 0;
    unsigned before = 0;
    for (size_t a = 0; a < toggled; a++) {
        const uint32_t next = a ? neighbours[wp_near_one(count, draws)] : site;
        if (wp_group_has(&g, next))
            return;
        before |= (unsigned)(l->labels[next] != 0) << a;
        g.sites[g.count++] = next;
    }
    const unsigned all = (1U << toggled) - 1;
    if (l->law.classes[1].form == WP_CLASS_POINT) {
        if (toggled > 1 && before)
            draw_levels(l, &g, draws);
        return;
    }
    if (abs(2 * __builtin_popcount(before) - (int)toggled) > 1)
        return;
    for (size_t k = 0; k < count; k++)
        if (l->labels[neighbours[k]] && !wp_group_has(&g, neighbours[k])) {
            if (g.count == WP_MAX_GROUP)
                return;
            before |= 1U << g.count;
            g.sites[g.count++] = neighbours[k];
        }
    if (before && before != all)
        try_spikes(l, &g, before, before ^ all, draws);
}

void wp_spikes_rearrange(wp_chain *chain) {
    wp_labels *l = chain->hidden;
    const wp_random key = wp_random_next(&chain->random);
    for (uint32_t site = 0; site < l->count; site++) {
        uint32_t neighbours[WP_MAX_NEIGHBOURS];
        const size_t count = wp_column_neighbours(l->sites.columns, site, neighbours);
        bool any = l->labels[site];
        for (size_t k = 0; k < count && !any; k++)
            any = l->labels[neighbours[k]];
        wp_draws draws = {key, site, 0};
        for (size_t try = 0; any && count && try < WP_COUNT(TOGGLED); try++)
            try_toggles(l, site, neighbours, count, TOGGLED[try], &draws);
    }
}
