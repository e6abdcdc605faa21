#include "sample/labels/group.h"

#include "law/scalar.h"

/* Whether the memo already holds the product. If not it is claimed, for the caller to fill in. */
static bool recall(wp_memos *table, uint32_t first, uint32_t second, wp_memo **memo) {
    const uint64_t pair = (uint64_t)wp_min_size(first, second) << 32 | wp_max_size(first, second);
    *memo = &table->memos[(pair * 0x9e3779b97f4a7c15U >> 32) % WP_MEMO_SIZE];
    const bool known = (*memo)->stamp == table->stamp && (*memo)->sites == pair;
    (*memo)->stamp = table->stamp;
    (*memo)->sites = pair;
    return known;
}

void wp_group_measure(const wp_labels *l, wp_group *g) {
    const wp_sites *sites = &l->sites;
    wp_memo *memo;
    for (size_t a = 0; a < g->count; a++) {
        g->columns[a] = wp_sites_column(sites, g->sites[a], a);
        if (!recall(sites->slopes, g->sites[a], g->sites[a], &memo))
            memo->value = wp_sites_evidence(sites, g->columns[a]).slope;
        g->slopes[a] = memo->value;
        for (size_t b = 0; b <= a; b++) {
            if (!recall(sites->grams, g->sites[a], g->sites[b], &memo))
                memo->value = wp_column_product(g->columns[a], sites->weights, g->columns[b]);
            g->gram[a][b] = g->gram[b][a] = memo->value;
        }
    }
    for (size_t a = 0; a < g->count; a++)
        for (size_t b = 0; b < g->count; b++)
            g->slopes[a] += g->gram[a][b] * l->unknown[g->sites[b]];
}

void wp_group_assign(wp_labels *l, const wp_group *g, const double *values) {
    for (size_t a = 0; a < g->count; a++) {
        l->sites.slopes->stamp += values[a] != l->unknown[g->sites[a]];
        wp_sites_step(&l->sites, g->columns[a], values[a] - l->unknown[g->sites[a]]);
        l->unknown[g->sites[a]] = values[a];
    }
}

double wp_group_integrate(const wp_group *g, unsigned set, double mean, double precision, wp_draws *draws,
                          double *values) {
    double factor[WP_MAX_GROUP][WP_MAX_GROUP], whitened[WP_MAX_GROUP], log_mass = 0;
    size_t members[WP_MAX_GROUP], n = 0;
    for (size_t a = 0; a < g->count; a++) {
        if (!(set >> a & 1))
            continue;
        members[n] = a;
        whitened[n] = g->slopes[a] + mean * precision;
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

bool wp_group_has(const wp_group *g, uint32_t site) {
    for (size_t a = 0; a < g->count; a++)
        if (g->sites[a] == site)
            return true;
    return false;
}
