/* X-ray tomography: each row of the detector gives a sinogram, and each sinogram a slice. */
#include "instrument/ct/ct.h"

#include "instrument/ct/offsets.h"
#include "instrument/ct/scan.h"

static const wp_option geometry_options[] = {
    {"angles", WP_OPTION_ARRAY, "FILE|FIRST:END",
     .help = "In degrees, unless the scan holds them. 0:180 leaves out the end, and 0:180:inclusive has it."},
    {"angle-unit", WP_OPTION_CHOICE, "degrees|radians", .help = "Of the angles, if not degrees or the file's own."},
    {"centre", WP_OPTION_NUMBER, "C", NULL, "The detector index of the rotation axis. Found if left out.", -1e6, 1e6,
     0},
    {"fan", WP_OPTION_TEXT, "TO_AXIS,TO_DETECTOR", .help = "The source's two distances. A parallel beam if left out."},
    {"pixel", WP_OPTION_TEXT, "PITCH",
     .help = "The detector's pitch; 1 if left out. --voxel and --fan share its unit, and the result is per that unit."},
    {"voxel", WP_OPTION_NUMBER, "WIDTH", NULL, "The pitch as seen at the axis if left out.", 1e-15, 1e15, 0},
    {0},
};

static const wp_option scan_options[] = {
    {"size", WP_OPTION_INTEGER, "N", NULL, "Voxels along a side of the slice. The detector's field if left out.", 1,
     1e9, 0},
    {"margin", WP_OPTION_INTEGER, "N", NULL,
     "Voxels that are solved beyond each side and not shown. As many as the sample needs if left out.", 0, 1e5, 0},
    {"rows", WP_OPTION_TEXT, "ROW|FIRST:END", .help = "The detector's rows to solve, from 0. All if left out."},
    {"input", WP_OPTION_CHOICE, "auto|integrals|counts", "auto",
     .help = "What the data are. auto takes them as counts if there are flats or --air-cells."},
    {"flats", WP_OPTION_ARRAY, "FILE", .help = "Frames of the open beam.", .repeats = 1},
    {"darks", WP_OPTION_ARRAY, "FILE", .help = "Frames without the beam.", .repeats = 1},
    {"air-cells", WP_OPTION_TEXT, "FIRST:END",
     .help = "Detector cells that the sample never covers. Each view's counts are divided by theirs."},
    {"rings", WP_OPTION_CHOICE, "auto|remove|keep", "auto",
     .help = "Whether to correct each cell's offset, and leave out faulty cells. auto does so for counts."},
    {"response", WP_OPTION_TEXT, "auto|fit|none|AIR,HARDENING", "auto",
     .help = "The air offset and beam hardening. auto fits them for the methods that have a prior."},
    {0},
};

static const wp_option simulation_options[] = {
    {"views", WP_OPTION_INTEGER, "N", NULL, "In a simulated scan's range of angles; 180 if left out.", 1, 1e6, 0},
    {"cells", WP_OPTION_INTEGER, "N", NULL, "Of a simulated scan's detector. Enough to span the scene if left out.", 2,
     1e6, 0},
    {0},
};

/* Beyond this ratio of a voxel's width to a cell's, either way, a unit is surely wrong. */
static const double MOST_RATIO = 32;

typedef struct {
    wp_scan scan; /* empty in a simulation */
    wp_tomograph tomograph;
    size_t first_row, size;
    double voxel;
    bool surveyed;
    wp_response response;
} scanner;

static bool read_lengths(wp_setup *setup, scanner *s) {
    const wp_settings *settings = setup->settings;
    wp_error *error = setup->scope->error;
    const char *pitch = wp_setting_text(settings, "pixel");
    double pixel = 1, fan[2] = {1, 1};
    size_t distances;
    if (pitch && !(wp_parse_number(pitch, &pixel) && pixel > 0))
        return wp_refuse(error, "--pixel can't be '%s'; give a positive number, in the unit that the result is to have",
                         pitch);
    if (!wp_setting_numbers(error, settings, "fan", fan, 2, &distances))
        return false;
    if (distances == 1 || !(fan[0] > 0 && fan[1] >= fan[0]))
        return wp_refuse(
            error, "--fan can't be '%s'; give the source's distance to the axis, then the longer one to the detector",
            wp_setting_text(settings, "fan"));
    const double at_axis = pixel * fan[0] / fan[1];
    s->voxel = wp_setting_given(settings, "voxel") ? wp_setting_number(settings, "voxel") : at_axis;
    wp_beam *beam = &s->tomograph.beam;
    beam->pitch = at_axis / s->voxel;
    beam->source = distances ? fan[0] / s->voxel : INFINITY;
    return fabs(log(beam->pitch)) <= log(MOST_RATIO) ||
           wp_refuse(error,
                     "a voxel is %g wide, and a detector pixel %g at the axis; give --pixel and --voxel in one unit",
                     s->voxel, at_axis);
}

