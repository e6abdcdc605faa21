#include "run/job.h"

void wp_declare_instruments(wp_settings *settings) {
    const wp_instrument *instrument;
    for (size_t i = 0; (instrument = wp_instrument_at(i)); i++)
        for (size_t table = 0; table < WP_INSTRUMENT_TABLES; table++)
            wp_settings_declare(settings, instrument->options[table]);
}

/* Later instruments are the more particular: sim has a PSF too. */
const wp_instrument *wp_instrument_meant(const wp_settings *settings) {
    const wp_instrument *chosen = settings->user_operator ? &wp_linear : &wp_deconv;
    for (size_t i = 0; wp_instrument_at(i); i++)
        if (wp_setting_given(settings, wp_instrument_at(i)->telltale))
            chosen = wp_instrument_at(i);
    return chosen;
}
