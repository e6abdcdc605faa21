/* Tables of fields: a row for each source, receiver and frequency. */
#include "instrument/scatter/fields.h"

#include <ctype.h>

#include "io/table.h"

/* The columns, in their usual order. With the last two, REAL and IMAGINARY are those of the total field. */
enum { SOURCE, RECEIVER, FREQUENCY, REAL, IMAGINARY, INCIDENT_REAL, INCIDENT_IMAGINARY, ROLES, POLAR, UNNAMED };

enum { MOST_DATA = 1 << 24 };

static const double complex NOT_MEASURED = NAN + I * NAN;

/* In the 2005 layout no receiver comes nearer to its source than 60 degrees. */
static const double NEAREST_COSINE = 0.6;

typedef struct {
    wp_error *error;
    const char *name;
    wp_table table;
    size_t columns[ROLES];
    double frequency_unit;
} listing;

static double cell(const listing *l, size_t row, int role) {
    return l->table.values[row * l->table.columns + l->columns[role]];
}

/* Whether a word of the name starts with one of the stems, which end in spaces. */
static bool mentions(const char *name, const char *stems) {
    for (const char *word = name; *word; word++) {
        if (word > name && isalpha((unsigned char)word[-1]) &&
            !(islower((unsigned char)word[-1]) && isupper((unsigned char)*word)))
            continue;
        for (const char *stem = stems; *stem; stem += strcspn(stem, " ") + 1)
            if (strncasecmp(word, stem, strcspn(stem, " ")) == 0)
                return true;
    }
    return false;
}

static int role_of(const char *name) {
    const int field = mentions(name, "inc einc uinc ") ? INCIDENT_REAL : REAL;
    if (mentions(name, "amp mag abs phas arg db "))
        return POLAR;
    if (mentions(name, "freq ") || wp_frequency_unit(name, 0) != 0)
        return FREQUENCY;
    if (mentions(name, "rec rx "))
        return RECEIVER;
    if (mentions(name, "im "))
        return field + 1;
    if (mentions(name, "re "))
        return field;
    return mentions(name, "source src tx transm emit view ") ? SOURCE : UNNAMED;
}

/* A title may happen to have as many words as the table has columns. */
static bool has_header(const wp_table *table) {
    size_t known = 0;
    for (size_t j = 0; table->names && j < table->columns; j++)
        known += role_of(table->names[j]) != UNNAMED;
    return 2 * known > table->columns;
}

/* By name if the header names them all, and else by place, provided that no name says otherwise. */
static bool find_columns(listing *l) {
    const wp_table *table = &l->table;
    if (table->columns != INCIDENT_REAL && table->columns != ROLES)
        return wp_refuse(l->error,
                         "%s has %zu columns; give source, receiver, frequency, and the real and imaginary parts of "
                         "the scattered field, or of the total and the incident field, or pick them with --columns",
                         l->name, table->columns);
    const bool headed = has_header(table);
    unsigned named = 0;
    size_t misplaced = SIZE_MAX;
    for (size_t j = 0; j < table->columns; j++) {
        const int role = headed ? role_of(table->names[j]) : UNNAMED;
        if (role == POLAR)
            return wp_refuse(l->error,
                             "%s: the column '%.40s' is no real or imaginary part; convert the fields to those",
                             l->name, table->names[j]);
        if (role >= REAL && role < ROLES &&
            mentions(table->names[j], table->columns == ROLES ? "sca esca " : "tot etot "))
            return wp_refuse(l->error,
                             "%s: the column '%.40s' is of the wrong field; give the scattered field alone, or the "
                             "total and the incident one",
                             l->name, table->names[j]);
        if (role < ROLES) {
            named |= 1U << role;
            l->columns[role] = j;
        }
        /* "Re" alone may stand above the incident field too. */
        const bool fits = role == UNNAMED || role == (int)j || (role >= REAL && role + 2 == (int)j);
        misplaced = fits ? misplaced : j;
    }
    if (named + 1 == 1U << table->columns)
        return true;
    for (size_t j = 0; j < ROLES; j++)
        l->columns[j] = j;
    return misplaced == SIZE_MAX ||
           wp_refuse(l->error,
                     "%s: the column '%.40s' is out of place; name the columns source, receiver, frequency, real, "
                     "imaginary, and any others incident real and incident imaginary",
                     l->name, table->names[misplaced]);
}

