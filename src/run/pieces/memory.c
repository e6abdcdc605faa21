/* Predicts a job's memory from its shapes, before anything large is allocated, and picks tiles that fit. */
#include "backend/tasks.h"
#include "law/hidden.h"
#include "optimise/methods.h"
#include "run/budget.h"
#include "run/pieces/solving.h"
#include "run/results/documents.h"
#include "sample/sampler.h"

enum { RANK = WP_TILED_RANK, SMALL_PLANE = 1 << 16 };

/* The program and its libraries; and at most what the report takes, and a thread's batch of parcels. */
static const double PROGRAM = 32e6, REPORT = 64e6, BATCH = 24e6;

/* Larger tiles would save little of their overlap, and a larger survey would change nothing that shows. */
static const double LARGEST_TILE[] = {0, 0x1p22, 0x1p22, 0x1p25}, LARGEST_SURVEY[] = {0, 0x1p18, 0x1p19, 0x1p22};

/* In arrays of float32. They are upper bounds, which tests/long/test_tiles.py holds against the measured peaks. */
typedef struct {
    double unknowns, rows;
} arrays;

/* The most rows that the priors have per unknown. */
static double prior_parts(const wp_solving *s, int rank) {
    const wp_assumptions *assumptions = &s->assumptions;
    double parts = 0;
    for (size_t j = 0; j < assumptions->prior_count; j++) {
        const wp_filter_mix *mix = &assumptions->priors[j].transform.mix;
        parts += (mix->identity != 0) + (mix->laplacian != 0) + (mix->hessian != 0) * rank * (rank + 1) / 2.0;
        for (int axis = 0; axis < rank; axis++)
            parts += mix->first[axis] != 0;
    }
    return parts;
}

/* Whether anything is chosen or fitted by chains before the method runs. */
static bool has_pilot(const wp_solving *s) {
    const wp_assumptions *a = &s->assumptions;
    bool fits = a->prior_count > 1 || wp_law_key_count(a->noise.law) > 1;
    for (size_t key = 0; key < WP_LAW_KEYS; key++)
        fits |= a->priors[0].learn[key];
    return s->method->needs_priors && (a->auto_noise || a->auto_prior || fits);
}

static bool is_light(const wp_method *method) {
    return wp_method_only_multiplies(method) || method == &wp_inverse_method;
}

static arrays count_arrays(const wp_solving *s, int rank) {
    const double parts = prior_parts(s, rank), chains = wp_setting_number(&s->job->settings, "chains");
    const wp_hidden_law *hidden = s->assumptions.priors[0].law->hidden;
    const double labels = hidden ? (8 + (double)wp_label_count(hidden)) * parts + 8 : 0;
    const arrays own =
        s->method == &wp_sample_method
            ? (arrays){18 + (double)s->assumptions.prior_count + chains * (42 + 2 * parts + labels), 6 + 3 * chains}
        : is_light(s->method) ? (arrays){13, 6}
                              : (arrays){28 + 6 * parts, 8};
    const arrays pilot = has_pilot(s) ? (arrays){80 + 5 * parts, 14} : own;
    return (arrays){fmax(own.unknowns, pilot.unknowns), fmax(own.rows, pilot.rows)};
}

/* A blur's grid is wider than its frame. The other instruments' results are taken as padded by a tenth a side. */
static double grid_size(const wp_solving *s, const size_t side[RANK]) {
    const bool padded = wp_setting_is(&s->job->settings, "boundary", "unknown");
    double size = 1;
    for (int axis = 0; axis < RANK; axis++) {
        const size_t least = side[axis] + s->reach.support[axis] + 1 + (side[0] * side[1] == 1 ? side[axis] / 16 : 0);
        size *= !padded || side[axis] == 1 || least > 1 << 30 ? (double)side[axis]
                : s->reach.support[axis] ? (double)s->job->stream.backend->fft->good_size(least, axis == RANK - 1)
                                         : 1.1 * (double)side[axis];
    }
    return size;
}

/* Small problems have several solves going at once: the draws of vb and laplace, and the rivals of `auto`. */
static double side_by_side(const wp_solving *s, double grid) {
    const bool draws = wp_method_draws(s->method) && s->method != &wp_sample_method;
    const double each = s->method->needs_priors && s->assumptions.auto_prior ? 25 : draws ? 9 : 0;
    return each * (double)(wp_solves_at_once(&s->job->stream, (size_t)fmin(grid, 0x1p40)) - 1);
}

