#include "run/pieces/planes.h"

const wp_option wp_plane_options[] = {
    {"variance", WP_OPTION_ARRAY, "FILE",
     .help = "Each datum's variance. sigma is then a factor on the deviations: fix it with --noise gaussian:sigma=1."},
    {"mask", WP_OPTION_ARRAY, "FILE", .help = "Nonzero where a datum is good, and 0 where it is to be left out."},
    {"invert-mask", WP_OPTION_FLAG, .help = "The mask is nonzero where a datum is bad."},
    {"saturation", WP_OPTION_TEXT, "LEVEL|none",
     .help = "Data at or above this only say 'at least this'. --noise auto notices a pile-up at 255, 4095, 65535, ..."},
    {"guess", WP_OPTION_ARRAY, "FILE",
     .help = "A prior guess of the result: the priors act on the difference from it."},
    {0},
};

size_t wp_plane_count(const wp_setup *setup) {
    const wp_shape planes = wp_shape_of_axes(&setup->data.shape, ~setup->data_axes);
    return wp_shape_size(&planes);
}

bool wp_planes_open(wp_job *job, const wp_instrument *instrument, wp_planes *planes) {
    wp_setup *setup = &job->setup;
    const wp_raw_input *raw = wp_raw_input_of(instrument);
    *planes = (wp_planes){job, instrument, .data = raw ? NULL : wp_job_open_data(job)};
    for (size_t i = 0; wp_method_at(i); i++)
        if (wp_setting_is(setup->settings, "method", wp_method_at(i)->name))
            setup->has_priors = wp_method_at(i)->needs_priors;
    setup->source = planes->data;
    if (!(raw ? raw->open(setup) : planes->data != NULL) || !instrument->plan(setup))
        return false;
    planes->data = setup->source;
    planes->count = wp_plane_count(setup);
    return wp_companion_open(setup, "variance", &setup->data.shape, setup->data_axes, &planes->variance) &&
           wp_companion_open(setup, "mask", &setup->data.shape, setup->data_axes, &planes->mask) &&
           wp_companion_open(setup, "guess", &setup->result.shape, setup->result_axes, &planes->guess);
}

static void apply_mask(wp_setup *setup, const float *mask, size_t n, bool typical, float *data) {
    const bool inverted = wp_setting_given(setup->settings, "invert-mask");
    size_t dropped = 0;
    for (size_t i = 0; i < n; i++)
        if (isnan(mask[i]) || (mask[i] != 0) == inverted) {
            data[i] = NAN;
            dropped++;
        }
    if (typical && 2 * dropped > n)
        wp_note(setup, "the mask leaves out most of the data; --invert-mask turns its meaning round");
}

/* A converter's top value that is four times as common as the eight below it. */
static double notice_saturation(wp_setup *setup, const float *data, size_t n) {
    float top = 0;
#pragma omp simd reduction(max : top) simdlen(16)
    for (size_t i = 0; i < n; i++)
        top = wp_max(data[i], top);
    int bits;
    if (top < 255 || top > 65535 || frexpf(top + 1, &bits) != 0.5F)
        return INFINITY;
    size_t at_top = 0, just_below = 0;
    for (size_t i = 0; i < n; i++) {
        at_top += data[i] == top;
        just_below += data[i] < top && data[i] >= top - 8;
    }
    if (at_top < 3 || at_top == n || 2 * at_top <= just_below)
        return INFINITY;
    wp_note(setup, "data at %g were taken as saturated; --saturation none turns this off", top);
    return top;
}

static bool set_saturation(wp_setup *setup, size_t n, wp_model *model) {
    const char *level = wp_setting_text(setup->settings, "saturation");
    model->saturation = INFINITY;
    if (!level && wp_setting_is(setup->settings, "noise", "auto"))
        model->saturation = notice_saturation(setup, model->data, n);
    return !level || strcmp(level, "none") == 0 || wp_parse_number(level, &model->saturation) ||
           wp_refuse(setup->scope->error, "--saturation can't be '%s'; give a level, or none", level);
}

/* An array in memory is used where it lies, unless a mask has to be put on it. */
static bool read_data(wp_scope *scope, const wp_planes *planes, size_t index, const wp_window *window, size_t n,
                      wp_model *model) {
    wp_setup *setup = &planes->job->setup;
    const wp_region place = wp_plane_region(&setup->data.shape, setup->data_axes, index);
    if (planes->data && !window && !planes->mask.source && (model->data = wp_source_in_place(planes->data, &place)))
        return true;
    float *data = planes->data ? wp_window_read(scope, planes->data, &place, setup->data_axes, window, NAN)
                               : WP_NEW(scope, float, n);
    float *variance = NULL, *mask;
    if (!data || (!planes->data && !wp_raw_input_of(planes->instrument)->read(scope, setup, &place, data, &variance)) ||
        !wp_companion_read(scope, &planes->mask, index, window, &mask))
        return false;
    if (mask)
        apply_mask(setup, mask, n, !window || window->count > 1, data);
    model->data = data;
    model->variance = variance;
    return true;
}

static bool read_plane(wp_scope *scope, const wp_planes *planes, size_t index, const wp_window *window,
                       wp_model *model) {
    wp_setup *setup = &planes->job->setup;
    const wp_shape shape = wp_shape_of_axes(&setup->data.shape, setup->data_axes);
    const size_t n = window ? wp_volume(window->frame) : wp_shape_size(&shape);
    float *variance, *guess;
    *model = (wp_model){0};
    if (!read_data(scope, planes, index, window, n, model) ||
        !wp_companion_read(scope, &planes->variance, index, window, &variance) ||
        !wp_companion_read(scope, &planes->guess, index, window, &guess))
        return false;
    model->variance = variance ? variance : model->variance;
    model->guess = guess;
    return set_saturation(setup, n, model);
}

bool wp_plane_model(wp_scope *scope, const wp_planes *planes, size_t index, const wp_window *window, wp_model *model) {
    wp_setup *setup = &planes->job->setup;
    wp_region place = wp_plane_region(&setup->data.shape, setup->data_axes, index);
    if (window)
        place = wp_box_region(&place, setup->data_axes,
                              &(wp_box){.side = {window->frame[0], window->frame[1], window->frame[2]}});
    if (planes->lock)
        pthread_mutex_lock(planes->lock);
    const bool read = read_plane(scope, planes, index, window, model);
    if (planes->lock)
        pthread_mutex_unlock(planes->lock);
    const float *guess = read ? model->guess : NULL;
    if (!read || !planes->instrument->model(scope, setup, &place, model))
        return false;
    for (size_t i = 0, size = guess ? wp_shape_size(&model->view.shape) : 0; i < size; i++)
        if (!isfinite(guess[i]))
            return wp_refuse(scope->error, "--guess holds NaN or infinity; give finite values");
    return true;
}
