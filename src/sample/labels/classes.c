/* The keys of a law with hidden labels. Shapes are flat in their logarithms, and rates and weights are flat. Means and
 * scales have Cauchy priors as wide as the data: one that was flat in the logarithm would leave a scale below the
 * noise wandering over decades. */
#include "law/scalar.h"
#include "sample/labels/labels.h"
#include "sample/slice.h"

enum { ROUNDS = 2 };

void wp_classes_sum(wp_labels *l) {
    const bool logs = l->hidden->form == WP_CLASS_GAMMA;
    memset(l->sums, 0, sizeof l->sums);
    for (size_t i = 0; i < l->count; i++) {
        if (l->counted && l->counted[i] == 0)
            continue;
        wp_class_sums *s = &l->sums[l->labels[i]];
        const double x = l->values[i];
        s->count++;
        s->sum += x;
        s->squares += x * x;
        s->logs += logs && x > 0 ? log(x) : 0;
    }
}

double wp_classes_energy(wp_chain *chain, const wp_class_sums *sums) {
    const wp_labels *l = chain->hidden;
    const wp_term *term = &l->problem.terms[1];
    const wp_parameter *parameters = wp_prior_parameters(chain);
    const double *keys = wp_prior_keys(chain);
    for (int key = 0, count = (int)wp_law_key_count(term->law); key < count; key++)
        if (wp_key_is_moved(chain, key) && !(keys[key] >= parameters[key].least && keys[key] <= parameters[key].most))
            return INFINITY;
    const wp_site_law law = wp_labels_law(chain);
    double energy = wp_hidden_energy(l->hidden, &law, sums, !term->independent);
    for (size_t k = 0; k < l->hidden->classes; k++) {
        const wp_class *c = &law.classes[l->hidden->sparse + k];
        const double mean = c->mean / l->problem.data_size, scale = c->scale / l->problem.data_size;
        energy += log((1 + mean * mean) * (scale + 1 / scale));
    }
    return energy - (wp_hidden_law_has_rate(l->hidden) ? log(keys[WP_RATE_KEY]) : 0);
}

/* A line through the keys. */
typedef struct {
    wp_chain *chain;
    int key, inverse; /* `inverse` shrinks as `key` grows, unless it is WP_NO_KEY */
    bool additive;
    double origin, inverse_origin;
} key_line;

static double key_energy(void *context, double offset) {
    const key_line *line = context;
    double *keys = wp_prior_keys(line->chain);
    keys[line->key] = line->additive ? line->origin + offset : line->origin * exp(offset);
    if (line->inverse != WP_NO_KEY)
        keys[line->inverse] = line->inverse_origin * exp(-offset);
    return wp_classes_energy(line->chain, ((const wp_labels *)line->chain->hidden)->sums);
}

static void draw_key(wp_chain *chain, int key, int inverse, bool additive, double width) {
    if (!wp_key_is_moved(chain, key))
        return;
    const double *keys = wp_prior_keys(chain);
    key_line line = {chain, key, WP_NO_KEY, additive, keys[key], 0};
    if (wp_key_is_moved(chain, inverse)) {
        line.inverse = inverse;
        line.inverse_origin = keys[inverse];
    }
    if (wp_slice(key_energy, &line, width, -INFINITY, INFINITY, &chain->random) == 0)
        key_energy(&line, 0);
}

static void draw_weights(wp_chain *chain) {
    const wp_labels *l = chain->hidden;
    double *keys = wp_prior_keys(chain), gammas[WP_MAX_CLASSES] = {0}, share = 0, sum = 0;
    wp_draws draws = wp_draws_start(&chain->random);
    for (size_t k = 0; k < l->hidden->classes; k++)
        if (wp_key_is_moved(chain, l->hidden->keys[k][WP_KEY_WEIGHT])) {
            share += keys[l->hidden->keys[k][WP_KEY_WEIGHT]];
            sum += gammas[k] = wp_next_gamma(1 + l->sums[l->hidden->sparse + k].count, &draws);
        }
    for (size_t k = 0; k < l->hidden->classes; k++)
        if (gammas[k] > 0)
            keys[l->hidden->keys[k][WP_KEY_WEIGHT]] = share * gammas[k] / sum;
}

