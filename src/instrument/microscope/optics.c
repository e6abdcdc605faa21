/* The microscope's numbers, from the options or else from the file. */
#include "instrument/microscope/optics.h"

#include <stdlib.h>

#include "instrument/space.h"
#include "io/axes.h"

const wp_option wp_optics_options[] = {
    {"na", WP_OPTION_NUMBER, "NA", NULL, "The objective's numerical aperture, from which the PSF is computed.", 0.01, 2,
     0},
    {"wavelength", WP_OPTION_TEXT, "LENGTH[,...]",
     .help = "Of the emitted light, as in 525nm: one, or one per channel."},
    {"pixel", WP_OPTION_TEXT, "LENGTH", .help = "The data's pixel in the sample, as in 65nm, if the file lacks it."},
    {"z-step", WP_OPTION_TEXT, "LENGTH", .help = "The distance between planes, if the file lacks it."},
    {"immersion", WP_OPTION_TEXT, "INDEX|air|water|silicone|glycerol|oil",
     .help = "The immersion's refractive index, which a 3-D PSF needs."},
    {"sample-index", WP_OPTION_NUMBER, "INDEX", NULL, "The sample's refractive index; the immersion's if left out.", 1,
     2.5, 0},
    {"depth", WP_OPTION_TEXT, "LENGTH",
     .help = "How far past the coverslip the sample lies, for spherical aberration."},
    {"pinhole", WP_OPTION_NUMBER, "AIRY", NULL, "Makes the PSF confocal: the pinhole's diameter in Airy units.", 0.01,
     10, 0},
    {"excitation", WP_OPTION_TEXT, "LENGTH[,...]", .help = "The exciting wavelength, for confocal and 3-D SIM."},
    {"fwhm", WP_OPTION_TEXT, "WIDTH[,...]",
     .help = "A Gaussian PSF of this full width at half height, in pixels or as a length: one, or one per axis."},
    {"moffat", WP_OPTION_NUMBER, "BETA", NULL, "With --fwhm: a Moffat shape of this exponent instead.", 1.01, 100, 0},
    {"beads", WP_OPTION_ARRAY, "FILE", .help = "An image or stack of beads, whose average is the PSF."},
    {"otf", WP_OPTION_ARRAY, "FILE",
     .help = "The PSF's Fourier transform: a real array, or a radial average in DeltaVision format."},
    {"psf-size", WP_OPTION_TEXT, "[NZ,]NY,NX", .help = "The shape of a PSF that is computed or taken from beads."},
    {0},
};

const char *wp_psf_source(const wp_setup *setup) {
    static const char *const sources[] = {"psf", "beads", "otf", "fwhm"};
    const wp_settings *settings = setup->settings;
    const char *found = NULL;
    for (size_t i = 0; i < WP_COUNT(sources); i++) {
        if (found && wp_setting_given(settings, sources[i]))
            wp_refuse(setup->scope->error, "--%s and --%s both give the blur; leave one out", found, sources[i]);
        found = wp_setting_given(settings, sources[i]) ? sources[i] : found;
    }
    if (!found && (wp_setting_given(settings, "na") || wp_setting_given(settings, "wavelength") ||
                   setup->data.optics.na > 0 || setup->data.optics.emission[0] > 0))
        found = "na";
    if (!found)
        wp_refuse(setup->scope->error,
                  "%s needs the blur; give --psf FILE, or the optics as in --na 1.4 --wavelength 525nm --pixel 65nm",
                  settings->command);
    else if (wp_setting_given(settings, "moffat") && strcmp(found, "fwhm") != 0)
        wp_refuse(setup->scope->error, "--moffat needs the shape's width; add --fwhm");
    else if (wp_setting_given(settings, "psf-origin") && strcmp(found, "psf") != 0)
        wp_refuse(setup->scope->error, "only a --psf file has an origin to give; leave out --psf-origin");
    return wp_scope_ok(setup->scope) ? found : NULL;
}

