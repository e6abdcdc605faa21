/* A 1-D response given as a table of frequency, amplitude and phase: the output is amplitude cos(2 pi f t + phase)
 * for the input cos(2 pi f t). */
#include "instrument/psf.h"
#include "instrument/space.h"
#include "io/axes.h"
#include "io/table.h"

const wp_option wp_response_options[] = {
    {"response", WP_OPTION_TEXT, "FILE",
     .help = "In place of --psf, a table of frequency, amplitude and phase. Its gain is kept."},
    {"response-columns", WP_OPTION_TEXT, "F,A,P", .help = "Those three columns, by name or by number from 1."},
    {"phase-unit", WP_OPTION_CHOICE, "radians|degrees", .help = "The response's, if its header does not say."},
    {"step", WP_OPTION_NUMBER, "SECONDS", NULL, "The data's sampling step, if they have no axis column.", 1e-30, 1e30,
     0},
    {0},
};

typedef struct {
    size_t count;
    double *frequency, *amplitude, *phase; /* cycles per sample, rising; and radians, unwrapped */
} response;

/* The one column whose name holds `word` and is no uncertainty such as "u(phase)" or "phase error"; else -1. */
static int find_column(const wp_table *table, const char *word) {
    int found = -1;
    for (size_t column = 1; column < table->columns; column++) {
        const char *name = table->names[column];
        if (!strcasestr(name, word) || strncasecmp(name, "u(", 2) == 0 || strcasestr(name, "unc") ||
            strcasestr(name, "err") || strcasestr(name, "std"))
            continue;
        if (found >= 0)
            return -1;
        found = (int)column;
    }
    return found;
}

static bool choose_columns(wp_error *error, const wp_table *table, int *amplitude, int *phase) {
    *phase = find_column(table, "phas");
    *amplitude = find_column(table, "ampl");
    for (const char *const *word = (const char *const[]){"magn", "gain", NULL}; *word && *amplitude < 0; word++)
        *amplitude = find_column(table, *word);
    if (table->columns == 3) {
        *phase = *phase == 1 || *amplitude == 2 ? 1 : 2;
        *amplitude = 3 - *phase;
    }
    return (*amplitude > 0 && *phase > 0 && table->rows >= 2) ||
           wp_refuse(error,
                     "the response has %zu rows and %zu columns, and needs two or more rows of frequency, amplitude "
                     "and phase; pick the columns with --response-columns, as in 1,2,4",
                     table->rows, table->columns);
}

static bool phase_factor(wp_setup *setup, const char *name, double *factor) {
    const char *unit =
        wp_setting_given(setup->settings, "phase-unit") ? wp_setting_text(setup->settings, "phase-unit") : name;
    *factor = strcasestr(unit, "rad") && !strcasestr(unit, "grad") ? 1
              : strcasestr(unit, "deg") || strstr(unit, "°")       ? M_PI / 180
                                                                   : 0;
    return *factor != 0 || wp_refuse(setup->scope->error, "the response's header does not give the phase's unit; "
                                                          "add --phase-unit radians or --phase-unit degrees");
}

/* Without units, seconds and hertz are meant. */
static bool frequency_factor(wp_setup *setup, int axis, const char *name, double *factor) {
    const wp_axis *time = &setup->data.axes[axis];
    const wp_unit *unit = wp_unit_named(time->unit);
    const double step = wp_setting_number(setup->settings, "step");
    *factor = step > 0 ? step : time->step * (unit && unit->kind == WP_AXIS_TIME ? unit->size : 1);
    *factor *= strcasestr(name, "kHz") ? 1e3 : strstr(name, "MHz") ? 1e6 : strcasestr(name, "GHz") ? 1e9 : 1;
    return *factor > 0 ||
           wp_refuse(setup->scope->error, "--response needs the data's sampling step; give --step SECONDS");
}

