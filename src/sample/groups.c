/* Moves of a few sites at once. Under a blur, one spike can't move or give way without a large misfit on the way,
 * so single-site updates stick. */
#include "law/scalar.h"
#include "sample/labels.h"

enum { MOST_TOGGLED = 3, TRIES = 5 };

/* With the group's values taken out of x, the likelihood is exp(slopes.v - v.gram v / 2). */
typedef struct {
    size_t count;
    uint32_t sites[WP_MAX_GROUP];
    wp_column columns[WP_MAX_GROUP];
    double slopes[WP_MAX_GROUP], gram[WP_MAX_GROUP][WP_MAX_GROUP];
} group;

static void measure(const wp_labels *l, group *g) {
    for (size_t a = 0; a < g->count; a++) {
        g->columns[a] = wp_sites_column(&l->sites, g->sites[a], a);
        const wp_evidence e = wp_sites_evidence(&l->sites, g->columns[a]);
        g->slopes[a] = e.slope;
        g->gram[a][a] = e.curvature;
        for (size_t b = 0; b < a; b++)
            g->gram[a][b] = g->gram[b][a] = wp_column_product(g->columns[a], l->sites.weights, g->columns[b]);
    }
    for (size_t a = 0; a < g->count; a++)
        for (size_t b = 0; b < g->count; b++)
            g->slopes[a] += g->gram[a][b] * l->values[g->sites[b]];
}

static void assign(wp_labels *l, const group *g, const double *values) {
    for (size_t a = 0; a < g->count; a++) {
        wp_sites_step(&l->sites, g->columns[a], values[a] - l->values[g->sites[a]]);
        l->values[g->sites[a]] = values[a];
    }
}

/* The likelihood of spikes at the members in `set`, integrated over a normal stand-in for their law. With `draws`,
 * `values` gets a draw from that posterior. NAN if rounding has spoilt the factorisation. */
static double integrate(const group *g, unsigned set, const wp_site_law *law, wp_draws *draws, double *values) {
    const double precision = 1 / law->slab_variance;
    double factor[WP_MAX_GROUP][WP_MAX_GROUP], whitened[WP_MAX_GROUP], log_mass = 0;
    size_t members[WP_MAX_GROUP], n = 0;
    for (size_t a = 0; a < g->count; a++) {
        if (!(set >> a & 1))
            continue;
        members[n] = a;
        whitened[n] = g->slopes[a] + law->slab_mean * precision;
        for (size_t j = 0; j <= n; j++) {
            double rest = g->gram[a][members[j]] + (j == n ? precision : 0);
            for (size_t k = 0; k < j; k++)
                rest -= factor[n][k] * factor[j][k];
            factor[n][j] = j == n ? sqrt(rest) : rest / factor[j][j];
            whitened[n] = j == n ? whitened[n] / factor[n][n] : whitened[n] - factor[n][j] * whitened[j];
        }
        log_mass += whitened[n] * whitened[n] / 2 - log(factor[n][n]);
        n++;
    }
    for (size_t j = n; draws && j-- > 0;) {
        double rest = whitened[j] + wp_next_normal(draws);
        for (size_t k = j + 1; k < n; k++)
            rest -= factor[k][j] * values[members[k]];
        values[members[j]] = rest / factor[j][j];
    }
    return log_mass;
}

/* A spike's true odds against a zero, over the stand-in's density as `integrate` leaves it. */
static double correction(const wp_site_law *law, double x) {
    if (x < law->low || x > law->high)
        return -INFINITY;
    return wp_class_log_density(&law->classes[1], x) - law->classes[0].log_weight + log(2 * M_PI) / 2 +
           x * (x / 2 - law->slab_mean) / law->slab_variance;
}

