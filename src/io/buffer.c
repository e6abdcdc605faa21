#include "io/buffer.h"

#include <stdlib.h>

static void close_buffer(void *resource) {
    wp_buffer *buffer = resource;
    fclose(buffer->stream);
    free(buffer->bytes);
}

wp_buffer *wp_buffer_open(wp_scope *scope) {
    wp_buffer *buffer = WP_NEW(scope, wp_buffer, 1);
    if (!buffer)
        return NULL;
    buffer->stream = open_memstream(&buffer->bytes, &buffer->size);
    bool opened = buffer->stream ? wp_defer(scope, close_buffer, buffer) : wp_fail(scope->error, "out of memory");
    return opened ? buffer : NULL;
}

bool wp_buffer_flush(wp_scope *scope, wp_buffer *buffer) {
    return (fflush(buffer->stream) == 0 && !ferror(buffer->stream)) || wp_fail(scope->error, "out of memory");
}
