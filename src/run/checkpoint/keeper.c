#include "run/checkpoint/keeper.h"

#include <unistd.h>

#include "run/checkpoint/archive.h"
#include "run/checkpoint/settled.h"

/* Unless the user sets the interval, saving takes no more than a fiftieth of the time. */
static const double USUAL_INTERVAL = 60, WORK_PER_SAVE = 50;

/* Chains at rest are kept if all the pieces' fit in this many bytes, and they took a second or so to run. */
static const double ROOM = 1e9, WORTH_KEEPING = 1e7;

static json_t *new_header(wp_scope *scope, const wp_piece_keeper *k) {
    return wp_json_own(scope, json_pack("{sO*}", "held", k->held));
}

static wp_archive *open_own(wp_scope *scope, const wp_piece_keeper *k, wp_file_kind kind) {
    wp_archive *archive =
        k->reads ? wp_archive_open(scope, wp_checkpoint_path(scope, k->checkpoint, k->piece, kind)) : NULL;
    const json_t *held = archive ? json_object_get(wp_archive_header(archive), "held") : NULL;
    return held == k->held || json_equal(held, k->held) ? archive : NULL;
}

static bool spoil(wp_piece_keeper *k) {
    wp_error *error = &k->checkpoint->job->error;
    k->spoilt = error->status == WP_OK && wp_monitor_check(&k->checkpoint->job->monitor, error);
    return wp_fail(error, "the checkpoint does not fit this run");
}

bool wp_keeper_restore_problem(wp_scope *scope, wp_piece_keeper *k, wp_problem *problem, bool *restored) {
    wp_scope local = wp_scope_open(scope->error);
    wp_archive *archive = open_own(&local, k, WP_FILE_SETTLED);
    *restored = archive && (wp_settled_restore(scope, &k->checkpoint->job->stream, archive, problem) || spoil(k));
    wp_scope_close(&local);
    return wp_scope_ok(scope);
}

void wp_keeper_save_problem(wp_piece_keeper *k) {
    wp_job *job = k->checkpoint->job;
    const bool patient = job->monitor.patient;
    wp_error error = {0};
    wp_scope local = wp_scope_open(&error);
    job->monitor.patient = true;
    if (k->writes && k->settled && wp_checkpoint_begin(&error, k->checkpoint) &&
        wp_settled_save(&error, &job->stream, &k->posed, k->settled, new_header(&local, k),
                        wp_checkpoint_path(&local, k->checkpoint, k->piece, WP_FILE_SETTLED)))
        k->settled = NULL;
    job->monitor.patient = patient;
    wp_scope_close(&local);
    wp_checkpoint_complain(k->checkpoint, &error);
}

static bool restore(wp_keeper *keeper, wp_keep_function *keep, void *object) {
    wp_piece_keeper *k = (wp_piece_keeper *)keeper;
    wp_job *job = k->checkpoint->job;
    wp_scope local = wp_scope_open(&job->error);
    wp_archive *archive = open_own(&local, k, WP_FILE_STATE);
    archive = archive ? archive : open_own(&local, k, WP_FILE_FINAL);
    if (archive && !wp_archive_keep(archive, &job->stream, keep, object))
        spoil(k);
    wp_scope_close(&local);
    return job->error.status == WP_OK;
}

static void write_state(wp_piece_keeper *k, wp_file_kind kind, wp_keep_function *keep, void *object) {
    wp_job *job = k->checkpoint->job;
    wp_error error = {0};
    wp_scope local = wp_scope_open(&error);
    wp_keeper_save_problem(k);
    const char *path = wp_checkpoint_path(&local, k->checkpoint, k->piece, kind);
    wp_archive *archive =
        wp_checkpoint_begin(&error, k->checkpoint) ? wp_archive_create(&local, path, new_header(&local, k)) : NULL;
    /* The state counts draws that have to be there too. */
    if (k->spool && (k->spool->failed || fsync(k->spool->file) != 0))
        wp_fail(&error, "the draws could not be written");
    if (wp_scope_ok(&local) && wp_archive_keep(archive, &job->stream, keep, object) && job->monitor.stop != WP_FAILED &&
        wp_archive_commit(archive, kind == WP_FILE_STATE))
        wp_checkpoint_remove(k->checkpoint, k->piece, kind == WP_FILE_STATE ? WP_FILE_FINAL : WP_FILE_STATE);
    wp_scope_close(&local);
    wp_checkpoint_complain(k->checkpoint, &error);
}

static bool has_room(const wp_piece_keeper *k, wp_keep_function *keep, void *object) {
    return !isnan(k->checkpoint->interval) || (double)wp_state_size(keep, object) * (double)k->pieces <= ROOM;
}

static void set_timer(wp_piece_keeper *k, double cost) {
    const double given = k->checkpoint->interval;
    k->keeper.due = k->checkpoint->saves
                        ? wp_seconds() + (isnan(given) ? fmax(USUAL_INTERVAL, WORK_PER_SAVE * cost) : given)
                        : INFINITY;
}

static bool save(wp_keeper *keeper, wp_keep_function *keep, void *object) {
    wp_piece_keeper *k = (wp_piece_keeper *)keeper;
    wp_monitor *monitor = &k->checkpoint->job->monitor;
    const double started = wp_seconds();
    const bool share_ended = monitor->late && monitor->deadline < k->last_deadline;
    if (k->writes && (!share_ended || has_room(k, keep, object)))
        write_state(k, WP_FILE_STATE, keep, object);
    /* An interruption that came meanwhile should not wait for the next sweep. */
    wp_monitor_poll_soon(monitor);
    /* A team's members have to pause together. */
    const int milliseconds = (int)(1e3 * (wp_seconds() - started));
    set_timer(k, 1e-3 * (k->team ? k->team->greatest(k->team, milliseconds) : milliseconds));
    return true;
}

static bool leave(wp_keeper *keeper, wp_keep_function *keep, void *object, double effort) {
    wp_piece_keeper *k = (wp_piece_keeper *)keeper;
    if (k->writes && !k->spool && (effort >= WORTH_KEEPING || !isnan(k->checkpoint->interval)) &&
        has_room(k, keep, object))
        write_state(k, WP_FILE_FINAL, keep, object);
    return true;
}

void wp_keeper_start(wp_piece_keeper *k) {
    k->keeper = (wp_keeper){restore, save, leave, 0};
    set_timer(k, 0);
}
