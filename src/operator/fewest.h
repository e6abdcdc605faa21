/* Images that can stand for more. Stripes in N directions span 2 N + 1 images, however many phases they have. */
#pragma once

#include "backend/backend.h"

/* As few images Q as have the same sum of Q(r) Q(r') as the `count` given ones, to a float's precision. Returns them
 * and lowers the count, or returns `images` if that would save nothing. NULL after an error. */
const float *wp_fewest_images(wp_scope *scope, const wp_stream *stream, const float *images, size_t size,
                              size_t *count);
