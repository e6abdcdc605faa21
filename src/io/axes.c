#include "io/axes.h"

#include <ctype.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

static const wp_unit UNITS[] = {
    {"m", "m", WP_AXIS_SPACE, 1, " m meter metre meters metres "},
    {"cm", "cm", WP_AXIS_SPACE, 1e-2, " cm centimeter centimetre "},
    {"mm", "mm", WP_AXIS_SPACE, 1e-3, " mm millimeter millimetre "},
    {"µm", "um", WP_AXIS_SPACE, 1e-6, " µm μm \xb5m um micron microns Micron Microns micrometer micrometre "},
    {"nm", "nm", WP_AXIS_SPACE, 1e-9, " nm nanometer nanometre "},
    {"Å", "Angstrom", WP_AXIS_SPACE, 1e-10, " Å \xe2\x84\xab Angstrom angstrom "},
    {"pm", "pm", WP_AXIS_SPACE, 1e-12, " pm "},
    {"in", "inch", WP_AXIS_SPACE, 0.0254, " in inch inches "},
    {"h", "h", WP_AXIS_TIME, 3600, " h hr hour hours "},
    {"min", "min", WP_AXIS_TIME, 60, " min minute minutes "},
    {"s", "s", WP_AXIS_TIME, 1, " s sec second seconds "},
    {"ms", "ms", WP_AXIS_TIME, 1e-3, " ms msec "},
    {"µs", "us", WP_AXIS_TIME, 1e-6, " µs μs \xb5s us usec "},
    {"ns", "ns", WP_AXIS_TIME, 1e-9, " ns nsec "},
    {"ps", "ps", WP_AXIS_TIME, 1e-12, " ps "},
    {"fs", "fs", WP_AXIS_TIME, 1e-15, " fs "},
};

const wp_unit *wp_unit_named(const char *spelling) {
    char word[16];
    if (!spelling || snprintf(word, sizeof word, " %s ", spelling) >= (int)sizeof word)
        return NULL;
    for (size_t i = 0; i < WP_COUNT(UNITS); i++)
        if (strstr(UNITS[i].spellings, word))
            return &UNITS[i];
    return NULL;
}

double wp_step_in_metres(const wp_axis *axis) {
    const wp_unit *unit = wp_unit_named(axis->unit);
    return unit && unit->kind == WP_AXIS_SPACE ? axis->step * unit->size : 0;
}

wp_axis_letters wp_letters_of(const wp_layout *layout) {
    wp_axis_letters letters = {""};
    int rank = layout->shape.rank, inner = 0; /* axes further in that are, or may be, x and y */
    for (int axis = rank - 1; axis >= 0; axis--) {
        wp_axis_kind kind = layout->axes[axis].kind;
        letters.text[axis] = kind == WP_AXIS_TIME      ? 'T'
                             : kind == WP_AXIS_CHANNEL ? 'C'
                             : kind == WP_AXIS_SPACE   ? "XYZ"[inner < 2 ? inner : 2]
                                                       : 'Q';
        inner += kind == WP_AXIS_SPACE || kind == WP_AXIS_UNKNOWN;
    }
    return letters;
}

wp_axis_kind wp_kind_of_letter(char letter) {
    switch (toupper((unsigned char)letter)) {
    case 'X':
    case 'Y':
    case 'Z':
        return WP_AXIS_SPACE;
    case 'T':
        return WP_AXIS_TIME;
    case 'C':
    case 'S':
        return WP_AXIS_CHANNEL;
    default:
        return WP_AXIS_UNKNOWN;
    }
}

double wp_valid_step(double step) {
    return step > 0 && isfinite(step) ? step : 0;
}
