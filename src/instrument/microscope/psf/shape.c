/* A Gaussian or Moffat PSF of given widths. */
#include "instrument/microscope/psf/box.h"

/* In samples, along the box's three axes. One width is for y and x. */
static bool read_widths(const wp_setup *setup, const wp_layout *space, size_t zoom, wp_psf_box *box, double width[3]) {
    double given[3];
    size_t count;
    if (!wp_setting_lengths(setup, "fwhm", true, given, (size_t)space->shape.rank, &count))
        return false;
    box->rank = count > 1 ? (int)count : space->shape.rank > 1 ? 2 : 1;
    for (int axis = 3 - box->rank; axis < 3; axis++) {
        const double one = given[count > 1 ? axis + box->rank - 3 : 0];
        if (one > 0 && !(box->step[axis] > 0))
            return wp_refuse(setup->scope->error, "--fwhm is a length, and the data's step is not known; give --%s",
                             axis ? "pixel" : "z-step");
        width[axis] = one > 0 ? one / box->step[axis] : -one * (double)(axis ? zoom : 1);
    }
    return true;
}

/* Widths are those seen in the data, so the shape is sampled, and not averaged over pixels. */
bool wp_psf_from_shape(wp_setup *setup, const wp_layout *space, size_t zoom, wp_psf_box *box, wp_psfs *psfs) {
    const double beta = wp_setting_number(setup->settings, "moffat"), core = beta > 0 ? 4 * (exp2(1 / beta) - 1) : 0;
    /* A Moffat shape is kept out to 1e-4 of its peak, and a Gaussian to 1e-7. */
    const double widths = beta > 0 ? fmax(sqrt((pow(1e4, 1 / beta) - 1) / core), 2.4) : 2.4;
    double width[3] = {1, 1, 1};
    if (!read_widths(setup, space, zoom, box, width) ||
        !wp_psf_box_fit(setup, space, zoom, (double[]){widths * width[0], widths * width[1], widths * width[2]}, box))
        return false;
    float *values = wp_psfs_allocate(setup->scope, box, 1, psfs);
    for (size_t i = 0, size = box->n[0] * box->n[1] * box->n[2]; values && i < size; i++) {
        const size_t at[3] = {i / box->n[2] / box->n[1], i / box->n[2] % box->n[1], i % box->n[2]};
        double squared = 0;
        for (int axis = 0; axis < 3; axis++)
            squared += pow(wp_box_offset(box, axis, at[axis]) / width[axis], 2);
        values[i] = (float)(beta > 0 ? pow(1 + core * squared, -beta) : exp2(-4 * squared));
    }
    return values != NULL;
}
