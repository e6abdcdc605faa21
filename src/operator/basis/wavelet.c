/* At each level the filter pair covers the inside of an axis. What it leaves at each end is a space of a few
 * dimensions, which is split into the part that polynomials have, which stays coarse, and details. */
#include "backend/basis.h"
#include "operator/basis/basis.h"

enum { MOMENTS = WP_WAVELET_MOMENTS, END_SIZE = WP_WAVELET_END_SIZE, MAX_STEPS = 48 };

static const double TAPS[2][WP_WAVELET_TAPS] = {
    {0.48296291314453414, 0.83651630373780790, 0.22414386804201338, -0.12940952255126038},
    {-0.12940952255126038, -0.22414386804201338, 0.83651630373780790, -0.48296291314453414}};

typedef struct {
    wp_operator op;
    size_t step_count;
    wp_wavelet_step steps[MAX_STEPS];
} wavelet;

/* Orthonormal vectors on `count` values from `first`. The first `given` belong to the filter pair. */
typedef struct {
    size_t first, count, given, found;
    double vectors[END_SIZE][END_SIZE];
} end_basis;

static double dot(const double *a, const double *b, size_t n) {
    double sum = 0;
    for (size_t i = 0; i < n; i++)
        sum += a[i] * b[i];
    return sum;
}

/* Gram and Schmidt, twice over, since a long axis's ramp is almost constant at its end. */
static void offer(end_basis *basis, const double *candidate) {
    const size_t n = basis->count;
    if (basis->found == n)
        return;
    double *v = memcpy(basis->vectors[basis->found], candidate, n * sizeof *v);
    for (size_t k = 0; k < 2 * basis->found; k++) {
        const double *old = basis->vectors[k % basis->found], overlap = dot(old, v, n);
        for (size_t i = 0; i < n; i++)
            v[i] -= overlap * old[i];
    }
    const double norm = sqrt(dot(v, v, n));
    if (norm <= 1e-12 * sqrt(dot(candidate, candidate, n)))
        return;
    for (size_t i = 0; i < n; i++)
        v[i] /= norm;
    basis->found++;
}

/* `overlap` is what the nearest pair has on these values, or NULL. */
static end_basis find_end(size_t first, size_t count, const double *overlap, double *const polynomials[MOMENTS]) {
    end_basis basis = {first, count, .given = overlap != NULL};
    if (overlap)
        offer(&basis, overlap);
    for (int degree = 0; degree < MOMENTS; degree++)
        offer(&basis, polynomials[degree] + first);
    for (size_t k = 0; k < count; k++) {
        double wave[END_SIZE] = {0};
        for (size_t i = 0; i < count; i++)
            wave[i] = cos(M_PI * (double)((k + MOMENTS) % count) * ((double)i + 0.5) / (double)count);
        offer(&basis, wave);
    }
    return basis;
}

static void add_end(wp_wavelet_step *step, const end_basis *basis, size_t coarse_row, size_t detail_row) {
    for (size_t k = 0; k + basis->given < basis->count; k++) {
        wp_wavelet_end *end = &step->ends[step->end_count++];
        *end =
            (wp_wavelet_end){k < MOMENTS ? coarse_row + k : detail_row + k - MOMENTS, basis->first, basis->count, {0}};
        for (size_t i = 0; i < basis->count; i++)
            end->weights[i] = (float)basis->vectors[basis->given + k][i];
    }
}

static void coarsen(const end_basis ends[2], size_t pairs, double *values) {
    double outer[2][MOMENTS];
    for (int side = 0; side < 2; side++)
        for (int k = 0; k < MOMENTS; k++)
            outer[side][k] = dot(ends[side].vectors[1 + k], values + ends[side].first, ends[side].count);
    for (size_t k = 0; k < pairs; k++)
        values[MOMENTS + k] = dot(TAPS[0], values + MOMENTS + 2 * k, WP_WAVELET_TAPS);
    memcpy(values, outer[0], sizeof outer[0]);
    memcpy(values + MOMENTS + pairs, outer[1], sizeof outer[1]);
}

