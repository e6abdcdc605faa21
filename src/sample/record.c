#include "sample/record.h"

#include "backend/each.h"
#include "sample/diagnostics.h"

enum { TRACED_PIXELS = 200, FULL_COUNT = 60000 };

_Static_assert((int)WP_MAX_CHAINS <= (int)WP_MOST_TALLIES, "one summary pools all chains");

/* One pixel from each of equal stretches of the view, so that the sample covers it and follows no lattice. */
static bool pick_pixels(wp_scope *scope, wp_record *record) {
    const wp_model *model = &record->problem->model;
    const wp_stream *stream = record->request->stream;
    const size_t size = wp_shape_size(&model->view.shape), count = wp_min_size(size, TRACED_PIXELS);
    size_t *in_view = WP_NEW(scope, size_t, count);
    if (!in_view)
        return false;
    uint64_t starts[TRACED_PIXELS + 1] = {0};
    uint32_t in_grid[TRACED_PIXELS] = {0};
    float ones[TRACED_PIXELS];
    wp_draws draws = {0};
    for (size_t i = 0; i < count; i++) {
        size_t first = size * i / count, stretch = size * (i + 1) / count - first;
        in_view[i] = first + (size_t)(wp_next_uniform(&draws) * (double)stretch);
        size_t rest = in_view[i], stride = 1;
        for (int axis = model->grid.rank - 1; axis >= 0; axis--) {
            in_grid[i] += (uint32_t)((model->view.start[axis] + rest % model->view.shape.n[axis]) * stride);
            rest /= model->view.shape.n[axis];
            stride *= model->grid.n[axis];
        }
        starts[i + 1] = i + 1;
        ones[i] = 1;
    }
    record->traces.pixels = count;
    record->traces.pixel_index = in_view;
    record->picker = (wp_matrix){count,
                                 record->problem->size,
                                 wp_upload(scope, stream, ones, count),
                                 wp_upload_bytes(scope, stream, starts, sizeof starts),
                                 wp_upload_bytes(scope, stream, in_grid, sizeof in_grid),
                                 .squared = false};
    return wp_scope_ok(scope);
}

static void forget(wp_record *record) {
    const wp_stream *stream = record->request->stream;
    const size_t n = record->problem->size;
    for (size_t c = 0; c < record->traces.chains; c++) {
        wp_tally *tally = &record->tallies[c];
        wp_fill(stream, 2 * n, 0, (float *)tally->sum);
        wp_fill(stream, 2 * n, 0, (float *)tally->squares);
        wp_fill(stream, n, INFINITY, tally->least);
        wp_fill(stream, n, -INFINITY, tally->greatest);
        record->chains[c].draws = 0;
    }
}

static size_t region_count(const wp_record *record) {
    return record->request->regions ? record->request->regions->rows : 0;
}

static bool start(wp_scope *scope, wp_record *record, const wp_problem *problem, const wp_request *request,
                  size_t chains, size_t capacity) {
    const wp_stream *stream = request->stream;
    const wp_backend *backend = stream->backend;
    const size_t n = problem->size;
    *record = (wp_record){problem,
                          request,
                          wp_array_new(scope, stream, n),
                          wp_array_new(scope, stream, n),
                          .traces = {chains, .capacity = wp_round_up(capacity, 2)},
                          scope};
    if (!pick_pixels(scope, record))
        return false;
    wp_traces *traces = &record->traces;
    traces->quantities = problem->parameter_count + traces->pixels + region_count(record);
    traces->values = WP_NEW(scope, float, chains * traces->capacity * traces->quantities);
    for (size_t c = 0; c < chains; c++) {
        record->tallies[c] = (wp_tally){record->centre,
                                        record->spread,
                                        backend->allocate(scope, n, sizeof(double)),
                                        backend->allocate(scope, n, sizeof(double)),
                                        wp_array_new(scope, stream, n),
                                        wp_array_new(scope, stream, n),
                                        backend->allocate(scope, n, WP_HISTOGRAM_BINS * sizeof(uint16_t))};
        record->chains[c] =
            (wp_chain_record){0,
                              1,
                              1,
                              wp_array_new(scope, stream, traces->quantities),
                              wp_array_new(scope, stream, request->regions ? request->regions->work : 0),
                              NULL};
    }
    if (!wp_scope_ok(scope))
        return false;
    wp_fill(stream, n, 1, record->spread);
    forget(record);
    return true;
}

bool wp_record_init(wp_scope *scope, wp_record *record, const wp_problem *problem, const wp_request *request,
                    size_t chains, size_t capacity) {
    const wp_operator *synthesis = problem->synthesis;
    if (!start(scope, record, problem, request, chains, synthesis ? 0 : capacity))
        return false;
    if (!synthesis)
        return true;
    const wp_problem *shown = wp_problem_shown(scope, problem);
    record->images = WP_NEW(scope, wp_record, 1);
    for (size_t c = 0; c < chains; c++)
        record->chains[c].image = wp_array_new(scope, request->stream, wp_operator_work(synthesis));
    return shown && record->images && start(scope, record->images, shown, request, chains, capacity);
}

