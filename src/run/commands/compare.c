/* The command that ranks priors. */
#include "choose/rank.h"
#include "run/pieces/planes.h"
#include "run/results/coefficients.h"
#include "run/results/summary.h"
#include "sample/sampler.h"

enum { MAX_CANDIDATES = 32 };

static const wp_command command = {
    "compare", "Rank priors by how well they predict held-out data.",
    "wellposed compare photo.png --psf kernel.png -o ranking\n"
    "wellposed compare photo.png --psf kernel.png --prior tv --prior gaussian:dx+gaussian:dy -o ranking\n"};

static const wp_option options[] = {
    {"plane", WP_OPTION_INTEGER, "N", "0", "Which channel or time point to judge by.", 0, 1e9, 0},
    {0},
};

static void declare(wp_settings *settings, const wp_instrument *instrument) {
    wp_settings_declare(settings, wp_data_options);
    wp_settings_declare(settings, wp_assumption_options);
    wp_settings_declare(settings, options);
    for (size_t i = 0; (instrument = wp_instrument_at(i)); i++)
        for (size_t table = 0; table < WP_INSTRUMENT_TABLES; table++)
            wp_settings_declare(settings, instrument->options[table]);
    wp_settings_declare(settings, wp_common_options);
    wp_settings_declare(settings, wp_plane_options);
    wp_settings_declare(settings, wp_sample_method.options);
}

static size_t list_candidates(wp_job *job, wp_candidate *candidates) {
    static const char *const usual[] = {"auto", "heavy:edges", "tv", "gaussian:gradient", "gaussian:laplacian"};
    const size_t given = wp_setting_count(&job->settings, "prior"), count = given ? given : WP_COUNT(usual);
    if (count > MAX_CANDIDATES)
        return wp_refuse(&job->error, "%zu priors are too many to compare; give at most %d", count, MAX_CANDIDATES);
    for (size_t i = 0; i < count; i++)
        candidates[i] = (wp_candidate){.name = given ? wp_setting_at(&job->settings, "prior", i)->text : usual[i]};
    return count;
}

static void report(wp_job *job, const wp_candidate *candidates, size_t count) {
    json_t *ranking = json_array();
    for (const wp_candidate *c = candidates; c < candidates + count; c++) {
        json_array_append_new(ranking, json_pack("{sosososb}", "prior", wp_json_string(c->name), "loss",
                                                 wp_describe_estimate(&c->loss, 1), "behind_best",
                                                 wp_describe_estimate(&c->behind, 1), "converged", c->converged));
        wp_note(&job->setup, "%zu. loss %.4f, behind the best by %.4f +- %.4f: %s%s", (size_t)(c - candidates) + 1,
                c->loss.mean, c->behind.mean, c->behind.std, c->name, c->converged ? "" : " (not converged)");
        if (!c->converged && !job->advice)
            job->advice =
                wp_format(&job->run_scope,
                          "the chains for %s did not, so its place is doubtful; raise --ess or --draws", c->name);
    }
    json_object_set_new(job->summary, "converged", json_boolean(!job->advice));
    json_object_set_new(job->summary, "ranking", ranking);
}

static bool run(wp_job *job) {
    wp_scope *scope = &job->run_scope;
    wp_candidate candidates[MAX_CANDIDATES];
    const size_t count = list_candidates(job, candidates), plane = (size_t)wp_setting_number(&job->settings, "plane");
    wp_assumptions assumptions;
    wp_planes planes;
    job->setup.has_priors = true;
    const wp_instrument *instrument = count ? wp_choose_instrument(job) : NULL;
    if (!instrument || !wp_parse_noise_and_bounds(scope, &job->settings, &assumptions) ||
        !wp_planes_open(job, instrument, &planes) || !wp_dictionary_read(&job->setup, &assumptions))
        return false;
    if (plane >= planes.count)
        return wp_refuse(&job->error, "there is no plane %zu; give --plane from 0 to %zu", plane, planes.count - 1);
    const wp_request request = {&job->settings, &job->stream,
                                .random.seed = (uint64_t)wp_setting_number(&job->settings, "seed")};
    wp_model model;
    job->monitor.parts = count;
    if (!wp_plane_model(scope, &planes, plane, NULL, &model))
        return false;
    if (model.op->nonlinear)
        return wp_refuse(&job->error, "compare ranks priors under a linear model only; give --model born");
    if (!wp_rank_priors(scope, &model, &assumptions, &request, candidates, count))
        return false;
    report(job, candidates, count);
    return true;
}

const wp_runner wp_compare_runner = {&command, NULL, declare, run};
