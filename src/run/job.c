/* The public interface. */
#include "run/job.h"

#include <locale.h>
#include <stdlib.h>
#include <unistd.h>

#include "device/device.h"
#include "instrument/space.h"
#include "operator/user_model.h"
#include "run/budget.h"

/* Of summary.json and the folder that it describes. */
enum { RESULTS_FORMAT = 1 };

const char *wp_version(void) {
    return WP_VERSION;
}

/* Numbers are read and written with a point, whatever locale the calling program has set. */
static locale_t enter_c_locale(void) {
    return uselocale(newlocale(LC_ALL_MASK, "C", (locale_t)0));
}

static void leave_c_locale(locale_t previous) {
    freelocale(uselocale(previous));
}

static wp_status status_of(const wp_job *job) {
    return job ? job->error.status : WP_FAILED;
}

wp_job *wp_job_new(const char *command) {
    wp_job *job = calloc(1, sizeof *job);
    if (!job)
        return NULL;
    job->scope = wp_scope_open(&job->error);
    for (size_t i = 0; command && wp_runner_at(i, &job->runner); i++)
        if (strcmp(job->runner.command->name, command) == 0) {
            job->settings.command = job->runner.command->name;
            job->runner.declare(&job->settings, job->runner.instrument);
            return job;
        }
    wp_refuse(&job->error, "there is no command '%s'; see wellposed --help", command ? command : "");
    return job;
}

void wp_job_free(wp_job *job) {
    if (job)
        wp_scope_close(&job->scope);
    free(job);
}

static bool is_open(wp_job *job) {
    return status_of(job) == WP_OK && !job->ran;
}

wp_status wp_job_set(wp_job *job, const char *option, const char *value) {
    locale_t locale = enter_c_locale();
    if (is_open(job))
        wp_settings_set(&job->scope, &job->settings, option, value);
    leave_c_locale(locale);
    return status_of(job);
}

wp_status wp_job_set_array(wp_job *job, const char *option, const float *values, const wp_shape *shape) {
    if (is_open(job))
        wp_settings_set_array(&job->scope, &job->settings, option, values, shape);
    return status_of(job);
}

wp_status wp_job_set_operator(wp_job *job, const wp_user_operator *model) {
    if (!is_open(job))
        return status_of(job);
    if (!wp_settings_declares(&job->settings, "matrix"))
        wp_refuse(&job->error, "%s takes no operator; use the command linear", job->settings.command);
    else if (!model || !model->forward || !model->adjoint || !model->rows || !model->columns)
        wp_refuse(&job->error, "the operator is incomplete; give its rows, its columns and both callbacks");
    else
        job->settings.user_operator = wp_duplicate(&job->scope, model, sizeof *model);
    return status_of(job);
}

wp_status wp_job_set_model(wp_job *job, const wp_user_model *model) {
    if (!is_open(job))
        return status_of(job);
    if (!wp_settings_declares(&job->settings, "matrix")) {
        wp_refuse(&job->error, "%s takes no model of your own; use the command linear", job->settings.command);
    } else if (!model || !model->value || !model->jacobian || !model->adjoint || !model->rows || !model->columns) {
        wp_refuse(&job->error, "the model is incomplete; give its rows, its columns and all three callbacks");
    } else {
        const wp_user_nonlinear user = {{model->rows, model->columns, .thread_safe = model->thread_safe}, *model};
        job->settings.user_operator = wp_duplicate(&job->scope, &user, sizeof user);
    }
    return status_of(job);
}

wp_status wp_job_add_mixture(wp_job *job, const wp_user_mixture *mixture) {
    if (!is_open(job))
        return status_of(job);
    if (!mixture || !mixture->name || !mixture->potential || !mixture->draw || strchr(mixture->name, ':'))
        wp_refuse(&job->error, "the mixture is incomplete; give a name with no colon, and both callbacks");
    else if (job->settings.mixture_count == WP_MAX_MIXTURES)
        wp_refuse(&job->error, "a job takes at most %d mixtures", WP_MAX_MIXTURES);
    else {
        const wp_user_mixture copy = {wp_format(&job->scope, "%s", mixture->name), mixture->potential, mixture->draw,
                                      mixture->user};
        job->settings.mixtures[job->settings.mixture_count++] = wp_duplicate(&job->scope, &copy, sizeof copy);
    }
    return status_of(job);
}

void wp_job_set_progress(wp_job *job, wp_progress_callback *callback, void *user) {
    if (job) {
        job->progress = callback;
        job->progress_user = user;
    }
}

void wp_job_set_ranks(wp_job *job, const wp_ranks *ranks) {
    if (job)
        job->ranks = ranks;
}

bool wp_job_agree(wp_job *job) {
    const wp_team *all = job->ranks ? &job->ranks->all : NULL;
    const size_t from_end =
        all ? (size_t)all->greatest(all, job->error.status == WP_OK ? 0 : (int)(all->size - all->rank)) : 0;
    if (from_end)
        all->broadcast(all, all->size - from_end, &job->error, sizeof job->error);
    return job->error.status == WP_OK;
}

bool wp_job_adopt(wp_job *job) {
    job->advice = json_string_value(json_object_get(job->outputs.earlier, "advice"));
    job->summary_text = wp_outputs_adopt(&job->outputs);
    wp_monitor_notice(&job->monitor, "this run had already finished");
    return job->summary_text != NULL;
}

wp_source *wp_job_take_data(wp_job *job, wp_source *source) {
    const char *axes = wp_setting_text(&job->settings, "axes");
    if (source)
        job->setup.data = *wp_source_layout(source);
    return source && (!axes || wp_label_axes(&job->error, axes, &job->setup.data)) ? source : NULL;
}

