/* ImageJ's description: lines of key=value, in ASCII with Java's escapes. Pages run in the order time, z, channel. */
#include <stdlib.h>
#include <string.h>

#include "io/axes.h"
#include "io/formats/tiff/stack.h"

static const char *value_of(const char *description, const char *key) {
    size_t length = strlen(key);
    for (const char *line = description; (line = strchr(line, '\n'));)
        if (!strncmp(++line, key, length) && line[length] == '=')
            return line + length + 1;
    return NULL;
}

static double number_of(const char *description, const char *key, double absent) {
    const char *value = value_of(description, key);
    return value ? strtod(value, NULL) : absent;
}

static size_t count_of(const char *description, const char *key) {
    double count = number_of(description, key, 1);
    return count > WP_TIFF_MAX_PAGES ? WP_TIFF_MAX_PAGES + 1 : count >= 1 ? (size_t)count : 1;
}

static const char *unit_of(wp_scope *scope, const char *description, const char *key, const char *absent) {
    const char *value = value_of(description, key);
    if (!value)
        return absent;
    if (!strncasecmp(value, "\\u00B5", 6))
        return wp_format(scope, "µ%.*s", (int)strcspn(value + 6, "\r\n"), value + 6);
    if (!strncasecmp(value, "\\u00C5", 6) || !strncasecmp(value, "\\u212B", 6))
        return "Å";
    return strncmp(value, "pixel", 5) ? wp_format(scope, "%.*s", (int)strcspn(value, "\r\n"), value) : NULL;
}

static const char *settings_to_keep(wp_scope *scope, const char *description) {
    static const char *const KEYS[] = {"mode", "loop", "fps", "xorigin", "yorigin", "zorigin"};
    const char *kept = "";
    for (size_t i = 0; kept && i < WP_COUNT(KEYS); i++) {
        const char *value = value_of(description, KEYS[i]);
        if (value)
            kept = wp_format(scope, "%s%s=%.*s\n", kept, KEYS[i], (int)strcspn(value, "\r\n"), value);
    }
    return kept;
}

static wp_axis axis_of(wp_axis_kind kind, double step, const char *unit) {
    step = wp_valid_step(step);
    return (wp_axis){.kind = kind, .step = step, .unit = step ? unit : NULL};
}

bool wp_imagej_read(wp_reader *reader, const char *description, wp_tiff_stack *stack) {
    wp_scope *scope = reader->scope;
    const char *unit = unit_of(scope, description, "unit", NULL);
    const double *resolution = stack->extras->resolution;
    if (unit && resolution[0] && resolution[1]) {
        stack->x = axis_of(WP_AXIS_SPACE, 1 / resolution[0], unit);
        stack->y = axis_of(WP_AXIS_SPACE, 1 / resolution[1], unit_of(scope, description, "yunit", unit));
    }
    wp_axis time =
        axis_of(WP_AXIS_TIME, number_of(description, "finterval", 0), unit_of(scope, description, "tunit", "sec"));
    wp_axis z =
        axis_of(WP_AXIS_SPACE, number_of(description, "spacing", 0), unit_of(scope, description, "zunit", unit));
    wp_layout outer = {0};
    wp_add_implied_axis(&outer, count_of(description, "frames"), time);
    wp_add_implied_axis(&outer, count_of(description, "slices"), z);
    wp_add_implied_axis(&outer, count_of(description, "channels"), (wp_axis){.kind = WP_AXIS_CHANNEL});
    size_t images = count_of(description, "images");
    if (value_of(description, "images") && images != wp_shape_size(&outer.shape)) {
        outer.shape.rank = 0;
        wp_add_implied_axis(&outer, images, axis_of(WP_AXIS_UNKNOWN, z.step, z.unit));
    }
    if (wp_shape_size(&outer.shape) >= stack->pages_in_file)
        stack->outer = outer;

    /* Calibration function 0 is a straight line. It is how ImageJ stores signed 16-bit values. */
    double function = number_of(description, "cf", -1);
    if (function == 0) {
        stack->offset = number_of(description, "c0", 0);
        stack->gain = number_of(description, "c1", 1);
    }
    if (function <= 0)
        reader->layout.value_unit = unit_of(scope, description, "vunit", NULL);
    stack->extras->imagej = true;
    stack->extras->kept = settings_to_keep(scope, description);
    return wp_scope_ok(scope);
}

static void write_unit(FILE *text, const char *key, const char *unit) {
    if (!unit)
        return;
    const wp_unit *known = wp_unit_named(unit);
    bool ascii = true;
    for (const char *c = unit; *c; c++)
        ascii &= (unsigned char)*c < 128;
    fprintf(text, "%s=", key);
    for (const char *c = known && !ascii ? known->ascii : unit; *c; c++)
        fputc((unsigned char)*c < ' ' || (unsigned char)*c > '~' ? '_' : *c, text);
    fputc('\n', text);
}

void wp_imagej_write(FILE *text, const wp_layout *layout, const wp_tiff_pages *pages, const char *kept) {
    fprintf(text, "ImageJ=1.11a\nimages=%zu\n", pages->count);
    const char *unit = pages->x.unit;
    write_unit(text, "unit", unit);
    if (unit && pages->y.unit && strcmp(unit, pages->y.unit) != 0)
        write_unit(text, "yunit", pages->y.unit);
    for (int i = 0; i < pages->outer; i++) {
        const wp_axis *axis = &layout->axes[i];
        static const char *const COUNTS[] = {NULL, "slices", "frames", "channels"};
        if (COUNTS[axis->kind])
            fprintf(text, "%s=%zu\n", COUNTS[axis->kind], layout->shape.n[i]);
        if (axis->kind == WP_AXIS_CHANNEL && !(kept && strstr(kept, "mode=")))
            fputs("mode=grayscale\n", text);
        if (!axis->step || axis->kind == WP_AXIS_CHANNEL)
            continue;
        bool time = axis->kind == WP_AXIS_TIME;
        fprintf(text, "%s=%.15g\n", time ? "finterval" : "spacing", axis->step);
        if (time || !unit || (axis->unit && strcmp(unit, axis->unit) != 0))
            write_unit(text, time ? "tunit" : "zunit", axis->unit);
    }
    if (pages->outer > 1)
        fputs("hyperstack=true\n", text);
    write_unit(text, "vunit", layout->value_unit);
    fputs(kept ? kept : "", text);
}
