/* Finding the separator, and the block of numbers among a table's titles, comments and footers. A line is left out
 * only if it cannot be a damaged row. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "io/formats/table/parse.h"

enum { MAX_TEXT = 1 << 30, SAMPLED_LINES = 400 };

static size_t end_of_line(const char *at) {
    /* Text mode on Windows can turn CR LF into CR CR LF. */
    return !strncmp(at, "\r\r\n", 3) ? 3 : !strncmp(at, "\r\n", 2) ? 2 : *at != 0;
}

static bool split_lines(wp_table_text *text) {
    wp_reader *reader = text->reader;
    char *contents = wp_reader_contents(reader, MAX_TEXT);
    if (!contents)
        return false;
    size_t size = reader->size;
    while (size && (contents[size - 1] == 0 || contents[size - 1] == '\x1a')) /* padding, and DOS's end of file */
        contents[--size] = 0;
    if (strlen(contents) != size)
        return wp_reject_damaged(reader, "it has zero bytes in it");
    while (!strncmp(contents, "\xef\xbb\xbf", 3))
        contents += 3;
    for (const char *at = contents; *at; text->line_count++) {
        at += strcspn(at, "\r\n");
        at += end_of_line(at);
    }
    text->lines = WP_NEW(reader->scope, char *, text->line_count);
    text->is_row = WP_NEW(reader->scope, bool, text->line_count);
    for (size_t i = 0; text->lines && i < text->line_count; i++) {
        char *line = text->lines[i] = contents, *end = contents + strcspn(contents, "\r\n");
        contents = end + end_of_line(end);
        *end = 0;
        char *remark = strstr(line, " # ");
        if (remark && remark > line && strchr("0123456789. \t", remark[-1]) && !strchr("#%", line[strspn(line, " \t")]))
            *remark = 0;
    }
    return text->lines && text->is_row;
}

const char *wp_table_comment(const char *line) {
    line += strspn(line, " \t");
    /* #N/A and #DIV/0! are cells of a spreadsheet. */
    size_t capitals = *line == '#' ? strspn(line + 1, "ABCDEFGHIJKLMNOPQRSTUVWXYZ/0") : 0;
    if (capitals && (!strncmp(line, "#N/A", 4) || line[capitals + 1] == '!' || line[capitals + 1] == '?'))
        return NULL;
    size_t length = strncmp(line, "//", 2) ? strspn(line, "#%!") : 2;
    return length ? line + length : NULL;
}

typedef struct {
    size_t cells, filled;                    /* filled: up to the last that is not blank */
    size_t numbers, missing, texts, garbled; /* garbled: texts that start like a number */
    wp_cell first_text;
    wp_cell_kind leading; /* of the first cell that is looked at and not blank */
} summary;

static bool is_picked(const wp_table_text *text, size_t column) {
    if (text->is_picked)
        return column < WP_MAX_COLUMNS && text->is_picked[column];
    return !wp_table_is_note(text, column);
}

static bool has_digit(wp_cell cell) {
    for (int i = 0; i < cell.length; i++)
        if (isdigit((unsigned char)cell.text[i]) ||
            (!strncmp(cell.text + i, "\xef\xbc", 2) && (cell.text[i + 2] & 0xf0) == 0x90))
            return true; /* the second kind is full-width */
    return false;
}

static bool is_garbled(wp_cell cell) {
    const char *word = cell.text + (*cell.text == '-' || *cell.text == '+');
    int length = cell.length - (int)(word - cell.text);
    bool infinite = (length == 3 || length == 8) && !strncasecmp(word, "infinity", length);
    return infinite || (*cell.text == '#' && cell.length > 1) ||
           (strchr("0123456789+-.<>~\xef", *cell.text) && has_digit(cell));
}

static summary summarise(const wp_table_text *text, const char *line, char separator) {
    summary s = {0};
    for (line = wp_table_comment(line) ? NULL : line; line; s.cells++) {
        wp_cell cell = wp_next_cell(&line, separator);
        s.filled = cell.length && !wp_table_is_note(text, s.cells) ? s.cells + 1 : s.filled;
        if (!is_picked(text, s.cells))
            continue;
        wp_number number;
        wp_scan_number(cell, separator != WP_ONE_COLUMN, &number);
        s.numbers += number.kind == WP_CELL_NUMBER;
        s.missing += number.kind == WP_CELL_MISSING;
        s.leading = s.leading ? s.leading : number.kind;
        s.garbled += number.kind == WP_CELL_TEXT && is_garbled(cell);
        if (number.kind == WP_CELL_TEXT && !s.texts++)
            s.first_text = cell;
    }
    return s;
}

