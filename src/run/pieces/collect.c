#include "run/pieces/collect.h"

#include "run/results/documents.h"
#include "run/results/draws.h"
#include "run/results/regions.h"
#include "run/tiles/overview.h"
#include "run/tiles/stitch.h"

/* One of the job's arrays. */
typedef struct {
    wp_collector *collector;
    const char *name;
    wp_array_role role;
    wp_layout layout;
    wp_axes axes;
    size_t next; /* of its tiles, counted through all the planes */
    wp_stitcher stitcher;
} column;

struct wp_collector {
    const wp_solving *s;
    wp_documents *documents;
    wp_overview *overview; /* if tiled planes are shown */
    column columns[WP_MAX_ARRAYS];
    size_t column_count;
    json_t *descriptions, *first_solved;
    const char *first_refusal;
    bool missing, rough;
};

static size_t tiles_per_plane(const wp_solving *s) {
    return s->tiled ? wp_tile_count(&s->tiling) : 1;
}

static void clear_columns(void *resource) {
    wp_collector *c = resource;
    for (size_t i = 0; i < c->column_count; i++)
        wp_stitcher_clear(&c->columns[i].stitcher);
}

wp_collector *wp_collector_new(const wp_solving *s) {
    wp_job *job = s->job;
    wp_collector *c = WP_NEW(&job->run_scope, wp_collector, 1);
    if (!c || !wp_defer(&job->run_scope, clear_columns, c))
        return NULL;
    c->s = s;
    c->descriptions = wp_json_own(&job->run_scope, json_array());
    if (s->tiled && wp_documents_report(job))
        c->overview = wp_overview_new(&job->setup);
    c->documents = wp_documents_open(job, c->overview ? wp_overview_setup(c->overview) : &job->setup, s->planes.count);
    return wp_scope_ok(&job->run_scope) ? c : NULL;
}

bool wp_collector_shows(const wp_collector *collector, size_t plane) {
    return wp_documents_show(collector->documents, plane);
}

static wp_region next_place(const column *col) {
    return wp_plane_region(&col->layout.shape, col->axes, col->next / tiles_per_plane(col->collector->s));
}

static bool write_box(void *context, const wp_box *box, const float *values) {
    const column *col = context;
    const wp_collector *c = col->collector;
    const wp_region place = next_place(col), region = wp_box_region(&place, col->axes, box);
    const bool present = col->next / tiles_per_plane(c->s) + 1 == json_array_size(c->descriptions);
    return (!c->overview || !present || wp_overview_add(c->overview, col->name, col->role, box, values)) &&
           (col->role == WP_SHOWN ||
            wp_outputs_write(&c->s->job->outputs, col->name, NULL, &col->layout, &region, values));
}

/* NULL values are NaN. */
static bool write_next(column *col, const float *values) {
    const wp_solving *s = col->collector->s;
    wp_scope local = wp_scope_open(&s->job->error);
    const wp_region place = next_place(col);
    const size_t n = wp_shape_size(&place.shape);
    float *blank = values || s->tiled ? NULL : WP_NEW(&local, float, n);
    for (size_t i = 0; blank && i < n; i++)
        blank[i] = NAN;
    const bool written = s->tiled
                             ? wp_stitch(local.error, &col->stitcher, col->next % tiles_per_plane(s), values)
                             : wp_scope_ok(&local) && wp_outputs_write(&s->job->outputs, col->name, NULL, &col->layout,
                                                                       &place, blank ? blank : values);
    wp_scope_close(&local);
    col->next++;
    return written;
}

static bool fill_up_to(column *col, size_t tile) {
    /* A plane that the report has passed by needs no filling. */
    if (col->role == WP_SHOWN && col->next % tiles_per_plane(col->collector->s) == 0)
        col->next = wp_max_size(col->next, tile - tile % tiles_per_plane(col->collector->s));
    while (col->next < tile)
        if (!write_next(col, NULL))
            return false;
    return true;
}

/* The axes that tell planes apart come first. */
static bool lay_out_coefficients(wp_setup *setup, const wp_array *array, column *col) {
    wp_layout *layout = &col->layout;
    *layout = (wp_layout){wp_shape_of_axes(&setup->result.shape, ~setup->result_axes), .format = setup->result.format};
    if (layout->shape.rank + array->shape.rank > WP_MAX_RANK)
        return wp_refuse(setup->scope->error, "the %s would have more than %d axes; solve fewer planes at once",
                         array->name, WP_MAX_RANK);
    col->axes = wp_all_axes(&array->shape) << layout->shape.rank;
    for (int axis = 0; axis < array->shape.rank; axis++)
        layout->shape.n[layout->shape.rank++] = array->shape.n[axis];
    return true;
}

