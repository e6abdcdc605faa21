#include "run/pieces/crew.h"

#include <locale.h>

#include "backend/tasks.h"

/* A thread's share of a batch: enough that waiting for the last plane costs little. */
enum { MOST_PLANES = 64, MOST_VALUES = 1 << 19 };

/* Each thread works on a job of its own, which shares only what is read. */
typedef struct {
    wp_crew *crew;
    wp_job job;
    wp_checkpoint checkpoint;
    wp_solving s;
    size_t last_plane;
} hand;

struct wp_crew {
    const wp_solving *s;
    hand *hands;
    pthread_mutex_t lock;
    locale_t locale;
    size_t batch, size, first, end;
    atomic_size_t next;
    const wp_parcel **parcels;
};

/* A plane's notes come back with its parcel. */
static int relay(void *user, const wp_progress *progress) {
    const hand *h = user;
    wp_monitor *monitor = &h->crew->s->job->monitor;
    if (h == h->crew->hands)
        monitor->part = h->last_plane;
    wp_monitor_update(monitor, progress->stage, 0, -1);
    return wp_monitor_asked(monitor) && monitor->stop != WP_OK;
}

static void end_batch(void *resource) {
    const wp_crew *crew = resource;
    for (hand *h = crew->hands; h < crew->hands + crew->size; h++)
        wp_scope_close(&h->job.run_scope);
}

static void hire(wp_crew *crew, hand *h) {
    wp_job *job = crew->s->job;
    *h = (hand){crew, *job, *crew->s->checkpoint, .s = *crew->s};
    h->job.run_scope = wp_scope_open(&h->job.error);
    h->job.stream = (wp_stream){job->stream.backend, job->stream.threads / (int)crew->s->crew, &h->job.monitor};
    h->job.setup.scope = &h->job.run_scope;
    h->job.setup.stream = &h->job.stream;
    h->job.setup.notes = wp_json_own(&job->run_scope, json_copy(job->setup.notes));
    h->job.setup.geometry = wp_json_own(&job->run_scope, json_copy(job->setup.geometry));
    wp_monitor_start(&h->job.monitor, relay, h);
    h->job.monitor.deadline = crew->s->deadline;
    h->s.job = h->s.planes.job = h->checkpoint.job = &h->job;
    h->s.checkpoint = &h->checkpoint;
    h->s.planes.lock = &crew->lock;
}

wp_crew *wp_crew_new(const wp_solving *s) {
    wp_scope *scope = &s->job->run_scope;
    const size_t size = wp_volume(s->tiling.length);
    const size_t batch = s->crew * wp_max_size(wp_min_size(MOST_PLANES, MOST_VALUES / size), 1);
    wp_crew *crew = WP_NEW(scope, wp_crew, 1);
    hand *hands = WP_NEW(scope, hand, s->crew);
    const wp_parcel **parcels = WP_NEW(scope, const wp_parcel *, batch);
    if (!crew || !hands || !parcels)
        return NULL;
    *crew = (wp_crew){s, hands, PTHREAD_MUTEX_INITIALIZER, uselocale((locale_t)0), batch, s->crew, .parcels = parcels};
    /* The threads can't each begin the checkpoint. */
    wp_error failure = {0};
    if (s->checkpoint->saves)
        s->checkpoint->saves = wp_checkpoint_begin(&failure, s->checkpoint);
    wp_checkpoint_complain(s->checkpoint, &failure);
    for (size_t i = 0; i < s->crew; i++)
        hire(crew, &hands[i]);
    return wp_defer(scope, end_batch, crew) && wp_scope_ok(scope) ? crew : NULL;
}

static void work(const void *hands, const wp_stream *stream, size_t index, size_t worker) {
    (void)stream, (void)worker;
    hand *h = (hand *)hands + index;
    wp_crew *crew = h->crew;
    uselocale(crew->locale);
    h->job.monitor.owner = pthread_self();
    for (size_t plane; h->job.error.status == WP_OK && (plane = crew->next++) < crew->end;) {
        const size_t left = (h->s.planes.count - plane + h->s.crew - 1) / h->s.crew;
        h->last_plane = plane;
        crew->parcels[plane - crew->first] =
            wp_obtain_copy(&h->job.run_scope, &h->s, &(wp_piece){plane, .pieces_left = left, .shown = true}, true);
    }
    if (h->job.error.status != WP_OK)
        crew->next = crew->end;
}

/* Of several failures, the earliest plane's is the one that a single thread would have met. */
static void solve_batch(wp_crew *crew, size_t first) {
    wp_job *job = crew->s->job;
    end_batch(crew);
    crew->next = crew->first = first;
    crew->end = wp_min_size(first + crew->batch, crew->s->planes.count);
    memset((void *)crew->parcels, 0, crew->batch * sizeof(const wp_parcel *));
    wp_run_long_tasks(&job->stream, crew->size, crew->size, work, crew->hands);
    const hand *failed = NULL;
    for (const hand *h = crew->hands; h < crew->hands + crew->size; h++)
        if (h->job.error.status != WP_OK && (!failed || h->last_plane < failed->last_plane))
            failed = h;
    if (failed)
        wp_error_record(&job->error, failed->job.error.status, "%s", failed->job.error.message);
}

const wp_parcel *wp_crew_parcel(wp_crew *crew, size_t plane) {
    if (plane >= crew->end)
        solve_batch(crew, plane);
    return crew->parcels[plane - crew->first];
}
