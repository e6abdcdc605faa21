/* The methods that --method can name, and what each can take. */
#pragma once

#include "instrument/instrument.h"

/* Each in turn, then NULL. */
const wp_method *wp_method_at(size_t index);

/* Why the method can't solve the problem; NULL if it can. */
const char *wp_method_obstacle(const wp_method *method, const wp_problem *problem);

/* The names of those that can solve the problem, or with NULL of all. */
const char *wp_method_names(wp_scope *scope, const wp_problem *problem);

/* Whether it gives error bars, and can save draws. */
bool wp_method_draws(const wp_method *method);

/* Whether it needs nothing of the model but its products, and so no preconditioner. */
bool wp_method_only_multiplies(const wp_method *method);

/* Tells the user of each option that was given and will do nothing. That is only a note, so that one set of options can
 * serve several methods. But another method's option is refused by the sampler: --method was more likely forgotten. */
bool wp_method_check_options(const wp_method *method, wp_setup *setup);
