/* What is shown of a SIM plane besides its fields. */
#pragma once

#include "report/report.h"
#include "report/residual.h"

/* A new object: the frequency up to which the estimate is more signal than noise, and its period. */
json_t *wp_sim_resolution(wp_scope *scope, const wp_setup *setup, const wp_problem *problem,
                          const wp_solution *solution, const wp_residuals *residuals);

/* Adds the widefield image, and its spectrum and the estimate's. Both arrays are on the host. */
bool wp_report_add_sim(wp_scope *scope, wp_report *report, const wp_setup *setup, const float *data,
                       const float *estimate);
