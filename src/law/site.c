#include "law/site.h"

#include <float.h>

#include "law/scalar.h"

static const double LOG_ROOT_TWO_PI = 0.91893853320467274;

static double class_log_constant(const wp_class *c, double low, double high) {
    switch (c->form) {
    case WP_CLASS_NORMAL:
        return log(c->scale) + LOG_ROOT_TWO_PI + wp_cut_normal_log_mass(c->mean, c->scale, low, high);
    case WP_CLASS_GAMMA:
        return log((1 + c->two_sided) * c->scale / c->power) + wp_log_gamma(c->shape);
    case WP_CLASS_BETA:
        return log(c->scale) + wp_log_gamma(c->shape) + wp_log_gamma(c->power) - wp_log_gamma(c->shape + c->power);
    default:
        return 0;
    }
}

/* The mean of x^order, for order 1 or 2. */
static double class_moment(const wp_class *c, int order) {
    if (c->form == WP_CLASS_NORMAL)
        return order == 1 ? c->mean : c->mean * c->mean + c->scale * c->scale;
    double log_moment = wp_log_gamma(c->shape + order / (c->form == WP_CLASS_BETA ? 1 : c->power));
    if (c->form == WP_CLASS_BETA)
        log_moment += wp_log_gamma(c->shape + c->power) - wp_log_gamma(c->shape + c->power + order);
    return order == 1 && c->two_sided ? 0 : pow(c->scale, order) * exp(log_moment - wp_log_gamma(c->shape));
}

void wp_site_law_finish(wp_site_law *law) {
    double moments[3] = {0};
    for (wp_class *c = law->classes; c < law->classes + law->count; c++) {
        c->log_weight = log(c->weight);
        c->log_constant = class_log_constant(c, law->low, law->high);
        for (int order = 0; order < 3 && c->form != WP_CLASS_POINT; order++)
            moments[order] += c->weight * (order ? class_moment(c, order) : 1);
    }
    law->slab_weight = moments[0];
    law->slab_mean = moments[1] / moments[0];
    law->slab_variance = moments[2] / moments[0] - law->slab_mean * law->slab_mean;
}

wp_site_law wp_site_law_of(const wp_potential *p, double scale, double low, double high) {
    wp_site_law law = {1, .low = low, .high = high};
    if (p->form == WP_BETA)
        law.classes[0] = (wp_class){WP_CLASS_BETA, 1, .scale = scale, .shape = p->a + 1, .power = p->b + 1};
    else
        law.classes[0] = (wp_class){WP_CLASS_GAMMA,
                                    1,
                                    .scale = scale * pow(p->c, -1.0 / p->a),
                                    .shape = (p->b + 1.0) / p->a,
                                    .power = p->a,
                                    .two_sided = low < 0};
    wp_site_law_finish(&law);
    return law;
}

double wp_class_log_density(const wp_class *c, double x) {
    const double t = (x - c->mean) / c->scale, level = c->log_weight - c->log_constant;
    if (c->form == WP_CLASS_NORMAL)
        return level - t * t / 2;
    const double log_t = log(fmax(fabs(t), DBL_MIN));
    if (c->form == WP_CLASS_BETA)
        return level + (c->shape - 1) * log_t + (c->power - 1) * log(fmax(1 - t, DBL_EPSILON));
    return level + (c->shape * c->power - 1) * log_t - (c->power == 1 ? fabs(t) : exp(c->power * log_t));
}

uint8_t wp_site_label(const wp_site_law *law, const double *bonus, double x, wp_draws *draws) {
    double odds[WP_MAX_LABELS];
    for (size_t k = 0; k < law->count; k++) {
        const wp_class *c = &law->classes[k];
        odds[k] = c->form == WP_CLASS_POINT ? -INFINITY : wp_class_log_density(c, x) + (bonus ? bonus[k] : 0);
    }
    return (uint8_t)wp_next_choice(odds, law->count, draws);
}

static double log_likelihood(wp_evidence e, double x) {
    return x * (e.slope - e.curvature * x / 2);
}

typedef struct {
    double mean, deviation, log_constant;
} cut_normal;

/* The evidence times a normal law, within the bounds. */
static cut_normal combine(const wp_site_law *law, wp_evidence e, double mean, double variance) {
    const double narrowed = variance / (1 + e.curvature * variance);
    cut_normal n = {(e.slope + mean / variance) * narrowed, sqrt(narrowed), 0};
    n.log_constant =
        log(n.deviation) + LOG_ROOT_TWO_PI + wp_cut_normal_log_mass(n.mean, n.deviation, law->low, law->high);
    return n;
}