/* Returns the number of coarse values, and replaces the polynomials by theirs. */
static size_t plan_step(wp_wavelet_step *step, double *const polynomials[MOMENTS]) {
    const size_t n = step->box[step->axis];
    if (n <= END_SIZE) {
        const end_basis all = find_end(0, n, NULL, polynomials);
        add_end(step, &all, 0, MOMENTS);
        return MOMENTS;
    }
    const size_t pairs = step->pairs = (n - 6) / 2, coarse = pairs + 2 * MOMENTS, last = MOMENTS + 2 * pairs;
    const end_basis ends[2] = {find_end(0, 4, (double[END_SIZE]){0, 0, TAPS[0][0], TAPS[0][1]}, polynomials),
                               find_end(last, n - last, (double[END_SIZE]){TAPS[0][2], TAPS[0][3]}, polynomials)};
    step->first_row[0] = MOMENTS;
    step->first_row[1] = coarse + 1;
    for (int t = 0; t < 2 * WP_WAVELET_TAPS; t++)
        step->taps[t % 2][t / 2] = (float)TAPS[t % 2][t / 2];
    add_end(step, &ends[0], 0, coarse);
    add_end(step, &ends[1], MOMENTS + pairs, coarse + 1 + pairs);
    for (int degree = 0; degree < MOMENTS; degree++)
        coarsen(ends, pairs, polynomials[degree]);
    return coarse;
}

static void plan(wp_scope *scope, wavelet *w, const size_t n[3]) {
    double *polynomials[3][MOMENTS];
    for (int axis = 0; axis < 3; axis++)
        for (int degree = 0; degree < MOMENTS; degree++) {
            double *values = polynomials[axis][degree] = WP_NEW(scope, double, n[axis]);
            for (size_t i = 0; values && i < n[axis]; i++)
                values[i] = pow((double)i - (double)n[axis] / 2, degree);
        }
    size_t box[3] = {n[0], n[1], n[2]};
    while (wp_scope_ok(scope) && wp_max_size(box[0], wp_max_size(box[1], box[2])) > MOMENTS) {
        const wp_wavelet_step level = {{n[0], n[1], n[2]}, .box = {box[0], box[1], box[2]}};
        for (int axis = 0; axis < 3; axis++)
            if (box[axis] > MOMENTS) {
                wp_wavelet_step *step = &w->steps[w->step_count++];
                *step = level;
                step->axis = axis;
                box[axis] = plan_step(step, polynomials[axis]);
            }
    }
}

static void forward(const wp_operator *op, const wp_stream *stream, const float *x, float *y, float *work) {
    const wavelet *w = (const wavelet *)op;
    wp_copy(stream, op->rows, x, y);
    for (size_t i = 0; i < w->step_count; i++)
        stream->backend->basis->wavelet(stream, &w->steps[i], false, y, work);
}

static void adjoint(const wp_operator *op, const wp_stream *stream, const float *y, float *x, float *work) {
    const wavelet *w = (const wavelet *)op;
    float *image = work + wp_padded(op->rows);
    wp_copy(stream, op->rows, y, image);
    for (size_t i = w->step_count; i-- > 0;)
        stream->backend->basis->wavelet(stream, &w->steps[i], true, image, work);
    wp_add(stream, op->rows, 1, image, x);
}

const wp_operator *wp_wavelet_new(wp_scope *scope, const wp_shape *grid) {
    wavelet *w = WP_NEW(scope, wavelet, 1);
    if (!w)
        return NULL;
    size_t n[3];
    wp_three_axes(grid, n);
    w->op = wp_orthonormal_operator(wp_shape_size(grid));
    w->op.work = 2 * wp_padded(w->op.rows);
    w->op.forward = forward;
    w->op.adjoint = adjoint;
    wp_scope local = wp_scope_open(scope->error);
    plan(&local, w, n);
    wp_scope_close(&local);
    return wp_scope_ok(scope) ? &w->op : NULL;
}
