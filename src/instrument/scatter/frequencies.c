#include "instrument/scatter/frequencies.h"

#include <stdlib.h>

/* Frequencies that differ by less than this share are one, written with different digits. */
static const double SAME_FREQUENCY = 1e-6;

double wp_frequency_unit(const char *text, double otherwise) {
    static const struct {
        const char *name;
        double hertz;
    } units[] = {{"THz", 1e12}, {"GHz", 1e9}, {"MHz", 1e6}, {"kHz", 1e3}, {"Hz", 1}};
    for (size_t i = 0; i < WP_COUNT(units); i++)
        if (strcasestr(text, units[i].name))
            return units[i].hertz;
    return otherwise;
}

size_t wp_frequency_index(const wp_frequencies *frequencies, double hertz) {
    size_t index = 0;
    while (index < frequencies->count && !(fabs(frequencies->hertz[index] - hertz) <= SAME_FREQUENCY * hertz))
        index++;
    return index;
}

bool wp_frequencies_add(wp_error *error, wp_frequencies *frequencies, double hertz) {
    if (wp_frequency_index(frequencies, hertz) < frequencies->count)
        return true;
    if (frequencies->count == WP_MOST_FREQUENCIES)
        return wp_refuse(error, "there are more than %d frequencies; pick some with --frequencies",
                         WP_MOST_FREQUENCIES);
    size_t place = frequencies->count++;
    for (; place > 0 && frequencies->hertz[place - 1] > hertz; place--)
        frequencies->hertz[place] = frequencies->hertz[place - 1];
    frequencies->hertz[place] = hertz;
    return true;
}

bool wp_frequencies_given(const wp_setup *setup, const wp_rig *rig, wp_frequencies *frequencies) {
    const char *text = wp_setting_text(setup->settings, "frequencies");
    frequencies->count = 0;
    for (char *rest = text ? wp_format(setup->scope, "%s", text) : NULL; rest;) {
        char *unit;
        double hertz = strtod(strsep(&rest, ","), &unit);
        unit += strspn(unit, " ");
        hertz *= !*unit ? rig->frequency_unit : strlen(unit) <= 3 ? wp_frequency_unit(unit, 0) : 0;
        if (!(hertz > 0 && isfinite(hertz)))
            return wp_refuse(setup->scope->error, "--frequencies can't be '%s'; give a list such as 2GHz,3GHz", text);
        if (!wp_frequencies_add(setup->scope->error, frequencies, hertz))
            return false;
    }
    return wp_scope_ok(setup->scope);
}
