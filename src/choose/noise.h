/* Gaussian noise whose variance differs from datum to datum:
 *
 *     variance = sigma^2 + gain max(signal - offset, 0) + an allowance for a wrong PSF.
 *
 * It is fitted to a pilot's residuals, with the pilot's mean as the signal, and then held, so that what follows is
 * exact for that variance. `camera` always has the second part; `auto` has each only if the data call for it. */
#pragma once

#include "sample/chain.h"

/* `pilot` has arrived, and goes on with the new variance. */

bool wp_settle_noise(wp_scope *scope, wp_problem *problem, wp_ensemble *pilot, bool automatic);
