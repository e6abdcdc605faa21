/* Given the values, a difference's label is all but certain; given the labels, so is where the values jump. A contour
 * can only move, or a staircase become one step, if the labels change with the values around them integrated out. */
#include "sample/labels/group.h"

enum { WINDOW = 9, MOST_ROWS = WINDOW * WP_MOST_CONTOUR_TAPS, STEPS = 6 };

/* The differences that a window's values are part of: each is rest + weights.values. The first `own` are those of
 * the first value. */
typedef struct {
    size_t count, own, rows[MOST_ROWS];
    double weights[MOST_ROWS][WINDOW], rests[MOST_ROWS];
    uint64_t jumps;
} differences;

static void add_member(const wp_labels *l, size_t site, size_t member, differences *d) {
    const wp_stencil *stencil = &l->problem.terms[1].filters->stencil;
    const size_t *n = stencil->n, place[3] = {site / n[2] / n[1], site / n[2] % n[1], site % n[2]};
    for (const wp_tap *tap = stencil->taps; tap < stencil->taps + stencil->tap_count; tap++) {
        size_t row = (size_t)tap->filter, k = 0;
        bool inside = true;
        for (int axis = 0; axis < 3; axis++) {
            const size_t at = place[axis] - (size_t)tap->shift[axis];
            inside &= stencil->wrap || at < n[axis];
            row = row * n[axis] + (at < n[axis] ? at : (at + n[axis]) % n[axis]);
        }
        if (!inside || (l->counted && l->counted[row] == 0))
            continue;
        while (k < d->count && d->rows[k] != row)
            k++;
        if (k == d->count) {
            d->rows[d->count++] = row;
            d->rests[k] = l->values[row];
            d->jumps |= (uint64_t)l->labels[row] << k;
            memset(d->weights[k], 0, sizeof d->weights[k]);
        }
        d->weights[k][member] += tap->weight;
        d->rests[k] -= tap->weight * l->unknown[site];
    }
}

/* The log odds of a set of jumps, and with `draws` the window's values given them. */
static double weigh(const wp_labels *l, wp_group g, const differences *d, uint64_t jumps, wp_draws *draws,
                    double *values) {
    double log_odds = 0;
    for (size_t k = 0; k < d->count; k++) {
        const wp_class *c = &l->law.classes[jumps >> k & 1];
        const double precision = 1 / (c->scale * c->scale), *weights = d->weights[k];
        log_odds += c->log_weight - c->log_constant - precision * d->rests[k] * d->rests[k] / 2;
        for (size_t a = 0; a < g.count; a++) {
            g.slopes[a] -= precision * weights[a] * d->rests[k];
            for (size_t b = 0; weights[a] != 0 && b < g.count; b++)
                g.gram[a][b] += precision * weights[a] * weights[b];
        }
    }
    return log_odds + wp_group_integrate(&g, (1U << g.count) - 1, 0, 0, draws, values);
}

/* One label, two, or all of the first value's, which moves a contour across it. */
static uint64_t choose_toggles(const differences *d, wp_draws *draws) {
    const double kind = wp_next_uniform(draws);
    if (kind < 0.2)
        return ((uint64_t)1 << d->own) - 1;
    const uint64_t one = (uint64_t)1 << wp_near_one(d->count, draws);
    return kind < 0.7 ? one : one | (uint64_t)1 << wp_near_one(d->count, draws);
}

/* The steps are reversible among the labellings that have a jump, so together they are a proposal that only the
 * bounds can refuse. */
static void relabel(wp_labels *l, wp_group *g, const differences *d, wp_draws *draws) {
    wp_group_measure(l, g);
    uint64_t jumps = d->jumps;
    double log_odds = weigh(l, *g, d, jumps, NULL, NULL), values[WP_MAX_GROUP] = {0};
    for (int step = 0; step < STEPS; step++) {
        const uint64_t proposed = jumps ^ choose_toggles(d, draws);
        const double proposed_odds = proposed ? weigh(l, *g, d, proposed, NULL, NULL) : -INFINITY;
        if (log(wp_next_uniform(draws)) < proposed_odds - log_odds) {
            jumps = proposed;
            log_odds = proposed_odds;
        }
    }
    if (jumps == d->jumps || !isfinite(weigh(l, *g, d, jumps, draws, values)))
        return;
    for (size_t a = 0; a < g->count; a++)
        if (values[a] < l->problem.low || values[a] > l->problem.high)
            return;
    wp_group_assign(l, g, values);
    for (size_t k = 0; k < d->count; k++) {
        l->labels[d->rows[k]] = jumps >> k & 1;
        l->values[d->rows[k]] = d->rests[k];
        for (size_t a = 0; a < g->count; a++)
            l->values[d->rows[k]] += d->weights[k][a] * values[a];
    }
}

void wp_contours_rearrange(wp_chain *chain) {
    wp_labels *l = chain->hidden;
    const wp_random key = wp_random_next(&chain->random);
    for (uint32_t site = 0; site < l->problem.grid_size; site++) {
        uint32_t neighbours[WP_MAX_NEIGHBOURS];
        wp_group g;
        differences d;
        g.count = 1 + wp_min_size(wp_column_neighbours(l->sites.columns, site, neighbours), WINDOW - 1);
        d.count = d.own = d.jumps = 0;
        for (size_t a = 0; a < g.count; a++) {
            g.sites[a] = a ? neighbours[a - 1] : site;
            add_member(l, g.sites[a], a, &d);
            d.own = a ? d.own : d.count;
        }
        if (d.jumps)
            relabel(l, &g, &d, &(wp_draws){key, site, 0});
    }
}
