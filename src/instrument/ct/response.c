/* The detector's response: an air offset and beam hardening, given or fitted, and then undone. */
#include "instrument/ct/sinogram.h"

static bool fit(wp_setup *setup, wp_beam beam, const wp_orbit *orbit, const wp_shadow *shadow, const float *y,
                wp_response *response) {
    const double reach = 1.1 * wp_sample_reach(&beam, orbit, shadow, y);
    beam.size = (size_t)(2 * fmin(reach + 2, wp_beam_room(&beam)));
    beam.middle = ((double)beam.size - 1) / 2;
    wp_monitor_update(setup->stream->monitor, "calibrating", 0, -1);
    response->air = wp_air_offset(shadow, y, beam.views, beam.cells);
    /* Without air on either side, hardening can't be told from the part of the sample that is not seen. */
    if (!(shadow->overflows[0] && shadow->overflows[1]) && !wp_fit_hardening(setup, &beam, orbit, y, response))
        return false;
    if (response->air != 0 || response->hardening != 0)
        wp_note(setup,
                "the data were corrected for an air offset of %.3g and beam hardening of %.3g; --response none turns "
                "this off",
                response->air, response->hardening);
    return true;
}

static bool read_given(const wp_setup *setup, wp_response *response) {
    double given[2] = {0};
    const bool read = wp_setting_numbers(setup->scope->error, setup->settings, "response", given, 2, &(size_t){0});
    *response = (wp_response){given[0], given[1]};
    return read;
}

bool wp_find_response(wp_setup *setup, const wp_beam *beam, const wp_orbit *orbit, const wp_shadow *shadow,
                      const float *y, wp_response *response) {
    const wp_settings *settings = setup->settings;
    /* In `compare` the name is another instrument's first, and has no default. */
    const bool automatic = !wp_setting_given(settings, "response") || wp_setting_is(settings, "response", "auto");
    if (wp_setting_is(settings, "response", "none") || (automatic && !setup->has_priors))
        return true;
    const bool fits = automatic || wp_setting_is(settings, "response", "fit");
    if (!(fits ? fit(setup, *beam, orbit, shadow, y, response) : read_given(setup, response)))
        return false;
    wp_json_number(setup->geometry, "air", response->air);
    wp_json_number(setup->geometry, "hardening", response->hardening);
    return true;
}

bool wp_undo_response(wp_scope *scope, const wp_response *response, wp_model *model) {
    if (response->air == 0 && response->hardening == 0)
        return true;
    const size_t n = model->op->rows;
    float *y = WP_NEW(scope, float, n), *variance = model->variance ? WP_NEW(scope, float, n) : NULL;
    const float air = (float)response->air, hardening = (float)response->hardening;
    for (size_t i = 0; y && i < n; i++) {
        const float s = model->data[i] - air, slope = 1 + 2 * hardening * wp_max(s, 0);
        y[i] = s + hardening * s * s;
        if (variance)
            variance[i] = model->variance[i] * slope * slope;
    }
    const double level = model->saturation - air;
    model->saturation = isfinite(level) ? level + hardening * level * level : INFINITY;
    model->data = y;
    model->variance = variance;
    return wp_scope_ok(scope);
}
