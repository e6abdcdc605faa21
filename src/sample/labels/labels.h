/* A chain's state under a prior that has hidden labels, or that is sampled site by site. Sites are updated in turn,
 * so these moves run on host copies of the arrays, whatever the back end.
 *
 * The chain works on its own copy of the problem, in which the prior's term is the Gaussian that the labels select.
 * That lets the ordinary moves draw x given the labels. */
#pragma once

#include "law/hidden.h"
#include "operator/columns.h"
#include "sample/chain.h"

enum { WP_MAX_GROUP = 10, WP_MOST_CONTOUR_TAPS = 7, WP_MEMO_SIZE = 1 << 12 };

typedef struct {
    uint64_t stamp, sites;
    double value;
} wp_memo;

/* Products by pair of sites. A memo holds for as long as it has the table's stamp. */
typedef struct {
    uint64_t stamp;
    wp_memo memos[WP_MEMO_SIZE];
} wp_memos;

/* The data's terms as one Gaussian in the rows: pull = weights (target - A x). */
typedef struct {
    const wp_columns *columns; /* NULL if there are none to be had */
    wp_stretch *room;          /* for WP_MAX_GROUP columns */
    float *weights, *pull;

    /* Groups overlap, so their columns' products with each other and with the pull are remembered. */
    wp_memos *grams, *slopes;
} wp_sites;

typedef struct {
    const wp_hidden_law *hidden; /* NULL for a law with no labels */
    wp_problem problem;
    bool on_unknown; /* the values are the unknown itself; else the rows of the prior's term */
    bool alone;      /* no other move changes x, so the values keep their double precision */
    bool begun;

    size_t count;
    double *values, *unknown; /* the same array, if the values are on the unknown */
    uint8_t *labels;
    const float *counted; /* 0 for the rows that are incomplete; may be NULL */
    wp_site_law law;
    wp_class_sums sums[WP_MAX_LABELS];
    double widths[2]; /* of the slices that shift and stretch a class */
    wp_sites sites;

    uint32_t *tallies;      /* how often each value had each label, label by label */
    uint8_t *marked;        /* the labels as they were, */
    size_t since_mark;      /* this many sweeps ago */
    const float *roughness; /* the spectrum of the squared gradient, for potts.c; may be NULL */
    float *staging;

    /* The back end's. The first two are the prior's Gaussian, and the rest scratch of the length of the data's rows. */
    float *precision, *offset, *predicted, *change, *spare;
} wp_labels;

static inline double *wp_prior_keys(wp_chain *chain) {
    return chain->space.values + chain->space.problem->terms[1].first_key;
}

static inline const wp_parameter *wp_prior_parameters(const wp_chain *chain) {
    return chain->space.problem->parameters + chain->space.problem->terms[1].first_key;
}

static inline bool wp_key_is_moved(const wp_chain *chain, int key) {
    return key != WP_NO_KEY && wp_prior_parameters(chain)[key].standing == WP_MOVED;
}

/* labels.c */

/* The values and the unknown from the chain's x; and that from the unknown. */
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

/* start.c */

/* Finds values, labels and keys to start from. */
void wp_labels_begin(wp_chain *chain);

/* Sets the keys that are WP_MOVED from the moments of each class's values. */
void wp_classes_match(wp_chain *chain);

/* potts.c */

bool wp_potts_init(wp_scope *scope, wp_chain *chain);

/* Turns a rough x into regions. */
void wp_potts_shape(wp_chain *chain);

/* classes.c */

void wp_classes_sum(wp_labels *labels);

/* Draws the keys that are WP_MOVED, given the values and the labels. */
void wp_classes_draw(wp_chain *chain);

/* Minus the log density of the keys and of values with these sums. It is per unit of a mean, and of any other key's
 * logarithm. */
double wp_classes_energy(wp_chain *chain, const wp_class_sums *sums);

/* The classes take their turns at random, so that no move depends on their numbers and renumbering them is exact. */
void wp_classes_shuffle(wp_chain *chain, size_t order[WP_MAX_CLASSES]);

/* Renumbers classes that are alike in the prior, in order of their means. */
void wp_classes_order(wp_chain *chain);

/* carry.c */

/* Moves each class's mean and scale together with its values. False if there is nothing of the kind to move. */
bool wp_classes_carry(wp_chain *chain);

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

/* Moves of several sites, in spikes.c, simplex.c and contours.c. */

/* Shifts, splits and merges the spikes of a sparse law. */
void wp_spikes_rearrange(wp_chain *chain);

/* Trades between pairs of values, which keeps their total. */
void wp_simplex_sweep(wp_chain *chain);

/* Relabels the differences near each contour together with their values. A value may have WP_MOST_CONTOUR_TAPS. */
void wp_contours_rearrange(wp_chain *chain);
