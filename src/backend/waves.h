/* Kernels for scalar waves of one frequency on a square grid: the total field in a medium, and products of complex
 * matrices. A back end need not have them. */
#pragma once

#include "backend/backend.h"

/* A complex matrix: `rows` rows of real parts, and then as many of imaginary parts. Each has `pitch` floats, of which
 * those past the row's end are zero. */
typedef struct {
    size_t rows, pitch;
    float *values;
} wp_complex_rows;

/* Rows that lay a power of two apart would share a few sets of the cache. */
static inline size_t wp_complex_pitch(size_t length) {
    const size_t pitch = wp_round_up(length, 32);
    return pitch % 256 ? pitch : pitch + 32;
}

static inline size_t wp_complex_floats(const wp_complex_rows *m) {
    return 2 * m->rows * m->pitch;
}

static inline float *wp_imaginary(const wp_complex_rows *m) {
    return m->values + m->rows * m->pitch;
}

/* `pair` adds up this many runs of columns, in order. An even number suits two threads. */
static inline size_t wp_pair_parts(size_t pitch) {
    return wp_min_size(wp_round_up(pitch, 2048) / 1024, 32);
}

/* Read-only once made. */
typedef struct {
    size_t side;
    size_t work; /* floats that `solve` needs, a multiple of 16 */
} wp_wave_grid;

/* total = incident + G (contrast total) for each row, where G is a convolution. `first` is where the iteration
 * starts, and may be `total`. */
typedef struct {
    const float *spectrum; /* of G */
    wp_complex_rows incident, first, total;
    float tolerance; /* of contrast times the residual, relative to contrast times the incident field */
} wp_wave_job;

struct wp_wave_kernels {
    const wp_wave_grid *(*plan)(wp_scope *scope, size_t side, int threads);
    /* `kernel` is on the host: (real, imaginary) for each |row offset| and |column offset| below the side. */
    const float *(*spectrum)(wp_scope *scope, const wp_wave_grid *grid, const float *kernel);
    /* `contrast` is one row. False if a field did not converge, or the monitor stopped it. */
    bool (*solve)(const wp_stream *, const wp_wave_grid *grid, const wp_complex_rows *contrast, const wp_wave_job *jobs,
                  size_t count, float *work);

    /* out = a diag(x) transpose(b), where x is one row. `out` has room for wp_pair_parts such matrices. */
    void (*pair)(const wp_stream *, const wp_complex_rows *a, const wp_complex_rows *x, const wp_complex_rows *b,
                 const wp_complex_rows *out);
    /* out = c b */
    void (*blend)(const wp_stream *, const wp_complex_rows *c, const wp_complex_rows *b, const wp_complex_rows *out);
    /* x += the column sums of a times (c b), element by element: the transpose of `pair`. A NULL c is the identity. */
    void (*gather)(const wp_stream *, const wp_complex_rows *a, const wp_complex_rows *c, const wp_complex_rows *b,
                   const wp_complex_rows *x);
};
