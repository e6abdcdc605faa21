/* Single-site updates. Given the noise's hidden variables the data are Gaussian in each unknown, with a slope and a
 * curvature that take one pass over its column. */
#include "law/scalar.h"
#include "sample/labels/labels.h"

void wp_sites_condition(wp_chain *chain) {
    wp_labels *l = chain->hidden;
    const wp_stream *stream = &chain->stream;
    const wp_operator *op = l->problem.model.op;
    float *predicted = l->predicted, *weights = l->change, *pull = l->spare, *miss = chain->space.work;
    op->forward(op, stream, chain->x, predicted, chain->space.work);
    wp_fill(stream, op->rows, 0, weights);
    wp_fill(stream, op->rows, 0, pull);
    for (size_t j = 0; j < l->problem.term_count; j++) {
        if (l->problem.terms[j].role == WP_ROLE_PRIOR)
            continue;
        const wp_quadratic *q = &chain->gaussian.terms[j];
        const double factor = wp_term_factor(&chain->space, j);
        wp_combine(stream, op->rows, -factor, predicted, factor, q->offset, miss);
        if (q->precision) {
            wp_add(stream, op->rows, factor, q->precision, weights);
            wp_add_product(stream, op->rows, 1, q->precision, miss, pull);
        } else {
            wp_apply(stream, op->rows, WP_MAP_ADD, weights, factor, weights);
            wp_add(stream, op->rows, 1, miss, pull);
        }
    }
    stream->backend->download(stream, l->sites.weights, weights, op->rows * sizeof *weights);
    stream->backend->download(stream, l->sites.pull, pull, op->rows * sizeof *pull);
    l->sites.grams->stamp++;
    l->sites.slopes->stamp++;
}

wp_evidence wp_sites_evidence(const wp_sites *sites, wp_column column) {
    wp_evidence evidence = {0, 0};
    for (const wp_stretch *s = column.stretches; s < column.stretches + column.count; s++) {
        const float *values = s->values, *pull = sites->pull + s->row, *weights = sites->weights + s->row;
        float slope = 0, curvature = 0;
#pragma omp simd reduction(+ : slope, curvature)
        for (size_t k = 0; k < s->count; k++) {
            slope += values[k] * pull[k];
            curvature += values[k] * values[k] * weights[k];
        }
        evidence.slope += slope;
        evidence.curvature += curvature;
    }
    return evidence;
}

void wp_sites_step(const wp_sites *sites, wp_column column, double step) {
    for (const wp_stretch *s = column.stretches; step != 0 && s < column.stretches + column.count; s++) {
        const float *values = s->values, *weights = sites->weights + s->row, size = (float)step;
        float *pull = sites->pull + s->row;
#pragma omp simd
        for (size_t k = 0; k < s->count; k++)
            pull[k] -= size * values[k] * weights[k];
    }
}

void wp_sites_sweep(wp_chain *chain) {
    wp_labels *l = chain->hidden;
    const wp_random key = wp_random_next(&chain->random);
    const bool on_simplex = l->hidden && l->hidden->tie == WP_TIE_SIMPLEX;
    for (size_t i = on_simplex ? l->count : 0; i < l->problem.size; i++) {
        const wp_column column = wp_sites_column(&l->sites, i, 0);
        const double old = l->unknown[i];
        wp_evidence e = wp_sites_evidence(&l->sites, column);
        wp_draws draws = {key, i, 0};
        double bonus[WP_MAX_LABELS];
        e.slope += e.curvature * old;
        if (i < l->count)
            wp_site_draw(&l->law, wp_labels_bonus(chain, i, bonus), e, &l->values[i], &l->labels[i], &draws);
        else if (e.curvature > 0)
            l->unknown[i] = e.slope / e.curvature + wp_next_normal(&draws) / sqrt(e.curvature);
        wp_sites_step(&l->sites, column, l->unknown[i] - old);
    }
    if (on_simplex) {
        wp_simplex_sweep(chain);
        wp_labels_draw(chain);
    } else if (l->hidden && l->hidden->sparse) {
        wp_spikes_rearrange(chain);
    }
}
