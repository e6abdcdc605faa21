/* A 1-D response given as a table of frequency, amplitude and phase: the output is amplitude cos(2 pi f t + phase)
 * for the input cos(2 pi f t). */
#include <ctype.h>

#include "instrument/blur/psf.h"
#include "instrument/space.h"
#include "io/axes.h"
#include "io/table.h"
#include "operator/frequencies.h"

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

/* Whether some word of the name starts so, in any case: "ampl" is in "PeakAmplitude", but not in "sample". */
static bool has_word(const char *name, const char *start) {
    for (const char *at = name; (at = strcasestr(at, start)); at++)
        if (at == name || !isalpha((unsigned char)at[-1]) ||
            (islower((unsigned char)at[-1]) && isupper((unsigned char)*at)))
            return true;
    return false;
}

/* The one column whose name holds `word` and is no uncertainty such as "u(phase)" or "phase error"; else -1. */
static int find_column(const wp_table *table, const char *word) {
    int found = -1;
    for (size_t column = 0; column < table->columns; column++) {
        const char *name = table->names[column];
        if (!has_word(name, word) || strncasecmp(name, "u(", 2) == 0 || has_word(name, "unc") ||
            has_word(name, "err") || has_word(name, "std"))
            continue;
        if (found >= 0)
            return -1;
        found = (int)column;
    }
    return found;
}

typedef struct {
    int frequency, amplitude, phase;
} column_roles;

/* By their names. Three columns that the names don't settle are in the order frequency, amplitude, phase. */
static bool choose_columns(wp_error *error, const wp_table *table, column_roles *roles) {
    static const char *const amplitude_words[] = {"ampl", "mag", "gain"};
    int frequency = find_column(table, "freq"), amplitude = -1, phase = find_column(table, "phas");
    for (size_t i = 0; i < WP_COUNT(amplitude_words) && amplitude < 0; i++)
        amplitude = find_column(table, amplitude_words[i]);
    if (phase < 0 && find_column(table, "imag") >= 0)
        return wp_refuse(error, "the response has real and imaginary parts; give its amplitude and phase instead");
    if (frequency < 0 || frequency == amplitude || frequency == phase)
        frequency = 0;
    if (table->columns == 3 && frequency == 0 && phase != 0 && amplitude != 0) {
        phase = phase == 1 || amplitude == 2 ? 1 : 2;
        amplitude = 3 - phase;
    }
    *roles = (column_roles){frequency, amplitude, phase};
    const bool distinct = amplitude != frequency && phase != frequency && phase != amplitude;
    return (amplitude >= 0 && phase >= 0 && distinct && table->rows >= 2) ||
           wp_refuse(error,
                     "the response has %zu rows and %zu columns, and needs two or more rows of frequency, amplitude "
                     "and phase; pick the columns with --response-columns, as in 1,2,4",
                     table->rows, table->columns);
}

static bool phase_factor(wp_setup *setup, const char *name, double *factor) {
    const char *unit =
        wp_setting_given(setup->settings, "phase-unit") ? wp_setting_text(setup->settings, "phase-unit") : name;
    *factor = has_word(unit, "rad") ? 1 : strcasestr(unit, "deg") || strstr(unit, "°") ? M_PI / 180 : 0;
    return *factor != 0 || wp_refuse(setup->scope->error, "the response's header does not give the phase's unit; "
                                                          "add --phase-unit radians or --phase-unit degrees");
}

/* From the frequency column's unit to cycles per second or metre: hertz, or turns or radians per some unit. */
static double frequency_size(wp_scope *scope, const char *name, const wp_unit **per) {
    static const struct {
        const char *name;
        double size;
    } hertz[] = {{"kHz", 1e3}, {"MHz", 1e6}, {"GHz", 1e9}, {"THz", 1e12}};
    const char *unit = wp_table_unit(scope, name), *slash = strrchr(unit ? unit : name, '/');
    *per = slash ? wp_unit_named(slash + 1) : NULL;
    if (strstr(name, "mHz"))
        return 1e-3;
    for (size_t i = 0; i < WP_COUNT(hertz); i++)
        if (strcasestr(name, hertz[i].name))
            return hertz[i].size;
    return (has_word(name, "rad") ? 1 / (2 * M_PI) : 1) / (*per ? (*per)->size : 1);
}

/* To cycles per sample. Without units, seconds and hertz are meant, or one length for both. */
static bool frequency_factor(wp_setup *setup, int axis, const char *name, double *factor) {
    const wp_axis *samples = &setup->data.axes[axis];
    const wp_unit *unit = wp_unit_named(samples->unit), *per;
    *factor = frequency_size(setup->scope, name, &per);
    if (has_word(name, "sample"))
        return true;
    if (wp_setting_given(setup->settings, "step"))
        *factor *= wp_setting_number(setup->settings, "step");
    else
        *factor *= samples->step * (unit && (per || unit->kind == WP_AXIS_TIME) ? unit->size : 1);
    return *factor > 0 ||
           wp_refuse(setup->scope->error, "--response needs the data's sampling step; give --step SECONDS");
}

