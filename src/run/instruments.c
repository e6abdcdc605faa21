/* The list of instruments. */
#include "run/job.h"

const wp_instrument *wp_instrument_at(size_t index) {
    static const wp_instrument *const instruments[] = {&wp_deconv, &wp_sim, &wp_ct, &wp_linear};
    return index < WP_COUNT(instruments) ? instruments[index] : NULL;
}
