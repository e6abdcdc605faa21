/* Given patterns are often sums of a few plane waves. As such they cost a fraction of the transforms, and go on past
 * the frame as they should. */
#pragma once

#include "operator/fringes.h"

/* `patterns` is (frame, y, x) at the fringes' zoom. If waves match them at every point to 1e-4 of `largest`, this sets
 * the fringes' waves, brightness and amplitudes, over `largest` and with r from the first point. Else it leaves
 * `wave_count` at 0. */
bool wp_recognise_waves(wp_scope *scope, const wp_shape *shape, const float *patterns, double largest,
                        wp_fringes *fringes);
