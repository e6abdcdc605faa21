/* The list of instruments, and the choice among them. */
#include "run/job.h"

const wp_instrument *wp_instrument_at(size_t index) {
    static const wp_instrument *const instruments[] = {&wp_deconv, &wp_sim, &wp_ct, &wp_scatter, &wp_linear};
    return index < WP_COUNT(instruments) ? instruments[index] : NULL;
}

/* Later instruments are the more particular: sim has a PSF too. */
static const wp_instrument *instrument_meant(const wp_settings *settings) {
    const wp_instrument *chosen = settings->user_operator ? &wp_linear : &wp_deconv;
    for (size_t i = 0; wp_instrument_at(i); i++)
        if (wp_setting_given(settings, wp_instrument_at(i)->telltale))
            chosen = wp_instrument_at(i);
    return chosen;
}

static bool lists(const wp_instrument *instrument, const wp_option *table) {
    const wp_raw_input *raw = wp_raw_input_of(instrument);
    for (size_t i = 0; i < WP_INSTRUMENT_TABLES; i++)
        if (instrument->options[i] == table)
            return true;
    return raw && raw->simulation_options == table;
}

static bool is_foreign(const wp_instrument *chosen, const wp_option *table) {
    for (size_t i = 0; wp_instrument_at(i); i++)
        if (lists(wp_instrument_at(i), table))
            return !lists(chosen, table);
    return false;
}

static void refuse_foreign(wp_job *job, const wp_settings *given, const wp_instrument *chosen, const char *name) {
    if (wp_setting_given(given, chosen->telltale))
        wp_refuse(&job->error, "--%s and --%s belong to two different models; leave one out", chosen->telltale, name);
    else
        wp_refuse(
            &job->error,
            "--%s is no option of %s; leave it out, or name its model with --patterns, --angles, --layout or --matrix",
            name, chosen->command.name);
}

const wp_instrument *wp_choose_instrument(wp_job *job) {
    const wp_instrument *chosen = instrument_meant(&job->settings);
    const wp_settings all = job->settings;
    wp_settings *own = &job->settings;
    own->table_count = 0;
    own->first = NULL;
    for (size_t i = 0; i < all.table_count; i++)
        if (!is_foreign(chosen, all.tables[i]))
            wp_settings_declare(own, all.tables[i]);
    for (const wp_setting *given = all.first; given && wp_scope_ok(&job->scope); given = given->next) {
        const char *name = given->option->name;
        if (!wp_settings_declares(own, name))
            refuse_foreign(job, &all, chosen, name);
        else if (given->text)
            wp_settings_set(&job->scope, own, name, given->option->kind == WP_OPTION_FLAG ? NULL : given->text);
        else
            wp_settings_set_array(&job->scope, own, name, given->values, &given->shape);
    }
    return wp_scope_ok(&job->scope) ? chosen : NULL;
}
