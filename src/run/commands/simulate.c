/* The command that makes test data: a scene through any instrument's model, plus noise. */
#include "instrument/phantom.h"
#include "instrument/space.h"
#include "law/noise.h"
#include "run/pieces/planes.h"

static const wp_command command = {
    "simulate", "Apply a forward model and noise to a file, or to a phantom: " WP_PHANTOM_NAMES ".",
    "wellposed simulate shapes --psf kernel.png --noise gaussian:sigma=2 -o test\n"
    "wellposed simulate scene.tif --psf psf.tif --patterns patterns.tif --noise poisson -o test\n"
    "wellposed simulate rods --size 96,96 --layout geometry.json --field 0.1 --frequencies 2GHz,4GHz -o test\n"};

static const wp_option options[] = {
    {"size", WP_OPTION_TEXT, "NY,NX", "256,256", .help = "A phantom's shape, of one to three axes."},
    {"noise", WP_OPTION_TEXT, "LAW:key=value,...", .help = "Such as gaussian:sigma=2 or poisson. None if left out."},
    {0},
};

static void declare(wp_settings *settings, const wp_instrument *unused) {
    (void)unused;
    const wp_instrument *instrument;
    wp_settings_declare(settings, wp_data_options);
    wp_settings_declare(settings, options);
    for (size_t i = 0; (instrument = wp_instrument_at(i)); i++) {
        const wp_raw_input *raw = wp_raw_input_of(instrument);
        for (size_t table = 0; table < WP_INSTRUMENT_TABLES; table++)
            if (!raw || instrument->options[table] != raw->options)
                wp_settings_declare(settings, instrument->options[table]);
        wp_settings_declare(settings, raw ? raw->simulation_options : NULL);
    }
    wp_settings_declare(settings, wp_common_options);
}

/* A phantom as a permittivity. */
static void make_contrast(const wp_settings *settings, size_t n, float *values) {
    for (size_t i = 0; i < n; i++)
        values[i] *= (float)(wp_setting_number(settings, "contrast") / 100);
}

static wp_source *open_complex(wp_job *job) {
    const wp_table_options reading = {.no_axis = true, .parts = true};
    wp_source *source = wp_open_setting(&job->run_scope, &job->settings, "data", &reading);
    if (source)
        job->setup.data = *wp_source_layout(source);
    return source;
}

static wp_source *open_scene(wp_job *job, bool two_parts) {
    const char *name = wp_setting_text(&job->settings, "data");
    wp_shape shape;
    if (!wp_is_phantom(name) && wp_setting_given(&job->settings, "contrast")) {
        wp_refuse(&job->error, "--contrast scales a phantom, and a file holds the permittivity itself; leave it out");
        return NULL;
    }
    if (!wp_is_phantom(name))
        return two_parts && wp_setting_given(&job->settings, "data") ? open_complex(job) : wp_job_open_data(job);
    if (!wp_setting_shape(&job->error, &job->settings, "size", &shape))
        return NULL;
    if (wp_shape_size(&shape) > (size_t)1 << 30) {
        wp_refuse(&job->error, "a phantom of shape %s needs too much memory; keep it to 2^30 values",
                  wp_shape_text(&shape).text);
        return NULL;
    }
    float *values = wp_phantom(&job->run_scope, name, &shape);
    if (values && two_parts)
        make_contrast(&job->settings, wp_shape_size(&shape), values);
    return values ? wp_job_take_data(job, wp_source_wrap(&job->run_scope, values, &shape)) : NULL;
}

static bool read_noise(wp_job *job, wp_term_spec *noise) {
    const char *text = wp_setting_text(&job->settings, "noise");
    *noise = (wp_term_spec){0};
    if (!text)
        return true;
    if (!wp_term_spec_parse(&job->run_scope, &job->settings, text, true, noise))
        return false;
    for (size_t key = 0; key < wp_law_key_count(noise->law); key++) {
        if (isnan(noise->values[key]))
            noise->values[key] = noise->law->keys[key].fallback;
        if (isnan(noise->values[key]))
            return wp_refuse(&job->error, "simulate has nothing to learn from; give the noise's %s, as in %s:%s=2",
                             wp_key_name(noise->law, key, true), noise->law->name, wp_key_name(noise->law, key, true));
    }
    return true;
}

static bool apply(wp_scope *scope, const wp_stream *stream, const wp_operator *op, const float *x, float *rows) {
    float *work = wp_array_new(scope, stream, op->nonlinear ? op->nonlinear->work : op->work);
    if (work && !op->nonlinear)
        op->forward(op, stream, x, rows, work);
    else if (work && !op->nonlinear->value(op, stream, x, rows, work) &&
             wp_monitor_check(stream->monitor, scope->error))
        wp_refuse(scope->error, "%s", op->nonlinear->failure);
    return wp_scope_ok(scope);
}

/* Past the frame, the scene keeps its value at the edge. */
static float *predict(wp_scope *scope, const wp_stream *stream, const wp_model *model, const float *scene) {
    const size_t n = wp_shape_size(&model->seen.shape);
    float *host = WP_NEW(scope, float, model->op->columns);
    if (host)
        wp_embed(&model->grid, &model->view, scene, true, host);
    for (size_t i = 0; host && model->two_parts && i < model->op->columns / 2; i++)
        host[i] -= (float)model->origin;
    const float *x = wp_move_in(scope, stream, host, model->op->columns);
    if (x && !isfinite(wp_sum(stream, model->op->columns, x)))
        wp_refuse(scope->error, "the scene holds NaN or infinity; give finite values");
    float *rows = wp_array_new(scope, stream, model->op->rows);
    float *seen = n == model->op->rows ? rows : wp_array_unset(scope, stream, n);
    if (!wp_scope_ok(scope) || !apply(scope, stream, model->op, x, rows))
        return NULL;
    if (seen != rows)
        stream->backend->crop(stream, &model->row_shape, &model->seen, NULL, rows, seen);
    wp_scale(stream, n, model->gain, seen, seen);
    if (!isfinite(wp_sum(stream, n, seen)))
        wp_refuse(scope->error, "the scene's data are too large for float32; give it in other units");
    if (!wp_monitor_check(stream->monitor, scope->error) || !wp_scope_ok(scope))
        return NULL;
    return wp_move_out(scope, stream, seen, n);
}

