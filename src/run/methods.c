#include "run/methods.h"

#include "approximate/methods.h"
#include "instrument/ct/ct.h"
#include "optimise/methods.h"
#include "sample/sampler.h"
#include "tune/methods.h"

#define DESCENT "iterations tolerance solver "
#define TUNING DESCENT "tune folds max-norm max-misfit "
#define DRAWS "draws chains ess "

enum {
    NONLINEAR = 1, /* it takes a nonlinear model */
    DRAWING = 2,   /* it gives error bars and draws */
    PLAIN = 4,     /* it applies a formula to the data, with no weights and no guess */
    PRODUCTS = 8   /* it needs nothing of the model but its products */
};

typedef struct {
    const wp_method *method;
    const char *reads; /* the methods' options that it heeds, with spaces between; NULL for its own table */
    unsigned traits;
} listing;

static const listing listings[] = {
    {&wp_sample_method, NULL, NONLINEAR | DRAWING},
    {&wp_vb_method, DRAWS "iterations", DRAWING},
    {&wp_laplace_method, DRAWS DESCENT, NONLINEAR | DRAWING},
    {&wp_em_method, "iterations", 0},
    {&wp_map_method, TUNING, NONLINEAR},
    {&wp_jmap_method, DESCENT, 0},
    {&wp_tikhonov_method, TUNING, 0},
    {&wp_wiener_method, TUNING "signal-spectrum noise-spectrum", 0},
    {&wp_maxent_method, TUNING, 0},
    {&wp_rl_method, "accelerate iterations", PLAIN | PRODUCTS},
    {&wp_ml_method, DESCENT, 0},
    {&wp_lsq_method, "iterations tolerance", PRODUCTS},
    {&wp_minnorm_method, "iterations tolerance", PRODUCTS},
    {&wp_inverse_method, NULL, PLAIN},
    {&wp_backproject_method, NULL, PLAIN | PRODUCTS},
    {&wp_fbp_method, NULL, PLAIN | PRODUCTS},
};

const wp_method *wp_method_at(size_t index) {
    return index < WP_COUNT(listings) ? listings[index].method : NULL;
}

static const listing *listing_of(const wp_method *method) {
    const listing *found = listings;
    while (found->method != method)
        found++;
    return found;
}

static bool reads(const wp_method *method, const char *option) {
    const char *names = listing_of(method)->reads;
    for (const wp_option *own = names ? NULL : method->options; own && own->name; own++)
        if (strcmp(own->name, option) == 0)
            return true;
    for (const char *name = names; name && *name; name += strspn(name, " ")) {
        const size_t length = strcspn(name, " ");
        if (length == strlen(option) && strncmp(name, option, length) == 0)
            return true;
        name += length;
    }
    return false;
}

bool wp_method_draws(const wp_method *method) {
    return listing_of(method)->traits & DRAWING;
}

bool wp_method_only_multiplies(const wp_method *method) {
    return listing_of(method)->traits & PRODUCTS;
}

const char *wp_method_obstacle(const wp_method *method, const wp_problem *problem) {
    if (wp_problem_nonlinear(problem) && !(listing_of(method)->traits & NONLINEAR))
        return "the model is not linear";
    if (method != &wp_sample_method && method->needs_priors && wp_problem_any(problem, WP_LAW_HIDDEN))
        return "a prior with hidden labels has to be sampled";
    if (problem->synthesis && wp_method_draws(method) && method != &wp_sample_method)
        return "its error bars would be those of the coefficients, and not of the result";
    return method->obstacle ? method->obstacle(problem) : NULL;
}

const char *wp_method_names(wp_scope *scope, const wp_problem *problem) {
    const char *names = "";
    const wp_method *method;
    for (size_t i = 0; names && (method = wp_method_at(i)); i++)
        if (!problem || !wp_method_obstacle(method, problem))
            names = wp_format(scope, "%s%s%s", names, *names ? ", " : "", method->name);
    return names ? names : "";
}

/* The first method that heeds the option; NULL if it is no option of a method. */
static const wp_method *first_reader(const char *option) {
    for (size_t i = 0; i < WP_COUNT(listings); i++)
        if (reads(listings[i].method, option))
            return listings[i].method;
    return NULL;
}

static void note_left_out(wp_setup *setup, const wp_method *method, const char *option) {
    wp_note(setup, "--%s means nothing to --method %s, and was left out", option, method->name);
}

static void note_unmet(wp_setup *setup, const char *option, bool met, const char *need) {
    if (!met && wp_setting_given(setup->settings, option))
        wp_note(setup, "--%s means nothing without %s, and was left out", option, need);
}

/* Options that only act along with another. */
static void note_unmet_needs(wp_setup *setup, const wp_method *method) {
    const wp_settings *settings = setup->settings;
    note_unmet(setup, "invert-mask", wp_setting_given(settings, "mask"), "--mask");
    if (reads(method, "folds"))
        note_unmet(setup, "folds", wp_setting_is(settings, "tune", "cv"), "--tune cv");
    if (!wp_method_draws(method) || method == &wp_sample_method)
        return;
    const bool kept = wp_setting_given(settings, "regions") || wp_setting_given(settings, "save-draws");
    note_unmet(setup, "ess", kept, "--regions, --save-draws or --method sample");
    note_unmet(setup, "chains", kept || wp_setting_given(settings, "draws"),
               "--draws, --regions, --save-draws or --method sample");
}

bool wp_method_check_options(const wp_method *method, wp_setup *setup) {
    const wp_settings *settings = setup->settings;
    wp_error *error = setup->scope->error;
    if (!wp_method_draws(method) && wp_setting_given(settings, "save-draws"))
        return wp_refuse(error, "--method %s takes no draws to save; use sample, vb or laplace", method->name);
    for (const wp_setting *setting = settings->first; setting; setting = setting->next) {
        const char *name = setting->option->name;
        const wp_method *other = reads(method, name) ? NULL : first_reader(name);
        if (other && method == &wp_sample_method)
            return wp_refuse(error, "--%s means nothing to the sampler; leave it out, or add --method %s", name,
                             other->name);
        if (other)
            note_left_out(setup, method, name);
    }
    const bool plain = listing_of(method)->traits & PLAIN;
    if (plain && wp_setting_given(settings, "guess"))
        note_left_out(setup, method, "guess");
    if (plain && wp_setting_given(settings, "variance"))
        wp_note(setup, "--method %s does not weigh the data by --variance; lsq and map do", method->name);
    note_unmet_needs(setup, method);
    return true;
}
