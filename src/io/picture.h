/* Pictures for people: previews and the report. */
#pragma once

#include <stdint.h>

#include "base/scope.h"

/* `pixels` is (height, width, channels): grey, grey and alpha, RGB or RGBA. The bytes belong to `scope`. */
bool wp_png_encode(wp_scope *scope, const uint8_t *pixels, size_t height, size_t width, int channels,
                   const uint8_t **bytes, size_t *size);
