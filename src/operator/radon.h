/* The Radon transform of a square image, for a parallel beam or a fan on a flat detector.
 *
 * Lengths are in voxels, with x to the right and y up from the axis. At angle a, a point lies t = x cos a + y sin a
 * to the side and d = y cos a - x sin a beyond the axis, and lands on the detector at the index
 *
 *     centre + t / (pitch (1 + d / source)).
 *
 * The rows are (view, cell), and hold line integrals averaged over the cell and divided by `size`. */
#pragma once

#include "backend/rays.h"
#include "operator/operator.h"

typedef struct {
    size_t size;   /* of the image's side */
    double middle; /* the index of the row, and of the column, on the axis */
    size_t views, cells;
    const double *angles; /* in radians; borrowed */
    double centre;
    double pitch;  /* the cells' width, as seen at the axis */
    double source; /* its distance from the axis, beyond the image's corners; INFINITY for a parallel beam */
} wp_beam;

const wp_operator *wp_radon_new(wp_scope *scope, const wp_stream *stream, const wp_beam *beam);

/* x += the adjoint of y, with each weight divided by 1 + d / source. */
void wp_radon_smear(const wp_operator *op, const wp_stream *stream, const float *y, float *x, float *work);

/* How far the ray to a detector index leans from the central one. It runs as the parallel ray of angle a - lean. */
static inline double wp_beam_lean(const wp_beam *beam, double index) {
    return atan((index - beam->centre) * beam->pitch / beam->source);
}

/* The signed distance at which that ray passes the axis. */
static inline double wp_beam_offset(const wp_beam *beam, double index) {
    return (index - beam->centre) * beam->pitch * cos(wp_beam_lean(beam, index));
}
