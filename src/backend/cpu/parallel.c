/* A team of helper threads for each thread that asks for one. OpenMP's barrier waits, spinning, for every member,
 * which on a busy machine made runs 70 times slower. Here the caller does any share that no helper has started. */
#include "backend/cpu/parallel.h"

#include <sched.h>
#include <stdlib.h>

#include "backend/backend.h"

/* Tens of microseconds: longer than the gap between two kernels, and shorter than a time slice. */
enum { SPINS = 2000, MAX_HELPERS = 1023 };

typedef struct {
    /* The loop in hand. It stays put until every share that was claimed is done. */
    wp_loop_body *body;
    const void *context;
    size_t count, shares;
    atomic_size_t unclaimed, unfinished;

    pthread_mutex_t lock;
    pthread_cond_t wake;
    atomic_int sleepers;
    atomic_bool dismissed;
    size_t size;
    pthread_t helpers[MAX_HELPERS];
} team;

static _Thread_local team *own_team;

static void relax(void) {
#ifdef __x86_64__
    __builtin_ia32_pause();
#endif
}

static void do_share(const team *t, size_t share) {
    t->body(t->context, t->count * share / t->shares, t->count * (share + 1) / t->shares, (int)share);
}

static bool do_unclaimed_share(team *t) {
    size_t share = atomic_load(&t->unclaimed);
    while (share > 0 && !atomic_compare_exchange_weak(&t->unclaimed, &share, share - 1))
        relax();
    if (share > 0) {
        do_share(t, share);
        atomic_fetch_sub(&t->unfinished, 1);
    }
    return share > 0;
}

static void *help(void *argument) {
    team *t = argument;
    while (!atomic_load(&t->dismissed)) {
        for (int spin = 0; spin < SPINS; spin = do_unclaimed_share(t) ? 0 : spin + 1)
            relax();
        pthread_mutex_lock(&t->lock);
        atomic_fetch_add(&t->sleepers, 1);
        while (atomic_load(&t->unclaimed) == 0 && !atomic_load(&t->dismissed))
            pthread_cond_wait(&t->wake, &t->lock);
        atomic_fetch_sub(&t->sleepers, 1);
        pthread_mutex_unlock(&t->lock);
    }
    return NULL;
}

static void rouse(team *t) {
    pthread_mutex_lock(&t->lock);
    pthread_cond_broadcast(&t->wake);
    pthread_mutex_unlock(&t->lock);
}

/* A team that could not be made whole still works, only more slowly. */
static team *team_of(size_t helpers) {
    if (!own_team && (own_team = calloc(1, sizeof *own_team))) {
        pthread_mutex_init(&own_team->lock, NULL);
        pthread_cond_init(&own_team->wake, NULL);
    }
    team *t = own_team;
    while (t && t->size < wp_min_size(helpers, MAX_HELPERS) && pthread_create(&t->helpers[t->size], NULL, help, t) == 0)
        t->size++;
    return t;
}

void wp_parallel_for(int threads, size_t count, size_t grain, wp_loop_body *body, const void *context) {
    const size_t shares = wp_min_size((size_t)threads, count / wp_max_size(grain, 1));
    team *t = shares > 1 ? team_of(shares - 1) : NULL;
    if (!t) {
        body(context, 0, count, 0);
        return;
    }
    t->body = body;
    t->context = context;
    t->count = count;
    t->shares = shares;
    atomic_store(&t->unfinished, shares - 1);
    atomic_store(&t->unclaimed, shares - 1);
    if (atomic_load(&t->sleepers) > 0)
        rouse(t);
    do_share(t, 0);
    for (int spin = 0; atomic_load(&t->unfinished) > 0; spin += spin < SPINS)
        if (!do_unclaimed_share(t))
            spin < SPINS ? relax() : (void)sched_yield();
}

void wp_dismiss_helpers(void) {
    team *t = own_team;
    if (!t)
        return;
    atomic_store(&t->dismissed, true);
    rouse(t);
    for (size_t i = 0; i < t->size; i++)
        pthread_join(t->helpers[i], NULL);
    pthread_cond_destroy(&t->wake);
    pthread_mutex_destroy(&t->lock);
    free(t);
    own_team = NULL;
}

int wp_core_count(void) {
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}
