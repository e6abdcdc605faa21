#include "problem/edges.h"

static size_t map_size(const wp_term *term) {
    return term->op->rows / term->parts;
}

bool wp_edge_maps_init(wp_scope *scope, wp_edge_maps *maps, const wp_workspace *space) {
    *maps = (wp_edge_maps){0};
    for (size_t j = 0; j <= space->problem->prior_count; j++) {
        const wp_term *term = &space->problem->terms[j];
        const unsigned traits = term->law->traits;
        if (traits & (WP_LAW_GAUSSIAN | WP_LAW_NO_SLOPE | WP_LAW_HIDDEN) || !(traits & (WP_LAW_EVEN | WP_LAW_NOISE)))
            continue;
        maps->sums[j] = wp_array_new(scope, space->stream, map_size(term));
        if (j > 0)
            break;
    }
    return wp_scope_ok(scope);
}

void wp_edge_maps_add(wp_edge_maps *maps, wp_gaussian *gaussian, const float *x) {
    const wp_workspace *space = gaussian->space;
    for (size_t j = 0; j < space->problem->term_count; j++) {
        if (!maps->sums[j])
            continue;
        const wp_term *term = &space->problem->terms[j];
        const size_t n = map_size(term), all = wp_term_weights(term);
        float *weights = gaussian->terms[j].own_precision;
        wp_pointwise job = wp_term_job(space, j, WP_STIFFNESS);
        job.out_precision = weights;
        wp_term_through(space, j, &job, x, NULL);
        wp_scale(space->stream, all, -1 / wp_stiffness(job.potential.form, job.potential, 0), weights, weights);
        if (term->precision) {
            wp_add(space->stream, all, 1, term->precision, weights);
            wp_apply(space->stream, all, WP_MAP_RECIPROCAL, term->precision, 1, space->work);
            wp_multiply(space->stream, all, space->work, weights, weights);
        } else {
            wp_apply(space->stream, all, WP_MAP_ADD, weights, 1, weights);
        }
        for (size_t first = 0; first < all; first += n)
            wp_add(space->stream, n, (double)n / (double)all, weights + first, maps->sums[j]);
    }
    maps->count++;
}

void wp_edge_maps_merge(wp_edge_maps *maps, const wp_edge_maps *other, const wp_workspace *space) {
    for (size_t j = 0; j < space->problem->term_count; j++)
        if (maps->sums[j])
            wp_add(space->stream, map_size(&space->problem->terms[j]), 1, other->sums[j], maps->sums[j]);
    maps->count += other->count;
}

void wp_edge_maps_finish(wp_edge_maps *maps, const wp_workspace *space, wp_solution *solution) {
    for (size_t j = 0; j < space->problem->term_count; j++) {
        if (!maps->sums[j] || maps->count == 0)
            continue;
        wp_scale(space->stream, map_size(&space->problem->terms[j]), 1 / maps->count, maps->sums[j], maps->sums[j]);
        wp_solution_add(solution, (wp_field){j == 0 ? "outliers" : "edges", maps->sums[j], j == 0, 1});
    }
}
