#include "sample/moves/mass.h"

#include "backend/queue.h"

bool wp_mass_start(wp_scope *scope, wp_chain *chain) {
    wp_ensemble *ensemble = chain->ensemble;
    const size_t n = chain->space.problem->size;
    chain->curvature_sums[0] = wp_array_new(scope, &chain->stream, n);
    chain->curvature_sums[1] = wp_array_new(scope, &chain->stream, n);
    if (chain->index > 0)
        return wp_scope_ok(scope);
    ensemble->mass_window = wp_blend_has_room(&chain->gaussian.blend) ? wp_array_new(scope, &chain->stream, n) : NULL;
    return wp_preconditioner_init(scope, &ensemble->mass, &chain->space);
}

void wp_mass_note(wp_chain *chain) {
    const wp_problem *problem = chain->space.problem;
    const wp_fold fold = chain->ensemble->tuning.fold;
    wp_gaussian_weigh(&chain->gaussian, chain->x, WP_STIFFNESS, 0);
    wp_gaussian_measure_apart(&chain->gaussian, chain->scratch[0], chain->scratch[1]);
    /* Each diagonal counts relative to its own circulant's, since the scales may differ from one to the next. */
    const double typical = wp_circulant_diagonal(&chain->space, chain->gaussian.curvature.levels);
    for (int part = 0; part < 2; part++)
        wp_add(&chain->stream, problem->size, 1 / typical, chain->scratch[part], chain->curvature_sums[part]);
    for (size_t j = 0; j < problem->term_count; j++)
        chain->experience.levels[j] += chain->gaussian.curvature.levels[j];
    chain->experience.curvatures++;
    if (fold.width > 0) {
        float *push = chain->scratch[0];
        wp_fill(&chain->stream, problem->grid_size, 0, push);
        chain->stream.backend->unfold_gradient(&chain->stream, problem->grid_size, fold, chain->free, push);
        chain->experience.ridge += wp_dot(&chain->stream, problem->grid_size, push, push) / (double)problem->grid_size;
    }
}

/* The chain's own gains, with the ensemble's windows. */
static wp_blend blend_of(const wp_chain *chain) {
    const wp_ensemble *ensemble = chain->ensemble;
    wp_blend blend = chain->gaussian.blend;
    blend.windows[0] = ensemble->mass.extra;
    blend.windows[1] = ensemble->mass.scaling;
    blend.windows[2] = ensemble->mass_window;
    memcpy(blend.log_ratios, ensemble->tuning.mass_log_ratios, sizeof blend.log_ratios);
    return blend;
}

void wp_mass_fit(wp_ensemble *ensemble, const wp_experience *pooled) {
    wp_tuning *tuning = &ensemble->tuning;
    wp_chain *first = ensemble->chains;
    const size_t n = ensemble->problem->size;
    tuning->ridge = pooled->ridge / pooled->curvatures;
    for (size_t j = 0; j < ensemble->problem->term_count; j++)
        tuning->levels[j] = pooled->levels[j] / pooled->curvatures;
    const double factor = wp_circulant_diagonal(&first->space, tuning->levels) / pooled->curvatures;
    wp_blend blend = blend_of(first);
    for (int part = 0; part < 2; part++) {
        wp_fill(&first->stream, n, 0, blend.windows[part]);
        for (wp_chain *chain = first; chain < first + ensemble->options.chains; chain++) {
            wp_add(&first->stream, n, factor, chain->curvature_sums[part], blend.windows[part]);
            wp_fill(&first->stream, n, 0, chain->curvature_sums[part]);
        }
    }
    tuning->mass_blended = tuning->blend_saving > WP_SAVING_FOR_MASS && !wp_problem_bounded(ensemble->problem);
    if (tuning->mass_blended) {
        wp_blend_fit(&blend, &first->space, tuning->levels);
        memcpy(tuning->mass_log_ratios, blend.log_ratios, sizeof blend.log_ratios);
        return;
    }
    const wp_curvature mean = {.diagonal = first->scratch[0], .varies = first->gaussian.curvature.varies};
    wp_combine(&first->stream, n, 1, blend.windows[0], 1, blend.windows[1], mean.diagonal);
    wp_apply(&first->stream, n, WP_MAP_ADD, mean.diagonal, tuning->ridge, mean.diagonal);
    wp_preconditioner_set_spectrum(&ensemble->mass, &first->space, tuning->levels, tuning->ridge);
    wp_preconditioner_set_local(&ensemble->mass, &first->space, &mean);
}

wp_mass wp_present_mass(wp_chain *chain) {
    const wp_ensemble *ensemble = chain->ensemble;
    const wp_tuning *tuning = &ensemble->tuning;
    wp_mass mass = {ensemble->mass, blend_of(chain), tuning->mass_blended};
    if (mass.blended) {
        wp_blend_set_gains(&mass.blend, &chain->space, tuning->levels);
        return mass;
    }
    wp_preconditioner *plain = &mass.plain;
    plain->gain = chain->gaussian.preconditioner.gain;
    wp_preconditioner_set_spectrum(plain, &chain->space, tuning->levels, tuning->ridge);
    if (plain->local) {
        /* Like the circulant part, E follows the scales as they now are. */
        const size_t n = chain->space.problem->size, grid = chain->space.problem->grid_size;
        plain->extra = chain->gaussian.preconditioner.extra;
        wp_scale(&chain->stream, grid, ensemble->mass.diagonal / plain->diagonal, ensemble->mass.extra, plain->extra);
        wp_copy(&chain->stream, n - grid, ensemble->mass.extra + grid, plain->extra + grid);
    }
    return mass;
}

void wp_mass_divide(const wp_mass *mass, const wp_workspace *space, const float *g, float *z) {
    wp_skip_sums(space->stream, true);
    if (mass->blended)
        wp_blend_precondition(&mass->blend, space, g, z);
    else
        wp_precondition(&mass->plain, space, g, z);
    wp_skip_sums(space->stream, false);
}

void wp_mass_draw(const wp_mass *mass, wp_chain *chain, float *v, float *scratch) {
    if (mass->blended)
        wp_blend_draw(&mass->blend, &chain->space, &chain->random, v, scratch);
    else
        wp_preconditioner_draw(&mass->plain, &chain->space, &chain->random, v, scratch);
}
