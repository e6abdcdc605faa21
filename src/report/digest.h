/* An array cut down to fit in a page: some of its slices, averaged over blocks, at 16 bits, in base64.
 * A slice spans the last two axes, or the only one. */
#pragma once

#include "problem/method.h"

/* Slices are left out sooner than made smaller than this. */
enum { WP_LEAST_SLICE = 40000 };

typedef enum {
    WP_POOL_MEAN,
    WP_POOL_NOISE /* the sum over the root of the count, which keeps white noise at its variance */
} wp_pooling;

typedef struct {
    /* A new object: "slices" lists those kept, each of "height" by "width" means of "block" values along each axis.
     * "ranges" has each one's values at the codes 0 and 65534; the code 65535 stands for NaN. */
    json_t *description;
    char *text; /* the codes, low byte first */
} wp_digest;

/* Keeps at most `allowance` values, which is at least 1. */
bool wp_digest_array(wp_scope *scope, const wp_shape *shape, const float *values, wp_pooling pooling, size_t allowance,
                     wp_digest *digest);

size_t wp_slice_size(const wp_shape *shape);

/* The index-th of `kept` places that are spread evenly over `count`. */
static inline size_t wp_spread(size_t index, size_t kept, size_t count) {
    return (2 * index + 1) * count / (2 * kept);
}
