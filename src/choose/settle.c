#include "choose/settle.h"

bool wp_settle(wp_scope *scope, wp_problem *problem, const wp_assumptions *assumptions, const wp_request *request) {
    (void)assumptions, (void)request;
    for (size_t i = 0; i < problem->parameter_count; i++)
        if (problem->parameters[i].standing == WP_TO_FIT)
            return wp_refuse(scope->error, "%s can't be learned here; give its value", problem->parameters[i].name);
    return true;
}
