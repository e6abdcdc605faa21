#include "instrument/microscope/psf/box.h"

#include "backend/tasks.h"
#include "io/axes.h"

enum { MOST_VALUES = 1 << 27, MOST_SUBSAMPLES = 25, MOST_WORKERS = 8 };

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

/* A pixel's value is a weighted sum of `count` radii from `first` on, the same in every plane. */
typedef struct {
    size_t first, count;
    float *weights;
} footprint;

/* For the pixel that is (down, across) from the origin, in m by m subsamples. */
static void find_footprint(const wp_radial *table, const wp_psf_box *box, size_t m, size_t down, size_t across,
                           footprint *f) {
    const double unit[2] = {box->step[1] / table->step, box->step[2] / table->step}, reach = m > 1 ? 0.5 : 0;
    const double nearest = hypot(fmax((double)down - reach, 0) * unit[0], fmax((double)across - reach, 0) * unit[1]);
    f->first = (size_t)fmax(nearest - 1e-6, 0);
    f->count = 0;
    for (size_t row = 0; row < m; row++)
        for (size_t column = 0; column < m; column++) {
            const double y = ((double)down + ((double)row + 0.5) / (double)m - 0.5) * unit[0];
            const double x = ((double)across + ((double)column + 0.5) / (double)m - 0.5) * unit[1];
            const double past = sqrt(x * x + y * y) - (double)f->first;
            const size_t below = (size_t)past;
            for (; f->count < below + 2; f->count++)
                f->weights[f->count] = 0;
            f->weights[below] += (float)((double)below + 1 - past);
            f->weights[below + 1] += (float)(past - (double)below);
        }
}

static void fill_row(const footprint *footprints, const float *radii, size_t n, float *row) {
    for (size_t x = 0; x <= n / 2; x++) {
        const footprint *f = &footprints[n / 2 - x];
        float sum = 0;
#pragma omp simd reduction(+ : sum)
        for (size_t i = 0; i < f->count; i++)
            sum += f->weights[i] * radii[f->first + i];
        row[x] = sum;
    }
    for (size_t x = n / 2 + 1; x < n; x++)
        row[x] = row[n / 2 * 2 - x];
}

typedef struct {
    const wp_radial *table;
    const wp_psf_box *box;
    size_t subsamples, longest;
    footprint *footprints; /* a row's, for each worker */
    float *weights, *values;
} spreading;

/* One quadrant is computed, and the others mirror it. */
static void spread_row(const void *context, const wp_stream *stream, size_t down, size_t worker) {
    (void)stream;
    const spreading *s = context;
    const size_t height = s->box->n[1], width = s->box->n[2], half = width / 2 + 1;
    footprint *footprints = s->footprints + worker * half;
    for (size_t across = 0; across < half; across++) {
        footprints[across].weights = s->weights + (worker * half + across) * s->longest;
        find_footprint(s->table, s->box, s->subsamples, down, across, &footprints[across]);
    }
    for (size_t plane = 0; plane < s->table->planes; plane++) {
        float *above = s->values + (plane * height + height / 2 - down) * width;
        fill_row(footprints, s->table->values + plane * s->table->radii, width, above);
        if (down > 0 && height / 2 + down < height)
            memcpy(above + 2 * down * width, above, width * sizeof *above);
    }
}

bool wp_radial_to_box(const wp_setup *setup, const wp_radial *table, const wp_psf_box *box, float *values) {
    const wp_stream host = {wp_cpu_backend(0), setup->stream->threads, NULL};
    const size_t m =
        box->binned ? (size_t)fmin(5 + fmax(box->step[1], box->step[2]) / table->step / 6, MOST_SUBSAMPLES) : 1;
    const size_t longest = 4 + (m > 1 ? (size_t)(hypot(box->step[1], box->step[2]) / table->step) : 0);
    const size_t workers = wp_min_size((size_t)host.threads, MOST_WORKERS), count = workers * (box->n[2] / 2 + 1);
    wp_scope local = wp_scope_open(setup->scope->error);
    const spreading s = {
        table, box, m, longest, WP_NEW(&local, footprint, count), wp_allocate(&local, count, longest * sizeof(float)),
        values};
    if (s.footprints && s.weights)
        wp_run_tasks(&host, workers, box->n[1] / 2 + 1, spread_row, &s);
    wp_scope_close(&local);
    return s.footprints && s.weights;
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
