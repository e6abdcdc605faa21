/* Faults of real instruments that the model lacks, and that are taken out of the frames where they show. Each step adds
 * to the frames' correction, and notes its size in the light, whose offset is in the data's units by now. */
#pragma once

#include "instrument/microscope/illumination/stack.h"

/* This one comes first. */
bool wp_correct_orientations(wp_scope *scope, const wp_stack *stack, wp_illumination *light);

/* For `count` frames from `first` on, which see one scene. */
bool wp_correct_strays(wp_scope *scope, const wp_stack *stack, wp_illumination *light, size_t first, size_t count);
bool wp_correct_drift(wp_scope *scope, const wp_stack *stack, wp_illumination *light, size_t first, size_t count);
