/* A stray beam, such as a reflection, beats with the others into faint fringes that step from frame to frame. They look
 * like the moire of detail that is not there, and would come back as stripes. They are found as spikes in the spectrum
 * of the frames' differences over their light, and taken out one by one. A periodic sample makes spikes too, but those
 * are strong, or come from a part of the frame. */
#include "instrument/microscope/illumination/corrections/corrections.h"
#include "instrument/microscope/illumination/search.h"

enum { ROUNDS = 4, PER_ROUND = 12, TILES = 4, PEAK_REACH = 2, LEAST_CYCLES = 3 };

/* In cut-offs: how near a carrier the scene's own spectrum makes spikes. */
static const double CARRIER_REACH = 0.1;
static const double MOST_DEPTH = 0.05;
/* A scene's own spectrum is less even than noise. */
static const double CAUTION = 1.5;
/* This share of the light has to show the fringes, with at least this share of their depth. */
static const double LEAST_SPREAD = 0.85, LEAST_SHARE = 0.3;

typedef struct {
    const wp_stack *stack;
    const wp_illumination *light;
    size_t first, count, n[2], area;
    wp_fourier flat;
    float *lit;         /* the group's light in each plane, for the brightness 1 */
    float *differences; /* per frame: summed over z, over the light, and windowed */
    float *cover;       /* what a fringe of depth 1 is multiplied by in those */
    float *strays;      /* per frame: the fringes that were found */
    double tile_light[TILES * TILES], tile_cover[TILES * TILES];
    float *power, *scores, *levels, *scratch;
    float *along[2]; /* a wave's cosine and sine along x */
} hunt;

static size_t tile_of(const hunt *h, size_t row, size_t column) {
    return row * TILES / h->n[0] * TILES + column * TILES / h->n[1];
}

/* What was not measured differs by nothing. */
static void gather(hunt *h) {
    const wp_frames *frames = h->stack->frames;
    const wp_acquisition *a = frames->acquisition;
    const float offset = (float)h->light->offset;
    double brightness = 0;
    for (size_t i = 0; i < h->count; i++)
        brightness += h->light->brightness[h->first + i];
    for (int pass = 0; pass < 2; pass++)
        for (size_t s = 0; s < a->frames * a->planes; s++) {
            const size_t frame = a->sections[s].frame;
            if (frame < h->first || frame >= h->first + h->count)
                continue;
            const float *data = frames->data + s * h->area, own = (float)h->light->brightness[frame];
            float *lit = h->lit + a->sections[s].plane * h->area, *sum = h->differences + (frame - h->first) * h->area;
            for (size_t i = 0; pass == 0 && i < h->area; i++)
                lit[i] += (data[i] - offset) / (float)brightness;
            for (size_t i = 0; pass == 1 && i < h->area; i++)
                sum[i] += isnan(lit[i]) ? 0 : data[i] - offset - own * lit[i];
        }
    for (size_t z = 0, i = 0; z < a->planes; z++)
        for (size_t j = 0; j < h->area; j++, i++)
            h->cover[j] += h->lit[i] = isnan(h->lit[i]) ? 0 : h->lit[i];
}

/* Dividing by the light makes the spikes narrow, but where it is dim would let in the noise. */
static void divide_by_light(hunt *h) {
    const wp_stream *host = &h->flat.host;
    const float unit = (float)h->stack->unit,
                dim = (float)(wp_sum(host, h->area, h->cover) / (double)h->area / unit / 2);
    for (size_t column = 0; column < h->n[1]; column++)
        h->along[0][column] = (float)pow(sin(M_PI * ((double)column + 0.5) / (double)h->n[1]), 2);
    for (size_t row = 0, i = 0; row < h->n[0]; row++) {
        const float down = (float)pow(sin(M_PI * ((double)row + 0.5) / (double)h->n[0]), 2);
        for (size_t column = 0; column < h->n[1]; column++, i++) {
            const float light = h->cover[i] / unit, inverse = light / (light * light + dim * dim + WP_TINY);
            const size_t tile = tile_of(h, row, column);
            h->scratch[i] = down * h->along[0][column] * inverse / unit;
            h->tile_light[tile] += light * inverse;
            h->tile_cover[tile] += h->cover[i] *= h->scratch[i];
        }
    }
    for (size_t frame = 0; frame < h->count; frame++)
        wp_multiply(host, h->area, h->scratch, h->differences + frame * h->area, h->differences + frame * h->area);
}

