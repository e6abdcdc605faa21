/* A "phase" is one of the zoom^2 interleaved grids. A "band" is the scene filtered by one real kernel: band 0 by the
 * plain one, and bands 2 w + 1 and 2 w + 2 by the real and imaginary parts of wave w's. */
#include "operator/fringes.h"

#include "backend/fringes.h"
#include "backend/tasks.h"

typedef struct {
    wp_operator op;
    wp_fringes f;
    size_t phases, bands, area, volume; /* the last two of the transform's grid, which a zero edge makes larger */
    size_t workers;                     /* threads that may each transform a slot */
    const wp_fft *fft;
    wp_kernel *band_kernels;
    wp_interleaving interleaving;
    wp_coupling coupling;
    wp_lighting lighting;
    const float **products; /* of pairs of kernels, for the diagonal: (pair, phase) */
} fringes;

/* Work space is the transform's for each worker, and then slots. A slot holds a volume or its spectrum. */
static float *slot(const fringes *o, float *work, size_t index) {
    return work + o->workers * o->fft->work + index * o->coupling.stride;
}

typedef struct {
    const fringes *o;
    float *work;
} slots;

static void to_spectrum(const void *context, const wp_stream *stream, size_t index, size_t worker) {
    const slots *s = context;
    float *values = slot(s->o, s->work, index);
    stream->backend->fft->forward(s->o->fft, stream->threads, values, values, s->work + worker * s->o->fft->work);
}

static void to_volume(const void *context, const wp_stream *stream, size_t index, size_t worker) {
    const slots *s = context;
    float *values = slot(s->o, s->work, index);
    stream->backend->fft->inverse(s->o->fft, stream->threads, values, values, s->work + worker * s->o->fft->work);
}

/* From the phases' volumes to the bands', or back. */
static void filter_slots(const fringes *o, const wp_stream *stream, bool back, float *work) {
    wp_run_tasks(stream, o->workers, back ? o->bands : o->phases, to_spectrum, &(slots){o, work});
    stream->backend->fringes->couple(stream, &o->coupling, back, slot(o, work, 0));
    wp_run_tasks(stream, o->workers, back ? o->phases : o->bands, to_volume, &(slots){o, work});
}

static float *make_bands(const fringes *o, const wp_stream *stream, const float *x, float *work) {
    stream->backend->fringes->split(stream, &o->interleaving, x, slot(o, work, 0));
    filter_slots(o, stream, false, work);
    return slot(o, work, 0);
}

static void add_bands(const fringes *o, const wp_stream *stream, float *x, float *work) {
    filter_slots(o, stream, true, work);
    stream->backend->fringes->merge(stream, &o->interleaving, slot(o, work, 0), x);
}

static void forward(const wp_operator *op, const wp_stream *stream, const float *x, float *y, float *work) {
    const fringes *o = (const fringes *)op;
    stream->backend->fringes->light(stream, &o->lighting, make_bands(o, stream, x, work), y);
}

static void adjoint(const wp_operator *op, const wp_stream *stream, const float *y, float *x, float *work) {
    const fringes *o = (const fringes *)op;
    stream->backend->fringes->collect(stream, &o->lighting, y, slot(o, work, 0));
    add_bands(o, stream, x, work);
}

static double through(const wp_operator *op, const wp_stream *stream, const wp_pointwise *job, const float *x,
                      float *out, float *work) {
    const fringes *o = (const fringes *)op;
    const double energy =
        stream->backend->fringes->through(stream, &o->lighting, job, out != NULL, make_bands(o, stream, x, work));
    if (out)
        add_bands(o, stream, out, work);
    return energy;
}

/* The part of a frame's pattern that goes through one kernel, on one phase. */
static void draw_pattern(const fringes *o, const wp_stream *stream, size_t frame, size_t kernel, size_t phase,
                         float *image) {
    const size_t down = phase / o->f.zoom, across = phase % o->f.zoom;
    wp_fill(stream, o->area, kernel ? 0 : o->f.brightness[frame], image);
    for (size_t wave = 0; wave < o->f.wave_count; wave++) {
        const double *k = o->f.waves[wave].k;
        const double complex amplitude =
            o->f.amplitudes[frame * o->f.wave_count + wave] *
            cexp(2 * M_PI * I * (k[0] * (double)down + k[1] * (double)across) / (double)o->f.zoom);
        if (o->f.waves[wave].kernel == kernel && amplitude != 0) {
            wp_add(stream, o->area, creal(amplitude), o->lighting.carriers + 2 * wave * o->area, image);
            wp_add(stream, o->area, -cimag(amplitude), o->lighting.carriers + (2 * wave + 1) * o->area, image);
        }
    }
}

/* Pair p is of the kernels p / 2 and (p + 1) / 2. */
static size_t pair_count(const fringes *o) {
    return 2 * o->f.kernel_count - 1;
}

