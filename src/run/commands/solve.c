/* A solving command: check what is asked, plan the work, and have it done. */
#include "run/budget.h"
#include "run/pieces/solving.h"
#include "run/results/coefficients.h"

/* What --time leaves for writing: a share of itself, and a second for so many bytes. */
static const double SPARE_SHARE = 0.03, WRITTEN_IN_A_SECOND = 3e8;

static const wp_option options[] = {
    {"method", WP_OPTION_TEXT, "NAME", "sample",
     .help = "sample gives the exact posterior; map, its mode. See the manual for more."},
    {"regions", WP_OPTION_ARRAY, "LABELS",
     .help = "Whole labels on the result's grid. Each region's total is given with its interval."},
    {"save-draws", WP_OPTION_FLAG, .help = "Also write draws.npy, of shape (chain, draw, ...)."},
    {"no-report", WP_OPTION_FLAG, .help = "Don't write report.html."},
    {0},
};

void wp_declare_solve(wp_settings *settings, const wp_instrument *instrument) {
    wp_settings_declare(settings, wp_data_options);
    for (size_t i = 0; i < WP_INSTRUMENT_TABLES; i++)
        wp_settings_declare(settings, instrument->options[i]);
    wp_settings_declare(settings, wp_common_options);
    wp_settings_declare(settings, wp_assumption_options);
    wp_settings_declare(settings, wp_plane_options);
    wp_settings_declare(settings, options);
    wp_settings_declare(settings, wp_budget_options);
    for (size_t i = 0; wp_method_at(i); i++)
        wp_settings_declare(settings, wp_method_at(i)->options);
}

static bool find_method(wp_job *job, const wp_method **method) {
    const bool implied = job->setup.method && !wp_setting_given(&job->settings, "method");
    const char *name = implied ? job->setup.method : wp_setting_text(&job->settings, "method");
    for (size_t i = 0; (*method = wp_method_at(i)); i++)
        if (strcmp(name, (*method)->name) == 0)
            return true;
    return wp_refuse(&job->error, "there is no method '%s'; choose from %s", name,
                     wp_method_names(&job->run_scope, NULL));
}

static bool check_draws(wp_job *job, size_t planes) {
    if (!wp_setting_given(&job->settings, "save-draws"))
        return true;
    if (job->setup.result.shape.rank + 2 > WP_MAX_RANK)
        return wp_refuse(&job->error, "--save-draws takes results of up to %d axes; solve fewer planes at once",
                         WP_MAX_RANK - 2);
    return planes == 1 || wp_setting_given(&job->settings, "draws") ||
           wp_refuse(&job->error, "--save-draws needs as many draws of each of the %zu planes; add --draws N", planes);
}

/* A method without priors gets the one that costs least and fits any model. */
static bool read_assumptions(wp_solving *s) {
    wp_job *job = s->job;
    return wp_assumptions_parse(&job->run_scope, &job->settings, &s->assumptions) &&
           (s->method->needs_priors || !s->assumptions.auto_prior ||
            wp_term_spec_parse(&job->run_scope, &job->settings, "gaussian:identity", false, s->assumptions.priors));
}

static bool plan(wp_solving *s) {
    wp_job *job = s->job;
    wp_setup *setup = &job->setup;
    double seconds = INFINITY, bytes;
    if (!wp_setting_seconds(&job->error, &job->settings, "time", &seconds))
        return false;
    job->monitor.deadline = job->monitor.started + seconds;
    /* The instrument may imply another method. */
    const bool planned = find_method(job, &s->method) && read_assumptions(s) &&
                         wp_planes_open(job, job->runner.instrument, &s->planes) && find_method(job, &s->method) &&
                         wp_method_check_options(s->method, setup) && check_draws(job, s->planes.count) &&
                         wp_dictionary_read(setup, &s->assumptions) &&
                         wp_outputs_check_format(&job->outputs, &setup->result) &&
                         wp_companion_open(setup, "regions", &setup->result.shape, setup->result_axes, &s->labels) &&
                         wp_plan_memory(s, &bytes);
    if (!planned && job->error.status == WP_INTERRUPTED && job->monitor.stop == WP_OK) {
        job->error = (wp_error){0};
        wp_refuse(&job->error, "--time ran out before there was any result; give more");
    }
    if (!planned)
        return false;
    const double written = job->outputs.folder ? bytes / 2 + 16 * (double)wp_shape_size(&setup->result.shape) : 0;
    job->monitor.deadline = s->deadline =
        job->monitor.started + fmax((1 - SPARE_SHARE) * seconds - written / WRITTEN_IN_A_SECOND, seconds / 2);
    return true;
}

/* The first rank plans alone, and the others follow the plan that it leaves in the checkpoint. */
bool wp_solve(wp_job *job) {
    wp_solving s = {.job = job};
    bool done = false;
    if (wp_job_leads(job) && (s.checkpoint = wp_checkpoint_open(job, &done)) && !done && plan(&s) && job->ranks)
        wp_checkpoint_begin(&job->error, s.checkpoint);
    if (!wp_job_agree(job))
        return false;
    if (job->ranks ? job->ranks->all.greatest(&job->ranks->all, done) : done)
        return true;
    if (!wp_job_leads(job) && (s.checkpoint = wp_checkpoint_join(job)))
        plan(&s);
    return wp_job_agree(job) && wp_run_pieces(&s);
}
