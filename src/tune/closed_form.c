#include "tune/closed_form.h"

#include "approximate/variational.h"
#include "optimise/terms.h"
#include "sample/spectral.h"
#include "tune/search.h"

bool wp_has_closed_form(const wp_problem *problem, const wp_settings *settings) {
    return wp_spectral_applies(problem) && !wp_setting_given(settings, "solver");
}

static void report_curve(wp_spectral *s, const double *peak, wp_solution *solution) {
    const wp_density density = wp_spectral_density(s, (double[WP_MAX_DIMENSIONS]){0});
    wp_minimiser at_peak = {.space = s->space};
    wp_path path;
    wp_path_init(&path, &at_peak, NULL);
    const double least = density.energy(s, peak);
    for (int k = -WP_PROFILE_POINTS / 2; k <= WP_PROFILE_POINTS / 2; k++) {
        double point[WP_MAX_DIMENSIONS];
        for (size_t i = 0; i < s->learned_count; i++)
            point[i] = peak[i] + (wp_is_free_scale(s->space.problem, s->learned[i]) ? k * WP_PROFILE_STEP : 0);
        wp_path_note(&path, k * WP_PROFILE_STEP, density.energy(s, point) - least);
    }
    wp_path_report(&path, "evidence", 0, solution);
}

bool wp_closed_form_mode(wp_scope *scope, const wp_problem *problem, const wp_request *request, wp_solution *solution) {
    wp_spectral s;
    double peak[WP_MAX_DIMENSIONS] = {0};
    float *x = wp_array_unset(scope, request->stream, problem->size);
    if (!wp_spectral_init(scope, &s, problem, request->stream))
        return false;
    wp_spectral_find_peak(&s, peak);
    wp_spectral_set(&s, peak);
    wp_spectral_posterior(&s, x);
    json_object_set_new(solution->details, "solver", json_string("filter"));
    wp_json_count(solution->details, "iterations", 0);
    if (!wp_report_point(scope, &s.space, x, solution))
        return false;
    if (s.learned_count && wp_is_free_scale(problem, s.learned[s.learned_count - 1]))
        report_curve(&s, peak, solution);
    return true;
}
