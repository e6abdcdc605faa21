#include "run/checkpoint/checkpoint.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "run/budget.h"
#include "run/checkpoint/archive.h"
#include "run/checkpoint/identity.h"

static const char *const kinds[] = {"result", "survey", "settled", "state", "final", "draws"};
enum { KINDS = WP_COUNT(kinds) };

const char *wp_checkpoint_path(wp_scope *scope, const wp_checkpoint *checkpoint, size_t piece, wp_file_kind kind) {
    return wp_format(scope, "%s/%zu.%s", checkpoint->folder, piece, kinds[kind]);
}

static bool act_on(const wp_checkpoint *checkpoint, size_t piece, wp_file_kind kind, bool removes) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%zu.%s", checkpoint->folder, piece, kinds[kind]);
    return (removes ? unlink(path) : access(path, F_OK)) == 0;
}

void wp_checkpoint_remove(const wp_checkpoint *checkpoint, size_t piece, wp_file_kind kind) {
    act_on(checkpoint, piece, kind, true);
}

void wp_checkpoint_tidy(const wp_checkpoint *checkpoint, size_t piece) {
    wp_checkpoint_remove(checkpoint, piece, WP_FILE_STATE);
    wp_checkpoint_remove(checkpoint, piece, WP_FILE_DRAWS);
    if (!act_on(checkpoint, piece, WP_FILE_FINAL, false))
        wp_checkpoint_remove(checkpoint, piece, WP_FILE_SETTLED);
}

/* Removes the pieces' files but for the `spared` set of kinds, and returns the set of kinds that are left. Files of
 * other names are the user's. */
static unsigned sweep(const wp_checkpoint *checkpoint, unsigned spared) {
    DIR *folder = opendir(checkpoint->folder);
    unsigned left = 0;
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        char *dot;
        const size_t piece = strtoull(entry->d_name, &dot, 10);
        for (unsigned kind = 0; kind < KINDS && dot != entry->d_name && *dot == '.'; kind++) {
            const size_t length = strlen(kinds[kind]);
            if (strncmp(dot + 1, kinds[kind], length) != 0 ||
                (dot[length + 1] && strcmp(dot + length + 1, ".part") != 0))
                continue;
            const bool orphan = kind == WP_FILE_SETTLED && !(spared >> WP_FILE_STATE & 1) &&
                                !act_on(checkpoint, piece, WP_FILE_FINAL, false);
            if (spared >> kind & 1 && !dot[length + 1] && !orphan)
                left |= 1U << kind;
            else
                unlinkat(dirfd(folder), entry->d_name, 0);
        }
    }
    if (folder)
        closedir(folder);
    return left;
}

/* `run` goes last, so that files never lie there without it. */
static void clear(const wp_checkpoint *checkpoint) {
    char path[PATH_MAX];
    sweep(checkpoint, 0);
    snprintf(path, sizeof path, "%s/run", checkpoint->folder);
    unlink(path);
    rmdir(checkpoint->folder);
}

/* A finished run keeps only what extending it needs. Refused input has to change, so nothing of it is of use. */
static void close_checkpoint(void *resource) {
    const wp_checkpoint *checkpoint = resource;
    const wp_job *job = checkpoint->job;
    const unsigned final = 1U << WP_FILE_FINAL;
    bool useful;
    if (!wp_checkpoint_readable(checkpoint))
        useful = !job->summary_text;
    else if (job->summary_text && !job->unfinished)
        useful = sweep(checkpoint, final | 1U << WP_FILE_SETTLED | 1U << WP_FILE_SURVEY) & final;
    else
        useful = (checkpoint->resumed || job->unfinished || job->error.status != WP_BAD_INPUT) &&
                 sweep(checkpoint, ~0U) & ~(1U << WP_FILE_DRAWS);
    if (!useful)
        clear(checkpoint);
}

static wp_checkpoint *new_checkpoint(wp_job *job) {
    wp_checkpoint *checkpoint = WP_NEW(&job->run_scope, wp_checkpoint, 1);
    if (!checkpoint)
        return NULL;
    const bool off = wp_setting_is(&job->settings, "checkpoint", "off");
    *checkpoint = (wp_checkpoint){job, .saves = job->outputs.folder && !off, .interval = NAN};
    checkpoint->record = wp_json_own(&job->run_scope, json_object());
    if (!off)
        wp_setting_seconds(&job->error, &job->settings, "checkpoint", &checkpoint->interval);
    if (job->outputs.folder) {
        checkpoint->folder = wp_format(&job->run_scope, "%s/checkpoint", job->outputs.folder);
        json_object_set(checkpoint->record, "inputs", wp_identity(&job->run_scope, &job->settings));
    } else if (wp_setting_given(&job->settings, "resume") || !isnan(checkpoint->interval)) {
        wp_refuse(&job->error, "a checkpoint lies in the folder of the results, and there is none; give an output");
    }
    return wp_scope_ok(&job->run_scope) ? checkpoint : NULL;
}

