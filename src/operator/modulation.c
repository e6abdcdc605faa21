/* Frames are taken in fixed groups, each of which adds up its own share of a result. So threads can take a group each,
 * and their number does not change the sum. */
#include "operator/modulation.h"

#include "backend/tasks.h"
#include "operator/fewest.h"

enum { MOST_GROUPS = 4 };

typedef struct {
    wp_operator op;
    const wp_operator *blur;
    const wp_fft *fft;
    const float *transfer, *transfer_power; /* if the blur is one filter on the grid; else NULL */
    const float *patterns, *fewest;         /* the second have the same A' A, in `rank` frames */
    size_t frames, rank, frame_size, zoom, step[WP_MAX_RANK];
    wp_region kept;
    size_t groups, workers, worker_size;
} modulation;

/* Work space is the sums of the groups after the first, and then one of these for each worker. */
typedef struct {
    const wp_stream *stream;
    float *image, *spare, *frame, *blur_work;
} bench;

typedef struct sweep sweep;

/* What is done to one frame. It adds its share of the result to `out`, and returns its share of the energy. */
typedef double frame_step(const sweep *s, const bench *b, size_t frame, float *out);

struct sweep {
    const modulation *m;
    frame_step *step;
    size_t frames; /* 0 for all */
    const float *in;
    const wp_pointwise *job;
    double factor;
    float *rows, *out, *work;
    double *energies;
};

static float *sum_of_group(const sweep *s, size_t group) {
    return s->out && group ? s->work + (group - 1) * wp_padded(s->m->op.columns) : s->out;
}

static void run_group(const void *context, const wp_stream *stream, size_t group, size_t worker) {
    const sweep *s = context;
    const modulation *m = s->m;
    const size_t grid = wp_padded(m->op.columns);
    float *own = s->work + (m->groups - 1) * grid + worker * m->worker_size, *out = sum_of_group(s, group);
    const bench b = {stream, own, own + grid, own + 2 * grid, own + 2 * grid + wp_padded(m->frame_size)};
    if (out != s->out)
        wp_fill(stream, m->op.columns, 0, out);
    for (size_t frame = group * s->frames / m->groups; frame < (group + 1) * s->frames / m->groups; frame++)
        s->energies[group] += s->step(s, &b, frame, out);
}

static double run_sweep(const wp_operator *op, const wp_stream *stream, sweep s) {
    double energies[MOST_GROUPS] = {0};
    s.m = (const modulation *)op;
    s.frames = s.frames ? s.frames : s.m->frames;
    s.energies = energies;
    wp_run_tasks(stream, s.m->workers, s.m->groups, run_group, &s);
    for (size_t group = 1; group < s.m->groups; group++) {
        energies[0] += energies[group];
        if (s.out)
            wp_add(stream, op->columns, 1, sum_of_group(&s, group), s.out);
    }
    return energies[0];
}

static const float *pattern_of(const modulation *m, size_t frame) {
    return m->patterns + frame * m->op.columns;
}

/* A sign of -1 gives the adjoint. */
static void filter(const modulation *m, const bench *b, float sign, const float *x, float *y) {
    b->stream->backend->fft->filter(m->fft, b->stream->threads, x, m->transfer, m->transfer + m->fft->bins, sign, y,
                                    b->blur_work);
}

/* Where a frame's rows are made when they are not kept: in place if that can be, which spares the cache. */
static float *passing_rows(const modulation *m, const bench *b) {
    return m->transfer && m->zoom == 1 ? b->image : b->frame;
}

static void expose(const modulation *m, const bench *b, size_t frame, const float *x, float *rows) {
    float *blurred = m->zoom == 1 ? rows : m->transfer ? b->image : b->spare;
    wp_multiply(b->stream, m->op.columns, pattern_of(m, frame), x, b->image);
    if (m->transfer)
        filter(m, b, 1, b->image, blurred);
    else
        m->blur->forward(m->blur, b->stream, b->image, blurred, b->blur_work);
    if (m->zoom > 1)
        b->stream->backend->crop(b->stream, &m->fft->shape, &m->kept, m->step, blurred, rows);
}

