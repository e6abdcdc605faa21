/* Matrix Market: a banner, comments, the sizes, then entries by coordinate or column by column. */
#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "io/formats/sparse.h"

typedef struct {
    wp_reader *reader;
    char *next;
    bool coordinate, pattern;
    int mirror; /* the sign of entry (j, i) given entry (i, j); 0 if they are unrelated */
} parser;

static const char *banner(const wp_reader *reader) {
    const char *head = (const char *)reader->head;
    return head + (strncmp(head, "\xef\xbb\xbf", 3) ? 0 : 3);
}

bool wp_is_matrix_market(const wp_reader *reader) {
    return !strncasecmp(banner(reader), "%%MatrixMarket", 14);
}

static bool parse_banner(parser *p) {
    char object[16], layout[16], field[16], symmetry[16];
    if (sscanf(banner(p->reader), "%*s %15s %15s %15s %15s", object, layout, field, symmetry) != 4)
        return wp_reject_damaged(p->reader, "its first line is incomplete");
    if (!strcasecmp(field, "complex"))
        return wp_reject_complex(p->reader);
    p->coordinate = !strcasecmp(layout, "coordinate");
    p->pattern = !strcasecmp(field, "pattern");
    p->mirror = !strcasecmp(symmetry, "skew-symmetric") ? -1
                : !strcasecmp(symmetry, "symmetric")    ? 1
                                                        : !strcasecmp(symmetry, "hermitian");
    if (strcasecmp(object, "matrix") != 0 || !(p->coordinate || (!strcasecmp(layout, "array") && !p->pattern)) ||
        !(p->mirror || !strcasecmp(symmetry, "general")))
        return wp_reject(p->reader, "'%s %s %s %s' is not read; save it as 'matrix coordinate real general'", object,
                         layout, field, symmetry);
    p->next += strcspn(p->next, "\r\n");
    return true;
}

static void skip_comments(parser *p) {
    while (*(p->next += strspn(p->next, " \t\r\n")) == '%')
        p->next += strcspn(p->next, "\r\n");
}

/* Exactly `count` numbers on the next line. */
static bool parse_line(parser *p, int count, double *numbers) {
    skip_comments(p);
    char *line = p->next;
    if (!*line)
        return wp_reject_damaged(p->reader, "it has fewer entries than it declares");
    int found = 0;
    for (char *end; found < count && !strchr("\r\n", *p->next); found++) {
        numbers[found] = strtod(p->next, &end);
        if (end == p->next || !strchr(" \t\r\n", *end))
            break;
        p->next = end + strspn(end, " \t");
    }
    return (found == count && strchr("\r\n", *p->next)) ||
           wp_reject(p->reader, "the line '%.*s' should hold %d number%s; correct it",
                     (int)wp_min_size(strcspn(line, "\r\n"), 60), line, count, count > 1 ? "s" : "");
}

static bool is_whole(double number, double lowest, double highest) {
    return number >= lowest && number <= highest && number == floor(number);
}

static float narrow(parser *p, double number) {
    float value;
    wp_decode(wp_native(WP_F64), &number, 1, &value, 1, 1, &p->reader->peak);
    return value;
}

static bool parse_array(wp_scope *scope, parser *p, wp_matrix_file *matrix) {
    if (matrix->rows * matrix->columns > 2 * p->reader->size)
        return wp_reject_damaged(p->reader, "it has fewer entries than it declares");
    float *dense = WP_NEW(scope, float, matrix->rows * matrix->columns);
    if (!(matrix->dense = dense))
        return false;
    for (size_t j = 0; j < matrix->columns; j++)
        for (size_t i = p->mirror ? j + (p->mirror < 0) : 0; i < matrix->rows; i++) {
            double number = 0;
            if (!parse_line(p, 1, &number))
                return false;
            dense[i * matrix->columns + j] = narrow(p, number);
            if (p->mirror)
                dense[j * matrix->columns + i] = narrow(p, p->mirror * number);
        }
    return true;
}

static bool parse_coordinates(wp_scope *scope, parser *p, double declared, wp_matrix_file *matrix) {
    if (!is_whole(declared, 0, (double)p->reader->size / 4))
        return wp_reject_damaged(p->reader, "it has fewer entries than it declares");
    size_t room = (size_t)declared * (p->mirror ? 2 : 1), n = 0;
    uint32_t *row = WP_NEW(scope, uint32_t, room), *column = WP_NEW(scope, uint32_t, room);
    float *value = WP_NEW(scope, float, room);
    if (!row || !column || !value)
        return false;
    for (size_t k = 0; k < (size_t)declared; k++) {
        double entry[3] = {0, 0, 1};
        if (!parse_line(p, p->pattern ? 2 : 3, entry))
            return false;
        if (!is_whole(entry[0], 1, matrix->rows) || !is_whole(entry[1], 1, matrix->columns))
            return wp_reject(p->reader, "entry (%g, %g) is outside the %zux%zu matrix; count rows and columns from 1",
                             entry[0], entry[1], matrix->rows, matrix->columns);
        uint32_t i = (uint32_t)entry[0] - 1, j = (uint32_t)entry[1] - 1;
        row[n] = i, column[n] = j, value[n++] = narrow(p, entry[2]);
        if (p->mirror && i != j)
            row[n] = j, column[n] = i, value[n++] = narrow(p, p->mirror * entry[2]);
    }
    matrix->entries = n, matrix->row = row, matrix->column = column, matrix->value = value;
    return true;
}

bool wp_matrix_market_read(wp_scope *scope, wp_reader *reader, wp_matrix_file *matrix) {
    parser p = {.reader = reader, .next = wp_reader_contents(reader, WP_MAX_DECODED)};
    double sizes[3] = {0};
    if (!p.next || !parse_banner(&p) || !parse_line(&p, p.coordinate ? 3 : 2, sizes))
        return false;
    if (!is_whole(sizes[0], 1, UINT32_MAX) || !is_whole(sizes[1], 1, UINT32_MAX) || (p.mirror && sizes[0] != sizes[1]))
        return wp_reject(reader,
                         "the matrix cannot be %gx%g: sides run from 1 to 2^32 - 1, and are equal if it is symmetric",
                         sizes[0], sizes[1]);
    *matrix = (wp_matrix_file){.rows = (size_t)sizes[0], .columns = (size_t)sizes[1]};
    if (!(p.coordinate ? parse_coordinates(scope, &p, sizes[2], matrix) : parse_array(scope, &p, matrix)))
        return false;
    skip_comments(&p);
    return !*p.next || wp_reject(reader, "it has more entries than it declares; correct the line of sizes");
}
