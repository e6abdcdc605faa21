/* The numbers in a table's rows. */
#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "io/formats/table/parse.h"

/* What the cells of one column show. */
typedef struct {
    bool filled, small_whole;
    int digits;
    size_t doubtful_line[2]; /* 1 + the first line with a cell like 1.234, and like 1,234 */
} column_facts;

typedef struct {
    wp_table_text text;
    double *values; /* rows by width */
    char *doubtful; /* the doubtful mark of each */
    column_facts *facts;
    bool proved[2]; /* some cell surely has a decimal point; a decimal comma */
} grid;

static bool read_row(grid *g, size_t line, size_t row) {
    const wp_table_text *text = &g->text;
    const char *rest = text->lines[line];
    for (size_t j = 0; j < text->width; j++) {
        if (!rest)
            return wp_reject(
                text->reader,
                "line %zu has %zu column%s, and others have %zu; complete it, with NaN for what was not measured",
                line + 1, j, j > 1 ? "s" : "", text->width);
        wp_number number;
        wp_scan_number(wp_next_cell(&rest, text->separator), text->separator != WP_ONE_COLUMN, &number);
        column_facts *facts = &g->facts[j];
        facts->filled |= number.kind != WP_CELL_BLANK;
        size_t at = row * text->width + j;
        g->values[at] = number.kind == WP_CELL_NUMBER ? strtod(number.plain, NULL) : NAN;
        if (number.kind != WP_CELL_NUMBER)
            continue;
        if (isinf(g->values[at]))
            return wp_reject(text->reader, "line %zu has %s, which is too large; correct it", line + 1, number.plain);
        facts->small_whole |= number.small_whole;
        facts->digits = number.digits > facts->digits ? number.digits : facts->digits;
        if (number.decimal_mark)
            g->proved[number.decimal_mark == ','] = true;
        if ((g->doubtful[at] = number.doubtful) && !facts->doubtful_line[number.doubtful == ','])
            facts->doubtful_line[number.doubtful == ','] = line + 1;
    }
    return true;
}

/* A cell like 1,234 follows the file's other cells. If they don't tell, it follows the custom of the separator, unless
 * numbers like 987 stand beside it, as they would among counts set apart by thousands. */
static bool settle_doubts(grid *g, size_t column) {
    const wp_table_text *text = &g->text;
    const column_facts *facts = &g->facts[column];
    for (int comma = 0; comma < 2; comma++) {
        if (!facts->doubtful_line[comma] || g->proved[comma])
            continue;
        bool decimal =
            comma ? text->separator == ';' && !facts->small_whole : text->separator == ',' || !facts->small_whole;
        if (!g->proved[!comma] && (!decimal || facts->doubtful_line[!comma]))
            return wp_reject(text->reader,
                             "in line %zu, '%.40s', the %s may be a decimal mark or set thousands apart; save it with "
                             "decimal points and nothing between thousands",
                             facts->doubtful_line[comma], text->lines[facts->doubtful_line[comma] - 1],
                             comma ? "comma" : "point");
        for (size_t at = column; g->proved[!comma] && at < text->rows * text->width; at += text->width)
            if (g->doubtful[at] == ".,"[comma])
                g->values[at] = round(g->values[at] * 1000);
    }
    return true;
}

static bool counts_rows(const grid *g, size_t column, bool from_one) {
    for (size_t row = 0; row < g->text.rows; row++)
        if (g->values[row * g->text.width + column] != (double)(row + from_one))
            return false;
    return true;
}

static bool is_monotonic(const grid *g, size_t column) {
    const double *values = g->values + column;
    size_t width = g->text.width;
    for (size_t row = 2; row < g->text.rows; row++)
        if (!((values[row * width] - values[(row - 1) * width]) * (values[width] - values[0]) > 0))
            return false;
    return g->text.rows > 2;
}