static bool may_be_stray(const hunt *h, const double k[2]) {
    const double cutoff = h->stack->transfers[0].cutoff;
    bool may = hypot(k[0], k[1]) < cutoff && hypot(k[0] * (double)h->n[0], k[1] * (double)h->n[1]) > LEAST_CYCLES;
    for (const wp_wave *wave = h->light->waves; wave < h->light->waves + h->light->wave_count; wave++)
        for (int sign = -1; sign <= 1; sign += 2)
            may &= hypot(remainder(k[0] + sign * wave->k[0], 1), remainder(k[1] + sign * wave->k[1], 1)) >
                   CARRIER_REACH * cutoff;
    return may;
}

static float score_beside(const hunt *h, size_t place, int down, int across) {
    const size_t row = (place / h->n[1] + h->n[0] + (size_t)down) % h->n[0];
    return h->scores[row * h->n[1] + (place % h->n[1] + h->n[1] + (size_t)across) % h->n[1]];
}

/* Whether the bin is the highest about it. The frequency comes from a parabola through the logarithms. */
static bool locate_peak(const hunt *h, size_t place, double k[2]) {
    for (int down = -PEAK_REACH; down <= PEAK_REACH; down++)
        for (int across = -PEAK_REACH; across <= PEAK_REACH; across++)
            if (score_beside(h, place, down, across) > h->scores[place])
                return false;
    for (int axis = 0; axis < 2; axis++) {
        const double before = logf(h->scores[place] / (score_beside(h, place, -!axis, -axis) + WP_TINY));
        const double after = logf(h->scores[place] / (score_beside(h, place, !axis, axis) + WP_TINY));
        k[axis] = wp_frequency(axis ? place % h->n[1] : place / h->n[1], h->n[axis]) +
                  (before - after) / (2 * (before + after) + 1e-9) / (double)h->n[axis];
    }
    return true;
}

/* One frame's sums of its differences times exp(-2 pi i k . r), in each tile. */
static void sum_tiles(const hunt *h, size_t frame, double down, double complex *sums) {
    memset(sums, 0, sizeof *sums * TILES * TILES);
    for (size_t row = 0; row < h->n[0]; row++) {
        const float *line = h->differences + frame * h->area + row * h->n[1];
        const double complex turn = cexp(-2 * M_PI * I * down * (double)row);
        for (size_t tile = 0, start = 0, end; tile < TILES; tile++, start = end) {
            end = ((tile + 1) * h->n[1] + TILES - 1) / TILES;
            sums[tile_of(h, row, start)] +=
                turn * __builtin_complex(wp_dot(&h->flat.host, end - start, line + start, h->along[0] + start),
                                         -wp_dot(&h->flat.host, end - start, line + start, h->along[1] + start));
        }
    }
}

/* Each frame's amplitude. Returns their depth before the lens, or 0 if they are not a stray beam's. */
static double measure(const hunt *h, const double k[2], double complex *amplitudes) {
    double matches[TILES * TILES] = {0}, cover = 0, light = 0, showing = 0, squares = 0;
    for (size_t column = 0; column < h->n[1]; column++) {
        h->along[0][column] = (float)cos(2 * M_PI * k[1] * (double)column);
        h->along[1][column] = (float)sin(2 * M_PI * k[1] * (double)column);
    }
    for (size_t tile = 0; tile < TILES * TILES; tile++)
        cover += h->tile_cover[tile];
    for (size_t frame = 0; frame < h->count; frame++) {
        double complex sums[TILES * TILES];
        sum_tiles(h, frame, k[0], sums);
        amplitudes[frame] = 0;
        for (size_t tile = 0; tile < TILES * TILES; tile++)
            amplitudes[frame] += 2 * sums[tile] / cover;
        for (size_t tile = 0; tile < TILES * TILES; tile++)
            matches[tile] += 2 * creal(sums[tile] * conj(amplitudes[frame]));
        squares += creal(amplitudes[frame] * conj(amplitudes[frame]));
    }
    for (size_t tile = 0; tile < TILES * TILES; tile++) {
        light += h->tile_light[tile];
        showing += matches[tile] > LEAST_SHARE * squares * h->tile_cover[tile] ? h->tile_light[tile] : 0;
    }
    const wp_transfer *lens = &h->stack->transfers[0];
    const double depth = sqrt(squares / (double)h->count) * cabsf(wp_transfer_at(lens, 0, 0, 0)) /
                         cabsf(wp_transfer_at(lens, 0, (float)k[0], (float)k[1]));
    return depth < MOST_DEPTH && showing > LEAST_SPREAD * light ? depth : 0;
}