/* A table that is kept as an array, in a file or in memory. */
static bool read_array(wp_scope *scope, const wp_settings *settings, listing *l) {
    wp_source *source = wp_open_setting(scope, settings, "data", NULL);
    if (!source)
        return false;
    const wp_shape *shape = &wp_source_layout(source)->shape;
    if (shape->rank != 2)
        return wp_refuse(l->error, "%s has the shape %s; give a table with a row for each field", l->name,
                         wp_shape_text(shape).text);
    const float *stored = wp_source_read_all(scope, source);
    double *values = stored ? WP_NEW(scope, double, wp_shape_size(shape)) : NULL;
    if (!values)
        return false;
    for (size_t i = 0; i < wp_shape_size(shape); i++)
        values[i] = stored[i];
    l->table = (wp_table){shape->n[0], shape->n[1], values, NULL};
    return true;
}

static bool open_listing(wp_scope *scope, const wp_settings *settings, const wp_rig *rig, listing *l) {
    const char *file = wp_setting_text(settings, "data"), *extension = file ? strrchr(file, '.') : NULL;
    const wp_table_options options = {.columns = wp_setting_text(settings, "columns")};
    *l = (listing){scope->error, file ? file : "the table", .frequency_unit = rig->frequency_unit};
    if (wp_setting_count(settings, "data") != 1)
        return wp_refuse(l->error, "scatter needs one table of fields; see wellposed scatter --help");
    const bool is_text = file && !(extension && strcasecmp(extension, ".npy") == 0);
    if (!(is_text ? wp_table_read(scope, file, &options, &l->table) : read_array(scope, settings, l)) ||
        !find_columns(l))
        return false;
    if (l->table.names)
        l->frequency_unit = wp_frequency_unit(l->table.names[l->columns[FREQUENCY]], l->frequency_unit);
    return true;
}

static bool is_number_of(double number, size_t count) {
    return number >= 1 && number <= (double)count && number == floor(number);
}

/* The 2005 files have 8 or 18 sources, which shows in where each one's receivers are. */
static void count_sources(const listing *l, wp_rig *rig) {
    for (size_t row = 0; row < l->table.rows; row++) {
        const double source = cell(l, row, SOURCE), receiver = cell(l, row, RECEIVER);
        if (source > 8 || cos(((source - 1) * 45 - (receiver - 1)) * M_PI / 180) > NEAREST_COSINE) {
            wp_ring(rig->sources, rig->source_count = 18, rig->sources[0].x, 0);
            return;
        }
    }
}

static bool check_row(const listing *l, const wp_rig *rig, size_t row) {
    for (int role = SOURCE; role <= RECEIVER; role++) {
        const size_t count = role == SOURCE ? rig->source_count : rig->receiver_count;
        if (!is_number_of(cell(l, row, role), count))
            return wp_refuse(l->error,
                             "%s: row %zu of the numbers has %s %g, and %s numbers them from 1 to %zu; check "
                             "the table and --layout",
                             l->name, row + 1, role == SOURCE ? "source" : "receiver", cell(l, row, role), rig->name,
                             count);
    }
    const double hertz = cell(l, row, FREQUENCY) * l->frequency_unit;
    if (!(hertz > 0 && isfinite(hertz)))
        return wp_refuse(l->error, "%s: row %zu of the numbers has the frequency %g; give a positive one", l->name,
                         row + 1, cell(l, row, FREQUENCY));
    for (int role = REAL; role < (int)l->table.columns; role++)
        if (fabs(cell(l, row, role)) > 1e30)
            return wp_refuse(l->error, "%s: row %zu of the numbers has the field %g; write NaN if it was not measured",
                             l->name, row + 1, cell(l, row, role));
    return true;
}

