#include "choose/settle.h"

#include "choose/fit.h"
#include "choose/noise.h"
#include "choose/pilot.h"
#include "choose/prior.h"
#include "choose/ranges.h"

/* With fewer data there is too little to choose by, and `auto` stays heavy:edges with Gaussian noise. */
enum { LEAST_DATA = 100 };

/* Rough values of the scales, the noise's variance, and a rough mean. */
static bool run_pilot(wp_scope *scope, wp_problem *problem, const wp_request *request, bool auto_noise, bool camera,
                      float *mean) {
    wp_scope local = wp_scope_open(scope->error);
    wp_ensemble *pilot = wp_pilot_new(&local, problem, request, 0);
    if (pilot && wp_pilot_approach(scope->error, pilot, WP_APPROACH) &&
        (!(auto_noise || camera) || wp_settle_noise(scope, problem, pilot, auto_noise)) &&
        wp_pilot_hand_over(scope, pilot, problem))
        wp_copy(request->stream, problem->size, pilot->record.centre, mean);
    wp_scope_close(&local);
    return wp_scope_ok(scope);
}

bool wp_settle(wp_scope *scope, wp_problem *problem, const wp_assumptions *assumptions, const wp_request *request) {
    const wp_term *data = &problem->terms[0];
    const bool enough = data->count >= LEAST_DATA, hidden = wp_problem_any(problem, WP_LAW_HIDDEN);
    const bool camera = data->law->traits & WP_LAW_GAUSSIAN && wp_law_key_count(data->law) > 1;
    const bool auto_noise = assumptions->auto_noise && enough && !problem->model.variance;
    const bool auto_prior = assumptions->auto_prior && enough;
    if (!wp_check_learnable(scope->error, problem))
        return false;
    wp_raise_scale_floors(problem);
    if (camera || auto_noise || auto_prior) {
        wp_scope local = wp_scope_open(scope->error);
        float *mean = wp_array_new(&local, request->stream, problem->size);
        problem->choices = auto_noise || auto_prior ? wp_json_own(scope, json_object()) : NULL;
        if (mean && run_pilot(scope, problem, request, auto_noise, camera, mean) && auto_prior)
            wp_choose_prior(scope, problem, request, mean);
        wp_scope_close(&local);
        wp_raise_scale_floors(problem);
    }
    return wp_scope_ok(scope) && (hidden || wp_fit_priors(scope, problem, assumptions, request));
}