static const float *synthesise(const wp_record *record, const wp_stream *stream, size_t chain, const float *x) {
    const wp_operator *synthesis = record->problem->synthesis;
    float *image = record->chains[chain].image;
    synthesis->forward(synthesis, stream, x, image, image + wp_padded(synthesis->rows));
    return image;
}

static void add_moments(wp_record *record, const wp_stream *stream, size_t chain, const float *x) {
    stream->backend->tally(stream, record->problem->size, &record->tallies[chain], x, false);
    record->chains[chain].draws++;
}

void wp_record_trial(wp_record *record, const wp_stream *stream, size_t chain, const float *x) {
    add_moments(record, stream, chain, x);
    if (record->images)
        add_moments(record->images, stream, chain, synthesise(record, stream, chain, x));
}

static void trace(wp_record *record, const wp_stream *stream, size_t chain, const float *x, const double *values) {
    const wp_traces *traces = &record->traces;
    const wp_operator *regions = record->request->regions;
    const size_t width = traces->quantities, parameters = record->problem->parameter_count;
    wp_chain_record *own = &record->chains[chain];
    float *rows = traces->values + chain * traces->capacity * width;
    if (own->draws == traces->capacity * own->trace_stride) {
        for (size_t row = 1; row < traces->capacity / 2; row++)
            memcpy(rows + row * width, rows + 2 * row * width, width * sizeof *rows);
        own->trace_stride *= 2;
    }
    if (own->draws % own->trace_stride)
        return;
    float *row = rows + own->draws / own->trace_stride * width;
    for (size_t i = 0; i < parameters; i++)
        row[i] = (float)values[i];
    stream->backend->matrix(stream, &record->picker, x, false, own->probes);
    if (regions)
        regions->forward(regions, stream, x, own->probes + traces->pixels, own->work);
    stream->backend->download(stream, row + parameters, own->probes, (width - parameters) * sizeof *row);
}

void wp_record_add(wp_record *record, const wp_stream *stream, size_t chain, const float *x, const double *values) {
    if (record->images) {
        add_moments(record, stream, chain, x);
        x = synthesise(record, stream, chain, x);
        record = record->images;
    }
    const size_t n = record->problem->size;
    wp_chain_record *own = &record->chains[chain];
    if (own->draws == FULL_COUNT * own->count_stride) {
        stream->backend->halve_counts(stream, n, &record->tallies[chain]);
        own->count_stride *= 2;
    }
    stream->backend->tally(stream, n, &record->tallies[chain], x, own->draws % own->count_stride == 0);
    trace(record, stream, chain, x, values);
    if (record->request->keep_draw)
        record->request->keep_draw(record->request->context, stream, chain, own->draws, x);
    own->draws++;
}

size_t wp_record_draws(const wp_record *record) {
    size_t draws = 0;
    for (size_t c = 0; c < record->traces.chains; c++)
        draws += record->chains[c].draws;
    return draws;
}

static size_t traced_rows(const wp_chain_record *own) {
    return (own->draws + own->trace_stride - 1) / own->trace_stride;
}

void wp_record_keep(wp_state *state, wp_record *record) {
    for (; record; record = record->images) {
        WP_KEEP_ARRAY(state, record->centre, record->problem->size);
        WP_KEEP_ARRAY(state, record->spread, record->problem->size);
    }
}

/* A run that is resumed with fewer draws than it has taken keeps them all. */
static bool make_room(wp_record *record, size_t length) {
    wp_traces *traces = &record->traces;
    const size_t capacity = wp_round_up(length, 2), before = traces->capacity * traces->quantities;
    if (length <= traces->capacity)
        return true;
    float *values = WP_NEW(record->scope, float, traces->chains *capacity * traces->quantities);
    if (!values)
        return false;
    for (size_t c = 0; c < traces->chains; c++)
        memcpy(values + c * capacity * traces->quantities, traces->values + c * before, before * sizeof *values);
    traces->values = values;
    traces->capacity = capacity;
    return true;
}

