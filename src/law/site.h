/* The law of one value as a mixture of classes, and draws from it given what the data say of that value alone. All of
 * this runs on the host, in double. */
#pragma once

#include "element/random.h"
#include "law/law.h"

enum { WP_MAX_CLASSES = 6, WP_MAX_LABELS = WP_MAX_CLASSES + 1 };

/* With t = x / scale. */
typedef enum {
    WP_CLASS_POINT,  /* x = mean */
    WP_CLASS_NORMAL, /* cut to the bounds, and scaled to sum to 1 there */
    WP_CLASS_GAMMA,  /* |t|^power is a Gamma variable of this shape */
    WP_CLASS_BETA    /* t^(shape - 1) (1 - t)^(power - 1) */
} wp_class_form;

typedef struct {
    wp_class_form form;
    double weight, mean, scale, shape, power;
    bool two_sided;                  /* else a Gamma class is positive */
    double log_weight, log_constant; /* from wp_site_law_finish */
} wp_class;

/* A label is an index into `classes`. Those that are no points share one form. */
typedef struct {
    size_t count;
    wp_class classes[WP_MAX_LABELS];
    double low, high;
    double slab_weight, slab_mean, slab_variance; /* of the classes that are no points, before the bounds */
} wp_site_law;

/* The likelihood exp(slope x - curvature x^2 / 2). */
typedef struct {
    double slope, curvature;
} wp_evidence;

/* Call this after setting the classes and the bounds. */
void wp_site_law_finish(wp_site_law *law);

/* The one class of a potential in the power or the beta form. */
wp_site_law wp_site_law_of(const wp_potential *potential, double scale, double low, double high);

/* The logarithm of the weight times the density, for a class that is no point. */
double wp_class_log_density(const wp_class *c, double x);

/* A label given the value. `bonus` is added to the logarithms of the weights. */
uint8_t wp_site_label(const wp_site_law *law, const double *bonus, double x, wp_draws *draws);

/* Moves a value and its label, keeping their conditional law. For points and normals this is a fresh draw, and only
 * they take a `bonus`. */
void wp_site_draw(const wp_site_law *law, const double *bonus, wp_evidence evidence, double *x, uint8_t *label,
                  wp_draws *draws);
