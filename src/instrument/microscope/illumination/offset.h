/* The camera's offset. The fringes that can be seen are as strong as the light is above it. */
#pragma once

#include "instrument/microscope/illumination/stack.h"

/* Sets the light's offset, given the frames' mean and the variance of their noise. */
bool wp_fit_offset(wp_scope *scope, const wp_stack *stack, double level, double noise, wp_illumination *light);
