#include "instrument/microscope/frames/acquisition.h"

const char *const wp_scheme_names[3] = {"stripes", "four-frame", "hexagonal"};

bool wp_acquisition_count(const wp_setup *setup, wp_acquisition *a) {
    const wp_settings *settings = setup->settings;
    wp_error *error = setup->scope->error;
    for (size_t i = 0; i < WP_COUNT(wp_scheme_names); i++)
        a->scheme = wp_setting_is(settings, "scheme", wp_scheme_names[i]) ? (wp_scheme)i : a->scheme;
    if (wp_setting_given(settings, "orientations"))
        a->orientations = (size_t)wp_setting_number(settings, "orientations");
    if (wp_setting_given(settings, "phases"))
        a->phases = (size_t)wp_setting_number(settings, "phases");
    if (a->scheme == WP_STRIPES && !(a->orientations && a->phases))
        return wp_refuse(error, "sim needs the illumination patterns; give --patterns FILE, or --orientations N "
                                "--phases N to have them estimated");
    a->orientations = a->orientations ? a->orientations : 3;
    a->phases = a->phases ? a->phases : a->scheme == WP_HEXAGONAL ? 7 : 1;
    if (a->scheme == WP_STRIPES && a->phases < (a->orientations > 1 ? 2 : 3))
        return wp_refuse(error, "stripes need 3 phases, or 2 with several orientations; for one frame per orientation "
                                "and a uniform one, give --scheme four-frame");
    if (a->scheme == WP_FOUR_FRAME && (a->phases != 1 || a->orientations < 2))
        return wp_refuse(error, "--scheme four-frame has one frame for each of two or more orientations; leave out "
                                "--phases and --orientations");
    if (a->scheme == WP_HEXAGONAL && (a->orientations != 3 || a->phases < 7))
        return wp_refuse(error, "--scheme hexagonal has 3 orientations and at least 7 frames; leave out "
                                "--orientations, and count the frames with --phases");
    a->frames = wp_frame_count(a);
    return a->frames <= WP_MAX_FRAMES ||
           wp_refuse(error, "%zu frames are past the limit of %d; give --patterns", a->frames, WP_MAX_FRAMES);
}

/* The last axis before y and x, and not among `taken`, that is as long as `count`, or with `multiple` a multiple. */
static int find_axis(const wp_layout *data, wp_axes taken, size_t count, bool multiple) {
    for (int axis = data->shape.rank - 3; axis >= 0; axis--) {
        const size_t n = data->shape.n[axis];
        if (!wp_has_axis(taken, axis) &&
            (multiple ? n % count == 0 && data->axes[axis].kind != WP_AXIS_CHANNEL : n == count))
            return axis;
    }
    return -1;
}

/* Some programs give the phases an axis, and fold the angles into z. */
static bool assign_angles_with_planes(const wp_layout *data, wp_acquisition *a, const char *holds[WP_MAX_RANK]) {
    const int phases = a->scheme == WP_STRIPES ? find_axis(data, 0, a->phases, false) : -1;
    const int folded = phases < 0 ? -1 : find_axis(data, 1U << phases, a->orientations, true);
    if (phases < 0 || folded < phases)
        return false;
    holds[phases] = "p";
    holds[a->z_axis = folded] = "az";
    a->frame_axes = 1U << phases | 1U << folded;
    return true;
}

