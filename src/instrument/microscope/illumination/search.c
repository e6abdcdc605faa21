/* The search for carriers: correlate the whitened spectra, and divide by the local level of the result. The scene's
 * own structure raises that level smoothly, and only a carrier makes a peak. */
#include "instrument/microscope/illumination/search.h"

enum { LOCAL_REACH = 10, LEAST_OVERLAP = 14, NEAR = 2, PEAK_REACH = 4, RINGS = 256 };
/* The range of the search, in cut-offs. */
static const double COARSEST = 0.12, FINEST = 1.6;
/* Of one whitened frequency. Unchecked, any two spikes in the spectra would make a peak at their difference. */
static const float GREATEST_POWER = 2;

/* The spectrum less `shared`, whitened, as an image on the doubled grid. There a product's frequencies don't wrap. */
static void enlarge(const wp_stack *stack, const wp_fourier *doubled, const float complex *spectrum,
                    const float complex *shared, const float *weights, float complex *padded, float *image) {
    const size_t *n = stack->fourier.n;
    const float most = GREATEST_POWER * (float)stack->fourier.size;
    for (size_t line = 0, i = 0; line < n[0] * n[1]; line++) {
        const size_t row = line % n[1];
        float complex *to = padded + (line / n[1] * 2 * n[1] + (2 * row > n[1] ? row + n[1] : row)) * 2 * n[2];
        for (size_t x = 0; x < n[2]; x++, i++) {
            const float complex value = weights[i] * (shared ? spectrum[i] - shared[i] : spectrum[i]);
            const float power = wp_squared(value);
            to[2 * x > n[2] ? x + n[2] : x] = power > most ? value * sqrtf(most / power) : value;
        }
    }
    wp_fourier_inverse(doubled, padded, image, NULL);
}

/* With `by_signal`, rings that are mostly noise count for less. */
static void whitening(const wp_stack *stack, const wp_profile *profile, bool by_signal, float *weights) {
    const size_t *n = stack->fourier.n;
    const float cutoff = (float)stack->transfers[0].cutoff, noise = (float)profile->noise;
    for (size_t z = 0, i = 0; z < n[0]; z++)
        for (size_t j = 0; j < n[1] * n[2]; j++, i++) {
            const float radius = stack->radii[j], inside = 5 * (1 - radius / cutoff);
            const float power = wp_profile_at(profile, z, radius);
            const float signal = by_signal ? wp_max(1 - noise / power, 0.01F) : 1;
            weights[i] = inside > 0 ? wp_min(inside, 1) * wp_notch(stack, radius) * sqrtf(signal / power) : 0;
        }
}

/* The mean over a window of `n` lines of `width` values, round the ring. */
static void slide(const float *in, size_t n, size_t width, float *out) {
    const float share = 1.0F / (2 * LOCAL_REACH + 1);
    memset(out, 0, width * sizeof *out);
    for (size_t i = 0; i <= 2 * LOCAL_REACH; i++)
        for (size_t j = 0; j < width; j++)
            out[j] += share * in[(i + n - LOCAL_REACH) % n * width + j];
    for (size_t i = 1, entering = LOCAL_REACH + 1, leaving = n - LOCAL_REACH; i < n; i++) {
        for (size_t j = 0; j < width; j++)
            out[i * width + j] =
                out[(i - 1) * width + j] + share * (in[entering * width + j] - in[leaving * width + j]);
        entering = entering + 1 < n ? entering + 1 : 0;
        leaving = leaving + 1 < n ? leaving + 1 : 0;
    }
}

void wp_mean_logarithm(const wp_stream *host, const size_t n[2], const float *powers, float *scratch, float *levels) {
    wp_apply(host, n[0] * n[1], WP_MAP_LOG, powers, 0, levels);
    slide(levels, n[0], n[1], scratch);
    for (size_t row = 0; row < n[0]; row++)
        slide(scratch + row * n[1], n[1], 1, levels + row * n[1]);
}

/* Matches fall steeply as the spectra cease to overlap. In a small frame the local level spans that fall, and would
 * make a peak of its shoulder. So each ring is first divided by its own geometric mean. */
static void flatten_rings(const wp_stream *host, const wp_matches *m, float *logarithms) {
    const size_t *n = m->n;
    const float per_cycle = (float)wp_min_size(wp_min_size(n[0], n[1]), RINGS), step = per_cycle / (float)n[1];
    double sums[RINGS] = {0}, counts[RINGS] = {0};
    wp_apply(host, n[0] * n[1], WP_MAP_LOG, m->scores, 0, logarithms);
    for (int pass = 0; pass < 2; pass++) {
        for (size_t row = 0, i = 0; row < n[0]; row++) {
            const float y = per_cycle * (float)wp_frequency(row, n[0]);
            for (size_t column = 0; column < n[1]; column++, i++) {
                const float x = step * (float)(int)wp_min_size(column, n[1] - column);
                const int ring = (int)sqrtf(x * x + y * y);
                if (pass == 0) {
                    sums[ring] += logarithms[i];
                    counts[ring]++;
                } else {
                    m->scores[i] *= (float)sums[ring];
                }
            }
        }
        for (size_t ring = 0; pass == 0 && ring < RINGS; ring++)
            sums[ring] = exp(-sums[ring] / fmax(counts[ring], 1));
    }
}