/* Proposes the new set with fresh heights for all of the group's spikes. */
static void try_spikes(wp_labels *l, group *g, unsigned before, unsigned after, wp_draws *draws) {
    double values[WP_MAX_GROUP] = {0};
    measure(l, g);
    double log_ratio = integrate(g, after, &l->law, draws, values) - integrate(g, before, &l->law, NULL, NULL);
    for (size_t a = 0; a < g->count; a++) {
        log_ratio += after >> a & 1 ? correction(&l->law, values[a]) : 0;
        log_ratio -= before >> a & 1 ? correction(&l->law, l->values[g->sites[a]]) : 0;
    }
    if (!isfinite(log_ratio) || log(wp_next_uniform(draws)) >= log_ratio)
        return;
    assign(l, g, values);
    for (size_t a = 0; a < g->count; a++)
        l->labels[g->sites[a]] = after >> a & 1;
}

static double decode(const wp_site_law *law, const group *g, size_t state, uint8_t *labels, double *values) {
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
static void draw_levels(wp_labels *l, group *g, wp_draws *draws) {
    double odds[WP_MAX_LABELS * WP_MAX_LABELS * WP_MAX_LABELS], values[WP_MAX_GROUP] = {0};
    uint8_t labels[WP_MAX_GROUP] = {0};
    const size_t states = (size_t)lround(pow((double)l->law.count, (double)g->count));
    measure(l, g);
    for (size_t state = 1; state < states; state++)
        odds[state - 1] = decode(&l->law, g, state, labels, values);
    decode(&l->law, g, 1 + wp_next_choice(odds, states - 1, draws), labels, values);
    assign(l, g, values);
    for (size_t a = 0; a < g->count; a++)
        l->labels[g->sites[a]] = labels[a];
}

static bool has(const group *g, uint32_t site) {
    for (size_t a = 0; a < g->count; a++)
        if (g->sites[a] == site)
            return true;
    return false;
}

static size_t near_one(size_t count, wp_draws *draws) {
    const double u = wp_next_uniform(draws);
    return (size_t)(u * u * (double)count);
}

/* Toggles the site and up to two neighbours, chosen without a look at the state: one is a birth or a death, two a
 * shift, three a split or a merge. Every reason to give up holds for the reverse move too. */
static void try_toggles(wp_labels *l, uint32_t site, const uint32_t *neighbours, size_t count, size_t toggled,
                        wp_draws *draws) {
    group g;
    g.count = 0;
    unsigned before = 0;
    for (size_t a = 0; a < toggled; a++) {
        const uint32_t next = a ? neighbours[near_one(count, draws)] : site;
        if (has(&g, next))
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
    if (toggled > 1 && (before == 0 || before == all))
        return;
    for (size_t k = 0; k < count; k++)
        if (l->labels[neighbours[k]] && !has(&g, neighbours[k])) {
            if (g.count == WP_MAX_GROUP)
                return;
            before |= 1U << g.count;
            g.sites[g.count++] = neighbours[k];
        }
    if (before && before != all)
        try_spikes(l, &g, before, before ^ all, draws);
}

void wp_groups_rearrange(wp_chain *chain) {
    wp_labels *l = chain->hidden;
    const wp_random key = wp_random_next(&chain->random);
    for (uint32_t site = 0; site < l->count; site++) {
        uint32_t neighbours[WP_MAX_NEIGHBOURS];
        const size_t count = wp_column_neighbours(l->sites.columns, site, neighbours);
        bool any = l->labels[site];
        for (size_t k = 0; k < count && !any; k++)
            any = l->labels[neighbours[k]];
        wp_draws draws = {key, site, 0};
        for (size_t try = 0; any && count && try < TRIES; try++)
            try_toggles(l, site, neighbours, count, 1 + (try + 1) * (MOST_TOGGLED - 1) / TRIES, &draws);
    }
}

/* Given their sum, the first value's share has a beta law. It is proposed from that, and then from the likelihood.
 * `tilt` raises the second value's shape. */
static void trade(wp_labels *l, uint32_t first, uint32_t second, double tilt, wp_draws *draws) {
    if (first == second)
        return;
    group g = {2, .sites = {first, second}};
    measure(l, &g);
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
    assign(l, &g, values);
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
void wp_groups_trade(wp_chain *chain) {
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
            trade(l, site, neighbours[near_one(count, &draws)], 0, &draws);
    }
}
