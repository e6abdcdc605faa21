/* Whole jobs side by side, such as one filter per frame. A small transform gains nothing from threads, since its
 * values would change caches at every pass. Several of them do, if each stays on one thread. */
#pragma once

#include "backend/backend.h"

/* Calls that run at once have different values of `worker`, which is under the most that were allowed. */
typedef void wp_task(const void *context, const wp_stream *stream, size_t index, size_t worker);

/* Whether jobs on arrays of this size are better shared out whole. It does not depend on the threads. */
bool wp_tasks_pay(const wp_stream *stream, size_t size);

/* Runs tasks 0 to count - 1. A lone worker takes them in order, with the stream itself, and on a GPU there is
 * never more than one. Several workers get streams of one thread and no monitor. */
void wp_run_tasks(const wp_stream *stream, size_t most_workers, size_t count, wp_task *task, const void *context);

/* The same for long tasks, such as whole solves, which go to whichever worker is free. Each worker but the first is a
 * new thread, with its share of the stream's threads, and the monitor is heeded throughout. */
void wp_run_long_tasks(const wp_stream *stream, size_t most_workers, size_t count, wp_task *task, const void *context);

/* How many solves of this size are best run at once. It is 1 where the kernels have work for all threads themselves. */
size_t wp_solves_at_once(const wp_stream *stream, size_t size);
