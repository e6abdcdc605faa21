/* The mosaic from which a tiled plane's noise and prior are learned. Its patches are picked so that together they
 * have the whole plane's brightness, contrast and noise. Gaps wider than the blur keep them from seeing each other. */
#pragma once

#include "run/pieces/solving.h"

bool wp_survey_choose(const wp_solving *s, size_t plane, wp_window *window);
