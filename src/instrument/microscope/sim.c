/* Structured illumination: frame k is the scene times pattern k, blurred and binned. */
#include "instrument/microscope/sim.h"

#include "instrument/microscope/plane_waves.h"
#include "instrument/space.h"
#include "operator/modulation.h"

static const double FAINT_SHARE = 0.005;

static const wp_option options[] = {
    {"patterns", WP_OPTION_ARRAY, "FILE", .help = "The illumination, (frame, y, x) on the unknowns' grid.",
     .repeats = 1},
    {"zoom", WP_OPTION_INTEGER, "Z", NULL,
     "Unknowns per data pixel and axis; 2, unless the patterns' shape implies another.", 1, 16, 0},
    {0},
};

typedef struct {
    wp_psfs psfs;
    wp_shape pattern_shape;
    const float *patterns;
    float brightest;
    size_t zoom;
    wp_fringes fringes; /* if the patterns are plane waves */
} microscope;

/* NaN if there is one. Without their signs, floats are in the order of their bits, and that loop is vectorised. */
static float largest_size(const float *values, size_t count) {
    int32_t most = 0;
    for (size_t i = 0; i < count; i++) {
        const int32_t bits = wp_bits(fabsf(values[i]));
        most = bits > most ? bits : most;
    }
    return wp_from_bits(most);
}

static microscope *read_patterns(wp_setup *setup) {
    wp_error *error = setup->scope->error;
    if (setup->state)
        return setup->state;
    microscope *m = WP_NEW(setup->scope, microscope, 1);
    wp_source *source = m ? wp_open_setting(setup->scope, setup->settings, "patterns", NULL) : NULL;
    if (!source || !(m->patterns = wp_source_read_all(setup->scope, source)))
        return NULL;
    m->pattern_shape = wp_source_layout(source)->shape;
    if (m->pattern_shape.rank != 3)
        wp_refuse(error, "patterns of shape %s are not (frame, y, x); give one pattern per frame",
                  wp_shape_text(&m->pattern_shape).text);
    m->brightest = largest_size(m->patterns, wp_shape_size(&m->pattern_shape));
    if (m->brightest == 0 || !isfinite(m->brightest))
        wp_refuse(error, "the patterns are all zeros, or hold NaN or infinity; check the file");
    return setup->state = wp_scope_ok(setup->scope) ? m : NULL;
}

static bool match_patterns(wp_setup *setup, microscope *m) {
    const wp_shape *shape = &setup->data.shape;
    const size_t *n = m->pattern_shape.n, zoom = (size_t)wp_setting_number(setup->settings, "zoom");
    /* The frames are the last axis before y and x that is as long as the list of patterns. */
    int frames = shape->rank - 3;
    while (frames >= 0 && shape->n[frames] != n[0])
        frames--;
    m->zoom = n[2] / shape->n[shape->rank - 1];
    if (frames < 0 || m->zoom * shape->n[shape->rank - 1] != n[2] || m->zoom * shape->n[shape->rank - 2] != n[1] ||
        (zoom && zoom != m->zoom))
        return wp_refuse(setup->scope->error,
                         "patterns of shape %s don't fit data of shape %s; give one pattern per frame, each covering "
                         "the frame at a whole --zoom",
                         wp_shape_text(&m->pattern_shape).text, wp_shape_text(shape).text);
    setup->data_axes = 1U << frames | 3U << (shape->rank - 2);
    return true;
}

bool wp_sim_psfs(wp_setup *setup, const wp_layout *space, size_t zoom, wp_psfs *psfs) {
    const char *source = wp_psf_source(setup);
    const bool given = source && strcmp(source, "psf") == 0;
    if (!source ||
        !(given ? wp_psfs_read(setup, space->shape.rank, psfs) : wp_psfs_make(setup, source, space, zoom, psfs)))
        return false;
    if (psfs->kernel.shape.rank < 2)
        return wp_refuse(setup->scope->error, "sim needs a 2-D PSF, and this one is 1-D; give it as (y, x)");
    return !given || wp_psfs_align(setup, space, zoom, psfs);
}

void wp_sim_result(wp_setup *setup, wp_axes dropped, size_t zoom) {
    wp_layout *result = &setup->result;
    *result = wp_layout_of_axes(&setup->data, ~dropped);
    result->value_unit = setup->data.value_unit;
    result->format = setup->data.format;
    result->optics = setup->data.optics;
    for (int axis = result->shape.rank - 2; axis < result->shape.rank; axis++) {
        result->shape.n[axis] *= zoom;
        result->axes[axis].step /= (double)zoom;
    }
    setup->result_axes = 3U << (result->shape.rank - 2);
    wp_json_count(setup->geometry, "zoom", zoom);
}

