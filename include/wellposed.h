/* wellposed: reconstruction with error bars and nothing to tune. */
#ifndef WELLPOSED_H
#define WELLPOSED_H

#include <stddef.h>

#define WP_MAX_RANK 6

/* The values are stable, and are also the command's exit status. */
typedef enum {
    WP_OK = 0,
    WP_FAILED = 1,        /* neither the input's fault nor the caller's: a full disk, no memory */
    WP_BAD_INPUT = 2,     /* the message names the cause and the remedy */
    WP_NOT_CONVERGED = 3, /* there is a result, but it should not be trusted yet */
    WP_INTERRUPTED = 130  /* the progress callback asked to stop */
} wp_status;

/* An array's extent in C (NumPy) order: the last axis is contiguous. */
typedef struct {
    int rank;
    size_t n[WP_MAX_RANK];
} wp_shape;

#endif
