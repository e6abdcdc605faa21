/* Which moves sample a prior with hidden labels:
 *
 *   - A law that is Gaussian given its labels joins the ordinary moves. Its labels are drawn together with their
 *     values where the columns are cheap, which lets them cross between narrow classes, and else given the values.
 *   - Every other one is sampled site by site.
 *
 * Single sites also help the plain laws that have a barrier or a pole at 0, which trajectories cross poorly. */
#include "sample/moves/moves.h"
#include "sample/labels/labels.h"

static const wp_column_limits NEEDED = {0x1p32, 0x1p29, 0x1p26}, WORTH_HAVING = {0x1p27, 0x1p26, 0x1p24};

/* Labels are trapped if over this many sweeps the chains stay this many times further apart than each has moved. */
enum { TRAPPED_SWEEPS = 20, TRAPPED_RATIO = 4 };

static bool start_sites(wp_scope *scope, wp_chain *chain) {
    wp_labels *l = chain->hidden;
    const wp_model *model = &l->problem.model;
    const wp_labels *first = chain->ensemble->chains[0].hidden;
    wp_sites *sites = &l->sites;
    sites->columns = chain->index ? first->sites.columns
                                  : wp_columns_new(scope, chain->ensemble->request->stream, model->op, &model->grid,
                                                   l->alone ? NEEDED : WORTH_HAVING);
    if (!sites->columns)
        return !l->alone ||
               wp_refuse(scope->error,
                         "%s is sampled one unknown at a time, and a %zux%zu model is past the limit for that; crop "
                         "the data, or use gaussian-mixture:%s or student:%s",
                         l->problem.terms[1].law->name, model->op->rows, model->op->columns,
                         l->problem.terms[1].transform.name, l->problem.terms[1].transform.name);
    sites->room = WP_NEW(scope, wp_stretch, WP_MAX_GROUP * wp_columns_room(sites->columns));
    sites->weights = WP_NEW(scope, float, model->op->rows);
    sites->pull = WP_NEW(scope, float, model->op->rows);
    sites->grams = WP_NEW(scope, wp_memos, 1);
    sites->slopes = WP_NEW(scope, wp_memos, 1);
    return wp_scope_ok(scope);
}

static bool on_unknown(const wp_term *term) {
    const wp_hidden_law *hidden = term->law->hidden;
    return term->filters && term->filters->mix.identity != 0 && !term->offset &&
           !(hidden && hidden->tie == WP_TIE_LINES);
}

/* Until labels are published the prior's term has no weight, and a law that is sampled alone leaves it so. */
static void start_labels(wp_scope *scope, wp_chain *chain) {
    wp_labels *l = chain->hidden;
    wp_term *term = &l->problem.terms[1];
    l->counted = wp_download(scope, &chain->stream, term->precision, l->count);
    l->tallies = WP_NEW(scope, uint32_t, wp_label_count(l->hidden) * l->count);
    l->marked = WP_NEW(scope, uint8_t, l->count);
    l->precision = wp_array_new(scope, &chain->stream, l->count);
    if (l->hidden->class_keys[WP_KEY_MEAN] && !l->alone)
        l->offset = wp_array_new(scope, &chain->stream, l->count);
    chain->gaussian.terms[1].precision = term->precision = l->precision;
    chain->space.problem = &l->problem;
    if (l->hidden->tie == WP_TIE_POTTS)
        wp_potts_init(scope, chain);
}

static bool start(wp_scope *scope, wp_chain *chain) {
    const wp_problem *problem = chain->space.problem;
    const wp_term *term = &problem->terms[1];
    const wp_hidden_law *hidden = term->law->hidden;
    wp_labels *l = chain->hidden = WP_NEW(scope, wp_labels, 1);
    if (!l)
        return false;
    *l = (wp_labels){.hidden = hidden,
                     .problem = *problem,
                     .on_unknown = on_unknown(term),
                     .alone = hidden && !wp_hidden_law_gaussian(hidden),
                     .count = term->op->rows,
                     .widths = {1, 1}};
    l->unknown = WP_NEW(scope, double, problem->size);
    l->values = l->on_unknown ? l->unknown : WP_NEW(scope, double, l->count);
    l->labels = WP_NEW(scope, uint8_t, l->count);
    l->staging = WP_NEW(scope, float, wp_max_size(l->count, 2 * problem->size));
    l->predicted = wp_array_new(scope, &chain->stream, problem->model.op->rows);
    l->change = wp_array_new(scope, &chain->stream, problem->model.op->rows);
    l->spare = wp_array_new(scope, &chain->stream, problem->model.op->rows);
    if (hidden)
        start_labels(scope, chain);
    l->law = wp_labels_law(chain);
    const bool has_sites = l->on_unknown || (hidden && hidden->tie == WP_TIE_LINES && term->filters &&
                                             term->filters->stencil.tap_count <= WP_MOST_CONTOUR_TAPS);
    return wp_scope_ok(scope) && (!has_sites || !wp_term_is_mixture(&problem->terms[0]) || start_sites(scope, chain));
}

