/* SIM whose patterns are estimated from each plane's own frames. */
#include "instrument/microscope/illumination/calibration.h"
#include "instrument/microscope/sim/findings.h"
#include "instrument/microscope/sim/model.h"
#include "instrument/microscope/sim/sim.h"
#include "instrument/space.h"
#include "io/axes.h"

/* Of common dyes: the exciting wavelength over the emitted. */
static const double STOKES_RATIO = 0.93;

const wp_option wp_sim_estimation_options[] = {
    {"orientations", WP_OPTION_INTEGER, "N", NULL, "The number of directions of stripes, whose patterns are estimated.",
     1, WP_MAX_ORIENTATIONS, 0},
    {"phases", WP_OPTION_INTEGER, "N", NULL, "Frames per orientation. From 5 on, three beams are recognised too.", 1,
     WP_MAX_FRAMES, 0},
    {"scheme", WP_OPTION_CHOICE, "stripes|four-frame|hexagonal",
     .help = "Stripes if left out; or a uniform frame and three striped ones; or 7 frames with three carriers each."},
    {"frame-order", WP_OPTION_TEXT, "LETTERS",
     .help = "The order of angle, phase, z and time, slowest first. If left out, zap; in a DeltaVision file, azp."},
    {"planes", WP_OPTION_INTEGER, "N", NULL, "Planes per stack, where one axis holds both times and planes.", 1, 1e6,
     0},
    {"mosaic", WP_OPTION_FLAG,
     .help = "The frames are tiles of one picture, with the phases across and the angles down."},
    {"offset", WP_OPTION_NUMBER, "LEVEL", NULL,
     "The camera's offset, to subtract. If left out it is allowed for, and stays in the result.", -1e30, 1e30, 0},
    {"as-recorded", WP_OPTION_FLAG,
     .help = "Leave stray fringes, a drifting background and differences between orientations in the frames."},
    {"calibration", WP_OPTION_TEXT, "FILE", .help = "The calibration.json of an earlier run, in place of a search."},
    {0},
};

typedef struct {
    wp_acquisition acquisition;
    wp_layout space;
    wp_psfs psfs;
    size_t zoom;
    const wp_calibration *calibration; /* or NULL */
} microscope;

static bool check_calibration(const wp_setup *setup, const wp_calibration *c) {
    wp_error *error = setup->scope->error;
    const size_t *sides = setup->data.shape.n + setup->data.shape.rank - 2;
    if ((size_t)c->height != sides[0] || (size_t)c->width != sides[1])
        return wp_refuse(error,
                         "the calibration is for frames of %lldx%lld, and these are %zux%zu; its phases hold only for "
                         "the same crop",
                         c->height, c->width, sides[0], sides[1]);
    return wp_channel_count(setup) == 1 ||
           wp_refuse(error, "each channel has patterns of its own; leave out --calibration, or give one channel");
}

static bool count_frames(wp_setup *setup, microscope *m) {
    const char *path = wp_setting_text(setup->settings, "calibration");
    wp_acquisition *a = &m->acquisition;
    if (!path)
        return wp_acquisition_count(setup, a);
    if (!(m->calibration = wp_calibration_read(setup->scope, path)))
        return false;
    const wp_acquisition stored = *a = m->calibration->acquisition;
    return wp_acquisition_count(setup, a) &&
           ((a->scheme == stored.scheme && a->orientations == stored.orientations && a->phases == stored.phases) ||
            wp_refuse(setup->scope->error,
                      "the calibration is for other frames; leave out --scheme, --orientations and --phases"));
}

static bool locate_frames(wp_setup *setup, bool as_volume, microscope *m) {
    wp_acquisition *a = &m->acquisition;
    if (!wp_acquisition_locate(setup, as_volume, a))
        return false;
    const wp_axes space = 3U << (setup->data.shape.rank - 2) | (a->z_axis < 0 ? 0 : 1U << a->z_axis);
    setup->data_axes = a->frame_axes | space;
    /* Some programs save the frames as channels, or as planes. */
    for (int axis = 0; axis < setup->data.shape.rank; axis++)
        if (wp_has_axis(a->frame_axes & ~space, axis))
            setup->data.axes[axis] = (wp_axis){.kind = WP_AXIS_TIME};
    if (!wp_sampled_space(setup, space, &m->space))
        return false;
    m->space.shape.n[0] = a->z_axis < 0 ? m->space.shape.n[0] : a->planes;
    return true;
}