static bool set_views(wp_setup *setup, scanner *s, size_t views) {
    const wp_frames *frames = &s->scan.views;
    const bool keyed = frames->frames && !wp_setting_given(setup->settings, "angles");
    /* NXtomo has an angle for each flat and dark too. */
    size_t count = keyed ? wp_source_layout(frames->source)->shape.n[0] : views;
    double *angles = wp_read_angles(setup, s->scan.stored_angles, &count);
    views = keyed ? views : count;
    for (size_t i = 0; angles && keyed && i < views; i++)
        angles[i] = angles[frames->frames[i]];
    s->tomograph.beam.views = views;
    s->tomograph.beam.angles = angles;
    return angles && wp_orbit_init(setup->scope, &s->tomograph.orbit, angles, views);
}

static bool open_scan(wp_setup *setup) {
    scanner *s = setup->state = WP_NEW(setup->scope, scanner, 1);
    if (!s || !wp_scan_open(setup, &s->scan) || !set_views(setup, s, s->scan.views.count) || !read_lengths(setup, s))
        return false;
    size_t rows[2] = {0, s->scan.rows};
    if (!wp_setting_range(setup, "rows", s->scan.rows, rows))
        return false;
    s->first_row = rows[0];
    s->size = (size_t)wp_setting_number(setup->settings, "size");
    setup->data.shape.n[1] = s->scan.stacked ? rows[1] - rows[0] : s->scan.cells;
    setup->data.value_unit = NULL;
    return true;
}

static bool observe(wp_setup *setup) {
    scanner *s = setup->state = WP_NEW(setup->scope, scanner, 1);
    const wp_shape scene = setup->data.shape;
    if (scene.rank < 2 || scene.rank > 3 || scene.n[scene.rank - 1] != scene.n[scene.rank - 2])
        return wp_refuse(setup->scope->error, "a scene of shape %s can't be scanned; give square slices",
                         wp_shape_text(&scene).text);
    if (!s || !set_views(setup, s, (size_t)wp_setting_number(setup->settings, "views")) || !read_lengths(setup, s))
        return false;
    const wp_beam *beam = &s->tomograph.beam;
    s->size = scene.n[scene.rank - 1];
    const double side = (double)s->size, sine = fmin(side / 2 / beam->source, WP_MOST_REACH);
    const size_t cells = wp_setting_given(setup->settings, "cells")
                             ? (size_t)wp_setting_number(setup->settings, "cells")
                             : (size_t)ceil(side / sqrt(1 - sine * sine) / beam->pitch - 1e-6);
    setup->data = (wp_layout){{scene.rank, {beam->views, scene.n[0]}}, .format = setup->data.format};
    setup->data.shape.n[scene.rank - 1] = cells;
    return true;
}

/* With an offset axis, a full turn sees as far as the detector's wider side. */
static size_t field_size(const wp_tomograph *t) {
    const wp_beam *beam = &t->beam;
    const double cells = (double)beam->cells, shift = fabs(beam->centre - (cells - 1) / 2);
    const double span = !wp_orbit_is_full(&t->orbit) || shift < cells / 10 ? cells : cells + 2 * shift;
    return (size_t)fmax(fmin(round(span * beam->pitch), 1.8 * wp_beam_room(beam)), 1);
}

static bool read_plane(wp_scope *scope, wp_setup *setup, const wp_region *place, float *data, float **variance) {
    const scanner *s = setup->state;
    *variance = s->scan.counts ? WP_NEW(scope, float, wp_shape_size(&place->shape)) : NULL;
    return wp_scope_ok(scope) &&
           wp_scan_read(setup, &s->scan, s->first_row + (s->scan.stacked ? place->start[1] : 0), data, *variance);
}

static bool removes_stripes(const wp_setup *setup, const scanner *s) {
    return wp_setting_is(setup->settings, "rings", "remove") ||
           (s->scan.counts && !wp_setting_is(setup->settings, "rings", "keep"));
}

