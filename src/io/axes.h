/* Axes and units, as files spell them. */
#pragma once

#include "io/io.h"

typedef struct {
    const char *symbol; /* as OME spells it, in UTF-8 */
    const char *ascii;  /* as FITS spells it */
    wp_axis_kind kind;  /* space or time */
    double size;        /* in metres or seconds */
    const char *spellings;
} wp_unit;

/* The length or time that `spelling` names, such as "micron" or "ms"; NULL if none, or if `spelling` is NULL. */
const wp_unit *wp_unit_named(const char *spelling);

/* The step in metres; 0 unless it is a known length. */
double wp_step_in_metres(const wp_axis *axis);

/* One letter an axis, as in "TZCYX", with Q for an unknown one. */
typedef struct {
    char text[WP_MAX_RANK + 1];
} wp_axis_letters;
wp_axis_letters wp_letters_of(const wp_layout *layout);
wp_axis_kind wp_kind_of_letter(char letter);

/* A step from a file: itself if it is positive and finite, else 0. */
double wp_valid_step(double step);
