/* Arrays and the kernels that act on them.
 *
 * A float pointer from wp_array_new is the back end's: code above this layer offsets it and passes it on, and
 * reads or writes it only through upload and download. Sums are accumulated in double over fixed blocks in a fixed
 * order, so no result depends on the number of threads. An output may be the same array as an input, unless a
 * kernel says otherwise. */
#pragma once

#include "backend/fft.h"
#include "backend/stencil.h"
#include "base/monitor.h"

typedef struct wp_backend wp_backend;

/* Where work runs. Each chain has its own. */
typedef struct {
    const wp_backend *backend;
    int threads;
    wp_monitor *monitor; /* may be NULL */
} wp_stream;

typedef enum {
    WP_MAP_FILL,       /* p */
    WP_MAP_ADD,        /* x + p */
    WP_MAP_AT_LEAST,   /* max(x, p) */
    WP_MAP_AT_MOST,    /* min(x, p) */
    WP_MAP_ABOVE,      /* 1 if x > p, else 0 */
    WP_MAP_RECIPROCAL, /* p / x for x > 0, else 0 */
    WP_MAP_ROOT,       /* sqrt(x) for x > 0, else 0 */
    WP_MAP_POWER,      /* x^p for x > 0, else 0 */
    WP_MAP_LOG,        /* log x for x > 0, else 0 */
    WP_MAP_GROWTH      /* (exp(p x) - 1) / x for x > 0, else p */
} wp_map;

/* Dense if `starts` is NULL; else compressed rows. */
typedef struct {
    size_t rows, columns;
    const float *values;
    const uint64_t *starts;
    const uint32_t *indices;
    bool squared;      /* use the square of each value */
    bool column_major; /* the order of dense values */
} wp_matrix;

/* x = low + width (softplus((u - low) / width) - softplus((u - high) / width)): about u well inside the bounds. */
typedef struct {
    float low, high; /* either may be infinite */
    float width;
} wp_fold;

enum { WP_HISTOGRAM_BINS = 32 };

/* Running sums of each unknown's draws. Bins are even in asinh((x - centre) / spread). */
typedef struct {
    const float *centre, *spread;
    double *sum, *squares; /* of x - centre */
    float *least, *greatest;
    uint16_t *counts; /* WP_HISTOGRAM_BINS per unknown */
} wp_tally;

struct wp_backend {
    const char *name;
    bool on_host; /* its arrays are ordinary memory */
    const wp_fft_kernels *fft;
    const struct wp_descent_kernels *descent; /* backend/descent.h */
    const struct wp_basis_kernels *basis;     /* backend/basis.h */
    const struct wp_ray_kernels *rays;        /* backend/rays.h */
    const struct wp_fringe_kernels *fringes;  /* backend/fringes.h */
    const struct wp_wave_kernels *waves;      /* backend/waves.h; NULL where there are none */
    const struct wp_queue_kernels *queue;     /* backend/queue.h; NULL where kernels run at once */

    void *(*allocate)(wp_scope *scope, size_t count, size_t size); /* zeroed, and aligned to 64 bytes */
    void (*upload)(const wp_stream *, void *array, const void *host, size_t bytes);
    void (*download)(const wp_stream *, void *host, const void *array, size_t bytes);

    /* out = a x + b y; y may be NULL */
    void (*combine)(const wp_stream *, size_t n, float a, const float *x, float b, const float *y, float *out);
    /* out = a x y + z; z may be NULL */
    void (*multiply)(const wp_stream *, size_t n, float a, const float *x, const float *y, const float *z, float *out);
    void (*map)(const wp_stream *, size_t n, wp_map map, const float *x, float p, float *out);
    /* The sum of x y; a NULL y counts as ones. */
    double (*dot)(const wp_stream *, size_t n, const float *x, const float *y);
    void (*normal)(const wp_stream *, size_t n, wp_random key, float *out);

    /* Steps of the iterations, fused to pass over memory once. */
    /* x += a p; r -= a q */
    void (*advance)(const wp_stream *, size_t n, float a, const float *p, const float *q, float *x, float *r);
    /* z = scaling z + diagonal r, where either may be NULL to leave its term's factor 1 or 0. Returns r.z. */
    double (*rescale)(const wp_stream *, size_t n, const float *scaling, const float *diagonal, const float *r,
                      float *z);
    /* v -= kick z; x += drift v. Returns g.(v before + v after). */
    double (*leap)(const wp_stream *, size_t n, float kick, float drift, const float *g, const float *z, float *v,
                   float *x);

    /* x = fold(u). Returns the sum of -log fold'(u). */
    double (*fold)(const wp_stream *, size_t n, wp_fold fold, const float *u, float *x);
    /* Turns a gradient in x into the gradient in u of the energy plus that sum. */
    void (*unfold_gradient)(const wp_stream *, size_t n, wp_fold fold, const float *u, float *gradient);

    /* Acts on `count` positions of each part, and returns their energy if asked. */
    double (*pointwise)(const wp_stream *, const wp_pointwise *job, size_t count, float *u);
    double (*stencil)(const wp_stream *, const wp_stencil *stencil, const wp_stencil_pass *pass);