/* Rounding in the blur leaves small negative values beside bright ones, and those count as 0. */
static bool check_mean_counts(wp_error *error, const wp_term_spec *noise, const float *data, size_t n) {
    if (!(noise->law->traits & WP_LAW_COUNTS))
        return true;
    float least = 0, greatest = 0;
    for (size_t i = 0; i < n; i++) {
        least = wp_min(least, data[i]);
        greatest = wp_max(greatest, data[i]);
    }
    const double background = noise->values[1];
    return least + background >= -1e-4 * greatest ||
           wp_refuse(
               error,
               "a mean count can't be negative, and the model gives %g; raise the scene, or give background=", least);
}

static bool add_noise(wp_scope *scope, const wp_job *job, const wp_term_spec *noise, size_t plane, float *data,
                      size_t n) {
    const wp_random key = {(uint64_t)wp_setting_number(&job->settings, "seed"), (uint32_t)plane, UINT32_MAX};
    return !noise->law || (check_mean_counts(scope->error, noise, data, n) &&
                           wp_add_noise(scope, job->stream.threads, noise->law, noise->values, key, n, data));
}

static bool print_csv(FILE *file, const void *content) {
    const wp_table *table = content;
    for (size_t j = 0; j < table->columns; j++)
        fprintf(file, "%s%c", table->names[j], j + 1 < table->columns ? ',' : '\n');
    for (size_t i = 0; i < table->rows * table->columns; i++)
        fprintf(file, "%.9g%c", table->values[i], (i + 1) % table->columns ? ',' : '\n');
    return true;
}

/* Data that the instrument reads as a table are written as one, whatever --format says. */
static bool write_table(wp_scope *scope, wp_job *job, const float *data) {
    wp_table table;
    if (!job->setup.tabulate(scope, &job->setup, data, &table))
        return false;
    float *kept = wp_outputs_keep(&job->outputs, "data", &(wp_shape){2, {table.rows, table.columns}});
    for (size_t i = 0; kept && i < table.rows * table.columns; i++)
        kept[i] = (float)table.values[i];
    return kept && (!job->outputs.folder || wp_outputs_print(&job->outputs, "data.csv", print_csv, &table));
}

static bool simulate_plane(wp_scope *scope, wp_job *job, const wp_instrument *instrument, wp_source *source,
                           const wp_term_spec *noise, size_t index) {
    wp_setup *setup = &job->setup;
    const wp_layout *layout = wp_source_layout(source);
    const wp_region place = wp_plane_region(&setup->data.shape, setup->data_axes, index);
    const wp_region scene_place = wp_plane_count(setup) == 1
                                      ? (wp_region){.shape = layout->shape}
                                      : wp_plane_region(&layout->shape, setup->result_axes, index);
    /* A real scene leaves the imaginary part of a complex unknown 0. */
    const bool two_parts = setup->result.parts;
    const size_t size = wp_shape_size(two_parts ? &setup->result.shape : &scene_place.shape);
    float *scene = WP_NEW(scope, float, size);
    wp_model model = {0};
    if (!scene || !wp_source_read(source, &scene_place, scene) || !instrument->model(scope, setup, &place, &model))
        return false;
    for (size_t i = 0; two_parts && wp_is_phantom(wp_setting_text(&job->settings, "data")) && i < size / 2; i++)
        scene[i] += (float)model.origin;
    float *data = predict(scope, &job->stream, &model, scene);
    return data && add_noise(scope, job, noise, index, data, wp_shape_size(&place.shape)) &&
           (setup->tabulate ? write_table(scope, job, data)
                            : wp_outputs_write(&job->outputs, "data", NULL, &setup->data, &place, data)) &&
           wp_outputs_write(&job->outputs, "truth", NULL, two_parts ? &setup->result : layout,
                            two_parts ? &model.view : &scene_place, scene);
}

static bool run(wp_job *job) {
    const wp_instrument *instrument = wp_choose_instrument(job);
    wp_term_spec noise;
    wp_source *source = instrument && read_noise(job, &noise) ? open_scene(job, instrument == &wp_scatter) : NULL;
    if (!source || (instrument->observe && !instrument->observe(&job->setup)) || !instrument->plan(&job->setup))
        return false;
    if (wp_plane_count(&job->setup) > 1 && !wp_shape_equal(&job->setup.result.shape, &wp_source_layout(source)->shape))
        return wp_refuse(&job->error, "the scene's planes don't have the model's shape, %s; give --shape",
                         wp_shape_text(&job->setup.result.shape).text);
    json_object_set_new(job->summary, "model", json_string(instrument->command.name));
    job->monitor.parts = wp_plane_count(&job->setup);
    for (size_t index = 0; index < job->monitor.parts && wp_scope_ok(&job->run_scope); index++) {
        wp_scope scope = wp_scope_open(&job->error);
        job->monitor.part = index;
        wp_monitor_update(&job->monitor, "simulating", 0, -1);
        simulate_plane(&scope, job, instrument, source, &noise, index);
        wp_scope_close(&scope);
    }
    return wp_scope_ok(&job->run_scope);
}

const wp_runner wp_simulate_runner = {&command, NULL, declare, run};
