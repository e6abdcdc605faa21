/* A text table as an array: its first column is the axis, and the others are signals. Results are CSV. */
#include <errno.h>
#include <fcntl.h>
#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "io/formats/sparse.h"
#include "io/formats/table/parse.h"

typedef struct {
    wp_shape shape;
    wp_table table;
    bool has_axis, descending;
} text_array;

static bool recognise(const wp_reader *reader) {
    size_t size = wp_min_size(reader->size, WP_HEAD);
    for (size_t i = 0; i < size; i++)
        if (reader->head[i] < ' ' && !(reader->head[i] && strchr("\t\n\f\r\x1a", reader->head[i])))
            return false;
    return true;
}

/* Printing moves each number by up to half its last digit, and the ends set the line that the rest are held to. A
 * missing row puts its neighbours half a step off that line, so more than 0.3 of a step is never allowed. */
static bool find_axis(wp_reader *reader, text_array *array, int digits, wp_axis *axis) {
    const wp_table *table = &array->table;
    const double *column = table->values;
    size_t rows = table->rows, stride = table->columns;
    double first = column[0], last = column[(rows - 1) * stride], step = (last - first) / (double)(rows - 1);
    double largest = fmax(fabs(first), fabs(last)), last_digit = pow(10, floor(log10(largest)) + 1 - digits);
    double tolerance = fmin(0.3 * fabs(step), 1.001 * last_digit + FLT_EPSILON * largest + 0.01 * fabs(step));
    bool even = step != 0 && isfinite(step);
    size_t worst = 1;
    for (size_t row = 0; row < rows; row++) {
        const double *at = column + row * stride;
        if (isnan(*at))
            return wp_reject(reader,
                             "row %zu of the numbers has no value in the first column, which is the axis; fill it in "
                             "or remove the row",
                             row + 1);
        even &= fabs(*at - (first + (double)row * step)) <= tolerance;
        if (row &&
            fabs(*at - *(at - stride) - step) > fabs(column[worst * stride] - column[(worst - 1) * stride] - step))
            worst = row;
    }
    if (!even)
        return wp_reject(reader,
                         "the first column is the axis, but it is uneven: it goes from %.10g to %.10g at row %zu, and "
                         "its mean step is %.6g; resample it, put NaN in missing rows, name the axis first in "
                         "--columns, or give --no-axis if every column is data",
                         column[(worst - 1) * stride], column[worst * stride], worst + 1, step);
    array->descending = step < 0;
    *axis = (wp_axis){WP_AXIS_SPACE, fabs(step), wp_table_unit(reader->scope, table->names[0]), fmin(first, last)};
    return true;
}

static const char *common_unit(wp_scope *scope, const char *const *names, size_t count) {
    const char *unit = wp_table_unit(scope, names[0]);
    for (size_t j = 1; unit && j < count; j++) {
        const char *other = wp_table_unit(scope, names[j]);
        unit = other && !strcmp(other, unit) ? unit : NULL;
    }
    return unit;
}

static bool open_text(wp_reader *reader) {
    if (wp_is_matrix_market(reader))
        return wp_reject(reader, "a Matrix Market file can only be a matrix; save data as a plain table or NPY");
    text_array *array = WP_NEW(reader->scope, text_array, 1);
    int digits;
    if (!array || !wp_table_parse(reader->scope, reader, &array->table, &digits))
        return false;
    wp_table *table = &array->table;
    bool no_axis = reader->table.no_axis;
    if (table->rows == 1 && !no_axis) { /* a signal saved as a row */
        static const char *const NO_NAME[] = {""};
        *table = (wp_table){table->columns, 1, table->values, NO_NAME};
    }
    if (table->rows == 2 && table->columns > 3 && !no_axis)
        return wp_reject(
            reader,
            "it has two long rows; save the axis and the signal as columns, or give --no-axis if both rows are data");
    wp_axis axis = {.kind = WP_AXIS_SPACE};
    array->has_axis = table->columns > 1 && !no_axis;
    if (array->has_axis && !find_axis(reader, array, digits, &axis))
        return false;
    size_t signals = table->columns - array->has_axis;
    wp_add_axis(&reader->layout, table->rows, axis);
    wp_add_implied_axis(&reader->layout, signals, (wp_axis){.kind = no_axis ? WP_AXIS_UNKNOWN : WP_AXIS_CHANNEL});
    reader->layout.value_unit = common_unit(reader->scope, table->names + array->has_axis, signals);
    reader->layout.extras = array;
    array->shape = reader->layout.shape;
    float *values = WP_NEW(reader->scope, float, table->rows *signals);
    for (size_t row = 0; values && row < table->rows; row++)
        wp_decode(wp_native(WP_F64), table->values + row * table->columns + array->has_axis, 1,
                  values + (array->descending ? table->rows - 1 - row : row) * signals, 1, signals, &reader->peak);
    wp_reader_use_memory(reader, wp_native(WP_F32), values);
    return values && wp_reader_check_peak(reader, true);
}

const wp_table *wp_table_behind(const wp_layout *layout) {
    const text_array *array = layout->format == &wp_text_format ? layout->extras : NULL;
    return array ? &array->table : NULL;
}

