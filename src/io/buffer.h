/* Bytes gathered in memory with stdio. */
#pragma once

#include <stdio.h>

#include "base/scope.h"

/* `bytes` and `size` are good after wp_buffer_flush. */
typedef struct {
    FILE *stream;
    char *bytes;
    size_t size;
} wp_buffer;

wp_buffer *wp_buffer_open(wp_scope *scope);
bool wp_buffer_flush(wp_scope *scope, wp_buffer *buffer);