/* A frame's rows on the grid, with zeros between them. */
static const float *on_grid(const modulation *m, const bench *b, const float *rows) {
    if (m->zoom == 1)
        return rows;
    wp_fill(b->stream, m->op.columns, 0, b->spare);
    b->stream->backend->add_patch(b->stream, &m->fft->shape, &m->kept, m->step, rows, b->spare);
    return b->spare;
}

static void add_back(const modulation *m, const bench *b, size_t frame, const float *rows, float *out) {
    if (m->transfer)
        filter(m, b, -1, on_grid(m, b, rows), b->image);
    else
        wp_operator_transpose(m->blur, b->stream, on_grid(m, b, rows), b->image, b->blur_work);
    wp_add_product(b->stream, m->op.columns, 1, pattern_of(m, frame), b->image, out);
}

static double forward_step(const sweep *s, const bench *b, size_t frame, float *out) {
    (void)out;
    expose(s->m, b, frame, s->in, s->rows + frame * s->m->frame_size);
    return 0;
}

static void forward(const wp_operator *op, const wp_stream *stream, const float *x, float *y, float *work) {
    run_sweep(op, stream, (sweep){.step = forward_step, .in = x, .rows = y, .work = work});
}

static double adjoint_step(const sweep *s, const bench *b, size_t frame, float *out) {
    add_back(s->m, b, frame, s->in + frame * s->m->frame_size, out);
    return 0;
}

static void adjoint(const wp_operator *op, const wp_stream *stream, const float *y, float *x, float *work) {
    run_sweep(op, stream, (sweep){.step = adjoint_step, .in = y, .out = x, .work = work});
}

static double through_step(const sweep *s, const bench *b, size_t frame, float *out) {
    const modulation *m = s->m;
    const wp_backend *backend = b->stream->backend;
    wp_pointwise job = *s->job;
    job.first_row += frame * m->frame_size;
    if (m->blur->stencil && m->zoom == 1)
        return backend->stencil(
            b->stream, m->blur->stencil,
            &(wp_stencil_pass){.x = s->in, .pattern = pattern_of(m, frame), .pointwise = &job, .out = out});
    float *rows = passing_rows(m, b);
    expose(m, b, frame, s->in, rows);
    const double energy = backend->pointwise(b->stream, &job, m->frame_size, rows);
    if (out)
        add_back(m, b, frame, rows, out);
    return energy;
}

static double through(const wp_operator *op, const wp_stream *stream, const wp_pointwise *job, const float *x,
                      float *out, float *work) {
    return run_sweep(op, stream, (sweep){.step = through_step, .in = x, .job = job, .out = out, .work = work});
}

static double normal_step(const sweep *s, const bench *b, size_t frame, float *out) {
    const modulation *m = s->m;
    const float *pattern = m->fewest + frame * m->op.columns;
    wp_multiply(b->stream, m->op.columns, pattern, s->in, b->image);
    wp_filter(b->stream, m->fft, b->image, m->transfer_power, b->image, b->blur_work);
    wp_add_product(b->stream, m->op.columns, s->factor, pattern, b->image, out);
    return 0;
}

static void normal(const wp_operator *op, const wp_stream *stream, double factor, const float *x, float *out,
                   float *work) {
    const size_t rank = ((const modulation *)op)->rank;
    run_sweep(op, stream,
              (sweep){.step = normal_step, .frames = rank, .in = x, .factor = factor, .out = out, .work = work});
}

static double diagonal_step(const sweep *s, const bench *b, size_t frame, float *out) {
    const modulation *m = s->m;
    wp_fill(b->stream, m->op.columns, 0, b->image);
    m->blur->diagonal(m->blur, b->stream, on_grid(m, b, s->in + frame * m->frame_size), false, b->image, b->blur_work);
    wp_multiply(b->stream, m->op.columns, pattern_of(m, frame), b->image, b->image);
    wp_add_product(b->stream, m->op.columns, 1, pattern_of(m, frame), b->image, out);
    return 0;
}