static void leave_out(wp_ensemble *ensemble, const wp_move *unwanted) {
    const wp_move **kept = ensemble->moves;
    for (const wp_move *const *move = ensemble->moves; *move; move++)
        if (*move != unwanted)
            *kept++ = *move;
    *kept = NULL;
}

static void put_first(wp_ensemble *ensemble, const wp_move *move) {
    memmove(ensemble->moves + 1, ensemble->moves, (WP_MAX_MOVES - 1) * sizeof(const wp_move *));
    ensemble->moves[0] = move;
}

/* Sites that are all but independent need no trajectories, which these laws make slow. That is only known here, before
 * the other moves start. With no fold the flow would leave the bounds. */
static bool start_plain(wp_scope *scope, wp_chain *chain) {
    wp_ensemble *ensemble = chain->ensemble;
    if (!start(scope, chain))
        return false;
    const wp_columns *columns = ((const wp_labels *)chain->hidden)->sites.columns;
    if (!columns || !wp_columns_apart(columns))
        return true;
    ensemble->tuning.glides = false;
    if (wp_problem_bounded(ensemble->problem))
        leave_out(ensemble, &wp_flow_move);
    return true;
}

static void sweep_sites(wp_chain *chain, void (*sweep)(wp_chain *)) {
    wp_gaussian_draw(&chain->gaussian, chain->x, &chain->random);
    wp_sites_condition(chain);
    sweep(chain);
    wp_labels_store(chain);
}

static void run_plain(wp_chain *chain) {
    wp_labels *l = chain->hidden;
    if (!l->sites.columns || chain->ensemble->phase == WP_APPROACH)
        return;
    l->law = wp_labels_law(chain);
    wp_labels_fetch(chain);
    sweep_sites(chain, wp_sites_sweep);
}

static void run_labelled(wp_chain *chain) {
    wp_labels *l = chain->hidden;
    const wp_phase phase = chain->ensemble->phase;
    /* The approach's solves ignore the bounds, and what follows has to find x as the values say. */
    const bool astray = phase == WP_APPROACH && !l->alone && l->on_unknown;
    if (!l->begun) {
        wp_labels_begin(chain);
        memcpy(l->marked, l->labels, l->count);
    }
    l->begun = true;
    l->law = wp_labels_law(chain);
    if (!l->alone)
        wp_labels_fetch(chain);
    if (astray)
        wp_labels_store(chain);
    if (l->sites.columns && l->on_unknown)
        sweep_sites(chain, wp_sites_sweep);
    else
        wp_labels_draw(chain);
    /* An image has far more pixels near a contour than a signal has. */
    if (l->sites.columns && !l->on_unknown && chain->sweep % (l->count > l->problem.grid_size ? 8 : 1) == 0)
        sweep_sites(chain, wp_contours_rearrange);
    wp_classes_draw(chain);
    if (!astray && wp_classes_carry(chain) && l->on_unknown)
        wp_labels_store(chain);
    wp_classes_order(chain);
    if (!l->alone)
        wp_labels_publish(chain);
    for (size_t i = 0; phase == WP_SAMPLE && i < l->count; i++)
        l->tallies[l->labels[i] * l->count + i]++;
    l->since_mark++;
}

static void mark_labels(wp_ensemble *ensemble, const wp_experience *pooled) {
    (void)pooled;
    for (const wp_chain *chain = ensemble->chains; chain < ensemble->chains + ensemble->options.chains; chain++) {
        wp_labels *l = chain->hidden;
        if (l->since_mark < TRAPPED_SWEEPS)
            continue;
        memcpy(l->marked, l->labels, l->count);
        l->since_mark = 0;
    }
}

/* Without columns a label changes only if its value lies between two classes, and narrow classes leave none there. */
static const char *labels_trapped(const wp_ensemble *ensemble) {
    const size_t chains = ensemble->options.chains;
    size_t apart = 0, moved = 0;
    for (size_t c = 0; c < chains; c++) {
        const wp_labels *l = ensemble->chains[c].hidden, *next = ensemble->chains[(c + 1) % chains].hidden;
        if (l->sites.columns || l->since_mark < TRAPPED_SWEEPS)
            return NULL;
        for (size_t i = 0; i < l->count; i++) {
            apart += l->labels[i] != next->labels[i];
            moved += l->labels[i] != l->marked[i];
        }
    }
    return apart > TRAPPED_RATIO * moved
               ? "the chains settled on different labels, which more draws won't mend; the result averages them, its "
                 "error bars may be too narrow, and more --chains show more of the doubt"
               : NULL;
}

