/* The cells of one line of a text table. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* A separator is a character, or one of these. */
enum { WP_ONE_COLUMN = 0, WP_SPACES = ' ' };

/* Without quotes and the spaces around it. */
typedef struct {
    const char *text;
    int length;
} wp_cell;

/* Takes the next cell from `*line`, which becomes NULL after the last. */
wp_cell wp_next_cell(const char **line, char separator);

/* NaN, NA, a dash and the like. */
bool wp_cell_is_missing(wp_cell cell);

typedef enum { WP_CELL_BLANK, WP_CELL_MISSING, WP_CELL_NUMBER, WP_CELL_TEXT } wp_cell_kind;

typedef struct {
    wp_cell_kind kind;
    char plain[80];    /* for strtod, taking a doubtful mark as decimal */
    int digits;        /* significant ones */
    char decimal_mark; /* '.' or ',' if the cell proves which its file uses; else 0 */
    char doubtful;     /* the mark in a cell like 1,234, which may be decimal or part thousands; else 0 */
    bool small_whole;  /* under 1000, with no mark */
} wp_number;

/* With `grouped`, thousands may be set apart, as in 1,234.5 or 1 234,5. */
void wp_scan_number(wp_cell cell, bool grouped, wp_number *number);
