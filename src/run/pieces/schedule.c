/* Who solves which piece, and when. One process solves the pieces in order and delivers each at once. Ranks take them
 * in turn and leave their parcels in the checkpoint, from which the first rank then delivers them in the same order. */
#include "run/checkpoint/identity.h"
#include "run/pieces/collect.h"
#include "run/pieces/crew.h"
#include "sample/sampler.h"

/* A piece that took less, in seconds, is quicker to solve again than to write, or than to wait for the disk. */
static const double WORTH_A_FILE = 1e-3, WORTH_A_SYNC = 1;

static bool is_survey(const wp_solving *s, const wp_piece *piece) {
    return s->tiled && piece->part == 0;
}

static const char *parcel_path(wp_scope *scope, const wp_solving *s, const wp_piece *piece) {
    return wp_checkpoint_path(scope, s->checkpoint, wp_piece_index(s, piece),
                              is_survey(s, piece) ? WP_FILE_SURVEY : WP_FILE_RESULT);
}

static bool has_value(const wp_parcel *parcel, const char *key, json_t *fresh) {
    const bool same = json_equal(json_object_get(parcel->header, key), fresh);
    json_decref(fresh);
    return same;
}

/* One that was asked for less than is now wanted is only a result so far. A survey stands, so that its tiles do. */
static wp_parcel *stored_parcel(wp_scope *scope, const wp_solving *s, const wp_piece *piece) {
    wp_parcel *parcel =
        wp_checkpoint_inherits(s->checkpoint) ? wp_parcel_load(scope, parcel_path(scope, s, piece)) : NULL;
    if (parcel && piece->part > 0 && !has_value(parcel, "held", wp_held_values(piece->survey)))
        json_object_set_new(parcel->header, "finished", json_false());
    if (parcel && !is_survey(s, piece) && !has_value(parcel, "length", wp_run_length(&s->job->settings)))
        json_object_set_new(parcel->header, "finished", json_false());
    return parcel;
}

static bool store_parcel(const wp_solving *s, const wp_piece *piece, const wp_parcel *parcel, double seconds) {
    wp_job *job = s->job;
    if (!job->ranks && (!s->checkpoint->saves || wp_piece_count(s) == 1 || seconds < WORTH_A_FILE))
        return true;
    wp_error error = {0};
    wp_scope local = wp_scope_open(&error);
    json_object_set_new(parcel->header, "length", wp_run_length(&job->settings));
    if (wp_checkpoint_begin(&error, s->checkpoint) &&
        wp_parcel_save(&error, parcel, parcel_path(&local, s, piece), seconds > WORTH_A_SYNC) &&
        wp_parcel_finished(parcel))
        wp_checkpoint_tidy(s->checkpoint, wp_piece_index(s, piece));
    wp_scope_close(&local);
    if (job->ranks && error.status != WP_OK)
        return wp_fail(&job->error, "%s", error.message);
    wp_checkpoint_complain(s->checkpoint, &error);
    return true;
}

static bool can_be_solved(const wp_piece *piece) {
    return piece->part == 0 || (piece->survey && !json_object_get(wp_parcel_description(piece->survey), "skipped"));
}

/* The best parcel to be had of a piece, or NULL. */
static wp_parcel *obtain(wp_scope *scope, const wp_solving *s, const wp_piece *piece, bool solves) {
    wp_monitor *monitor = &s->job->monitor;
    if (!can_be_solved(piece))
        return NULL;
    wp_parcel *parcel = stored_parcel(scope, s, piece);
    bool idle = !solves || wp_parcel_finished(parcel) || !wp_scope_ok(scope) || wp_monitor_asked(monitor);
    idle = piece->team ? piece->team->greatest(piece->team, idle) : idle;
    if (idle)
        return wp_monitor_check(monitor->stop == WP_FAILED ? monitor : NULL, scope->error) ? parcel : NULL;
    const double started = wp_seconds();
    monitor->part = wp_piece_index(s, piece);
    wp_monitor_update(monitor, "setting up", 0, -1);
    wp_parcel *fresh = wp_solve_piece(scope, s, piece);
    return !fresh ? parcel : store_parcel(s, piece, fresh, wp_seconds() - started) ? fresh : NULL;
}

wp_parcel *wp_obtain_copy(wp_scope *scope, const wp_solving *s, const wp_piece *piece, bool solves) {
    wp_scope local = wp_scope_open(scope->error);
    const wp_parcel *parcel = obtain(&local, s, piece, solves);
    wp_parcel *copy = parcel ? wp_parcel_copy(scope, parcel) : NULL;
    wp_scope_close(&local);
    return copy;
}

static void gather_plane(wp_scope *scope, const wp_solving *s, wp_collector *collector, size_t plane, bool solves) {
    wp_piece piece = {plane, .shown = wp_collector_shows(collector, plane)};
    for (; piece.part < wp_parts_per_plane(s) && wp_scope_ok(scope); piece.part++) {
        wp_scope local = wp_scope_open(scope->error);
        piece.pieces_left = wp_piece_count(s) - wp_piece_index(s, &piece);
        const wp_parcel *parcel = is_survey(s, &piece) ? piece.survey = wp_obtain_copy(scope, s, &piece, solves)
                                                       : obtain(&local, s, &piece, solves);
        if (wp_scope_ok(scope))
            wp_collect(collector, &piece, parcel);
        wp_scope_close(&local);
    }
}