/* The sinogram without its stripes, if those are to go. `centre` may be NaN. */
static const float *mended(wp_scope *scope, const wp_setup *setup, const scanner *s, const float *y, double centre,
                           wp_stripes *found) {
    const size_t views = s->scan.views.count, cells = s->scan.cells;
    *found = (wp_stripes){0};
    if (!removes_stripes(setup, s))
        return y;
    float *copy = wp_duplicate(scope, y, views * cells * sizeof *y);
    if (!copy || !wp_remove_stripes(scope, copy, views, cells, centre, found))
        return NULL;
    if (!s->surveyed)
        json_object_set_new(setup->geometry, "rings",
                            json_pack("{sfsI}", "offset", found->offset, "faulty_cells", (json_int_t)found->faulty));
    return copy;
}

/* At least `reach` voxels each way from the axis, short of the source. */
static bool set_grid(wp_setup *setup, const scanner *s, double reach, wp_beam *beam, size_t *margin) {
    const double room = wp_beam_room(beam), half = (double)s->size / 2;
    if (half > room)
        return wp_refuse(setup->scope->error,
                         "a slice %g wide would reach the source, which is %g from the axis; give --fan, --pixel and "
                         "--voxel in one unit, or a smaller --size",
                         (double)s->size * s->voxel, beam->source * s->voxel);
    *margin = (size_t)fmax(fmin(ceil(reach - half), floor(room - half)), 0);
    beam->size = s->size + 2 * *margin;
    const size_t fast = setup->stream->backend->fft->good_size(beam->size, true);
    if (s->scan.views.source && !wp_setting_given(setup->settings, "margin") && (double)fast / 2 + 1 < room) {
        *margin += (fast - beam->size) / 2;
        beam->size = fast;
    }
    beam->middle = (double)*margin + half - 0.5;
    return true;
}

static bool is_fbp(const wp_setup *setup) {
    return wp_setting_is(setup->settings, "method", "fbp");
}

static bool fit_grid(wp_setup *setup, const scanner *s, const float *y, wp_beam *beam, size_t *margin) {
    double reach = (double)s->size / 2 + wp_setting_number(setup->settings, "margin");
    /* Filtered back-projection finds each voxel on its own. */
    if (y && !wp_setting_given(setup->settings, "margin") && !is_fbp(setup)) {
        wp_shadow shadow;
        if (!wp_find_shadow(setup->scope->error, y, beam->views, beam->cells, &shadow))
            return false;
        reach = wp_sample_reach(beam, &s->tomograph.orbit, &shadow, y);
        if (reach > (double)s->size / 2 + 1) {
            wp_note(setup, "the sample is wider than the slice, so a margin is solved too; --margin sets its width");
            reach *= 1.03;
        }
    }
    return set_grid(setup, s, reach, beam, margin);
}

/* In counts the air is the brightest; in line integrals it is the darkest. */
static bool check_integrals(wp_setup *setup, const scanner *s, const wp_shadow *shadow) {
    const double bright = fmax(shadow->ends[0], shadow->ends[1]);
    return !(shadow->peak > 0) || s->scan.counts || wp_setting_is(setup->settings, "input", "integrals") ||
           shadow->sees_air || bright < 0.8 * shadow->peak || shadow->middle >= 0.97 * bright ||
           wp_refuse(setup->scope->error,
                     "the data are brightest beside the sample, as counts are and line integrals are not; give --flats "
                     "or --air-cells FIRST:END, or insist with --input integrals");
}

/* One row speaks for the scan: the middle one of those that are solved. */
static bool survey(wp_scope *scope, wp_setup *setup, scanner *s, const float *y) {
    wp_beam *beam = &s->tomograph.beam;
    const size_t rows = s->scan.stacked ? setup->data.shape.n[1] : 1;
    if (!y || rows > 1) {
        float *middle = WP_NEW(scope, float, beam->views * beam->cells);
        if (!middle || !wp_scan_read(setup, &s->scan, s->first_row + rows / 2, middle, NULL))
            return false;
        y = middle;
    }
    wp_shadow shadow;
    const bool centred = wp_setting_given(setup->settings, "centre");
    y = mended(scope, setup, s, y, centred ? beam->centre : NAN, &(wp_stripes){0});
    if (!y || !wp_find_shadow(scope->error, y, beam->views, beam->cells, &shadow))
        return false;
    if (!(shadow.peak > shadow.air) && !centred)
        return wp_refuse(scope->error, "the middle row is blank or all NaN, so it shows no axis; check the data, or "
                                       "give --centre or other --rows");
    s->surveyed = check_integrals(setup, s, &shadow) &&
                  (centred || wp_find_axis(setup, beam, &s->tomograph.orbit, &shadow, y)) &&
                  wp_find_response(setup, beam, &s->tomograph.orbit, &shadow, y, &s->response);
    return s->surveyed;
}

