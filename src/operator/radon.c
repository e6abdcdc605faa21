#include "operator/radon.h"

/* A fan is under 180 degrees wide, so its rays change between rows and columns at most twice. */
enum { SHEAVES_PER_VIEW = 3, FAN_DIRECTIONS_PER_VOXEL = 4 };

typedef struct {
    wp_operator base;
    wp_beam beam;
    wp_rays rays;
} radon;

static void forward(const wp_operator *op, const wp_stream *stream, const float *x, float *y, float *work) {
    stream->backend->rays->project(stream, &((const radon *)op)->rays, x, y, work);
}

static void adjoint(const wp_operator *op, const wp_stream *stream, const float *y, float *x, float *work) {
    stream->backend->rays->back_project(stream, &((const radon *)op)->rays, WP_WEIGHTS_PLAIN, y, x, work);
}

static void diagonal(const wp_operator *op, const wp_stream *stream, const float *weights, bool shared, float *out,
                     float *work) {
    (void)shared;
    stream->backend->rays->back_project(stream, &((const radon *)op)->rays, WP_WEIGHTS_SQUARED, weights, out, work);
}

void wp_radon_smear(const wp_operator *op, const wp_stream *stream, const float *y, float *x, float *work) {
    stream->backend->rays->back_project(stream, &((const radon *)op)->rays, WP_WEIGHTS_OVER_DEPTH, y, x, work);
}

/* A' A spreads a point along each ray through it. */
typedef struct {
    float slope, width, height;
    bool columns;
} streak;

static streak streak_of(const wp_beam *beam, double angle, double share) {
    const bool columns = fabs(sin(angle)) > fabs(cos(angle));
    const double across = fmax(fabs(sin(angle)), fabs(cos(angle)));
    /* A voxel and a cell, each met twice: a cubic spline of the same variance. */
    const double width = sqrt((1 + pow(beam->pitch / across, 2)) / 2);
    return (streak){(float)(columns ? 1 / tan(angle) : tan(angle)), (float)width,
                    (float)(share / (beam->pitch * across * width * (double)(beam->size * beam->size))), columns};
}

/* The triangle that it is weighted by makes the circulant the nearest one, and keeps its spectrum positive. */
static void draw_streak(const streak *s, int n, int line, float *sums) {
    const float middle = s->slope * (float)line, inverse = 1 / s->width, step = 1 / (float)n;
    const int first = (int)wp_max(middle - 2 * s->width + (float)(n + 1), 1) - n;
    const int last = (int)wp_min(middle + 2 * s->width + (float)n, (float)(2 * n - 1)) - n;
    for (int i = first; i <= last; i++) {
        const float far = wp_max(2 - fabsf((float)i - middle) * inverse, 0), near = wp_max(far - 1, 0);
        sums[i < 0 ? i + n : i] +=
            s->height / 6 * (far * far * far - 4 * near * near * near) * (1 - fabsf((float)i) * step);
    }
}

/* The kernel is even, so the real part of the transform of half of it, doubled, is its spectrum. */
static float *half_kernel(wp_scope *scope, const wp_beam *beam) {
    const size_t n = beam->size, spread = isfinite(beam->source) ? FAN_DIRECTIONS_PER_VOXEL * n / beam->views + 1 : 1;
    const size_t count = beam->views * spread;
    streak *streaks = WP_NEW(scope, streak, count);
    float *kernel = WP_NEW(scope, float, n *n), *sums = WP_NEW(scope, float, 2 * n);
    if (!streaks || !kernel || !sums)
        return NULL;
    for (size_t i = 0; i < count; i++) {
        const double side = (((double)(i % spread) + 0.5) / (double)spread - 0.5) * (double)n;
        streaks[i] = streak_of(beam, beam->angles[i / spread] - atan(side / beam->source), 1 / (double)spread);
    }
    for (size_t line = 0; line < n; line++) {
        memset(sums, 0, 2 * n * sizeof *sums);
        for (size_t i = 0; i < count; i++)
            draw_streak(&streaks[i], (int)n, (int)line, sums + streaks[i].columns * n);
        const float weight = line ? 2 * (1 - (float)line / (float)n) : 1;
        for (size_t i = 0; i < n; i++) {
            kernel[line * n + i] += weight * sums[i];
            kernel[i * n + line] += weight * sums[n + i];
        }
    }
    return kernel;
}

