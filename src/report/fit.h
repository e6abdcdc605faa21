/* Whether the model fits the data.
 *
 * Under the right model the scores of a posterior mean have the covariance I - H, where the hat matrix H lies between
 * 0 and I and its trace counts the fitted degrees of freedom. So they are smaller than the noise, and negatively
 * correlated where the signal is smooth, and neither is a fault. Each test looks only the other way, and asks for
 * an effect that matters on top of four standard errors, so that neither many data nor few set it off. */
#pragma once

#include "report/residual.h"

/* A new object, the "fit" of docs/report.md. */
json_t *wp_judge_fit(const wp_problem *problem, const wp_solution *solution, const wp_residuals *residuals);
