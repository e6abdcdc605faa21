/* Microwave and ultrasound imaging. The unknown is the relative permittivity less the background's. */
#include <stdlib.h>
#include <unistd.h>

#include "instrument/scatter/fields.h"
#include "io/axes.h"
#include "operator/scattering.h"

enum { LEAST_SIDE = 4, MOST_SIDE = 512 };

/* Cells to the shortest wavelength: the usual number and the least in the background, and the least in the object. */
static const double USUAL_CELLS = 12, LEAST_CELLS = 6, LEAST_CELLS_INSIDE = 4;
/* In wavelengths. A smaller field most likely means frequencies in the wrong unit. */
static const double LEAST_FIELD = 0.01;
/* The share of the scattered field that Born's approximation may miss. */
static const double BORN_RANGE = 0.15;
/* In cells times frequencies times batches of 16 sources: the most at which sampling is the default. */
static const double MOST_SAMPLED = 3200;

static const wp_option options[] = {
    {"layout", WP_OPTION_TEXT, "fresnel2001|fresnel2005|FILE",
     .help = "Where the sources and receivers are: an Institut Fresnel layout, or a geometry file."},
    {"field", WP_OPTION_TEXT, "METRES", .help = "The side of the square that is imaged, centred on the origin."},
    {"frequencies", WP_OPTION_TEXT, "LIST",
     .help = "The frequencies to use, as in 2GHz,3GHz. All of the table's if left out."},
    {"model", WP_OPTION_CHOICE, "full|born", "full",
     .help =
         "full includes multiple scattering. born is linear, takes every method and prior, and suits weak objects."},
    {"time-convention", WP_OPTION_CHOICE, "plus|minus", NULL,
     .help = "The table's time factor: plus is exp(+iwt). If left out, plus for the Fresnel layouts and else minus."},
    {0},
};

static const wp_option grid_options[] = {
    {"size", WP_OPTION_INTEGER, "N", NULL, "The result's side in cells. If left out, 12 to the shortest wavelength.",
     LEAST_SIDE, MOST_SIDE, 0},
    {0},
};

static const wp_option simulation_options[] = {
    {"contrast", WP_OPTION_NUMBER, "C", "1", "With --layout, the permittivity that a phantom adds where it is 100.",
     -1e3, 1e3, 0},
    {0},
};

typedef struct {
    wp_rig rig;
    wp_frequencies frequencies;
    double wavenumbers[WP_MOST_FREQUENCIES];
    wp_experiment experiment;
    const float *data;
    const wp_operator *op;
} scan;

static bool is_born(const wp_setup *setup) {
    return wp_setting_is(setup->settings, "model", "born");
}

static scan *open_rig(wp_setup *setup) {
    scan *s = setup->state = WP_NEW(setup->scope, scan, 1);
    if (!setup->stream->backend->waves)
        wp_refuse(setup->scope->error, "scattering runs on the CPU only; use --device cpu");
    return wp_scope_ok(setup->scope) && wp_rig_read(setup, &s->rig) ? s : NULL;
}

static bool lay_out_data(wp_setup *setup, const scan *s) {
    setup->data = (wp_layout){.axes = {{0}, {.kind = WP_AXIS_CHANNEL}}};
    return wp_fields_shape(setup->scope->error, &s->rig, s->frequencies.count, &setup->data.shape);
}

static bool keep_fields(wp_setup *setup, scan *s, const wp_fields *fields) {
    const size_t pairs = s->rig.source_count * s->rig.receiver_count;
    s->frequencies = fields->frequencies;
    float *data = lay_out_data(setup, s) ? WP_NEW(setup->scope, float, wp_shape_size(&setup->data.shape)) : NULL;
    for (size_t i = 0; data && i < s->frequencies.count * pairs; i++) {
        data[i / pairs * pairs + i] = (float)creal(fields->scattered[i]);
        data[i / pairs * pairs + i + pairs] = (float)cimag(fields->scattered[i]);
    }
    s->data = data;
    return data != NULL;
}

