#include "tune/map.h"

#include "approximate/variational.h"
#include "optimise/entropy.h"
#include "tune/closed_form.h"
#include "tune/methods.h"
#include "tune/rules.h"

const wp_option wp_tune_options[] = {
    {"tune", WP_OPTION_CHOICE, "evidence|gcv|cv|lcurve|discrepancy", "evidence",
     .help = "How map, tikhonov, wiener and maxent choose a scale that is left out. maxent's default is discrepancy."},
    {"folds", WP_OPTION_INTEGER, "K", "5", "The number of folds of --tune cv.", 2, 32, 0},
    {"max-norm", WP_OPTION_NUMBER, "R", NULL,
     "Instead of --tune: the best fit whose first prior's filters have a Euclidean norm of at most R.", 1e-37, 1e37, 0},
    {"max-misfit", WP_OPTION_NUMBER, "R", NULL,
     "Instead of --tune: the least penalty whose misfit has a Euclidean norm of at most R.", 1e-37, 1e37, 0},
    {0},
};

static size_t count_free_scales(const wp_problem *problem, wp_standing standing) {
    size_t count = 0;
    for (size_t i = 0; i < problem->parameter_count; i++)
        count += wp_is_free_scale(problem, i) && problem->parameters[i].standing == standing;
    return count;
}

static bool has_free_scale(const wp_problem *problem) {
    return count_free_scales(problem, WP_LEARNED) || count_free_scales(problem, WP_FITTED);
}

/* `rule` is NULL for the evidence. */
static bool find_rule(wp_error *error, const wp_problem *problem, const wp_settings *settings,
                      const wp_rule_of_choice **rule) {
    static const wp_rule_of_choice *const rules[] = {
        &wp_gcv_rule, &wp_cv_rule, &wp_lcurve_rule, &wp_discrepancy_rule, &wp_norm_rule, &wp_misfit_rule, NULL};
    const int given = wp_setting_given(settings, "tune") + wp_setting_given(settings, "max-norm") +
                      wp_setting_given(settings, "max-misfit");
    const bool entropy = problem->terms[1].law == &wp_entropy_law;
    if (given > 1)
        return wp_refuse(error, "--tune, --max-norm and --max-misfit each choose the scale; give one of them");
    *rule = entropy && !given ? &wp_discrepancy_rule : NULL;
    for (size_t i = 0; rules[i]; i++)
        if (wp_setting_is(settings, "tune", rules[i]->name) || wp_setting_given(settings, rules[i]->name))
            *rule = rules[i];
    if (*rule && wp_problem_nonlinear(problem))
        return wp_refuse(error,
                         "a nonlinear model's scales are chosen by the evidence; leave out %s, or give the scales",
                         (*rule)->name);
    if (entropy && !*rule)
        return wp_refuse(error, "entropy has no evidence to tune by; use --tune discrepancy, gcv, cv or lcurve");
    return !*rule || has_free_scale(problem) ||
           wp_refuse(error, "every prior's scale is given, so %s has nothing to choose; leave a scale out",
                     (*rule)->name);
}

static bool tune_by_evidence(wp_scope *scope, wp_minimiser *m, const wp_request *request, float *x,
                             wp_solution *solution) {
    double profile[WP_PROFILE_POINTS];
    /* The curve costs as much as the peak, and only the report needs it. */
    const bool drawn = count_free_scales(m->space.problem, WP_LEARNED) &&
                       !count_free_scales(m->space.problem, WP_FITTED) &&
                       !wp_setting_given(request->settings, "no-report") && !wp_problem_nonlinear(m->space.problem);
    if (!wp_maximise_evidence(scope->error, &m->space, request, x, drawn ? profile : NULL, solution))
        return false;
    if (!has_free_scale(m->space.problem))
        return true;
    wp_path path;
    wp_path_init(&path, m, x);
    for (int k = 0, middle = WP_PROFILE_POINTS / 2; drawn && k < WP_PROFILE_POINTS; k++)
        wp_path_note(&path, (k - middle) * WP_PROFILE_STEP, profile[k]);
    if (drawn)
        wp_path_report(&path, "evidence", 0, solution);
    if (!wp_problem_all(m->space.problem, WP_LAW_GAUSSIAN) || wp_problem_bounded(m->space.problem) ||
        wp_problem_nonlinear(m->space.problem))
        solution->approximation = "the scales come from an approximation of the evidence";
    return true;
}

