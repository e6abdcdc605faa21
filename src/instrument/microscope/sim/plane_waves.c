/* The highest peak in the spectrum of what is left gives a new wave, or tells which one to fit again. */
#include "instrument/microscope/sim/plane_waves.h"

#include "instrument/microscope/fourier.h"

enum { MOST_WAVES = 12, STEPS_PER_WAVE = 4, LEAST_SIDE = 32, SAME_BINS = 3 };

static const float TOLERANCE = 1e-4F;

typedef struct {
    size_t frames, n[2], area, count;
    wp_fourier fourier;
    float *rest, *image, *power;
    float *window[2]; /* 0 at the last point, so that it can move by one */
    double weight;    /* of the window */
    float complex *along;
    double k[MOST_WAVES][2]; /* in cycles per point */
    double *brightness;
    double complex *amplitudes, *sums; /* (wave, frame) and (frame, 3) */
} matching;

static void set_along(const matching *m, double k) {
    for (size_t x = 0; x < m->n[1]; x++)
        m->along[x] = (float complex)cexp(2 * M_PI * I * k * (double)x);
}

/* Moves each frame's mean to its brightness, and finds the highest peak. Returns whether anything is left. */
static bool find_peak(const matching *m, double k[2]) {
    const wp_stream *host = &m->fourier.host;
    bool left = false;
    wp_fill(host, m->fourier.fft->bins, 0, m->power);
    for (size_t frame = 0; frame < m->frames; frame++) {
        float *rest = m->rest + frame * m->area;
        double mean = 0;
        for (size_t y = 0; y < m->n[0]; y++)
            mean += m->window[0][y] * wp_dot(host, m->n[1], m->window[1], rest + y * m->n[1]) / m->weight;
        m->brightness[frame] += mean;
        for (size_t y = 0, i = 0; y < m->n[0]; y++)
            for (size_t x = 0; x < m->n[1]; x++, i++) {
                rest[i] -= (float)mean;
                left |= fabsf(rest[i]) > TOLERANCE;
                m->image[i] = m->window[0][y] * m->window[1][x] * rest[i];
            }
        wp_fourier_add_power(&m->fourier, m->image, m->power);
    }
    size_t best = 0;
    for (size_t bin = 0; bin < m->fourier.fft->bins; bin++)
        best = m->power[bin] > m->power[best] ? bin : best;
    const size_t *n = m->fourier.n;
    k[0] = wp_frequency(m->fourier.place[best] / n[2], n[1]);
    k[1] = wp_frequency(m->fourier.place[best] % n[2], n[2]);
    return left;
}

/* The wave that is near k or its opposite, or else the count. */
static size_t wave_near(const matching *m, const double k[2]) {
    for (size_t w = 0; w < m->count; w++)
        for (int sign = -1; sign <= 1; sign += 2)
            if (hypot((k[0] + sign * m->k[w][0]) * (double)m->n[0], (k[1] + sign * m->k[w][1]) * (double)m->n[1]) <
                SAME_BINS)
                return w;
    return m->count;
}

static void add_wave(const matching *m, size_t w, double sign) {
    set_along(m, m->k[w][1]);
    for (size_t line = 0; line < m->frames * m->n[0]; line++) {
        const float complex a = (float complex)(sign * m->amplitudes[w * m->frames + line / m->n[0]] *
                                                cexp(2 * M_PI * I * m->k[w][0] * (double)(line % m->n[0])));
        for (size_t x = 0; x < m->n[1]; x++)
            m->rest[line * m->n[1] + x] += crealf(wp_times(a, m->along[x]));
    }
}

/* The wave's amplitude as the window sees it in one frame: in place, a point down, and a point across. */
static void sum_shifted(const matching *m, size_t w, size_t frame, double complex sums[3]) {
    const double *k = m->k[w];
    const double complex known = m->amplitudes[w * m->frames + frame];
    const size_t shifts[3] = {0, m->n[1], 1};
    for (int i = 0; i < 3; i++) {
        sums[i] = i ? known * cexp(2 * M_PI * I * k[i - 1]) : known;
        for (size_t y = 0; y + 1 < m->n[0]; y++) {
            const float *line = m->rest + frame * m->area + y * m->n[1] + shifts[i];
            double complex sum = 0;
            for (size_t x = 0; x + 1 < m->n[1]; x++)
                sum += line[x] * m->window[1][x] * conjf(m->along[x]);
            sums[i] += 2 * sum * m->window[0][y] * cexp(-2 * M_PI * I * k[0] * (double)y) / m->weight;
        }
    }
}

