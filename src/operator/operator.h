/* Linear maps A from `columns` unknowns to `rows` values. An operator is read-only once made, so chains share it;
 * each call brings work space. Besides the two products it may declare structure, from which methods pick fast
 * paths. An implementation is a struct that begins with a wp_operator. */
#pragma once

#include "backend/backend.h"

/* What lies beyond a grid. */
typedef enum {
    WP_EDGE_WRAP,
    WP_EDGE_ZERO,
    WP_EDGE_NONE /* nothing: filters keep their complete rows only */
} wp_edge;

typedef struct wp_operator wp_operator;

/* A nonlinear map F, whose operator is its Jacobian J at one point. Each call returns false if F can't
 * be evaluated at x. */
typedef struct {
    size_t stages;       /* the rows come in this many equal runs, the most nearly linear first */
    size_t work;         /* floats that these calls need, a multiple of 16 */
    double accuracy;     /* of F, relative to its size */
    const float *start;  /* the first point; NULL for 0 */
    const char *failure; /* why F may not be evaluated, and the remedy */

    /* y = F(x) */
    bool (*value)(const wp_operator *, const wp_stream *, const float *x, float *y, float *work);
    /* out += J(x)' y, with `work` as `value` has just left it at the same x */
    bool (*pull_back)(const wp_operator *, const wp_stream *, const float *x, const float *y, float *out, float *work);
    /* Moves the point to x, and sets y = F(x). From then on the rows past the first `stages` may come out as 0.
     * This alone changes an operator, so nothing else may be using it. */
    bool (*move)(const wp_operator *, const wp_stream *, const float *x, size_t stages, float *y, float *work);
} wp_nonlinear;

struct wp_operator {
    size_t rows, columns;
    size_t work; /* floats that the calls below need, a multiple of 16 */

    /* y = A x */
    void (*forward)(const wp_operator *, const wp_stream *, const float *x, float *y, float *work);
    /* x += A' y */
    void (*adjoint)(const wp_operator *, const wp_stream *, const float *y, float *x, float *work);

    /* The rest is optional. */

    /* x = A' y, where that saves a pass */
    void (*transpose)(const wp_operator *, const wp_stream *, const float *y, float *x, float *work);
    /* A fused wp_operator_through. */
    double (*through)(const wp_operator *, const wp_stream *, const wp_pointwise *job, const float *x, float *out,
                      float *work);
    /* out += factor A' A x, where that is cheaper than the two products */
    void (*normal)(const wp_operator *, const wp_stream *, double factor, const float *x, float *out, float *work);
    /* out += the diagonal of A' W A. If `shared`, all parts of the rows use the first part's weights. */
    void (*diagonal)(const wp_operator *, const wp_stream *, const float *weights, bool shared, float *out,
                     float *work);
    /* The spectrum of the circulant matrix nearest to A' A. */
    const float *(*power)(const wp_operator *, wp_scope *, const wp_stream *, const wp_fft *fft);

    /* A's own spectrum, if A is circulant. */
    const float *(*transfer)(const wp_operator *, wp_scope *, const wp_stream *, const wp_fft *fft);

    bool circulant;            /* A' A is exactly circulant */
    double flat_gain;          /* A turns ones into this everywhere; 0 if it doesn't, or that is not known */
    const wp_stencil *stencil; /* A is exactly this */
    const wp_nonlinear *nonlinear;
};

/* Work space that is enough for any call on the operator, including the next. */
size_t wp_operator_work(const wp_operator *op);

/* u = A x; `job` acts on u; out += A' u, unless `out` is NULL. Returns the job's energy. */
double wp_operator_through(const wp_operator *op, const wp_stream *stream, const wp_pointwise *job, const float *x,
                           float *out, float *work);

/* The same, but out = A' u. */
void wp_operator_through_anew(const wp_operator *op, const wp_stream *stream, const wp_pointwise *job, const float *x,
                              float *out, float *work);

/* x = A' y */
void wp_operator_transpose(const wp_operator *op, const wp_stream *stream, const float *y, float *x, float *work);

/* power += factor |spectrum|^2 */
void wp_add_power(const wp_stream *stream, const wp_fft *fft, double factor, const float *spectrum, float *power);

/* The spectrum of an array of the transform's shape. */
float *wp_spectrum_new(wp_scope *scope, const wp_stream *stream, const wp_fft *fft, const float *x);

/* The operator of a stencil, whose rows are one part per filter. Its callbacks serve other operators too. */
wp_operator wp_stencil_operator(const wp_stencil *stencil);

/* The last axes of a shape as three, with ones in front. */
void wp_three_axes(const wp_shape *shape, size_t n[3]);
