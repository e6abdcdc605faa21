/* One piece of a job: build its problem, settle it, run the method, and pack what comes out. */
#include "choose/settle.h"
#include "problem/data_spread.h"
#include "run/checkpoint/keeper.h"
#include "run/pieces/solving.h"
#include "run/results/chains.h"
#include "run/results/coefficients.h"
#include "run/results/documents.h"
#include "run/results/regions.h"
#include "run/results/summary.h"
#include "run/tiles/survey.h"

enum { LANES_PER_PIECE = 256 };

typedef struct {
    const wp_solving *s;
    const wp_piece *piece;
    wp_settings settings;
    wp_assumptions assumptions;
    wp_shared shared;
    wp_window window;
    wp_request request;
    wp_piece_keeper keeper;
    wp_problem *problem;
    wp_regions regions;
    wp_solution solution;
    bool blank, cut_short;
} attempt;

static bool frame_tile(wp_scope *scope, attempt *a) {
    const wp_solving *s = a->s;
    if (a->piece->part == 0) {
        a->shared.numbers = wp_json_own(scope, json_object());
        return a->shared.numbers && wp_survey_choose(s, a->piece->plane, &a->window);
    }
    const wp_box box = wp_tile_box(&s->tiling, a->piece->part - 1, (size_t[WP_TILED_RANK]){0});
    a->window = wp_window_of(&box);
    a->shared = (wp_shared){json_object_get(a->piece->survey->header, "shared"), true};
    a->keeper.held = wp_json_own(scope, wp_held_values(a->piece->survey));
    return a->keeper.held && wp_hold_settings(scope, s->method, a->keeper.held, &a->settings, &a->assumptions);
}

static bool pose(wp_scope *scope, attempt *a) {
    const wp_solving *s = a->s;
    wp_model model;
    if ((s->tiled && !frame_tile(scope, a)) ||
        !wp_plane_model(scope, &s->planes, a->piece->plane, s->tiled ? &a->window : NULL, &model))
        return false;
    model.shared = s->tiled ? &a->shared : NULL;
    model.unpreconditioned = wp_method_only_multiplies(s->method);
    a->blank = wp_model_is_blank(&model);
    if (!(a->problem = wp_problem_new(scope, a->request.stream, &model, &a->assumptions)))
        return false;
    const char *obstacle = wp_method_obstacle(s->method, a->problem);
    if (obstacle)
        return wp_refuse(scope->error, "--method %s does not apply: %s; use %s", s->method->name, obstacle,
                         wp_method_names(scope, a->problem));
    float *labels;
    const wp_problem *shown = wp_problem_shown(scope, a->problem);
    return shown && wp_companion_read(scope, &s->labels, a->piece->plane, NULL, &labels) &&
           wp_regions_init(scope, a->request.stream, shown, labels, &a->regions);
}

/* Settling a nonlinear problem also moves its operator, which is not saved. */
static bool settle(wp_scope *scope, attempt *a) {
    wp_piece_keeper *keeper = &a->keeper;
    const bool keeps = !wp_problem_nonlinear(a->problem);
    bool restored = false;
    /* Where `auto` lets the noise grow, sigma is only its floor, and a pilot held there would take noise for signal. */
    if (keeper->held && (!a->assumptions.auto_noise || !a->s->method->needs_priors || a->blank))
        wp_hold_parameters(keeper->held, !a->assumptions.auto_prior, a->problem);
    keeper->posed = *a->problem;
    if (!a->s->method->needs_priors || (keeps && !wp_keeper_restore_problem(scope, keeper, a->problem, &restored)) ||
        restored)
        return wp_scope_ok(scope);
    if (!wp_settle(scope, a->problem, &a->assumptions, &a->request) ||
        !wp_monitor_check(a->request.stream->monitor, scope->error))
        return false;
    if (keeper->held)
        wp_hold_parameters(keeper->held, true, a->problem);
    keeper->settled = keeps ? a->problem : NULL;
    return true;
}

/* A team goes on only if all its members can, and from then on stops only where they meet. */
static bool team_is_ready(wp_error *error, attempt *a) {
    enum { READY, SPOILT, STOPPED };
    const wp_team *team = a->piece->team;
    const int state = team->greatest(team, a->keeper.spoilt ? SPOILT : error->status == WP_OK ? READY : STOPPED);
    if (state == STOPPED && a->keeper.spoilt)
        *error = (wp_error){0};
    a->keeper.spoilt = state == SPOILT;
    if (state != READY)
        wp_error_record(error, WP_INTERRUPTED, "interrupted");
    a->request.stream->monitor->patient = true;
    return state == READY;
}

static bool attach_spool(wp_scope *scope, attempt *a, const wp_problem *shown) {
    wp_checkpoint *checkpoint = a->s->checkpoint;
    if (checkpoint->saves && !wp_checkpoint_begin(scope->error, checkpoint))
        return false;
    const char *path = checkpoint->saves ? wp_checkpoint_path(scope, checkpoint, a->keeper.piece, WP_FILE_DRAWS) : NULL;
    a->keeper.spool = wp_spool_attach(scope, path, a->s->job->outputs.folder, shown, &a->request);
    return a->keeper.spool != NULL;
}