/* The share of the draws in which each value had one of `labels` labels from `label` on. */
static bool add_field(wp_scope *scope, const wp_ensemble *ensemble, const char *name, size_t label, size_t labels,
                      size_t part, wp_solution *solution) {
    const wp_labels *first = ensemble->chains[0].hidden;
    const size_t n = ensemble->problem->grid_size;
    for (size_t i = 0; i < n; i++) {
        double sum = 0;
        for (const wp_chain *chain = ensemble->chains; chain < ensemble->chains + ensemble->options.chains; chain++)
            for (size_t k = label; k < label + labels; k++)
                sum += ((const wp_labels *)chain->hidden)->tallies[k * first->count + part * n + i];
        first->staging[i] = (float)(sum / (double)wp_record_draws(&ensemble->record));
    }
    wp_solution_add(solution,
                    (wp_field){name, wp_upload(scope, ensemble->request->stream, first->staging, n), false, 1});
    return wp_scope_ok(scope);
}

static bool report(wp_scope *scope, wp_ensemble *ensemble, const wp_experience *pooled, wp_solution *solution) {
    (void)pooled;
    const wp_labels *first = ensemble->chains[0].hidden;
    const wp_hidden_law *hidden = first->hidden;
    const size_t parts = ensemble->problem->terms[1].parts;
    json_object_set_new(solution->details, "single_site", json_boolean(first->sites.columns));
    if (!hidden)
        return true;
    if (hidden->sparse)
        add_field(scope, ensemble, "nonzero", 1, hidden->classes, 0, solution);
    for (size_t k = 0; hidden->classes > 1 && k < hidden->classes; k++)
        add_field(scope, ensemble, wp_format(scope, "class%zu", k + 1), hidden->sparse + k, 1, 0, solution);
    for (size_t part = 0; hidden->tie == WP_TIE_LINES && part < parts; part++)
        add_field(scope, ensemble, wp_format(scope, "contour%zu", part + 1), 1, 1, part, solution);
    return wp_scope_ok(scope);
}

static void keep(wp_state *state, wp_chain *chain) {
    wp_labels *l = chain->hidden;
    WP_KEEP(state, l->begun);
    WP_KEEP(state, l->law);
    WP_KEEP(state, l->sums);
    WP_KEEP(state, l->widths);
    WP_KEEP_HOST(state, l->labels, l->count);
    WP_KEEP_HOST(state, l->unknown, l->problem.size);
    if (!l->on_unknown)
        WP_KEEP_HOST(state, l->values, l->count);
    WP_KEEP_HOST(state, l->tallies, wp_label_count(l->hidden) * l->count);
    WP_KEEP(state, l->since_mark);
    WP_KEEP_HOST(state, l->marked, l->count);
    WP_KEEP_ARRAY(state, l->precision, l->count);
    WP_KEEP_ARRAY(state, l->offset, l->count);
    /* As wp_labels_publish leaves them. */
    if (state->restoring && l->begun && !l->alone) {
        wp_quadratic *q = &chain->gaussian.terms[1];
        wp_copy(&chain->stream, l->count, l->precision, q->own_precision);
        q->precision = q->own_precision;
        if (l->offset)
            q->offset = l->problem.terms[1].offset = l->offset;
    }
}

static const wp_move site_move = {.start = start_plain, .run = run_plain, .report = report};
static const wp_move label_move = {.start = start,
                                   .run = run_labelled,
                                   .tune = mark_labels,
                                   .report = report,
                                   .keep = keep,
                                   .trapped = labels_trapped};

static bool wants_sites(const wp_ensemble *ensemble) {
    const wp_problem *problem = ensemble->problem;
    const wp_term *term = &problem->terms[1];
    const bool awkward = !(term->law->traits & (WP_LAW_EVEN | WP_LAW_WEIGHTS | WP_LAW_LOCATIONS));
    return awkward && problem->prior_count == 1 && on_unknown(term) && wp_term_is_mixture(&problem->terms[0]) &&
           ensemble->options.sampler == WP_SAMPLER_AUTO && ensemble->tuning.glides;
}

bool wp_choose_hidden_moves(wp_error *error, wp_ensemble *ensemble) {
    const wp_problem *problem = ensemble->problem;
    const wp_law *law = problem->terms[1].law;
    if (!law->hidden) {
        if (wants_sites(ensemble))
            put_first(ensemble, &site_move);
        return true;
    }
    if (wp_hidden_law_gaussian(law->hidden)) {
        leave_out(ensemble, &wp_start_move);
        put_first(ensemble, &label_move);
        return ensemble->tuning.glides || ensemble->tuning.solve_period ||
               wp_refuse(error, "no move can sample %s with this noise, these bounds and this --sampler; leave one out",
                         law->name);
    }
    if (!wp_term_is_mixture(&problem->terms[0]))
        return wp_refuse(error, "%s can't be sampled with %s noise; use gaussian, camera, student or laplace noise",
                         law->name, problem->terms[0].law->name);
    if (ensemble->options.sampler != WP_SAMPLER_AUTO)
        return wp_refuse(error, "%s is sampled one unknown at a time; leave out --sampler", law->name);
    const wp_move *const moves[] = {&label_move, &wp_parameter_move, &wp_map_move, NULL};
    memcpy(ensemble->moves, moves, sizeof moves);
    ensemble->tuning.glides = false;
    return true;
}