static bool plan(wp_setup *setup) {
    scanner *s = setup->state;
    wp_beam *beam = &s->tomograph.beam;
    const int rank = setup->data.shape.rank;
    const bool centred = wp_setting_given(setup->settings, "centre");
    beam->cells = setup->data.shape.n[rank - 1];
    beam->centre = centred ? wp_setting_number(setup->settings, "centre") : ((double)beam->cells - 1) / 2;
    if (beam->centre < -0.5 || beam->centre > (double)beam->cells - 0.5)
        return wp_refuse(setup->scope->error, "--centre %g is off the detector; give an index from 0 to %zu",
                         beam->centre, beam->cells - 1);
    /* A full turn's field depends on the axis. Other scans wait for their mask. */
    if (!s->size && !centred && wp_orbit_is_full(&s->tomograph.orbit) && !wp_setting_given(setup->settings, "mask")) {
        wp_scope local = wp_scope_open(setup->scope->error);
        survey(&local, setup, s, NULL);
        wp_scope_close(&local);
    }
    s->size = s->size ? s->size : field_size(&s->tomograph);
    setup->data_axes = 1U | 1U << (rank - 1);
    setup->result_axes = 3U << (rank - 2);
    setup->result = (wp_layout){{rank, {setup->data.shape.n[1]}}, .format = setup->data.format};
    const bool sized = wp_setting_given(setup->settings, "pixel") || wp_setting_given(setup->settings, "voxel");
    for (int axis = rank - 2; axis < rank; axis++) {
        setup->result.shape.n[axis] = s->size;
        setup->result.axes[axis] = (wp_axis){WP_AXIS_SPACE, .step = sized ? s->voxel : 0};
    }
    setup->result.axes[0].kind = WP_AXIS_SPACE;
    wp_json_number(setup->geometry, "voxel", s->voxel);
    return wp_scope_ok(setup->scope);
}

/* Counts and a saturated level would not survive the change that this makes to the data. */
static bool solves_offsets(const wp_setup *setup, const wp_stripes *stripes, const wp_model *model) {
    return stripes->offsets && setup->has_priors && !isfinite(model->saturation) &&
           strncmp(wp_setting_text(setup->settings, "noise"), "poisson", strlen("poisson")) != 0;
}

static bool correct(wp_scope *scope, wp_setup *setup, const wp_stripes *stripes, wp_model *model) {
    const scanner *s = setup->state;
    const bool solved = solves_offsets(setup, stripes, model);
    const float *spreads = solved ? wp_restore_stripes(scope, stripes, model) : NULL;
    if (stripes->offsets)
        json_object_set_new(json_object_get(setup->geometry, "rings"), "solved_with_image", json_boolean(solved));
    return wp_scope_ok(scope) && wp_undo_response(scope, &s->response, model) &&
           (!solved || wp_integrate_offsets(scope, setup->stream, spreads, model));
}

static bool model_slice(wp_scope *scope, wp_setup *setup, const wp_region *place, wp_model *model) {
    scanner *s = setup->state;
    if (model->data && !s->surveyed && !survey(scope, setup, s, model->data))
        return false;
    wp_stripes stripes = {0};
    if (model->data && !(model->data = mended(scope, setup, s, model->data, s->tomograph.beam.centre, &stripes)))
        return false;
    wp_tomograph *t = wp_duplicate(scope, &s->tomograph, sizeof *t);
    size_t margin;
    if (!t || !fit_grid(setup, s, model->data, &t->beam, &margin) ||
        !wp_model_set_grid(scope, setup->stream, model, &(wp_shape){2, {t->beam.size, t->beam.size}}))
        return false;
    wp_json_number(setup->geometry, "centre", t->beam.centre);
    model->tomograph = t;

    model->edge = WP_EDGE_WRAP;
    model->view = (wp_region){{margin, margin}, {2, {s->size, s->size}}};
    model->row_shape = model->seen.shape = wp_shape_of_axes(&place->shape, setup->data_axes);
    model->gain = s->voxel * (double)t->beam.size;
    model->op = wp_radon_new(scope, setup->stream, &t->beam);
    return model->op && correct(scope, setup, &stripes, model);
}

const wp_instrument wp_ct = {
    {"ct", "Reconstruct slices from X-ray or neutron projections.",
     "wellposed ct scan.h5 --rows 512 --method fbp -o preview\n"
     "wellposed ct sinogram.npy --angles 0:360 --fan 410,554 --pixel 0.2 --positive -o slice\n"},
    {geometry_options, scan_options},
    "angles",
    plan,
    model_slice,
    observe};

const wp_raw_input wp_ct_input = {scan_options, simulation_options, open_scan, read_plane};
