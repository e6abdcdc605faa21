/* Where the data can't tell a class's values apart, they only echo its mean and scale, and drawing each given the
 * other crawls. These moves change the keys and carry the values along. */
#include "law/scalar.h"
#include "sample/diagnostics.h"
#include "sample/labels/labels.h"
#include "sample/slice.h"

/* A normal class whose mean is this many deviations from a bound no longer feels it. */
static const double CLEARANCE = 5;

/* The map v -> v + step velocity(v), with step = offset for a shift, and exp(offset) - 1 for a stretch. Each kind is
 * a group, so slice sampling along it is exact. */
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
    const bool moves_mean = wp_key_is_moved(c->chain, c->key[WP_KEY_MEAN]);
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
    return wp_classes_energy(c->chain, sums) - growth * (s.count + stretches_mean);
}

/* Of the rows `predicted` + step `change`. */
static double data_energy(wp_chain *chain, double step) {
    const wp_labels *l = chain->hidden;
    const wp_stream *stream = &chain->stream;
    double energy = 0;
    wp_combine(stream, l->problem.model.op->rows, 1, l->predicted, step, l->change, l->spare);
    for (size_t j = 0; j < l->problem.term_count; j++)
        if (l->problem.terms[j].role != WP_ROLE_PRIOR) {
            const wp_pointwise job = wp_term_job(&chain->space, j, WP_ENERGY);
            energy += stream->backend->pointwise(stream, &job, job.part_size, l->spare);
        }
    return energy;
}

static double carried_energy(void *context, double offset) {
    const carrier *c = context;
    wp_class_sums sums[WP_MAX_LABELS];
    return carried_prior(c, offset, sums) + data_energy(c->chain, step_of(c, offset));
}

/* Takes a change in the values from `staging`, and leaves that in x in scratch[0], and that in A x in `change`. */
static void set_direction(wp_chain *chain) {
    const wp_labels *l = chain->hidden;
    const wp_stream *stream = &chain->stream;
    const wp_operator *op = l->problem.model.op;
    stream->backend->upload(stream, chain->scratch[1], l->staging, l->count * sizeof *l->staging);
    wp_fill(stream, l->problem.size, 0, chain->scratch[0]);
    l->problem.terms[1].op->adjoint(l->problem.terms[1].op, stream, chain->scratch[1], chain->scratch[0],
                                    chain->space.work);
    op->forward(op, stream, chain->scratch[0], l->change, chain->space.work);
}