static double piece_bytes(const wp_solving *s, const size_t side[RANK]) {
    const wp_setup *setup = &s->job->setup;
    const wp_shape data = wp_shape_of_axes(&setup->data.shape, setup->data_axes);
    const arrays count = count_arrays(s, wp_min_size((size_t)__builtin_popcount(setup->result_axes), RANK));
    const double grid = grid_size(s, side), rows = s->reach.support[0] ? grid : 1.2 * (double)wp_shape_size(&data);
    const bool patterned =
        wp_settings_declares(setup->settings, "patterns") && wp_setting_given(setup->settings, "patterns");
    const double patterns = patterned ? 3 * (double)data.n[0] : 0;
    /* A GPU holds the arrays itself, and refuses what it can't. */
    return wp_setting_is(&s->job->settings, "device", "cuda")
               ? 4 * (12 * grid + 6 * rows)
               : 4 * ((count.unknowns + patterns + side_by_side(s, grid)) * grid + count.rows * rows);
}

/* Besides the piece in hand: results that stay in memory, and the fades that wait for the next row of tiles. */
static double other_bytes(const wp_solving *s, const wp_tiling *t) {
    const wp_job *job = s->job;
    const char *format = wp_setting_text(&job->settings, "format");
    const bool held = !job->outputs.folder || (format && (strcmp(format, "png") == 0 || strcmp(format, "csv") == 0));
    const bool spread = wp_method_draws(s->method);
    double values = held ? (double)wp_shape_size(&job->setup.result.shape) : 0, fades = 0;
    for (int axis = 0; axis < RANK && wp_tile_count(t) > 1; axis++)
        fades = fmax(fades, 2.0 * (double)(t->fade[axis] * wp_volume(t->length)) / (double)t->length[axis] /
                                (axis == 2 ? (double)t->count[1] : 1));
    const double shown =
        (double)wp_shape_size(&job->setup.data.shape) + (double)wp_shape_size(&job->setup.result.shape);
    return PROGRAM + (wp_documents_report(job) ? fmin(REPORT, 24 * shown) : 0) +
           4 * ((spread ? 5 : 2) * values + 7 * fades);
}

static double predict(const wp_solving *s, const wp_tiling *tiling) {
    const double survey = wp_tile_count(tiling) > 1 ? piece_bytes(s, tiling->survey) : 0;
    return other_bytes(s, tiling) + s->job->setup.model_bytes + fmax(piece_bytes(s, tiling->side), survey);
}

/* Sides come from a coarse ladder, so that a little more or less free memory seldom changes the tiles. */
static size_t next_rung_down(size_t side) {
    const size_t step = wp_max_size(((size_t)1 << (63 - __builtin_clzll(side - 1))) / 4, 1);
    return (side - 1) / step * step;
}

static int rank_of(const wp_tiling *t) {
    return (t->length[0] > 1) + (t->length[1] > 1) + 1;
}

/* At least as large as a tile is where that is small. */
static void size_survey(const wp_solving *s, double limit, wp_tiling *t) {
    size_t most = wp_max_size(t->length[0], wp_max_size(t->length[1], t->length[2]));
    for (;; most = next_rung_down(most)) {
        bool larger = false, roomy = true;
        for (int axis = 0; axis < RANK; axis++) {
            t->survey[axis] = wp_min_size(t->length[axis], most);
            larger |= t->survey[axis] > t->side[axis];
            roomy &= t->survey[axis] == t->length[axis] || most > 12 * s->reach.radius[axis];
        }
        const bool too_large = (double)wp_volume(t->survey) > LARGEST_SURVEY[rank_of(t)] && roomy;
        if (!too_large && !(larger && predict(s, t) > limit))
            return;
    }
}

static bool refuse_size(const wp_solving *s, double bytes, double limit, const char *remedy) {
    const wp_setup *setup = &s->job->setup;
    const wp_shape plane = wp_shape_of_axes(&setup->result.shape, setup->result_axes);
    const bool given = wp_setting_given(setup->settings, "memory");
    return remedy && wp_refuse(&s->job->error, "a result of shape %s needs about %.3g GB of memory, and %s %.3g; %s",
                               wp_shape_text(&plane).text, bytes / 1e9, given ? "--memory allows" : "what is free is",
                               limit / 1e9, remedy);
}

static bool cut_to_fit(wp_solving *s, const size_t length[RANK], double limit) {
    wp_job *job = s->job;
    const size_t given = (size_t)wp_setting_number(&job->settings, "tile");
    const size_t longest = wp_max_size(length[0], wp_max_size(length[1], length[2]));
    double least = predict(s, &s->tiling);
    for (size_t most = given ? given : next_rung_down(wp_max_size(longest, 2));
         wp_tiling_cut(length, &s->reach, most, &s->tiling) && most > 1; most = next_rung_down(most)) {
        size_survey(s, limit, &s->tiling);
        least = predict(s, &s->tiling);
        if (least <= limit && (given || (double)wp_volume(s->tiling.side) <= LARGEST_TILE[rank_of(&s->tiling)]))
            return true;
        if (given)
            return refuse_size(s, least, limit, "give a smaller --tile, or leave it out");
    }
    return given ? wp_refuse(&job->error, "--tile %zu is too small for this blur; give a larger one, or leave it out",
                             given)
                 : refuse_size(s, least, limit,
                               "tiles that fit would be too small for the blur, so raise --memory or crop the data");
}

