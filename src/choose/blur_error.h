/* Whether the PSF is slightly wrong, and by how much.
 *
 * Residuals can't tell, since x absorbs the error. But an exact PSF leaves nothing of the scene at the frequencies
 * that it removes, and a wrong one leaks. So the data's periodogram is fitted (by Whittle's likelihood) as
 *
 *     S(frequency) (|H|^2 + leak) + white,
 *
 * with the scene's spectrum S a power law times a free factor for each ring and sector, with and without the leak. */
#pragma once

#include "problem/problem.h"

typedef struct {
    double leak;     /* 0 unless the data clearly call for it */
    double white;    /* the noise's variance */
    double variance; /* of what leaks at the frequencies that deblurring has to restore */
} wp_blur_error;

/* For a problem whose rows lie on its grid. `filled` is the data with any holes filled in. */
bool wp_measure_blur_error(wp_error *error, const wp_stream *stream, const wp_problem *problem, const float *filled,
                           wp_blur_error *result);
