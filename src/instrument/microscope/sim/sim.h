/* Structured illumination: frame k is the scene times pattern k, blurred and binned. */
#pragma once

#include "instrument/instrument.h"

/* The mean of a plane's frames, as (z, y, x) on the data's grid. */
float *wp_sim_widefield(wp_scope *scope, const wp_setup *setup, const float *data);

/* The instrument's steps with --patterns. */
bool wp_sim_given_plan(wp_setup *setup);
bool wp_sim_given_model(wp_scope *scope, wp_setup *setup, const wp_region *place, wp_model *model);
bool wp_sim_given_observe(wp_setup *setup);

/* And without. Only then can the result be a volume. */
extern const wp_option wp_sim_estimation_options[];
bool wp_sim_estimated_plan(wp_setup *setup);
bool wp_sim_estimated_model(wp_scope *scope, wp_setup *setup, const wp_region *place, wp_model *model);
size_t wp_sim_estimated_plane_of(const wp_setup *setup, size_t section);
