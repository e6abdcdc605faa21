/* The microscope's numbers, and the PSFs that psf/ makes where none is given: from the optics, a shape, beads or an
 * OTF.
 *
 * The other folders are for structured illumination. frames/ finds the frames in a file, illumination/ estimates their
 * patterns, and sim/ is the instrument. */
#pragma once

#include "instrument/blur/psf.h"

extern const wp_option wp_optics_options[];

/* The option that says how the PSF is made ("psf", "beads", "otf", "fwhm" or "na"), where "na" also stands for
 * optics in the file's metadata. NULL after a refusal. */
const char *wp_psf_source(const wp_setup *setup);

/* The data's axes in space, of which there are up to three, with the steps of --pixel and --z-step. */
bool wp_sampled_space(wp_setup *setup, wp_axes axes, wp_layout *space);

/* Kernels for the last axes of `space`, with `zoom` samples per pixel along y and x. For every source but "psf". */
bool wp_psfs_make(wp_setup *setup, const char *source, const wp_layout *space, size_t zoom, wp_psfs *psfs);

/* Lengths are in metres. What is neither given nor in the file is 0. */
typedef struct {
    double na, emission, excitation;
    double immersion, sample; /* refractive indices */
    double depth;             /* of the focus below the coverslip */
    double pinhole;           /* its diameter in Airy units; 0 for widefield */
} wp_optics;

bool wp_optics_read(const wp_setup *setup, size_t channel, wp_optics *optics);

/* A list of up to `capacity` lengths such as 80nm,0.3um. With `pixels`, a bare number is stored as its negative. */
bool wp_setting_lengths(const wp_setup *setup, const char *name, bool pixels, double *metres, size_t capacity,
                        size_t *count);

/* How many channels the data have, which is 1 if they have no such axis. */
size_t wp_channel_count(const wp_setup *setup);
