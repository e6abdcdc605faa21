/* Filter banks, one run of a grid line at a time. The lines that the taps touch are copied with their margins into
 * small buffers, which is the only place where the grid's edge matters. */
#include "backend/cpu/kernels/kernels.h"
#include "backend/cpu/parallel.h"

enum {
    UNROLL = 4,
    MARGIN = 2 * WP_MAX_REACH, /* the adjoint's output is a reach wider than the run, and looks a reach further */
    PITCH = MARGIN + WP_RUN + MARGIN + WP_LANES,
    MAX_SLABS = 64,
    LEAST_SLAB = 4096
};

/* The taps that add up to one buffer. */
typedef struct {
    int count;
    const float *source[WP_MAX_TAPS];
    float weight[WP_MAX_TAPS];
} tap_sum;

typedef struct {
    _Alignas(64) float lines[WP_MAX_LINES][PITCH];
    _Alignas(64) float u[WP_MAX_FILTERS][PITCH];
    tap_sum forward[WP_MAX_FILTERS], adjoint[WP_MAX_LINES];
} buffers;

static void add_tap(tap_sum *sum, const float *source, float weight) {
    sum->source[sum->count] = source;
    sum->weight[sum->count++] = weight;
}

static void prepare(const wp_stencil *stencil, buffers *b) {
    for (int filter = 0; filter < stencil->filters; filter++) {
        b->forward[filter].count = 0;
        memset(b->u[filter], 0, sizeof *b->u);
    }
    for (int line = 0; line < stencil->line_count; line++) {
        b->adjoint[line].count = 0;
        memset(b->lines[line], 0, sizeof *b->lines);
    }
    for (int i = 0; i < stencil->tap_count; i++) {
        const wp_tap *tap = &stencil->taps[i];
        int line = stencil->line_of[i];
        add_tap(&b->forward[tap->filter], b->lines[line] + MARGIN + tap->shift[2], tap->weight);
        add_tap(&b->adjoint[line], b->u[tap->filter] + MARGIN - tap->shift[2], tap->weight);
    }
}

WP_ELEMENT void sum_vectors(const tap_sum *taps, ptrdiff_t at, int vectors, float *out) {
    wp_vector sums[UNROLL] = {{0}};
    for (int tap = 0; tap < taps->count; tap++)
        for (int v = 0; v < vectors; v++)
            sums[v] += taps->weight[tap] * wp_load(taps->source[tap] + at + v * WP_LANES);
    for (int v = 0; v < vectors; v++)
        wp_store(out + at + v * WP_LANES, sums[v]);
}

/* Fills out[begin, end), and up to a vector more. */
static void sum_taps(const tap_sum *taps, ptrdiff_t begin, ptrdiff_t end, float *out) {
    ptrdiff_t at = begin;
    for (; at + (UNROLL - 1) * WP_LANES < end; at += UNROLL * WP_LANES)
        sum_vectors(taps, at, UNROLL, out);
    for (; at < end; at += WP_LANES)
        sum_vectors(taps, at, 1, out);
}

/* The index that `at` stands for along an axis, or -1 if it is outside. */
static ptrdiff_t locate(const wp_stencil *stencil, int axis, ptrdiff_t at) {
    ptrdiff_t n = (ptrdiff_t)stencil->n[axis];
    if (!stencil->wrap)
        return at >= 0 && at < n ? at : -1;
    while (at < 0)
        at += n;
    while (at >= n)
        at -= n;
    return at;
}

typedef struct {
    const wp_stencil *stencil;
    const wp_stencil_pass *pass;
    ptrdiff_t z, y, x, n;
} run;

/* The index of the line's first element, or -1 if it is outside. */
static ptrdiff_t line_start(const run *r, int line) {
    const wp_stencil *stencil = r->stencil;
    ptrdiff_t z = locate(stencil, 0, r->z + stencil->lines[line][0]);
    ptrdiff_t y = locate(stencil, 1, r->y + stencil->lines[line][1]);
    return z < 0 || y < 0 ? -1 : (z * (ptrdiff_t)stencil->n[1] + y) * (ptrdiff_t)stencil->n[2];
}

static void load_line(const run *r, ptrdiff_t start, float *restrict buffer) {
    const ptrdiff_t reach = r->stencil->reach[2], n = r->n;
    if (start < 0) {
        memset(buffer - reach, 0, (size_t)(n + 2 * reach) * sizeof *buffer);
        return;
    }
    const float *x = r->pass->x + start, *pattern = r->pass->pattern ? r->pass->pattern + start : NULL;
    ptrdiff_t i = 0;
    for (; i + WP_LANES <= n; i += WP_LANES)
        wp_store(buffer + i, pattern ? wp_load(x + r->x + i) * wp_load(pattern + r->x + i) : wp_load(x + r->x + i));
    for (; i < n; i++)
        buffer[i] = pattern ? x[r->x + i] * pattern[r->x + i] : x[r->x + i];
    for (i = -reach; reach && i < n + reach; i = i == -1 ? n : i + 1) {
        ptrdiff_t at = locate(r->stencil, 2, r->x + i);
        buffer[i] = at < 0 ? 0 : pattern ? x[at] * pattern[at] : x[at];
    }
}

