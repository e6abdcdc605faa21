/* chains.nc: the traces, laid out as ArviZ's InferenceData. */
#pragma once

#include "problem/method.h"
#include "run/outputs.h"

typedef struct {
    const char *name; /* without "trace/" */
    wp_shape shape;   /* (chain, draw), and for "pixels" and "regions" one more axis */
    const float *values;
} wp_trace;

/* The traces in turn, of outputs that hold only what wp_keep_traces put there. */
bool wp_trace_at(wp_outputs *kept, size_t index, wp_trace *trace);

/* Adds a plane's group, if there is a folder and it has traces. *path is NULL until the file has been started. */
bool wp_chains_add_plane(wp_outputs *outputs, const char **path, size_t plane, wp_outputs *kept,
                         const wp_traces *traces, const json_t *description);
