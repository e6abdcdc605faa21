/* A "phase" is one of the zoom^2 interleaved grids. A "band" is the scene filtered by one real kernel: band 0 by the
 * plain one, and bands 2 w + 1 and 2 w + 2 by the real and imaginary parts of wave w's. */
#include "operator/fringes.h"

/* Bins that are multiplied at a time, so that every phase and band of them stays in the cache. */
enum { CHUNK = 1024 };

typedef struct {
    wp_operator op;
    wp_fringes f;
    size_t phases, bands, area, volume; /* the last two of the transform's grid */
    wp_shape fine;                      /* the grid, with three axes */
    wp_region phase;                    /* a phase within the transform's grid, which a zero edge makes larger */
    const wp_fft *fft;
    wp_kernel *band_kernels;
    const float **transfers; /* (band, phase) */
    const float **products;  /* of pairs of kernels, for the diagonal: (pair, phase) */
    const float **carriers;  /* images of each wave's cosine and sine */
} fringes;

typedef struct {
    float *of_phases, *of_bands; /* spectra */
    float *volumes[2], *images[2], *fft;
} workspace;

static size_t work_size(const fringes *o) {
    return 2 * o->fft->bins * (o->phases + o->bands) + 2 * wp_padded(o->volume) + 2 * wp_padded(o->area) + o->fft->work;
}

static workspace carve(const fringes *o, float *work) {
    float *of_bands = work + 2 * o->fft->bins * o->phases, *volumes = of_bands + 2 * o->fft->bins * o->bands;
    float *images = volumes + 2 * wp_padded(o->volume);
    return (workspace){work,
                       of_bands,
                       {volumes, volumes + wp_padded(o->volume)},
                       {images, images + wp_padded(o->area)},
                       images + 2 * wp_padded(o->area)};
}

static wp_region phase_region(const fringes *o, size_t phase) {
    return (wp_region){{0, phase / o->f.zoom, phase % o->f.zoom}, o->phase.shape};
}

static bool is_padded(const fringes *o) {
    return o->f.edge == WP_EDGE_ZERO;
}

/* Both use the second volume as scratch, and the first for the phase. */
static void take_phase(const fringes *o, const wp_stream *stream, size_t phase, const float *x, const workspace *w) {
    const wp_region region = phase_region(o, phase);
    stream->backend->crop(stream, &o->fine, &region, (size_t[]){1, o->f.zoom, o->f.zoom}, x, w->volumes[is_padded(o)]);
    if (is_padded(o)) {
        wp_fill(stream, o->volume, 0, w->volumes[0]);
        stream->backend->add_patch(stream, &o->fft->shape, &o->phase, NULL, w->volumes[1], w->volumes[0]);
    }
}

static void add_phase(const fringes *o, const wp_stream *stream, size_t phase, const workspace *w, float *x) {
    const wp_region region = phase_region(o, phase);
    if (is_padded(o))
        stream->backend->crop(stream, &o->fft->shape, &o->phase, NULL, w->volumes[0], w->volumes[1]);
    stream->backend->add_patch(stream, &o->fine, &region, (size_t[]){1, o->f.zoom, o->f.zoom}, w->volumes[is_padded(o)],
                               x);
}

/* Bands from phases; or with `back`, phases from bands by the conjugates. */
static void couple(const fringes *o, const wp_stream *stream, bool back, const workspace *w) {
    const size_t bins = o->fft->bins, ins = back ? o->bands : o->phases, outs = back ? o->phases : o->bands;
    const float sign = back ? -1 : 1;
    for (size_t first = 0; first < bins; first += CHUNK) {
        const size_t n = wp_min_size(CHUNK, bins - first);
        for (size_t to = 0; to < outs; to++) {
            float *real = (back ? w->of_phases : w->of_bands) + 2 * bins * to + first, *imaginary = real + bins;
            for (size_t from = 0; from < ins; from++) {
                const float *in = (back ? w->of_bands : w->of_phases) + 2 * bins * from + first;
                const float *gain = o->transfers[back ? from * o->phases + to : to * o->phases + from] + first;
                stream->backend->multiply(stream, n, 1, gain, in, from ? real : NULL, real);
                stream->backend->multiply(stream, n, 1, gain, in + bins, from ? imaginary : NULL, imaginary);
                wp_add_product(stream, n, -sign, gain + bins, in + bins, real);
                wp_add_product(stream, n, sign, gain + bins, in, imaginary);
            }
        }
    }
}