/* What each axis holds, slowest first: a for orientations (angles), p for phases and z for planes. */
static bool assign_axes(const wp_layout *data, const char *given, wp_acquisition *a, const char *holds[WP_MAX_RANK]) {
    const bool omx = data->format && strcmp(wp_format_extension(data->format), "dv") == 0;
    /* Its times are times, however many there are. */
    wp_axes times = 0;
    for (int axis = 0; omx && data->shape.rank > 3 && axis < data->shape.rank; axis++)
        times |= data->axes[axis].kind == WP_AXIS_TIME ? 1U << axis : 0;
    for (int multiple = 0; multiple < 2; multiple++) {
        if (multiple && strcmp(given, "paz") == 0 && assign_angles_with_planes(data, a, holds))
            return true;
        const int all = find_axis(data, times, a->frames, multiple),
                  phases = find_axis(data, times, a->phases, multiple);
        const int angles =
            a->scheme == WP_STRIPES && phases >= 0 ? find_axis(data, times | 1U << phases, a->orientations, false) : -1;
        if (all < 0 && angles < 0)
            continue;
        a->frame_axes = all >= 0 ? 1U << all : 1U << phases | 1U << angles;
        a->z_axis = !multiple ? -1 : all >= 0 ? all : phases;
        if (all >= 0) {
            holds[all] = !multiple ? "ap" : omx ? "azp" : "zap";
        } else {
            holds[angles] = "a";
            holds[phases] = multiple ? "zp" : "p";
        }
        return true;
    }
    return false;
}

/* --frame-order, but for time, which has an axis of its own by now. */
static void read_given_order(const wp_setup *setup, char given[4]) {
    for (const char *letter = wp_setting_text(setup->settings, "frame-order"); letter && *letter; letter++)
        if (*letter != 't')
            *given++ = *letter;
}

/* It may leave out z, which then keeps its place. */
static void apply_given_order(const char *given, char order[4]) {
    if (strchr(given, 'z'))
        memcpy(order, given, 4);
    else
        for (char *letter = order; *letter && *given; letter++)
            *letter = *letter == 'z' ? 'z' : *given++;
}

static bool list_sections(wp_scope *scope, const char *order, wp_acquisition *a) {
    wp_section *sections = WP_NEW(scope, wp_section, a->frames * a->planes);
    for (size_t i = 0; sections && i < a->frames * a->planes; i++)
        for (size_t rest = i, place = strlen(order); place-- > 0;) {
            const char letter = order[place];
            const size_t count = letter == 'z' ? a->planes : letter == 'p' ? a->phases : a->frames / a->phases;
            if (letter == 'z')
                sections[i].plane = rest % count;
            else
                sections[i].frame += rest % count * (letter == 'a' ? a->phases : 1);
            rest /= count;
        }
    return (a->sections = sections);
}

bool wp_acquisition_locate(const wp_setup *setup, bool as_volume, wp_acquisition *a) {
    const wp_layout *data = &setup->data;
    const char *holds[WP_MAX_RANK] = {0};
    char given[4] = "";
    read_given_order(setup, given);
    if (!assign_axes(data, given, a, holds))
        return wp_refuse(
            setup->scope->error,
            "data of shape %s don't hold sets of %zu frames; give the --orientations and --phases (or "
            "--scheme) that were recorded and all their files, or --mosaic if they are tiles of one picture",
            wp_shape_text(&data->shape).text, a->frames);
    const bool stepped = wp_setting_given(setup->settings, "z-step");
    if (a->z_axis >= 0 && (!as_volume || (data->axes[a->z_axis].kind != WP_AXIS_SPACE && !stepped)))
        return wp_refuse(setup->scope->error,
                         "data of shape %s hold several sets of %zu frames along one axis; for a volume give --z-step "
                         "and a 3-D PSF or the optics, and for a time series --frame-order tap",
                         wp_shape_text(&data->shape).text, a->frames);
    for (int axis = data->shape.rank - 3; as_volume && a->z_axis < 0 && axis >= 0; axis--) {
        const wp_axis_kind kind = data->axes[axis].kind;
        if (!holds[axis] && data->shape.n[axis] > 1 && (kind == WP_AXIS_SPACE || (kind == WP_AXIS_UNKNOWN && stepped)))
            holds[a->z_axis = axis] = "z";
    }
    char order[4] = "";
    a->planes = 1;
    for (size_t axis = 0, used = 0; axis < WP_MAX_RANK; axis++)
        for (const char *letter = holds[axis]; letter && *letter; letter++) {
            a->planes *= letter == holds[axis] ? data->shape.n[axis] : 1;
            order[used++] = *letter;
        }
    a->planes /= a->frames;
    apply_given_order(given, order);
    return list_sections(setup->scope, order, a);
}
