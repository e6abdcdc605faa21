/* Sharing a loop between threads. */
#pragma once

#include <stddef.h>

/* Does items [begin, end). `worker` is below the thread count, and tells calls that run at once apart. */
typedef void wp_loop_body(const void *context, size_t begin, size_t end, int worker);

/* `grain` is the least number of items worth a thread. With one thread this is a plain call. A body must not
 * start a parallel loop of its own. */
void wp_parallel_for(int threads, size_t count, size_t grain, wp_loop_body *body, const void *context);
