/* The DCT through one real Fourier transform of the same size (Makhoul 1980). Put each axis's even samples first and
 * its odd ones after them, backwards. The spectrum of that is, along each axis,
 *
 *     V(k) = exp(i pi k / 2n) (X(k) - i X(n - k)),
 *
 * for the unnormalised cosine sums X, with X(n) = 0. Both steps are sparse matrices. */
#include <complex.h>

#include "operator/basis/basis.h"
#include "operator/frequencies.h"
#include "operator/matrix.h"

typedef struct {
    wp_operator op;
    const wp_fft *fft;
    const wp_operator *reorder, *to_spectrum;
} dct;

static void forward(const wp_operator *op, const wp_stream *stream, const float *x, float *y, float *work) {
    const dct *d = (const dct *)op;
    const wp_fft *fft = d->fft;
    float *spectrum = work + fft->work, *reordered = spectrum + 2 * fft->bins;
    d->reorder->forward(d->reorder, stream, x, reordered, NULL);
    stream->backend->fft->forward(fft, stream->threads, reordered, spectrum, work);
    for (float *part = spectrum; part < reordered; part += fft->bins)
        stream->backend->multiply(stream, fft->bins, 1 / (float)op->rows, part, fft->multiplicity, NULL, part);
    wp_operator_transpose(d->to_spectrum, stream, spectrum, y, NULL);
}

static void adjoint(const wp_operator *op, const wp_stream *stream, const float *y, float *x, float *work) {
    const dct *d = (const dct *)op;
    float *spectrum = work + d->fft->work, *reordered = spectrum + 2 * d->fft->bins;
    d->to_spectrum->forward(d->to_spectrum, stream, y, spectrum, NULL);
    stream->backend->fft->inverse(d->fft, stream->threads, spectrum, reordered, work);
    d->reorder->adjoint(d->reorder, stream, reordered, x, NULL);
}

/* Each bin's frequency from 0 to n - 1, along one of three axes. */
static const size_t *axis_frequencies(wp_scope *scope, const wp_stream *stream, const wp_fft *fft, int of_three) {
    const int axis = of_three - 3 + fft->shape.rank;
    size_t *frequencies = WP_NEW(scope, size_t, fft->bins);
    const int32_t *cycles = frequencies && axis >= 0 ? wp_bin_cycles(scope, stream, fft, axis) : NULL;
    for (size_t bin = 0; cycles && bin < fft->bins; bin++)
        frequencies[bin] = (size_t)cycles[bin] + (cycles[bin] < 0 ? fft->shape.n[axis] : 0);
    return frequencies;
}

typedef struct {
    size_t count;
    uint32_t *rows, *columns;
    float *values;
} triplets;

static void add(triplets *t, size_t row, size_t column, double value) {
    t->rows[t->count] = (uint32_t)row;
    t->columns[t->count] = (uint32_t)column;
    t->values[t->count++] = (float)value;
}

static const wp_operator *take_matrix(wp_scope *scope, const wp_stream *stream, triplets *t, size_t rows,
                                      size_t columns) {
    const wp_entries entries = {rows, columns, NULL, t->count, t->rows, t->columns, t->values};
    t->count = 0;
    return wp_matrix_new(scope, stream, &entries, NULL);
}

static void add_bin(triplets *t, size_t bin, size_t bins, const size_t n[3], const size_t k[3]) {
    double angle = 0, size = 1;
    for (int axis = 0; axis < 3; axis++) {
        angle += M_PI * (double)k[axis] / (2 * (double)n[axis]);
        size *= (double)n[axis] / (k[axis] ? 2 : 1);
    }
    const double complex twiddle = sqrt(size) * cexp(I * angle);
    for (int mirrored = 0; mirrored < 8; mirrored++) {
        double complex value = twiddle;
        size_t column = 0;
        for (int axis = 0; axis < 3; axis++) {
            const bool mirror = mirrored >> axis & 1;
            value *= !mirror ? 1 : k[axis] ? -I : 0;
            column = column * n[axis] + (mirror ? n[axis] - k[axis] : k[axis]);
        }
        if (value != 0) {
            add(t, bin, column, creal(value));
            add(t, bins + bin, column, cimag(value));
        }
    }
}

static size_t reordered_place(size_t i, size_t n) {
    return i % 2 ? n - 1 - i / 2 : i / 2;
}

static void build(wp_scope *scope, wp_scope *local, const wp_stream *stream, dct *d) {
    const wp_fft *fft = d->fft;
    size_t n[3];
    wp_three_axes(&fft->shape, n);
    const size_t size = d->op.rows, most = fft->bins << (1 + (n[0] > 1) + (n[1] > 1) + (n[2] > 1));
    const size_t *k[3] = {axis_frequencies(local, stream, fft, 0), axis_frequencies(local, stream, fft, 1),
                          axis_frequencies(local, stream, fft, 2)};
    const float *multiplicity = wp_download(local, stream, fft->multiplicity, fft->bins);
    triplets t = {0, WP_NEW(local, uint32_t, most), WP_NEW(local, uint32_t, most), WP_NEW(local, float, most)};
    if (!wp_scope_ok(local) || !k[0] || !k[1] || !k[2])
        return;
    for (size_t i = 0; i < size; i++) {
        const size_t line = reordered_place(i / n[2] / n[1], n[0]) * n[1] + reordered_place(i / n[2] % n[1], n[1]);
        add(&t, line * n[2] + reordered_place(i % n[2], n[2]), i, 1);
    }
    d->reorder = take_matrix(scope, stream, &t, size, size);
    for (size_t bin = 0; bin < fft->bins; bin++)
        if (multiplicity[bin] > 0)
            add_bin(&t, bin, fft->bins, n, (size_t[3]){k[0][bin], k[1][bin], k[2][bin]});
    d->to_spectrum = take_matrix(scope, stream, &t, 2 * fft->bins, size);
}

const wp_operator *wp_dct_new(wp_scope *scope, const wp_stream *stream, const wp_fft *fft) {
    dct *d = WP_NEW(scope, dct, 1);
    if (!d)
        return NULL;
    *d = (dct){wp_orthonormal_operator(wp_shape_size(&fft->shape)), .fft = fft};
    d->op.work = fft->work + 2 * fft->bins + wp_padded(d->op.rows);
    d->op.forward = forward;
    d->op.adjoint = adjoint;
    wp_scope local = wp_scope_open(scope->error);
    build(scope, &local, stream, d);
    wp_scope_close(&local);
    return wp_scope_ok(scope) ? &d->op : NULL;
}
