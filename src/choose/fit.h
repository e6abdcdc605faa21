/* Prior values whose normalising constant has no closed form: the ratios between a sum's scales, and shapes. They are
 * fitted to the marginal likelihood by stochastic approximation (Vidal, De Bortoli, Pereyra and Durmus 2020), whose
 * gradient is the energy's mean derivative under the prior minus that under the posterior. Then they are held, so
 * that no chain can drift. A sum's common scale still has an exact constant, and stays part of the posterior. */
#pragma once

#include "problem/method.h"

/* Does nothing unless a prior has a parameter that is WP_TO_FIT. */
bool wp_fit_priors(wp_scope *scope, wp_problem *problem, const wp_assumptions *assumptions, const wp_request *request);