/* At zoom 1 a frame costs no more than a band. Round a ring, it is the patterns that repeat and not the waves. */
static bool recognise_waves(wp_setup *setup, microscope *m) {
    const size_t frames = m->pattern_shape.n[0];
    if (m->zoom == 1 || !wp_setting_is(setup->settings, "boundary", "unknown"))
        return true;
    wp_section *sections = WP_NEW(setup->scope, wp_section, frames);
    for (size_t frame = 0; sections && frame < frames; frame++)
        sections[frame].frame = frame;
    m->fringes = (wp_fringes){
        .zoom = m->zoom, .kernel_count = 1, .frame_count = frames, .section_count = frames, .sections = sections};
    return sections && wp_recognise_waves(setup->scope, &m->pattern_shape, m->patterns, m->brightest, &m->fringes);
}

static bool plan(wp_setup *setup) {
    if (!wp_setting_given(setup->settings, "patterns"))
        return wp_sim_estimated_plan(setup);
    for (const wp_option *option = wp_sim_estimation_options; option->name; option++)
        if (wp_setting_given(setup->settings, option->name))
            return wp_refuse(setup->scope->error, "--%s is for patterns that are estimated; leave out it or --patterns",
                             option->name);
    microscope *m = read_patterns(setup);
    if (!m || !match_patterns(setup, m))
        return false;
    const int frames = wp_first_axis(setup->data_axes);
    /* Some programs save the frames as channels. */
    setup->data.axes[frames].kind = WP_AXIS_TIME;
    wp_layout space;
    if (!wp_sampled_space(setup, wp_last_axes(setup->data_axes, 2), &space))
        return false;
    wp_sim_result(setup, 1U << frames, m->zoom);
    return wp_sim_psfs(setup, &space, m->zoom, &m->psfs) && recognise_waves(setup, m);
}

bool wp_sim_kernel(wp_scope *scope, const wp_psfs *psfs, const wp_region *place, size_t zoom, wp_kernel *kernel,
                   double *gain) {
    wp_kernel psf;
    if (!wp_psf_for_plane(scope, psfs, place, &psf, gain))
        return false;
    *kernel = psf;
    const int y = psf.shape.rank - 2;
    for (int axis = y; axis < psf.shape.rank; axis++) {
        kernel->shape.n[axis] += zoom - 1;
        kernel->origin[axis] += zoom - 1;
    }
    const size_t rows = psf.shape.n[y], columns = psf.shape.n[y + 1], width = kernel->shape.n[y + 1];
    float *values = WP_NEW(scope, float, wp_shape_size(&kernel->shape));
    for (size_t i = 0, size = wp_shape_size(&psf.shape); values && i < size; i++) {
        const size_t line = i / columns + i / columns / rows * (zoom - 1);
        for (size_t j = 0; j < zoom * zoom; j++)
            values[(line + j / zoom) * width + i % columns + j % zoom] += psf.values[i] / (float)(zoom * zoom);
    }
    return (kernel->values = values);
}

/* How many slices across an axis, from one end, hold only a faint share of the kernel. */
static size_t faint_slices(const wp_kernel *kernel, int axis, bool from_end) {
    const size_t n = kernel->shape.n[axis], size = wp_shape_size(&kernel->shape);
    const size_t inner = axis + 1 < kernel->shape.rank ? kernel->shape.n[axis + 1] : 1;
    const size_t most = from_end ? n - 1 - kernel->origin[axis] : kernel->origin[axis];
    double left = 0;
    for (size_t i = 0; i < size; i++)
        left += FAINT_SHARE * fabsf(kernel->values[i]);
    for (size_t count = 0; count < most; count++) {
        for (size_t line = (from_end ? n - 1 - count : count) * inner; line < size; line += n * inner)
            for (size_t i = 0; i < inner; i++)
                left -= fabsf(kernel->values[line + i]);
        if (left < 0)
            return count;
    }
    return most;
}

bool wp_sim_fringe_model(wp_scope *scope, const wp_setup *setup, double origin, wp_fringes *f, wp_model *model) {
    const wp_shape result = wp_shape_of_axes(&setup->result.shape, setup->result_axes);
    /* The grid wraps, so the PSF's faint outskirts at one edge of the frame can fall on the margin of the other. */
    wp_kernel core = f->kernels[0];
    for (int axis = core.shape.rank - 2; axis < core.shape.rank; axis++) {
        const size_t before = faint_slices(f->kernels, axis, false);
        core.origin[axis] -= before;
        core.shape.n[axis] -= before + faint_slices(f->kernels, axis, true);
    }
    if (!wp_model_frame(scope, setup, &result, &core, f->zoom, model))
        return false;
    f->grid = model->grid;
    f->edge = model->edge;
    f->first_plane = result.rank == 3 ? model->view.start[0] : 0;
    model->row_shape = wp_shape_of_axes(&setup->data.shape, setup->data_axes);
    model->seen = (wp_region){.shape = model->row_shape};
    const int y = model->row_shape.rank - 2;
    for (int axis = 0; axis < 2; axis++) {
        const size_t start = model->view.start[result.rank - 2 + axis];
        f->origin[axis] = (double)start + origin;
        model->seen.start[y + axis] = start / f->zoom;
    }
    return (model->op = wp_fringes_new(scope, setup->stream, f, model->row_shape.n + y));
}