wp_source *wp_job_open_data(wp_job *job) {
    const wp_settings *settings = &job->settings;
    if (!wp_setting_given(settings, "data")) {
        wp_refuse(&job->error, "%s needs a file to work on; see wellposed %s --help", settings->command,
                  settings->command);
        return NULL;
    }
    const wp_table_options tables = {wp_setting_given(settings, "no-axis"),
                                     .columns = wp_setting_text(settings, "columns")};
    wp_source *source = wp_open_setting(&job->run_scope, settings, "data", &tables);
    if (source && tables.columns && !wp_table_behind(wp_source_layout(source)))
        wp_note(&job->setup, "--columns means nothing unless the data are a text table, and was left out");
    return wp_job_take_data(job, source);
}

/* Ranks that are not bound to cores of their own share the machine's. */
static int usual_threads(const wp_job *job) {
    const size_t share = job->ranks ? (size_t)sysconf(_SC_NPROCESSORS_ONLN) / job->ranks->on_node : SIZE_MAX;
    return (int)wp_max_size(wp_min_size((size_t)wp_core_count(), share), 1);
}

static bool start(wp_job *job) {
    const wp_settings *settings = &job->settings;
    const wp_backend *backend = wp_device_open(&job->run_scope, settings, &job->monitor);
    if (!backend)
        return false;
    int threads =
        wp_setting_given(settings, "threads") ? (int)wp_setting_number(settings, "threads") : usual_threads(job);
    if (settings->user_operator && !settings->user_operator->thread_safe)
        threads = 1;
    wp_monitor_start(&job->monitor, job->progress, job->progress_user);
    job->resident_at_start = wp_resident_memory();
    job->stream = (wp_stream){backend, threads, &job->monitor};
    job->summary = wp_json_own(&job->run_scope, json_object());
    wp_json_count(job->summary, "format_version", RESULTS_FORMAT);
    json_object_set_new(job->summary, "version", json_string(WP_VERSION));
    json_object_set_new(job->summary, "command", json_string(settings->command));
    wp_json_count(job->summary, "seed", (size_t)wp_setting_number(settings, "seed"));
    json_object_set_new(job->summary, "device", json_string(wp_setting_text(settings, "device")));
    json_object_set_new(job->summary, "notes", json_array());
    json_object_set_new(job->summary, "geometry", json_object());
    job->setup = (wp_setup){&job->run_scope, settings, &job->stream, json_object_get(job->summary, "notes"),
                            .geometry = json_object_get(job->summary, "geometry")};
    job->outputs = (wp_outputs){&job->scope, &job->run_scope, settings, .folder = wp_setting_text(settings, "output")};
    return !wp_job_leads(job) || wp_outputs_open(&job->outputs);
}

static json_t *given_options(const wp_settings *settings) {
    json_t *options = json_object();
    for (const wp_setting *setting = settings->first; setting; setting = setting->next) {
        const wp_option *option = setting->option;
        json_t *value = option->kind == WP_OPTION_FLAG ? json_true()
                        : setting->text                ? wp_json_string(setting->text)
                                        : json_sprintf("an array of shape %s", wp_shape_text(&setting->shape).text);
        if (option->repeats && !json_object_get(options, option->name))
            json_object_set_new(options, option->name, json_array());
        if (option->repeats)
            json_array_append_new(json_object_get(options, option->name), value);
        else
            json_object_set_new(options, option->name, value);
    }
    return options;
}

static bool finish(wp_job *job) {
    if (!job->summary_text) {
        json_object_set_new(job->summary, "options", given_options(&job->settings));
        wp_json_number(job->summary, "seconds", wp_seconds() - job->monitor.started);
        job->summary_text = wp_outputs_finish(&job->outputs, job->summary);
    }
    if (job->summary_text && job->unfinished && job->monitor.stop == WP_INTERRUPTED)
        wp_error_record(&job->error, WP_INTERRUPTED, "the results so far are in %s: %s", job->outputs.folder,
                        job->advice);
    if (job->summary_text && job->advice)
        wp_error_record(&job->error, WP_NOT_CONVERGED, "the run did not converge: %s", job->advice);
    return job->summary_text != NULL;
}

/* Only solving commands have work for more than one rank. */
static bool run(wp_job *job) {
    start(job);
    if (!wp_job_agree(job))
        return false;
    if (!wp_job_leads(job))
        return job->runner.run != wp_solve || wp_solve(job);
    return job->runner.run(job) && wp_monitor_check(&job->monitor, &job->error) && finish(job);
}

wp_status wp_job_run(wp_job *job) {
    if (!is_open(job))
        return status_of(job);
    locale_t locale = enter_c_locale();
    job->ran = true;
    job->run_scope = wp_scope_open(&job->error);
    if (!run(job))
        wp_fail(&job->error, "the run failed without a reason, which is a bug; please report it");
    wp_scope_close(&job->run_scope);
    wp_dismiss_helpers();
    leave_c_locale(locale);
    return status_of(job);
}

const char *wp_job_message(const wp_job *job) {
    return job ? job->error.message : "out of memory";
}

const char *wp_job_summary(const wp_job *job) {
    return job ? job->summary_text : NULL;
}

const char *wp_job_array_name(const wp_job *job, size_t index) {
    return wp_job_summary(job) ? wp_outputs_name(&job->outputs, index) : NULL;
}

const float *wp_job_array(wp_job *job, const char *name, wp_shape *shape) {
    locale_t locale = enter_c_locale();
    wp_shape unwanted;
    const float *values =
        wp_job_summary(job) && name ? wp_outputs_array(&job->outputs, name, shape ? shape : &unwanted) : NULL;
    leave_c_locale(locale);
    return values;
}
