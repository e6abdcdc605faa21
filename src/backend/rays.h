/* Projection of a square image along rays, and its transpose. element/ray.h gives the weights. */
#pragma once

#include "backend/backend.h"
#include "element/ray.h"

/* The zeros before and after each line and each sheaf in the kernels' work space. */
enum { WP_RAY_GAP = 32 };

typedef struct {
    size_t size;               /* of the image's side */
    size_t count, across_rows; /* the sheaves that cross the rows come first */
    const wp_sheaf *sheaves;   /* the back end's; each ray is in exactly one */
    size_t packed;             /* the length of the sinogram with its gaps, a multiple of 16 */
    bool fan;                  /* else every depth is 1 */
    float scale;               /* a factor on every weight */
} wp_rays;

typedef enum {
    WP_WEIGHTS_PLAIN,
    WP_WEIGHTS_SQUARED,
    WP_WEIGHTS_OVER_DEPTH /* as filtered back-projection of a fan needs */
} wp_ray_weights;

struct wp_ray_kernels {
    /* y = A x */
    void (*project)(const wp_stream *, const wp_rays *rays, const float *x, float *y, float *work);
    /* x += A' y, with A's weights changed as asked */
    void (*back_project)(const wp_stream *, const wp_rays *rays, wp_ray_weights weights, const float *y, float *x,
                         float *work);
};

/* An odd number of cache lines, so that an image's lines don't compete for the same sets. */
static inline size_t wp_ray_stride(size_t size) {
    return wp_padded(size + WP_RAY_GAP) | 16;
}

static inline size_t wp_ray_work(const wp_rays *rays) {
    return rays->packed + WP_RAY_GAP + rays->size * wp_ray_stride(rays->size);
}