/* A method that was stopped with nothing to show leaves the rough estimate from which it started. */
static bool fall_back(wp_scope *scope, attempt *a) {
    const wp_problem *problem = a->problem;
    if (scope->error->status != WP_INTERRUPTED || !a->request.wraps_up || !problem->start)
        return false;
    *scope->error = (wp_error){0};
    if (!wp_solution_init(scope, &a->solution, problem))
        return false;
    wp_solution_add(&a->solution, (wp_field){"estimate", problem->start, false, problem->unit});
    a->solution.approximation = "the method had no result yet, so this is the rough estimate from which it started";
    return true;
}

static bool run_method(wp_scope *scope, attempt *a, const wp_problem *shown) {
    const wp_solving *s = a->s;
    wp_monitor *monitor = &s->job->monitor;
    a->request.regions = a->regions.sums;
    a->request.keeper = s->checkpoint->saves || a->keeper.reads ? &a->keeper.keeper : NULL;
    a->request.team = a->piece->team;
    a->request.wraps_up = s->job->outputs.folder || isfinite(s->deadline);
    if ((wp_setting_given(&a->settings, "save-draws") && !attach_spool(scope, a, shown)) ||
        !wp_solution_init(scope, &a->solution, a->problem))
        return false;
    if (a->piece->pieces_left > 1)
        monitor->deadline = wp_seconds() + (s->deadline - wp_seconds()) / (double)a->piece->pieces_left;
    const bool solved = s->method->solve(scope, a->problem, &a->request, &a->solution);
    a->cut_short = monitor->stop != WP_OK || monitor->late;
    monitor->patient = a->request.wraps_up;
    if (a->cut_short && monitor->stop != WP_FAILED && (!monitor->late || monitor->deadline == s->deadline))
        wp_keeper_save_problem(&a->keeper);
    return (solved || fall_back(scope, a)) && wp_monitor_check(monitor, scope->error);
}

/* A job of one piece whose results stay in memory has them made in their place. NULL for any other. */
static float *final_place(const wp_solving *s, const wp_field *field, const wp_region *part) {
    wp_job *job = s->job;
    const wp_shape *shape = field->on_rows ? &job->setup.data.shape : &job->setup.result.shape;
    return !job->outputs.folder && wp_piece_count(s) == 1 && wp_shape_size(shape) == wp_shape_size(&part->shape)
               ? wp_outputs_room(&job->outputs, field->name, shape)
               : NULL;
}

static bool pack_fields(wp_scope *scope, const attempt *a, const wp_problem *shown, wp_parcel *parcel) {
    const wp_solution *solution = &a->solution;
    for (const wp_field *field = solution->fields; field < solution->fields + solution->field_count; field++) {
        const wp_region *part = wp_field_part(shown, field);
        const float *values = wp_field_values(scope, a->request.stream, shown, field, final_place(a->s, field, part));
        if (!wp_parcel_add(parcel, (wp_array){field->name, field->on_rows ? WP_ON_DATA : WP_ON_RESULT, part->shape,
                                              .values = values}))
            return false;
    }
    return !a->keeper.spool || a->cut_short || wp_spool_pack(scope->error, a->keeper.spool, &solution->traces, parcel);
}

static json_t *traced_pixels(const attempt *a) {
    const wp_traces *traces = &a->solution.traces;
    json_t *pixels = json_array();
    for (const size_t *index = traces->pixel_index; index < traces->pixel_index + traces->pixels; index++)
        json_array_append_new(
            pixels,
            json_integer(a->s->tiled ? wp_window_place(&a->window, a->s->tiling.length, *index) : (json_int_t)*index));
    return pixels;
}

static bool pack(wp_scope *scope, attempt *a, const wp_problem *shown, wp_parcel *parcel) {
    wp_job *job = a->s->job;
    wp_solution *solution = &a->solution;
    const bool survey = a->s->tiled && a->piece->part == 0, tile = a->s->tiled && !survey;
    if (!wp_coefficients_pack(scope, &job->stream, a->problem, solution, parcel) ||
        !wp_conclude(scope, &job->setup, shown, &a->request, solution) ||
        (!survey && !pack_fields(scope, a, shown, parcel)))
        return false;
    if (a->cut_short) {
        solution->converged = false;
        solution->advice = "it was stopped before it had finished";
    }
    json_t *description = wp_describe_solution(shown, solution);
    if (json_object_set_new(parcel->header, "description", description) != 0)
        return wp_fail(scope->error, "out of memory");
    json_object_set_new(parcel->header, "finished", json_boolean(!a->cut_short));
    if (survey)
        json_object_set(parcel->header, "shared", a->shared.numbers);
    const bool traced = !tile && a->piece->plane < WP_TRACED_PLANES;
    if (traced && solution->traces.length)
        json_object_set_new(parcel->header, "pixels", traced_pixels(a));
    return wp_regions_describe(scope, &job->stream, shown, &a->regions, solution, description) &&
           (tile || wp_pack_traces(scope, shown, solution, traced, parcel)) &&
           wp_documents_pack(scope, job, shown, solution, a->piece->shown && !survey, parcel);
}

