/* Where a chain with hidden labels starts. None of this is exact, or needs to be; but these posteriors have many
 * poor modes, and a chain that starts in one stays there. */
#include "sample/diagnostics.h"
#include "sample/labels/labels.h"
#include "sample/moves/moves.h"

enum { ROUGH_STEPS = 12, CLUSTER_ROUNDS = 30, MOST_COOLING_SWEEPS = 400, PATIENCE = 20 };

static const double COOLING = 0.87;

static void set_key(wp_chain *chain, int key, double value) {
    const wp_parameter *parameters = wp_prior_parameters(chain);
    if (wp_key_is_moved(chain, key))
        wp_prior_keys(chain)[key] = fmin(fmax(value, parameters[key].least), parameters[key].most);
}

/* Least squares, stopped early. The prior's weights are still 0. */
static void fit_roughly(wp_chain *chain) {
    const wp_model *model = &chain->space.problem->model;
    wp_labels *l = chain->hidden;
    wp_linear_system system = wp_gaussian_system(&chain->gaussian);
    system.precondition = NULL;
    wp_gaussian_residual(&chain->gaussian, chain->x, NULL, chain->scratch[0]);
    wp_conjugate_gradient(&chain->stream, &system, (wp_cg_limits){0, 1e-3, ROUGH_STEPS + 2 * (chain->index % 4)},
                          chain->scratch[0], chain->x, chain->scratch[1]);
    /* The unseen border would make a class of its own. */
    float *view = l->staging + l->problem.size;
    chain->stream.backend->crop(&chain->stream, &model->grid, &model->view, NULL, chain->x, chain->scratch[0]);
    chain->stream.backend->download(&chain->stream, view, chain->scratch[0],
                                    wp_shape_size(&model->view.shape) * sizeof *view);
    wp_embed(&model->grid, &model->view, view, true, l->staging);
    chain->stream.backend->upload(&chain->stream, chain->x, l->staging, l->problem.grid_size * sizeof *view);
    wp_copy(&chain->stream, l->problem.size, chain->x, chain->free);
}

/* Lloyd's algorithm, on the values, or on their sizes if the classes share a mean. Zeros stay zeros. */
static void cluster(wp_chain *chain) {
    wp_labels *l = chain->hidden;
    const wp_class *classes = l->law.classes;
    const size_t first = l->hidden->sparse, count = l->law.count;
    bool given[WP_MAX_LABELS] = {first}, concentric = l->hidden->form == WP_CLASS_NORMAL;
    for (size_t k = first; k < count; k++) {
        const int key = l->hidden->keys[k - first][WP_KEY_MEAN];
        given[k] = key != WP_NO_KEY && wp_prior_parameters(chain)[key].standing == WP_FIXED;
        concentric &= given[k] && classes[k].mean == classes[first].mean;
    }
    double centres[WP_MAX_LABELS] = {0}, members = 1e-9, sum = 0, squares = 0;
    for (size_t i = 0; i < l->count; i++) {
        const double value = l->staging[i] = (float)(concentric ? fabs(l->values[i] - classes[0].mean) : l->values[i]);
        members += !first || l->labels[i];
        sum += value;
        squares += value * value;
    }
    const double mean = sum / members, deviation = sqrt(fmax(squares / members - mean * mean, 0));
    for (size_t k = first; k < count; k++) {
        given[k] &= !concentric;
        const double share = ((double)(k - first) + 0.5) / (double)(count - first);
        centres[k] = given[k] ? classes[k].mean : mean + deviation * wp_normal_quantile(share);
    }
    for (int round = 0; round < CLUSTER_ROUNDS; round++) {
        double sums[WP_MAX_LABELS] = {0}, sizes[WP_MAX_LABELS] = {0};
        for (size_t i = 0; i < l->count; i++) {
            size_t nearest = 0;
            for (size_t k = 1; k < count; k++)
                nearest = fabs(l->staging[i] - centres[k]) < fabs(l->staging[i] - centres[nearest]) ? k : nearest;
            l->labels[i] = (uint8_t)nearest;
            sums[nearest] += l->staging[i];
            sizes[nearest]++;
        }
        for (size_t k = 0; k < count; k++)
            centres[k] = given[k] || sizes[k] == 0 ? centres[k] : sums[k] / sizes[k];
    }
}

void wp_classes_match(wp_chain *chain) {
    wp_labels *l = chain->hidden;
    const double *keys = wp_prior_keys(chain);
    wp_classes_sum(l);
    for (size_t k = 0; k < l->hidden->classes; k++) {
        const wp_class_sums *s = &l->sums[l->hidden->sparse + k];
        const int *key = l->hidden->keys[k];
        const double mean = s->count > 0 ? s->sum / s->count : l->problem.data_size;
        const double variance = s->count > 1 ? fmax(s->squares / s->count - mean * mean, 0) : mean * mean;
        set_key(chain, key[WP_KEY_MEAN], mean);
        set_key(chain, key[WP_KEY_SHAPE], fmin(mean * mean / variance, 30));
        const double miss = mean - (key[WP_KEY_MEAN] == WP_NO_KEY ? 0 : keys[key[WP_KEY_MEAN]]);
        set_key(chain, key[WP_KEY_SCALE],
                l->hidden->form == WP_CLASS_GAMMA ? mean / keys[key[WP_KEY_SHAPE]] : sqrt(variance + miss * miss));
    }
    l->law = wp_labels_law(chain);
}