static bool read_table(wp_setup *setup, int axis, response *r) {
    wp_scope *scope = setup->scope;
    const wp_table_options options = {.columns = wp_setting_text(setup->settings, "response-columns")};
    wp_table table;
    int amplitude, phase;
    double to_radians, to_cycles;
    if (!wp_table_read(scope, wp_setting_text(setup->settings, "response"), &options, &table) ||
        !choose_columns(scope->error, &table, &amplitude, &phase) ||
        !phase_factor(setup, table.names[phase], &to_radians) ||
        !frequency_factor(setup, axis, table.names[0], &to_cycles))
        return false;
    const size_t n = table.rows;
    const bool decibels = strstr(table.names[amplitude], "dB"), falling = table.values[0] > table.values[table.columns];
    double *columns = WP_NEW(scope, double, 3 * n);
    *r = (response){n, columns, columns ? columns + n : NULL, columns ? columns + 2 * n : NULL};
    for (size_t i = 0; columns && i < n; i++) {
        const double *row = table.values + (falling ? n - 1 - i : i) * table.columns, before = i ? r->phase[i - 1] : 0;
        r->frequency[i] = row[0] * to_cycles;
        r->amplitude[i] = decibels ? pow(10, row[amplitude] / 20) : row[amplitude];
        r->phase[i] = before + remainder(row[phase] * to_radians - before, 2 * M_PI);
        if (!(i ? r->frequency[i] > r->frequency[i - 1] : row[0] >= 0) || !(r->amplitude[i] >= 0) || isnan(r->phase[i]))
            return wp_refuse(scope->error,
                             "the response's row at frequency %g is out of order, incomplete or negative; give "
                             "frequencies in order, and amplitudes as plain numbers or headed (dB)",
                             row[0]);
    }
    return columns != NULL;
}

/* Below the table the amplitude stays and the phase runs to 0; above it both stay. */
static void interpolate(const response *r, double frequency, size_t *row, double *amplitude, double *phase) {
    while (*row + 2 < r->count && r->frequency[*row + 1] < frequency)
        ++*row;
    const size_t i = *row;
    const double place = fmin(fmax((frequency - r->frequency[i]) / (r->frequency[i + 1] - r->frequency[i]), 0), 1);
    *amplitude = r->amplitude[i] + place * (r->amplitude[i + 1] - r->amplitude[i]);
    *phase = r->phase[i] + place * (r->phase[i + 1] - r->phase[i]);
    *phase *= frequency < r->frequency[0] ? frequency / r->frequency[0] : 1;
}

/* The bins of a transform come in the back end's order, so a one-sample delay is transformed to learn each one's
 * frequency. */
static float *impulse_response(wp_scope *scope, const response *r, size_t n) {
    const wp_stream host = {wp_cpu_backend(0), 1, NULL};
    const wp_fft *fft = host.backend->fft->plan(scope, &(wp_shape){1, {n}}, 1);
    float *values = WP_NEW(scope, float, n), *work = fft ? WP_NEW(scope, float, fft->work) : NULL;
    double(*table)[2] = wp_allocate(scope, n / 2 + 1, sizeof *table);
    if (!values || !work || !table)
        return NULL;
    for (size_t k = 0, row = 0; k <= n / 2; k++)
        interpolate(r, (double)k / (double)n, &row, &table[k][0], &table[k][1]);
    values[1] = 1;
    float *spectrum = wp_spectrum_new(scope, &host, fft, values);
    for (size_t bin = 0; spectrum && bin < fft->bins; bin++) {
        const long k = lround(-atan2((double)spectrum[fft->bins + bin], spectrum[bin]) / (2 * M_PI) * (double)n);
        const double *entry = table[k < 0 ? -k : k], sign = k < 0 ? -1 : 1, amplitude = k % 2 ? -entry[0] : entry[0];
        const bool real = k == 0 || (size_t)(sign * (double)k) == n / 2;
        /* The alternating sign puts zero lag in the middle. */
        spectrum[bin] = (float)(amplitude * cos(entry[1]));
        spectrum[fft->bins + bin] = real ? 0 : (float)(sign * amplitude * sin(entry[1]));
    }
    if (spectrum)
        host.backend->fft->inverse(fft, 1, spectrum, values, work);
    return spectrum ? values : NULL;
}

bool wp_response_read(wp_setup *setup, int axis, wp_psfs *psfs) {
    response r;
    if (wp_setting_given(setup->settings, "psf"))
        return wp_refuse(setup->scope->error, "--psf and --response both give the blur; leave one out");
    if (!read_table(setup, axis, &r))
        return false;
    const double top = r.frequency[r.count - 1];
    const size_t length = setup->data.shape.n[axis];
    if (top * (double)length < 2 || r.frequency[1] > 0.5)
        return wp_refuse(setup->scope->error,
                         "the response's frequencies (up to %.3g cycles per sample) miss those of the data; "
                         "check the units in both headers, or give --step",
                         top);
    if (top < 0.49)
        wp_note(setup, "the response stops at %.3g%% of the Nyquist frequency, and its last value was kept above that",
                200 * top);
    /* Past 2^20 samples, float32 can't tell neighbouring frequencies apart. */
    const size_t n = wp_min_size(wp_round_up(length, 2), 1 << 20);
    *psfs = (wp_psfs){1, {{1, {n}}, {n / 2}, impulse_response(setup->scope, &r, n)}, .keep_gain = true};
    return psfs->kernel.values != NULL;
}