static void add_line(const run *r, ptrdiff_t start, const float *restrict buffer) {
    const ptrdiff_t reach = r->stencil->reach[2], n = r->n;
    float *line = r->pass->out + start, *out = line + r->x;
    const float *pattern = r->pass->pattern ? r->pass->pattern + start : NULL;
    ptrdiff_t i = 0;
    for (; i + WP_LANES <= n; i += WP_LANES)
        wp_store(out + i, wp_load(out + i) +
                              (pattern ? wp_load(buffer + i) * wp_load(pattern + r->x + i) : wp_load(buffer + i)));
    for (; i < n; i++)
        out[i] += pattern ? buffer[i] * pattern[r->x + i] : buffer[i];
    for (i = -reach; reach && i < n + reach; i = i == -1 ? n : i + 1) {
        ptrdiff_t at = locate(r->stencil, 2, r->x + i);
        if (at >= 0)
            line[at] += pattern ? buffer[i] * pattern[at] : buffer[i];
    }
}

static void scatter(const run *r, buffers *b) {
    const wp_stencil *stencil = r->stencil;
    const ptrdiff_t reach = stencil->reach[2];
    /* The forward sums ran past the end of the run. */
    for (int filter = 0; filter < stencil->filters; filter++)
        memset(b->u[filter] + MARGIN + r->n, 0, MARGIN * sizeof(float));
    for (int line = 0; line < stencil->line_count; line++)
        sum_taps(&b->adjoint[line], -(ptrdiff_t)wp_round_up((size_t)reach, WP_LANES), r->n + reach,
                 b->lines[line] + MARGIN);
    for (int line = 0; line < stencil->line_count; line++) {
        ptrdiff_t start = line_start(r, line);
        if (start >= 0)
            add_line(r, start, b->lines[line] + MARGIN);
    }
}

static double do_run(const run *r, buffers *b) {
    const wp_stencil *stencil = r->stencil;
    const wp_stencil_pass *pass = r->pass;
    const size_t first = ((size_t)r->z * stencil->n[1] + (size_t)r->y) * stencil->n[2] + (size_t)r->x;
    const size_t bytes = (size_t)r->n * sizeof(float);
    for (int line = 0; pass->x && line < stencil->line_count; line++)
        load_line(r, line_start(r, line), b->lines[line] + MARGIN);
    for (int filter = 0; filter < stencil->filters; filter++)
        if (pass->x)
            sum_taps(&b->forward[filter], 0, r->n, b->u[filter] + MARGIN);
        else
            memcpy(b->u[filter] + MARGIN, pass->rows + filter * pass->row_stride + first, bytes);
    double sum = 0;
    if (pass->pointwise)
        sum = WP_CPU(pointwise_run)(pass->pointwise, first, (size_t)r->n, b->u[0] + MARGIN, PITCH);
    for (int filter = 0; pass->out_rows && filter < stencil->filters; filter++)
        memcpy(pass->out_rows + filter * pass->row_stride + first, b->u[filter] + MARGIN, bytes);
    if (pass->out)
        scatter(r, b);
    return sum;
}

/* The adjoint adds to neighbouring lines. So the grid is cut into an even number of slabs, each thicker than the
 * taps' span, and the even ones are done before the odd: no two threads meet, and sums keep one order. */
typedef struct {
    const wp_stencil *stencil;
    const wp_stencil_pass *pass;
    int axis;
    size_t count, parity;
    double *sums;
} slabs;

static double do_slab(const slabs *s, size_t slab, buffers *b) {
    size_t begin[3] = {0}, end[3];
    memcpy(end, s->stencil->n, sizeof end);
    begin[s->axis] = end[s->axis] * slab / s->count;
    end[s->axis] = end[s->axis] * (slab + 1) / s->count;
    size_t width = end[2] - begin[2], runs = (width + WP_RUN - 1) / WP_RUN;
    size_t length = wp_round_up((width + runs - 1) / runs, 16);
    double sum = 0;
    for (size_t z = begin[0]; z < end[0]; z++)
        for (size_t y = begin[1]; y < end[1]; y++)
            for (size_t x = begin[2]; x < end[2]; x += length) {
                run r = {s->stencil,   s->pass,      (ptrdiff_t)z,
                         (ptrdiff_t)y, (ptrdiff_t)x, (ptrdiff_t)wp_min_size(length, end[2] - x)};
                sum += do_run(&r, b);
            }
    return sum;
}

static void do_slabs(const void *context, size_t begin, size_t end, int worker) {
    (void)worker;
    const slabs *s = context;
    buffers b;
    prepare(s->stencil, &b);
    for (size_t slab = 2 * begin + s->parity; slab < 2 * end; slab += 2)
        s->sums[slab] = do_slab(s, slab, &b);
}

double WP_CPU(stencil)(const wp_stream *stream, const wp_stencil *stencil, const wp_stencil_pass *pass) {
    const size_t *n = stencil->n, size = n[0] * n[1] * n[2];
    double sums[MAX_SLABS] = {0}, total = 0;
    slabs s = {stencil, pass, n[0] >= 16 ? 0 : n[1] >= 16 ? 1 : 2, .sums = sums};
    size_t thickest = n[s.axis] / wp_max_size(2 * (size_t)stencil->reach[s.axis], 4);
    size_t pairs = wp_min_size(wp_min_size(thickest, size / LEAST_SLAB), MAX_SLABS) / 2;
    s.count = pairs ? 2 * pairs : 1;
    size_t grain = s.count * WP_THREAD_GRAIN / (size * (size_t)stencil->tap_count);
    for (; s.parity < wp_min_size(s.count, 2); s.parity++)
        wp_parallel_for(stream->threads, (s.count + 1) / 2, grain, do_slabs, &s);
    for (size_t slab = 0; slab < s.count; slab++)
        total += sums[slab];
    return total;
}
