/* The keys of a law with hidden labels. Scales and shapes are flat in their logarithms, rates and weights are flat,
 * and a mean has a Cauchy prior as wide as the data. */
#include "law/scalar.h"
#include "sample/labels.h"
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

static bool is_moved(const wp_chain *chain, int key) {
    return key != WP_NO_KEY && wp_prior_parameters(chain)[key].standing == WP_MOVED;
}

/* Per unit of a mean, and of any other key's logarithm. */
static double keys_energy(wp_chain *chain, const wp_class_sums *sums) {
    const wp_labels *l = chain->hidden;
    const wp_term *term = &l->problem.terms[1];
    const wp_parameter *parameters = wp_prior_parameters(chain);
    const double *keys = wp_prior_keys(chain);
    for (int key = 0, count = (int)wp_law_key_count(term->law); key < count; key++)
        if (is_moved(chain, key) && !(keys[key] >= parameters[key].least && keys[key] <= parameters[key].most))
            return INFINITY;
    const wp_site_law law = wp_labels_law(chain);
    double energy = wp_hidden_energy(l->hidden, &law, sums, !term->independent);
    for (size_t k = 0; k < l->hidden->classes; k++)
        energy += log1p(pow(law.classes[l->hidden->sparse + k].mean / l->problem.data_size, 2));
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
    return keys_energy(line->chain, ((const wp_labels *)line->chain->hidden)->sums);
}

