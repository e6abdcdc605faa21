#include "run/outputs.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "backend/backend.h"

struct wp_output {
    const char *name; /* NULL for a document */
    const char *file; /* within the folder; NULL in memory */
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
           wp_refuse(outputs->scope->error, "%s already holds %s; choose another -o folder, or give --overwrite",
                     outputs->folder, file);
}

static bool is_result(const char *file) {
    static const char *const starts[] = {"summary.json", "estimate.", "std.",         "lower.",      "upper.",
                                         "edges.",       "outliers.", "draws.npy",    "report.html", "chains.nc",
                                         "regions.csv",  "nonzero.",  "coefficients."};
    for (size_t i = 0; i < WP_COUNT(starts); i++)
        if (strncmp(file, starts[i], strlen(starts[i])) == 0)
            return true;
    return false;
}

static bool check_folder(const wp_outputs *outputs) {
    DIR *folder = opendir(outputs->folder);
    if (!folder || access(outputs->folder, W_OK) != 0)
        wp_refuse(outputs->scope->error, "can't write to the folder %s (%s); choose another -o folder", outputs->folder,
                  strerror(errno));
    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        if (is_result(entry->d_name))
            refuse_to_overwrite(outputs, entry->d_name);
    if (folder)
        closedir(folder);
    return wp_scope_ok(outputs->scope);
}

/* Only an empty folder can be removed, so this undoes nothing but a failed run. */
static void remove_if_empty(void *folder) {
    rmdir(folder);
}

bool wp_outputs_open(wp_outputs *outputs, wp_scope *scope, wp_scope *run_scope, const wp_settings *settings) {
    *outputs = (wp_outputs){scope, run_scope, settings, .folder = wp_setting_text(settings, "output")};
    for (size_t end = 0; outputs->folder && outputs->folder[end];) {
        end += 1 + strcspn(outputs->folder + end + 1, "/");
        char *step = wp_format(run_scope, "%.*s", (int)end, outputs->folder);
        if (step && mkdir(step, 0777) == 0)
            wp_defer(run_scope, remove_if_empty, step);
    }
    return wp_scope_ok(scope) && (!outputs->folder || check_folder(outputs));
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
    char *draft = wp_format(outputs->scope, "%s/.%s.%ld.part", outputs->folder, name, (long)gettid());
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

/* An earlier run's std must not be left beside a new estimate. Only files that its summary lists are removed, and
 * not those of `simulate`, which are likely to be this run's input. */
static void remove_stale(const wp_outputs *outputs) {
    const char *path = path_of(outputs->run_scope, outputs, "summary.json");
    json_t *old = json_load_file(path, 0, NULL), *files = json_object_get(old, "files");
    const char *command = json_string_value(json_object_get(old, "command"));
    const bool same_command = command && strcmp(command, outputs->settings->command) == 0;
    unlink(path);
    for (size_t i = 0; i < json_array_size(files); i++) {
        const char *file = json_string_value(json_array_get(files, i));
        if (file && !strchr(file, '/') && !is_listed(outputs, file) && (same_command || is_result(file)))
            unlink(path_of(outputs->run_scope, outputs, file));
    }
    json_decref(old);
}

static bool publish(wp_outputs *outputs) {
    for (const wp_output *output = outputs->first; output; output = output->next)
        if (output->file && access(path_of(outputs->run_scope, outputs, output->file), F_OK) == 0 &&
            !refuse_to_overwrite(outputs, output->file))
            return false;
    remove_stale(outputs);
    for (const wp_output *output = outputs->first; output; output = output->next) {
        if (output->sink && !wp_sink_finish(output->sink))
            return false;
        if (output->draft && rename(output->draft, path_of(outputs->run_scope, outputs, output->file)) != 0)
            return wp_fail(outputs->scope->error, "can't write %s/%s: %s", outputs->folder, output->file,
                           strerror(errno));
    }
    return true;
}

const char *wp_outputs_finish(wp_outputs *outputs, json_t *summary) {
    json_t *files = json_array();
    for (const wp_output *output = outputs->first; output; output = output->next)
        if (output->file)
            json_array_append_new(files, json_string(output->file));
    json_object_set_new(summary, "files", files);
    char *dumped = json_dumps(summary, JSON_INDENT(1) | JSON_REAL_PRECISION(9));
    const char *text = dumped ? wp_format(outputs->scope, "%s\n", dumped) : NULL;
    free(dumped);
    if (!text)
        wp_fail(outputs->scope->error, "out of memory");
    else if (outputs->folder && wp_outputs_write_document(outputs, "summary.json", text, strlen(text)))
        publish(outputs);
    return wp_scope_ok(outputs->scope) ? text : NULL;
}

const char *wp_outputs_name(const wp_outputs *outputs, size_t index) {
    for (const wp_output *output = outputs->first; output; output = output->next)
        if (output->name && index-- == 0)
            return output->name;
    return NULL;
}

/* The job's status is settled by now, so a failure to read back has an error record of its own. */
static float *read_back(wp_outputs *outputs, const wp_output *output) {
    wp_error error = {0}, *settled = outputs->scope->error;
    wp_scope local = wp_scope_open(&error);
    wp_source *source = wp_source_open(&local, (const char *[]){path_of(&local, outputs, output->file)}, 1);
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