bool wp_setting_lengths(const wp_setup *setup, const char *name, bool pixels, double *metres, size_t capacity,
                        size_t *count) {
    const char *text = wp_setting_text(setup->settings, name);
    *count = 0;
    for (const char *item = text; item;) {
        char *end;
        const double number = strtod(item, &end);
        const char *comma = strchr(end, ',');
        end += strspn(end, " ");
        const char *word = wp_format(setup->scope, "%.*s", (int)strcspn(end, ","), end);
        const wp_unit *unit = wp_unit_named(word);
        const bool is_length = unit && unit->kind == WP_AXIS_SPACE;
        if (!word || *count == capacity || !(number > 0 && isfinite(number)) || !(is_length || (pixels && !*word)))
            return wp_refuse(setup->scope->error,
                             "--%s can't be '%s'; give %s positive length%s with a unit, as in 520nm or 0.08um", name,
                             text, capacity == 1 ? "a" : wp_format(setup->scope, "up to %zu", capacity),
                             capacity == 1 ? "" : "s");
        metres[(*count)++] = is_length ? number * unit->size : -number;
        item = comma ? comma + 1 : NULL;
    }
    return true;
}

static bool set_step(wp_setup *setup, const char *name, wp_axis *axis) {
    double metres;
    size_t count;
    if (!wp_setting_lengths(setup, name, false, &metres, 1, &count))
        return false;
    if (count)
        *axis = (wp_axis){.kind = WP_AXIS_SPACE, .step = metres * 1e6, .unit = "µm"};
    return true;
}

bool wp_sampled_space(wp_setup *setup, wp_axes axes, wp_layout *space) {
    for (int axis = 0; axis < setup->data.shape.rank; axis++)
        if (wp_has_axis(axes, axis) &&
            !set_step(setup, wp_axis_count(axes >> axis) > 2 ? "z-step" : "pixel", &setup->data.axes[axis]))
            return false;
    *space = wp_layout_of_axes(&setup->data, axes);
    return true;
}

size_t wp_channel_count(const wp_setup *setup) {
    const int axis = wp_channel_axis(&setup->data);
    return axis < 0 ? 1 : setup->data.shape.n[axis];
}

static bool read_wavelength(const wp_setup *setup, const char *name, const double *recorded, size_t channel,
                            double *wavelength) {
    double given[WP_MAX_WAVELENGTHS];
    size_t count;
    const size_t channels = wp_channel_count(setup);
    if (!wp_setting_lengths(setup, name, false, given, WP_MAX_WAVELENGTHS, &count))
        return false;
    if (count > 1 && count != channels)
        return wp_refuse(setup->scope->error,
                         "--%s lists %zu values for data of %zu channel(s); give one or one per channel, or name the "
                         "channels' axis with --axes",
                         name, count, channels);
    *wavelength = count ? given[count > 1 ? channel : 0] : channel < WP_MAX_WAVELENGTHS ? recorded[channel] : 0;
    return true;
}

static bool read_immersion(const wp_setup *setup, double *index) {
    static const struct {
        const char *name;
        double index;
    } media[] = {{"air", 1}, {"water", 1.333}, {"silicone", 1.406}, {"glycerol", 1.456}, {"oil", 1.518}};
    const char *text = wp_setting_text(setup->settings, "immersion");
    *index = setup->data.optics.immersion;
    for (size_t i = 0; text && i < WP_COUNT(media); i++)
        if (strcmp(text, media[i].name) == 0) {
            *index = media[i].index;
            return true;
        }
    return !text || (wp_parse_number(text, index) && *index >= 1 && *index <= 2.5) ||
           wp_refuse(setup->scope->error,
                     "--immersion can't be '%s'; give an index from 1 to 2.5, or air, water, silicone, glycerol or oil",
                     text);
}

bool wp_optics_read(const wp_setup *setup, size_t channel, wp_optics *optics) {
    const wp_settings *settings = setup->settings;
    const wp_recorded_optics *file = &setup->data.optics;
    size_t count;
    *optics = (wp_optics){.na = wp_setting_given(settings, "na") ? wp_setting_number(settings, "na") : file->na,
                          .sample = wp_setting_number(settings, "sample-index"),
                          .pinhole = wp_setting_number(settings, "pinhole")};
    if (!read_wavelength(setup, "wavelength", file->emission, channel, &optics->emission) ||
        !read_wavelength(setup, "excitation", file->excitation, channel, &optics->excitation) ||
        !read_immersion(setup, &optics->immersion) ||
        !wp_setting_lengths(setup, "depth", false, &optics->depth, 1, &count))
        return false;
    optics->sample = optics->sample > 0 ? optics->sample : optics->immersion;
    return optics->immersion == 0 || optics->na < optics->immersion ||
           wp_refuse(setup->scope->error, "an NA of %g is impossible at an index of %g; check --na and --immersion",
                     optics->na, optics->immersion);
}
