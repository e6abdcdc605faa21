/* A PSF from beads: find those that stand alone, centre each between pixels, take off the background, and add. */
#include <stdlib.h>

#include "base/sort.h"
#include "instrument/microscope/psf/box.h"
#include "instrument/space.h"

enum { MOST_BEADS = 4096, SAMPLE = 20000 };
/* A bead stands this many deviations above the background, and has this share of the brightest's height. */
static const double LEAST_CONTRAST = 8, LEAST_SHARE = 0.2;
/* The box reaches this many full widths each way. A bead this many times as bright as most is a clump. */
static const double REACH = 3, CLUMP = 1.7;

typedef struct {
    ptrdiff_t at[3];
    float height;
} bead;

typedef struct {
    size_t n[3];
    const float *values;
    float *smooth;
    double background, noise;
    bead beads[MOST_BEADS];
    size_t count;
} field;

/* Past the edge there is only background. */
static double above(const field *f, const float *values, const ptrdiff_t at[3]) {
    size_t index = 0;
    for (int axis = 0; axis < 3; axis++) {
        if (at[axis] < 0 || at[axis] >= (ptrdiff_t)f->n[axis])
            return 0;
        index = index * f->n[axis] + (size_t)at[axis];
    }
    return values[index] - f->background;
}

static double along(const field *f, const bead *b, int axis, ptrdiff_t offset) {
    ptrdiff_t at[3] = {b->at[0], b->at[1], b->at[2]};
    at[axis] += offset;
    return above(f, f->smooth, at);
}

static int brightest_first(const void *a, const void *b) {
    const float first = ((const bead *)a)->height, second = ((const bead *)b)->height;
    return (first < second) - (first > second);
}

/* By 1 2 1 along each axis, so that noise makes few peaks. */
static bool smooth(wp_scope *scope, field *f) {
    const size_t size = f->n[0] * f->n[1] * f->n[2];
    f->smooth = wp_duplicate(scope, f->values, size * sizeof(float));
    float *before = WP_NEW(scope, float, size), *sample = WP_NEW(scope, float, SAMPLE + 1);
    if (!f->smooth || !before || !sample)
        return false;
    for (size_t axis = 3, stride = 1; axis-- > 0; stride *= f->n[axis]) {
        memcpy(before, f->smooth, size * sizeof *before);
        const size_t n = wp_max_size(f->n[axis], 1), apart = wp_max_size(stride, 1);
        for (size_t i = 0; i < size; i++) {
            const size_t at = i / apart % n;
            f->smooth[i] = (before[at ? i - stride : i] + 2 * before[i] + before[at + 1 < n ? i + stride : i]) / 4;
        }
    }
    size_t count = 0;
    for (size_t i = 0; i < size; i += (size / SAMPLE + 1) | 1)
        sample[count++] = f->smooth[i];
    wp_sort(sample, count);
    f->background = sample[count / 2];
    f->noise = f->background - sample[count * 16 / 100];
    return true;
}

static bool is_peak(const field *f, const bead *b) {
    for (int i = 0; i < 27; i++) {
        const double other =
            above(f, f->smooth, (ptrdiff_t[]){b->at[0] + i / 9 - 1, b->at[1] + i / 3 % 3 - 1, b->at[2] + i % 3 - 1});
        /* Of equal neighbours, the first is the peak. */
        if (i < 13 ? (float)other >= b->height : (float)other > b->height)
            return false;
    }
    return true;
}

static void find_peaks(field *f) {
    const size_t size = f->n[0] * f->n[1] * f->n[2];
    double least = LEAST_CONTRAST * f->noise;
    for (size_t i = 0; i < size; i++)
        least = fmax(least, LEAST_SHARE * (f->smooth[i] - f->background));
    for (size_t i = 0; i < size && f->count < MOST_BEADS; i++) {
        const bead b = {
            {(ptrdiff_t)(i / f->n[2] / f->n[1]), (ptrdiff_t)(i / f->n[2] % f->n[1]), (ptrdiff_t)(i % f->n[2])},
            (float)(f->smooth[i] - f->background)};
        if (b.height > least && is_peak(f, &b))
            f->beads[f->count++] = b;
    }
    qsort(f->beads, f->count, sizeof *f->beads, brightest_first);
}

