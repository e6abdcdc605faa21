/* Blur in one to three dimensions. */
#include "instrument/blur/deconv.h"

#include "instrument/microscope/optics.h"
#include "instrument/space.h"

/* A plane of up to this many values may take less time to solve than its operator takes to make. */
enum { SMALL_PLANE = 1 << 16 };

typedef struct {
    wp_psfs psfs;
    wp_model common; /* without data: the model of every whole plane, if `op` is not NULL */
} blur;

/* NumPy and MATLAB keep colour last, in files that don't say so. */
static void notice_colour(wp_setup *setup) {
    const int last = setup->data.shape.rank - 1;
    const size_t *n = setup->data.shape.n;
    if (last < 2 || setup->data.axes[last].kind != WP_AXIS_UNKNOWN)
        return;
    if (n[last] >= 2 && n[last] <= 4 && n[last - 1] > 8 && n[last - 2] > 8) {
        setup->data.axes[last].kind = WP_AXIS_CHANNEL;
        wp_note(setup, "the last axis, of length %zu, was taken as colour; --axes overrides this", n[last]);
    }
}

/* A stack of one PSF per band looks like a 3-D PSF, except that its first and last planes are in focus too. */
static bool check_first_axis(wp_setup *setup, const wp_psfs *psfs) {
    const wp_shape *shape = &psfs->kernel.shape;
    const int first = wp_first_axis(setup->data_axes);
    if (shape->rank < 3 || setup->data.axes[first].kind != WP_AXIS_UNKNOWN ||
        shape->n[0] != setup->data.shape.n[first] || shape->n[0] < 2)
        return true;
    const size_t plane = wp_shape_size(shape) / shape->n[0];
    float highest = 0, lowest_peak = INFINITY;
    for (const float *values = psfs->kernel.values; values < psfs->kernel.values + plane * shape->n[0];
         values += plane) {
        float peak = 0;
        for (size_t i = 0; i < plane; i++)
            peak = wp_max(peak, values[i]);
        highest = wp_max(highest, peak);
        lowest_peak = wp_min(lowest_peak, peak);
    }
    return lowest_peak < 0.1F * highest ||
           wp_refuse(setup->scope->error,
                     "the data and the PSF both have %zu planes, which could be channels or depths; give --axes CYX "
                     "for one PSF per channel, or --axes ZYX for a 3-D blur",
                     shape->n[0]);
}

static bool choose_axes(wp_setup *setup, int rank, wp_layout *space) {
    setup->data_axes = setup->result_axes = wp_last_axes(wp_spatial_axes(&setup->data, rank), rank);
    const bool sampled = wp_sampled_space(setup, setup->data_axes, space);
    setup->result = setup->data;
    return sampled;
}

static bool find_psfs(wp_setup *setup, wp_psfs *psfs) {
    notice_colour(setup);
    /* MATLAB stores a signal as a row or a column, and its PSF may be either. */
    const int long_axes = wp_axis_count(wp_spatial_axes(&setup->data, 1));
    const int spatial = long_axes == 1 ? 1 : wp_axis_count(wp_spatial_axes(&setup->data, WP_MAX_RANK));
    wp_layout space;
    if (spatial == 0)
        return wp_refuse(setup->scope->error, "the data have no axis in space to deblur along; name one X with --axes");
    if (wp_setting_given(setup->settings, "response"))
        return choose_axes(setup, 1, &space) && wp_response_read(setup, wp_first_axis(setup->data_axes), psfs);
    const char *source = wp_psf_source(setup);
    if (source && strcmp(source, "psf") == 0)
        return wp_psfs_read(setup, spatial < 3 ? spatial : 3, psfs) &&
               choose_axes(setup, psfs->kernel.shape.rank, &space) && check_first_axis(setup, psfs) &&
               wp_psfs_align(setup, &space, 1, psfs);
    const wp_axes axes = wp_last_axes(wp_spatial_axes(&setup->data, 1), 3);
    return source && wp_sampled_space(setup, axes, &space) && wp_psfs_make(setup, source, &space, 1, psfs) &&
           choose_axes(setup, psfs->kernel.shape.rank, &space);
}

static bool build_model(wp_scope *scope, const wp_setup *setup, const wp_region *place, wp_model *model) {
    const blur *b = setup->state;
    const wp_shape shape = wp_shape_of_axes(&place->shape, setup->data_axes);
    wp_kernel kernel;
    if (!wp_psf_for_plane(scope, &b->psfs, place, &kernel, &model->gain) ||
        !wp_model_frame(scope, setup, &shape, &kernel, 1, model))
        return false;
    model->op = wp_convolution_new(scope, setup->stream, model->fft, model->edge, &kernel);
    return model->op != NULL;
}