/* A shift by one point turns a wave by its frequency. The phase is kept in the window's middle. */
static void fit_wave(matching *m, size_t w) {
    double complex turns[2] = {0}, back = 1;
    set_along(m, m->k[w][1]);
    for (size_t frame = 0; frame < m->frames; frame++) {
        double complex *sums = m->sums + 3 * frame;
        sum_shifted(m, w, frame, sums);
        for (int axis = 0; axis < 2; axis++)
            turns[axis] += sums[1 + axis] * conj(sums[0]);
    }
    add_wave(m, w, 1);
    for (int axis = 0; axis < 2; axis++) {
        const double change = remainder(carg(turns[axis]) / (2 * M_PI) - m->k[w][axis], 1);
        m->k[w][axis] += change;
        back *= cexp(-M_PI * I * change * ((double)m->n[axis] - 2));
    }
    for (size_t frame = 0; frame < m->frames; frame++)
        m->amplitudes[w * m->frames + frame] = back * m->sums[3 * frame];
    add_wave(m, w, -1);
}

static bool match(matching *m) {
    const size_t size = m->frames * m->area;
    double k[2], before = INFINITY;
    for (size_t step = 0; find_peak(m, k); step++) {
        const size_t w = wave_near(m, k);
        const double left = wp_dot(&m->fourier.host, size, m->rest, m->rest);
        /* One of so few waves holds a good share of what is left. */
        if (w == MOST_WAVES || step == STEPS_PER_WAVE * MOST_WAVES || !(left < before * (1 - 0.5 / MOST_WAVES)))
            return false;
        if (w == m->count)
            memcpy(m->k[m->count++], k, sizeof k);
        fit_wave(m, w);
        before = left;
    }
    return m->count > 0;
}

static bool hand_over(wp_scope *scope, const matching *m, wp_fringes *f) {
    wp_wave *waves = WP_NEW(scope, wp_wave, m->count);
    double complex *amplitudes = WP_NEW(scope, double complex, m->frames * m->count);
    f->brightness = wp_duplicate(scope, m->brightness, m->frames * sizeof *m->brightness);
    if (!wp_scope_ok(scope))
        return false;
    for (size_t w = 0; w < m->count; w++) {
        waves[w] = (wp_wave){.k = {m->k[w][0] * (double)f->zoom, m->k[w][1] * (double)f->zoom}};
        /* The operator skips a wave where it is off. */
        for (size_t frame = 0; frame < m->frames; frame++) {
            const double complex amplitude = m->amplitudes[w * m->frames + frame];
            amplitudes[frame * m->count + w] = cabs(amplitude) > TOLERANCE / MOST_WAVES ? amplitude : 0;
        }
    }
    f->waves = waves;
    f->amplitudes = amplitudes;
    f->wave_count = m->count;
    return true;
}

static bool prepare(wp_scope *scope, matching *m) {
    if (!wp_fourier_init(scope, 1, (size_t[]){1, m->n[0], m->n[1]}, &m->fourier))
        return false;
    m->rest = WP_NEW(scope, float, m->frames * m->area);
    m->image = WP_NEW(scope, float, m->area);
    m->power = WP_NEW(scope, float, m->fourier.fft->bins);
    m->along = WP_NEW(scope, float complex, m->n[1]);
    m->brightness = WP_NEW(scope, double, m->frames);
    m->amplitudes = WP_NEW(scope, double complex, MOST_WAVES * m->frames);
    m->sums = WP_NEW(scope, double complex, 3 * m->frames);
    m->weight = 1;
    for (int axis = 0; axis < 2 && (m->window[axis] = WP_NEW(scope, float, m->n[axis])); axis++) {
        for (size_t i = 0; i + 1 < m->n[axis]; i++)
            m->window[axis][i] = (float)pow(sin(M_PI * ((double)i + 0.5) / ((double)m->n[axis] - 1)), 2);
        m->weight *= wp_sum(&m->fourier.host, m->n[axis], m->window[axis]);
    }
    return wp_scope_ok(scope);
}

bool wp_recognise_waves(wp_scope *scope, const wp_shape *shape, const float *patterns, double largest,
                        wp_fringes *fringes) {
    matching m = {shape->n[0], {shape->n[1], shape->n[2]}, .area = shape->n[1] * shape->n[2]};
    if (wp_min_size(m.n[0], m.n[1]) < LEAST_SIDE)
        return true;
    wp_scope local = wp_scope_open(scope->error);
    if (prepare(&local, &m)) {
        wp_scale(&m.fourier.host, m.frames * m.area, 1 / largest, patterns, m.rest);
        if (match(&m))
            hand_over(scope, &m, fringes);
    }
    wp_scope_close(&local);
    return wp_scope_ok(scope);
}
