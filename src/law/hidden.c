#include "law/hidden.h"

#include "law/scalar.h"

#define CLASSES \
    { "classes", 2, .low = 2, .high = WP_MAX_CLASSES }
#define RATE \
    { "rate", NAN, 1e-9, 1 - 1e-9, 1e-9, 1 - 1e-9, 0 }
#define HIDDEN(...) .hidden = (&(const wp_hidden_law){__VA_ARGS__})

/* A class's scale stops higher than a term's own, since it is weighed against the other classes' in float. */
static const wp_law_key MEAN = {"mean", NAN, -1e6, 1e6, -1e4, 1e4, 1}, LEVEL = {"level", NAN, -1e6, 1e6, -1e4, 1e4, 1},
                        SCALE = {"scale", NAN, 1e-6, 1e6, 1e-4, 1e3, 1}, SHAPE = {"shape", NAN, 0.05, 1e4, 0.1, 1e3, 0},
                        WEIGHT = {"weight", NAN, 1e-9, 1, 1e-9, 1, 0};

enum { POSITIVE = WP_LAW_HIDDEN | WP_LAW_POSITIVE };

const wp_law wp_hidden_laws[] = {
    {"bernoulli-gaussian", WP_LAW_HIDDEN, {WP_SCALE_KEY, RATE}, HIDDEN(WP_CLASS_NORMAL, .sparse = true)},
    {"bernoulli-gamma",
     POSITIVE,
     {WP_SCALE_KEY, RATE, {"shape", 2, 0.05, 1e4, 0.3, 1e3, 0}},
     HIDDEN(WP_CLASS_GAMMA, .sparse = true)},
    {"bernoulli-multinomial",
     WP_LAW_HIDDEN,
     {{"classes", 2, .low = 1, .high = WP_MAX_CLASSES}, RATE},
     HIDDEN(WP_CLASS_POINT, true, .class_keys = {&LEVEL, NULL, NULL, &WEIGHT})},
    {"gaussian-mixture",
     WP_LAW_HIDDEN,
     {CLASSES},
     HIDDEN(WP_CLASS_NORMAL, .class_keys = {&MEAN, &SCALE, NULL, &WEIGHT})},
    {"gamma-mixture", POSITIVE, {CLASSES}, HIDDEN(WP_CLASS_GAMMA, .class_keys = {NULL, &SCALE, &SHAPE, &WEIGHT})},
    {"dirichlet-mixture",
     POSITIVE,
     {CLASSES, {"total", 1, 1e-9, 1e12, .dimension = 1}},
     HIDDEN(WP_CLASS_GAMMA, .tie = WP_TIE_SIMPLEX, .class_keys = {NULL, NULL, &SHAPE, &WEIGHT})},
    /* The default coupling is shared out between the axes when the term is built. */
    {"potts",
     WP_LAW_HIDDEN,
     {CLASSES, {"coupling", 3, .low = 0, .high = 50}},
     HIDDEN(WP_CLASS_NORMAL, .tie = WP_TIE_POTTS, .class_keys = {&MEAN, &SCALE})},
    {"contours",
     WP_LAW_HIDDEN,
     {WP_SCALE_KEY, RATE, {"jump", NAN, 1, 1e3, 3, 100, 0}},
     HIDDEN(WP_CLASS_NORMAL, .tie = WP_TIE_LINES)},
    {0},
};

static int shared_key(const wp_law *law, wp_key_role role) {
    const char *name = role == WP_KEY_SHAPE ? "shape" : law->hidden->tie == WP_TIE_SIMPLEX ? "total" : "scale";
    for (size_t key = 0; (role == WP_KEY_SCALE || role == WP_KEY_SHAPE) && key < wp_law_key_count(law); key++)
        if (strcmp(law->keys[key].name, name) == 0)
            return (int)key;
    return WP_NO_KEY;
}

