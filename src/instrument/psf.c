#include "instrument/psf.h"

#include "instrument/space.h"

const wp_option wp_psf_options[] = {
    {"psf", WP_OPTION_ARRAY, "FILE",
     .help = "The point-spread function or impulse response. Repeat it, or give it channels, for one per channel.",
     .repeats = 1},
    {"psf-origin", WP_OPTION_TEXT, "INDEX[,...]",
     .help = "The PSF's index of zero lag on each axis, n // 2 if left out; 0 for a causal response."},
    {"keep-gain", WP_OPTION_FLAG, .help = "Don't scale the PSF to sum 1."},
    {"keep-psf-step", WP_OPTION_FLAG,
     .help = "Don't resample a PSF whose file gives another pixel size than the data's."},
    {"boundary", WP_OPTION_CHOICE, "unknown|periodic|zero", "unknown",
     .help = "What lies past the frame: more scene, the scene again, or nothing."},
    {0},
};

/* A table beside an image is a small picture, unless it is two columns of which the first only rises. */
static wp_source *open_psf(wp_setup *setup, int most_rank) {
    if (most_rank == 1)
        return wp_open_setting(setup->scope, setup->settings, "psf", NULL);
    wp_source *source = wp_open_setting(setup->scope, setup->settings, "psf", &(wp_table_options){.no_axis = true});
    const wp_shape *shape = source ? &wp_source_layout(source)->shape : NULL;
    const float *values = shape && shape->rank == 2 && shape->n[0] > 2 && shape->n[1] == 2
                              ? wp_source_read_all(setup->scope, source)
                              : NULL;
    bool rising = values != NULL;
    for (size_t row = 1; rising && row < shape->n[0]; row++)
        rising = values[2 * row] > values[2 * row - 2];
    return rising ? wp_open_setting(setup->scope, setup->settings, "psf", NULL) : source;
}

static int channel_axis(const wp_setup *setup, const wp_layout *psf) {
    const int own = wp_channel_axis(psf), of_data = wp_channel_axis(&setup->data);
    if (own >= 0 || of_data < 0)
        return own;
    if (wp_setting_count(setup->settings, "psf") > 1)
        return 0;
    /* With one axis more than the data have in space, and laid out like them, it has their channels. */
    const wp_axes space = wp_spatial_axes(&setup->data, 1);
    if (psf->shape.rank != wp_axis_count(space) + 1)
        return -1;
    const int axis = wp_axis_count(space & ((1U << of_data) - 1));
    return psf->shape.n[axis] == setup->data.shape.n[of_data] ? axis : -1;
}

static bool match_channels(wp_setup *setup, wp_psfs *psfs) {
    const size_t size = wp_shape_size(&psfs->kernel.shape);
    const int axis = wp_channel_axis(&setup->data);
    const size_t channels = axis < 0 ? 1 : setup->data.shape.n[axis];
    /* A grey kernel is often saved as a colour picture. */
    if (memcmp(psfs->kernel.values, psfs->kernel.values + size, (psfs->count - 1) * size * sizeof(float)) == 0)
        psfs->count = 1;
    return psfs->count == 1 || psfs->count == channels ||
           wp_refuse(setup->scope->error,
                     "the PSF has %zu channels or columns and the data %zu; give one PSF or one per channel, name the "
                     "data's axes with --axes, or use --response for a frequency response",
                     psfs->count, channels);
}