static bool open_table(wp_setup *setup) {
    scan *s = open_rig(setup);
    wp_scope local = wp_scope_open(setup->scope->error);
    wp_fields fields;
    const bool opened = s && wp_fields_read(&local, setup, &s->rig, &fields) &&
                        (!fields.incident || wp_fields_calibrate(setup, &s->rig, &fields)) &&
                        keep_fields(setup, s, &fields);
    wp_scope_close(&local);
    if (opened)
        s->experiment.side = (size_t)wp_setting_number(setup->settings, "size");
    return opened;
}

/* Variances of 1 keep a linear problem's --noise auto from looking for a camera's noise in the fields. */
static bool read_plane(wp_scope *scope, wp_setup *setup, const wp_region *place, float *data, float **variance) {
    const size_t n = wp_shape_size(&place->shape);
    const bool even = is_born(setup) && wp_setting_is(setup->settings, "noise", "auto");
    memcpy(data, ((const scan *)setup->state)->data, n * sizeof *data);
    *variance = even ? WP_NEW(scope, float, n) : NULL;
    for (size_t i = 0; *variance && i < n; i++)
        (*variance)[i] = 1;
    return wp_scope_ok(scope);
}

static bool read_field(const wp_setup *setup, double *metres) {
    const char *text = wp_setting_text(setup->settings, "field");
    char *rest;
    if (!text)
        return wp_refuse(setup->scope->error, "scatter needs the side of the square to image; give --field METRES");
    *metres = strtod(text, &rest);
    const wp_axis length = {WP_AXIS_SPACE, *metres, *rest ? rest + strspn(rest, " ") : "m", 0};
    *metres = wp_step_in_metres(&length);
    return (*metres > 0 && isfinite(*metres)) ||
           wp_refuse(setup->scope->error, "--field can't be '%s'; give a length, as in 0.16 or 160mm", text);
}

static bool choose_side(const wp_setup *setup, scan *s, double field) {
    const double hertz = s->frequencies.hertz[s->frequencies.count - 1], waves = field * hertz / s->rig.speed;
    const double least = ceil(LEAST_CELLS * waves), usual = fmax(4 * ceil(USUAL_CELLS * waves / 4), 16);
    size_t *side = &s->experiment.side;
    if (waves < LEAST_FIELD || least > MOST_SIDE)
        return wp_refuse(
            setup->scope->error,
            "at %.4g Hz and %.4g m/s a field of %g m is %.3g wavelengths across, and the limits are %g and "
            "%.0f; check those, and put the frequencies' unit in the table's header",
            hertz, s->rig.speed, field, waves, LEAST_FIELD, floor(MOST_SIDE / LEAST_CELLS));
    *side = *side ? *side : (size_t)fmin(usual, MOST_SIDE);
    return (double)*side >= least ||
           wp_refuse(
               setup->scope->error,
               "%zu cells are too coarse for the wavelength at %.4g Hz, %.3g m; give --size %.0f or more (%.0f is "
               "better), or lower --frequencies",
               *side, hertz, s->rig.speed / hertz, least, fmin(usual, MOST_SIDE));
}

/* A simulation has no other check. */
static bool check_memory(const wp_setup *setup) {
    const double needed = setup->model_bytes;
    const double present = (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE);
    return needed < present / 2 ||
           wp_refuse(setup->scope->error,
                     "the fields need about %.3g GB, which is over half of the memory; use fewer --frequencies or a "
                     "smaller --size",
                     needed / 1e9);
}

/* The background lies on a physical bound, and the mean of draws, unlike the mode, is pushed off it. */
static void choose_method(wp_setup *setup, const wp_experiment *e) {
    const wp_settings *settings = setup->settings;
    const double cost = (double)(e->side * e->side * e->frequencies) * ceil((double)e->source_count / 16);
    const bool bounded = wp_setting_given(settings, "positive") || wp_setting_given(settings, "bounds");
    const bool named = wp_setting_given(settings, "method") || wp_setting_given(settings, "ess") ||
                       wp_setting_given(settings, "warmup");
    if (is_born(setup) || !wp_settings_declares(settings, "method") || named || (cost <= MOST_SAMPLED && !bounded))
        return;
    setup->method = "laplace";
    wp_note(setup, "%s, so this is the mode with the Laplace approximation's error bars; --method sample is exact",
            bounded ? "a bound would push the posterior mean off the background" : "sampling is slow at this size");
}

