#include "problem/assumptions.h"

#include "law/hidden.h"

const wp_option wp_assumption_options[] = {
    {"prior", WP_OPTION_TEXT, "LAW:TRANSFORM[:key=value,...]", "auto",
     "A prior term; repeat it for a sum. A scale that is left out is learned. tv means laplace:gradient-norm.",
     .repeats = 1},
    {"noise", WP_OPTION_TEXT, "LAW[:key=value,...]", "auto",
     .help = "The noise: gaussian, student, laplace, poisson, camera, ... A sigma that is left out is learned."},
    {"positive", WP_OPTION_FLAG, .help = "No unknown is negative."},
    {"bounds", WP_OPTION_TEXT, "LOW,HIGH", .help = "Every unknown lies in this range; leave one end empty for none."},
    {"dictionary", WP_OPTION_ARRAY, "FILE",
     .help = "For --prior LAW:dictionary, a matrix with one row per value of the result and one column per atom."},
    {0},
};

static const wp_transform transforms[] = {
    {"identity", .mix = {.identity = 1}},
    {"dx", .mix = {.first = {0, 0, 1}}},
    {"dy", .mix = {.first = {0, 1, 0}}},
    {"dz", .mix = {.first = {1, 0, 0}}},
    {"gradient", .mix = {.first = {1, 1, 1}}},
    {"gradient-norm", {.first = {1, 1, 1}}, .grouped = true},
    {"laplacian", .mix = {.laplacian = 1}},
    {"hessian", .mix = {.hessian = 1}},
    {"hessian-norm", {.hessian = 1}, .grouped = true},
    {"edges", .mix = {.first = {1, 1, 1}, .hessian = 1}},
    {"edges-norm", {.first = {1, 1, 1}, .hessian = 1}, .grouped = true},
    {"wavelet", {.identity = 1}, .basis = WP_BASIS_WAVELET},
    {"dct", {.identity = 1}, .basis = WP_BASIS_DCT},
    {"dictionary", {.identity = 1}, .basis = WP_BASIS_DICTIONARY},
};

const char *wp_key_name(const wp_law *law, size_t key, bool noise) {
    return noise && key == 0 && !(law->traits & WP_LAW_COUNTS) ? "sigma" : law->keys[key].name;
}

static const char *append(wp_scope *scope, const char *list, const char *name) {
    const char *longer = wp_format(scope, "%s%s%s", list, *list ? ", " : "", name);
    return longer ? longer : "";
}

static bool law_fits(const wp_law *law, bool noise) {
    return noise ? law->traits & (WP_LAW_EVEN | WP_LAW_NOISE | WP_LAW_NOISE_ONLY) : !(law->traits & WP_LAW_NOISE_ONLY);
}

static bool parse_law(wp_scope *scope, const wp_settings *settings, const char *name, bool noise, wp_term_spec *spec) {
    spec->law = wp_law_find(scope, settings, name);
    if (spec->law && law_fits(spec->law, noise))
        return true;
    const char *known = "auto";
    for (size_t i = 0; wp_law_at(i); i++)
        if (law_fits(wp_law_at(i), noise))
            known = append(scope, known, wp_law_at(i)->name);
    return wp_refuse(scope->error, "'%s' is not a law for --%s; choose from %s", name, noise ? "noise" : "prior",
                     known);
}

static const char *usual_transform(const wp_law *law) {
    return law->traits & WP_LAW_POSITIVE || (law->hidden && law->hidden->tie != WP_TIE_LINES) ? "identity" : "gradient";
}

static bool parse_transform(wp_scope *scope, const char *name, wp_term_spec *spec) {
    const char *known = "";
    for (size_t i = 0; i < WP_COUNT(transforms); i++) {
        if (name && strcmp(transforms[i].name, name) == 0) {
            spec->transform = transforms[i];
            return true;
        }
        known = append(scope, known, transforms[i].name);
    }
    if (!name)
        return wp_refuse(scope->error, "--prior %s needs a transform, as in %s:%s; choose from %s", spec->law->name,
                         spec->law->name, usual_transform(spec->law), known);
    return wp_refuse(scope->error, "'%s' is not a transform; choose from %s", name, known);
}

static bool parse_value(wp_error *error, const char *name, const char *text, size_t key, wp_term_spec *spec) {
    const wp_law_key *rule = &spec->law->keys[key];
    if (!isnan(spec->values[key]) || spec->learn[key])
        return wp_refuse(error, "%s's %s is given twice; give it once", spec->law->name, name);
    if (strcmp(text, "learn") == 0) {
        spec->learn[key] = true;
        return rule->most > 0 || wp_refuse(error, "%s's %s can't be learned; give a number", spec->law->name, name);
    }
    double *value = &spec->values[key];
    if (!wp_parse_number(text, value))
        return wp_refuse(error, "%s=%s is not a number; give one, or %s=learn", name, text, name);
    /* A value with units is checked again when the data's size is known. */
    if (rule->dimension && (rule->low > 0 ? *value <= 0 : rule->low == 0 && *value < 0))
        return wp_refuse(error, "%s=%s is not positive; give a positive %s", name, text, name);
    if (!rule->dimension && (*value < rule->low || *value > rule->high))
        return wp_refuse(error, "%s's %s can't be %s; give a value from %g to %g", spec->law->name, name, text,
                         rule->low, rule->high);
    return true;
}