static bool solve(wp_scope *scope, attempt *a, wp_parcel *parcel) {
    const wp_team *team = a->piece->team;
    const bool ready = pose(scope, a) && settle(scope, a);
    if (team ? !team_is_ready(scope->error, a) : !ready)
        return false;
    const wp_problem *shown = wp_problem_shown(scope, a->problem);
    const bool solved = shown && run_method(scope, a, shown);
    if (team && scope->error->status == WP_FAILED && !a->keeper.spoilt)
        a->s->job->ranks->abandon(scope->error->message);
    return solved && (!team || team->rank == 0) && pack(scope, a, shown, parcel);
}

/* A blank piece (all one value, or all masked) has nothing to learn from, but must not cost a job its other pieces. */
static bool handle_refusal(wp_error *error, const attempt *a, wp_parcel *parcel) {
    const wp_error cause = *error;
    if (cause.status != WP_BAD_INPUT || wp_piece_count(a->s) == 1)
        return false;
    *error = (wp_error){0};
    if (a->blank && !wp_setting_given(&a->settings, "save-draws")) {
        json_object_set_new(parcel->header, "description", json_pack("{so}", "skipped", wp_json_string(cause.message)));
        json_object_set_new(parcel->header, "finished", json_true());
        parcel->count = 0;
        return !a->piece->team || a->piece->team->rank == 0;
    }
    return a->s->planes.count > 1 ? wp_refuse(error, "in plane %zu, %s", a->piece->plane, cause.message)
                                  : wp_refuse(error, "%s", cause.message);
}

static attempt *new_attempt(wp_scope *scope, const wp_solving *s, const wp_piece *piece, bool reads) {
    attempt *a = wp_allocate_unset(scope, 1, sizeof *a);
    if (!a)
        return NULL;
    wp_job *job = s->job;
    const size_t index = wp_piece_index(s, piece);
    const wp_random random = {(uint64_t)wp_setting_number(&job->settings, "seed"), (uint32_t)(index * LANES_PER_PIECE),
                              0};
    *a = (attempt){s, piece, job->settings, s->assumptions, .request = {&a->settings, &job->stream, .random = random}};
    a->keeper = (wp_piece_keeper){.checkpoint = s->checkpoint,
                                  .piece = index,
                                  .pieces = wp_piece_count(s),
                                  .team = piece->team,
                                  .reads = reads && wp_checkpoint_inherits(s->checkpoint),
                                  .writes = s->checkpoint->saves && (!piece->team || piece->team->rank == 0),
                                  .last_deadline = s->deadline};
    wp_keeper_start(&a->keeper);
    return a;
}

/* What the piece has added to the job's notes and geometry goes with its parcel. */
static void add_context(const attempt *a, size_t notes_before, size_t geometry_before, wp_parcel *parcel) {
    const wp_setup *setup = &a->s->job->setup;
    json_t *notes = json_array_size(setup->notes) > notes_before ? json_array() : NULL;
    for (size_t i = notes_before; i < json_array_size(setup->notes); i++)
        json_array_append(notes, json_array_get(setup->notes, i));
    if (notes)
        json_object_set_new(parcel->header, "notes", notes);
    if (json_object_size(setup->geometry) > geometry_before)
        json_object_set(parcel->header, "geometry", setup->geometry);
    if (a->keeper.held)
        json_object_set(parcel->header, "held", a->keeper.held);
}

static void close_scope(void *scope) {
    wp_scope_close(scope);
}

wp_parcel *wp_solve_piece(wp_scope *scope, const wp_solving *s, const wp_piece *piece) {
    wp_job *job = s->job;
    const size_t notes = json_array_size(job->setup.notes), geometry = json_object_size(job->setup.geometry);
    wp_scope *own = wp_duplicate(scope, &(wp_scope){.error = scope->error}, sizeof *own);
    for (bool reads = true; own && (!reads || wp_defer(scope, close_scope, own)); reads = false) {
        attempt *a = new_attempt(own, s, piece, reads);
        wp_parcel *parcel = a ? wp_parcel_new(own) : NULL;
        const bool solved = parcel && (solve(own, a, parcel) || handle_refusal(scope->error, a, parcel));
        job->monitor.patient = false;
        job->monitor.late = false;
        job->monitor.deadline = s->deadline;
        if (solved)
            add_context(a, notes, geometry, parcel);
        const bool again = parcel && a->keeper.spoilt && reads;
        if (again || scope->error->status == WP_INTERRUPTED)
            *scope->error = (wp_error){0};
        if (!again)
            return solved ? parcel : NULL;
        wp_scope_close(own);
        wp_monitor_notice(&job->monitor, "the saved chains don't fit this run, so they start again");
    }
    return NULL;
}