static void normalise(double cutoff, wp_matches *m, float *scratch[2], const wp_stream *host) {
    const size_t *n = m->n;
    /* Where the spectra overlap by only a few bins, chance matches are as high as a carrier's. */
    const double finest = fmin(FINEST * cutoff, 2 * cutoff - LEAST_OVERLAP * 2 / (double)wp_min_size(n[0], n[1]));
    const double least = pow(COARSEST * cutoff, 2), most = pow(fmax(finest, cutoff), 2), step = 2 / (double)n[1];
    flatten_rings(host, m, scratch[0]);
    wp_mean_logarithm(host, n, m->scores, scratch[1], scratch[0]);
    for (size_t row = 0; row < n[0]; row++) {
        float *scores = m->scores + row * n[1];
        const double y = 2 * wp_frequency(row, n[0]);
        /* A wave and its opposite are one. */
        size_t column = 0;
        for (double x = 0; 2 * column <= n[1] && x * x + y * y < most; x = (double)++column * step)
            scores[column] *= x * x + y * y > least && (x > 0 || y > 0) ? expf(-scratch[0][row * n[1] + column]) : 0;
        memset(scores + column, 0, (n[1] - column) * sizeof *scores);
    }
}

static bool correlate(wp_scope *scope, const wp_stack *stack, const wp_fourier *doubled, const wp_fourier *flat,
                      const wp_group *g, wp_matches *m) {
    const wp_stream *host = &flat->host;
    const size_t size = stack->fourier.size;
    float *weights = WP_NEW(scope, float, size), *product = WP_NEW(scope, float, flat->size);
    float *widefield = WP_NEW(scope, float, doubled->size), *residual = WP_NEW(scope, float, doubled->size);
    float *power = WP_NEW(scope, float, flat->fft->bins);
    float complex *padded = WP_NEW(scope, float complex, doubled->size);
    /* What the frames share could be a drift between orientations. */
    float complex *shared = g->count > 1 ? WP_NEW(scope, float complex, size) : NULL;
    if (!wp_scope_ok(scope))
        return false;
    for (size_t i = 0; shared && i < g->count; i++)
        wp_add(host, 2 * size, 1 / (double)g->count, (const float *)(g->residuals + i * size), (float *)shared);
    whitening(stack, &g->of_widefield, true, weights);
    enlarge(stack, doubled, g->widefield, NULL, weights, padded, widefield);
    whitening(stack, &g->of_residuals, false, weights);
    for (size_t i = 0; i < g->count; i++) {
        enlarge(stack, doubled, g->residuals + i * size, shared, weights, padded, residual);
        for (size_t start = 0; start < doubled->size; start += flat->size)
            host->backend->multiply(host, flat->size, 1, widefield + start, residual + start, start ? product : NULL,
                                    product);
        wp_fourier_add_power(flat, product, power);
    }
    wp_fourier_arrange(flat, power, m->scores);
    normalise(stack->transfers[0].cutoff, m, (float *[]){widefield, residual}, host);
    return true;
}

bool wp_match_shifts(wp_scope *scope, const wp_stack *stack, const wp_fourier *doubled, const wp_fourier *flat,
                     const wp_group *group, wp_matches *m) {
    *m = (wp_matches){{flat->n[1], flat->n[2]}, WP_NEW(scope, float, flat->size), wp_spike_threshold(group->count)};
    wp_scope local = wp_scope_open(scope->error);
    const bool done = m->scores && correlate(&local, stack, doubled, flat, group, m);
    wp_scope_close(&local);
    return done;
}

/* The place of the bin that is (down, across) from the frequency k. */
static size_t place_beside(const wp_matches *m, const double k[2], double sign, int down, int across) {
    const long n[2] = {(long)m->n[0], (long)m->n[1]};
    const long row = lround(sign * k[0] * (double)n[0] / 2) + down,
               column = lround(sign * k[1] * (double)n[1] / 2) + across;
    return (size_t)((row % n[0] + n[0]) % n[0] * n[1] + (column % n[1] + n[1]) % n[1]);
}

static wp_match match_at(const wp_matches *m, size_t place) {
    return (wp_match){m->scores[place],
                      {2 * wp_frequency(place / m->n[1], m->n[0]), 2 * wp_frequency(place % m->n[1], m->n[1])}};
}

wp_match wp_best_match(const wp_matches *m) {
    size_t best = 0;
    for (size_t place = 0; place < m->n[0] * m->n[1]; place++)
        best = m->scores[place] > m->scores[best] ? place : best;
    return match_at(m, best);
}

wp_match wp_best_match_near(const wp_matches *m, const double k[2], double slack) {
    int reach[2];
    for (int axis = 0; axis < 2; axis++)
        reach[axis] = (int)fmax(round(slack * hypot(k[0], k[1]) * (double)m->n[axis] / 2), NEAR);
    size_t best = 0;
    for (int down = -reach[0]; down <= reach[0]; down++)
        for (int across = -reach[1]; across <= reach[1]; across++)
            for (int sign = 1; sign >= -1; sign -= 2) {
                const size_t place = place_beside(m, k, sign, down, across);
                best = m->scores[place] > m->scores[best] ? place : best;
            }
    return match_at(m, best);
}

void wp_clear_match(wp_matches *m, const double k[2]) {
    for (int down = -PEAK_REACH; down <= PEAK_REACH; down++)
        for (int across = -PEAK_REACH; across <= PEAK_REACH; across++)
            m->scores[place_beside(m, k, 1, down, across)] = m->scores[place_beside(m, k, -1, down, across)] = 0;
}
