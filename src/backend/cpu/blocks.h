/* Loops over arrays, cut into blocks that depend on the length alone. */
#pragma once

#include "backend/backend.h"

/* Does elements [begin, end), and returns their part of the sum. */
typedef double wp_block_body(const void *context, size_t begin, size_t end);

/* `cost` is the work per element, in units of one streaming addition; it decides whether threads pay. */
double wp_sum_blocks(const wp_stream *stream, size_t n, size_t cost, wp_block_body *body, const void *context);

/* Below this much work a second thread costs more than it saves. */
enum { WP_THREAD_GRAIN = 1 << 15 };
