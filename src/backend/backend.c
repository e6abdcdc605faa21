#include "backend/backend.h"

void *wp_upload_bytes(wp_scope *scope, const wp_stream *stream, const void *host, size_t bytes) {
    void *array = host ? wp_array_unset(scope, stream, bytes / sizeof(float) + (bytes % sizeof(float) > 0)) : NULL;
    if (array)
        stream->backend->upload(stream, array, host, bytes);
    return array;
}

float *wp_upload(wp_scope *scope, const wp_stream *stream, const float *host, size_t n) {
    return wp_upload_bytes(scope, stream, host, n * sizeof *host);
}

float *wp_download(wp_scope *scope, const wp_stream *stream, const float *array, size_t n) {
    float *host = array ? wp_allocate_unset(scope, n, sizeof(float)) : NULL;
    if (host)
        stream->backend->download(stream, host, array, n * sizeof *host);
    return host;
}

double wp_draw_uniform(wp_draws *draws) {
    return wp_next_uniform(draws);
}

double wp_draw_normal(wp_draws *draws) {
    return wp_next_normal(draws);
}