/* About 1 / |frequency| in the directions that were measured, and little in a missing wedge. */
static const float *power(const wp_operator *op, wp_scope *scope, const wp_stream *stream, const wp_fft *fft) {
    wp_scope local = wp_scope_open(scope->error);
    const float *kernel = wp_upload(&local, stream, half_kernel(&local, &((const radon *)op)->beam), op->columns);
    float *spectrum = wp_spectrum_new(scope, stream, fft, kernel);
    if (spectrum)
        wp_apply(stream, fft->bins, WP_MAP_AT_LEAST, spectrum, 0, spectrum);
    wp_scope_close(&local);
    return spectrum;
}

/* Of the rays from `first` to `end`, which run about `quarter` right angles from straight up. */
static wp_sheaf sheaf_of(const wp_beam *beam, size_t view, size_t first, size_t end, long quarter) {
    const double c = cos(beam->angles[view]), s = sin(beam->angles[view]), m = beam->middle;
    wp_sheaf sheaf = {.cells = (int32_t)(end - first), .columns = quarter & 1, .row = view * beam->cells + first};
    sheaf.reversed = (quarter & 3) == 1 || (quarter & 3) == 2;
    /* x and y in terms of 1, the line, and the point along it. */
    const double xs[2][3] = {{-m - 0.5, 0, 1}, {-m, 1, 0}}, ys[2][3] = {{m, -1, 0}, {m + 0.5, 0, -1}};
    const double *x = xs[sheaf.columns], *y = ys[sheaf.columns];
    const double origin = beam->centre + 0.5 - (double)(sheaf.reversed ? end : first);
    for (int k = 0; k < 3; k++) {
        const double depth = (k == 0) + (y[k] * c - x[k] * s) / beam->source;
        sheaf.depth[k] = (float)depth;
        sheaf.shadow[k] = (float)((sheaf.reversed ? -1 : 1) * ((x[k] * c + y[k] * s) / beam->pitch + origin * depth));
    }
    const double n = (double)beam->size, source_line = m + beam->source * (sheaf.columns ? s : c);
    const bool ascending = (quarter & 3) >= 2;
    sheaf.first_line = ascending ? (int32_t)fmin(fmax(floor(source_line) + 1, 0), n) : 0;
    sheaf.end_line = (int32_t)(ascending ? n : fmin(fmax(ceil(source_line), 0), n));
    return sheaf;
}

static void add_sheaves(const wp_beam *beam, bool columns, wp_sheaf *sheaves, wp_rays *rays) {
    for (size_t view = 0; view < beam->views; view++)
        for (size_t first = 0, end; first < beam->cells; first = end) {
            const double angle = beam->angles[view];
            const long quarter = lround((angle - wp_beam_lean(beam, (double)first)) / M_PI_2);
            const double lean = angle - ((double)quarter - 0.5) * M_PI_2;
            const double turn =
                rays->fan && lean < M_PI_2 ? beam->centre + tan(lean) * beam->source / beam->pitch : INFINITY;
            /* The margin settles a ray that lies on the turn. */
            end = (size_t)fmin(fmax(floor(turn + 1e-6), (double)first) + 1, (double)beam->cells);
            if ((quarter & 1) != columns)
                continue;
            wp_sheaf *sheaf = &sheaves[rays->count++];
            *sheaf = sheaf_of(beam, view, first, end, quarter);
            sheaf->packed = rays->packed;
            rays->packed += wp_padded(end - first) + WP_RAY_GAP;
        }
}

const wp_operator *wp_radon_new(wp_scope *scope, const wp_stream *stream, const wp_beam *beam) {
    radon *r = WP_NEW(scope, radon, 1);
    wp_sheaf *sheaves = WP_NEW(scope, wp_sheaf, SHEAVES_PER_VIEW * beam->views);
    if (!r || !sheaves)
        return NULL;
    r->beam = *beam;
    r->rays =
        (wp_rays){beam->size, .packed = WP_RAY_GAP, .fan = isfinite(beam->source), .scale = 1 / (float)beam->size};
    add_sheaves(beam, false, sheaves, &r->rays);
    r->rays.across_rows = r->rays.count;
    add_sheaves(beam, true, sheaves, &r->rays);
    r->rays.sheaves = wp_upload_bytes(scope, stream, sheaves, r->rays.count * sizeof *sheaves);
    r->base = (wp_operator){beam->views * beam->cells, beam->size * beam->size, wp_ray_work(&r->rays), forward, adjoint,
                            .diagonal = diagonal,      .power = power};
    return r->rays.sheaves ? &r->base : NULL;
}