bool wp_sim_estimated_plan(wp_setup *setup) {
    microscope *m = setup->state = WP_NEW(setup->scope, microscope, 1);
    if (!m || !count_frames(setup, m) || !wp_acquisition_unfold(setup, &m->acquisition) ||
        !locate_frames(setup, true, m))
        return false;
    const wp_acquisition *a = &m->acquisition;
    m->zoom = wp_setting_given(setup->settings, "zoom") ? (size_t)wp_setting_number(setup->settings, "zoom") : 2;
    if (!wp_sim_psfs(setup, &m->space, m->zoom, &m->psfs) ||
        (m->psfs.kernel.shape.rank < m->space.shape.rank && !locate_frames(setup, false, m)))
        return false;
    if (m->calibration && !check_calibration(setup, m->calibration))
        return false;
    const wp_axes dropped = a->frame_axes & ~(a->z_axis < 0 ? 0 : 1U << a->z_axis);
    wp_sim_result(setup, dropped, m->zoom);
    if (a->z_axis >= 0) {
        const int z = a->z_axis - wp_axis_count(dropped & ((1U << a->z_axis) - 1));
        setup->result.shape.n[z] = a->planes;
        setup->result_axes |= 1U << z;
    }
    return true;
}

size_t wp_sim_estimated_plane_of(const wp_setup *setup, size_t section) {
    return ((const microscope *)setup->state)->acquisition.sections[section].plane;
}

typedef struct {
    wp_scope *scope;
    wp_setup *setup;
    size_t channel;
    wp_fringes *fringes;
} plane;

/* The middle beam runs along z, and beats with the side beams at the difference of their frequencies along it. */
static bool modulate(void *context, double frequency) {
    const plane *p = context;
    const microscope *m = p->setup->state;
    wp_optics optics;
    if (!wp_optics_read(p->setup, p->channel, &optics))
        return false;
    const double light = optics.excitation > 0 ? optics.excitation : STOKES_RATIO * optics.emission;
    const double z_step = wp_step_in_metres(&m->space.axes[0]),
                 across = frequency / wp_step_in_metres(&m->space.axes[2]);
    const double whole = optics.immersion / light, along = whole - sqrt(whole * whole - across * across);
    if (!(z_step > 0 && along > 0 && isfinite(along)))
        return wp_refuse(p->scope->error,
                         "the frames show three beams, whose pattern along z follows from the optics; "
                         "give --excitation, --immersion, --pixel and --z-step, and check their values");
    if (optics.excitation == 0)
        wp_note(p->setup,
                "the exciting light was taken as %.0f nm, which sets the pattern along z; --excitation overrides this",
                light * 1e9);
    const wp_kernel *plain = &p->fringes->kernels[0];
    const size_t area = plain->shape.n[1] * plain->shape.n[2];
    float *values = WP_NEW(p->scope, float, plain->shape.n[0] * area);
    for (size_t z = 0; values && z < plain->shape.n[0]; z++)
        for (size_t i = z * area; i < (z + 1) * area; i++)
            values[i] =
                plain->values[i] * (float)cos(2 * M_PI * along * z_step * ((double)z - (double)plain->origin[0]));
    p->fringes->kernels[1] = *plain;
    p->fringes->kernels[1].values = values;
    p->fringes->kernel_count = 2;
    return values != NULL;
}

static bool make_operator(wp_scope *scope, const wp_setup *setup, const wp_illumination *light, wp_fringes *f,
                          wp_model *model) {
    const microscope *m = setup->state;
    const wp_acquisition *a = &m->acquisition;
    double complex *amplitudes = WP_NEW(scope, double complex, a->frames * light->wave_count);
    for (size_t i = 0; amplitudes && i < a->frames * light->wave_count; i++)
        amplitudes[i] =
            light->brightness[i / light->wave_count] * light->contrast[i / light->wave_count][i % light->wave_count];
    f->wave_count = light->wave_count;
    f->waves = light->waves;
    f->brightness = light->brightness;
    f->amplitudes = amplitudes;
    f->frame_count = a->frames;
    f->section_count = a->frames * a->planes;
    f->sections = a->sections;
    return amplitudes && wp_sim_fringe_model(scope, setup, (double)(m->zoom - 1) / 2, f, model);
}