/* Lines like 3,25 are two whole numbers or one decimal. */
static bool settle_comma(wp_table_text *text) {
    bool decimal = false, even = true;
    size_t rows = 0, first = 0;
    double last = 0, step = 0;
    for (size_t i = 0; i < text->line_count; i++) {
        const char *line = text->lines[i] + strspn(text->lines[i], " \t"), *comma = strchr(line, ',');
        if (!summarise(text, line, WP_ONE_COLUMN).numbers) {
            if (summarise(text, line, ',').numbers > 1)
                return true;
            continue;
        }
        if (!comma)
            continue;
        decimal |= (comma[1] == '0' && isdigit((unsigned char)comma[2])) || !strncmp(line, "-0,", 3);
        double value = strtod(line, NULL);
        first = rows++ ? first : i;
        step = rows == 2 ? value - last : step;
        even &= rows < 2 || (value - last == step && step != 0);
        last = value;
    }
    summary header = first ? summarise(text, text->lines[first - 1], ',') : (summary){0};
    if (!decimal && (even || header.texts == 2))
        return true;
    if (decimal && !(even && rows > 2) && header.texts != 2) {
        text->separator = WP_ONE_COLUMN;
        return true;
    }
    return (even && rows > 2) ||
           wp_reject(text->reader,
                     "line %zu, '%.40s', may be one number or two; use decimal points, or semicolons between columns",
                     first + 1, text->lines[first]);
}

/* The separator under which most lines are numbers throughout. */
static bool find_separator(wp_table_text *text) {
    static const char SEPARATORS[] = {'\t', ';', '|', ',', WP_SPACES, WP_ONE_COLUMN};
    size_t best = 0, as_one = 0, step = text->line_count / SAMPLED_LINES | 1;
    for (size_t k = 0; k < WP_COUNT(SEPARATORS); k++) {
        size_t score = 0;
        for (size_t i = 0; i < text->line_count; i += step) {
            summary s = summarise(text, text->lines[i], SEPARATORS[k]);
            if (s.numbers && (s.cells > 1 || SEPARATORS[k] == WP_ONE_COLUMN))
                score += s.texts ? 1 : 16;
        }
        if (score > best)
            best = score, text->separator = SEPARATORS[k];
        as_one = score;
    }
    return text->separator != ',' || 2 * as_one < best || settle_comma(text);
}

/* A column after the first that has words and never a digit, in the lines that start with a number, holds notes. */
static void find_notes(wp_table_text *text) {
    uint64_t words = 0, digits = 0;
    for (size_t i = 0; text->separator != WP_ONE_COLUMN && i < text->line_count; i++) {
        const char *line = text->lines[i];
        wp_number first;
        wp_scan_number(wp_next_cell(&line, text->separator), true, &first);
        for (uint64_t column = 2; first.kind == WP_CELL_NUMBER && line && column; column <<= 1) {
            wp_cell cell = wp_next_cell(&line, text->separator);
            if (has_digit(cell) || (cell.length && is_garbled(cell)))
                digits |= column;
            else if (cell.length && !wp_cell_is_missing(cell))
                words |= column;
        }
    }
    text->notes = words & ~digits;
}

static bool reject_cell(const wp_table_text *text, size_t line) {
    wp_cell cell = summarise(text, text->lines[line], text->separator).first_text;
    return wp_reject(text->reader,
                     "line %zu has '%.*s' where a number should be; correct it, write NaN, or pick the numeric columns "
                     "with --columns",
                     line + 1, (int)wp_min_size(cell.length, 40), cell.text);
}

/* The block is the longest run of rows that no line of text interrupts. */
static bool find_block(wp_table_text *text) {
    size_t start = 0, count = 0, width = 0, damaged = SIZE_MAX;
    for (size_t i = 0; i < text->line_count; i++) {
        summary s = summarise(text, text->lines[i], text->separator);
        if (s.texts) {
            count = width = 0;
            damaged = s.numbers || s.cells == 1 ? i : damaged;
        } else if ((text->is_row[i] = s.numbers + s.missing > 0)) {
            start = count++ ? start : i;
            width = wp_max_size(width, s.filled);
            if (count >= text->rows)
                text->first = start, text->last = i, text->rows = count, text->width = width;
        }
    }
    if (text->width > WP_MAX_COLUMNS)
        return wp_reject(text->reader, "a table may have %d columns at most; save it as NPY", WP_MAX_COLUMNS);
    if (!text->rows && damaged != SIZE_MAX && strpbrk(text->lines[damaged], "0123456789"))
        return reject_cell(text, damaged);
    return text->rows || wp_reject(text->reader, "it is text with no rows of numbers; check that it is the right file");
}