static bool list_frequencies(const wp_setup *setup, const listing *l, const wp_rig *rig, wp_frequencies *frequencies) {
    if (!wp_frequencies_given(setup, rig, frequencies))
        return false;
    const bool picked = frequencies->count > 0;
    bool present[WP_MOST_FREQUENCIES + 1] = {false};
    for (size_t row = 0; row < l->table.rows; row++) {
        const double hertz = cell(l, row, FREQUENCY) * l->frequency_unit;
        if (!check_row(l, rig, row) || (!picked && !wp_frequencies_add(l->error, frequencies, hertz)))
            return false;
        present[wp_frequency_index(frequencies, hertz)] = true;
    }
    for (size_t i = 0; picked && i < frequencies->count; i++)
        if (!present[i])
            return wp_refuse(l->error, "%s has no row at %.7g Hz; give --frequencies that it has", l->name,
                             frequencies->hertz[i]);
    return true;
}

static double complex field_of(const listing *l, const wp_rig *rig, size_t row, int real) {
    const double re = cell(l, row, real), im = cell(l, row, real + 1);
    return isnan(re + im) ? NOT_MEASURED : re + I * (rig->conjugated ? -im : im);
}

static bool place_rows(const listing *l, const wp_rig *rig, wp_fields *fields) {
    for (size_t row = 0; row < l->table.rows; row++) {
        const size_t tone = wp_frequency_index(&fields->frequencies, cell(l, row, FREQUENCY) * l->frequency_unit);
        const size_t source = (size_t)cell(l, row, SOURCE) - 1, receiver = (size_t)cell(l, row, RECEIVER) - 1;
        const size_t at = (tone * rig->source_count + source) * rig->receiver_count + receiver;
        const double complex incident = fields->incident ? field_of(l, rig, row, INCIDENT_REAL) : 0;
        const double complex scattered = field_of(l, rig, row, REAL) - incident;
        if (tone == fields->frequencies.count || isnan(creal(scattered)))
            continue;
        if (!isnan(creal(fields->scattered[at])) && fields->scattered[at] != scattered)
            return wp_refuse(l->error,
                             "%s: row %zu of the numbers repeats source %zu and receiver %zu at %.7g Hz with another "
                             "field; average the repeats, or keep one",
                             l->name, row + 1, source + 1, receiver + 1, fields->frequencies.hertz[tone]);
        fields->scattered[at] = scattered;
        if (fields->incident)
            fields->incident[at] = incident;
    }
    return true;
}

static double complex *unmeasured(wp_scope *scope, size_t count) {
    double complex *fields = WP_NEW(scope, double complex, count);
    for (size_t i = 0; fields && i < count; i++)
        fields[i] = NOT_MEASURED;
    return fields;
}

bool wp_fields_shape(wp_error *error, const wp_rig *rig, size_t frequencies, wp_shape *shape) {
    *shape = (wp_shape){4, {frequencies, 2, rig->source_count, rig->receiver_count}};
    return wp_shape_size(shape) / 2 <= MOST_DATA ||
           wp_refuse(error, "%zu frequencies, %zu sources and %zu receivers make over 2^24 fields; use fewer",
                     frequencies, rig->source_count, rig->receiver_count);
}

bool wp_fields_read(wp_scope *scope, wp_setup *setup, wp_rig *rig, wp_fields *fields) {
    listing l;
    wp_shape shape;
    if (!open_listing(scope, setup->settings, rig, &l))
        return false;
    if (strcmp(rig->name, "fresnel2005") == 0 && l.table.columns == ROLES)
        count_sources(&l, rig);
    if (!list_frequencies(setup, &l, rig, &fields->frequencies) ||
        !wp_fields_shape(scope->error, rig, fields->frequencies.count, &shape))
        return false;
    fields->scattered = unmeasured(scope, wp_shape_size(&shape) / 2);
    fields->incident = l.table.columns == ROLES ? unmeasured(scope, wp_shape_size(&shape) / 2) : NULL;
    return wp_scope_ok(scope) && place_rows(&l, rig, fields);
}
