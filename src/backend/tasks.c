#include "backend/tasks.h"

#include "backend/cpu/parallel.h"

/* A smaller job is over before a helper has started, and a larger one has work for several threads itself. */
enum { LEAST_SIZE = 1 << 12, GREATEST_SIZE = 1 << 19 };

/* A smaller solve is over before a thread has been made. */
enum { LEAST_SOLVE = 1 << 9, MOST_WORKERS = 256 };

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

typedef struct {
    task_loop loop;
    size_t count;
    atomic_size_t next;
} task_queue;

typedef struct {
    task_queue *queue;
    size_t index;
    pthread_t thread;
    bool started;
} long_worker;

/* Worker i starts on task i, so as many tasks as there are workers keep their places. */
static void take_tasks(const long_worker *w) {
    const task_loop *loop = &w->queue->loop;
    for (size_t index = w->index; index < w->queue->count; index = w->queue->next++)
        loop->task(loop->context, &loop->alone, index, w->index);
}

static void *take_tasks_apart(void *worker) {
    take_tasks(worker);
    wp_dismiss_helpers();
    return NULL;
}

void wp_run_long_tasks(const wp_stream *stream, size_t most_workers, size_t count, wp_task *task, const void *context) {
    const size_t size =
        wp_min_size(wp_min_size(most_workers, count), wp_min_size((size_t)stream->threads, MOST_WORKERS));
    task_queue queue = {{*stream, task, context}, count, size};
    queue.loop.alone.threads /= (int)wp_max_size(size, 1);
    long_worker workers[MOST_WORKERS];
    for (size_t i = 0; i < size; i++) {
        workers[i] = (long_worker){&queue, .index = i};
        workers[i].started = i > 0 && pthread_create(&workers[i].thread, NULL, take_tasks_apart, &workers[i]) == 0;
    }
    for (size_t i = 0; i < size; i++)
        if (workers[i].started)
            wp_monitor_join(stream->monitor, workers[i].thread);
        else
            take_tasks(&workers[i]);
}

size_t wp_solves_at_once(const wp_stream *stream, size_t size) {
    if (stream->backend->queue || size < LEAST_SOLVE)
        return 1;
    return wp_max_size(wp_min_size((size_t)stream->threads, GREATEST_SIZE / size), 1);
}
