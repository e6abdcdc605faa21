/* SIM whose patterns come from a file. */
#include "backend/fringes.h"
#include "instrument/microscope/sim/model.h"
#include "instrument/microscope/sim/plane_waves.h"
#include "instrument/microscope/sim/sim.h"
#include "instrument/space.h"
#include "operator/modulation.h"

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
    if (!source)
        return NULL;
    m->pattern_shape = wp_source_layout(source)->shape;
    m->patterns = wp_source_in_place(source, &(wp_region){.shape = m->pattern_shape});
    if (!m->patterns && !(m->patterns = wp_source_read_all(setup->scope, source)))
        return NULL;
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

/* At zoom 1 a frame costs no more than a band. Round a ring, it is the patterns that repeat and not the waves. */
static bool recognise_waves(wp_setup *setup, microscope *m) {
    const size_t frames = m->pattern_shape.n[0];
    if (m->zoom == 1 || m->zoom * m->zoom > WP_MOST_SLOTS || !wp_setting_is(setup->settings, "boundary", "unknown"))
        return true;
    wp_section *sections = WP_NEW(setup->scope, wp_section, frames);
    for (size_t frame = 0; sections && frame < frames; frame++)
        sections[frame].frame = frame;
    m->fringes = (wp_fringes){
        .zoom = m->zoom, .kernel_count = 1, .frame_count = frames, .section_count = frames, .sections = sections};
    return sections && wp_recognise_waves(setup->scope, &m->pattern_shape, m->patterns, m->brightest, &m->fringes);
}

bool wp_sim_given_plan(wp_setup *setup) {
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

bool wp_sim_given_model(wp_scope *scope, wp_setup *setup, const wp_region *place, wp_model *model) {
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

bool wp_sim_given_observe(wp_setup *setup) {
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