static double full_width(const field *f, const bead *b, int axis) {
    double width = 1;
    for (int side = -1; side <= 1; side += 2)
        for (ptrdiff_t offset = side; along(f, b, axis, offset) > b->height / 2; offset += side)
            width++;
    return width;
}

/* The median over the peaks. */
static double usual_width(const field *f, int axis) {
    float widths[MOST_BEADS];
    const size_t count = f->count;
    for (size_t i = 0; i < count; i++)
        widths[i] = (float)full_width(f, &f->beads[i], axis);
    wp_sort(widths, count);
    return widths[(count - 1) / 2];
}

/* Noise splits a wide bead into several peaks, of which the brightest stands for it. */
static void merge_peaks(field *f, const double width[3]) {
    size_t kept = 0;
    for (const bead *b = f->beads; b < f->beads + f->count; b++) {
        bool apart = true;
        for (const bead *other = f->beads; apart && other < f->beads + kept; other++) {
            double squared = 0;
            for (int axis = 0; axis < 3; axis++)
                squared += pow((double)(b->at[axis] - other->at[axis]) / width[axis], 2);
            apart = squared > 0.5;
        }
        if (apart)
            f->beads[kept++] = *b;
    }
    f->count = kept;
}

/* A stack may be too thin for the box, so only the sides have to be clear. */
static bool stands_alone(const field *f, const bead *b, const wp_psf_box *box, const double width[3]) {
    for (int axis = 1; axis < 3; axis++)
        if (b->at[axis] < (ptrdiff_t)(box->n[axis] / 2) || (size_t)b->at[axis] + (box->n[axis] - 1) / 2 >= f->n[axis])
            return false;
    for (const bead *other = f->beads; other < f->beads + f->count; other++) {
        bool near = other != b;
        for (int axis = 0; axis < 3; axis++)
            near &= (double)labs(other->at[axis] - b->at[axis]) < (double)box->n[axis] / 2 + width[axis];
        if (near)
            return false;
    }
    return b->height < CLUMP * f->beads[f->count / 2].height;
}

/* The top of a parabola through the logarithms of three samples, which are further apart on a wide bead. */
static double centre_along(const field *f, const bead *b, int axis, double width) {
    const ptrdiff_t step = (ptrdiff_t)fmax(width / 3, 1);
    const double before = along(f, b, axis, -step) / b->height, after = along(f, b, axis, step) / b->height;
    return before > 0 && after > 0 && before * after < 1
               ? (double)step * fmin(fmax(log(before / after) / log(before * after) / 2, -1), 1)
               : 0;
}

static void add_bead(const field *f, const bead *b, const wp_psf_box *box, const double width[3], float *sum) {
    ptrdiff_t first[3];
    double weights[3][4];
    for (int axis = 0; axis < 3; axis++) {
        const double centre = centre_along(f, b, axis, width[axis]);
        first[axis] = b->at[axis] + (ptrdiff_t)floor(centre) - 1 - (ptrdiff_t)(box->n[axis] / 2);
        for (int tap = 0; tap < 4; tap++)
            weights[axis][tap] = wp_cubic(centre - floor(centre) + 1 - tap);
    }
    for (size_t i = 0, size = box->n[0] * box->n[1] * box->n[2]; i < size; i++)
        for (int tap = 0; tap < 64; tap++) {
            const double weight = weights[0][tap / 16] * weights[1][tap / 4 % 4] * weights[2][tap % 4];
            const ptrdiff_t at[3] = {first[0] + (ptrdiff_t)(i / box->n[2] / box->n[1]) + tap / 16,
                                     first[1] + (ptrdiff_t)(i / box->n[2] % box->n[1]) + tap / 4 % 4,
                                     first[2] + (ptrdiff_t)(i % box->n[2]) + tap % 4};
            sum[i] += weight == 0 ? 0 : (float)(weight * above(f, f->values, at));
        }
}

