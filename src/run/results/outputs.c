#include "run/results/outputs.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "problem/method.h"
#include "run/checkpoint/identity.h"

struct wp_output {
    const char *name; /* NULL for a document */
    const char *file; /* within the folder; NULL in memory */
    const char *path; /* set when it is put in place */
    wp_layout layout;
    float *values;
    wp_sink *sink;
    char *draft; /* a document's path until it is put in place */
    wp_output *next;
};

static const char *path_of(wp_scope *scope, const wp_outputs *outputs, const char *file) {
    const char *path = wp_format(scope, "%s/%s", outputs->folder, file);
    return path ? path : "";
}

static bool refuse_to_overwrite(const wp_outputs *outputs, const char *file) {
    return wp_setting_given(outputs->settings, "overwrite") ||
           wp_refuse(outputs->scope->error, "%s already holds %s; choose another -o folder, or give --overwrite%s",
                     outputs->folder, file,
                     wp_settings_declares(outputs->settings, "resume") ? " to start afresh or --resume to carry on"
                                                                       : "");
}

static bool holds(const wp_outputs *outputs, const char *file) {
    return access(path_of(outputs->run_scope, outputs, file), F_OK) == 0;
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

bool wp_outputs_open(wp_outputs *outputs) {
    wp_scope *scope = outputs->scope, *run_scope = outputs->run_scope;
    for (size_t end = 0; outputs->folder && outputs->folder[end];) {
        end += 1 + strcspn(outputs->folder + end + 1, "/");
        char *step = wp_format(run_scope, "%.*s", (int)end, outputs->folder);
        if (step && mkdir(step, 0777) == 0)
            wp_defer(run_scope, remove_if_empty, step);
    }
    return wp_scope_ok(scope) && (!outputs->folder || check_folder(outputs));
}

json_t *wp_outputs_earlier(const wp_outputs *outputs) {
    json_t *summary = json_load_file(path_of(outputs->run_scope, outputs, "summary.json"), 0, NULL);
    return summary ? wp_json_own(outputs->run_scope, summary) : NULL;
}

bool wp_outputs_check_format(const wp_outputs *outputs, const wp_layout *layout) {
    return !outputs->folder ||
           wp_output_format(outputs->scope->error, wp_setting_text(outputs->settings, "format"), layout);
}

static wp_output *find(const wp_outputs *outputs, const char *name) {
    wp_output *output = outputs->first;
    while (output && !(output->name && strcmp(output->name, name) == 0))
        output = output->next;
    return output;
}

static wp_output *append(wp_outputs *outputs, wp_output value) {
    wp_output **last = &outputs->first;
    while (*last)
        last = &(*last)->next;
    if (wp_scope_ok(outputs->scope))
        *last = wp_duplicate(outputs->scope, &value, sizeof value);
    return *last;
}

void wp_outputs_drop(wp_outputs *outputs, const char *name) {
    const wp_output *output = find(outputs, name);
    for (wp_output **link = &outputs->first; output && *link; link = &(*link)->next)
        if (*link == output) {
            *link = output->next;
            return;
        }
}

float *wp_outputs_keep(wp_outputs *outputs, const char *name, const wp_shape *shape) {
    wp_output *output = append(outputs, (wp_output){wp_format(outputs->scope, "%s", name), .layout.shape = *shape,
                                                    .values = WP_NEW(outputs->scope, float, wp_shape_size(shape))});
    return output ? output->values : NULL;
}

static bool create_file(wp_outputs *outputs, const char *name, const char *format_name, const wp_layout *layout) {
    wp_scope *scope = outputs->scope;
    const wp_file_format *format = wp_output_format(
        scope->error, format_name ? format_name : wp_setting_text(outputs->settings, "format"), layout);
    const char *file = format ? wp_format(scope, "%s.%s", name, wp_format_extension(format)) : NULL;
    wp_output *output = append(outputs, (wp_output){wp_format(scope, "%s", name), file, .layout = *layout});
    if (output)
        output->sink = wp_sink_create(outputs->run_scope, path_of(scope, outputs, file), format, &output->layout);
    return output && output->sink;
}

bool wp_outputs_write(wp_outputs *outputs, const char *name, const char *format, const wp_layout *layout,
                      const wp_region *region, const float *values) {
    if (!find(outputs, name) && outputs->folder && !create_file(outputs, name, format, layout))
        return false;
    if (!find(outputs, name) && !wp_outputs_keep(outputs, name, &layout->shape))
        return false;
    const wp_output *output = find(outputs, name);
    if (output->sink)
        return wp_sink_write(output->sink, region, values);
    const wp_stream host = {wp_cpu_backend(0), 1, NULL};
    host.backend->add_patch(&host, &layout->shape, region, NULL, values, output->values);
    return true;
}

static void remove_draft(void *path) {
    unlink(path);
}

const char *wp_outputs_document(wp_outputs *outputs, const char *name) {
    char *draft = wp_format(outputs->scope, "%s/.%s.part", outputs->folder, name);
    const wp_output *output =
        append(outputs, (wp_output){.file = wp_format(outputs->scope, "%s", name), .draft = draft});
    return output && wp_defer(outputs->run_scope, remove_draft, draft) ? draft : NULL;
}

bool wp_outputs_write_document(wp_outputs *outputs, const char *name, const void *bytes, size_t size) {
    const char *path = wp_outputs_document(outputs, name);
    FILE *file = path ? fopen(path, "wb") : NULL;
    bool written = file && fwrite(bytes, 1, size, file) == size;
    written &= file && fclose(file) == 0;
    return written || wp_fail(outputs->scope->error, "can't write %s/%s: %s", outputs->folder, name, strerror(errno));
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
static bool remove_stale(const wp_outputs *outputs, const json_t *earlier) {
    const json_t *files = json_object_get(earlier, "files");
    const char *command = json_string_value(json_object_get(earlier, "command"));
    const bool stale =
        json_object_get(earlier, "method") || (command && strcmp(command, outputs->settings->command) == 0);
    const char **paths = WP_NEW(outputs->run_scope, const char *, json_array_size(files) + 1);
    size_t count = 0;
    if (paths)
        paths[count++] = path_of(outputs->run_scope, outputs, "summary.json");
    for (size_t i = 0; paths && stale && i < json_array_size(files); i++) {
        const char *file = json_string_value(json_array_get(files, i));
        const char *path = file ? path_of(outputs->run_scope, outputs, file) : NULL;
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
    if (!find(outputs, "estimate"))
        return refuse_to_overwrite(outputs, file);
    const char *aside = file;
    for (unsigned number = 1; aside && holds(outputs, aside); number++)
        aside = wp_format(outputs->run_scope, "%s.~%u~", file, number);
    if (!aside || rename(path_of(outputs->run_scope, outputs, file), path_of(outputs->run_scope, outputs, aside)) != 0)
        return wp_fail(outputs->scope->error, "can't move %s/%s aside: %s", outputs->folder, file, strerror(errno));
    json_array_append_new(json_object_get(summary, "notes"),
                          json_sprintf("the folder's own %s was kept as %s", file, aside));
    return true;
}

static bool clear_way(const wp_outputs *outputs, const json_t *earlier, json_t *summary) {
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
static bool publish(wp_outputs *outputs, const json_t *earlier) {
    for (wp_output *output = outputs->first; output; output = output->next) {
        output->path = output->file ? path_of(outputs->run_scope, outputs, output->file) : NULL;
        if (!wp_scope_ok(outputs->run_scope) || (output->sink && !wp_sink_seal(output->sink)))
            return false;
    }
    if (!remove_stale(outputs, earlier))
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

const char *wp_outputs_finish(wp_outputs *outputs, json_t *summary) {
    const json_t *earlier = outputs->folder ? wp_outputs_earlier(outputs) : NULL;
    if (outputs->folder && !clear_way(outputs, earlier, summary))
        return NULL;
    json_t *files = json_array();
    for (const wp_output *output = outputs->first; output; output = output->next)
        if (output->file)
            json_array_append_new(files, json_string(output->file));
    json_object_set_new(summary, "files", files);
    const char *text = summary_text(outputs, summary);
    if (text && outputs->folder && wp_outputs_write_document(outputs, "summary.json", text, strlen(text)))
        publish(outputs, earlier);
    return wp_scope_ok(outputs->scope) ? text : NULL;
}

/* The arrays are the files that end as the estimate's does, and the draws. */
const char *wp_outputs_adopt(wp_outputs *outputs, const json_t *summary) {
    const json_t *files = json_object_get(summary, "files");
    const char *ending = "";
    for (int pass = 0; pass < 2; pass++)
        for (size_t i = 0; i < json_array_size(files); i++) {
            const char *file = json_string_value(json_array_get(files, i)), *dot = file ? strchr(file, '.') : NULL;
            if (dot && strncmp(file, "estimate.", strlen("estimate.")) == 0)
                ending = dot;
            if (dot && pass &&
                (strcmp(file, "draws.npy") == 0 || (strcmp(dot, ending) == 0 && strcmp(file, "regions.csv") != 0)))
                append(outputs, (wp_output){wp_format(outputs->scope, "%.*s", (int)(dot - file), file),
                                            .file = wp_format(outputs->scope, "%s", file)});
        }
    return summary_text(outputs, summary);
}

const char *wp_outputs_name(const wp_outputs *outputs, size_t index) {
    for (const wp_output *output = outputs->first; output; output = output->next)
        if (output->name && index-- == 0)
            return output->name;
    return NULL;
}

/* The job's status is settled by now, so a failure to read back has an error record of its own. */
static float *read_back(wp_outputs *outputs, wp_output *output) {
    wp_error error = {0}, *settled = outputs->scope->error;
    wp_scope local = wp_scope_open(&error);
    wp_source *source =
        wp_source_open_with(&local, (const char *[]){path_of(&local, outputs, output->file)}, 1,
                            &(wp_table_options){.parts = output->layout.parts || !output->layout.shape.rank});
    if (source && !output->layout.shape.rank)
        output->layout.shape = wp_source_layout(source)->shape;
    const bool same = source && wp_shape_size(&wp_source_layout(source)->shape) == wp_shape_size(&output->layout.shape);
    outputs->scope->error = &error;
    float *values = same ? wp_source_read_all(outputs->scope, source) : NULL;
    outputs->scope->error = settled;
    wp_scope_close(&local);
    return values;
}

const float *wp_outputs_array(wp_outputs *outputs, const char *name, wp_shape *shape) {
    wp_output *output = find(outputs, name);
    if (!output)
        return NULL;
    if (!output->values)
        output->values = read_back(outputs, output);
    *shape = output->layout.shape;
    return output->values;
}