static void describe(wp_setup *setup, const scan *s) {
    json_t *frequencies = json_array();
    for (size_t i = 0; i < s->frequencies.count; i++)
        json_array_append_new(frequencies, json_real(s->frequencies.hertz[i]));
    json_object_update_new(
        setup->geometry, json_pack("{sssssosIsIsfsfsf}", "model", is_born(setup) ? "born" : "full", "time_factor",
                                   s->rig.conjugated ? "exp(+iwt)" : "exp(-iwt)", "frequencies", frequencies, "sources",
                                   (json_int_t)s->rig.source_count, "receivers", (json_int_t)s->rig.receiver_count,
                                   "speed", s->rig.speed, "background", s->rig.background, "cell", s->experiment.cell));
}

/* |the full model's fields - Born's| / |Born's|, for this contrast; infinite if the full model has none. */
static double born_error(wp_scope *scope, const wp_stream *stream, const wp_operator *op, const float *contrast) {
    const wp_nonlinear *full = wp_full_scattering(op);
    float *x = wp_upload(scope, stream, contrast, op->columns), *work = wp_array_new(scope, stream, full->work);
    float *once = wp_array_new(scope, stream, op->rows), *all = wp_array_new(scope, stream, op->rows);
    if (!wp_scope_ok(scope) || !full->value(op, stream, x, all, work))
        return INFINITY;
    op->forward(op, stream, x, once, work);
    wp_add(stream, op->rows, -1, once, all);
    return sqrt(wp_dot(stream, op->rows, all, all) / (wp_dot(stream, op->rows, once, once) + WP_TINY));
}

static bool review_born(wp_setup *setup, const scan *s, const float *estimate) {
    wp_scope local = wp_scope_open(setup->scope->error);
    const double error = born_error(&local, setup->stream, s->op, estimate);
    wp_scope_close(&local);
    wp_json_number(setup->geometry, "born_error", error);
    if (error > BORN_RANGE && !wp_monitor_stopped(setup->stream->monitor))
        wp_note(
            setup,
            "Born's approximation is outside its range: multiple scattering changes this result's fields by %s%.0f%%, "
            "so it is wrong; use --model full",
            error > 1 ? "over " : "", 100 * fmin(error, 1));
    return wp_scope_ok(setup->scope);
}

static bool review(wp_setup *setup, const float *estimate) {
    const scan *s = setup->state;
    const wp_experiment *e = &s->experiment;
    if (is_born(setup))
        return review_born(setup, s, estimate);
    double densest = 0;
    for (size_t i = 0, n = e->side * e->side; i < n; i++)
        densest = fmax(densest, hypot(1 + estimate[i] / s->rig.background, estimate[n + i] / s->rig.background));
    const double cells = 2 * M_PI / (e->wavenumbers[e->frequencies - 1] * sqrt(densest) * e->cell);
    if (cells < LEAST_CELLS_INSIDE)
        wp_note(setup, "inside the object a wavelength is only %.1f cells, which biases the result; give --size %.0f",
                cells, ceil(2 * LEAST_CELLS_INSIDE / cells * (double)e->side));
    return true;
}

static bool plan(wp_setup *setup) {
    scan *s = setup->state;
    double field;
    if (!read_field(setup, &field) || !choose_side(setup, s, field))
        return false;
    for (size_t i = 0; i < s->frequencies.count; i++)
        s->wavenumbers[i] = 2 * M_PI * s->frequencies.hertz[i] / s->rig.speed;
    const size_t side = s->experiment.side;
    s->experiment = (wp_experiment){.side = side,
                                    .cell = field / (double)side,
                                    .frequencies = s->frequencies.count,
                                    .source_count = s->rig.source_count,
                                    .receiver_count = s->rig.receiver_count,
                                    .wavenumbers = s->wavenumbers,
                                    .sources = s->rig.sources,
                                    .receivers = s->rig.receivers,
                                    .background = s->rig.background};
    const wp_axis space = {WP_AXIS_SPACE, 1e3 * s->experiment.cell, "mm", 0};
    setup->result = (wp_layout){{3, {2, side, side}}, {{.kind = WP_AXIS_CHANNEL}, space, space}, .parts = true};
    setup->data_axes = wp_all_axes(&setup->data.shape);
    setup->result_axes = wp_all_axes(&setup->result.shape);
    setup->review = review;
    describe(setup, s);
    choose_method(setup, &s->experiment);
    setup->model_bytes = wp_scattering_bytes(&s->experiment, setup->stream->threads);
    return check_memory(setup);
}

