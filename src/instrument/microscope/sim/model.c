#include "instrument/microscope/sim/model.h"

#include "instrument/space.h"

/* Of the PSF on each side: what the margin past the frame need not hold. */
static const double FAINT_SHARE = 0.005;

bool wp_sim_psfs(wp_setup *setup, const wp_layout *space, size_t zoom, wp_psfs *psfs) {
    const char *source = wp_psf_source(setup);
    const bool given = source && strcmp(source, "psf") == 0;
    if (!source ||
        !(given ? wp_psfs_read(setup, space->shape.rank, psfs) : wp_psfs_make(setup, source, space, zoom, psfs)))
        return false;
    if (psfs->kernel.shape.rank < 2)
        return wp_refuse(setup->scope->error, "sim needs a 2-D PSF, and this one is 1-D; give it as (y, x)");
    return !given || wp_psfs_align(setup, space, zoom, psfs);
}

void wp_sim_result(wp_setup *setup, wp_axes dropped, size_t zoom) {
    wp_layout *result = &setup->result;
    *result = wp_layout_of_axes(&setup->data, ~dropped);
    result->value_unit = setup->data.value_unit;
    result->format = setup->data.format;
    result->optics = setup->data.optics;
    for (int axis = result->shape.rank - 2; axis < result->shape.rank; axis++) {
        result->shape.n[axis] *= zoom;
        result->axes[axis].step /= (double)zoom;
    }
    setup->result_axes = 3U << (result->shape.rank - 2);
    wp_json_count(setup->geometry, "zoom", zoom);
}

bool wp_sim_kernel(wp_scope *scope, const wp_psfs *psfs, const wp_region *place, size_t zoom, wp_kernel *kernel,
                   double *gain) {
    wp_kernel psf;
    if (!wp_psf_for_plane(scope, psfs, place, &psf, gain))
        return false;
    *kernel = psf;
    const int y = psf.shape.rank - 2;
    for (int axis = y; axis < psf.shape.rank; axis++) {
        kernel->shape.n[axis] += zoom - 1;
        kernel->origin[axis] += zoom - 1;
    }
    const size_t rows = psf.shape.n[y], columns = psf.shape.n[y + 1], width = kernel->shape.n[y + 1];
    float *values = WP_NEW(scope, float, wp_shape_size(&kernel->shape));
    for (size_t i = 0, size = wp_shape_size(&psf.shape); values && i < size; i++) {
        const size_t line = i / columns + i / columns / rows * (zoom - 1);
        for (size_t j = 0; j < zoom * zoom; j++)
            values[(line + j / zoom) * width + i % columns + j % zoom] += psf.values[i] / (float)(zoom * zoom);
    }
    return (kernel->values = values);
}

/* How many slices across an axis, from one end, hold only a faint share of the kernel. */
static size_t faint_slices(const wp_kernel *kernel, int axis, bool from_end) {
    const size_t n = kernel->shape.n[axis], size = wp_shape_size(&kernel->shape);
    const size_t inner = axis + 1 < kernel->shape.rank ? kernel->shape.n[axis + 1] : 1;
    const size_t most = from_end ? n - 1 - kernel->origin[axis] : kernel->origin[axis];
    double left = 0;
    for (size_t i = 0; i < size; i++)
        left += FAINT_SHARE * fabsf(kernel->values[i]);
    for (size_t count = 0; count < most; count++) {
        for (size_t line = (from_end ? n - 1 - count : count) * inner; line < size; line += n * inner)
            for (size_t i = 0; i < inner; i++)
                left -= fabsf(kernel->values[line + i]);
        if (left < 0)
            return count;
    }
    return most;
}

bool wp_sim_fringe_model(wp_scope *scope, const wp_setup *setup, double origin, wp_fringes *f, wp_model *model) {
    const wp_shape result = wp_shape_of_axes(&setup->result.shape, setup->result_axes);
    /* The grid wraps, so the PSF's faint outskirts at one edge of the frame can fall on the margin of the other. */
    wp_kernel core = f->kernels[0];
    for (int axis = core.shape.rank - 2; axis < core.shape.rank; axis++) {
        const size_t before = faint_slices(f->kernels, axis, false);
        core.origin[axis] -= before;
        core.shape.n[axis] -= before + faint_slices(f->kernels, axis, true);
    }
    if (!wp_model_frame(scope, setup, &result, &core, f->zoom, model))
        return false;
    f->grid = model->grid;
    f->edge = model->edge;
    f->first_plane = result.rank == 3 ? model->view.start[0] : 0;
    model->row_shape = wp_shape_of_axes(&setup->data.shape, setup->data_axes);
    model->seen = (wp_region){.shape = model->row_shape};
    const int y = model->row_shape.rank - 2;
    for (int axis = 0; axis < 2; axis++) {
        const size_t start = model->view.start[result.rank - 2 + axis];
        f->origin[axis] = (double)start + origin;
        model->seen.start[y + axis] = start / f->zoom;
    }
    return (model->op = wp_fringes_new(scope, setup->stream, f, model->row_shape.n + y));
}