bool wp_psfs_read(wp_setup *setup, int most_rank, wp_psfs *psfs) {
    wp_error *error = setup->scope->error;
    if (!wp_setting_given(setup->settings, "psf"))
        return wp_refuse(error, "%s needs the blur; give --psf FILE", setup->settings->command);
    wp_source *source = open_psf(setup, most_rank);
    if (!source)
        return false;
    const wp_layout *layout = wp_source_layout(source);
    const int channel = channel_axis(setup, layout);
    *psfs = (wp_psfs){channel < 0 ? 1 : layout->shape.n[channel],
                      .keep_gain = wp_setting_given(setup->settings, "keep-gain")};
    wp_shape *shape = &psfs->kernel.shape;
    int surplus = layout->shape.rank - (channel >= 0) - most_rank;
    for (int axis = 0; axis < layout->shape.rank; axis++) {
        if (axis == channel || (layout->shape.n[axis] == 1 && surplus-- > 0))
            continue;
        if (shape->rank == most_rank)
            return wp_refuse(error,
                             "a PSF of shape %s has more axes than data of shape %s have in space (at most 3); "
                             "give the PSF of one plane, or name the data's axes with --axes",
                             wp_shape_text(&layout->shape).text, wp_shape_text(&setup->data.shape).text);
        psfs->axes[shape->rank] = layout->axes[axis];
        shape->n[shape->rank++] = layout->shape.n[axis];
    }
    if (shape->rank == 0)
        *shape = (wp_shape){1, {1}};
    const size_t size = wp_shape_size(shape);
    float *values = WP_NEW(setup->scope, float, psfs->count *size);
    const wp_axes own = wp_all_axes(&layout->shape) & ~(channel < 0 ? 0 : 1U << channel);
    for (size_t i = 0; values && i < psfs->count; i++) {
        const wp_region region = wp_plane_region(&layout->shape, own, i);
        if (!wp_source_read(source, &region, values + i * size))
            return false;
    }
    for (size_t i = 0; values && i < psfs->count * size; i++)
        if (!isfinite(values[i]))
            return wp_refuse(error, "the PSF holds NaN or infinity; give finite values, with 0 where it is empty");
    psfs->kernel.values = values;
    return values && match_channels(setup, psfs);
}

static bool set_origin(wp_setup *setup, wp_psfs *psfs) {
    wp_kernel *kernel = &psfs->kernel;
    double given[3];
    size_t count;
    if (!wp_setting_numbers(setup->scope->error, setup->settings, "psf-origin", given, 3, &count))
        return false;
    for (int axis = 0; axis < kernel->shape.rank; axis++) {
        const size_t middle = kernel->shape.n[axis] / 2;
        const double origin = count == 0 ? (double)middle : given[(size_t)axis < count ? axis : 0];
        if ((count > 1 && count != (size_t)kernel->shape.rank) || origin < 0 || origin != floor(origin) ||
            origin >= (double)kernel->shape.n[axis])
            return wp_refuse(setup->scope->error,
                             "--psf-origin %s is not an index into a PSF of shape %s; count from 0",
                             wp_setting_text(setup->settings, "psf-origin"), wp_shape_text(&kernel->shape).text);
        kernel->origin[axis] = (size_t)origin;
    }
    return count > 0 || wp_psfs_centre_if_wrapped(setup, psfs);
}

bool wp_psfs_align(wp_setup *setup, wp_axes axes, size_t zoom, wp_psfs *psfs) {
    if (!set_origin(setup, psfs))
        return false;
    for (int axis = 0, own = 0; axes >> axis && !wp_setting_given(setup->settings, "keep-psf-step"); axis++) {
        if (!(axes >> axis & 1))
            continue;
        wp_axis grid = setup->data.axes[axis];
        const wp_axis *sampled = &psfs->axes[own++];
        grid.step /= (double)zoom;
        const double ratio = wp_step_ratio(sampled, &grid);
        if (!(sampled->unit && grid.unit) && sampled->step > 0 && grid.step > 0 && sampled->step != 1 &&
            grid.step != 1 && fabs(sampled->step / grid.step - 1) > 0.01)
            return wp_refuse(setup->scope->error,
                             "the PSF's step is %g and the data's %g, with no units to compare them by; put the units "
                             "in both headers, as in 'time (ms)', to have it resampled, or give --keep-psf-step",
                             sampled->step, grid.step);
        if (fabs(ratio - 1) <= 0.01 || psfs->kernel.shape.n[own - 1] == 1)
            continue;
        if (ratio > 16 || ratio * (double)psfs->kernel.shape.n[own - 1] < 2)
            return wp_refuse(setup->scope->error,
                             "the PSF's step (%g %s) is far from the data's (%g %s); mend the files, or give "
                             "--keep-psf-step if they are really the same",
                             sampled->step, sampled->unit, grid.step, grid.unit);
        wp_note(setup, "the PSF was resampled from steps of %g %s to %g %s", sampled->step, sampled->unit, grid.step,
                grid.unit);
        if (!wp_psfs_resample(setup->scope, psfs, own - 1, ratio))
            return false;
    }
    return true;
}

