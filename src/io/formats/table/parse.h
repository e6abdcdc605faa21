/* From the text of a table to its numbers, in two steps: find the rows, then read them. */
#pragma once

#include "io/format.h"
#include "io/formats/table/cells.h"
#include "io/table.h"

enum { WP_MAX_COLUMNS = 1 << 20 };

typedef struct {
    wp_reader *reader;
    char **lines;
    size_t line_count;
    char separator;
    size_t *picked; /* columns, from 0, in the order asked for; NULL for all */
    size_t picked_count;
    bool *is_picked;    /* for each possible column, if the option `columns` was given */
    uint64_t notes;     /* a bit for each of the first columns that is passed over as words */
    size_t first, last; /* the lines of the first and the last row of numbers */
    size_t width;       /* cells in a row, up to the last that any row fills */
    size_t rows;
    bool *is_row; /* for each line */
} wp_table_text;

static inline bool wp_table_is_note(const wp_table_text *text, size_t column) {
    return column < 64 && text->notes >> column & 1;
}

bool wp_table_find_rows(wp_reader *reader, wp_table_text *text);

/* What follows the mark of a comment; NULL if `line` is not one. */
const char *wp_table_comment(const char *line);

/* The names of the columns, from the lines above `text->first`. Each is "" if they have none. `named` becomes the
 * number of names, which may be more than the width. */
const char **wp_table_names(wp_scope *scope, const wp_table_text *text, size_t *named);

/* Fills `picked` from the option `columns`. */
bool wp_table_pick(wp_table_text *text);

/* `digits` becomes the most significant digits that any number of the first column has. */
bool wp_table_parse(wp_scope *scope, wp_reader *reader, wp_table *table, int *digits);