static void draw_conjugate(const wp_site_law *law, const double *bonus, wp_evidence e, double *x, uint8_t *label,
                           wp_draws *draws) {
    double odds[WP_MAX_LABELS];
    cut_normal given[WP_MAX_LABELS];
    for (size_t k = 0; k < law->count; k++) {
        const wp_class *c = &law->classes[k];
        if (c->form == WP_CLASS_POINT) {
            given[k] = (cut_normal){.mean = c->mean};
            odds[k] = c->log_weight;
        } else {
            given[k] = combine(law, e, c->mean, c->scale * c->scale);
            odds[k] = wp_class_log_density(c, given[k].mean) + given[k].log_constant;
        }
        odds[k] += log_likelihood(e, given[k].mean) + (bonus ? bonus[k] : 0);
    }
    *label = (uint8_t)wp_next_choice(odds, law->count, draws);
    const cut_normal *n = &given[*label];
    *x = n->deviation > 0 ? wp_next_cut_normal(n->mean, n->deviation, law->low, law->high, draws) : n->mean;
}

static double draw_slab(const wp_site_law *law, wp_draws *draws) {
    double odds[WP_MAX_LABELS];
    for (size_t k = 0; k < law->count; k++)
        odds[k] = law->classes[k].form == WP_CLASS_POINT ? -INFINITY : law->classes[k].log_weight;
    const wp_class *c = &law->classes[wp_next_choice(odds, law->count, draws)];
    const double gamma = wp_next_gamma(c->shape, draws);
    if (c->form == WP_CLASS_BETA)
        return c->scale * gamma / (gamma + wp_next_gamma(c->power, draws));
    return c->scale * pow(gamma, 1 / c->power) * (c->two_sided && wp_next_uniform(draws) < 0.5 ? -1 : 1);
}

static double log_sum(double a, double b) {
    return a == -INFINITY ? b : fmax(a, b) + log1p(exp(-fabs(a - b)));
}

enum { SOURCES = 3 };

/* A candidate's importance weight among all the sources, and each source's density there. */
static double weigh(const wp_site_law *law, const cut_normal normals[SOURCES - 1], wp_evidence e, double x,
                    double densities[SOURCES]) {
    double prior = -INFINITY;
    for (const wp_class *c = law->classes; c < law->classes + law->count; c++)
        prior = c->form == WP_CLASS_POINT ? prior : log_sum(prior, wp_class_log_density(c, x));
    double all = densities[SOURCES - 1] = prior - log(law->slab_weight);
    for (int s = 0; s < SOURCES - 1; s++) {
        const double z = (x - normals[s].mean) / normals[s].deviation;
        all = log_sum(all, densities[s] = -z * z / 2 - normals[s].log_constant);
    }
    return x >= law->low && x <= law->high ? prior + log_likelihood(e, x) - all : -INFINITY;
}

/* Chooses between the points and one candidate from each of three sources: about the likelihood, a normal stand-in
 * for the posterior, and the prior. The present value takes the place of the source that may have made it, which
 * makes this a Gibbs step on a larger space. */
static void draw_by_importance(const wp_site_law *law, wp_evidence e, double *x, uint8_t *label, wp_draws *draws) {
    const cut_normal normals[] = {combine(law, e, law->slab_mean, 1e4 * law->slab_variance),
                                  combine(law, e, law->slab_mean, law->slab_variance)};
    double candidates[SOURCES], odds[SOURCES + WP_MAX_LABELS], densities[SOURCES];
    size_t kept = SOURCES;
    if (law->classes[*label].form != WP_CLASS_POINT) {
        const double weight = weigh(law, normals, e, *x, densities);
        kept = wp_next_choice(densities, SOURCES, draws);
        candidates[kept] = *x;
        odds[kept] = weight;
    }
    for (size_t s = 0; s < SOURCES; s++) {
        if (s == kept)
            continue;
        candidates[s] = s == SOURCES - 1
                            ? draw_slab(law, draws)
                            : wp_next_cut_normal(normals[s].mean, normals[s].deviation, law->low, law->high, draws);
        odds[s] = weigh(law, normals, e, candidates[s], densities);
    }
    for (size_t k = 0; k < law->count; k++) {
        const wp_class *c = &law->classes[k];
        odds[SOURCES + k] = c->form == WP_CLASS_POINT ? c->log_weight + log_likelihood(e, c->mean) : -INFINITY;
    }
    const size_t choice = wp_next_choice(odds, SOURCES + law->count, draws);
    *x = choice < SOURCES ? candidates[choice] : law->classes[choice - SOURCES].mean;
    *label = choice >= SOURCES ? (uint8_t)(choice - SOURCES) : law->count > 1 ? wp_site_label(law, NULL, *x, draws) : 0;
}

void wp_site_draw(const wp_site_law *law, const double *bonus, wp_evidence evidence, double *x, uint8_t *label,
                  wp_draws *draws) {
    if (law->classes[law->count - 1].form <= WP_CLASS_NORMAL)
        draw_conjugate(law, bonus, evidence, x, label, draws);
    else
        draw_by_importance(law, evidence, x, label, draws);
}
