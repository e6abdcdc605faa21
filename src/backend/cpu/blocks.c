#include "backend/cpu/blocks.h"

#include "backend/cpu/parallel.h"

enum { MAX_BLOCKS = 256, LEAST_BLOCK_WORK = 1 << 13 };

typedef struct {
    size_t n, length;
    wp_block_body *body;
    const void *context;
    double *sums;
} block_loop;

static void run_blocks(const void *context, size_t begin, size_t end, int worker) {
    (void)worker;
    const block_loop *loop = context;
    for (size_t block = begin; block < end; block++)
        loop->sums[block] =
            loop->body(loop->context, block * loop->length, wp_min_size((block + 1) * loop->length, loop->n));
}

double wp_sum_blocks(const wp_stream *stream, size_t n, size_t cost, wp_block_body *body, const void *context) {
    size_t length = wp_round_up(wp_max_size(n / MAX_BLOCKS + 1, LEAST_BLOCK_WORK / cost), 16);
    if (n <= length)
        return body(context, 0, n);
    double sums[MAX_BLOCKS] = {0}, total = 0;
    size_t blocks = (n + length - 1) / length;
    wp_parallel_for(stream->threads, blocks, WP_THREAD_GRAIN / (length * cost), run_blocks,
                    &(block_loop){n, length, body, context, sums});
    for (size_t block = 0; block < blocks; block++)
        total += sums[block];
    return total;
}