enum { DIAGONAL_SLOTS = 4 };

static void diagonal(const wp_operator *op, const wp_stream *stream, const float *weights, bool shared, float *out,
                     float *work) {
    (void)shared;
    const fringes *o = (const fringes *)op;
    float *of_frame = slot(o, work, o->phases), *blurred = slot(o, work, o->phases + 1);
    float *pattern = slot(o, work, o->phases + 2), *other = slot(o, work, o->phases + 3);
    wp_fill(stream, o->phases * o->coupling.stride, 0, slot(o, work, 0));
    for (size_t frame = 0; frame < o->f.frame_count; frame++) {
        wp_fill(stream, o->volume, 0, of_frame);
        for (size_t s = 0; s < o->f.section_count; s++)
            if (o->f.sections[s].frame == frame)
                wp_copy(stream, o->area, weights + s * o->area,
                        of_frame + (o->f.first_plane + o->f.sections[s].plane) * o->area);
        for (size_t i = 0; i < pair_count(o) * o->phases; i++) {
            const size_t pair = i / o->phases, phase = i % o->phases;
            stream->backend->fft->filter(o->fft, stream->threads, of_frame, o->products[i],
                                         o->products[i] + o->fft->bins, -1, blurred, work);
            draw_pattern(o, stream, frame, pair / 2, phase, pattern);
            if (pair == 1)
                draw_pattern(o, stream, frame, 1, phase, other);
            wp_multiply(stream, o->area, pattern, pair == 1 ? other : pattern, pattern);
            for (size_t start = 0; start < o->volume; start += o->area)
                wp_add_product(stream, o->area, pair == 1 ? 2 : 1, pattern, blurred + start,
                               slot(o, work, phase) + start);
        }
    }
    stream->backend->fringes->merge(stream, &o->interleaving, slot(o, work, 0), out);
}

/* Products of different waves average out over the grid, which leaves each band's own power. */
static const float *power(const wp_operator *op, wp_scope *scope, const wp_stream *stream, const wp_fft *fft) {
    const fringes *o = (const fringes *)op;
    float *sum = wp_array_new(scope, stream, fft->bins);
    for (size_t band = 0; band < o->bands && wp_scope_ok(scope); band++) {
        double strength = 0;
        for (size_t frame = 0; frame < o->f.frame_count; frame++)
            strength += band ? pow(cabs(o->f.amplitudes[frame * o->f.wave_count + (band - 1) / 2]), 2) / 2
                             : pow(o->f.brightness[frame], 2);
        wp_scope local = wp_scope_open(scope->error);
        const float *spectrum = wp_kernel_spectrum(&local, stream, fft, &o->band_kernels[band]);
        if (spectrum)
            wp_add_power(stream, fft, strength / (double)o->phases, spectrum, sum);
        wp_scope_close(&local);
    }
    return wp_scope_ok(scope) ? sum : NULL;
}

static bool make_band_kernels(wp_scope *scope, fringes *o) {
    const wp_kernel *plain = &o->f.kernels[0];
    const size_t size = wp_shape_size(&plain->shape), *n = plain->shape.n + plain->shape.rank - 2;
    const size_t *origin = plain->origin + plain->shape.rank - 2;
    float *values = WP_NEW(scope, float, 2 * o->f.wave_count * size);
    if (!values || !(o->band_kernels = WP_NEW(scope, wp_kernel, o->bands)))
        return false;
    for (size_t band = 0; band < o->bands; band++) {
        o->band_kernels[band] = *plain;
        o->band_kernels[band].values = band ? values + (band - 1) * size : plain->values;
    }
    for (const wp_wave *wave = o->f.waves; wave < o->f.waves + o->f.wave_count; wave++, values += 2 * size)
        for (size_t i = 0; i < n[0] * n[1]; i++) {
            const size_t row = i / n[1], column = i % n[1];
            const double turns =
                wave->k[0] * ((double)row - (double)origin[0]) + wave->k[1] * ((double)column - (double)origin[1]);
            const double complex factor = cexp(-2 * M_PI * I * turns / (double)o->f.zoom);
            for (size_t j = i; j < size; j += n[0] * n[1]) {
                values[j] = (float)creal(factor) * o->f.kernels[wave->kernel].values[j];
                values[size + j] = (float)cimag(factor) * o->f.kernels[wave->kernel].values[j];
            }
        }
    return true;
}

