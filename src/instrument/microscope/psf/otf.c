/* A PSF from its Fourier transform. */
#include <complex.h>

#include "instrument/microscope/psf/box.h"
#include "operator/frequencies.h"

/* In periods of the highest frequency that is passed; as for a computed PSF. */
static const double PLANE_REACH = 8, VOLUME_REACH = 12, AXIAL_REACH = 8, RADII_PER_PERIOD = 48;
static const double NEGLIGIBLE = 1e-3;

/* values[radial][axial], with the axial frequencies in NumPy's order. Steps are in cycles per metre. */
typedef struct {
    const float complex *values;
    size_t radial, axial;
    double radial_step, axial_step;
} radial_otf;

static double axial_frequency(const radial_otf *otf, size_t index) {
    return otf->axial_step * (2 * index > otf->axial ? (double)index - (double)otf->axial : (double)index);
}

static void find_support(const radial_otf *otf, double *radial, double *axial) {
    *radial = *axial = 0;
    for (size_t i = otf->axial; i < otf->radial * otf->axial; i++)
        if (cabsf(otf->values[i]) > NEGLIGIBLE * cabsf(otf->values[0])) {
            const size_t ring = i / otf->axial;
            *radial = fmax(*radial, otf->radial_step * (double)ring);
            *axial = fmax(*axial, fabs(axial_frequency(otf, i % otf->axial)));
        }
}

/* A Fourier sum along z, and a Hankel transform across it. */
static bool transform_radial(wp_scope *scope, const radial_otf *otf, double z_step, wp_radial *table) {
    double *slices = WP_NEW(scope, double, otf->radial * table->planes);
    const size_t middle = table->planes / 2;
    for (size_t i = 0; slices && i < otf->radial * table->planes; i++) {
        const double z = ((double)(i % table->planes) - (double)middle) * z_step;
        for (size_t j = 0; j < otf->axial; j++)
            slices[i] += creal(otf->values[i / table->planes * otf->axial + j] *
                               cexp(2 * M_PI * I * axial_frequency(otf, j) * z));
    }
    for (size_t r = 0; slices && r < table->radii; r++)
        for (size_t ring = 0; ring < otf->radial; ring++) {
            /* 1 / 12 is the trapezoid rule's correction at the end. */
            const double weight = (ring ? (double)ring : 1.0 / 12) *
                                  j0(2 * M_PI * otf->radial_step * (double)ring * table->step * (double)r);
            for (size_t plane = 0; plane < table->planes; plane++)
                table->values[plane * table->radii + r] += (float)(weight * slices[ring * table->planes + plane]);
        }
    return slices != NULL;
}

/* As OMX instruments and cudasirecon save it: (order, radial, axial), with steps in cycles per micron. Order 0 is the
 * widefield OTF. */
static bool from_radial(wp_setup *setup, const wp_layout *file, const float *values, const wp_layout *space,
                        size_t zoom, wp_psf_box *box, wp_psfs *psfs) {
    const int last = file->shape.rank - 2;
    radial_otf otf = {(const float complex *)values, file->shape.n[last - 1], file->shape.n[last],
                      file->axes[last - 1].step * 1e6, file->axes[last].step * 1e6};
    if (otf.radial == 1)
        otf = (radial_otf){otf.values, otf.axial, 1, otf.axial_step, 0};
    box->rank = otf.axial > 1 ? box->rank : 2;
    double radial, axial;
    find_support(&otf, &radial, &axial);
    if (!(radial > 0) || space->shape.rank < 2 || (box->rank == 3 && !(axial > 0)))
        return wp_refuse(setup->scope->error, "the complex OTF is no radial average with its steps in the header; give "
                                              "the PSF with --psf instead");
    if (!(box->step[1] > 0 && box->step[2] > 0) || (box->rank == 3 && !(box->step[0] > 0)))
        return wp_refuse(setup->scope->error,
                         "a radial OTF needs the data's steps; give --pixel, and --z-step for a stack");
    /* A sampled transform repeats itself, so it says nothing past half its period. */
    const double sideways = fmin((box->rank == 3 ? VOLUME_REACH : PLANE_REACH) / radial, 0.35 / otf.radial_step);
    const double deep = box->rank == 3 ? fmin(AXIAL_REACH / axial, 0.45 / otf.axial_step) / box->step[0] : 0;
    wp_radial table;
    if (!wp_psf_box_fit(setup, space, zoom, (double[]){deep, sideways / box->step[1], sideways / box->step[2]}, box) ||
        !wp_radial_new(setup->scope, box, 1 / (RADII_PER_PERIOD * radial), &table) ||
        !transform_radial(setup->scope, &otf, box->step[0], &table))
        return false;
    float *kernel = wp_psfs_allocate(setup->scope, box, 1, psfs);
    return kernel && wp_radial_to_box(setup, &table, box, kernel);
}

