#include "sample/independent.h"

#include "sample/record.h"

static const double NORMAL_975 = 1.959963985;

void wp_report_normal(const wp_workspace *space, const float *mean, const float *std, float *lower, float *upper,
                      wp_solution *solution) {
    const wp_problem *problem = space->problem;
    wp_combine(space->stream, problem->size, 1, mean, -NORMAL_975, std, lower);
    wp_combine(space->stream, problem->size, 1, mean, NORMAL_975, std, upper);
    const wp_field fields[] = {{"estimate", mean, false, problem->unit},
                               {"std", std, false, problem->unit},
                               {"lower", lower, false, problem->unit},
                               {"upper", upper, false, problem->unit}};
    for (size_t i = 0; i < WP_COUNT(fields); i++)
        wp_solution_add(solution, fields[i]);
}

bool wp_record_independent(wp_scope *scope, const wp_workspace *space, const wp_request *request, wp_drawer drawer,
                           wp_solution *solution) {
    if (!request->regions && !request->keep_draw)
        return true;
    const wp_problem *problem = space->problem;
    const wp_settings *settings = request->settings;
    const size_t chains = (size_t)wp_setting_number(settings, "chains"),
                 ess = (size_t)wp_setting_number(settings, "ess");
    const size_t length = wp_setting_given(settings, "draws") ? (size_t)wp_setting_number(settings, "draws")
                                                              : (ess + chains - 1) / chains;
    wp_record *record = WP_NEW(scope, wp_record, 1);
    float *x = wp_array_new(scope, request->stream, problem->size);
    if (!record || !wp_record_init(scope, record, problem, request, chains, wp_min_size(length, 1 << 16)))
        return false;
    wp_random random = request->random;
    for (size_t i = 0; i < chains * length && !wp_monitor_stopped(request->stream->monitor); i++) {
        wp_monitor_update(request->stream->monitor, "drawing", (double)i / (double)(chains * length), -1);
        drawer.draw(drawer.context, &random, x);
        wp_record_add(record, request->stream, i % chains, x, space->values);
    }
    wp_json_count(solution->details, "draws", chains * length);
    return wp_monitor_check(request->stream->monitor, scope->error) && wp_record_series(scope, record, false, solution);
}
