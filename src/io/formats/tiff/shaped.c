/* tifffile's description, {"shape": [...], "axes": "..."}, which suits any array. We add the steps and units. */
#include <stdlib.h>
#include <string.h>

#include "io/axes.h"
#include "io/formats/tiff/stack.h"

/* Just inside the list or string at `key`. */
static const char *value_of(const char *description, const char *key, char opening) {
    const char *at = strstr(description, key);
    if (!at)
        return NULL;
    at += strlen(key);
    at += strspn(at, ": ");
    return *at == opening ? at + 1 : NULL;
}

static const char *string_at(wp_scope *scope, const char *text) {
    int length = text ? (int)strcspn(text, "\"") : 0;
    return length ? wp_format(scope, "%.*s", length, text) : NULL;
}

bool wp_shaped_read(wp_reader *reader, const char *description, wp_layout *layout) {
    const char *shape = *description == '{' ? value_of(description, "\"shape\"", '[') : NULL;
    const char *letters = value_of(description, "\"axes\"", '"'), *steps = value_of(description, "\"steps\"", '[');
    const char *units = value_of(description, "\"step_units\"", '[');
    for (char *end; shape && *shape >= '1' && *shape <= '9'; shape = end + strspn(end, ", ")) {
        if (layout->shape.rank == WP_MAX_RANK)
            return wp_reject_rank(reader, WP_MAX_RANK + 1);
        wp_axis axis = {0};
        if (letters && *letters)
            axis.kind = wp_kind_of_letter(*letters++);
        if (steps) {
            axis.step = wp_valid_step(strtod(steps, &end));
            steps = end + strspn(end, ", ");
        }
        if (units && *units == '"') {
            axis.unit = string_at(reader->scope, units + 1);
            units = strchr(units + 1, '"');
            units = units ? units + 1 + strspn(units + 1, ", ") : NULL;
        }
        wp_add_axis(layout, strtoull(shape, &end, 10), axis);
    }
    layout->value_unit = string_at(reader->scope, value_of(description, "\"value_unit\"", '"'));
    return wp_scope_ok(reader->scope);
}

/* A description is ASCII, and a unit has no need of JSON's escapes. */
static void write_unit(FILE *text, const char *unit) {
    const wp_unit *known = wp_unit_named(unit);
    fputc('"', text);
    for (const char *c = known ? known->ascii : unit; c && *c; c++)
        fputc((unsigned char)*c < ' ' || (unsigned char)*c > '~' || *c == '"' || *c == '\\' ? '_' : *c, text);
    fputc('"', text);
}

void wp_shaped_write(FILE *text, const wp_layout *layout, int sample_axis) {
    int rank = layout->shape.rank;
    bool stepped = false, named = false;
    for (int i = 0; i < rank; i++) {
        fprintf(text, "%s%zu", i ? ", " : "{\"shape\": [", layout->shape.n[i]);
        stepped |= layout->axes[i].step > 0;
        named |= layout->axes[i].kind != WP_AXIS_UNKNOWN;
    }
    fputc(']', text);
    wp_axis_letters letters = wp_letters_of(layout);
    if (sample_axis >= 0 && letters.text[sample_axis] == 'C')
        letters.text[sample_axis] = 'S';
    if (named)
        fprintf(text, ", \"axes\": \"%s\"", letters.text);
    for (int i = 0; stepped && i < rank; i++)
        fprintf(text, "%s%.15g", i ? ", " : ", \"steps\": [", layout->axes[i].step);
    for (int i = 0; stepped && i < rank; i++) {
        fputs(i ? ", " : "], \"step_units\": [", text);
        write_unit(text, layout->axes[i].unit);
    }
    fputs(stepped ? "]" : "", text);
    if (layout->value_unit) {
        fputs(", \"value_unit\": ", text);
        write_unit(text, layout->value_unit);
    }
    fputc('}', text);
}
