/* The names of a table's columns, and picking columns by them. */
#include <stdlib.h>
#include <string.h>

#include "io/axes.h"
#include "io/formats/table/parse.h"

enum { HEADER_REACH = 6, SEARCHED_LINES = 1000, MAX_PICKED = 4096 };

static bool is_bracketed(wp_cell cell) {
    return cell.length > 1 && strchr("([", cell.text[0]);
}

/* Like wp_next_cell, but "Time (s)" stays one name among spaces. */
static wp_cell next_name(const char **line, char separator) {
    wp_cell name = wp_next_cell(line, separator);
    if (separator == WP_SPACES && *line && strchr("([", **line) && !is_bracketed(name) &&
        name.text[name.length] != '"') {
        wp_cell unit = wp_next_cell(line, separator);
        name.length = (int)(unit.text + unit.length - name.text);
    }
    return name;
}

static const char *without_mark(const char *line) {
    return wp_table_comment(line) ? wp_table_comment(line) : line;
}

/* A header in a comment need not use the rows' separator. Returns the number of names; 0 if it is no header. */
static size_t split_header(const wp_table_text *text, const char *line, wp_cell *cells) {
    if (!line[strspn(line, "-=_*#+|,; \t")])
        return 0; /* blank, or a rule */
    const char separators[] = {text->separator == WP_SPACES ? '\t' : text->separator, '|', ',', ';', WP_SPACES};
    for (size_t k = 0; k < WP_COUNT(separators); k++) {
        size_t count = 0, filled = 0;
        for (const char *rest = without_mark(line); rest; count++) {
            wp_cell cell = next_name(&rest, separators[k]);
            filled = cell.length ? count + 1 : filled;
            if (count < text->width)
                cells[count] = cell;
        }
        bool units = count == text->width && is_bracketed(cells[0]); /* which may leave some blank */
        if (filled == text->width || (k == 0 && (filled > text->width || units)))
            return filled;
        if (text->separator != WP_SPACES && !wp_table_comment(line))
            break;
    }
    return 0;
}

static char *name_of(wp_scope *scope, wp_cell cell) {
    char *name = WP_NEW(scope, char, cell.length + 1), *to = name;
    for (const char *from = cell.text, *end = from + cell.length; name && from < end; from++) {
        *to++ = *from;
        from += from[0] == '"' && from[1] == '"';
    }
    return name;
}

static bool is_axis_unit(const char *name) {
    const size_t length = name ? strlen(name) : 0;
    return wp_unit_named(name) || ((length == 2 || length == 3) && strcmp(name + length - 2, "Hz") == 0);
}

const char **wp_table_names(wp_scope *scope, const wp_table_text *text, size_t *named) {
    const char **names = WP_NEW(scope, const char *, text->width);
    wp_cell *lower = WP_NEW(text->reader->scope, wp_cell, 2 * text->width), *upper = lower + text->width;
    if (!names || !lower)
        return NULL;
    size_t line = text->first;
    size_t found = 0;
    while (!found && line > 0 && text->first - line < HEADER_REACH)
        found = split_header(text, text->lines[--line], lower);
    *named = found;
    /* Units may have a line of their own, under the names. */
    bool units = found && line > 0 && split_header(text, text->lines[line - 1], upper) &&
                 (is_bracketed(lower[0]) || (text->separator != WP_SPACES && is_axis_unit(name_of(scope, lower[0]))));
    for (size_t j = 0; j < text->width; j++) {
        names[j] = found ? name_of(scope, units ? upper[j] : lower[j]) : "";
        if (names[j] && units && lower[j].length && !wp_cell_is_missing(lower[j]))
            names[j] = wp_format(scope, is_bracketed(lower[j]) ? "%s %.*s" : "%s (%.*s)", names[j], lower[j].length,
                                 lower[j].text);
    }
    return wp_scope_ok(scope) ? names : NULL;
}

const char *wp_table_unit(wp_scope *scope, const char *name) {
    size_t length = strlen(name);
    char closing = length ? name[length - 1] : 0;
    const char *opening = closing == ')' ? strrchr(name, '(') : closing == ']' ? strrchr(name, '[') : NULL;
    return opening && opening[1] != closing ? wp_format(scope, "%.*s", (int)(name + length - opening - 2), opening + 1)
                                            : NULL;
}

/* A name matches in any case, and with or without its unit. */
static bool matches(wp_cell name, wp_cell wanted) {
    if (name.length < wanted.length || strncasecmp(name.text, wanted.text, wanted.length) != 0)
        return false;
    const char *rest = name.text + wanted.length;
    return name.length == wanted.length || strchr("([", rest[strspn(rest, " ")]);
}

/* The last line that has the name is the header, since titles come before it. */
static size_t column_named(const wp_table_text *text, wp_cell wanted) {
    for (size_t i = wp_min_size(text->line_count, SEARCHED_LINES); wanted.length && i-- > 0;) {
        const char *line = without_mark(text->lines[i]);
        char separator = text->separator != WP_SPACES ? text->separator : strchr(line, '|') ? '|' : WP_SPACES;
        for (size_t column = 0; line; column++)
            if (matches(next_name(&line, separator), wanted))
                return column;
    }
    return SIZE_MAX;
}

bool wp_table_pick(wp_table_text *text) {
    wp_reader *reader = text->reader;
    size_t *picked = WP_NEW(reader->scope, size_t, MAX_PICKED), count = 0;
    if (!picked || !(text->is_picked = WP_NEW(reader->scope, bool, WP_MAX_COLUMNS)))
        return false;
    for (const char *list = reader->table.columns; list;) {
        wp_cell wanted = wp_next_cell(&list, ',');
        char *end;
        size_t first = strtoul(wanted.text, &end, 10), last = *end == '-' ? strtoul(end + 1, &end, 10) : first;
        if (end != wanted.text + wanted.length)
            first = last = column_named(text, wanted) + 1;
        if (!first || last < first || last > WP_MAX_COLUMNS)
            return wp_reject(reader, "it has no column '%.*s'; give names from its header, or numbers from 1",
                             wanted.length, wanted.text);
        if (last - first >= MAX_PICKED - count)
            return wp_reject(reader, "%d columns can be picked at most; save those you need by themselves", MAX_PICKED);
        for (; first <= last; first++)
            text->is_picked[picked[count++] = first - 1] = true;
    }
    text->picked = picked, text->picked_count = count;
    return true;
}