float *wp_sim_widefield(wp_scope *scope, const wp_setup *setup, const float *data) {
    const wp_shape frames = wp_shape_of_axes(&setup->data.shape, setup->data_axes);
    const wp_shape result = wp_shape_of_axes(&setup->result.shape, setup->result_axes);
    const size_t area = frames.n[frames.rank - 2] * frames.n[frames.rank - 1], sections = wp_shape_size(&frames) / area;
    const size_t planes = result.rank == 3 ? result.n[0] : 1;
    float *mean = WP_NEW(scope, float, planes *area);
    for (size_t section = 0; mean && section < sections; section++) {
        float *plane = mean + (planes > 1 ? wp_sim_estimated_plane_of(setup, section) * area : 0);
        for (size_t i = 0; i < area; i++)
            plane[i] += data[section * area + i] * (float)planes / (float)sections;
    }
    return mean;
}

/* Past the frame each pattern keeps its value at the edge. */
static const float *extend_patterns(wp_scope *scope, const wp_stream *stream, const microscope *m,
                                    const wp_model *model) {
    const size_t frames = m->pattern_shape.n[0], size = wp_shape_size(&model->grid);
    wp_scope local = wp_scope_open(scope->error);
    float *host = WP_NEW(&local, float, size), *patterns = wp_array_new(scope, stream, frames * size);
    for (size_t frame = 0; frame < frames && wp_scope_ok(scope); frame++) {
        float *pattern = patterns + frame * size;
        wp_embed(&model->grid, &model->view, m->patterns + frame * wp_shape_size(&model->view.shape), true, host);
        stream->backend->upload(stream, pattern, host, size * sizeof *host);
        wp_scale(stream, size, 1 / (double)m->brightest, pattern, pattern);
    }
    wp_scope_close(&local);
    return wp_scope_ok(scope) ? patterns : NULL;
}

static bool model_plane(wp_scope *scope, wp_setup *setup, const wp_region *place, wp_model *model) {
    if (!wp_setting_given(setup->settings, "patterns"))
        return wp_sim_estimated_model(scope, setup, place, model);
    const microscope *m = setup->state;
    const wp_shape result = wp_shape_of_axes(&setup->result.shape, setup->result_axes);
    const size_t frames = m->pattern_shape.n[0], zoom = m->zoom;
    wp_kernel kernel;
    if (!wp_sim_kernel(scope, &m->psfs, place, zoom, &kernel, &model->gain))
        return false;
    model->gain *= m->brightest;
    if (m->fringes.wave_count > 0) {
        wp_fringes fringes = m->fringes;
        fringes.kernels[0] = kernel;
        return wp_sim_fringe_model(scope, setup, 0, &fringes, model);
    }
    if (!wp_model_frame(scope, setup, &result, &kernel, zoom, model))
        return false;
    model->row_shape = (wp_shape){3, {frames, model->grid.n[0] / zoom, model->grid.n[1] / zoom}};
    model->seen = (wp_region){{0, model->view.start[0] / zoom, model->view.start[1] / zoom},
                              wp_shape_of_axes(&setup->data.shape, setup->data_axes)};
    const float *patterns = extend_patterns(scope, setup->stream, m, model);
    const wp_modulation modulation = {model->fft, model->edge, &kernel, patterns, frames, zoom};
    return (model->op = wp_modulation_new(scope, setup->stream, &modulation));
}

static bool observe(wp_setup *setup) {
    const microscope *m = read_patterns(setup);
    if (!m)
        return false;
    const wp_layout scene = setup->data;
    const size_t *n = m->pattern_shape.n, zoom = wp_max_size((size_t)wp_setting_number(setup->settings, "zoom"), 1);
    if (scene.shape.rank != 2 || scene.shape.n[0] != n[1] || scene.shape.n[1] != n[2] || n[1] % zoom || n[2] % zoom)
        return wp_refuse(setup->scope->error,
                         "a scene of shape %s does not fit patterns of shape %s at zoom %zu; give "
                         "both on one 2-D grid, whose sides the zoom divides",
                         wp_shape_text(&scene.shape).text, wp_shape_text(&m->pattern_shape).text, zoom);
    setup->data = (wp_layout){.shape = {3, {n[0], n[1] / zoom, n[2] / zoom}},
                              .axes = {{0}, scene.axes[0], scene.axes[1]},
                              .value_unit = scene.value_unit,
                              .format = scene.format};
    setup->data.axes[1].step *= (double)zoom;
    setup->data.axes[2].step *= (double)zoom;
    return true;
}

const wp_instrument wp_sim = {{"sim", "Reconstruct structured-illumination frames.",
                               "wellposed sim raw.dv --orientations 3 --phases 3 --na 1.49 --wavelength 525nm -o sim\n"
                               "wellposed sim frames.tif --patterns patterns.tif --psf psf.tif -o sim\n"},
                              {wp_psf_options, wp_optics_options, options, wp_sim_estimation_options},
                              "patterns",
                              plan,
                              model_plane,
                              observe};