/* The box that leaves out only what float32 could not tell from nothing, and keeps the origin. */
static bool find_support(wp_scope *scope, const wp_kernel *kernel, double mass, wp_region *box) {
    const size_t size = wp_shape_size(&kernel->shape);
    *box = (wp_region){.shape = kernel->shape};
    for (size_t axis = (size_t)kernel->shape.rank, stride = 1; axis-- > 0; stride *= kernel->shape.n[axis]) {
        size_t first = 0, end = kernel->shape.n[axis];
        double *profile = WP_NEW(scope, double, end);
        if (!profile)
            return false;
        for (size_t i = 0; i < size; i++)
            profile[i / stride % end] += fabsf(kernel->values[i]);
        for (double lost = profile[0]; first < kernel->origin[axis] && lost < 3e-8 * mass; lost += profile[first])
            first++;
        for (double lost = profile[end - 1]; end - 1 > kernel->origin[axis] && lost < 3e-8 * mass;
             lost += profile[end - 1])
            end--;
        box->start[axis] = first;
        box->shape.n[axis] = end - first;
    }
    return true;
}

bool wp_psf_for_plane(wp_scope *scope, const wp_setup *setup, const wp_psfs *psfs, const wp_region *place,
                      wp_kernel *kernel, double *gain) {
    const size_t size = wp_shape_size(&psfs->kernel.shape);
    wp_kernel whole = psfs->kernel;
    whole.values += psfs->count > 1 ? place->start[wp_channel_axis(&setup->data)] * size : 0;
    double sum = 0, mass = 0;
    for (size_t i = 0; i < size; i++) {
        sum += whole.values[i];
        mass += fabsf(whole.values[i]);
    }
    if (mass == 0)
        return wp_refuse(scope->error, "the PSF is all zeros; check the file");
    if (!psfs->keep_gain && fabs(sum) < 1e-4 * mass)
        return wp_refuse(scope->error, "the PSF sums to about 0, so it can't be scaled to sum 1; give --keep-gain");
    *gain = psfs->keep_gain ? mass : mass / sum;
    wp_region box;
    float *values = find_support(scope, &whole, mass, &box) ? WP_NEW(scope, float, wp_shape_size(&box.shape)) : NULL;
    if (!values)
        return false;
    const wp_stream host = {wp_cpu_backend(0), 1, NULL};
    host.backend->crop(&host, &whole.shape, &box, NULL, whole.values, values);
    for (size_t i = 0, kept = wp_shape_size(&box.shape); i < kept; i++)
        values[i] = (float)(values[i] / copysign(mass, *gain));
    *gain = fabs(*gain);
    *kernel = (wp_kernel){box.shape, .values = values};
    for (int axis = 0; axis < box.shape.rank; axis++)
        kernel->origin[axis] = whole.origin[axis] - box.start[axis];
    return true;
}

bool wp_model_frame(wp_scope *scope, const wp_setup *setup, const wp_shape *result, const wp_kernel *kernel,
                    size_t zoom, wp_model *model) {
    wp_shape grid = *result;
    wp_region view = {.shape = *result};
    for (int axis = 0; axis < grid.rank && wp_setting_is(setup->settings, "boundary", "unknown"); axis++) {
        const size_t n = result->n[axis], reach = kernel->shape.n[axis] - 1;
        /* The priors wrap, so a gap that no datum sees keeps the frame's two ends from pulling at each other. */
        const size_t gap = n + reach == 1 ? 0 : grid.rank == 1 ? 16 + n / 16 : 2;
        view.start[axis] = wp_round_up(reach - kernel->origin[axis], zoom);
        const size_t least = view.start[axis] + n + kernel->origin[axis] + gap;
        grid.n[axis] = zoom * setup->stream->backend->fft->good_size((least + zoom - 1) / zoom, axis == grid.rank - 1);
    }
    if (!wp_model_set_grid(scope, setup->stream, model, &grid))
        return false;
    model->edge = wp_setting_is(setup->settings, "boundary", "zero") ? WP_EDGE_ZERO : WP_EDGE_WRAP;
    model->view = model->seen = view;
    return true;
}