static bool read_field(wp_setup *setup, int most_rank, wp_layout *own, field *f) {
    wp_source *source = wp_open_setting(setup->scope, setup->settings, "beads", &(wp_table_options){.no_axis = true});
    if (!source || !(f->values = wp_source_read_all(setup->scope, source)))
        return false;
    const wp_layout *file = wp_source_layout(source);
    const wp_axes axes = wp_spatial_axes(file, 1);
    *own = wp_layout_of_axes(file, axes);
    if (own->shape.rank > most_rank || wp_shape_size(&own->shape) != wp_shape_size(&file->shape))
        return wp_refuse(setup->scope->error,
                         "beads of shape %s have channels, or more axes than the data have in space; give one "
                         "channel's image or stack",
                         wp_shape_text(&file->shape).text);
    wp_three_axes(&own->shape, f->n);
    for (size_t i = 0, size = wp_shape_size(&own->shape); i < size; i++)
        if (!isfinite(f->values[i]))
            return wp_refuse(setup->scope->error, "the beads' image holds NaN or infinity; give finite values");
    return true;
}

static bool average(wp_setup *setup, const wp_layout *own, field *f, wp_psfs *psfs) {
    find_peaks(f);
    if (!f->count)
        return wp_refuse(setup->scope->error, "no bead stands out from the background; check --beads");
    wp_psf_box box = {.rank = own->shape.rank};
    double width[3], reach[3];
    for (int axis = 0; axis < 3; axis++) {
        width[axis] = usual_width(f, axis);
        reach[axis] = fmin(REACH * width[axis], (double)f->n[axis] / 2 - 2);
    }
    merge_peaks(f, width);
    float *sum =
        wp_psf_box_fit(setup, own, 1, (double[]){fmax(reach[0], 0), fmax(reach[1], 0), fmax(reach[2], 0)}, &box)
            ? wp_psfs_allocate(setup->scope, &box, 1, psfs)
            : NULL;
    size_t used = 0;
    for (const bead *b = f->beads; sum && b < f->beads + f->count; b++)
        if (stands_alone(f, b, &box, width)) {
            add_bead(f, b, &box, width, sum);
            used++;
        }
    if (sum && !used)
        return wp_refuse(setup->scope->error,
                         "none of the %zu beads has a box of %s to itself; give a smaller --psf-size, or sparser beads",
                         f->count, wp_shape_text(&psfs->kernel.shape).text);
    json_object_set_new(setup->geometry, "beads",
                        json_pack("{sIsI}", "found", (json_int_t)f->count, "averaged", (json_int_t)used));
    return sum != NULL;
}

bool wp_psf_from_beads(wp_setup *setup, const wp_layout *space, size_t zoom, wp_psfs *psfs) {
    field *f = WP_NEW(setup->scope, field, 1);
    wp_layout own;
    if (!f || !read_field(setup, space->shape.rank, &own, f) || !smooth(setup->scope, f) ||
        !average(setup, &own, f, psfs))
        return false;
    /* Beads whose file gives no pixel size were taken with the data's. */
    for (int axis = 0, rank = own.shape.rank; axis < rank; axis++) {
        const wp_axis *grid = &space->axes[axis + space->shape.rank - rank];
        const bool known = own.axes[axis].unit && own.axes[axis].step > 0;
        psfs->axes[axis] = known ? own.axes[axis] : *grid;
        if (zoom > 1 && rank - axis <= 2 && !(known && grid->unit)) {
            psfs->axes[axis] = (wp_axis){0};
            if (!wp_psfs_resample(setup->scope, psfs, axis, (double)zoom))
                return false;
        }
    }
    return wp_psfs_match_steps(setup, space, zoom, psfs);
}
