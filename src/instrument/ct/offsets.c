#include "instrument/ct/offsets.h"

#include "instrument/ct/band.h"
#include "operator/matrix.h"

/* In cells. The smoothing halves a wave of 2 pi WIDTH, and its weights beyond REACH are lost in the rounding. */
enum { WIDTH = 8, REACH = 16 * WIDTH };

/* Offsets that change slowly are taken to be smaller than independent ones would make them. In full they loosen the
 * image's whole radial profile, far beyond what the preconditioner expects; left out, they escape the error bars. */
static const double SLOW_TRUST = 0.35;
/* Relative to the mean weight: keeps the smoothing defined if next to nothing was measured. */
static const double RIDGE = 1e-9;

/* T = I - repeat detail sum W. */
typedef struct {
    wp_operator base;
    const wp_operator *inner;
    size_t views, cells;
    const float *weights;      /* W */
    const wp_operator *detail; /* from each cell's weighted sum to what is taken off it */
} whitened;

/* Every view becomes `detail`, or its transpose, of the sum of the views. Halving and doubling keep the calls few. */
static void share_detail(const whitened *w, const wp_stream *stream, bool transposed, float *rows, float *work) {
    const size_t cells = w->cells, views = w->views;
    for (size_t left = views; left > 1; left -= left / 2)
        wp_add(stream, left / 2 * cells, 1, rows + (left - left / 2) * cells, rows);
    wp_fill(stream, cells, 0, work);
    (transposed ? w->detail->adjoint : w->detail->forward)(w->detail, stream, rows, work, work + wp_padded(cells));
    wp_copy(stream, cells, work, rows);
    for (size_t done = 1; done < views; done *= 2)
        wp_copy(stream, wp_min_size(done, views - done) * cells, rows, rows + done * cells);
}

static void whiten(const whitened *w, const wp_stream *stream, float *y, float *work) {
    const size_t n = w->base.rows;
    wp_multiply(stream, n, w->weights, y, work);
    share_detail(w, stream, false, work, work + wp_padded(n));
    wp_add(stream, n, -1, work, y);
}

static void forward(const wp_operator *op, const wp_stream *stream, const float *x, float *y, float *work) {
    const whitened *w = (const whitened *)op;
    w->inner->forward(w->inner, stream, x, y, work);
    whiten(w, stream, y, work);
}

static void adjoint(const wp_operator *op, const wp_stream *stream, const float *y, float *x, float *work) {
    const whitened *w = (const whitened *)op;
    float *rows = work, *rest = work + wp_padded(op->rows);
    wp_copy(stream, op->rows, y, rows);
    share_detail(w, stream, true, rows, rest);
    stream->backend->multiply(stream, op->rows, -1, w->weights, rows, y, rows);
    w->inner->adjoint(w->inner, stream, rows, x, rest);
}

/* T changes one view's worth of the rows, so the inner operator's structure is near enough to precondition with. */
static void diagonal(const wp_operator *op, const wp_stream *stream, const float *weights, bool shared, float *out,
                     float *work) {
    const wp_operator *inner = ((const whitened *)op)->inner;
    inner->diagonal(inner, stream, weights, shared, out, work);
}

static const float *power(const wp_operator *op, wp_scope *scope, const wp_stream *stream, const wp_fft *fft) {
    const wp_operator *inner = ((const whitened *)op)->inner;
    return inner->power(inner, scope, stream, fft);
}

/* smooth(mean) = inverse(V + bending) V mean, where V weighs each mean by its noise and its offset together. */
typedef struct {
    size_t cells;
    const double *totals; /* of each cell's weights */
    double *trusts, *weights;
    wp_band_row *rows;
} smoothing;

static void pose_smoothing(const smoothing *s, const float *spreads) {
    double mean = 0;
    for (size_t j = 0; j < s->cells; j++) {
        s->trusts[j] = 1 / sqrt(1 + s->totals[j] * spreads[j] * spreads[j]);
        s->weights[j] = s->totals[j] * s->trusts[j] * s->trusts[j];
        mean += s->weights[j] / (double)s->cells;
    }
    for (size_t j = 0; j < s->cells; j++) {
        s->rows[j].entries[0] += s->weights[j] + RIDGE * mean + WP_TINY;
        if (j > 0 && j + 1 < s->cells)
            wp_band_add_bend(s->rows + j - 1, pow(WIDTH, 4) * mean, 0);
    }
}

