/* Laws with hidden labels. Each value has a label, which names the class that it is drawn from. A law is a row of a
 * table: the classes' form, the keys that each class has, and what ties the labels together. */
#pragma once

#include "law/site.h"

typedef enum { WP_KEY_MEAN, WP_KEY_SCALE, WP_KEY_SHAPE, WP_KEY_WEIGHT, WP_KEY_ROLES } wp_key_role;

typedef enum {
    WP_TIE_NONE,
    WP_TIE_POTTS,  /* neighbours with one label gain exp(coupling) */
    WP_TIE_LINES,  /* the values are differences: small ones, and with probability `rate` jumps */
    WP_TIE_SIMPLEX /* the values sum to `total` */
} wp_tie;

/* Where a law has them. */
enum { WP_NO_KEY = -1, WP_RATE_KEY = 1, WP_COUPLING_KEY = 1, WP_TOTAL_KEY = 1, WP_JUMP_KEY = 2 };

typedef struct wp_hidden_law {
    wp_class_form form;
    bool sparse; /* label 0 means exactly zero, and has the probability 1 - rate; the classes follow */
    wp_tie tie;
    const wp_law_key *class_keys[WP_KEY_ROLES]; /* NULL where the classes have no such key of their own */

    /* From wp_hidden_law_new. */
    size_t classes;
    int keys[WP_MAX_CLASSES][WP_KEY_ROLES];
} wp_hidden_law;

/* The law with its classes' keys numbered and appended: mean1, scale1, mean2, ... `classes` counts only where it is
 * the first key. */
const wp_law *wp_hidden_law_new(wp_scope *scope, const wp_law *law, size_t classes);

static inline size_t wp_label_count(const wp_hidden_law *hidden) {
    return hidden->tie == WP_TIE_LINES ? 2 : hidden->classes + hidden->sparse;
}

static inline bool wp_hidden_law_has_rate(const wp_hidden_law *hidden) {
    return hidden->sparse || hidden->tie == WP_TIE_LINES;
}

/* Whether the values are Gaussian given their labels. */
static inline bool wp_hidden_law_gaussian(const wp_hidden_law *hidden) {
    return hidden->form == WP_CLASS_NORMAL && !hidden->sparse;
}

wp_site_law wp_hidden_site_law(const wp_hidden_law *hidden, const double *keys, double low, double high);

/* Over the values that have one label. */
typedef struct {
    double count, sum, squares, logs;
} wp_class_sums;

/* Minus the logarithm of the density of the values and their labels, as a function of the keys that are drawn with
 * them. `on_ring` is for differences that sum to 0. */
double wp_hidden_energy(const wp_hidden_law *hidden, const wp_site_law *law, const wp_class_sums *sums, bool on_ring);
