/* The parts of a model that are the same for given patterns and for estimated ones. */
#pragma once

#include "instrument/microscope/optics.h"
#include "operator/fringes.h"

/* The PSFs for the last two or three axes of `space`, on the unknown's grid. */
bool wp_sim_psfs(wp_setup *setup, const wp_layout *space, size_t zoom, wp_psfs *psfs);

/* Lays out the result: the data without `dropped` axes, and finer along y and x. */
void wp_sim_result(wp_setup *setup, wp_axes dropped, size_t zoom);

/* The plane's kernel. Binning is a further blur by a box, of which every zoom-th point is kept. */
bool wp_sim_kernel(wp_scope *scope, const wp_psfs *psfs, const wp_region *place, size_t zoom, wp_kernel *kernel,
                   double *gain);

/* Lays out the model's grid and rows, and gives it the fringes as its operator. Their r counts from `origin` points
 * into the result. */
bool wp_sim_fringe_model(wp_scope *scope, const wp_setup *setup, double origin, wp_fringes *fringes, wp_model *model);