static bool holds(wp_error *error, const wp_layout *layout) {
    return (layout->shape.rank <= 2 && wp_float_bytes(layout) <= WP_MAX_DECODED) ||
           wp_refuse(error, "CSV holds one or two axes and 2^29 values, and the result is %s; use --format npy or tif",
                     wp_shape_text(&layout->shape).text);
}

static bool starts_like_a_formula(const char *text) {
    while (*text && ((unsigned char)*text <= ' ' || *text == '"'))
        text++;
    return *text && strchr("=+-@", *text);
}

/* A spreadsheet would run a cell that starts like a formula, even in quotes. Where the list separator is a semicolon,
 * a cell also starts after each of those. */
static void write_name(FILE *text, const char *name, const char *unit) {
    bool formula = starts_like_a_formula(name), quoted = formula || strpbrk(name, ",;\t\"") || unit;
    fputs(formula ? "\"'" : quoted ? "\"" : "", text);
    const char *parts[] = {name, " (", unit, ")"};
    for (int i = 0; i < (unit ? 4 : 1); i++)
        for (const char *c = parts[i]; *c; c++) {
            fputc((unsigned char)*c < ' ' ? ' ' : *c, text);
            if (*c == '"')
                fputc('"', text);
            if (*c == ';' && starts_like_a_formula(c + 1))
                fputc('\'', text);
        }
    fputs(quoted ? "\"" : "", text);
}

/* As few digits as give the same number back. */
static void write_number(FILE *text, double value, bool single) {
    char digits[32] = "NaN";
    for (int count = single ? FLT_DIG : DBL_DIG; !isnan(value) && count <= DBL_DECIMAL_DIG; count++) {
        snprintf(digits, sizeof digits, "%.*g", count, value);
        if (single ? strtof(digits, NULL) == value : strtod(digits, NULL) == value)
            break;
    }
    fputs(digits, text);
}

/* A stack of one-signal tables comes back with a column for each. */
typedef struct {
    const text_array *input;
    const wp_axis *axis;
    size_t rows, signals, row_stride, signal_stride;
    bool has_axis, stacked;
} csv_plan;

static csv_plan plan_csv(const wp_layout *layout) {
    const text_array *input = layout->extras;
    const size_t *n = layout->shape.n;
    bool wide = layout->shape.rank == 2;
    if (input && wide && input->shape.rank == 1)
        return (csv_plan){input, &layout->axes[1], n[1], n[0], 1, n[1], true, true};
    bool has_axis = input ? input->has_axis : wide ? layout->axes[1].kind == WP_AXIS_CHANNEL : layout->axes[0].step > 0;
    return (csv_plan){input, layout->axes, n[0], wide ? n[1] : 1, wide ? n[1] : 1, 1, has_axis, false};
}

static void write_header(FILE *text, const wp_layout *layout, const csv_plan *plan) {
    const text_array *input = plan->stacked ? NULL : plan->input;
    bool named = !input && plan->has_axis;
    for (size_t j = 0; input && j < input->table.columns; j++)
        named |= *input->table.names[j] != 0;
    for (size_t j = 0; named && j < plan->has_axis + plan->signals; j++) {
        char name[32];
        snprintf(name, sizeof name, !j ? "axis" : plan->signals > 1 ? "value %zu" : "value", j);
        fputs(j ? "," : "", text);
        write_name(text, input ? input->table.names[j] : name,
                   input ? NULL
                   : j   ? layout->value_unit
                         : plan->axis->unit);
    }
    fputs(named ? "\n" : "", text);
}

static bool finish_csv(wp_writer *writer) {
    csv_plan plan = plan_csv(&writer->layout);
    const text_array *input = plan.input;
    int copy = fcntl(writer->file, F_DUPFD_CLOEXEC, 0);
    FILE *text = fdopen(copy, "w");
    if (!text) {
        wp_writer_failed(writer, strerror(errno));
        close(copy);
        return false;
    }
    write_header(text, &writer->layout, &plan);
    for (size_t row = 0; row < plan.rows && !ferror(text); row++) {
        if (input && input->has_axis)
            write_number(text, input->table.values[row * input->table.columns], false);
        else if (plan.has_axis)
            fprintf(text, "%.15g", plan.axis->origin + (double)row * (plan.axis->step ? plan.axis->step : 1));
        const float *values = (const float *)writer->stored.memory +
                              (input && input->descending ? plan.rows - 1 - row : row) * plan.row_stride;
        for (size_t j = 0; j < plan.signals; j++) {
            fputs(j || plan.has_axis ? "," : "", text);
            write_number(text, values[j * plan.signal_stride], true);
        }
        fputc('\n', text);
    }
    bool printed = !ferror(text);
    return (fclose(text) == 0 && printed) || wp_writer_failed(writer, strerror(errno));
}

static bool create_csv(wp_writer *writer) {
    writer->finish = finish_csv;
    return wp_writer_use_memory(writer);
}

const wp_file_format wp_text_format = {.title = "text",
                                       .extension = "csv",
                                       .names = " csv ",
                                       .recognise = recognise,
                                       .open = open_text,
                                       .holds = holds,
                                       .create = create_csv};