/* out = in exp(sign i k r), for the real and imaginary parts of an image. */
static void turn(const fringes *o, const wp_stream *stream, size_t wave, double sign, float *const in[2],
                 float *const out[2]) {
    const float *cosine = o->carriers[2 * wave], *sine = o->carriers[2 * wave + 1];
    for (int part = 0; part < 2; part++) {
        wp_multiply(stream, o->area, cosine, in[part], out[part]);
        wp_add_product(stream, o->area, part ? sign : -sign, sine, in[!part], out[part]);
    }
}

static size_t plane_start(const fringes *o, size_t section) {
    return (o->f.first_plane + o->f.sections[section].plane) * o->area;
}

/* The wave's amplitude in a section, if that lies in the plane at `start`. */
static double complex amplitude_at(const fringes *o, size_t section, size_t wave, size_t start) {
    return plane_start(o, section) == start ? o->f.amplitudes[o->f.sections[section].frame * o->f.wave_count + wave]
                                            : 0;
}

static void add_wave(const fringes *o, const wp_stream *stream, size_t wave, const workspace *w, float *y) {
    for (size_t start = 0; start < o->volume; start += o->area)
        for (size_t s = 0, lit = 0; s < o->f.section_count; s++) {
            const double complex amplitude = amplitude_at(o, s, wave, start);
            if (amplitude == 0)
                continue;
            if (!lit++)
                turn(o, stream, wave, 1, (float *[]){w->volumes[0] + start, w->volumes[1] + start}, w->images);
            wp_add(stream, o->area, creal(amplitude), w->images[0], y + s * o->area);
            wp_add(stream, o->area, -cimag(amplitude), w->images[1], y + s * o->area);
        }
}

static void collect_wave(const fringes *o, const wp_stream *stream, size_t wave, const float *y, const workspace *w) {
    for (size_t start = 0; start < o->volume; start += o->area) {
        size_t lit = 0;
        for (size_t s = 0; s < o->f.section_count; s++) {
            const double complex amplitude = amplitude_at(o, s, wave, start);
            for (int part = 0; part < 2 && amplitude != 0; part++)
                wp_combine(stream, o->area, part ? -cimag(amplitude) : creal(amplitude), y + s * o->area, 1,
                           lit ? w->images[part] : NULL, w->images[part]);
            lit += amplitude != 0;
        }
        if (lit)
            turn(o, stream, wave, -1, w->images, (float *[]){w->volumes[0] + start, w->volumes[1] + start});
        for (int part = 0; part < 2 && !lit; part++)
            wp_fill(stream, o->area, 0, w->volumes[part] + start);
    }
}

static void forward(const wp_operator *op, const wp_stream *stream, const float *x, float *y, float *work) {
    const fringes *o = (const fringes *)op;
    const wp_fft_kernels *transforms = stream->backend->fft;
    const workspace w = carve(o, work);
    const size_t spectrum = 2 * o->fft->bins;
    for (size_t phase = 0; phase < o->phases; phase++) {
        take_phase(o, stream, phase, x, &w);
        transforms->forward(o->fft, stream->threads, w.volumes[0], w.of_phases + phase * spectrum, w.fft);
    }
    couple(o, stream, false, &w);
    transforms->inverse(o->fft, stream->threads, w.of_bands, w.volumes[0], w.fft);
    for (size_t s = 0; s < o->f.section_count; s++)
        wp_scale(stream, o->area, o->f.brightness[o->f.sections[s].frame], w.volumes[0] + plane_start(o, s),
                 y + s * o->area);
    for (size_t wave = 0; wave < o->f.wave_count; wave++) {
        for (size_t part = 0; part < 2; part++)
            transforms->inverse(o->fft, stream->threads, w.of_bands + (2 * wave + 1 + part) * spectrum, w.volumes[part],
                                w.fft);
        add_wave(o, stream, wave, &w, y);
    }
}