void wp_record_keep_chain(wp_state *state, wp_record *record, size_t chain, bool sampling) {
    for (; record; record = record->images) {
        const size_t n = record->problem->size, width = record->traces.quantities;
        wp_chain_record *own = &record->chains[chain];
        const wp_tally *tally = &record->tallies[chain];
        WP_KEEP(state, own->draws);
        WP_KEEP(state, own->count_stride);
        WP_KEEP(state, own->trace_stride);
        WP_KEEP_ARRAY(state, tally->sum, n);
        WP_KEEP_ARRAY(state, tally->squares, n);
        WP_KEEP_ARRAY(state, tally->least, n);
        WP_KEEP_ARRAY(state, tally->greatest, n);
        if (!sampling || record->images)
            continue;
        const size_t length = own->trace_stride ? traced_rows(own) : SIZE_MAX;
        const size_t longest = wp_max_size(record->traces.capacity, state->stored / sizeof(float) / width);
        state->failed = state->failed || length > longest || !make_room(record, length);
        float *rows = record->traces.values + chain * record->traces.capacity * width;
        WP_KEEP_ARRAY(state, tally->counts, WP_HISTOGRAM_BINS * n);
        WP_KEEP_HOST(state, rows, state->failed ? 0 : length * width);
    }
}

static void summarise(const wp_record *record, float *const out[4]) {
    const wp_stream *stream = record->request->stream;
    stream->backend->summarise(stream, record->problem->size, record->tallies, record->traces.chains,
                               (double)wp_record_draws(record), out);
}

void wp_record_recentre(wp_record *record) {
    const wp_stream *stream = record->request->stream;
    const size_t n = record->problem->size;
    summarise(record, (float *[4]){record->centre, record->spread, NULL, NULL});
    /* An unknown that has not moved yet may still do so. */
    const double floor = fmax(0.02 * wp_sum(stream, n, record->spread) / (double)n, 1e-12);
    wp_apply(stream, n, WP_MAP_AT_LEAST, record->spread, floor, record->spread);
    forget(record);
    if (record->images)
        wp_record_recentre(record->images);
}

const wp_traces *wp_record_traces(wp_record *record) {
    record = record->images ? record->images : record;
    record->traces.draws = record->chains[0].draws;
    record->traces.length = SIZE_MAX;
    for (size_t c = 0; c < record->traces.chains; c++)
        record->traces.length = wp_min_size(record->traces.length, traced_rows(&record->chains[c]));
    return &record->traces;
}

bool wp_record_fields(wp_scope *scope, const wp_record *record, wp_solution *solution) {
    static const char *const names[4] = {"estimate", "std", "lower", "upper"};
    float *out[4] = {0};
    if (record->images) {
        for (int i = 0; i < 2; i++)
            out[i] = wp_array_new(scope, record->request->stream, record->problem->size);
        if (wp_scope_ok(scope))
            summarise(record, out);
        wp_solution_add(solution, (wp_field){"coefficients", out[0], false, record->problem->unit});
        record = record->images;
    }
    for (int i = 0; i < 4; i++) {
        out[i] = wp_array_new(scope, record->request->stream, record->problem->size);
        wp_solution_add(solution, (wp_field){names[i], out[i], false, record->problem->unit});
    }
    if (wp_scope_ok(scope))
        summarise(record, out);
    return wp_scope_ok(scope);
}

static wp_estimate estimate_series(const wp_traces *traces, size_t quantity, wp_diagnostics *diagnostics,
                                   float *scratch) {
    const size_t chain_stride = traces->capacity * traces->quantities, n = traces->chains * traces->length;
    const float *series = traces->values + quantity;
    double mean = 0, squares = 0;
    for (size_t i = 0; i < n; i++) {
        scratch[i] = series[i / traces->length * chain_stride + i % traces->length * traces->quantities];
        mean += scratch[i] / (double)n;
    }
    for (size_t i = 0; i < n; i++)
        squares += (scratch[i] - mean) * (scratch[i] - mean);
    wp_diagnosis diagnosis = wp_diagnose(diagnostics, series, chain_stride, traces->quantities);
    return (wp_estimate){mean,
                         sqrt(squares / ((double)n - 1)),
                         wp_quantile(scratch, n, 0.025),
                         wp_quantile(scratch, n, 0.975),
                         diagnosis.rhat,
                         diagnosis.ess};
}

bool wp_record_series(wp_scope *scope, wp_record *record, bool parameters, wp_solution *solution) {
    const wp_problem *problem = record->problem;
    const wp_traces *traces = wp_record_traces(record);
    wp_diagnostics *diagnostics = wp_diagnostics_new(scope, traces->chains, traces->length);
    float *scratch = WP_NEW(scope, float, traces->chains * traces->length);
    solution->traces = *traces;
    solution->regions = WP_NEW(scope, wp_estimate, region_count(record));
    if (!diagnostics || !scratch || !solution->regions)
        return false;
    for (size_t i = 0; parameters && i < problem->parameter_count; i++)
        if (wp_parameter_varies(&problem->parameters[i]))
            solution->parameters[i] = estimate_series(traces, i, diagnostics, scratch);
    for (size_t i = 0, first = problem->parameter_count + traces->pixels; i < region_count(record); i++)
        solution->regions[i] = estimate_series(traces, first + i, diagnostics, scratch);
    return true;
}
