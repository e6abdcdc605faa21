/* A text table as it stands, for one whose first column need not be evenly spaced, such as a frequency response. */
#pragma once

#include "io/io.h"

typedef struct {
    size_t rows, columns;
    const double *values;     /* row-major, in the file's order; NaN for a blank cell */
    const char *const *names; /* of the columns, as the header spells them; each is "" if there is no header */
} wp_table;

/* `options` may be NULL. Refuses a file that is not a text table. */
bool wp_table_read(wp_scope *scope, const char *name, const wp_table_options *options, wp_table *table);

/* The table that an array was read from, with the columns that were picked; NULL if it came from anything else. */
const wp_table *wp_table_behind(const wp_layout *layout);

/* The unit in a name such as "Time (s)" or "phase [rad]"; NULL if there is none. */
const char *wp_table_unit(wp_scope *scope, const char *name);
