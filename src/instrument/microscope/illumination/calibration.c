#include "instrument/microscope/illumination/calibration.h"

#include <errno.h>

enum { CALIBRATION_FORMAT = 1 };
static const double DEGREE = M_PI / 180;

json_t *wp_calibration_describe(const wp_frames *frames, const wp_illumination *light) {
    const wp_acquisition *a = frames->acquisition;
    json_t *waves = json_array();
    for (size_t w = 0; w < light->wave_count; w++) {
        json_t *phases = json_array();
        for (size_t frame = 0; frame < a->frames; frame++) {
            const double complex contrast = light->contrast[frame][w];
            json_array_append_new(phases, contrast == 0 ? json_null() : json_real(carg(contrast) / DEGREE));
        }
        json_array_append_new(waves, json_pack("{sis[ff]sfso}", "orientation", (int)light->orientation[w] + 1,
                                               "carrier", light->waves[w].k[1], light->waves[w].k[0], "depth",
                                               light->depth[w], "phases", phases));
    }
    return json_pack("{sisssisis[II]sfsfso}", "format_version", CALIBRATION_FORMAT, "scheme",
                     wp_scheme_names[a->scheme], "orientations", (int)a->orientations, "phases", (int)a->phases,
                     "frame_shape", (json_int_t)frames->height, (json_int_t)frames->width, "blur", light->blur, "halo",
                     light->halo, "waves", waves);
}

static bool read_wave(json_t *entry, size_t frames, size_t orientations, wp_illumination *light) {
    const size_t w = light->wave_count++;
    double *k = light->waves[w].k;
    int orientation;
    json_t *phases;
    if (json_unpack(entry, "{sis[FF]sFso}", "orientation", &orientation, "carrier", &k[1], &k[0], "depth",
                    &light->depth[w], "phases", &phases) != 0 ||
        json_array_size(phases) != frames || orientation < 1 || (size_t)orientation > orientations ||
        !(light->depth[w] > 0 && light->depth[w] <= 2) || !(hypot(k[0], k[1]) < 2))
        return false;
    light->orientation[w] = (size_t)orientation - 1;
    size_t lit = 0;
    for (size_t frame = 0; frame < frames; frame++) {
        const json_t *phase = json_array_get(phases, frame);
        light->contrast[frame][w] =
            json_is_number(phase) ? light->depth[w] * cexp(I * DEGREE * json_number_value(phase)) : 0;
        lit += json_is_number(phase);
    }
    return lit > 0;
}

static bool read_contents(json_t *file, wp_calibration *c) {
    wp_acquisition *a = &c->acquisition;
    wp_illumination *light = &c->light;
    const char *scheme;
    int orientations, phases;
    json_t *waves;
    if (json_unpack(file, "{sssisis[II]sFs?Fso}", "scheme", &scheme, "orientations", &orientations, "phases", &phases,
                    "frame_shape", &c->height, &c->width, "blur", &light->blur, "halo", &light->halo, "waves",
                    &waves) != 0 ||
        !(light->blur >= 0 && light->blur < 100) || !(light->halo >= 0 && light->halo < 100) || orientations < 1 ||
        orientations > WP_MAX_ORIENTATIONS || phases < 1 || phases > WP_MAX_FRAMES)
        return false;
    size_t named = 0;
    while (named < WP_COUNT(wp_scheme_names) && strcmp(scheme, wp_scheme_names[named]) != 0)
        named++;
    *a = (wp_acquisition){(wp_scheme)named, (size_t)orientations, .phases = (size_t)phases};
    a->frames = wp_frame_count(a);
    bool sound = named < WP_COUNT(wp_scheme_names) && a->frames <= WP_MAX_FRAMES && json_array_size(waves) > 0 &&
                 json_array_size(waves) <= WP_MAX_WAVES;
    for (size_t w = 0; sound && w < json_array_size(waves); w++)
        sound = read_wave(json_array_get(waves, w), a->frames, a->orientations, light);
    return sound;
}

const wp_calibration *wp_calibration_read(wp_scope *scope, const char *path) {
    wp_calibration *calibration = WP_NEW(scope, wp_calibration, 1);
    if (!calibration)
        return NULL;
    json_error_t fault;
    /* Jansson reports a lack of memory as any other fault. */
    errno = 0;
    json_t *file = json_load_file(path, 0, &fault);
    const json_int_t version = json_integer_value(json_object_get(file, "format_version"));
    const bool read = version >= 1 && version <= CALIBRATION_FORMAT && read_contents(file, calibration);
    if (!read && errno == ENOMEM)
        wp_fail(scope->error, "out of memory");
    else if (!file)
        wp_refuse(scope->error, "can't read the calibration %s (%s); give the calibration.json of an earlier run", path,
                  fault.text);
    else if (version > CALIBRATION_FORMAT)
        wp_refuse(scope->error, "%s has the format version %lld, and this program reads %d; update wellposed", path,
                  version, CALIBRATION_FORMAT);
    else if (!read)
        wp_refuse(scope->error, "%s is no SIM calibration, or is damaged; give the calibration.json of an earlier run",
                  path);
    json_decref(file);
    return read ? calibration : NULL;
}