static void take_out(const hunt *h, double down, const double complex *amplitudes) {
    for (size_t frame = 0; frame < h->count; frame++)
        for (size_t row = 0; row < h->n[0]; row++) {
            const float complex a = (float complex)(amplitudes[frame] * cexp(2 * M_PI * I * down * (double)row));
            const size_t start = frame * h->area + row * h->n[1];
            for (size_t column = 0; column < h->n[1]; column++) {
                const float fringe = crealf(a) * h->along[0][column] - cimagf(a) * h->along[1][column];
                h->strays[start + column] += fringe;
                h->differences[start + column] -= h->cover[row * h->n[1] + column] * fringe;
            }
        }
}

/* Returns the greatest depth that was taken out. */
static double hunt_once(const hunt *h) {
    const float least = (float)log(CAUTION * wp_spike_threshold(h->count));
    wp_fill(&h->flat.host, h->flat.fft->bins, 0, h->power);
    for (size_t frame = 0; frame < h->count; frame++)
        wp_fourier_add_power(&h->flat, h->differences + frame * h->area, h->power);
    wp_fourier_arrange(&h->flat, h->power, h->scores);
    wp_mean_logarithm(&h->flat.host, h->n, h->scores, h->scratch, h->levels);
    wp_apply(&h->flat.host, h->area, WP_MAP_LOG, h->scores, 0, h->scratch);
    double deepest = 0, k[2];
    double complex amplitudes[WP_MAX_FRAMES];
    /* A wave and its opposite are one, so half of the rows will do. */
    for (size_t place = 0, tried = 0; place < (h->n[0] / 2 + 1) * h->n[1] && tried < PER_ROUND; place++)
        if (h->scratch[place] - h->levels[place] > least && locate_peak(h, place, k) && may_be_stray(h, k)) {
            const double depth = measure(h, k, amplitudes);
            if (depth > 0)
                take_out(h, k[0], amplitudes);
            deepest = fmax(deepest, depth);
            tried++;
        }
    return deepest;
}

/* The frames' spectra follow, for the steps that come after. */
static bool correct(wp_scope *scope, const hunt *h) {
    const wp_stack *s = h->stack;
    const wp_acquisition *a = s->frames->acquisition;
    float *image = WP_NEW(scope, float, s->fourier.size);
    for (size_t frame = 0; image && frame < h->count; frame++) {
        const float *strays = h->strays + frame * h->area, *tapered = s->images + (h->first + frame) * s->fourier.size;
        for (size_t section = 0; section < a->frames * a->planes; section++)
            if (a->sections[section].frame == h->first + frame)
                wp_add_product(&h->flat.host, h->area, -1, strays, h->lit + a->sections[section].plane * h->area,
                               s->frames->correction + section * h->area);
        for (size_t line = 0, i = 0; line < a->planes * h->n[0]; line++)
            for (size_t column = 0, row = line % h->n[0]; column < h->n[1]; column++, i++)
                image[i] = tapered[i] - s->taper[0][row] * s->taper[1][column] * strays[row * h->n[1] + column] *
                                            h->lit[i] / (float)s->unit;
        wp_fourier_forward(&s->fourier, image, s->spectra + (h->first + frame) * s->fourier.size);
    }
    return image != NULL;
}

bool wp_correct_strays(wp_scope *scope, const wp_stack *stack, wp_illumination *light, size_t first, size_t count) {
    const size_t *n = stack->fourier.n, area = n[1] * n[2];
    hunt h = {stack, light, first, count, {n[1], n[2]}, area, .flat = stack->fourier};
    if (n[0] > 1 && !wp_fourier_init(scope, stack->fourier.host.threads, (size_t[]){1, n[1], n[2]}, &h.flat))
        return false;
    h.lit = WP_NEW(scope, float, stack->fourier.size);
    h.differences = WP_NEW(scope, float, count *area);
    h.strays = WP_NEW(scope, float, count *area);
    h.power = WP_NEW(scope, float, h.flat.fft->bins);
    float **images[] = {&h.cover, &h.scores, &h.levels, &h.scratch};
    for (size_t i = 0; i < WP_COUNT(images); i++)
        *images[i] = WP_NEW(scope, float, area);
    for (int part = 0; part < 2; part++)
        h.along[part] = WP_NEW(scope, float, n[2]);
    if (!wp_scope_ok(scope))
        return false;
    gather(&h);
    divide_by_light(&h);
    double deepest = 0;
    for (int round = 0; round < ROUNDS; round++) {
        const double depth = hunt_once(&h);
        if (depth == 0)
            break;
        deepest = fmax(deepest, depth);
    }
    light->stray = fmax(light->stray, deepest);
    return deepest == 0 || correct(scope, &h);
}