static const wp_operator *detail_of(wp_scope *scope, wp_scope *local, const wp_stream *stream, const smoothing *s) {
    const size_t cells = s->cells, most = cells * (2 * REACH + 1);
    wp_band_row *spent = WP_NEW(local, wp_band_row, cells + 2);
    double *inverse = WP_NEW(local, double, cells + 2);
    uint32_t *row = WP_NEW(local, uint32_t, most), *column = WP_NEW(local, uint32_t, most);
    float *value = WP_NEW(local, float, most);
    if (!wp_scope_ok(local))
        return NULL;
    size_t count = 0;
    for (size_t j = 0; j < cells; j++) {
        memcpy(spent, s->rows, (cells + 2) * sizeof *spent);
        spent[j].target = 1;
        wp_band_solve(spent, cells, inverse);
        for (size_t i = j > REACH ? j - REACH : 0; i < wp_min_size(j + REACH + 1, cells); i++) {
            if (s->totals[i] == 0)
                continue;
            row[count] = (uint32_t)j;
            column[count] = (uint32_t)i;
            value[count++] =
                (float)((1 - s->trusts[j]) * ((i == j) - SLOW_TRUST * inverse[i] * s->weights[i]) / s->totals[i]);
        }
    }
    return wp_matrix_new(scope, stream, &(wp_entries){cells, cells, NULL, count, row, column, value}, NULL);
}

/* Fills the weights, scaled so that the cells' totals have the mean 1, and the data with 0 where they have none. */
static void weigh(const wp_model *model, size_t cells, float *weights, double *totals, float *y) {
    const size_t n = model->op->rows;
    double sum = 0;
    for (size_t i = 0; i < n; i++) {
        const float weight = model->variance ? 1 / model->variance[i] : 1;
        weights[i] = isfinite(model->data[i] + weight) && weight > 0 ? weight : 0;
        y[i] = weights[i] > 0 ? model->data[i] : 0;
        sum += weights[i];
    }
    for (size_t i = 0; sum > 0 && i < n; i++) {
        weights[i] = (float)(weights[i] / sum * (double)cells);
        totals[i % cells] += weights[i];
    }
}

static bool integrate(wp_scope *scope, wp_scope *local, const wp_stream *stream, const float *spreads,
                      wp_model *model) {
    const wp_operator *inner = model->op;
    const size_t n = inner->rows, cells = model->row_shape.n[1];
    whitened *w = WP_NEW(scope, whitened, 1);
    float *weights = WP_NEW(local, float, n), *y = WP_NEW(scope, float, n);
    double *totals = WP_NEW(local, double, cells);
    const smoothing s = {cells, totals, WP_NEW(local, double, cells), WP_NEW(local, double, cells),
                         WP_NEW(local, wp_band_row, cells + 2)};
    if (!wp_scope_ok(scope))
        return false;
    weigh(model, cells, weights, totals, y);
    pose_smoothing(&s, spreads);
    const wp_operator *detail = detail_of(scope, local, stream, &s);
    if (!detail)
        return false;
    const size_t work = wp_padded(n) + wp_max_size(inner->work, wp_padded(cells) + detail->work);
    *w = (whitened){{n, inner->columns, work, forward, adjoint, .diagonal = diagonal, .power = power},
                    inner,
                    model->row_shape.n[0],
                    cells,
                    wp_upload(scope, stream, weights, n),
                    detail};
    float *rows = wp_upload(local, stream, y, n), *space = wp_array_new(local, stream, work);
    if (!wp_scope_ok(scope))
        return false;
    whiten(w, stream, rows, space);
    stream->backend->download(stream, y, rows, n * sizeof *y);
    for (size_t i = 0; i < n; i++)
        y[i] = weights[i] > 0 ? y[i] : model->data[i];
    model->op = &w->base;
    model->shown = model->data;
    model->data = y;
    return true;
}

bool wp_integrate_offsets(wp_scope *scope, const wp_stream *stream, const float *spreads, wp_model *model) {
    wp_scope local = wp_scope_open(scope->error);
    const bool done = integrate(scope, &local, stream, spreads, model);
    wp_scope_close(&local);
    return done;
}