/* Zero frequency is where the OTF peaks: in the middle, or in the corner. */
static bool from_array(wp_scope *scope, const wp_shape *shape, const float *values, wp_psf_box *box, wp_psfs *psfs) {
    const wp_stream host = {wp_cpu_backend(0), 1, NULL};
    size_t middle = 0, peak = 0;
    for (size_t i = 0, size = wp_shape_size(shape); i < size; i++)
        peak = values[i] > values[peak] ? i : peak;
    for (int axis = 0; axis < shape->rank; axis++)
        middle = middle * shape->n[axis] + shape->n[axis] / 2;
    if (shape->rank > box->rank || !(fmaxf(values[0], values[middle]) > 0.9F * values[peak]))
        return wp_refuse(scope->error,
                         "an OTF of shape %s has more axes than the data, or peaks neither in its middle nor at index "
                         "0; give all its frequencies, or the PSF with --psf",
                         wp_shape_text(shape).text);
    box->rank = shape->rank;
    wp_three_axes(shape, box->n);
    const wp_fft *fft = host.backend->fft->plan(scope, shape, 1);
    float *kernel = fft ? wp_psfs_allocate(scope, box, 1, psfs) : NULL;
    float *spectrum = kernel ? WP_NEW(scope, float, 2 * fft->bins + fft->work) : NULL;
    const int32_t *cycles[3];
    for (int axis = 0; spectrum && axis < shape->rank; axis++)
        cycles[axis] = wp_bin_cycles(scope, &host, fft, axis);
    if (!spectrum || !wp_scope_ok(scope))
        return false;
    for (size_t bin = 0; bin < fft->bins; bin++) {
        size_t at = 0;
        double turns = 0;
        for (int axis = 0; axis < shape->rank; axis++) {
            const size_t n = shape->n[axis], origin = n / 2;
            at = at * n + ((size_t)(cycles[axis][bin] + (ptrdiff_t)n) + (values[middle] > values[0] ? origin : 0)) % n;
            turns += (double)cycles[axis][bin] * (double)origin / (double)n;
        }
        spectrum[bin] = values[at] * (float)cos(2 * M_PI * turns);
        spectrum[fft->bins + bin] = values[at] * (float)-sin(2 * M_PI * turns);
    }
    host.backend->fft->inverse(fft, 1, spectrum, kernel, spectrum + 2 * fft->bins);
    return true;
}

bool wp_psf_from_otf(wp_setup *setup, const wp_layout *space, size_t zoom, wp_psf_box *box, wp_psfs *psfs) {
    wp_source *source =
        wp_open_setting(setup->scope, setup->settings, "otf", &(wp_table_options){.no_axis = true, .pairs = true});
    const float *values = source ? wp_source_read_all(setup->scope, source) : NULL;
    if (!values)
        return false;
    const wp_layout *file = wp_source_layout(source);
    for (size_t i = 0, size = wp_shape_size(&file->shape); i < size; i++)
        if (!isfinite(values[i]))
            return wp_refuse(setup->scope->error, "the OTF holds NaN or infinity; give finite values");
    return file->pairs ? from_radial(setup, file, values, space, zoom, box, psfs)
                       : from_array(setup->scope, &file->shape, values, box, psfs);
}