static bool plan(wp_setup *setup) {
    blur *b = setup->state = WP_NEW(setup->scope, blur, 1);
    if (!b || !find_psfs(setup, &b->psfs))
        return false;
    const wp_region first = wp_plane_region(&setup->data.shape, setup->data_axes, 0);
    const size_t size = wp_shape_size(&first.shape);
    const bool shared = b->psfs.count == 1 && size < wp_shape_size(&setup->data.shape) &&
                        wp_max_size(size, wp_shape_size(&b->psfs.kernel.shape)) <= SMALL_PLANE;
    return !shared || build_model(setup->scope, setup, &first, &b->common);
}

static bool model_plane(wp_scope *scope, wp_setup *setup, const wp_region *place, wp_model *model) {
    const blur *b = setup->state;
    const wp_shape shape = wp_shape_of_axes(&place->shape, setup->data_axes);
    if (!b->common.op || !wp_shape_equal(&shape, &b->common.view.shape))
        return build_model(scope, setup, place, model);
    const wp_model own = *model;
    *model = b->common;
    model->data = own.data;
    model->variance = own.variance;
    model->saturation = own.saturation;
    model->guess = own.guess;
    return true;
}

/* The length that is left when a share of the mass is cut off, half of it at each end. */
static size_t length_without(const double *profile, size_t n, double share) {
    double mass = 0;
    for (size_t i = 0; i < n; i++)
        mass += profile[i];
    size_t first = 0, last = n - 1;
    for (double cut = profile[first]; first < last && cut <= share * mass / 2; cut += profile[first])
        first++;
    for (double cut = profile[last]; first < last && cut <= share * mass / 2; cut += profile[last])
        last--;
    return last - first + 1;
}

static bool widen(wp_scope *scope, const wp_kernel *kernel, wp_reach *reach) {
    const size_t size = wp_shape_size(&kernel->shape);
    for (size_t axis = (size_t)kernel->shape.rank, own = 2, stride = 1; axis-- > 0;
         stride *= kernel->shape.n[axis], own--) {
        const size_t n = kernel->shape.n[axis];
        double *profile = WP_NEW(scope, double, n), mass = 1e-30, moment = 0;
        if (!profile)
            return false;
        for (size_t i = 0; i < size; i++)
            profile[i / stride % n] += fabsf(kernel->values[i]);
        for (size_t i = 0; i < n; i++) {
            mass += profile[i];
            moment += profile[i] * ((double)i - (double)kernel->origin[axis]);
        }
        /* A PSF that lies off its origin shifts what the data see. */
        const size_t shift = (size_t)fabs(moment / mass);
        reach->radius[own] = wp_max_size(reach->radius[own], length_without(profile, n, 0.2) / 2 + shift / 2);
        reach->width[own] = wp_max_size(reach->width[own], length_without(profile, n, 0.002));
        reach->support[own] = wp_max_size(reach->support[own], length_without(profile, n, 6e-8));
    }
    return true;
}

bool wp_deconv_reach(const wp_setup *setup, wp_reach *reach) {
    const wp_psfs *psfs = &((const blur *)setup->state)->psfs;
    wp_scope local = wp_scope_open(setup->scope->error);
    wp_kernel kernel = psfs->kernel;
    *reach = (wp_reach){{0}, {1, 1, 1}, {1, 1, 1}};
    for (size_t k = 0; k < psfs->count && widen(&local, &kernel, reach); k++)
        kernel.values += wp_shape_size(&kernel.shape);
    wp_scope_close(&local);
    return wp_scope_ok(setup->scope);
}

const wp_instrument wp_deconv = {
    {"deconv", "Deblur a signal, an image or a stack.",
     "wellposed deconv photo.png --psf kernel.png -o photo\n"
     "wellposed deconv cells.tif --psf beads.tif --noise poisson -o cells\n"
     "wellposed deconv cells.ome.tif --na 1.4 --wavelength 525nm --immersion oil -o cells\n"
     "wellposed deconv record.csv --psf response.csv --psf-origin 0 -o record\n"},
    {wp_psf_options, wp_optics_options, wp_response_options},
    "psf",
    plan,
    model_plane,
    NULL};