static bool gather(const wp_solving *s, wp_collector *collector) {
    wp_job *job = s->job;
    wp_crew *crew = s->crew > 1 ? wp_crew_new(s) : NULL;
    for (size_t plane = 0; plane < s->planes.count && job->error.status == WP_OK; plane++) {
        wp_scope scope = wp_scope_open(&job->error);
        const wp_parcel *parcel = crew ? wp_crew_parcel(crew, plane) : NULL;
        if (!crew)
            gather_plane(&scope, s, collector, plane, !job->ranks);
        else if (wp_scope_ok(&scope))
            wp_collect(collector, &(wp_piece){.plane = plane}, parcel);
        wp_scope_close(&scope);
    }
    return job->error.status == WP_OK;
}

/* With fewer pieces than ranks, the ranks that share a piece share out its chains. Returns the number of teams. */
static size_t form_teams(const wp_solving *s, size_t pieces, wp_team *team) {
    const wp_ranks *ranks = s->job->ranks;
    const wp_settings *settings = &s->job->settings;
    const size_t chains = s->method == &wp_sample_method && !wp_setting_given(settings, "save-draws")
                              ? (size_t)wp_setting_number(settings, "chains")
                              : 1;
    const size_t teams = wp_min_size(pieces, ranks->all.size), rank = ranks->all.rank;
    ranks->split(ranks, rank / teams < chains ? rank % teams : teams + rank, team);
    return rank / teams < chains ? teams : 0;
}

/* This rank's share of `parts` parts of each plane, from the part `first` on. */
static bool work(const wp_solving *s, size_t first, size_t parts) {
    wp_job *job = s->job;
    const size_t pieces = s->planes.count * parts;
    wp_team team;
    const size_t teams = form_teams(s, pieces, &team);
    for (size_t k = teams ? job->ranks->all.rank % teams : pieces; k < pieces && job->error.status == WP_OK;
         k += teams) {
        wp_scope local = wp_scope_open(&job->error);
        wp_piece piece = {k / parts, 0, .shown = true};
        piece.survey = first ? stored_parcel(&local, s, &piece) : NULL;
        piece.part = first + k % parts;
        piece.team = team.size > 1 ? &team : NULL;
        piece.pieces_left = (pieces - k + teams - 1) / teams;
        if (is_survey(s, &piece))
            piece.pieces_left += (wp_piece_count(s) - pieces + job->ranks->all.size - 1) / job->ranks->all.size;
        obtain(&local, s, &piece, true);
        wp_scope_close(&local);
    }
    return wp_job_agree(job);
}

/* What the pieces noted comes back with their parcels, in their order. */
static bool work_with_ranks(const wp_solving *s) {
    wp_job *job = s->job;
    json_t *notes = json_copy(job->setup.notes), *geometry = json_copy(job->setup.geometry);
    const bool worked = work(s, 0, 1) && (!s->tiled || work(s, 1, wp_tile_count(&s->tiling)));
    json_array_clear(job->setup.notes);
    json_array_extend(job->setup.notes, notes);
    json_object_clear(job->setup.geometry);
    json_object_update(job->setup.geometry, geometry);
    json_decref(notes);
    json_decref(geometry);
    if (worked &&
        job->ranks->all.greatest(&job->ranks->all, wp_monitor_asked(&job->monitor) && job->monitor.stop != WP_OK))
        job->monitor.stop = WP_INTERRUPTED;
    return worked;
}

/* Results with holes never replace finished ones, and nor do those of a run that the user has stopped. */
static bool end_early(const wp_solving *s, wp_harvest harvest) {
    wp_job *job = s->job;
    const bool interrupted = job->monitor.stop == WP_INTERRUPTED;
    const bool worse = s->checkpoint->replaces_finished && (interrupted || harvest == WP_GOT_SOME);
    const char *remedy = s->checkpoint->saves ? "; --resume carries on" : interrupted ? "" : "; give more";
    job->unfinished = true;
    job->advice = wp_format(&job->run_scope, "%s before it had finished%s",
                            interrupted ? "it was interrupted" : "its --time ran out", remedy);
    if (harvest != WP_GOT_NOTHING && !worse && (job->outputs.folder || !interrupted))
        return true;
    if (interrupted)
        wp_error_record(&job->error, WP_INTERRUPTED, "interrupted%s%s",
                        worse ? ", with the earlier results left as they were" : "",
                        wp_checkpoint_readable(s->checkpoint) ? remedy : "");
    else
        wp_refuse(&job->error, "--time ran out before there was %s; give more, or use a quicker --method",
                  worse ? "enough to replace the earlier results" : "any result");
    return false;
}

bool wp_run_pieces(wp_solving *s) {
    wp_job *job = s->job;
    job->monitor.parts = wp_piece_count(s);
    if (job->ranks && !work_with_ranks(s))
        return false;
    if (!wp_job_leads(job))
        return true;
    wp_collector *collector = wp_collector_new(s);
    if (!collector || !gather(s, collector))
        return false;
    job->monitor.patient = true;
    job->outputs.durable =
        wp_checkpoint_readable(s->checkpoint) && wp_seconds() > job->monitor.started + 10 * WORTH_A_SYNC;
    const wp_harvest harvest = wp_collector_harvest(collector);
    if (harvest != WP_GOT_ALL && job->monitor.stop == WP_OK && !isfinite(s->deadline))
        return wp_fail(&job->error, "another rank's results could not be read from %s; try --resume",
                       s->checkpoint->folder);
    return (harvest == WP_GOT_ALL || end_early(s, harvest)) && wp_collector_finish(collector);
}
