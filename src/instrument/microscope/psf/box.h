/* What every maker of a PSF fills, and the makers. */
#pragma once

#include "instrument/microscope/optics.h"

/* A kernel's box, with its origin in the middle. Axes that the kernel lacks have the length 1. */
typedef struct {
    int rank;
    size_t n[3];
    double step[3]; /* in metres, or 0 */
    bool binned;    /* values are means over a pixel, and else samples at its middle */
} wp_psf_box;

/* Sets the lengths from --psf-size, or else to reach `reach` samples each way, or as far as the data do. */
bool wp_psf_box_fit(const wp_setup *setup, const wp_layout *space, size_t zoom, const double reach[3], wp_psf_box *box);

/* Lays out `count` kernels of the box's shape, and returns their values, which are zeros. */
float *wp_psfs_allocate(wp_scope *scope, const wp_psf_box *box, size_t count, wp_psfs *psfs);

/* How many samples past the origin an index lies. */
static inline double wp_box_offset(const wp_psf_box *box, int axis, size_t index) {
    const size_t origin = box->n[axis] / 2;
    return (double)index - (double)origin;
}

/* A PSF with symmetry about the optical axis: values[plane][radius], at radii `step` metres apart. */
typedef struct {
    size_t planes, radii;
    double step;
    float *values;
} wp_radial;

/* A table that is empty, and wide enough for the box. */
bool wp_radial_new(wp_scope *scope, const wp_psf_box *box, double step, wp_radial *table);
bool wp_radial_to_box(const wp_setup *setup, const wp_radial *table, const wp_psf_box *box, float *values);

/* Fills `table->values`, for planes `z_step` apart of which the middle one is in focus. */
bool wp_diffract(wp_error *error, const wp_optics *optics, double z_step, wp_radial *table);

/* As wp_psfs_make. The box comes with the rank and steps of the unknown's grid. */
bool wp_psf_from_lens(wp_setup *setup, const wp_layout *space, size_t zoom, wp_psf_box *box, wp_psfs *psfs);
bool wp_psf_from_shape(wp_setup *setup, const wp_layout *space, size_t zoom, wp_psf_box *box, wp_psfs *psfs);
bool wp_psf_from_otf(wp_setup *setup, const wp_layout *space, size_t zoom, wp_psf_box *box, wp_psfs *psfs);
bool wp_psf_from_beads(wp_setup *setup, const wp_layout *space, size_t zoom, wp_psfs *psfs);