static void diagonal(const wp_operator *op, const wp_stream *stream, const float *weights, bool shared, float *out,
                     float *work) {
    (void)shared;
    run_sweep(op, stream, (sweep){.step = diagonal_step, .in = weights, .out = out, .work = work});
}

/* The nearest circulant's kernel is the blur's autocorrelation times the patterns' mean autocorrelation. */
static const float *power(const wp_operator *op, wp_scope *scope, const wp_stream *stream, const wp_fft *fft) {
    const modulation *m = (const modulation *)op;
    const wp_fft_kernels *transforms = stream->backend->fft;
    const size_t n = op->columns, bins = fft->bins;
    wp_scope local = wp_scope_open(scope->error);
    const float *blur_power = m->blur->power(m->blur, &local, stream, fft);
    float *result = wp_array_new(scope, stream, bins), *work = wp_array_new(&local, stream, fft->work);
    float *spectrum = wp_array_new(&local, stream, 2 * bins), *real = wp_array_new(&local, stream, 2 * bins);
    float *of_patterns = wp_array_new(&local, stream, n), *of_blur = wp_array_new(&local, stream, n);
    if (wp_scope_ok(scope)) {
        for (size_t frame = 0; frame < m->frames; frame++) {
            transforms->forward(fft, stream->threads, pattern_of(m, frame), spectrum, work);
            wp_add_power(stream, fft, (double)m->frame_size / (double)n / (double)n, spectrum, real);
        }
        transforms->inverse(fft, stream->threads, real, of_patterns, work);
        wp_copy(stream, bins, blur_power, real);
        transforms->inverse(fft, stream->threads, real, of_blur, work);
        wp_multiply(stream, n, of_patterns, of_blur, of_blur);
        transforms->forward(fft, stream->threads, of_blur, spectrum, work);
        wp_apply(stream, bins, WP_MAP_AT_LEAST, spectrum, 0, result);
    }
    wp_scope_close(&local);
    return wp_scope_ok(scope) ? result : NULL;
}

const wp_operator *wp_modulation_new(wp_scope *scope, const wp_stream *stream, const wp_modulation *given) {
    const wp_fft *fft = given->fft;
    const wp_operator *blur = wp_convolution_new(scope, stream, fft, given->edge, given->kernel);
    modulation *m = blur && given->patterns ? WP_NEW(scope, modulation, 1) : NULL;
    if (!m)
        return NULL;
    *m = (modulation){
        .blur = blur, .fft = fft, .patterns = given->patterns, .frames = given->frames, .zoom = given->zoom};
    if (blur->circulant && !blur->stencil) {
        m->transfer = blur->transfer(blur, scope, stream, fft);
        m->transfer_power = blur->power(blur, scope, stream, fft);
    }
    m->rank = m->frames;
    if (m->transfer && m->zoom == 1)
        m->fewest = wp_fewest_images(scope, stream, m->patterns, blur->columns, &m->rank);
    m->kept.shape = fft->shape;
    for (int axis = 0; axis < fft->shape.rank; axis++) {
        m->step[axis] = m->zoom;
        m->kept.shape.n[axis] /= m->zoom;
    }
    m->frame_size = wp_shape_size(&m->kept.shape);
    const size_t grid = wp_padded(blur->columns);
    m->groups = wp_tasks_pay(stream, grid) ? wp_min_size(m->frames, MOST_GROUPS) : 1;
    m->workers = wp_min_size(m->groups, (size_t)stream->threads);
    m->worker_size = 2 * grid + wp_padded(m->frame_size) + blur->work;
    m->op = (wp_operator){.rows = m->frames * m->frame_size,
                          .columns = blur->columns,
                          .work = (m->groups - 1) * grid + m->workers * m->worker_size,
                          .forward = forward,
                          .adjoint = adjoint,
                          .through = through,
                          .normal = m->fewest ? normal : NULL,
                          .diagonal = diagonal,
                          .power = power};
    return wp_scope_ok(scope) ? &m->op : NULL;
}
