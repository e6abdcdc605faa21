#include "backend/cpu/parallel.h"

#include "base/shape.h"

void wp_parallel_for(int threads, size_t count, size_t grain, wp_loop_body *body, const void *context) {
    size_t workers = wp_min_size((size_t)threads, count / wp_max_size(grain, 1));
    if (workers <= 1) {
        body(context, 0, count, 0);
        return;
    }
    /* The team keeps its full size even when some threads idle: resizing it means starting threads again. */
#pragma omp parallel for num_threads(threads) schedule(static, 1)
    for (size_t worker = 0; worker < workers; worker++)
        body(context, count * worker / workers, count * (worker + 1) / workers, (int)worker);
}