/* The evidence gives the noise, the ratios between the scales, and a start. */
static bool tune_by_rule(wp_scope *scope, wp_minimiser *m, const wp_rule_of_choice *rule, const wp_request *request,
                         float *x, wp_solution *solution) {
    const wp_problem *problem = m->space.problem;
    wp_solution unheeded = *solution;
    wp_scope local = wp_scope_open(scope->error);
    float *walker = wp_array_new(&local, request->stream, problem->size);
    wp_path path;
    wp_choice choice;
    const bool noise_known = problem->parameters[0].standing != WP_LEARNED;
    bool chosen =
        walker && wp_maximise_evidence(scope->error, &m->space, request, x, NULL, noise_known ? &unheeded : solution);
    if (chosen) {
        wp_copy(request->stream, problem->size, x, walker);
        wp_path_init(&path, m, walker);
        chosen = rule->choose(&local, &path, request, &choice);
    }
    wp_scope_close(&local);
    if (!chosen)
        return false;
    wp_shift_free_scales(&m->space, path.origin, choice.shift);
    wp_path_report(&path, rule->name, choice.shift, solution);
    if (path.unsettled)
        wp_give_up(solution, "a solve on the tuning curve did not converge; raise --iterations, or use another --tune");
    if (!choice.found)
        wp_give_up(solution, rule->failure);
    return true;
}

static bool tuned_mode(wp_scope *scope, const wp_problem *problem, const wp_request *request, wp_solution *solution) {
    const wp_rule_of_choice *rule;
    if (!find_rule(scope->error, problem, request->settings, &rule))
        return false;
    if (!rule && wp_has_closed_form(problem, request->settings))
        return wp_closed_form_mode(scope, problem, request, solution);
    wp_minimiser *m = wp_minimiser_new(scope, problem, request);
    float *x = wp_array_new(scope, request->stream, problem->size);
    return m && x &&
           (rule ? tune_by_rule(scope, m, rule, request, x, solution)
                 : tune_by_evidence(scope, m, request, x, solution)) &&
           wp_report_mode(scope, m, wp_minimise(m, x), x, solution);
}

bool wp_tuned_mode_of_copy(wp_scope *scope, const wp_problem *copy, const wp_request *request, wp_solution *solution) {
    if (!tuned_mode(scope, copy, request, solution))
        return false;
    const wp_term *prior = &copy->terms[1];
    const double scale = solution->parameters[prior->first_key].mean * copy->parameters[prior->first_key].unit;
    json_object_set_new(solution->details, "priors",
                        json_pack("[{sssss{sf}}]", "law", prior->law->name, "transform", prior->transform.name, "scale",
                                  "mean", scale));
    return true;
}

bool wp_check_settled(wp_error *error, const wp_problem *problem) {
    for (size_t i = 0; i < problem->parameter_count; i++)
        if (problem->parameters[i].standing == WP_TO_FIT)
            return wp_refuse(error, "this method can't learn %s's %s; give it, or use --method map",
                             problem->terms[problem->parameters[i].term].law->name, problem->parameters[i].name);
    return true;
}

bool wp_gaussian_mode(wp_scope *scope, const wp_problem *problem, const char *fallback, const wp_request *request,
                      wp_solution *solution) {
    if (wp_setting_is(request->settings, "prior", "auto")) {
        const wp_problem *copy = wp_with_prior(scope, request->stream, problem, fallback);
        return copy && wp_check_settled(scope->error, copy) && wp_tuned_mode_of_copy(scope, copy, request, solution);
    }
    for (size_t j = 1; j <= problem->prior_count; j++)
        if (!(problem->terms[j].law->traits & WP_LAW_GAUSSIAN))
            return wp_refuse(scope->error, "--method %s takes only gaussian priors; for %s use --method map",
                             wp_setting_text(request->settings, "method"), problem->terms[j].law->name);
    return wp_check_settled(scope->error, problem) && tuned_mode(scope, problem, request, solution);
}

static bool solve_tikhonov(wp_scope *scope, const wp_problem *problem, const wp_request *request,
                           wp_solution *solution) {
    return wp_gaussian_mode(scope, problem, "gaussian:identity", request, solution);
}

const wp_method wp_map_method = {"map", "the posterior's mode", wp_tune_options, true, wp_mode_obstacle, tuned_mode};
const wp_method wp_tikhonov_method = {"tikhonov", "quadratic regularisation", wp_tune_options,
                                      false,      wp_mode_obstacle,           solve_tikhonov};