/* The taps of `kernel`, times those of `factor` if that is not NULL, that join one phase to the rows. */
static const float *phase_transfer(wp_scope *scope, const wp_stream *stream, const fringes *o, const wp_kernel *kernel,
                                   const wp_kernel *factor, size_t phase) {
    const size_t offset[3] = {0, phase / o->f.zoom, phase % o->f.zoom};
    size_t n[3], first[3], step[3] = {1, o->f.zoom, o->f.zoom};
    wp_three_axes(&kernel->shape, n);
    wp_kernel part = {.shape.rank = 3};
    for (int axis = 0, own = kernel->shape.rank - 3; axis < 3; axis++, own++) {
        /* Tap j has the lag j - origin, and meets the phase if that plus the offset is a whole number of steps.
         */
        const size_t origin = own < 0 ? 0 : kernel->origin[own];
        first[axis] = (origin + step[axis] - offset[axis]) % step[axis];
        part.shape.n[axis] = (n[axis] + step[axis] - 1) / step[axis];
        part.origin[axis] = (origin + step[axis] - offset[axis]) / step[axis] - 1;
    }
    wp_scope local = wp_scope_open(scope->error);
    float *values = WP_NEW(&local, float, wp_shape_size(&part.shape));
    for (size_t line = 0; values && line < part.shape.n[0] * part.shape.n[1]; line++) {
        const size_t row = first[1] + line % part.shape.n[1] * step[1],
                     start = (line / part.shape.n[1] * n[1] + row) * n[2];
        for (size_t j = first[2], to = line * part.shape.n[2]; row < n[1] && j < n[2]; j += step[2])
            values[to++] = kernel->values[start + j] * (factor ? factor->values[start + j] : 1);
    }
    part.values = values;
    const float *transfer = values ? wp_kernel_spectrum(scope, stream, o->fft, &part) : NULL;
    wp_scope_close(&local);
    return transfer;
}

static bool make_coupling(wp_scope *scope, const wp_stream *stream, fringes *o) {
    const size_t bins = o->fft->bins, entries = o->bands * o->phases;
    const wp_shape table = {3, {bins / WP_COUPLED_BINS, 2 * entries, WP_COUPLED_BINS}};
    float *gains = wp_array_new(scope, stream, wp_shape_size(&table));
    for (size_t i = 0; i < entries && wp_scope_ok(scope); i++) {
        wp_scope local = wp_scope_open(scope->error);
        const float *transfer = phase_transfer(&local, stream, o, &o->band_kernels[i / o->phases], NULL, i % o->phases);
        for (size_t part = 0; transfer && part < 2; part++) {
            const wp_region column = {{0, 2 * i + part, 0}, {3, {table.n[0], 1, WP_COUPLED_BINS}}};
            stream->backend->add_patch(stream, &table, &column, NULL, transfer + part * bins, gains);
        }
        wp_scope_close(&local);
    }
    o->coupling = (wp_coupling){bins, o->bands, o->phases, o->interleaving.stride, gains};
    return wp_scope_ok(scope);
}

/* Between the blocks' middles the turn is interpolated, and past the outer ones it is held. */
static float complex turn_at(const wp_bend *bend, const double r[2]) {
    size_t near[2][2];
    float part[2];
    for (int axis = 0; axis < 2; axis++) {
        const float place =
            wp_min(wp_max((float)(r[axis] + 0.5) / (float)bend->block - 0.5F, 0), (float)bend->n[axis] - 1);
        near[axis][0] = (size_t)place;
        near[axis][1] = wp_min_size(near[axis][0] + 1, bend->n[axis] - 1);
        part[axis] = place - (float)near[axis][0];
    }
    float complex sum = 0;
    for (int down = 0; down < 2; down++)
        for (int across = 0; across < 2; across++)
            sum += (down ? part[0] : 1 - part[0]) * (across ? part[1] : 1 - part[1]) *
                   bend->turns[near[0][down] * bend->n[1] + near[1][across]];
    return sum / sqrtf(crealf(sum) * crealf(sum) + cimagf(sum) * cimagf(sum) + WP_TINY);
}

static const float *make_carriers(wp_scope *scope, const wp_stream *stream, const fringes *o) {
    const size_t *n = o->fft->shape.n + 1;
    const double first[2] = {o->f.origin[0] / (double)o->f.zoom, o->f.origin[1] / (double)o->f.zoom};
    wp_scope local = wp_scope_open(scope->error);
    float *images = WP_NEW(&local, float, 2 * o->f.wave_count * o->area);
    float complex *along = WP_NEW(&local, float complex, n[0] + n[1]);
    for (size_t wave = 0; wave < o->f.wave_count && wp_scope_ok(scope); wave++) {
        const wp_wave *own = &o->f.waves[wave];
        for (size_t axis = 0, to = 0; axis < 2; axis++)
            for (size_t i = 0; i < n[axis]; i++)
                along[to++] = (float complex)cexp(2 * M_PI * I * own->k[axis] * ((double)i - first[axis]));
        for (size_t row = 0, i = 2 * wave * o->area; row < n[0]; row++)
            for (size_t column = 0; column < n[1]; column++, i++) {
                const double r[2] = {(double)row - first[0], (double)column - first[1]};
                const float complex straight = along[row] * along[n[0] + column];
                const float complex value = own->bend.turns ? straight * turn_at(&own->bend, r) : straight;
                images[i] = crealf(value);
                images[o->area + i] = cimagf(value);
            }
    }
    const float *carriers = wp_upload(scope, stream, images, 2 * o->f.wave_count * o->area);
    wp_scope_close(&local);
    return carriers;
}

