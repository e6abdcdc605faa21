#include "io/formats/table/cells.h"

#include <string.h>
#include <strings.h>

#include "base/scope.h"

static bool starts(const char *text, const char *end, const char *prefix) {
    size_t length = strlen(prefix);
    return (size_t)(end - text) >= length && !memcmp(text, prefix, length);
}

static bool is_padding(char c, char separator) {
    return c == ' ' || (c == '\t' && separator != '\t');
}

static wp_cell trimmed(const char *start, const char *end) {
    static const char NO_BREAK_SPACE[] = "\xc2\xa0";
    while (start < end && (is_padding(*start, 0) || starts(start, end, NO_BREAK_SPACE)))
        start += is_padding(*start, 0) ? 1 : 2;
    while (start < end && (is_padding(end[-1], 0) || (end - start > 1 && starts(end - 2, end, NO_BREAK_SPACE))))
        end -= is_padding(end[-1], 0) ? 1 : 2;
    return (wp_cell){start, (int)(end - start)};
}

wp_cell wp_next_cell(const char **line, char separator) {
    const char *start = *line, *closing = NULL;
    while (is_padding(*start, separator))
        start++;
    if (*start == '"')
        for (closing = strchr(start + 1, '"'); closing && closing[1] == '"';)
            closing = strchr(closing + 2, '"');
    const char *end = closing ? closing : start;
    while (*end && *end != separator && !(separator == WP_SPACES && *end == '\t'))
        end++;
    *line = !*end ? NULL : end + 1;
    if (separator == WP_SPACES && *line && !*(*line += strspn(*line, " \t")))
        *line = NULL;
    if (closing && !trimmed(closing + 1, end).length)
        return trimmed(start + 1, closing);
    return trimmed(start, end);
}

bool wp_cell_is_missing(wp_cell cell) {
    static const char *const WORDS[] = {"nan",  "-nan", "+nan", "na", "n/a",         "#n/a",
                                        "null", "none", "-",    "--", "\xe2\x80\x94"};
    for (size_t i = 0; i < WP_COUNT(WORDS); i++)
        if ((size_t)cell.length == strlen(WORDS[i]) && !strncasecmp(cell.text, WORDS[i], cell.length))
            return true;
    return false;
}

static int count_digits(const char *text, const char *end) {
    int count = 0;
    while (text + count < end && text[count] >= '0' && text[count] <= '9')
        count++;
    return count;
}

/* The length of a mark at `text` that may set thousands apart, with three digits after it; else 0. */
static int group_mark(const char *text, const char *end) {
    static const char *const MARKS[] = {",", ".", " ", "'", "\xc2\xa0", "\xe2\x80\xaf", "\xe2\x80\x89", "\xe2\x80\x99"};
    for (size_t i = 0; i < WP_COUNT(MARKS); i++)
        if (text < end && *text == *MARKS[i] && starts(text, end, MARKS[i]))
            return count_digits(text + strlen(MARKS[i]), end) == 3 ? (int)strlen(MARKS[i]) : 0;
    return 0;
}

typedef struct {
    const char *at, *end;
    char *plain;
    int digits;
} scanner;

static int take_digits(scanner *s) {
    int count = count_digits(s->at, s->end);
    for (int i = 0; i < count; i++) {
        s->digits += s->digits || *s->at != '0';
        *s->plain++ = *s->at++;
    }
    return count;
}

static void take_sign(scanner *s) {
    static const char MINUS[] = "\xe2\x88\x92";
    if (s->at < s->end && (*s->at == '-' || *s->at == '+'))
        *s->plain++ = *s->at++;
    else if (starts(s->at, s->end, MINUS))
        *s->plain++ = '-', s->at += strlen(MINUS);
}

static bool is_decimal_mark(char c) {
    return c == '.' || c == ',';
}

/* Takes groups of three digits unless their one mark could be decimal. Returns that mark, or 0 if none was taken. */
static char take_groups(scanner *s, bool grouped, wp_number *number) {
    int length = group_mark(s->at, s->end);
    if (!length)
        return 0;
    char mark = *s->at;
    if (is_decimal_mark(mark) && s->at + length + 3 == s->end)
        number->doubtful = mark;
    if (!grouped || (is_decimal_mark(mark) && (number->doubtful || !is_decimal_mark(s->at[length + 3]))))
        return 0;
    while ((length = group_mark(s->at, s->end)) && *s->at == mark)
        s->at += length, take_digits(s);
    number->decimal_mark = mark == '.' ? ',' : mark == ',' ? '.' : 0;
    return mark;
}

static bool scan(wp_cell cell, bool grouped, wp_number *number) {
    scanner s = {cell.text, cell.text + cell.length, number->plain, 0};
    take_sign(&s);
    int whole = take_digits(&s), fraction = 0;
    char group = whole && whole <= 3 && s.digits == whole ? take_groups(&s, grouped, number) : 0;
    number->small_whole = whole <= 3 && !group && s.at == s.end;
    if (s.at < s.end && is_decimal_mark(*s.at) && *s.at != group) {
        char mark = *s.at++;
        *s.plain++ = '.';
        fraction = take_digits(&s);
        if (mark == ',' && !(whole && fraction))
            return false;
        number->decimal_mark = number->doubtful ? 0 : mark;
    }
    number->digits = s.digits;
    if (s.at < s.end && strchr("eEdD", *s.at)) { /* Fortran writes D */
        *s.plain++ = 'e', s.at++;
        take_sign(&s);
        if (!take_digits(&s))
            return false;
    }
    *s.plain = 0;
    return whole + fraction && s.at == s.end;
}

void wp_scan_number(wp_cell cell, bool grouped, wp_number *number) {
    number->decimal_mark = number->doubtful = 0;
    number->kind = !cell.length                                                             ? WP_CELL_BLANK
                   : cell.length < (int)sizeof number->plain && scan(cell, grouped, number) ? WP_CELL_NUMBER
                   : wp_cell_is_missing(cell)                                               ? WP_CELL_MISSING
                                                                                            : WP_CELL_TEXT;
}
