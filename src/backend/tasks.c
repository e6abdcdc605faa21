#include "backend/tasks.h"

#include "backend/cpu/parallel.h"

/* A smaller job is over before a helper has started, and a larger one has work for several threads itself. */
enum { LEAST_SIZE = 1 << 12, GREATEST_SIZE = 1 << 19 };

typedef struct {
    wp_stream alone;
    wp_task *task;
    const void *context;
} task_loop;

bool wp_tasks_pay(const wp_stream *stream, size_t size) {
    return !stream->backend->queue && size >= LEAST_SIZE && size <= GREATEST_SIZE;
}

static void run_share(const void *context, size_t begin, size_t end, int worker) {
    const task_loop *loop = context;
    for (size_t index = begin; index < end; index++)
        loop->task(loop->context, &loop->alone, index, (size_t)worker);
}

void wp_run_tasks(const wp_stream *stream, size_t most_workers, size_t count, wp_task *task, const void *context) {
    const size_t threads = stream->backend->queue ? 1 : (size_t)stream->threads;
    const size_t workers = wp_min_size(wp_min_size(most_workers, count), threads);
    const task_loop loop = {workers > 1 ? (wp_stream){stream->backend, 1, NULL} : *stream, task, context};
    wp_parallel_for((int)workers, count, 1, run_share, &loop);
}