static void adjoint(const wp_operator *op, const wp_stream *stream, const float *y, float *x, float *work) {
    const fringes *o = (const fringes *)op;
    const wp_fft_kernels *transforms = stream->backend->fft;
    const workspace w = carve(o, work);
    const size_t spectrum = 2 * o->fft->bins;
    wp_fill(stream, o->volume, 0, w.volumes[0]);
    for (size_t s = 0; s < o->f.section_count; s++)
        wp_add(stream, o->area, o->f.brightness[o->f.sections[s].frame], y + s * o->area,
               w.volumes[0] + plane_start(o, s));
    transforms->forward(o->fft, stream->threads, w.volumes[0], w.of_bands, w.fft);
    for (size_t wave = 0; wave < o->f.wave_count; wave++) {
        collect_wave(o, stream, wave, y, &w);
        for (size_t part = 0; part < 2; part++)
            transforms->forward(o->fft, stream->threads, w.volumes[part], w.of_bands + (2 * wave + 1 + part) * spectrum,
                                w.fft);
    }
    couple(o, stream, true, &w);
    for (size_t phase = 0; phase < o->phases; phase++) {
        transforms->inverse(o->fft, stream->threads, w.of_phases + phase * spectrum, w.volumes[0], w.fft);
        add_phase(o, stream, phase, &w, x);
    }
}

/* The part of a frame's pattern that goes through one kernel, on one phase. */
static void draw_pattern(const fringes *o, const wp_stream *stream, size_t frame, size_t kernel, size_t phase,
                         float *image) {
    const wp_region region = phase_region(o, phase);
    wp_fill(stream, o->area, kernel ? 0 : o->f.brightness[frame], image);
    for (size_t wave = 0; wave < o->f.wave_count; wave++) {
        const double *k = o->f.waves[wave].k;
        const double complex amplitude =
            o->f.amplitudes[frame * o->f.wave_count + wave] *
            cexp(2 * M_PI * I * (k[0] * (double)region.start[1] + k[1] * (double)region.start[2]) / (double)o->f.zoom);
        if (o->f.waves[wave].kernel == kernel && amplitude != 0) {
            wp_add(stream, o->area, creal(amplitude), o->carriers[2 * wave], image);
            wp_add(stream, o->area, -cimag(amplitude), o->carriers[2 * wave + 1], image);
        }
    }
}

/* Pair p is of the kernels p / 2 and (p + 1) / 2. */
static size_t pair_count(const fringes *o) {
    return 2 * o->f.kernel_count - 1;
}

