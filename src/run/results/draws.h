/* --save-draws. How many there will be is only known at the end, so they go to a file of their own first, in which the
 * chains take turns. */
#pragma once

#include "instrument/instrument.h"
#include "run/pieces/parcel.h"
#include "run/results/outputs.h"
#include "sample/record.h"

typedef struct {
    const wp_problem *problem;
    size_t size, chains; /* of one draw's view */
    int file;
    atomic_bool failed;
    float *cut[WP_MAX_CHAINS], *host[WP_MAX_CHAINS];
} wp_draw_spool;

/* Has the request send its draws to the spool. That is the file at `path`, which may hold an earlier run's draws, or
 * with NULL a nameless one in the folder. */
wp_draw_spool *wp_spool_attach(wp_scope *scope, const char *path, const char *folder, const wp_problem *problem,
                               wp_request *request);

bool wp_spool_pack(wp_error *error, const wp_draw_spool *spool, const wp_traces *traces, wp_parcel *parcel);

/* Writes a plane's part of the array "draws", of shape (chain, draw, the result's shape). */
bool wp_draws_deliver(const wp_array *draws, wp_outputs *outputs, const wp_shape *result, const wp_region *place);