static bool parse_pair(wp_scope *scope, char *pair, bool noise, wp_term_spec *spec) {
    const char *name = strsep(&pair, "="), *known = "";
    for (size_t key = 0; key < wp_law_key_count(spec->law); key++) {
        if (pair && strcmp(name, wp_key_name(spec->law, key, noise)) == 0)
            return parse_value(scope->error, name, pair, key, spec);
        known = append(scope, known, wp_key_name(spec->law, key, noise));
    }
    return wp_refuse(scope->error, "'%s' is not a key=value of %s; its keys are %s", name, spec->law->name, known);
}

/* The number of classes decides which other keys there are, so it is read first. */
static bool number_classes(wp_scope *scope, const char *pairs, wp_term_spec *spec) {
    wp_term_spec first = *spec;
    for (char *rest = pairs ? wp_format(scope, "%s", pairs) : NULL; rest;) {
        char *pair = strsep(&rest, ",");
        if (strncmp(pair, "classes=", strlen("classes=")) == 0 && !parse_pair(scope, pair, false, &first))
            return false;
    }
    const double classes = isnan(first.values[0]) ? 2 : first.values[0];
    if (classes != floor(classes))
        return wp_refuse(scope->error, "classes=%g is not a whole number; give one", classes);
    spec->law = wp_hidden_law_new(scope, spec->law, (size_t)classes);
    return spec->law != NULL;
}

bool wp_term_spec_parse(wp_scope *scope, const wp_settings *settings, const char *text, bool noise,
                        wp_term_spec *spec) {
    *spec = (wp_term_spec){0};
    for (size_t key = 0; key < WP_LAW_KEYS; key++)
        spec->values[key] = NAN;
    bool total_variation = !noise && strcspn(text, ":") == 2 && strncmp(text, "tv", 2) == 0;
    char *rest = total_variation ? wp_format(scope, "laplace:gradient-norm%s", text + 2) : wp_format(scope, "%s", text);
    if (!rest || !parse_law(scope, settings, strsep(&rest, ":"), noise, spec))
        return false;
    if (!noise && !parse_transform(scope, strsep(&rest, ":"), spec))
        return false;
    if (spec->law->hidden && !number_classes(scope, rest, spec))
        return false;
    while (rest)
        if (!parse_pair(scope, strsep(&rest, ","), noise, spec))
            return false;
    return true;
}

static bool parse_bounds(wp_scope *scope, const wp_settings *settings, wp_assumptions *assumptions) {
    const char *text = wp_setting_text(settings, "bounds");
    assumptions->low = -INFINITY;
    assumptions->high = INFINITY;
    if (text) {
        char *high = wp_format(scope, "%s", text);
        const char *low = strsep(&high, ",");
        if (!high || (*low && !wp_parse_number(low, &assumptions->low)) ||
            (*high && !wp_parse_number(high, &assumptions->high)))
            return wp_refuse(scope->error, "--bounds can't be '%s'; give LOW,HIGH, as in 0,1 or ,255", text);
    }
    assumptions->positive = wp_setting_given(settings, "positive");
    if (assumptions->positive)
        assumptions->low = fmax(assumptions->low, 0);
    return assumptions->low < assumptions->high ||
           wp_refuse(scope->error, "the bounds %g and %g leave no room; give the lower one first", assumptions->low,
                     assumptions->high);
}

bool wp_parse_noise_and_bounds(wp_scope *scope, const wp_settings *settings, wp_assumptions *assumptions) {
    *assumptions = (wp_assumptions){.auto_noise = wp_setting_is(settings, "noise", "auto")};
    const char *noise = assumptions->auto_noise ? "gaussian" : wp_setting_text(settings, "noise");
    return wp_term_spec_parse(scope, settings, noise, true, &assumptions->noise) &&
           parse_bounds(scope, settings, assumptions);
}

bool wp_assumptions_parse(wp_scope *scope, const wp_settings *settings, wp_assumptions *assumptions) {
    const size_t count = wp_max_size(wp_setting_count(settings, "prior"), 1);
    if (count > WP_MAX_PRIORS)
        return wp_refuse(scope->error, "%zu priors are too many; give at most %d", count, WP_MAX_PRIORS);
    if (!wp_parse_noise_and_bounds(scope, settings, assumptions))
        return false;
    assumptions->prior_count = count;
    bool uses_dictionary = false;
    for (size_t i = 0; i < count; i++) {
        const wp_setting *given = wp_setting_at(settings, "prior", i);
        assumptions->auto_prior = !given || strcmp(given->text, "auto") == 0;
        if (assumptions->auto_prior && count > 1)
            return wp_refuse(scope->error, "--prior auto can't be part of a sum; name each term");
        const char *text = assumptions->auto_prior ? WP_FIRST_PRIOR : given->text;
        if (!wp_term_spec_parse(scope, settings, text, false, &assumptions->priors[i]))
            return false;
        uses_dictionary |= assumptions->priors[i].transform.basis == WP_BASIS_DICTIONARY;
    }
    if (wp_setting_given(settings, "dictionary") && !uses_dictionary)
        return wp_refuse(scope->error, "no prior uses --dictionary; give one such as --prior laplace:dictionary");
    return true;
}