static bool make_lighting(wp_scope *scope, const wp_stream *stream, fringes *o) {
    const wp_fringes *f = &o->f;
    float *weights = WP_NEW(scope, float, f->frame_count * o->bands);
    uint32_t *images = WP_NEW(scope, uint32_t, f->section_count);
    if (!weights || !images)
        return false;
    for (size_t frame = 0, i = 0; frame < f->frame_count; frame++) {
        weights[i++] = (float)f->brightness[frame];
        for (size_t wave = 0; wave < f->wave_count; wave++) {
            weights[i++] = (float)creal(f->amplitudes[frame * f->wave_count + wave]);
            weights[i++] = (float)-cimag(f->amplitudes[frame * f->wave_count + wave]);
        }
    }
    size_t planes = 0;
    for (size_t s = 0; s < f->section_count; s++) {
        images[f->sections[s].plane * f->frame_count + f->sections[s].frame] = (uint32_t)s;
        planes = wp_max_size(planes, f->sections[s].plane + 1);
    }
    o->lighting = (wp_lighting){.waves = f->wave_count,
                                .frames = f->frame_count,
                                .area = o->area,
                                .stride = o->interleaving.stride,
                                .depth = o->fft->shape.n[0],
                                .first_plane = f->first_plane,
                                .planes = planes,
                                .carriers = make_carriers(scope, stream, o),
                                .weights = wp_upload(scope, stream, weights, f->frame_count * o->bands),
                                .images = wp_upload_bytes(scope, stream, images, f->section_count * sizeof *images)};
    return wp_scope_ok(scope);
}

static bool plan_transform(wp_scope *scope, const wp_stream *stream, fringes *o) {
    wp_interleaving *grid = &o->interleaving;
    size_t taps[3];
    wp_three_axes(&o->f.grid, grid->n);
    wp_three_axes(&o->f.kernels[0].shape, taps);
    wp_shape shape = {.rank = 3};
    for (int axis = 0; axis < 3; axis++) {
        const size_t step = axis ? o->f.zoom : 1, n = grid->n[axis] /= step;
        shape.n[axis] = grid->padded[axis] =
            o->f.edge == WP_EDGE_ZERO ? stream->backend->fft->good_size(n + (taps[axis] + step - 2) / step, axis == 2)
                                      : n;
    }
    o->area = shape.n[1] * shape.n[2];
    o->volume = shape.n[0] * o->area;
    if (!(o->fft = stream->backend->fft->plan(scope, &shape, stream->threads)))
        return false;
    grid->zoom = o->f.zoom;
    /* An odd number of cache lines keeps the slots out of each other's cache sets. */
    grid->stride = wp_padded(wp_max_size(2 * o->fft->bins, o->volume)) | wp_padded(1);
    return true;
}

const wp_operator *wp_fringes_new(wp_scope *scope, const wp_stream *stream, const wp_fringes *f, size_t image[2]) {
    fringes *o = WP_NEW(scope, fringes, 1);
    if (!o)
        return NULL;
    *o = (fringes){.f = *f, .phases = f->zoom * f->zoom, .bands = 1 + 2 * f->wave_count};
    o->products = WP_NEW(scope, const float *, pair_count(o) * o->phases);
    if (!o->products || !plan_transform(scope, stream, o) || !make_band_kernels(scope, o) ||
        !make_coupling(scope, stream, o) || !make_lighting(scope, stream, o))
        return NULL;
    for (size_t i = 0; i < pair_count(o) * o->phases; i++)
        o->products[i] = phase_transfer(scope, stream, o, &f->kernels[i / o->phases / 2],
                                        &f->kernels[(i / o->phases + 1) / 2], i % o->phases);
    image[0] = o->fft->shape.n[1];
    image[1] = o->fft->shape.n[2];
    o->workers = wp_tasks_pay(stream, o->volume) ? wp_min_size((size_t)stream->threads, o->bands) : 1;
    const size_t slot_count = wp_max_size(o->bands, o->phases + DIAGONAL_SLOTS);
    o->op = (wp_operator){.rows = f->section_count * o->area,
                          .columns = wp_shape_size(&f->grid),
                          .work = o->workers * o->fft->work + slot_count * o->interleaving.stride,
                          .forward = forward,
                          .adjoint = adjoint,
                          .through = through,
                          .diagonal = diagonal,
                          .power = power};
    return wp_scope_ok(scope) ? &o->op : NULL;
}