/* The mean squared misfit, in units of the noise's variance. */
static double misfit(const wp_labels *l) {
    double sum = 0;
    for (size_t row = 0; row < l->problem.model.op->rows; row++)
        sum += l->sites.weights[row] > 0 ? pow(l->sites.pull[row], 2) / l->sites.weights[row] : 0;
    return sum / l->problem.terms[0].count;
}

/* Sweeps as if the noise were `heat` times as large, then ever less so, but never smaller than the misfit. The
 * strongest spikes are thus placed first, and none is asked to explain what a missing one would. */
static void cool(wp_chain *chain, double heat, bool learns) {
    wp_labels *l = chain->hidden;
    const bool known_noise = l->problem.parameters[0].standing == WP_FIXED;
    double record = INFINITY;
    for (int sweep = 0, stalled = 0; sweep < MOST_COOLING_SWEEPS && stalled < PATIENCE; sweep++, stalled++) {
        if (wp_monitor_stopped(chain->stream.monitor))
            return;
        wp_sites_condition(chain);
        heat *= COOLING;
        const double variance = fmax(fmax(heat * heat, misfit(l)), known_noise ? 1 : 1e-12);
        for (size_t row = 0; row < l->problem.model.op->rows; row++) {
            l->sites.weights[row] /= (float)variance;
            l->sites.pull[row] /= (float)variance;
        }
        wp_sites_sweep(chain);
        wp_labels_store(chain);
        wp_classes_sum(l);
        if (learns && l->sums[0].count + 3 <= (double)l->count && variance > heat * heat)
            wp_classes_draw(chain);
        if (variance < 0.8 * record) {
            record = variance;
            stalled = 0;
        }
    }
}

/* The height of the one spike that explains most. */
static double strongest_spike(wp_chain *chain) {
    const wp_labels *l = chain->hidden;
    double best = 0, height = l->problem.data_size;
    wp_sites_condition(chain);
    for (size_t i = 0; i < l->count; i++) {
        const wp_evidence e = wp_sites_evidence(&l->sites, wp_sites_column(&l->sites, i, 0));
        /* A column that the data barely see can fit a stray datum, with an absurd height. */
        const double gain = fabs(e.slope);
        height = gain > best ? gain / e.curvature : height;
        best = fmax(best, gain);
    }
    return height;
}

/* Where the data see little, as in the border, a spike's height says nothing of the levels. */
static void drop_unseen(wp_labels *l) {
    double mean = 0;
    for (size_t i = 0; i < l->count; i++) {
        l->staging[i] = (float)wp_sites_evidence(&l->sites, wp_sites_column(&l->sites, i, 0)).curvature;
        mean += l->staging[i] / (double)l->count;
    }
    for (size_t i = 0; i < l->count; i++)
        if (l->staging[i] < mean / 2) {
            l->values[i] = 0;
            l->labels[i] = 0;
        }
}

static void find_spikes(wp_chain *chain) {
    wp_labels *l = chain->hidden;
    const int *key = l->hidden->keys[0];
    const double height = strongest_spike(chain), heat = l->problem.data_size / chain->space.values[0];
    const bool levels = l->hidden->form == WP_CLASS_POINT;
    set_key(chain, key[WP_KEY_SCALE], height / l->law.classes[1].shape);
    l->law = wp_labels_law(chain);
    if (levels) {
        l->law.count = 2;
        l->law.classes[1] = (wp_class){WP_CLASS_NORMAL, 1 - l->law.classes[0].weight, .scale = height};
        wp_site_law_finish(&l->law);
    }
    cool(chain, heat, !levels);
    if (!levels)
        return;
    l->law = wp_labels_law(chain);
    drop_unseen(l);
    cluster(chain);
    wp_classes_match(chain);
    for (size_t i = 0; i < l->count; i++)
        l->values[i] = l->law.classes[l->labels[i]].mean;
    wp_labels_store(chain);
    cool(chain, 0, true);
}

/* Moves the values off 0, and on to the simplex if there is one. */
static void make_positive(wp_chain *chain) {
    wp_labels *l = chain->hidden;
    double sum = 0, lifted = 0;
    for (size_t i = 0; i < l->count; i++)
        sum += l->values[i];
    const double least = fmin(fmax(0.02 * sum / (double)l->count, 1e-9), l->law.high);
    for (size_t i = 0; i < l->count; i++)
        lifted += l->values[i] = fmax(l->values[i], least);
    for (size_t i = 0; l->hidden->tie == WP_TIE_SIMPLEX && i < l->count; i++)
        l->values[i] *= wp_prior_keys(chain)[WP_TOTAL_KEY] / lifted;
    wp_labels_store(chain);
}

void wp_labels_begin(wp_chain *chain) {
    wp_labels *l = chain->hidden;
    if (l->hidden->sparse) {
        wp_labels_store(chain);
        find_spikes(chain);
    } else {
        fit_roughly(chain);
        wp_labels_fetch(chain);
        if (l->hidden->form == WP_CLASS_GAMMA)
            make_positive(chain);
        if (l->hidden->tie != WP_TIE_LINES) {
            cluster(chain);
            wp_classes_match(chain);
        }
        if (l->hidden->tie == WP_TIE_POTTS)
            wp_potts_shape(chain);
    }
    for (int round = 0; l->alone && round < 4; round++)
        wp_parameter_move.run(chain);
}
