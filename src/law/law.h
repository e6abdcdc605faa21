/* The named laws: densities exp(-phi(t)) for t = value / scale. A law is its keys, its traits, and the potential
 * that its keys select; the traits decide which moves can sample it. */
#pragma once

#include "base/settings.h"
#include "element/potential.h"

enum { WP_LAW_KEYS = 20 };

typedef enum {
    WP_LAW_GAUSSIAN = 1 << 0,
    WP_LAW_WEIGHTS = 1 << 1,   /* Gaussian given one hidden weight per row */
    WP_LAW_LOCATIONS = 1 << 2, /* Gaussian given one hidden location per row, and the weight if any */
    WP_LAW_EVEN = 1 << 3,      /* peaks at 0 and falls evenly, so it can act on a norm, or on noise */
    WP_LAW_NO_SLOPE = 1 << 4,  /* phi' is not known */
    WP_LAW_NOISE = 1 << 5,     /* may be the noise, although it is not even */
    WP_LAW_NOISE_ONLY = 1 << 6,
    WP_LAW_POSITIVE = 1 << 7,  /* lives on t > 0 */
    WP_LAW_BELOW_ONE = 1 << 8, /* and on t < 1 */
    WP_LAW_COUNTS = 1 << 9,    /* is of counts, so its first key is a gain and no scale */
    WP_LAW_HIDDEN = 1 << 10    /* has hidden labels, and a move of its own in place of a potential */
} wp_law_trait;

typedef struct {
    const char *name;
    double fallback;  /* NAN: learned unless given */
    double low, high; /* what may be given */
    /* What may be learned, under a prior that is flat in the logarithm. Zeros: it can't be. */
    double least, most;
    int dimension; /* 1 for a value in the term's units, whose ranges are then relative to the data's size */
} wp_law_key;

typedef struct wp_law {
    const char *name;
    unsigned traits;
    wp_law_key keys[WP_LAW_KEYS]; /* the scale comes first, unless classes have their own; the noise calls it sigma */
    wp_potential (*potential)(const double *keys);
    const wp_user_mixture *user;
    const struct wp_hidden_law *hidden; /* law/hidden.h */
} wp_law;

#define WP_SCALE_KEY \
    { "scale", NAN, 1e-9, 1e12, 1e-6, 1e3, 1 }

/* Each family's laws end with a nameless one. */
extern const wp_law wp_continuous_laws[], wp_hidden_laws[];

/* The built-in laws in turn, then NULL. */
const wp_law *wp_law_at(size_t index);

/* Looks among the job's own mixtures too. NULL, with no error, if there is no such law. */
const wp_law *wp_law_find(wp_scope *scope, const wp_settings *settings, const char *name);

size_t wp_law_key_count(const wp_law *law);
/* Whether it is Gaussian noise whose further keys set a variance that grows with the signal. */
static inline bool wp_law_is_camera(const wp_law *law) {
    return law->traits & WP_LAW_GAUSSIAN && wp_law_key_count(law) > 1;
}

wp_potential wp_law_potential(const wp_law *law, const double *keys);

/* What follows from the potential alone. */
bool wp_potential_convex(const wp_potential *potential);
/* p if phi(c t) = c^p phi(t), else 0. */
double wp_potential_degree(const wp_potential *potential);
/* p if the density falls like |t|^-p, else infinity. */
double wp_potential_tail(const wp_potential *potential);
/* phi(t), on the host. */
double wp_potential_value(const wp_potential *potential, double t);
/* The logarithm of the integral of exp(-phi) over `dimension` values that act through their norm. */
double wp_potential_log_mass(const wp_potential *potential, int dimension);
