#include "run/results/draws.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "io/strided.h"

static void keep(void *context, const wp_stream *stream, size_t chain, size_t draw, const float *x) {
    wp_draw_spool *spool = context;
    const wp_model *model = &spool->problem->model;
    const size_t bytes = spool->size * sizeof(float);
    float *cut = spool->cut[chain];
    stream->backend->crop(stream, &model->grid, &model->view, NULL, x, cut);
    wp_add_origin(stream, spool->problem, 1, spool->size, cut);
    wp_scale(stream, spool->size, spool->problem->unit, cut, cut);
    stream->backend->download(stream, spool->host[chain], cut, bytes);
    if (!wp_write_at(spool->file, (draw * spool->chains + chain) * bytes, spool->host[chain], bytes))
        spool->failed = true;
}

static void close_spool(void *spool) {
    close(((wp_draw_spool *)spool)->file);
}

/* Beside the results if they have a folder, since /tmp is often small. */
static int nameless_file(wp_scope *scope, const char *folder) {
    folder = folder ? folder : getenv("TMPDIR");
    char *path = wp_format(scope, "%s/.draws.XXXXXX", folder && *folder ? folder : P_tmpdir);
    const int file = path ? mkostemp(path, O_CLOEXEC) : -1;
    if (file >= 0)
        unlink(path);
    return file;
}

wp_draw_spool *wp_spool_attach(wp_scope *scope, const char *path, const char *folder, const wp_problem *problem,
                               wp_request *request) {
    wp_draw_spool *spool = WP_NEW(scope, wp_draw_spool, 1);
    if (!spool)
        return NULL;
    spool->problem = problem;
    spool->size = wp_shape_size(&problem->model.view.shape);
    spool->chains = (size_t)wp_setting_number(request->settings, "chains");
    spool->file = path ? open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666) : nameless_file(scope, folder);
    if (spool->file < 0)
        wp_fail(scope->error, "can't make a file for the draws: %s", strerror(errno));
    else
        wp_defer(scope, close_spool, spool);
    for (size_t c = 0; c < spool->chains; c++) {
        spool->cut[c] = wp_array_new(scope, request->stream, spool->size);
        spool->host[c] = WP_NEW(scope, float, spool->size);
    }
    request->keep_draw = keep;
    request->context = spool;
    return wp_scope_ok(scope) ? spool : NULL;
}

bool wp_spool_pack(wp_error *error, const wp_draw_spool *spool, const wp_traces *traces, wp_parcel *parcel) {
    if (spool->failed)
        return wp_fail(error, "can't keep the draws; the disk may be full");
    return wp_parcel_add(
        parcel, (wp_array){"draws", WP_DRAWS, {3, {traces->draws, spool->chains, spool->size}}, .file = spool->file});
}

bool wp_draws_deliver(const wp_array *draws, wp_outputs *outputs, const wp_shape *result, const wp_region *place) {
    const size_t chains = draws->shape.n[1];
    wp_layout layout = {.shape = {result->rank + 2, {chains, draws->shape.n[0]}}};
    wp_region region = {.shape = {result->rank + 2, {1, 1}}};
    for (int axis = 0; axis < result->rank; axis++) {
        layout.shape.n[axis + 2] = result->n[axis];
        region.shape.n[axis + 2] = place->shape.n[axis];
        region.start[axis + 2] = place->start[axis];
    }
    wp_scope local = wp_scope_open(outputs->scope->error);
    float *values = WP_NEW(&local, float, draws->shape.n[2]);
    bool written = values != NULL;
    for (size_t row = 0; written && row < draws->shape.n[0] * chains; row++) {
        region.start[0] = row % chains;
        region.start[1] = row / chains;
        written = wp_parcel_draw(local.error, draws, row, values) &&
                  wp_outputs_write(outputs, "draws", "npy", &layout, &region, values);
    }
    wp_scope_close(&local);
    return written;
}