void wp_classes_shuffle(wp_chain *chain, size_t order[WP_MAX_CLASSES]) {
    wp_draws draws = wp_draws_start(&chain->random);
    for (size_t k = 0; k < ((const wp_labels *)chain->hidden)->hidden->classes; k++) {
        const size_t other = (size_t)(wp_next_uniform(&draws) * (double)(k + 1));
        order[k] = order[other];
        order[other] = k;
    }
}

static void draw_class(wp_chain *chain, size_t k) {
    const wp_labels *l = chain->hidden;
    const int *key = l->hidden->keys[k];
    const double count = l->sums[l->hidden->sparse + k].count, width = 12 / sqrt(1 + count);
    if (count == 0)
        draw_key(chain, key[WP_KEY_MEAN], WP_NO_KEY, true, 20 * l->problem.data_size);
    else if (l->hidden->form == WP_CLASS_NORMAL)
        draw_key(chain, key[WP_KEY_MEAN], WP_NO_KEY, true, width * wp_prior_keys(chain)[key[WP_KEY_SCALE]]);
    draw_key(chain, key[WP_KEY_SCALE], WP_NO_KEY, false, width);
    /* The values pin down a Gamma class's mean far better than its shape. */
    draw_key(chain, key[WP_KEY_SHAPE], key[WP_KEY_SCALE], false, width);
}

void wp_classes_draw(wp_chain *chain) {
    wp_labels *l = chain->hidden;
    size_t order[WP_MAX_CLASSES] = {0};
    wp_classes_sum(l);
    wp_classes_shuffle(chain, order);
    draw_weights(chain);
    for (int round = 0; round < ROUNDS; round++) {
        for (size_t turn = 0; turn < l->hidden->classes; turn++)
            draw_class(chain, order[turn]);
        if (wp_hidden_law_has_rate(l->hidden))
            draw_key(chain, WP_RATE_KEY, WP_NO_KEY, false, 4);
        if (l->hidden->tie == WP_TIE_LINES)
            draw_key(chain, WP_JUMP_KEY, WP_NO_KEY, false, 4);
    }
    l->law = wp_labels_law(chain);
}

static bool alike(wp_chain *chain, const int *first, const int *second) {
    const double *keys = wp_prior_keys(chain);
    for (wp_key_role role = 0; role < WP_KEY_ROLES; role++) {
        const bool moved = wp_key_is_moved(chain, first[role]);
        if (moved != wp_key_is_moved(chain, second[role]) ||
            (!moved && first[role] != second[role] && keys[first[role]] != keys[second[role]]))
            return false;
    }
    return true;
}

static bool out_of_order(const wp_class *a, const wp_class *b) {
    const double first[] = {a->mean, a->scale * a->shape, a->weight},
                 second[] = {b->mean, b->scale * b->shape, b->weight};
    size_t by = 0;
    while (by + 1 < WP_COUNT(first) && first[by] == second[by])
        by++;
    return first[by] > second[by];
}

void wp_classes_order(wp_chain *chain) {
    wp_labels *l = chain->hidden;
    const wp_hidden_law *hidden = l->hidden;
    double *keys = wp_prior_keys(chain);
    for (size_t a = 0; a < hidden->classes; a++)
        for (size_t b = a + 1; b < hidden->classes; b++) {
            const uint8_t first = (uint8_t)(hidden->sparse + a), second = (uint8_t)(hidden->sparse + b);
            if (!out_of_order(&l->law.classes[first], &l->law.classes[second]) ||
                !alike(chain, hidden->keys[a], hidden->keys[b]))
                continue;
            for (wp_key_role role = 0; role < WP_KEY_ROLES; role++)
                if (wp_key_is_moved(chain, hidden->keys[a][role])) {
                    const double value = keys[hidden->keys[a][role]];
                    keys[hidden->keys[a][role]] = keys[hidden->keys[b][role]];
                    keys[hidden->keys[b][role]] = value;
                }
            for (size_t i = 0; i < l->count; i++)
                l->labels[i] = l->labels[i] == first ? second : l->labels[i] == second ? first : l->labels[i];
            l->law = wp_labels_law(chain);
        }
}