static json_t *stored_record(const wp_checkpoint *checkpoint) {
    wp_scope local = wp_scope_open(&checkpoint->job->error);
    const wp_archive *archive = wp_archive_open(&local, wp_format(&local, "%s/run", checkpoint->folder));
    json_t *record = archive ? wp_json_own(&checkpoint->job->run_scope, json_incref(wp_archive_header(archive))) : NULL;
    wp_scope_close(&local);
    return record;
}

static const char *difference_from(const wp_checkpoint *checkpoint, const json_t *stored) {
    json_t *inputs = json_object_get(stored, "inputs");
    return inputs ? wp_identity_difference(&checkpoint->job->run_scope, inputs,
                                           json_object_get(checkpoint->record, "inputs"))
                  : "its results don't say what they were made from";
}

static bool same_option(const wp_settings *settings, const json_t *summary, const char *name) {
    const char *before = json_string_value(json_object_get(json_object_get(summary, "options"), name));
    return before ? wp_setting_is(settings, name, before) : !wp_setting_given(settings, name);
}

static bool has_nothing_left(const wp_checkpoint *checkpoint, const json_t *summary) {
    const wp_settings *settings = &checkpoint->job->settings;
    const json_t *files = json_object_get(summary, "files");
    for (size_t i = 0; i < json_array_size(files); i++) {
        const char *file = json_string_value(json_array_get(files, i));
        const char *path =
            file ? wp_format(&checkpoint->job->run_scope, "%s/%s", checkpoint->job->outputs.folder, file) : NULL;
        if (!path || access(path, F_OK) != 0)
            return false;
    }
    return checkpoint->replaces_finished && !difference_from(checkpoint, summary) &&
           same_option(settings, summary, "draws") && same_option(settings, summary, "ess") &&
           same_option(settings, summary, "format");
}

static bool resume(wp_checkpoint *checkpoint, json_t *summary, bool *done) {
    wp_job *job = checkpoint->job;
    json_t *record = stored_record(checkpoint);
    const char *difference = record || summary ? difference_from(checkpoint, record ? record : summary) : NULL;
    if (!wp_scope_ok(&job->run_scope))
        return false;
    if (difference)
        return wp_setting_given(&job->settings, "overwrite") ||
               wp_refuse(&job->error,
                         "the run in %s can't be resumed: %s; give what it was started with, or start afresh with "
                         "--overwrite",
                         job->outputs.folder, difference);
    *done = has_nothing_left(checkpoint, summary) && wp_job_adopt(job);
    checkpoint->resumed = record != NULL;
    if (record)
        json_object_update_missing(checkpoint->record, record);
    else if (summary && !*done)
        wp_monitor_notice(&job->monitor, "no chains were kept of this run, so it starts again");
    return wp_scope_ok(&job->run_scope);
}

wp_checkpoint *wp_checkpoint_open(wp_job *job, bool *done) {
    wp_checkpoint *checkpoint = new_checkpoint(job);
    *done = false;
    if (!checkpoint || !checkpoint->folder)
        return checkpoint;
    json_t *summary = job->outputs.earlier;
    checkpoint->replaces_finished =
        json_object_get(summary, "method") && !json_is_false(json_object_get(summary, "finished"));
    json_object_set(job->summary, "inputs", json_object_get(checkpoint->record, "inputs"));
    if (wp_setting_given(&job->settings, "resume") && !resume(checkpoint, summary, done))
        return NULL;
    return *done || wp_defer(&job->run_scope, close_checkpoint, checkpoint) ? checkpoint : NULL;
}

wp_checkpoint *wp_checkpoint_join(wp_job *job) {
    wp_checkpoint *checkpoint = new_checkpoint(job);
    json_t *record = checkpoint ? stored_record(checkpoint) : NULL;
    if (!record || difference_from(checkpoint, record)) {
        wp_refuse(&job->error, "rank %zu does not see the first rank's files; put the inputs and %s on a shared disk",
                  job->ranks->all.rank, job->outputs.folder);
        return NULL;
    }
    checkpoint->record = record;
    checkpoint->begun = true;
    return checkpoint;
}

bool wp_checkpoint_begin(wp_error *error, wp_checkpoint *checkpoint) {
    if (wp_checkpoint_readable(checkpoint))
        return true;
    clear(checkpoint);
    if (mkdir(checkpoint->folder, 0777) != 0 && errno != EEXIST)
        return wp_fail(error, "can't make the folder %s (%s)", checkpoint->folder, strerror(errno));
    wp_scope local = wp_scope_open(error);
    wp_archive *archive =
        wp_archive_create(&local, wp_format(&local, "%s/run", checkpoint->folder), checkpoint->record);
    checkpoint->begun = archive && wp_archive_commit(archive, false);
    wp_scope_close(&local);
    if (!checkpoint->begun)
        rmdir(checkpoint->folder);
    return checkpoint->begun;
}

void wp_checkpoint_complain(const wp_checkpoint *checkpoint, const wp_error *failure) {
    if (failure->status != WP_OK)
        wp_note(&checkpoint->job->setup, "a checkpoint was not saved: %s", failure->message);
}
