/* Short trial runs of the sampler, on which choices are based. Between runs the problem may be changed. */
#pragma once

#include "sample/chain.h"

enum { WP_PILOT_CHAINS = 2 };

/* `number` keeps different pilots' random numbers apart from each other and from the method's. */
wp_ensemble *wp_pilot_new(wp_scope *scope, const wp_problem *problem, const wp_request *request, unsigned number);

/* One round of warm-up, after which the pilot is in phase `next`, and its record's centre is the round's mean. */
bool wp_pilot_round(wp_error *error, wp_ensemble *pilot, size_t sweeps, wp_phase next, wp_sweep_callback *after,
                    void *context);

/* Runs the inexact moves until the chains have about arrived. */
bool wp_pilot_approach(wp_error *error, wp_ensemble *pilot, wp_phase next);

/* The same, but only waits for the noise level: enough when the prior is about to be replaced. */
bool wp_pilot_glance(wp_error *error, wp_ensemble *pilot);

/* The geometric mean of a parameter over the chains. */
double wp_pilot_value(const wp_ensemble *pilot, size_t parameter);

/* Sets a parameter in the problem and in the chains. */
void wp_pilot_set(wp_ensemble *pilot, wp_problem *problem, size_t parameter, double value);

/* Makes the pilot's state the problem's starting point. */
bool wp_pilot_hand_over(wp_scope *scope, const wp_ensemble *pilot, wp_problem *problem);