static bool read_table(wp_setup *setup, int axis, response *r) {
    wp_scope *scope = setup->scope;
    const wp_table_options options = {.columns = wp_setting_text(setup->settings, "response-columns")};
    wp_table table;
    column_roles at;
    double to_radians, to_cycles;
    if (!wp_table_read(scope, wp_setting_text(setup->settings, "response"), &options, &table) ||
        !choose_columns(scope->error, &table, &at) || !phase_factor(setup, table.names[at.phase], &to_radians) ||
        !frequency_factor(setup, axis, table.names[at.frequency], &to_cycles))
        return false;
    const size_t n = table.rows;
    const bool decibels = strstr(table.names[at.amplitude], "dB") || has_word(table.names[at.amplitude], "db");
    const bool falling = table.values[at.frequency] > table.values[table.columns + (size_t)at.frequency];
    *r = (response){n, WP_NEW(scope, double, n), WP_NEW(scope, double, n), WP_NEW(scope, double, n)};
    if (!r->frequency || !r->amplitude || !r->phase)
        return false;
    for (size_t i = 0; i < n; i++) {
        const double *row = table.values + (falling ? n - 1 - i : i) * table.columns;
        const double last_phase = i ? r->phase[i - 1] : 0;
        r->frequency[i] = row[at.frequency] * to_cycles;
        r->amplitude[i] = decibels ? pow(10, row[at.amplitude] / 20) : row[at.amplitude];
        r->phase[i] = last_phase + remainder(row[at.phase] * to_radians - last_phase, 2 * M_PI);
        const bool in_order = i ? r->frequency[i] > r->frequency[i - 1] : row[at.frequency] >= 0;
        if (!in_order || r->amplitude[i] < 0 || !isfinite(r->amplitude[i] + r->phase[i]))
            return wp_refuse(scope->error,
                             "the response's row at frequency %g is out of order, incomplete or negative; give "
                             "frequencies in order, and amplitudes as plain numbers or headed (dB)",
                             row[at.frequency]);
    }
    return true;
}

typedef struct {
    double real, imaginary;
} complex_gain;

/* Below the table the amplitude stays and the phase runs to 0; above it both stay. `row` only moves forward. */
static complex_gain interpolate(const response *r, double frequency, size_t *row) {
    while (*row + 2 < r->count && r->frequency[*row + 1] < frequency)
        ++*row;
    const size_t i = *row;
    const double place = fmin(fmax((frequency - r->frequency[i]) / (r->frequency[i + 1] - r->frequency[i]), 0), 1);
    const double amplitude = r->amplitude[i] + place * (r->amplitude[i + 1] - r->amplitude[i]);
    double phase = r->phase[i] + place * (r->phase[i + 1] - r->phase[i]);
    phase *= frequency < r->frequency[0] ? frequency / r->frequency[0] : 1;
    return (complex_gain){amplitude * cos(phase), amplitude * sin(phase)};
}

/* At k / n cycles per sample, for k up to n / 2. A real kernel's gain is real at both ends. */
static complex_gain *sample_response(wp_scope *scope, const response *r, size_t n) {
    complex_gain *gains = WP_NEW(scope, complex_gain, n / 2 + 1);
    if (!gains)
        return NULL;
    for (size_t k = 0, row = 0; k <= n / 2; k++)
        gains[k] = interpolate(r, (double)k / (double)n, &row);
    gains[0].imaginary = gains[n / 2].imaginary = 0;
    return gains;
}

static float *impulse_response(wp_scope *scope, const response *r, size_t n) {
    const wp_stream host = {wp_cpu_backend(0), 1, NULL};
    const wp_fft *fft = host.backend->fft->plan(scope, &(wp_shape){1, {n}}, 1);
    float *values = WP_NEW(scope, float, n), *work = fft ? WP_NEW(scope, float, fft->work) : NULL;
    const complex_gain *gains = sample_response(scope, r, n);
    if (!values || !work || !gains)
        return NULL;
    float *real = WP_NEW(scope, float, 2 * fft->bins);
    const int32_t *cycles = wp_bin_cycles(scope, &host, fft, 0);
    if (!real || !cycles)
        return NULL;
    float *imaginary = real + fft->bins;
    for (size_t bin = 0; bin < fft->bins; bin++) {
        const long k = cycles[bin];
        const complex_gain gain = gains[labs(k)];
        /* An alternating sign puts zero lag in the middle. */
        const double sign = k % 2 ? -1 : 1;
        real[bin] = (float)(sign * gain.real);
        imaginary[bin] = (float)(sign * (k < 0 ? -gain.imaginary : gain.imaginary));
    }
    host.backend->fft->inverse(fft, 1, real, values, work);
    return values;
}

bool wp_response_read(wp_setup *setup, int axis, wp_psfs *psfs) {
    response r;
    static const char *const rivals[] = {"psf", "beads", "otf", "fwhm", "na"};
    for (size_t i = 0; i < WP_COUNT(rivals); i++)
        if (wp_setting_given(setup->settings, rivals[i]))
            return wp_refuse(setup->scope->error, "--%s and --response both give the blur; leave one out", rivals[i]);
    if (wp_setting_given(setup->settings, "psf-origin"))
        return wp_refuse(setup->scope->error,
                         "the phase of --response already gives its delay; leave out --psf-origin");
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
    /* The kernel's length is limited, so that a long record can still be cut into tiles. */
    const size_t n = wp_min_size(wp_round_up(length, 2), 1 << 20);
    *psfs = (wp_psfs){1, {{1, {n}}, {n / 2}, impulse_response(setup->scope, &r, n)}, .keep_gain = true};
    return psfs->kernel.values != NULL;
}