static column *column_of(wp_collector *c, const wp_array *array) {
    wp_setup *setup = &c->s->job->setup;
    column *col = c->columns;
    while (col < c->columns + c->column_count && (col->role != array->role || strcmp(col->name, array->name) != 0))
        col++;
    if (col < c->columns + c->column_count)
        return col;
    if (c->column_count == WP_MAX_ARRAYS)
        return NULL;
    const bool on_result = array->role == WP_ON_RESULT;
    c->columns[c->column_count++] = (column){c,
                                             wp_format(setup->scope, "%s", array->name),
                                             array->role,
                                             on_result ? setup->result : setup->data,
                                             on_result ? setup->result_axes : setup->data_axes,
                                             .stitcher = {&c->s->tiling, write_box, col, NULL}};
    return col->name && (array->role != WP_ON_COEFFICIENTS || lay_out_coefficients(setup, array, col)) ? col : NULL;
}

static bool write_arrays(wp_collector *c, size_t tile, const wp_parcel *parcel) {
    const wp_solving *s = c->s;
    wp_setup *setup = &s->job->setup;
    for (const wp_array *array = parcel->arrays; array < parcel->arrays + parcel->count; array++) {
        if (array->role == WP_DRAWS) {
            const wp_region place = wp_plane_region(&setup->result.shape, setup->result_axes, tile);
            if (!wp_draws_deliver(array, &s->job->outputs, &setup->result.shape, &place))
                return false;
        }
        if (array->role == WP_DRAWS || array->role == WP_TRACE || (array->role == WP_SHOWN && !c->overview))
            continue;
        column *col = column_of(c, array);
        if (!col || !fill_up_to(col, tile))
            return false;
        const wp_region place = next_place(col);
        if (wp_shape_size(&array->shape) != (s->tiled ? wp_volume(s->tiling.side) : wp_shape_size(&place.shape)))
            return wp_refuse(&s->job->error,
                             "the saved %s has another shape than this run's; start afresh with --overwrite",
                             array->name);
        if (!write_next(col, array->values))
            return false;
    }
    return true;
}

static void take_context(wp_setup *setup, const wp_parcel *parcel) {
    const json_t *notes = json_object_get(parcel->header, "notes");
    for (size_t i = 0; i < json_array_size(notes); i++)
        wp_note(setup, "%s",
                json_is_string(json_array_get(notes, i)) ? json_string_value(json_array_get(notes, i)) : "");
    json_object_update_missing(setup->geometry, json_object_get(parcel->header, "geometry"));
}

static void take_verdict(wp_collector *c, const wp_piece *piece, const json_t *description) {
    wp_job *job = c->s->job;
    const char *refusal = json_string_value(json_object_get(description, "skipped"));
    const char *advice = json_string_value(json_object_get(description, "advice"));
    if (refusal && piece->part > 0)
        wp_note(&job->setup, "some tiles have no measured data, so their results are NaN");
    if (refusal && piece->part == 0 && !c->first_refusal) {
        c->first_refusal = wp_format(&job->run_scope, "%s", refusal);
        wp_note(&job->setup,
                "plane %zu is blank, so its results are NaN, as are those of any later one that the summary marks as "
                "skipped",
                piece->plane);
    }
    if (!json_is_false(json_object_get(description, "converged")) || job->advice)
        return;
    const char *plane = c->s->planes.count > 1 ? wp_format(&job->run_scope, "in plane %zu, ", piece->plane) : "";
    const char *tile = piece->part ? wp_format(&job->run_scope, "in tile %zu, ", piece->part - 1) : "";
    job->advice = plane && tile ? wp_format(&job->run_scope, "%s%s%s", plane, tile, advice ? advice : "") : NULL;
}

static bool keep_traces(wp_outputs *outputs, const wp_parcel *parcel) {
    for (const wp_array *array = parcel->arrays; array < parcel->arrays + parcel->count; array++) {
        const char *name = array->role == WP_TRACE ? wp_format(outputs->run_scope, "trace/%s", array->name) : NULL;
        float *values = name ? wp_outputs_keep(outputs, name, &array->shape) : NULL;
        if (values)
            memcpy(values, array->values, wp_shape_size(&array->shape) * sizeof *values);
    }
    return wp_scope_ok(outputs->scope);
}

/* The plane's description is its survey's, made no better than its worst tile's. */
static void merge_tile(json_t *plane, json_t *tile) {
    const json_t *ess = json_object_get(tile, "ess"), *rhat = json_object_get(tile, "rhat");
    json_t *fit = json_object_get(tile, "fit");
    if (json_is_number(ess))
        wp_json_number(plane, "ess", fmin(json_number_value(ess), json_number_value(json_object_get(plane, "ess"))));
    if (json_is_number(rhat))
        wp_json_number(plane, "rhat", fmax(json_number_value(rhat), json_number_value(json_object_get(plane, "rhat"))));
    if (json_is_false(json_object_get(tile, "converged")) && json_is_true(json_object_get(plane, "converged"))) {
        json_object_set_new(plane, "converged", json_false());
        json_object_set(plane, "advice", json_object_get(tile, "advice"));
    }
    if (json_array_size(json_object_get(fit, "findings")) &&
        !json_array_size(json_object_get(json_object_get(plane, "fit"), "findings")))
        json_object_set(plane, "fit", fit);
}