static void diagonal(const wp_operator *op, const wp_stream *stream, const float *weights, bool shared, float *out,
                     float *work) {
    (void)shared;
    const fringes *o = (const fringes *)op;
    const workspace w = carve(o, work);
    float *of_frame = w.of_bands;
    for (size_t frame = 0; frame < o->f.frame_count; frame++) {
        wp_fill(stream, o->volume, 0, of_frame);
        for (size_t s = 0; s < o->f.section_count; s++)
            if (o->f.sections[s].frame == frame)
                wp_add(stream, o->area, 1, weights + s * o->area, of_frame + plane_start(o, s));
        for (size_t i = 0; i < pair_count(o) * o->phases; i++) {
            const size_t pair = i / o->phases, phase = i % o->phases;
            stream->backend->fft->filter(o->fft, stream->threads, of_frame, o->products[i],
                                         o->products[i] + o->fft->bins, -1, w.volumes[0], w.fft);
            draw_pattern(o, stream, frame, pair / 2, phase, w.images[0]);
            draw_pattern(o, stream, frame, (pair + 1) / 2, phase, w.images[1]);
            stream->backend->multiply(stream, o->area, pair == 1 ? 2 : 1, w.images[0], w.images[1], NULL, w.images[0]);
            for (size_t start = 0; start < o->volume; start += o->area)
                wp_multiply(stream, o->area, w.images[0], w.volumes[0] + start, w.volumes[0] + start);
            add_phase(o, stream, phase, &w, out);
        }
    }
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
    const wp_region region = phase_region(o, phase);
    size_t n[3], first[3], step[3] = {1, o->f.zoom, o->f.zoom};
    wp_three_axes(&kernel->shape, n);
    wp_kernel part = {.shape.rank = 3};
    for (int axis = 0, own = kernel->shape.rank - 3; axis < 3; axis++, own++) {
        /* Tap j has the lag j - origin, and meets the phase if that plus the phase's start is a whole number of steps.
         */
        const size_t origin = own < 0 ? 0 : kernel->origin[own];
        first[axis] = (origin + step[axis] - region.start[axis]) % step[axis];
        part.shape.n[axis] = (n[axis] + step[axis] - 1) / step[axis];
        part.origin[axis] = (origin + step[axis] - region.start[axis]) / step[axis] - 1;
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

static bool make_carriers(wp_scope *scope, const wp_stream *stream, fringes *o) {
    const size_t *n = o->fft->shape.n + 1;
    wp_scope local = wp_scope_open(scope->error);
    float *images = WP_NEW(&local, float, 2 * o->area);
    double complex *along = WP_NEW(&local, double complex, n[0] + n[1]);
    o->carriers = WP_NEW(scope, const float *, 2 * o->f.wave_count);
    for (size_t wave = 0; wave < o->f.wave_count && wp_scope_ok(scope); wave++) {
        for (size_t axis = 0, to = 0; axis < 2; axis++)
            for (size_t i = 0; i < n[axis]; i++)
                along[to++] =
                    cexp(2 * M_PI * I * o->f.waves[wave].k[axis] * ((double)i - o->f.origin[axis] / (double)o->f.zoom));
        for (size_t row = 0, i = 0; row < n[0]; row++)
            for (size_t column = 0; column < n[1]; column++, i++) {
                const double complex value = along[row] * along[n[0] + column];
                images[i] = (float)creal(value);
                images[o->area + i] = (float)cimag(value);
            }
        for (size_t part = 0; part < 2; part++)
            o->carriers[2 * wave + part] = wp_upload(scope, stream, images + part * o->area, o->area);
    }
    wp_scope_close(&local);
    return wp_scope_ok(scope);
}

static bool plan_transform(wp_scope *scope, const wp_stream *stream, fringes *o) {
    size_t taps[3];
    o->fine.rank = o->phase.shape.rank = 3;
    wp_three_axes(&o->f.grid, o->fine.n);
    wp_three_axes(&o->f.kernels[0].shape, taps);
    wp_shape shape = o->fine;
    for (int axis = 0; axis < 3; axis++) {
        const size_t step = axis ? o->f.zoom : 1;
        shape.n[axis] = o->phase.shape.n[axis] = o->fine.n[axis] / step;
        if (is_padded(o))
            shape.n[axis] = stream->backend->fft->good_size(shape.n[axis] + (taps[axis] + step - 2) / step, axis == 2);
    }
    o->area = shape.n[1] * shape.n[2];
    o->volume = shape.n[0] * o->area;
    return (o->fft = stream->backend->fft->plan(scope, &shape, stream->threads));
}

const wp_operator *wp_fringes_new(wp_scope *scope, const wp_stream *stream, const wp_fringes *f, size_t image[2]) {
    fringes *o = WP_NEW(scope, fringes, 1);
    if (!o)
        return NULL;
    *o = (fringes){.f = *f, .phases = f->zoom * f->zoom, .bands = 1 + 2 * f->wave_count};
    o->transfers = WP_NEW(scope, const float *, o->bands * o->phases);
    o->products = WP_NEW(scope, const float *, pair_count(o) * o->phases);
    if (!o->transfers || !o->products || !plan_transform(scope, stream, o) || !make_band_kernels(scope, o) ||
        !make_carriers(scope, stream, o))
        return NULL;
    for (size_t i = 0; i < o->bands * o->phases; i++)
        o->transfers[i] = phase_transfer(scope, stream, o, &o->band_kernels[i / o->phases], NULL, i % o->phases);
    for (size_t i = 0; i < pair_count(o) * o->phases; i++)
        o->products[i] = phase_transfer(scope, stream, o, &f->kernels[i / o->phases / 2],
                                        &f->kernels[(i / o->phases + 1) / 2], i % o->phases);
    image[0] = o->fft->shape.n[1];
    image[1] = o->fft->shape.n[2];
    o->op = (wp_operator){.rows = f->section_count * o->area,
                          .columns = wp_shape_size(&f->grid),
                          .work = work_size(o),
                          .forward = forward,
                          .adjoint = adjoint,
                          .diagonal = diagonal,
                          .power = power};
    return wp_scope_ok(scope) ? &o->op : NULL;
}
