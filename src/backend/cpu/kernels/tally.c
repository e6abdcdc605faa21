/* Streamed moments and quantiles. */
#include "backend/cpu/kernels/kernels.h"
#include "element/quantile.h"

typedef struct {
    const wp_tally *tally;
    const float *x;
    bool counted;
} draw_job;

static double tally_body(const void *context, size_t begin, size_t end) {
    const draw_job *job = context;
    const wp_tally t = *job->tally;
    const float *x = job->x;
    for (size_t first = begin; first < end; first += WP_RUN) {
        size_t last = wp_min_size(first + WP_RUN, end);
        int32_t bins[WP_RUN];
        WP_SIMD
        for (size_t i = first; i < last; i++) {
            float deviation = x[i] - t.centre[i];
            t.sum[i] += deviation;
            t.squares[i] += (double)deviation * deviation;
            t.least[i] = wp_min(t.least[i], x[i]);
            t.greatest[i] = wp_max(t.greatest[i], x[i]);
            bins[i - first] = wp_bin_of(WP_HISTOGRAM_BINS, deviation / t.spread[i]);
        }
        for (size_t i = first; job->counted && i < last; i++)
            t.counts[i * WP_HISTOGRAM_BINS + (size_t)bins[i - first]]++;
    }
    return 0;
}

void WP_CPU(tally)(const wp_stream *stream, size_t n, const wp_tally *tally, const float *x, bool counted) {
    wp_sum_blocks(stream, n, 16, tally_body, &(draw_job){tally, x, counted});
}

void WP_CPU(halve_counts)(const wp_stream *stream, size_t n, const wp_tally *tally) {
    (void)stream;
    for (size_t i = 0; i < n * WP_HISTOGRAM_BINS; i++)
        tally->counts[i] /= 2;
}

typedef struct {
    const wp_tally *tallies;
    size_t chains;
    double draws;
    float *const *out;
} summary_job;

static double summarise_body(const void *context, size_t begin, size_t end) {
    const summary_job *job = context;
    for (size_t i = begin; i < end; i++) {
        double sum = 0, squares = 0;
        float counts[WP_HISTOGRAM_BINS] = {0}, least = INFINITY, greatest = -INFINITY;
        for (const wp_tally *t = job->tallies; t < job->tallies + job->chains; t++) {
            sum += t->sum[i];
            squares += t->squares[i];
            least = wp_min(least, t->least[i]);
            greatest = wp_max(greatest, t->greatest[i]);
            for (int bin = 0; job->out[2] && bin < WP_HISTOGRAM_BINS; bin++)
                counts[bin] += t->counts[i * WP_HISTOGRAM_BINS + (size_t)bin];
        }
        const float centre = job->tallies->centre[i], spread = job->tallies->spread[i];
        const double variance = (squares - sum * sum / job->draws) / (job->draws > 1 ? job->draws - 1 : 1);
        /* Rounding must not take a result outside the range of the draws, and so past a bound. */
        job->out[0][i] = wp_min(wp_max((float)(centre + sum / job->draws), least), greatest);
        job->out[1][i] = least < greatest ? sqrtf(wp_max((float)variance, 0)) : 0;
        for (int side = 0; job->out[2] && side < 2; side++) {
            float z = wp_histogram_quantile(WP_HISTOGRAM_BINS, counts, (least - centre) / spread,
                                            (greatest - centre) / spread, side ? 0.975F : 0.025F);
            job->out[2 + side][i] = wp_min(wp_max(centre + spread * z, least), greatest);
        }
    }
    return 0;
}

void WP_CPU(summarise)(const wp_stream *stream, size_t n, const wp_tally *tallies, size_t chains, double draws,
                       float *const out[4]) {
    wp_sum_blocks(stream, n, 256, summarise_body, &(summary_job){tallies, chains, draws, out});
}
