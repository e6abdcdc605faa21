/* The list of instruments. */
#include "run/job.h"

const wp_instrument *wp_instrument_at(size_t index) {
    static const wp_instrument *const instruments[] = {&wp_deconv, &wp_sim, &wp_ct, &wp_linear};
    return index < WP_COUNT(instruments) ? instruments[index] : NULL;
}

/* Later instruments are the more particular: sim has a PSF too. */
const wp_instrument *wp_instrument_meant(const wp_settings *settings) {
    const wp_instrument *chosen = settings->user_operator ? &wp_linear : &wp_deconv;
    for (size_t i = 0; wp_instrument_at(i); i++)
        if (wp_setting_given(settings, wp_instrument_at(i)->telltale))
            chosen = wp_instrument_at(i);
    return chosen;
}
