/* A chain's state under a prior that has hidden labels, or that is sampled site by site. Sites are updated in turn,
 * so these moves run on host copies of the arrays, whatever the back end.
 *
 * The chain works on its own copy of the problem, in which the prior's term is the Gaussian that the labels select.
 * That lets the ordinary moves draw x given the labels. */
#pragma once

#include "law/hidden.h"
#include "operator/columns.h"
#include "sample/chain.h"

enum { WP_MAX_GROUP = 10 };

/* The data's terms as one Gaussian in the rows: pull = weights (target - A x). */
typedef struct {
    const wp_columns *columns; /* NULL if there are none to be had */
    wp_stretch *room;          /* for WP_MAX_GROUP columns */
    float *weights, *pull;
} wp_sites;

typedef struct {
    const wp_hidden_law *hidden; /* NULL for a law with no labels */
    wp_problem problem;
    bool on_unknown; /* the values are the unknown itself; else the rows of the prior's term */
    bool alone;      /* no other move changes x, so the values keep their double precision */
    bool begun;

    size_t count;
    double *values; /* if on the unknown, its extra values follow */
    uint8_t *labels;
    const float *counted; /* 0 for the rows that are incomplete; may be NULL */
    wp_site_law law;
    wp_class_sums sums[WP_MAX_LABELS];
    double widths[WP_KEY_ROLES];
    wp_sites sites;

    uint32_t *tallies; /* how often each value had each label, label by label */
    float *staging;
    float *precision, *offset, *rows[3]; /* the back end's */
} wp_labels;

static inline double *wp_prior_keys(wp_chain *chain) {
    return chain->space.values + chain->space.problem->terms[1].first_key;
}

static inline const wp_parameter *wp_prior_parameters(const wp_chain *chain) {
    return chain->space.problem->parameters + chain->space.problem->terms[1].first_key;
}

/* labels.c */

/* The values from the chain's x, and for values on the unknown the reverse. */
void wp_labels_fetch(wp_chain *chain);
void wp_labels_store(wp_chain *chain);

/* The law at the chain's present keys. */
wp_site_law wp_labels_law(wp_chain *chain);

/* Fills in what the neighbours add to each label's log odds at a site, or returns NULL if they add nothing. */
const double *wp_labels_bonus(wp_chain *chain, size_t site, double bonus[WP_MAX_LABELS]);

/* Draws the labels given the values. */
void wp_labels_draw(wp_chain *chain);

/* Hands the Gaussian that the labels select to the other moves. */
void wp_labels_publish(wp_chain *chain);

/* label_start.c */

/* Finds values, labels and keys to start from. */
void wp_labels_begin(wp_chain *chain);

/* classes.c */

void wp_classes_sum(wp_labels *labels);

/* Draws the keys that are WP_MOVED, given the values and the labels. */
void wp_classes_draw(wp_chain *chain);

/* Shifts and stretches each class together with its values. Returns whether any value has moved. */
bool wp_classes_carry(wp_chain *chain);

/* Renumbers classes that are alike in the prior, in order of their means. */
void wp_classes_order(wp_chain *chain);

/* sites.c */

/* Takes the Gaussian from the chain's x, with the noise's hidden variables as they stand. */
void wp_sites_condition(wp_chain *chain);

/* What the data say of a step from a column's present value. */
wp_evidence wp_sites_evidence(const wp_sites *sites, wp_column column);
void wp_sites_step(const wp_sites *sites, wp_column column, double step);

/* The k-th of the columns that are in use at once. */
static inline wp_column wp_sites_column(const wp_sites *sites, size_t site, size_t k) {
    return wp_column_at(sites->columns, site, sites->room + k * wp_columns_room(sites->columns));
}

/* Updates every site and its label, and then groups of sites as the law needs. */
void wp_sites_sweep(wp_chain *chain);

/* groups.c */

/* Shifts, splits and merges the spikes of a sparse law. */
void wp_groups_rearrange(wp_chain *chain);

/* Trades between pairs of values, which keeps their total. */
void wp_groups_trade(wp_chain *chain);