/* All but empty columns, notes, and the unnamed row numbers that pandas and R put in front of the axis. */
static bool pick_by_default(grid *g, const char **names, size_t named) {
    wp_table_text *text = &g->text;
    if (!(text->picked = WP_NEW(text->reader->scope, size_t, text->width)))
        return false;
    bool no_axis = text->reader->table.no_axis;
    bool numbered = text->width > 2 && !*names[0] && isalpha((unsigned char)*names[1]) &&
                    (counts_rows(g, 0, false) || counts_rows(g, 0, true)) && (no_axis || is_monotonic(g, 1));
    for (size_t j = numbered; j < text->width; j++)
        if (!wp_table_is_note(text, j) && (g->facts[j].filled || (no_axis && text->picked_count)))
            text->picked[text->picked_count++] = j;
    /* The axis must not pass for the signal. */
    bool lost = text->picked_count < 2 && text->separator != WP_ONE_COLUMN && (named > text->width || text->notes) &&
                is_monotonic(g, 0);
    return (text->picked_count && !lost) ||
           wp_reject(
               text->reader,
               "it has no numbers beside what looks like its axis; if that is the signal, pick it with --columns");
}

static bool read_grid(wp_reader *reader, grid *g) {
    wp_table_text *text = &g->text;
    if (!wp_table_find_rows(reader, text))
        return false;
    for (size_t j = 0; j < text->picked_count; j++)
        if (text->picked[j] >= text->width)
            return wp_reject(reader, "it has %zu columns, so none is number %zu; pick another", text->width,
                             text->picked[j] + 1);
    /* Every cell takes a byte, so a larger grid has a short row, which is met before the room runs out. */
    size_t cells = wp_min_size(text->rows * text->width, reader->size + 2 * text->width);
    g->values = WP_NEW(reader->scope, double, cells);
    g->doubtful = WP_NEW(reader->scope, char, cells);
    g->facts = WP_NEW(reader->scope, column_facts, text->width);
    if (!g->values || !g->doubtful || !g->facts)
        return false;
    for (size_t line = text->first, row = 0; line <= text->last; line++)
        if (text->is_row[line] && !read_row(g, line, row++))
            return false;
    return true;
}

bool wp_table_parse(wp_scope *scope, wp_reader *reader, wp_table *table, int *digits) {
    grid g = {0};
    const wp_table_text *text = &g.text;
    size_t named = 0;
    const char **all_names = read_grid(reader, &g) ? wp_table_names(scope, text, &named) : NULL;
    if (!all_names || (!text->picked && !pick_by_default(&g, all_names, named)))
        return false;
    size_t rows = text->rows, columns = text->picked_count;
    double *values = WP_NEW(scope, double, rows *columns);
    const char **names = WP_NEW(scope, const char *, columns);
    if (!values || !names)
        return false;
    for (size_t j = 0; j < columns; j++) {
        if (!settle_doubts(&g, text->picked[j]))
            return false;
        names[j] = all_names[text->picked[j]];
        column_facts *facts = &g.facts[text->picked[j]];
        facts->doubtful_line[0] = facts->doubtful_line[1] = 0; /* it may be picked again */
    }
    for (size_t row = 0; row < rows; row++)
        for (size_t j = 0; j < columns; j++)
            values[row * columns + j] = g.values[row * text->width + text->picked[j]];
    *table = (wp_table){rows, columns, values, names};
    *digits = g.facts[text->picked[0]].digits;
    return true;
}

bool wp_table_read(wp_scope *scope, const char *name, const wp_table_options *options, wp_table *table) {
    wp_scope local = wp_scope_open(scope->error);
    wp_reader *reader = wp_reader_find(&local, name, options);
    bool done = reader && (reader->layout.format == &wp_text_format && !reader->path
                               ? wp_table_parse(scope, reader, table, &(int){0})
                               : wp_refuse(scope->error, "%s: a text table is needed here; save it as CSV", name));
    wp_scope_close(&local);
    return done;
}
