/* Lists of frequencies, in hertz. */
#pragma once

#include "instrument/scatter/rig.h"

enum { WP_MOST_FREQUENCIES = 512 };

typedef struct {
    size_t count;
    double hertz[WP_MOST_FREQUENCIES]; /* rising */
} wp_frequencies;

/* From --frequencies; none if that is left out. */
bool wp_frequencies_given(const wp_setup *setup, const wp_rig *rig, wp_frequencies *frequencies);

/* The index of a frequency, or their count if it is not among them. */
size_t wp_frequency_index(const wp_frequencies *frequencies, double hertz);

/* Keeps them in order, and passes over one that is there already. */
bool wp_frequencies_add(wp_error *error, wp_frequencies *frequencies, double hertz);

/* The hertz in a unit that the text holds, as in "frequency (GHz)"; else `otherwise`. */
double wp_frequency_unit(const char *text, double otherwise);