static void mark_tiled(const wp_solving *s, json_t *plane) {
    const char *own = json_string_value(json_object_get(plane, "approximate"));
    json_object_set_new(plane, "tiles", wp_tiling_describe(&s->tiling));
    json_object_set_new(
        plane, "approximate",
        json_sprintf("%s%sit was solved in overlapping tiles, with the noise and the prior held where a "
                     "sample of the data puts them",
                     own ? own : "", own ? "; " : ""));
}

static bool is_solved(const wp_parcel *parcel) {
    return parcel && !json_object_get(wp_parcel_description(parcel), "skipped");
}

/* `first` is the plane's parcel, or its survey's. */
static bool end_plane(wp_collector *c, size_t plane, const wp_parcel *first) {
    wp_job *job = c->s->job;
    json_t *description = json_array_get(c->descriptions, plane);
    for (size_t i = 0; i < c->column_count; i++)
        if (!fill_up_to(&c->columns[i], (plane + 1) * tiles_per_plane(c->s)))
            return false;
    if (!is_solved(first) || c->column_count == 0)
        return true;
    if (!c->first_solved && !keep_traces(&job->outputs, first))
        return false;
    c->first_solved = c->first_solved ? c->first_solved : description;
    if (c->s->tiled)
        mark_tiled(c->s, description);
    wp_scope local = wp_scope_open(&job->error);
    const wp_parcel *shown = c->overview ? wp_overview_take(&local, c->overview, first) : first;
    const bool added = shown && wp_documents_add_plane(c->documents, &local, plane, shown, description);
    wp_scope_close(&local);
    return added;
}

bool wp_collect(wp_collector *c, const wp_piece *piece, const wp_parcel *parcel) {
    const wp_solving *s = c->s;
    wp_job *job = s->job;
    json_t *description = parcel ? wp_parcel_description(parcel) : NULL;
    if (piece->part == 0 &&
        json_array_append_new(c->descriptions, parcel ? json_incref(description) : json_object()) != 0)
        return wp_fail(&job->error, "out of memory");
    json_t *plane = json_array_get(c->descriptions, piece->plane);
    if (!wp_parcel_finished(parcel) && !json_object_get(plane, "skipped")) {
        json_object_set_new(plane, "finished", json_false());
        c->rough = true;
        c->missing |= !parcel;
    }
    if (parcel) {
        take_context(&job->setup, parcel);
        take_verdict(c, piece, description);
        if (piece->part > 0)
            merge_tile(plane, description);
        if (!write_arrays(c, piece->plane * tiles_per_plane(s) + piece->part - (piece->part > 0), parcel))
            return false;
    }
    return piece->part + 1 < wp_parts_per_plane(s) || end_plane(c, piece->plane, s->tiled ? piece->survey : parcel);
}

wp_harvest wp_collector_harvest(const wp_collector *c) {
    return !c->rough ? WP_GOT_ALL : !c->first_solved ? WP_GOT_NOTHING : c->missing ? WP_GOT_SOME : WP_GOT_ALL_ROUGHLY;
}

/* The first plane that was solved speaks for the run, except on convergence. */
static void summarise(const wp_collector *c) {
    wp_job *job = c->s->job;
    json_object_set_new(job->summary, "method", json_string(c->s->method->name));
    json_object_update(job->summary, c->first_solved);
    json_object_set_new(job->summary, "finished", json_boolean(!c->rough));
    json_object_set_new(job->summary, "converged", json_boolean(!job->advice));
    if (job->advice)
        json_object_set_new(job->summary, "advice", wp_json_string(job->advice));
    if (c->s->planes.count > 1)
        json_object_set(job->summary, "planes", c->descriptions);
}

bool wp_collector_finish(wp_collector *c) {
    wp_job *job = c->s->job;
    if (!c->first_solved)
        return wp_refuse(&job->error, "%s%s", c->s->planes.count > 1 ? "in every plane, " : "",
                         c->first_refusal ? c->first_refusal : "nothing was measured; check the data and the mask");
    if (c->rough)
        wp_outputs_drop(&job->outputs, "draws");
    summarise(c);
    return (!c->s->labels.source || !job->outputs.folder || wp_regions_write_table(&job->outputs, c->descriptions)) &&
           wp_documents_finish(c->documents);
}