static void draw_key(wp_chain *chain, int key, int inverse, bool additive, double width) {
    if (!is_moved(chain, key))
        return;
    const double *keys = wp_prior_keys(chain);
    key_line line = {chain, key, WP_NO_KEY, additive, keys[key], 0};
    if (is_moved(chain, inverse)) {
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
        if (is_moved(chain, l->hidden->keys[k][WP_KEY_WEIGHT])) {
            share += keys[l->hidden->keys[k][WP_KEY_WEIGHT]];
            sum += gammas[k] = wp_next_gamma(1 + l->sums[l->hidden->sparse + k].count, &draws);
        }
    for (size_t k = 0; k < l->hidden->classes; k++)
        if (gammas[k] > 0)
            keys[l->hidden->keys[k][WP_KEY_WEIGHT]] = share * gammas[k] / sum;
}

/* The classes take their turns at random, so that no move depends on their numbers and renumbering them is exact. */
static void shuffle(wp_chain *chain, size_t order[WP_MAX_CLASSES]) {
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
    shuffle(chain, order);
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

/* Where the data can't tell a class's values apart, they only echo its mean and scale, and drawing each given the
 * other crawls. So both go through one map v -> v + step (level + gain v), with step = offset for a shift, and
 * exp(offset) - 1 for a stretch. Each kind is a group, so slice sampling along it is exact. */
typedef struct {
    wp_chain *chain;
    size_t label;
    const int *key;
    bool stretches;
    double level, mean, scale;
} carrier;

static double step_of(const carrier *c, double offset) {
    return c->stretches ? expm1(offset) : offset;
}

/* Sets the keys, and returns their and the values' energy less the logarithm of the map's Jacobian. */
static double carried_prior(const carrier *c, double offset, wp_class_sums sums[WP_MAX_LABELS]) {
    const wp_labels *l = c->chain->hidden;
    const double step = step_of(c, offset), shift = step * c->level, growth = c->stretches ? offset : 0;
    const double gain = exp(growth);
    const bool moves_mean = is_moved(c->chain, c->key[WP_KEY_MEAN]);
    if (moves_mean)
        wp_prior_keys(c->chain)[c->key[WP_KEY_MEAN]] = gain * c->mean + shift;
    if (c->stretches)
        wp_prior_keys(c->chain)[c->key[WP_KEY_SCALE]] = gain * c->scale;
    const wp_class_sums s = l->sums[c->label];
    memmove(sums, l->sums, sizeof l->sums);
    sums[c->label] = (wp_class_sums){s.count, gain * s.sum + s.count * shift,
                                     gain * gain * s.squares + shift * (2 * gain * s.sum + s.count * shift),
                                     s.logs + s.count * growth};
    /* A stretch about the mean itself leaves the mean's own measure alone. */
    const bool stretches_mean = moves_mean && c->level != -c->mean;
    return keys_energy(c->chain, sums) - growth * (s.count + stretches_mean);
}

static double carried_energy(void *context, double offset) {
    const carrier *c = context;
    const wp_labels *l = c->chain->hidden;
    const wp_stream *stream = &c->chain->stream;
    wp_class_sums sums[WP_MAX_LABELS];
    double energy = carried_prior(c, offset, sums);
    wp_combine(stream, l->problem.model.op->rows, 1, l->rows[0], step_of(c, offset), l->rows[1], l->rows[2]);
    for (size_t j = 0; j < l->problem.term_count; j++)
        if (l->problem.terms[j].role != WP_ROLE_PRIOR) {
            const wp_pointwise job = wp_term_job(&c->chain->space, j, WP_ENERGY);
            energy += stream->backend->pointwise(stream, &job, job.part_size, l->rows[2]);
        }
    return energy;
}

static double velocity(const carrier *c, double value) {
    return c->level + (c->stretches ? value : 0);
}

/* Puts the values' velocity in `staging`, and finds the offsets that keep them in bounds. */
static void aim(const carrier *c, double range[2]) {
    wp_labels *l = c->chain->hidden;
    range[0] = c->stretches ? -1 : -INFINITY;
    range[1] = INFINITY;
    const bool bounded = isfinite(l->law.low) || isfinite(l->law.high);
    for (size_t i = 0; i < l->count; i++) {
        const double v = l->labels[i] == c->label ? velocity(c, l->values[i]) : 0;
        l->staging[i] = (float)v;
        if (bounded && v != 0) {
            range[0] = fmax(range[0], ((v > 0 ? l->law.low : l->law.high) - l->values[i]) / v);
            range[1] = fmin(range[1], ((v > 0 ? l->law.high : l->law.low) - l->values[i]) / v);
        }
    }
    for (int side = 0; c->stretches && side < 2; side++)
        range[side] = log1p(range[side]);
}

/* rows[0] holds A x. */
static void carry(carrier c) {
    wp_chain *chain = c.chain;
    wp_labels *l = chain->hidden;
    const wp_stream *stream = &chain->stream;
    const wp_operator *op = l->problem.model.op;
    float *direction = chain->scratch[0];
    double range[2], *width = &l->widths[c.stretches ? WP_KEY_SCALE : WP_KEY_MEAN];
    aim(&c, range);
    stream->backend->upload(stream, chain->scratch[1], l->staging, l->count * sizeof *l->staging);
    wp_fill(stream, l->problem.size, 0, direction);
    l->problem.terms[1].op->adjoint(l->problem.terms[1].op, stream, chain->scratch[1], direction, chain->space.work);
    op->forward(op, stream, direction, l->rows[1], chain->space.work);

    const double offset = wp_slice(carried_energy, &c, *width, range[0], range[1], &chain->random);
    const double step = step_of(&c, offset);
    if (chain->ensemble->phase != WP_SAMPLE)
        *width = fmin(fmax(0.9 * *width, 8 * fabs(offset)), 8);
    carried_prior(&c, offset, l->sums);
    l->law = wp_labels_law(chain);
    for (size_t i = 0; i < l->count; i++)
        if (l->labels[i] == c.label)
            l->values[i] += step * velocity(&c, l->values[i]);
    wp_add(stream, op->rows, step, l->rows[1], l->rows[0]);
    wp_add(stream, l->problem.size, step, direction, chain->x);
}

static carrier carrier_of(wp_chain *chain, size_t k, bool stretches) {
    const wp_labels *l = chain->hidden;
    const wp_class *c = &l->law.classes[l->hidden->sparse + k];
    return (carrier){chain,   l->hidden->sparse + k, l->hidden->keys[k], stretches, stretches ? -c->mean : 1, c->mean,
                     c->scale};
}

bool wp_classes_carry(wp_chain *chain) {
    wp_labels *l = chain->hidden;
    const wp_operator *op = l->problem.model.op;
    size_t order[WP_MAX_CLASSES] = {0};
    bool any = false;
    for (size_t k = 0; k < l->hidden->classes; k++)
        any |= is_moved(chain, l->hidden->keys[k][WP_KEY_MEAN]) || is_moved(chain, l->hidden->keys[k][WP_KEY_SCALE]);
    if (!any || (!l->on_unknown && wp_problem_bounded(&l->problem)))
        return false;
    op->forward(op, &chain->stream, chain->x, l->rows[0], chain->space.work);
    shuffle(chain, order);
    for (const size_t *k = order; k < order + l->hidden->classes; k++) {
        const int *key = l->hidden->keys[*k];
        if (l->sums[l->hidden->sparse + *k].count == 0)
            continue;
        if (is_moved(chain, key[WP_KEY_MEAN]))
            carry(carrier_of(chain, *k, false));
        carrier stretch = carrier_of(chain, *k, true);
        /* A class that leans on the lower bound has no room to stretch, except away from it. */
        if (is_moved(chain, key[WP_KEY_MEAN]) && isfinite(l->law.low) && chain->sweep % 2)
            stretch.level = -l->law.low;
        if (is_moved(chain, key[WP_KEY_SCALE]))
            carry(stretch);
    }
    return true;
}

static bool alike(wp_chain *chain, const int *first, const int *second) {
    const double *keys = wp_prior_keys(chain);
    for (wp_key_role role = 0; role < WP_KEY_ROLES; role++) {
        const bool moved = is_moved(chain, first[role]);
        if (moved != is_moved(chain, second[role]) ||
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
                if (is_moved(chain, hidden->keys[a][role])) {
                    const double value = keys[hidden->keys[a][role]];
                    keys[hidden->keys[a][role]] = keys[hidden->keys[b][role]];
                    keys[hidden->keys[b][role]] = value;
                }
            for (size_t i = 0; i < l->count; i++)
                l->labels[i] = l->labels[i] == first ? second : l->labels[i] == second ? first : l->labels[i];
            l->law = wp_labels_law(chain);
        }
}
