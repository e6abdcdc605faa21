/* Running the chains for a round: on threads, across a team of processes, and with pauses to save them.
 *
 * Chains only meet between rounds, so where and when each one takes its sweeps changes no bit. Every member of a team
 * holds all the chains, moves its own, and is sent the others whenever the work pauses. */
#include "backend/tasks.h"
#include "sample/chain.h"

/* A sweep that is slower than this is abandoned on an interruption, and undone. A quicker one is finished. */
static const double SLOW_SWEEP = 0.1;
enum { SLOW_SIZE = 1 << 17 };

/* In order of precedence. */
typedef enum { CARRY_ON, SAVE, LATE, INTERRUPT, FAIL } turn;

static size_t team_size(const wp_ensemble *ensemble) {
    return ensemble->request->team ? ensemble->request->team->size : 1;
}

static size_t first_chain(const wp_ensemble *ensemble) {
    return ensemble->request->team ? ensemble->request->team->rank : 0;
}

size_t wp_ensemble_workers(const wp_ensemble *ensemble) {
    const size_t own =
        (ensemble->options.chains + team_size(ensemble) - 1 - first_chain(ensemble)) / team_size(ensemble);
    return wp_max_size(wp_min_size((size_t)ensemble->request->stream->threads, own), 1);
}

static void keep_position(wp_state *state, void *object) {
    wp_chain *chain = object;
    wp_chain_keep(state, chain);
    for (const wp_move *const *move = chain->ensemble->moves; *move; move++)
        if ((*move)->keep)
            (*move)->keep(state, chain);
}

static void keep_chain(wp_state *state, void *object) {
    wp_chain *chain = object;
    wp_ensemble *ensemble = chain->ensemble;
    keep_position(state, chain);
    wp_record_keep_chain(state, &ensemble->record, chain->index, ensemble->phase == WP_SAMPLE);
    wp_warm_up_keep(state, chain);
}

void wp_ensemble_keep(wp_state *state, void *object) {
    wp_ensemble *ensemble = object;
    wp_ensemble_keep_common(state, ensemble);
    wp_record_keep(state, &ensemble->record);
    for (size_t c = 0; c < ensemble->options.chains; c++)
        keep_chain(state, &ensemble->chains[c]);
    /* Checkpoints of format 1 end here. Their drifts stay 0, with which the flow is as exact. */
    for (size_t j = 0; j < ensemble->problem->term_count && !wp_state_has_ended(state); j++)
        WP_KEEP_ARRAY(state, ensemble->flow_drifts[j], ensemble->problem->size);
}

typedef struct {
    wp_ensemble *ensemble;
    size_t first;
    wp_sweep_callback *after;
    void *context;
    void *undo; /* room for a chain's position; or NULL */
} shift;

static void carry_position(const shift *s, wp_chain *chain, bool restoring) {
    wp_state state = wp_state_in_memory(&chain->stream, s->undo, restoring);
    if (s->undo)
        keep_position(&state, chain);
}

static void sweep(const shift *s, wp_chain *chain) {
    wp_ensemble *ensemble = chain->ensemble;
    carry_position(s, chain, false);
    for (const wp_move *const *move = ensemble->moves; *move; move++)
        (*move)->run(chain);
    if (wp_monitor_stopped(chain->stream.monitor)) {
        carry_position(s, chain, true);
        return;
    }
    if (ensemble->phase == WP_SAMPLE)
        wp_record_add(&ensemble->record, &chain->stream, chain->index, chain->x, chain->space.values);
    else
        wp_record_trial(&ensemble->record, &chain->stream, chain->index, chain->x);
    chain->sweep++;
    if (s->after)
        s->after(s->context, chain);
}

static bool save_is_due(const wp_ensemble *ensemble) {
    return ensemble->request->keeper && wp_seconds() >= ensemble->request->keeper->due;
}

