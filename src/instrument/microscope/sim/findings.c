#include "instrument/microscope/sim/findings.h"

#include "instrument/microscope/illumination/calibration.h"
#include "io/axes.h"

/* Per orientation, the root mean square of its finest wave's bend, in degrees. */
static void describe_bends(const wp_illumination *light, json_t *geometry) {
    json_t *bends = json_array();
    bool any = false;
    for (size_t w = 0; w < light->wave_count; w++) {
        const wp_bend *bend = &light->waves[w].bend;
        double square = 0;
        for (size_t i = 0, count = bend->n[0] * bend->n[1]; bend->turns && i < count; i++)
            square += pow(cargf(bend->turns[i]), 2) / (double)count;
        any |= square > 0;
        if (!wp_has_harmonic(light, w))
            json_array_append_new(bends, json_real(sqrt(square) * 180 / M_PI));
    }
    if (any)
        json_object_set(geometry, "bends", bends);
    json_decref(bends);
}

static void describe_faults(wp_setup *setup, const wp_illumination *light, json_t *found) {
    if (light->blur + light->halo > 0) {
        wp_json_number(found, "blur", light->blur);
        wp_json_number(found, "halo", light->halo);
        wp_note(setup, "the frames show a wider PSF than a perfect lens has, and it was widened to match; a --psf file "
                       "is taken as it is");
    }
    if (light->stray > 0) {
        wp_json_number(found, "stray", light->stray);
        wp_note(setup,
                "faint fringes across the whole frame were taken for stray light and removed; if the sample is a "
                "faint grating, give --as-recorded");
    }
    if (light->drift > 0)
        wp_json_number(found, "drift", light->drift);
    if (light->mismatch > 0) {
        wp_json_number(found, "mismatch", light->mismatch);
        wp_note(
            setup,
            "the orientations' widefield images differ by more than noise, as uneven or polarised light makes them; "
            "their mean was used, and the error bars leave that difference out");
    }
}

void wp_sim_note_findings(wp_setup *setup, const wp_frames *frames, const wp_illumination *light) {
    const double pixel = wp_step_in_metres(&setup->data.axes[setup->data.shape.rank - 1]);
    json_t *carriers = json_array(), *depths = json_array(), *periods = json_array(), *brightness = json_array();
    for (size_t w = 0; w < light->wave_count; w++) {
        const double *k = light->waves[w].k;
        if (wp_has_harmonic(light, w))
            continue;
        json_array_append_new(carriers, json_pack("[ff]", k[1], k[0]));
        json_array_append_new(depths, json_real(light->depth[w]));
        json_array_append_new(periods, pixel > 0 ? json_real(1e9 * pixel / hypot(k[0], k[1])) : json_null());
    }
    for (size_t frame = 0; frame < frames->acquisition->frames; frame++)
        json_array_append_new(brightness, json_real(light->brightness[frame]));
    json_t *found =
        json_pack("{sososososfsfso}", "carriers", carriers, "periods_nm", periods, "depths", depths, "brightness",
                  brightness, "offset", light->offset + wp_setting_number(setup->settings, "offset"), "cutoff",
                  light->cutoff, "calibration", wp_calibration_describe(frames, light));
    describe_bends(light, found);
    describe_faults(setup, light, found);
    /* The first plane speaks for the run. */
    json_object_update_missing(setup->geometry, found);
    json_decref(found);
}
