/* A tile learns nothing for itself: its noise and its priors are held where its plane's survey found them. */
#include "approximate/methods.h"
#include "law/hidden.h"
#include "optimise/methods.h"
#include "run/pieces/solving.h"
#include "sample/sampler.h"
#include "tune/methods.h"

/* The others have no prior to end a cut's influence, or stop where each tile pleases. */
static bool method_tiles(const wp_method *method) {
    return method->needs_priors
               ? method != &wp_maxent_method
               : method == &wp_wiener_method || method == &wp_tikhonov_method || method == &wp_rl_method;
}

const char *wp_tiling_obstacle(wp_scope *scope, const wp_solving *s) {
    static const char *const whole[] = {"regions",    "save-draws",      "response",      "max-norm",
                                        "max-misfit", "signal-spectrum", "noise-spectrum"};
    const wp_settings *settings = &s->job->settings;
    if (s->job->runner.instrument != &wp_deconv)
        return wp_format(scope, "%s can't work in tiles", settings->command);
    if (!method_tiles(s->method))
        return wp_format(scope, "--method %s can't work in tiles", s->method->name);
    if (!wp_setting_is(settings, "boundary", "unknown"))
        return "tiles need --boundary unknown";
    for (size_t i = 0; i < WP_COUNT(whole); i++)
        if (wp_setting_given(settings, whole[i]))
            return wp_format(scope, "--%s can't work in tiles", whole[i]);
    for (const wp_term_spec *prior = s->assumptions.priors; prior < s->assumptions.priors + s->assumptions.prior_count;
         prior++)
        if (prior->transform.basis || (prior->law->hidden && prior->law->hidden->tie == WP_TIE_SIMPLEX))
            return wp_format(scope, "the prior %s:%s can't work in tiles", prior->law->name, prior->transform.name);
    return NULL;
}

json_t *wp_held_values(const wp_parcel *survey) {
    const json_t *description = wp_parcel_description(survey);
    return json_pack("{sO*sO*sO*}", "noise", json_object_get(description, "noise"), "priors",
                     json_object_get(description, "priors"), "shared", json_object_get(survey->header, "shared"));
}

bool wp_hold_settings(wp_scope *scope, const wp_method *method, const json_t *held, wp_settings *settings,
                      wp_assumptions *assumptions) {
    const wp_setting *setting = settings->first;
    settings->first = NULL;
    for (wp_setting **last = &settings->first; setting; setting = setting->next) {
        if (strcmp(setting->option->name, "tune") == 0 || strcmp(setting->option->name, "folds") == 0)
            continue;
        if (!(*last = wp_duplicate(scope, setting, sizeof *setting)))
            return false;
        last = &(*last)->next;
        *last = NULL;
    }
    /* A filter has put its own prior in the place of `auto`. */
    const json_t *prior = json_array_get(json_object_get(held, "priors"), 0);
    const char *law = json_string_value(json_object_get(prior, "law"));
    const char *transform = json_string_value(json_object_get(prior, "transform"));
    if (method->needs_priors || !assumptions->auto_prior || !law || !transform)
        return true;
    const char *text = wp_format(scope, "%s:%s", law, transform);
    assumptions->auto_prior = false;
    for (wp_setting *own = settings->first; own; own = own->next)
        own->text = strcmp(own->option->name, "prior") == 0 ? text : own->text;
    return text && (wp_setting_given(settings, "prior") || wp_settings_set(scope, settings, "prior", text)) &&
           wp_term_spec_parse(scope, settings, text, false, assumptions->priors);
}

void wp_hold_parameters(const json_t *held, bool priors, wp_problem *problem) {
    for (wp_parameter *p = problem->parameters; p < problem->parameters + problem->parameter_count; p++) {
        const json_t *term =
            p->term ? json_array_get(json_object_get(held, "priors"), p->term - 1) : json_object_get(held, "noise");
        const json_t *mean = json_object_get(json_object_get(term, p->name), "mean");
        if (p->term > problem->prior_count && p->standing == WP_TIED &&
            problem->parameters[p->leader].standing == WP_FIXED)
            p->value = p->ratio * problem->parameters[p->leader].value;
        else if (json_is_number(mean) && (p->term == 0 || priors))
            p->value = json_number_value(mean) / p->unit;
        else
            continue;
        p->standing = WP_FIXED;
    }
}
