#include "instrument/microscope/psf/box.h"

#include "io/axes.h"

enum { MOST_VALUES = 1 << 27, MOST_SUBSAMPLES = 25 };

bool wp_psf_box_fit(const wp_setup *setup, const wp_layout *space, size_t zoom, const double reach[3],
                    wp_psf_box *box) {
    wp_shape given = {0};
    if (wp_setting_given(setup->settings, "psf-size") &&
        !wp_setting_shape(setup->scope->error, setup->settings, "psf-size", &given))
        return false;
    if (given.rank && given.rank != box->rank)
        return wp_refuse(setup->scope->error, "--psf-size %s does not fit a PSF of %d axes; give a length for each",
                         wp_shape_text(&given).text, box->rank);
    for (int axis = 0; axis < 3; axis++) {
        const int own = axis + box->rank - 3;
        const size_t length = own < 0 ? 1 : space->shape.n[axis + space->shape.rank - 3] * (axis ? zoom : 1);
        box->n[axis] = own < 0      ? 1
                       : given.rank ? given.n[own]
                                    : 2 * (size_t)fmin(ceil(reach[axis]), (double)(length - 1)) + 1;
    }
    const wp_shape shape = {3, {box->n[0], box->n[1], box->n[2]}};
    return wp_shape_size(&shape) <= MOST_VALUES ||
           wp_refuse(setup->scope->error, "a PSF of shape %s is past the limit of 2^27 values; give --psf-size",
                     wp_shape_text(&shape).text);
}

float *wp_psfs_allocate(wp_scope *scope, const wp_psf_box *box, size_t count, wp_psfs *psfs) {
    wp_kernel *kernel = &psfs->kernel;
    *psfs = (wp_psfs){.count = count, .kernel.shape.rank = box->rank};
    for (int own = 0, axis = 3 - box->rank; axis < 3; own++, axis++) {
        kernel->shape.n[own] = box->n[axis];
        kernel->origin[own] = box->n[axis] / 2;
        if (box->step[axis] > 0)
            psfs->axes[own] = (wp_axis){.kind = WP_AXIS_SPACE, .step = box->step[axis] * 1e6, .unit = "µm"};
    }
    float *values = WP_NEW(scope, float, count *wp_shape_size(&kernel->shape));
    kernel->values = values;
    return values;
}

bool wp_radial_new(wp_scope *scope, const wp_psf_box *box, double step, wp_radial *table) {
    const double corner = hypot(box->step[1] * (double)(box->n[1] + 1), box->step[2] * (double)(box->n[2] + 1)) / 2;
    *table = (wp_radial){box->n[0], (size_t)(corner / step) + 3, step, NULL};
    table->values = WP_NEW(scope, float, table->planes * table->radii);
    return table->values != NULL;
}

/* Where the index-th of `count` even subsamples of sample `at` lies, in samples from the origin. */
static double subsample(const wp_psf_box *box, int axis, size_t at, size_t index, size_t count) {
    return wp_box_offset(box, axis, at) + ((double)index + 0.5) / (double)count - 0.5;
}

void wp_radial_to_box(const wp_radial *table, const wp_psf_box *box, float *values) {
    const size_t area = box->n[1] * box->n[2];
    const size_t m =
        box->binned ? (size_t)fmin(5 + fmax(box->step[1], box->step[2]) / table->step / 6, MOST_SUBSAMPLES) : 1;
    for (size_t i = 0; i < area; i++)
        for (size_t j = 0; j < m * m; j++) {
            const double y = subsample(box, 1, i / box->n[2], j / m, m) * box->step[1];
            const double x = subsample(box, 2, i % box->n[2], j % m, m) * box->step[2];
            const double radius = sqrt(x * x + y * y) / table->step;
            const float *near = table->values + (size_t)radius, part = (float)(radius - floor(radius));
            for (size_t plane = 0; plane < table->planes; plane++, near += table->radii)
                values[plane * area + i] += near[0] + part * (near[1] - near[0]);
        }
}

bool wp_psfs_make(wp_setup *setup, const char *source, const wp_layout *space, size_t zoom, wp_psfs *psfs) {
    /* At a zoom, the instrument does the binning. */
    wp_psf_box box = {.rank = space->shape.rank, .binned = zoom == 1};
    for (int axis = 3 - box.rank; axis < 3; axis++)
        box.step[axis] = wp_step_in_metres(&space->axes[axis + box.rank - 3]) / (double)(axis ? zoom : 1);
    return strcmp(source, "beads") == 0  ? wp_psf_from_beads(setup, space, zoom, psfs)
           : strcmp(source, "otf") == 0  ? wp_psf_from_otf(setup, space, zoom, &box, psfs)
           : strcmp(source, "fwhm") == 0 ? wp_psf_from_shape(setup, space, zoom, &box, psfs)
                                         : wp_psf_from_lens(setup, space, zoom, &box, psfs);
}
