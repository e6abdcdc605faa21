/* --save-draws. How many there will be is only known at the end, so each chain's go to a nameless file first. */
#pragma once

#include <stdio.h>

#include "instrument/instrument.h"
#include "run/outputs.h"
#include "sample/record.h"

typedef struct {
    const wp_problem *problem;
    size_t size; /* of one draw's view */
    struct {
        FILE *file;
        float *cut, *host;
        size_t count;
    } chains[WP_MAX_CHAINS];
} wp_draw_spool;

/* Has the request send its draws to the spool. */
bool wp_spool_attach(wp_scope *scope, wp_draw_spool *spool, const wp_outputs *outputs, const wp_problem *problem,
                     wp_request *request);

/* Writes them as the plane's part of the array "draws", of shape (chain, draw, the result's shape). */
bool wp_spool_deliver(wp_draw_spool *spool, wp_outputs *outputs, const wp_shape *result, const wp_region *place);