/* The chain that is furthest behind goes next. */
static void work_shift(const void *shifts, const wp_stream *stream, size_t index, size_t worker) {
    (void)worker;
    const shift *s = (const shift *)shifts + index;
    wp_ensemble *ensemble = s->ensemble;
    const size_t stride = wp_ensemble_workers(ensemble) * team_size(ensemble);
    while (!wp_monitor_asked(stream->monitor)) {
        wp_chain *next = NULL;
        for (size_t c = s->first; c < ensemble->options.chains; c += stride)
            if (ensemble->chains[c].sweep < (next ? next->sweep : ensemble->goal))
                next = &ensemble->chains[c];
        if (next)
            sweep(s, next);
        if (!next || save_is_due(ensemble))
            break;
    }
}

static turn take_stock(wp_ensemble *ensemble, wp_monitor *monitor) {
    const wp_team *team = ensemble->request->team;
    turn next = save_is_due(ensemble) ? SAVE : CARRY_ON;
    if (wp_monitor_asked(monitor))
        next = monitor->stop == WP_FAILED ? FAIL : monitor->stop == WP_INTERRUPTED ? INTERRUPT : LATE;
    if (!team)
        return next;
    next = (turn)team->greatest(team, (int)next);
    for (size_t c = 0; c < ensemble->options.chains && next != FAIL; c++)
        wp_state_share(team, c % team->size, ensemble->request->stream, keep_chain, &ensemble->chains[c]);
    if (next == LATE)
        monitor->late = true;
    else if (next > LATE)
        monitor->stop = next == FAIL ? WP_FAILED : WP_INTERRUPTED;
    return next;
}

static bool all_reached(const wp_ensemble *ensemble) {
    for (size_t c = 0; c < ensemble->options.chains; c++)
        if (ensemble->chains[c].sweep < ensemble->goal)
            return false;
    return true;
}

/* The user's callbacks are passed over once the job has stopped, even in the part of a sweep that can't be undone. */
static bool undoes(const wp_ensemble *ensemble) {
    const wp_request *request = ensemble->request;
    return request->keeper && !request->settings->user_operator &&
           (ensemble->sweep_seconds > 0 ? ensemble->sweep_seconds > SLOW_SWEEP : ensemble->problem->size > SLOW_SIZE);
}

static bool run(wp_scope *scope, wp_monitor *monitor, shift plan) {
    wp_ensemble *ensemble = plan.ensemble;
    wp_keeper *keeper = ensemble->request->keeper;
    const size_t workers = wp_ensemble_workers(ensemble);
    shift shifts[WP_MAX_CHAINS] = {plan};
    for (size_t w = 0; w < workers; w++) {
        shifts[w] = plan;
        shifts[w].first = first_chain(ensemble) + w * team_size(ensemble);
        if (undoes(ensemble) &&
            !(shifts[w].undo = wp_allocate(scope, wp_state_size(keep_position, ensemble->chains), 1)))
            return false;
    }
    for (;;) {
        wp_run_long_tasks(ensemble->request->stream, workers, workers, work_shift, shifts);
        const turn next = take_stock(ensemble, monitor);
        if (next > SAVE || (next == SAVE && keeper && !keeper->save(keeper, wp_ensemble_keep, ensemble)))
            return false;
        if (all_reached(ensemble))
            return true;
    }
}

bool wp_ensemble_run(wp_error *error, wp_ensemble *ensemble, size_t sweeps, wp_sweep_callback *after, void *context) {
    wp_monitor unwatched = {.deadline = INFINITY};
    wp_monitor *monitor = ensemble->request->stream->monitor ? ensemble->request->stream->monitor : &unwatched;
    const bool patient = monitor->patient;
    const double started = wp_seconds();
    wp_scope local = wp_scope_open(error);
    monitor->patient = ensemble->request->keeper && !undoes(ensemble);
    ensemble->goal = ensemble->sweeps + sweeps;
    const bool done = run(&local, monitor, (shift){ensemble, 0, after, context, NULL});
    wp_scope_close(&local);
    monitor->patient = false;
    if (!done)
        wp_monitor_check(monitor, error);
    monitor->patient = patient;
    if (done && sweeps) {
        ensemble->sweeps += sweeps;
        ensemble->sweep_seconds = (wp_seconds() - started) / (double)sweeps;
    }
    return done;
}