static bool choose_tiling(wp_solving *s, const size_t length[RANK], double limit) {
    wp_job *job = s->job;
    const size_t given = (size_t)wp_setting_number(&job->settings, "tile");
    const double whole = predict(s, &s->tiling);
    const bool asked = given && given < wp_max_size(length[0], wp_max_size(length[1], length[2]));
    if (whole <= limit && !asked)
        return true;
    const char *obstacle = wp_tiling_obstacle(&job->run_scope, s);
    if (obstacle && asked)
        return wp_refuse(&job->error, "%s; leave out --tile", obstacle);
    if (obstacle)
        return refuse_size(s, whole, limit,
                           wp_format(&job->run_scope, "%s, so crop the data or raise --memory", obstacle));
    return cut_to_fit(s, length, limit);
}

/* The plan is that of one process, so that the number of ranks changes no result. */
static bool check_ranks(const wp_solving *s, double bytes, double limit) {
    const wp_ranks *ranks = s->job->ranks;
    const double busy =
        ranks ? fmin((double)ranks->on_node, (double)wp_piece_count(s) * wp_setting_number(&s->job->settings, "chains"))
              : 1;
    return wp_setting_given(&s->job->settings, "memory") || busy * bytes <= limit ||
           wp_refuse(&s->job->error,
                     "%.0f ranks on one machine need about %.3g GB of memory each, and %.3g is free in all; "
                     "start fewer there, or give each its share with --memory",
                     busy, bytes / 1e9, limit / 1e9);
}

/* Each has a plane in hand, and a batch of parcels. Only the plain instruments are known to bear several at once. */
static size_t size_crew(const wp_solving *s, double limit, double *bytes) {
    const wp_job *job = s->job;
    const wp_instrument *instrument = job->runner.instrument;
    const wp_shape data = wp_shape_of_axes(&job->setup.data.shape, job->setup.data_axes);
    if (job->ranks || s->tiled || s->labels.source || (instrument != &wp_deconv && instrument != &wp_linear) ||
        wp_max_size(wp_volume(s->tiling.length), wp_shape_size(&data)) > SMALL_PLANE ||
        wp_setting_given(&job->settings, "save-draws") || !wp_setting_is(&job->settings, "device", "cpu"))
        return 1;
    const double each = piece_bytes(s, s->tiling.side) + BATCH;
    const double wanted = fmin(job->stream.threads, (double)s->planes.count);
    const double crew = fmin(wanted, floor((limit - *bytes) / each));
    *bytes += crew > 1 ? crew * each : 0;
    return crew > 1 ? (size_t)crew : 1;
}

/* Asking the system what is free can take longer than such a job does. */
static bool is_slight(const wp_solving *s) {
    return !s->job->ranks && s->planes.count == 1 && predict(s, &s->tiling) < 1.5 * PROGRAM;
}

bool wp_plan_memory(wp_solving *s, double *bytes) {
    wp_job *job = s->job;
    const wp_shape plane = wp_shape_of_axes(&job->setup.result.shape, job->setup.result_axes);
    size_t length[RANK];
    wp_sides_of(&plane, length);
    double limit = NAN;
    if (!wp_setting_bytes(&job->error, &job->settings, "memory", &limit) ||
        (job->runner.instrument == &wp_deconv && !wp_deconv_reach(&job->setup, &s->reach)))
        return false;
    /* Files that can't be read in parts are in memory already. */
    const double taken = floor(fmax(wp_resident_memory() - job->resident_at_start, 0) / PROGRAM) * PROGRAM;
    wp_tiling_cut(length, &s->reach, SIZE_MAX, &s->tiling);
    limit = !isnan(limit) ? limit - taken : is_slight(s) ? INFINITY : wp_free_memory();
    const json_t *planned = json_object_get(s->checkpoint->record, "tiles");
    if (planned && !wp_tiling_parse(planned, length, &s->tiling))
        return wp_refuse(&job->error, "the checkpoint's tiles don't fit these data; start afresh with --overwrite");
    if (!wp_checkpoint_readable(s->checkpoint) && !choose_tiling(s, length, limit))
        return false;
    s->tiled = wp_tile_count(&s->tiling) > 1;
    *bytes = predict(s, &s->tiling);
    if (*bytes > limit)
        return refuse_size(s, *bytes, limit,
                           "a resumed run keeps its tiles, so raise --memory or start afresh with --overwrite");
    if (s->tiled) {
        json_object_set_new(s->checkpoint->record, "tiles", wp_tiling_describe(&s->tiling));
        wp_note(&job->setup, "each plane is solved in %zu overlapping tiles", wp_tile_count(&s->tiling));
    }
    s->crew = size_crew(s, limit, bytes);
    wp_json_count(job->summary, "predicted_bytes", (size_t)(*bytes + taken));
    return !wp_job_leads(job) || check_ranks(s, *bytes, limit);
}
