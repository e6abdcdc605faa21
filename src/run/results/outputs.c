#include "run/results/outputs.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "io/strided.h"
#include "run/results/output.h"

const char *wp_outputs_path(wp_scope *scope, const wp_outputs *outputs, const char *file) {
    const char *path = wp_format(scope, "%s/%s", outputs->folder, file);
    return path ? path : "";
}

bool wp_outputs_check_format(const wp_outputs *outputs, const wp_layout *layout) {
    return !outputs->folder ||
           wp_output_format(outputs->scope->error, wp_setting_text(outputs->settings, "format"), layout);
}

wp_output *wp_outputs_find(const wp_outputs *outputs, const char *name) {
    wp_output *output = outputs->first;
    while (output && !(output->name && strcmp(output->name, name) == 0))
        output = output->next;
    return output;
}

wp_output *wp_outputs_append(wp_outputs *outputs, wp_output value) {
    wp_output **last = &outputs->first;
    while (*last)
        last = &(*last)->next;
    if (wp_scope_ok(outputs->scope))
        *last = wp_duplicate(outputs->scope, &value, sizeof value);
    return *last;
}

void wp_outputs_drop(wp_outputs *outputs, const char *name) {
    const wp_output *output = wp_outputs_find(outputs, name);
    for (wp_output **link = &outputs->first; output && *link; link = &(*link)->next)
        if (*link == output) {
            *link = output->next;
            return;
        }
}

float *wp_outputs_keep(wp_outputs *outputs, const char *name, const wp_shape *shape) {
    wp_output *output =
        wp_outputs_append(outputs, (wp_output){wp_format(outputs->scope, "%s", name), .layout.shape = *shape,
                                               .values = WP_NEW(outputs->scope, float, wp_shape_size(shape))});
    return output ? output->values : NULL;
}

static wp_sink *create_file(wp_outputs *outputs, const char *name, const char *format_name, const wp_layout *layout) {
    wp_scope *scope = outputs->scope;
    const wp_file_format *format = wp_output_format(
        scope->error, format_name ? format_name : wp_setting_text(outputs->settings, "format"), layout);
    const char *file = format ? wp_format(scope, "%s.%s", name, wp_format_extension(format)) : NULL;
    wp_output *output = wp_outputs_append(outputs, (wp_output){wp_format(scope, "%s", name), file, .layout = *layout});
    if (output)
        output->sink =
            wp_sink_create(outputs->run_scope, wp_outputs_path(scope, outputs, file), format, &output->layout);
    return output ? output->sink : NULL;
}

float *wp_outputs_room(wp_outputs *outputs, const char *name, const wp_shape *shape) {
    const wp_output *output = wp_outputs_find(outputs, name);
    return output ? output->values : wp_outputs_keep(outputs, name, shape);
}

bool wp_outputs_write(wp_outputs *outputs, const char *name, const char *format, const wp_layout *layout,
                      const wp_region *region, const float *values) {
    if (outputs->folder) {
        const wp_output *output = wp_outputs_find(outputs, name);
        wp_sink *sink = output ? output->sink : create_file(outputs, name, format, layout);
        return sink && wp_sink_write(sink, region, values);
    }
    float *room = wp_outputs_room(outputs, name, &layout->shape);
    wp_strided array = {wp_native(WP_F32), .memory = (uint8_t *)room};
    wp_strides_c(&array, &layout->shape);
    return room && (room == values || wp_strided_write(&array, region, values));
}

static void remove_draft(void *path) {
    unlink(path);
}

const char *wp_outputs_document(wp_outputs *outputs, const char *name) {
    char *draft = wp_format(outputs->scope, "%s/.%s.part", outputs->folder, name);
    const wp_output *output =
        wp_outputs_append(outputs, (wp_output){.file = wp_format(outputs->scope, "%s", name), .draft = draft});
    return output && wp_defer(outputs->run_scope, remove_draft, draft) ? draft : NULL;
}

bool wp_outputs_print(wp_outputs *outputs, const char *name, wp_printer *print, const void *content) {
    const char *path = wp_outputs_document(outputs, name);
    FILE *file = path ? fopen(path, "wbe") : NULL;
    bool written = file && print(file, content) && !ferror(file);
    written &= file && fclose(file) == 0;
    return written || wp_fail(outputs->scope->error, "can't write %s/%s: %s", outputs->folder, name, strerror(errno));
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
        wp_source_open_with(&local, (const char *[]){wp_outputs_path(&local, outputs, output->file)}, 1,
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
    wp_output *output = wp_outputs_find(outputs, name);
    if (!output)
        return NULL;
    if (!output->values)
        output->values = read_back(outputs, output);
    *shape = output->layout.shape;
    return output->values;
}
