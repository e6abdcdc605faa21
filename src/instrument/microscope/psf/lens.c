/* The PSF of an ideal lens, for each channel. */
#include "instrument/microscope/psf/box.h"
#include "instrument/space.h"

enum { RADII_PER_SCALE = 96 };

/* How far a computed PSF reaches: sideways in wavelength / NA, and along z in depths of focus. The 2-D one then holds
 * 98% of the light. */
static const double PLANE_REACH = 4, VOLUME_REACH = 6, AXIAL_REACH = 8, CONFOCAL_REACH = 3;
/* The range of a pixel that makes sense, in wavelength / NA. */
static const double FINEST_PIXEL = 0.004, COARSEST_PIXEL = 10;

static bool check_optics(wp_error *error, const wp_optics *o, const wp_psf_box *box) {
    const char *missing = !(o->na > 0)                              ? "the numerical aperture; give --na"
                          : !(o->emission > 0)                      ? "the emitted light; give --wavelength"
                          : !(box->step[1] > 0 && box->step[2] > 0) ? "the pixel's size in the sample; give --pixel"
                          : o->pinhole > 0 && !(o->excitation > 0)  ? "the exciting light; give --excitation"
                          : box->rank == 3 && !(box->step[0] > 0)   ? "the distance between planes; give --z-step, "
                                                                      "or --axes TYX if they are separate images"
                          : (box->rank == 3 || o->depth > 0) && o->immersion == 0
                              ? "the immersion's index; give --immersion, as a number or as oil, water or air"
                              : NULL;
    if (missing)
        return wp_refuse(error, "the PSF can't be computed without %s", missing);
    const double scale = o->emission / o->na;
    for (int axis = 1; axis < 3; axis++)
        if (box->step[axis] < FINEST_PIXEL * scale || box->step[axis] > COARSEST_PIXEL * scale)
            return wp_refuse(error,
                             "a pixel of %g nm is out of all proportion to light of %g nm at NA %g; give --pixel as "
                             "it is in the sample, and check --wavelength",
                             box->step[axis] * 1e9, o->emission * 1e9, o->na);
    return true;
}

static void widen_reach(const wp_optics *o, const wp_psf_box *box, double reach[3]) {
    const double n = o->immersion, sideways = o->pinhole > 0   ? CONFOCAL_REACH
                                              : box->rank == 3 ? VOLUME_REACH
                                                               : PLANE_REACH;
    /* Spherical aberration draws the focus out by a good part of the depth. */
    const double drawn_out = o->depth * fabs(o->sample - n);
    if (box->rank == 3)
        reach[0] = fmax(reach[0], ((o->pinhole > 0 ? CONFOCAL_REACH : AXIAL_REACH) * o->emission /
                                       (n - sqrt(n * n - o->na * o->na)) +
                                   drawn_out) /
                                      box->step[0]);
    for (int axis = 1; axis < 3; axis++)
        reach[axis] = fmax(reach[axis], sideways * o->emission / o->na / box->step[axis]);
}

static void describe_optics(wp_setup *setup, const wp_optics *optics, size_t count) {
    json_t *wavelengths = json_array();
    for (size_t channel = 0; channel < count; channel++)
        json_array_append_new(wavelengths, json_real(optics[channel].emission * 1e9));
    json_t *used = json_pack("{sssfso}", "kind", optics->pinhole > 0 ? "confocal" : "widefield", "na", optics->na,
                             "wavelengths_nm", wavelengths);
    if (optics->immersion > 0)
        wp_json_number(used, "immersion", optics->immersion);
    json_object_set_new(setup->geometry, "optics", used);
}

static void warn_of_missing_cone(wp_setup *setup, const wp_optics *optics, const wp_psf_box *box) {
    const wp_settings *settings = setup->settings;
    if (box->rank == 3 && optics->pinhole == 0 && strcmp(settings->command, "deconv") == 0 && setup->has_priors &&
        !wp_setting_given(settings, "positive") && !wp_setting_given(settings, "bounds"))
        wp_note(setup, "a widefield stack does not show what changes along z alone, which can leave dark rims beside "
                       "bright bodies; to prevent them give the background as a floor, as in --bounds 100,");
}

bool wp_psf_from_lens(wp_setup *setup, const wp_layout *space, size_t zoom, wp_psf_box *box, wp_psfs *psfs) {
    wp_scope *scope = setup->scope;
    const size_t channels = wp_channel_count(setup);
    wp_optics *optics = WP_NEW(scope, wp_optics, channels);
    double reach[3] = {0};
    size_t count = 1;
    if (box->rank < 2)
        return wp_refuse(scope->error, "optics give the PSF of an image, and the data are 1-D; give --fwhm or --psf");
    for (size_t c = 0; optics && c < channels; c++) {
        if (!wp_optics_read(setup, c, &optics[c]) || !check_optics(scope->error, &optics[c], box))
            return false;
        widen_reach(&optics[c], box, reach);
        if (optics[c].emission != optics->emission || optics[c].excitation != optics->excitation)
            count = channels;
    }
    float *values =
        optics && wp_psf_box_fit(setup, space, zoom, reach, box) ? wp_psfs_allocate(scope, box, count, psfs) : NULL;
    for (size_t c = 0; values && c < count; c++) {
        wp_radial table;
        if (!wp_radial_new(scope, box, optics[c].emission / optics[c].na / RADII_PER_SCALE, &table) ||
            !wp_diffract(scope->error, &optics[c], box->step[0], &table) ||
            !wp_radial_to_box(setup, &table, box, values + c * wp_shape_size(&psfs->kernel.shape)))
            return false;
    }
    if (values) {
        describe_optics(setup, optics, count);
        warn_of_missing_cone(setup, optics, box);
    }
    psfs->data_axis = wp_channel_axis(&setup->data);
    return values != NULL;
}