const wp_law *wp_hidden_law_new(wp_scope *scope, const wp_law *law, size_t classes) {
    wp_law *own = wp_duplicate(scope, law, sizeof *law);
    wp_hidden_law *hidden = wp_duplicate(scope, law->hidden, sizeof *hidden);
    if (!own || !hidden)
        return NULL;
    own->hidden = hidden;
    hidden->classes = strcmp(law->keys[0].name, "classes") == 0 ? classes : 1;
    size_t count = wp_law_key_count(law);
    for (size_t k = 0; k < hidden->classes; k++)
        for (wp_key_role role = 0; role < WP_KEY_ROLES; role++) {
            const wp_law_key *rule = hidden->class_keys[role];
            hidden->keys[k][role] = rule ? (int)count : shared_key(law, role);
            if (rule) {
                own->keys[count] = *rule;
                own->keys[count++].name = wp_format(scope, "%s%zu", rule->name, k + 1);
            }
        }
    return wp_scope_ok(scope) ? own : NULL;
}

wp_site_law wp_hidden_site_law(const wp_hidden_law *hidden, const double *keys, double low, double high) {
    wp_site_law law = {wp_label_count(hidden), .low = low, .high = high};
    const double rate = wp_hidden_law_has_rate(hidden) ? keys[WP_RATE_KEY] : 1;
    if (hidden->sparse)
        law.classes[0] = (wp_class){WP_CLASS_POINT, .weight = 1 - rate};
    for (size_t k = 0; k < hidden->classes; k++) {
        double values[WP_KEY_ROLES] = {0, 1, 1, 1};
        for (wp_key_role role = 0; role < WP_KEY_ROLES; role++)
            if (hidden->keys[k][role] != WP_NO_KEY)
                values[role] = keys[hidden->keys[k][role]];
        law.classes[hidden->sparse + k] =
            (wp_class){hidden->form,         rate * values[WP_KEY_WEIGHT], values[WP_KEY_MEAN],
                       values[WP_KEY_SCALE], values[WP_KEY_SHAPE],         .power = 1};
    }
    if (hidden->tie == WP_TIE_LINES) {
        law.classes[1] = law.classes[0];
        law.classes[1].scale *= keys[WP_JUMP_KEY];
        law.classes[0].weight = 1 - rate;
    }
    wp_site_law_finish(&law);
    return law;
}

static double class_energy(const wp_class *c, const wp_class_sums *s) {
    const double energy = s->count * (c->log_constant - c->log_weight);
    if (c->form == WP_CLASS_NORMAL)
        return energy + (s->squares + c->mean * (s->count * c->mean - 2 * s->sum)) / (2 * c->scale * c->scale);
    if (c->form == WP_CLASS_GAMMA)
        return energy + s->sum / c->scale - (c->shape - 1) * (s->logs - s->count * log(c->scale));
    return energy;
}

/* The density at 0 of a sum of `count` independent differences: a binomial mixture over the number of jumps. */
static double ring_log_density(const wp_site_law *law, double count) {
    const double small = pow(law->classes[0].scale, 2), large = pow(law->classes[1].scale, 2);
    const double rate = law->classes[1].weight, reach = 8 * sqrt(count * rate * (1 - rate)) + 8;
    const size_t first = (size_t)fmax(count * rate - reach, 0), last = (size_t)fmin(count * rate + reach, count);
    double term = 1, total = 0, sum = 0;
    for (size_t jumps = first; jumps <= last; jumps++) {
        const double k = (double)jumps;
        total += term;
        sum += term / sqrt((count - k) * small + k * large);
        term *= (count - k) / (k + 1) * rate / (1 - rate);
    }
    return log(sum / total);
}

double wp_hidden_energy(const wp_hidden_law *hidden, const wp_site_law *law, const wp_class_sums *sums, bool on_ring) {
    double energy = 0, count = 0, shapes = 0;
    for (size_t k = 0; k < law->count; k++) {
        energy += sums[k].count > 0 ? class_energy(&law->classes[k], &sums[k]) : 0;
        count += sums[k].count;
        shapes += sums[k].count * law->classes[k].shape;
    }
    if (hidden->tie == WP_TIE_SIMPLEX)
        return energy - wp_log_gamma(shapes);
    return on_ring ? energy + ring_log_density(law, count) : energy;
}
