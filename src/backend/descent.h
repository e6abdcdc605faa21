/* The kernels that only the minimisers need. */
#pragma once

#include "backend/backend.h"

/* One term's turn in over-relaxed ADMM. With u = A x, row by row:
 *
 *     v = state + relaxation u,
 *     z = what minimises the term's energy + penalty (z - v)^2 / 2, within the bounds,
 *     dual = penalty (v - z),
 *     state = (1 - relaxation) z + dual / next_penalty,
 *     u = next_penalty (z - kept u) - dual. */
typedef struct {
    wp_pointwise term; /* its action is not read */
    bool one_sided;    /* the law lives on t > 0 */
    bool entropy;    /* in place of the potential: t log(t / m) - t, where the offset stands for m and not for t = 0 */
    float low, high; /* infinite unless the rows are the unknowns */
    float penalty, next_penalty, relaxation, kept;
    bool peek; /* only set u = z */
    float *state;
    float *dual; /* if not NULL it is stored, and the sum of its squared changes is returned */
} wp_split;

struct wp_descent_kernels {
    double (*split)(const wp_stream *, const wp_split *job, float *u);

    /* Finds the unknowns that Jacobi's step -gradient / diagonal would take out of bounds. They get free = 0, and
     * step = the way to the bound; the rest get free = 1 and step = 0. */
    void (*bind)(const wp_stream *, size_t n, float low, float high, const float *x, const float *gradient,
                 const float *diagonal, float *free, float *step);

    /* x *= max(1 - gain gradient, 0) */
    void (*shrink_by_gradient)(const wp_stream *, size_t n, const float *gain, const float *gradient, float *x);

    /* x *= exp(rate) */
    void (*grow)(const wp_stream *, size_t n, const float *rate, float *x);
};
