/* The names of a table's columns, and picking columns by them. */
#include <stdlib.h>
#include <string.h>

#include "io/axes.h"
#include "io/formats/table/parse.h"

enum { HEADER_REACH = 6, SEARCHED_LINES = 1000, MAX_PICKED = 4096 };

/* Around a unit. East Asian keyboards type the last pair. */
static const char *const BRACKETS[][2] = {{"(", ")"}, {"[", "]"}, {"（", "）"}};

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

static bool is_blank(const char *line) {
    return !line[strspn(line, ",; \t")];
}

static bool is_blank_or_rule(const char *line) {
    return !line[strspn(line, "-=_*#%!/+|,; \t")];
}

/* As in "gain: 5" and "gain = 5". */
static bool is_setting(const char *line) {
    const char *rest = line + strspn(line, " \t");
    rest += strcspn(rest, ":= \t");
    rest += strspn(rest, " \t");
    return (*rest == ':' || *rest == '=') && !strchr(rest + 1, *rest);
}

/* A header in a comment need not use the rows' separator. Any sentence splits at its spaces, so that counts only if
 * `by_words`. Returns the number of names; 0 if it is no header. */
static size_t split_header(const wp_table_text *text, const char *line, bool by_words, wp_cell *cells) {
    if (is_blank_or_rule(line))
        return 0;
    const char separators[] = {text->separator == WP_SPACES ? '\t' : text->separator, '|', ',', ';', WP_SPACES};
    for (size_t k = 0; k < WP_COUNT(separators); k++) {
        if (separators[k] == WP_SPACES && (!by_words || is_setting(without_mark(line))))
            break;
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

/* Units may have a line of their own, under the names. */
static bool are_units(const wp_table_text *text, const char *line, const wp_cell *cells) {
    const bool separated = text->separator != WP_SPACES && strchr(line, text->separator);
    const char *first = separated ? name_of(text->reader->scope, cells[0]) : NULL;
    const size_t length = first ? strlen(first) : 0;
    return is_bracketed(cells[0]) || wp_unit_named(first) ||
           ((length == 2 || length == 3) && strcmp(first + length - 2, "Hz") == 0);
}

/* The line of names or units; SIZE_MAX if there is none. A comment is one only if at most rules part it from the
 * numbers, and it gives way to a header in plain text just above it. */
static size_t find_header(const wp_table_text *text, wp_cell *cells) {
    size_t comment = SIZE_MAX, passed = 0;
    bool touching = true, past_titles = false;
    for (size_t i = text->first; i-- > 0 && passed < HEADER_REACH;) {
        const char *line = text->lines[i];
        if (is_blank_or_rule(line) && !is_blank(line))
            continue;
        if (wp_table_comment(line)) {
            comment = touching && split_header(text, line, true, cells) ? i : comment;
            if (comment == i && are_units(text, line, cells))
                break;
        } else if (split_header(text, line, !past_titles, cells)) {
            return i;
        } else if (comment != SIZE_MAX) {
            break;
        } else {
            past_titles |= !is_blank(line);
            passed++;
        }
        touching = false;
    }
    return comment;
}

const char **wp_table_names(wp_scope *scope, const wp_table_text *text, size_t *named) {
    const char **names = WP_NEW(scope, const char *, text->width);
    wp_cell *lower = WP_NEW(text->reader->scope, wp_cell, 2 * text->width), *upper = lower + text->width;
    if (!names || !lower)
        return NULL;
    const size_t line = find_header(text, lower);
    const size_t found = *named = line == SIZE_MAX ? 0 : split_header(text, text->lines[line], true, lower);
    const bool units = found && line > 0 && are_units(text, text->lines[line], lower) &&
                       split_header(text, text->lines[line - 1], true, upper);
    for (size_t j = 0; j < text->width; j++) {
        names[j] = found ? name_of(scope, units ? upper[j] : lower[j]) : "";
        if (names[j] && units && lower[j].length && !wp_cell_is_missing(lower[j]))
            names[j] = wp_format(scope, is_bracketed(lower[j]) ? "%s %.*s" : "%s (%.*s)", names[j], lower[j].length,
                                 lower[j].text);
    }
    return wp_scope_ok(scope) ? names : NULL;
}

const char *wp_table_unit(wp_scope *scope, const char *name) {
    for (size_t i = 0; i < WP_COUNT(BRACKETS); i++) {
        const char *unit = NULL;
        for (const char *at = name; (at = strstr(at, BRACKETS[i][0]));)
            unit = at += strlen(BRACKETS[i][0]);
        const size_t length = unit ? strlen(unit) : 0, closing = strlen(BRACKETS[i][1]);
        if (length > closing && strcmp(unit + length - closing, BRACKETS[i][1]) == 0)
            return wp_format(scope, "%.*s", (int)(length - closing), unit);
    }
    return NULL;
}

/* A name matches in any case, and with or without its unit. */
static bool matches(wp_cell name, wp_cell wanted) {
    if (name.length < wanted.length || strncasecmp(name.text, wanted.text, wanted.length) != 0)
        return false;
    const char *rest = name.text + wanted.length;
    rest += strspn(rest, " ");
    for (size_t i = 0; i < WP_COUNT(BRACKETS); i++)
        if (strncmp(rest, BRACKETS[i][0], strlen(BRACKETS[i][0])) == 0)
            return true;
    return name.length == wanted.length;
}

/* The number of names on a line, and which of them is the wanted one; SIZE_MAX if none is. */
static size_t find_name(const wp_table_text *text, const char *line, wp_cell wanted, size_t *count) {
    line = without_mark(line);
    const char separator = text->separator != WP_SPACES ? text->separator : strchr(line, '|') ? '|' : WP_SPACES;
    size_t column = SIZE_MAX;
    for (*count = 0; line; ++*count)
        if (matches(next_name(&line, separator), wanted) && column == SIZE_MAX)
            column = *count;
    return column;
}

/* The number of cells on a line that has numbers; else 0. */
static size_t row_width(const wp_table_text *text, const char *line, bool *has_words) {
    size_t cells = 0, numbers = 0;
    *has_words = false;
    for (line = wp_table_comment(line) ? NULL : line; line; cells++) {
        wp_number number;
        wp_scan_number(wp_next_cell(&line, text->separator), true, &number);
        numbers += number.kind == WP_CELL_NUMBER;
        *has_words |= number.kind == WP_CELL_TEXT;
    }
    return numbers ? cells : 0;
}

/* The rows can't be found until the columns are picked, and titles, comments and footers may have the name too. The
 * header has as many names as the next row has cells, is rather plain text than a comment, and follows the titles. */
static size_t column_named(const wp_table_text *text, wp_cell wanted) {
    enum { PLAIN = 1, FITS = 2 };
    const size_t end = wp_min_size(text->line_count, SEARCHED_LINES);
    size_t best = SIZE_MAX;
    bool has_words;
    for (size_t i = 0, best_merit = 0; wanted.length && i < end; i++) {
        if (best_merit >= FITS && row_width(text, text->lines[i], &has_words) && !has_words)
            break;
        size_t count, width = 0;
        const size_t column = find_name(text, text->lines[i], wanted, &count);
        for (size_t next = i + 1; column != SIZE_MAX && !width && next < end && next - i <= HEADER_REACH; next++)
            width = row_width(text, text->lines[next], &has_words);
        const size_t merit = (width == count ? FITS : 0) + (wp_table_comment(text->lines[i]) ? 0 : PLAIN);
        if (column != SIZE_MAX && merit >= best_merit)
            best = column, best_merit = merit;
    }
    return best;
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