static void set_passband(const wp_illumination *light, size_t zoom, wp_model *model) {
    double finest = 0;
    for (const wp_wave *wave = light->waves; wave < light->waves + light->wave_count; wave++)
        finest = fmax(finest, hypot(wave->k[0], wave->k[1]));
    model->passband.limit = (light->cutoff + finest) / (double)zoom;
    model->passband.noise = light->noise;
}

/* The unknown keeps the offset, as it does in deconv, so the model puts fringes on it. The same go on the data. */
static bool modulate_offset(wp_error *error, const wp_stream *stream, const wp_model *model, const wp_kernel *kernel,
                            double offset, float *correction) {
    const wp_operator *op = model->op;
    const size_t n = wp_shape_size(&model->seen.shape);
    wp_scope local = wp_scope_open(error);
    float *even = wp_array_new(&local, stream, op->columns), *rows = wp_array_new(&local, stream, op->rows);
    float *seen = wp_array_new(&local, stream, n), *work = wp_array_new(&local, stream, op->work);
    const float *lit = NULL;
    if (wp_scope_ok(&local)) {
        double sum = 0;
        for (size_t i = 0, size = wp_shape_size(&kernel->shape); i < size; i++)
            sum += kernel->values[i];
        wp_fill(stream, op->columns, offset / sum, even);
        op->forward(op, stream, even, rows, work);
        stream->backend->crop(stream, &model->row_shape, &model->seen, NULL, rows, seen);
        lit = wp_download(&local, stream, seen, n);
    }
    for (size_t i = 0; lit && i < n; i++)
        correction[i] += lit[i] - (float)offset;
    wp_scope_close(&local);
    return lit != NULL;
}

/* Counts stay counts, and no datum crosses the level of saturation. */
static void apply_correction(const float *correction, size_t n, float saturation, float *data) {
    const float top = nextafterf(saturation, 0);
    for (size_t i = 0; i < n; i++)
        if (data[i] < saturation)
            data[i] = wp_min(wp_max(data[i] + correction[i], data[i] < 0 ? -INFINITY : 0), top);
}

bool wp_sim_estimated_model(wp_scope *scope, wp_setup *setup, const wp_region *place, wp_model *model) {
    const microscope *m = setup->state;
    const size_t n = wp_shape_size(&place->shape), *sides = place->shape.n + place->shape.rank - 2;
    const int channel_axis = wp_channel_axis(&setup->data);
    wp_fringes f = {.zoom = m->zoom, .kernel_count = 1};
    wp_illumination *light =
        m->calibration ? wp_duplicate(scope, &m->calibration->light, sizeof *light) : WP_NEW(scope, wp_illumination, 1);
    float *data = WP_NEW(scope, float, n), *correction = WP_NEW(scope, float, n);
    if (!light || !data || !correction || !wp_sim_kernel(scope, &m->psfs, place, m->zoom, &f.kernels[0], &model->gain))
        return false;
    const float given = (float)wp_setting_number(setup->settings, "offset");
    for (size_t i = 0; i < n; i++)
        data[i] = model->data[i] - given;
    model->data = data;
    model->saturation = (float)model->saturation - given;

    plane context = {scope, setup, channel_axis < 0 ? 0 : place->start[channel_axis], &f};
    const wp_frames frames = {.acquisition = &m->acquisition,
                              .data = data,
                              .correction = correction,
                              .height = sides[0],
                              .width = sides[1],
                              .zoom = m->zoom,
                              .offset_known = wp_setting_given(setup->settings, "offset"),
                              .ideal = strcmp(wp_psf_source(setup), "na") == 0,
                              .as_recorded = wp_setting_given(setup->settings, "as-recorded"),
                              .kernels = f.kernels,
                              .modulate = modulate,
                              .context = &context};
    wp_monitor_update(setup->stream->monitor, "estimating the patterns", 0, -1);
    if (!wp_estimate_illumination(scope, setup->stream, &frames, m->calibration != NULL, light) ||
        !make_operator(scope, setup, light, &f, model))
        return false;
    wp_sim_note_findings(setup, &frames, light);
    set_passband(light, m->zoom, model);
    if (light->offset != 0 &&
        !modulate_offset(scope->error, setup->stream, model, &f.kernels[0], light->offset, correction))
        return false;
    apply_correction(correction, n, (float)model->saturation, data);
    return true;
}