    /* Between `whole` and the packed `region` of it, with every step-th element taken along each axis. */
    void (*crop)(const wp_stream *, const wp_shape *whole, const wp_region *region, const size_t *step, const float *x,
                 float *part);
    void (*add_patch)(const wp_stream *, const wp_shape *whole, const wp_region *region, const size_t *step,
                      const float *part, float *x);
    /* y = matrix x, or y += that */
    void (*matrix)(const wp_stream *, const wp_matrix *matrix, const float *x, bool add, float *y);

    /* Adds a draw to the sums, and to the histogram if `counted`. */
    void (*tally)(const wp_stream *, size_t n, const wp_tally *tally, const float *x, bool counted);
    void (*halve_counts)(const wp_stream *, size_t n, const wp_tally *tally);
    /* Pools the chains' tallies into out = {mean, std, 2.5% quantile, 97.5% quantile}; the last two may be NULL. */
    void (*summarise)(const wp_stream *, size_t n, const wp_tally *tallies, size_t chains, double draws,
                      float *const out[4]);
};

/* The CPU back ends that this processor can run, fastest first, then NULL. */
const wp_backend *wp_cpu_backend(size_t index);

/* The cores that this process may use. */
int wp_core_count(void);

/* A thread that has run kernels on several threads calls this when it is done. It leaves no thread behind, so the
 * process can fork safely. */
void wp_dismiss_helpers(void);

static inline float *wp_array_new(wp_scope *scope, const wp_stream *stream, size_t n) {
    return (float *)stream->backend->allocate(scope, n, sizeof(float));
}

/* An array that is written before it is read, such as work space, need not be cleared. */
static inline float *wp_array_unset(wp_scope *scope, const wp_stream *stream, size_t n) {
    return stream->backend->on_host ? (float *)wp_allocate_unset(scope, n, sizeof(float))
                                    : wp_array_new(scope, stream, n);
}

/* A new array from host values, and the reverse. */
void *wp_upload_bytes(wp_scope *scope, const wp_stream *stream, const void *host, size_t bytes);
float *wp_upload(wp_scope *scope, const wp_stream *stream, const float *host, size_t n);
float *wp_download(wp_scope *scope, const wp_stream *stream, const float *array, size_t n);

/* The same without the copy, where the back end can do without. The original has to come from WP_NEW or wp_array_new,
 * last as long as `scope`, and not be used again. */
static inline float *wp_move_in(wp_scope *scope, const wp_stream *stream, float *host, size_t n) {
    return stream->backend->on_host ? host : wp_upload(scope, stream, host, n);
}

static inline float *wp_move_out(wp_scope *scope, const wp_stream *stream, float *array, size_t n) {
    return stream->backend->on_host ? array : wp_download(scope, stream, array, n);
}

static inline void wp_combine(const wp_stream *stream, size_t n, double a, const float *x, double b, const float *y,
                              float *out) {
    stream->backend->combine(stream, n, (float)a, x, (float)b, y, out);
}

static inline void wp_scale(const wp_stream *stream, size_t n, double a, const float *x, float *out) {
    wp_combine(stream, n, a, x, 0, NULL, out);
}

static inline void wp_copy(const wp_stream *stream, size_t n, const float *x, float *out) {
    wp_scale(stream, n, 1, x, out);
}

/* y += a x */
static inline void wp_add(const wp_stream *stream, size_t n, double a, const float *x, float *y) {
    wp_combine(stream, n, a, x, 1, y, y);
}

static inline void wp_multiply(const wp_stream *stream, size_t n, const float *x, const float *y, float *out) {
    stream->backend->multiply(stream, n, 1, x, y, NULL, out);
}

/* z += a x y */
static inline void wp_add_product(const wp_stream *stream, size_t n, double a, const float *x, const float *y,
                                  float *z) {
    stream->backend->multiply(stream, n, (float)a, x, y, z, z);
}

static inline void wp_apply(const wp_stream *stream, size_t n, wp_map map, const float *x, double p, float *out) {
    stream->backend->map(stream, n, map, x, (float)p, out);
}

static inline void wp_fill(const wp_stream *stream, size_t n, double value, float *out) {
    wp_apply(stream, n, WP_MAP_FILL, out, value, out);
}

static inline double wp_dot(const wp_stream *stream, size_t n, const float *x, const float *y) {
    return stream->backend->dot(stream, n, x, y);
}

static inline double wp_sum(const wp_stream *stream, size_t n, const float *x) {
    return wp_dot(stream, n, x, NULL);
}

static inline void wp_white_noise(const wp_stream *stream, size_t n, wp_random *random, float *out) {
    stream->backend->normal(stream, n, wp_random_next(random), out);
}

/* y = x filtered by a real gain. */
static inline void wp_filter(const wp_stream *stream, const wp_fft *fft, const float *x, const float *gain, float *y,
                             float *work) {
    stream->backend->fft->filter(fft, stream->threads, x, gain, NULL, 1, y, work);
}

/* Work space is carved into arrays of this padded length, which keeps each one aligned. */
static inline size_t wp_padded(size_t n) {
    return wp_round_up(n, 16);
}