/* Whether a line of text at the edge of the block is a damaged row rather than a header or a footer. */
static bool looks_like_a_row(const wp_table_text *text, size_t line) {
    summary s = summarise(text, text->lines[line], text->separator);
    if (s.filled != text->width || s.leading == WP_CELL_NUMBER || s.garbled == s.texts)
        return s.filled == text->width;
    wp_cell cell = s.first_text;
    if (text->width > 1)
        return s.texts == 1 && has_digit(cell);
    /* As in "about 5", under a header of its own. A title such as "Gain: 5" has a colon or an equals sign. */
    const char *space = memrchr(cell.text, ' ', cell.length);
    return space && !strpbrk(cell.text, ":=") && summarise(text, space, WP_ONE_COLUMN).numbers && line > 0 &&
           *text->lines[line - 1] && !wp_table_comment(text->lines[line - 1]) &&
           !strpbrk(text->lines[line - 1], "0123456789:=");
}

/* The nearest line of text before or after the block; SIZE_MAX if there is none. */
static size_t neighbour(const wp_table_text *text, bool after) {
    for (size_t i = after ? text->last + 1 : text->first - 1; i < text->line_count; i += after ? 1 : -1)
        if (summarise(text, text->lines[i], text->separator).texts)
            return i;
    return SIZE_MAX;
}

static bool check_outside(wp_table_text *text) {
    size_t above = neighbour(text, false), below = neighbour(text, true);
    if (above != SIZE_MAX && above + 1 == text->first && looks_like_a_row(text, above))
        return reject_cell(text, above);
    if (below == text->last + 1 && looks_like_a_row(text, below))
        return reject_cell(text, below);
    for (size_t i = 0; i < text->line_count; i++) {
        if (!text->is_row[i] || (i >= text->first && i <= text->last))
            continue;
        text->is_row[i] = false;
        summary s = summarise(text, text->lines[i], text->separator);
        /* A lone number in the titles, such as a year or a count, is no row of a wider table. */
        if (s.numbers > 1 || (s.numbers && (text->width == 1 || text->picked_count == 1)) || (s.numbers && s.missing))
            return reject_cell(text, i < text->first ? above : below);
    }
    return true;
}

/* Without an axis, nothing shows whether an empty line stands for a row that was not measured. */
static bool check_gaps(wp_table_text *text) {
    size_t columns = text->picked ? text->picked_count : text->width;
    while (text->width == 1 && text->first > 0 && !strcmp(text->lines[text->first - 1], "\"\""))
        text->first--;
    bool double_spaced = text->rows > 3;
    for (size_t i = text->first; i <= text->last; i++)
        double_spaced &= text->is_row[i] == ((i - text->first) % 2 == 0);
    if (double_spaced || (columns > 1 && !text->reader->table.no_axis))
        return true;
    for (size_t i = text->first; i <= text->last; i++) {
        const char *line = text->lines[i];
        bool empty = !line[strspn(line, " ")];
        if (text->is_row[i] || wp_table_comment(line) || (empty && text->width > 1))
            continue;
        if (empty)
            return wp_reject(text->reader, "line %zu is empty; remove it, or write NaN if a value was not measured",
                             i + 1);
        text->is_row[i] = true, text->rows++;
    }
    return true;
}

/* Headers that look like rows: dashes for "no unit", or numbers such as wavelengths with a blank above the axis. */
static void skip_header_row(wp_table_text *text) {
    if (text->rows < 3 || !text->is_row[text->first + 1])
        return;
    const char *top = text->lines[text->first], *next = text->lines[text->first + 1];
    summary above = summarise(text, text->first ? text->lines[text->first - 1] : "", text->separator);
    bool headed = above.texts && above.filled == text->width;
    if (headed ? !top[strspn(top, "-,;|\t ")]
               : !text->reader->table.no_axis && !wp_next_cell(&top, text->separator).length &&
                     wp_next_cell(&next, text->separator).length)
        text->is_row[text->first++] = false, text->rows--;
}

bool wp_table_find_rows(wp_reader *reader, wp_table_text *text) {
    *text = (wp_table_text){.reader = reader};
    if (!split_lines(text) || !find_separator(text) || (reader->table.columns && !wp_table_pick(text)))
        return false;
    if (!text->picked)
        find_notes(text);
    if (!find_block(text) || !check_outside(text) || !check_gaps(text))
        return false;
    skip_header_row(text);
    return true;
}
