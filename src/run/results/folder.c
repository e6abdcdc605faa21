/* Claiming the folder for a job, and putting the job's files in the place of an earlier run's. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "problem/method.h"
#include "run/checkpoint/identity.h"
#include "run/results/output.h"

static bool refuse_to_overwrite(const wp_outputs *outputs, const char *file) {
    return wp_setting_given(outputs->settings, "overwrite") ||
           wp_refuse(outputs->scope->error, "%s already holds %s; choose another -o folder, or give --overwrite%s",
                     outputs->folder, file,
                     wp_settings_declares(outputs->settings, "resume") ? " to start afresh or --resume to carry on"
                                                                       : "");
}

static bool holds(const wp_outputs *outputs, const char *file) {
    return access(wp_outputs_path(outputs->run_scope, outputs, file), F_OK) == 0;
}

static void close_folder(void *folder) {
    closedir(folder);
}

/* Every run leaves a summary or a checkpoint, which stand for all its other files. Not every file system can lock. */
static bool check_folder(const wp_outputs *outputs) {
    wp_error *error = outputs->scope->error;
    DIR *folder = opendir(outputs->folder);
    if (!folder || !wp_defer(outputs->run_scope, close_folder, folder) || access(outputs->folder, W_OK) != 0)
        return wp_refuse(error, "can't write to the folder %s (%s); choose another -o folder", outputs->folder,
                         strerror(errno));
    if (flock(dirfd(folder), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return wp_refuse(error, "another run is writing to %s; wait for it, or choose another -o folder",
                         outputs->folder);
    if (holds(outputs, "summary.json") || holds(outputs, "checkpoint/run"))
        return wp_setting_given(outputs->settings, "resume") ||
               refuse_to_overwrite(outputs, holds(outputs, "summary.json") ? "summary.json" : "an unfinished run");
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (strncmp(entry->d_name, "estimate.", strlen("estimate.")) == 0 &&
            !wp_setting_given(outputs->settings, "resume"))
            return refuse_to_overwrite(outputs, entry->d_name);
    return true;
}

/* Only an empty folder can be removed, so this undoes nothing but a failed run. */
static void remove_if_empty(void *folder) {
    rmdir(folder);
}

/* A thousand planes take longer to parse than to filter. JSON's strings hold no line ends, so in the layout of
 * summary_text these marks can only be the list's own. */
static void leave_out_planes(char *text) {
    char *start = strstr(text, "\n \"planes\": [\n"), *end = start ? strstr(start, "\n ],\n") : NULL;
    if (end)
        memmove(start, end + strlen("\n ],"), strlen(end) - strlen("\n ],") + 1);
}

static json_t *read_earlier(const wp_outputs *outputs) {
    FILE *file = fopen(wp_outputs_path(outputs->run_scope, outputs, "summary.json"), "re");
    if (!file)
        return NULL;
    char *text = NULL;
    const bool read = getdelim(&text, &(size_t){0}, '\0', file) > 0;
    if (read && !wp_setting_given(outputs->settings, "resume"))
        leave_out_planes(text);
    json_t *summary = read ? json_loads(text, 0, NULL) : NULL;
    free(text);
    fclose(file);
    return summary ? wp_json_own(outputs->run_scope, summary) : NULL;
}

bool wp_outputs_open(wp_outputs *outputs) {
    wp_scope *run_scope = outputs->run_scope;
    for (size_t end = 0; outputs->folder && outputs->folder[end];) {
        end += 1 + strcspn(outputs->folder + end + 1, "/");
        char *step = wp_format(run_scope, "%.*s", (int)end, outputs->folder);
        if (step && mkdir(step, 0777) == 0)
            wp_defer(run_scope, remove_if_empty, step);
    }
    if (wp_scope_ok(run_scope) && outputs->folder && check_folder(outputs))
        outputs->earlier = read_earlier(outputs);
    return wp_scope_ok(run_scope);
}

static bool is_listed(const wp_outputs *outputs, const char *file) {
    for (const wp_output *output = outputs->first; output; output = output->next)
        if (output->file && strcmp(output->file, file) == 0)
            return true;
    return false;
}

static bool is_input(const wp_outputs *outputs, const char *path) {
    struct stat own, given;
    const bool exists = stat(path, &own) == 0;
    for (const wp_setting *setting = outputs->settings->first; exists && setting; setting = setting->next)
        if (wp_setting_file(outputs->run_scope, setting, &given) && given.st_ino == own.st_ino &&
            given.st_dev == own.st_dev)
            return true;
    return false;
}

/* An earlier run's std must not be left beside a new estimate. Only files that its summary lists are removed, and
 * neither this run's inputs nor what another command made for use as inputs. */
static bool remove_stale(const wp_outputs *outputs) {
    const json_t *earlier = outputs->earlier, *files = json_object_get(earlier, "files");
    const char *command = json_string_value(json_object_get(earlier, "command"));
    const bool stale =
        json_object_get(earlier, "method") || (command && strcmp(command, outputs->settings->command) == 0);
    const char **paths = WP_NEW(outputs->run_scope, const char *, json_array_size(files) + 1);
    size_t count = 0;
    if (paths)
        paths[count++] = wp_outputs_path(outputs->run_scope, outputs, "summary.json");
    for (size_t i = 0; paths && stale && i < json_array_size(files); i++) {
        const char *file = json_string_value(json_array_get(files, i));
        const char *path = file ? wp_outputs_path(outputs->run_scope, outputs, file) : NULL;
        if (file && !strchr(file, '/') && !is_listed(outputs, file) && !is_input(outputs, path))
            paths[count++] = path;
    }
    for (size_t i = 0; i < count && wp_scope_ok(outputs->run_scope); i++)
        unlink(paths[i]);
    return wp_scope_ok(outputs->run_scope);
}

static bool is_earlier_result(const json_t *earlier, const char *file) {
    const json_t *files = json_object_get(earlier, "files");
    for (size_t i = 0; i < json_array_size(files); i++)
        if (json_is_string(json_array_get(files, i)) && strcmp(json_string_value(json_array_get(files, i)), file) == 0)
            return true;
    return false;
}

/* A file of the user's has a result's name. That is only known after the work, so a solve keeps both. */
static bool make_way(const wp_outputs *outputs, const char *file, json_t *summary) {
    if (!wp_outputs_find(outputs, "estimate"))
        return refuse_to_overwrite(outputs, file);
    const char *aside = file;
    for (unsigned number = 1; aside && holds(outputs, aside); number++)
        aside = wp_format(outputs->run_scope, "%s.~%u~", file, number);
    if (!aside || rename(wp_outputs_path(outputs->run_scope, outputs, file),
                         wp_outputs_path(outputs->run_scope, outputs, aside)) != 0)
        return wp_fail(outputs->scope->error, "can't move %s/%s aside: %s", outputs->folder, file, strerror(errno));
    json_array_append_new(json_object_get(summary, "notes"),
                          json_sprintf("the folder's own %s was kept as %s", file, aside));
    return true;
}

static bool clear_way(const wp_outputs *outputs, json_t *summary) {
    const json_t *earlier = outputs->earlier;
    /* A run that was killed as it put its files in place has left some, but no summary. */
    const bool cut_off = !earlier && wp_setting_given(outputs->settings, "resume") && holds(outputs, "checkpoint/run");
    if (cut_off || wp_setting_given(outputs->settings, "overwrite"))
        return true;
    for (const wp_output *output = outputs->first; output; output = output->next)
        if (output->file && holds(outputs, output->file) && !is_earlier_result(earlier, output->file) &&
            !make_way(outputs, output->file, summary))
            return false;
    return true;
}

static bool synchronise(const char *path) {
    const int file = open(path, O_RDONLY | O_CLOEXEC);
    const bool synchronised = file >= 0 && fsync(file) == 0;
    if (file >= 0)
        close(file);
    return synchronised;
}

/* Whatever needs memory or room on the disk is done before the first file of the earlier run is touched. */
static bool publish(wp_outputs *outputs) {
    for (wp_output *output = outputs->first; output; output = output->next) {
        output->path = output->file ? wp_outputs_path(outputs->run_scope, outputs, output->file) : NULL;
        if (!wp_scope_ok(outputs->run_scope) || (output->sink && !wp_sink_seal(output->sink)))
            return false;
    }
    if (!remove_stale(outputs))
        return false;
    for (const wp_output *output = outputs->first; output; output = output->next) {
        if (output->sink && !wp_sink_finish(output->sink))
            return false;
        if ((output->draft && rename(output->draft, output->path) != 0) ||
            (output->path && outputs->durable && !synchronise(output->path)))
            return wp_fail(outputs->scope->error, "can't write %s: %s", output->path, strerror(errno));
    }
    return true;
}

static const char *summary_text(const wp_outputs *outputs, const json_t *summary) {
    char *dumped = json_dumps(summary, JSON_INDENT(1) | JSON_REAL_PRECISION(9));
    const char *text = dumped ? wp_format(outputs->scope, "%s\n", dumped) : NULL;
    free(dumped);
    if (!text)
        wp_fail(outputs->scope->error, "out of memory");
    return text;
}

static bool print_text(FILE *file, const void *text) {
    return fputs(text, file) >= 0;
}

const char *wp_outputs_finish(wp_outputs *outputs, json_t *summary) {
    if (outputs->folder && !clear_way(outputs, summary))
        return NULL;
    json_t *files = json_array();
    for (const wp_output *output = outputs->first; output; output = output->next)
        if (output->file)
            json_array_append_new(files, json_string(output->file));
    json_object_set_new(summary, "files", files);
    const char *text = summary_text(outputs, summary);
    if (text && outputs->folder && wp_outputs_print(outputs, "summary.json", print_text, text))
        publish(outputs);
    return wp_scope_ok(outputs->scope) ? text : NULL;
}

/* The arrays are the files that end as the estimate's does, and the draws. */
const char *wp_outputs_adopt(wp_outputs *outputs) {
    const json_t *files = json_object_get(outputs->earlier, "files");
    const char *ending = "";
    for (int pass = 0; pass < 2; pass++)
        for (size_t i = 0; i < json_array_size(files); i++) {
            const char *file = json_string_value(json_array_get(files, i)), *dot = file ? strchr(file, '.') : NULL;
            if (dot && strncmp(file, "estimate.", strlen("estimate.")) == 0)
                ending = dot;
            if (dot && pass &&
                (strcmp(file, "draws.npy") == 0 || (strcmp(dot, ending) == 0 && strcmp(file, "regions.csv") != 0)))
                wp_outputs_append(outputs, (wp_output){wp_format(outputs->scope, "%.*s", (int)(dot - file), file),
                                                       .file = wp_format(outputs->scope, "%s", file)});
        }
    return summary_text(outputs, outputs->earlier);
}