static bool make_model(wp_scope *scope, wp_setup *setup, const wp_region *place, wp_model *model) {
    scan *s = setup->state;
    const size_t cells = s->experiment.side * s->experiment.side;
    if (!wp_model_set_grid(scope, setup->stream, model, &setup->result.shape))
        return false;
    model->edge = WP_EDGE_ZERO;
    model->two_parts = true;
    model->origin = s->experiment.background;
    model->row_shape = model->seen.shape = place->shape;
    model->row_shape.n[3] = wp_complex_pitch(s->rig.receiver_count);
    float *guess = model->guess ? wp_duplicate(scope, model->guess, 2 * cells * sizeof *guess) : NULL;
    for (size_t i = 0; guess && i < cells; i++)
        guess[i] -= (float)model->origin;
    model->guess = guess;
    model->op = s->op = wp_scattering_new(scope, setup->stream, &s->experiment, is_born(setup), &model->gain);
    return wp_scope_ok(scope);
}

static bool tabulate(wp_scope *scope, const wp_setup *setup, const float *data, wp_table *table) {
    static const char *const headers[][5] = {{"source", "receiver", "frequency (Hz)", "real", "imaginary"},
                                             {"source", "receiver", "frequency (GHz)", "real", "imaginary"}};
    const scan *s = setup->state;
    const char *const *names = headers[s->rig.frequency_unit != 1];
    const size_t receivers = s->rig.receiver_count, pairs = s->rig.source_count * receivers;
    double *values = WP_NEW(scope, double, s->frequencies.count *pairs *WP_COUNT(*headers));
    *table = (wp_table){s->frequencies.count * pairs, WP_COUNT(*headers), values, names};
    for (size_t row = 0; values && row < table->rows; row++) {
        const size_t tone = row / pairs, source = row % pairs / receivers;
        const float *field = data + tone * pairs + row;
        const double cells[] = {(double)source + 1, (double)(row % receivers + 1),
                                s->frequencies.hertz[tone] / s->rig.frequency_unit, field[0],
                                s->rig.conjugated ? -field[pairs] : field[pairs]};
        memcpy(values + row * WP_COUNT(*headers), cells, sizeof cells);
    }
    return values != NULL;
}

static bool observe(wp_setup *setup) {
    const wp_shape scene = setup->data.shape;
    scan *s = open_rig(setup);
    if (!s || !wp_frequencies_given(setup, &s->rig, &s->frequencies))
        return false;
    const size_t side = s->experiment.side = scene.n[scene.rank - 1];
    const bool real = scene.rank == 2 && scene.n[0] == side;
    if (!(real || wp_shape_equal(&scene, &(wp_shape){3, {2, side, side}})) || side < LEAST_SIDE || side > MOST_SIDE)
        return wp_refuse(setup->scope->error,
                         "a scene of shape %s is no permittivity; give a real or complex square of side %d to %d",
                         wp_shape_text(&scene).text, LEAST_SIDE, MOST_SIDE);
    if (s->frequencies.count == 0)
        return wp_refuse(setup->scope->error, "simulate needs the waves' frequencies; give --frequencies 2GHz,3GHz");
    setup->tabulate = tabulate;
    return lay_out_data(setup, s);
}

const wp_instrument wp_scatter = {
    {"scatter", "Image permittivity or sound speed from scattered microwaves or ultrasound.",
     "wellposed scatter fields.csv --layout geometry.json --field 0.1 -o result\n"
     "wellposed scatter FoamDielExtTM.exp --layout fresnel2005 --field 0.16 --size 64 --method map -o result\n"},
    {options, grid_options},
    "layout",
    plan,
    make_model,
    observe};

const wp_raw_input wp_scatter_input = {grid_options, simulation_options, open_table, read_plane};