static void advance(wp_chain *chain, double step) {
    wp_labels *l = chain->hidden;
    wp_add(&chain->stream, l->problem.model.op->rows, step, l->change, l->predicted);
    wp_add(&chain->stream, l->problem.size, step, chain->scratch[0], chain->x);
    l->law = wp_labels_law(chain);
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

static void carry(carrier c) {
    wp_chain *chain = c.chain;
    wp_labels *l = chain->hidden;
    double range[2], *width = &l->widths[c.stretches];
    aim(&c, range);
    set_direction(chain);
    const double offset = wp_slice(carried_energy, &c, *width, range[0], range[1], &chain->random);
    const double step = step_of(&c, offset);
    if (chain->ensemble->phase != WP_SAMPLE)
        *width = fmin(fmax(0.9 * *width, 8 * fabs(offset)), 8);
    carried_prior(&c, offset, l->sums);
    for (size_t i = 0; i < l->count; i++)
        if (l->labels[i] == c.label)
            l->values[i] += step * velocity(&c, l->values[i]);
    advance(chain, step);
}

/* How far a cut normal's own mean lies from the bound, when its `mean` is `clearance` from it; both in deviations. */
static double centre_of_mass(double clearance) {
    return clearance + exp(-clearance * clearance / 2) / sqrt(2 * M_PI) / wp_normal_cdf(clearance);
}

/* From the nearer tail, whose far end takes some more steps of Newton's method, on the logarithm. */
static double quantile(double share) {
    const double tail = fmax(fmin(share, 1 - share), 1e-16);
    double z = wp_normal_quantile(tail);
    for (int step = 0; tail < 1e-4 && step < 5; step++)
        z -= log(wp_normal_cdf(z) / tail) * wp_normal_cdf(z) * sqrt(2 * M_PI) * exp(z * z / 2);
    return copysign(z, share - 0.5);
}

/* Sets `staging` to what takes a class's values to the same quantiles of another normal law. */
static void match_quantiles(wp_labels *l, size_t label, double mean, double scale) {
    const wp_class *c = &l->law.classes[label];
    const double low = l->law.low, high = l->law.high;
    const double below[2] = {wp_normal_cdf((low - c->mean) / c->scale), wp_normal_cdf((low - mean) / scale)};
    const double ratio =
        (wp_normal_cdf((high - mean) / scale) - below[1]) / (wp_normal_cdf((high - c->mean) / c->scale) - below[0]);
    for (size_t i = 0; i < l->count; i++) {
        l->staging[i] = 0;
        if (l->labels[i] == label) {
            const double share = below[1] + ratio * (wp_normal_cdf((l->values[i] - c->mean) / c->scale) - below[0]);
            l->staging[i] = (float)(mean + scale * quantile(share) - l->values[i]);
        }
    }
}

/* Next to a bound no linear map changes a class's shape. This proposes another clearance with the same centre of mass,
 * which is what the data know. The values keep their quantiles, so their prior cancels against the Jacobian. */
static void lean(wp_chain *chain, size_t k, double bound, double inwards) {
    wp_labels *l = chain->hidden;
    const wp_class_sums none[WP_MAX_LABELS] = {0};
    double *mean = &wp_prior_keys(chain)[l->hidden->keys[k][WP_KEY_MEAN]];
    double *scale = &wp_prior_keys(chain)[l->hidden->keys[k][WP_KEY_SCALE]];
    wp_draws draws = wp_draws_start(&chain->random);
    const double old_mean = *mean, old_scale = *scale, before = inwards * (*mean - bound) / *scale;
    const double after = fabs(before + 2 * wp_next_uniform(&draws) * wp_next_normal(&draws));
    if (before > CLEARANCE || after > CLEARANCE)
        return;
    double log_ratio = wp_classes_energy(chain, none) - log(*scale);
    *scale *= centre_of_mass(before) / centre_of_mass(after);
    *mean = bound + inwards * after * *scale;
    log_ratio -= wp_classes_energy(chain, none) - log(*scale);
    match_quantiles(l, k, *mean, *scale);
    set_direction(chain);
    if (!wp_chain_accepts(chain, log_ratio + data_energy(chain, 0) - data_energy(chain, 1))) {
        *mean = old_mean;
        *scale = old_scale;
        return;
    }
    for (size_t i = 0; i < l->count; i++)
        l->values[i] = fmin(fmax(l->values[i] + l->staging[i], l->law.low), l->law.high);
    wp_classes_sum(l);
    advance(chain, 1);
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
        any |= wp_key_is_moved(chain, l->hidden->keys[k][WP_KEY_MEAN]) ||
               wp_key_is_moved(chain, l->hidden->keys[k][WP_KEY_SCALE]);
    if (!any || (!l->on_unknown && wp_problem_bounded(&l->problem)))
        return false;
    op->forward(op, &chain->stream, chain->x, l->predicted, chain->space.work);
    wp_classes_shuffle(chain, order);
    for (const size_t *k = order; k < order + l->hidden->classes; k++) {
        const int *key = l->hidden->keys[*k];
        if (l->sums[l->hidden->sparse + *k].count == 0)
            continue;
        if (wp_key_is_moved(chain, key[WP_KEY_MEAN]))
            carry(carrier_of(chain, *k, false));
        carrier stretch = carrier_of(chain, *k, true);
        /* A class that leans on the lower bound has no room to stretch, except away from it. */
        if (wp_key_is_moved(chain, key[WP_KEY_MEAN]) && isfinite(l->law.low) && chain->sweep % 2)
            stretch.level = -l->law.low;
        if (wp_key_is_moved(chain, key[WP_KEY_SCALE]))
            carry(stretch);
        if (wp_key_is_moved(chain, key[WP_KEY_MEAN]) && wp_key_is_moved(chain, key[WP_KEY_SCALE])) {
            lean(chain, *k, l->law.low, 1);
            lean(chain, *k, l->law.high, -1);
        }
    }
    return true;
}
