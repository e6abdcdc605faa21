/* The data's term. */
#include "problem/assemble/assemble.h"
#include "problem/shared.h"

/* With skew 1 the skewed law's potential is sqrt(corner^2 + t^2) - t: nothing above the level, and steep below. */
static const double SATURATION_CORNER = 0.25;

typedef struct {
    size_t measured, saturated;
    double least, greatest, mean_log_variance;
    bool plain;
} survey;

static bool is_measured(const wp_model *model, size_t i) {
    return !isnan(model->data[i]) && (!model->variance || isfinite(model->variance[i]));
}

/* The usual data are all finite and below saturation, which a pass with no branches can tell. */
static bool survey_plain_data(const wp_model *model, survey *s) {
    enum { LANES = 16 };
    const size_t n = wp_shape_size(&model->seen.shape);
    float least[LANES], greatest[LANES], poison[LANES] = {0};
    if (model->variance || n < LANES)
        return false;
    memcpy(least, model->data, sizeof least);
    memcpy(greatest, model->data, sizeof greatest);
    for (size_t first = 0; first < n; first += LANES) {
        const float *values = model->data + wp_min_size(first, n - LANES);
#pragma omp simd
        for (size_t lane = 0; lane < LANES; lane++) {
            least[lane] = wp_min(least[lane], values[lane]);
            greatest[lane] = wp_max(greatest[lane], values[lane]);
            poison[lane] += 0 * values[lane];
        }
    }
    *s = (survey){.measured = n, .least = INFINITY, .greatest = -INFINITY, .plain = true};
    for (size_t lane = 0; lane < LANES; lane++) {
        s->least = fmin(s->least, least[lane]);
        s->greatest = fmax(s->greatest, greatest[lane]);
        s->plain &= poison[lane] == 0 && greatest[lane] < model->saturation;
    }
    return s->plain;
}

static bool survey_data(wp_error *error, const wp_model *model, survey *s) {
    if (survey_plain_data(model, s))
        return true;
    float least = INFINITY, greatest = -INFINITY;
    *s = (survey){0};
    for (size_t i = 0, n = wp_shape_size(&model->seen.shape); i < n; i++) {
        if (!is_measured(model, i))
            continue;
        if (model->variance && !(model->variance[i] > 0))
            return wp_refuse(error, "the variance map holds %g; make it positive, or NaN where nothing was measured",
                             model->variance[i]);
        s->mean_log_variance += model->variance ? log((double)model->variance[i]) : 0;
        s->saturated += model->data[i] >= model->saturation;
        s->measured++;
        least = wp_min(least, model->data[i]);
        greatest = wp_max(greatest, model->data[i]);
    }
    if (s->measured == 0)
        return wp_refuse(error, "every datum is NaN or masked, so nothing was measured; check the data and the mask");
    if (s->measured == s->saturated && !wp_is_tile(model->shared))
        return wp_refuse(error, "every datum is at or above --saturation %g; raise the level", model->saturation);
    s->mean_log_variance /= (double)s->measured;
    s->least = least;
    s->greatest = fmin(greatest, model->saturation);
    return (isfinite(s->least) && isfinite(s->greatest)) ||
           wp_refuse(error, "the data hold an infinite value; replace it with NaN, which means not measured");
}

/* From second differences along the last axis, which blur has mostly emptied of signal. Only a starting point. */
static double rough_noise(const wp_model *model) {
    const size_t n = wp_shape_size(&model->seen.shape), stride = 1 + 2 * (n >> 12);
    const float *y = model->data;
    double sum = 0, count = 0;
    for (size_t i = 2; i < n; i += stride) {
        double bend = (double)y[i] - 2.0 * y[i - 1] + y[i - 2];
        sum += isfinite(bend) ? sqrt(fabs(bend)) : 0;
        count += isfinite(bend);
    }
    /* For white noise the mean root is 0.822 (sqrt(6) sigma)^(1/2). */
    return count > 0 ? pow(sum / count / 0.822, 2) / sqrt(6) : INFINITY;
}

typedef enum { OFFSETS, PLAIN_WEIGHTS, SATURATED_WEIGHTS } row_kind;

static void fill_rows(const wp_problem *problem, int threads, const survey *s, row_kind kind, float *values) {
    const wp_model *model = &problem->model;
    const size_t n = wp_shape_size(&model->seen.shape);
    const double factor = 1 / problem->data_unit, variance = exp(s->mean_log_variance);
    if (s->plain && isnormal((float)factor)) {
        const wp_stream host = {wp_cpu_backend(0), threads, NULL};
        kind == OFFSETS ? wp_scale(&host, n, factor, model->data, values) : wp_fill(&host, n, 1, values);
        return;
    }
    for (size_t i = 0; i < n; i++) {
        bool saturated = model->data[i] >= model->saturation;
        if (!is_measured(model, i))
            values[i] = 0;
        else if (kind == OFFSETS)
            values[i] = (float)((saturated ? model->saturation : model->data[i]) * factor);
        else if (saturated == (kind == SATURATED_WEIGHTS))
            values[i] = model->variance ? (float)fmin(variance / model->variance[i], 1e12) : 1;
    }
}

static float *upload_rows(wp_scope *scope, const wp_stream *stream, const wp_problem *problem, const survey *s,
                          row_kind kind) {
    const wp_model *model = &problem->model;
    const size_t n = wp_shape_size(&model->seen.shape);
    wp_scope local = wp_scope_open(scope->error);
    float *rows = WP_NEW(stream->backend->on_host ? scope : &local, float, model->op->rows);
    float *values = n == model->op->rows ? rows : WP_NEW(&local, float, n);
    if (values && rows) {
        fill_rows(problem, stream->threads, s, kind, values);
        if (rows != values)
            wp_embed(&model->row_shape, &model->seen, values, false, rows);
    }
    float *array = wp_move_in(scope, stream, values ? rows : NULL, model->op->rows);
    wp_scope_close(&local);
    return array;
}

static bool check_noise(wp_error *error, const wp_model *model, const wp_term_spec *noise, const survey *s) {
    if (noise->law->traits & WP_LAW_COUNTS && s->least < 0)
        return wp_refuse(error,
                         "poisson noise needs counts, and the data go negative (%g); use --noise camera, or undo "
                         "the background subtraction",
                         s->least);
    if (noise->law->traits & WP_LAW_NOISE_ONLY && model->variance)
        return wp_refuse(error, "%s noise sets its own variance; leave out --variance, or use --noise gaussian",
                         noise->law->name);
    if (s->least == 0 && s->greatest == 0 && !wp_is_tile(model->shared))
        return wp_refuse(error, "the data are all zero, so there is no signal or noise to learn from; check the file");
    return true;
}

bool wp_problem_add_data(wp_scope *scope, const wp_stream *stream, wp_problem *problem, const wp_term_spec *noise,
                         const float **saturated) {
    const wp_model *model = &problem->model;
    survey s;
    if (!survey_data(scope->error, model, &s) || !check_noise(scope->error, model, noise, &s))
        return false;
    const double largest = wp_share(model->shared, "largest datum", fmax(fabs(s.least), fabs(s.greatest)));
    const double variance = exp(s.mean_log_variance);
    problem->data_unit = exp2(floor(log2(largest)));
    problem->data_size = largest / problem->data_unit;
    problem->unit = problem->data_unit / model->gain;

    wp_term term = {.role = WP_ROLE_DATA, .op = model->op, .parts = 1, .independent = true};
    term.offset = upload_rows(scope, stream, problem, &s, OFFSETS);
    if (model->variance || s.measured - s.saturated < model->op->rows)
        term.precision = upload_rows(scope, stream, problem, &s, PLAIN_WEIGHTS);
    *saturated = s.saturated ? upload_rows(scope, stream, problem, &s, SATURATED_WEIGHTS) : NULL;
    const double sigma = fmax(fmin(rough_noise(model), largest), 1e-4 * (s.greatest - s.least)) / problem->data_unit;
    /* With a variance map, sigma is the factor on the map's deviations. */
    if (!wp_scope_ok(scope) ||
        !wp_problem_add_term(scope, stream, problem, term, noise, problem->data_unit / sqrt(variance), sigma))
        return false;
    if (!(noise->law->traits & WP_LAW_COUNTS))
        problem->parameters[0].exponent = problem->terms[0].count;
    else if (noise->learn[0])
        return wp_refuse(scope->error, "poisson's gain can't be learned; give it, or use --noise camera");
    /* A camera's gain and offset act through the term's precision. */
    for (size_t key = 1; key < problem->parameter_count && noise->law->traits & WP_LAW_GAUSSIAN; key++)
        if (problem->parameters[key].standing == WP_LEARNED)
            problem->parameters[key].standing = WP_TO_FIT;
    return true;
}

bool wp_problem_add_saturation(wp_scope *scope, const wp_stream *stream, wp_problem *problem, const float *saturated) {
    const wp_term *data = &problem->terms[0];
    const wp_parameter *sigma = &problem->parameters[0];
    const bool counts = data->law->traits & WP_LAW_COUNTS;
    const double scale = counts ? sqrt(sigma->value * problem->model.saturation / problem->data_unit) : sigma->value;
    const wp_term_spec spec = {wp_law_find(scope, &(wp_settings){0}, "skewed"),
                               .values = {scale, SATURATION_CORNER, 0}};
    wp_term term = {WP_ROLE_SATURATION, .op = data->op, .parts = 1, .offset = data->offset, .precision = saturated};
    if (!wp_problem_add_term(scope, stream, problem, term, &spec, 1, scale))
        return false;
    wp_parameter *keys = &problem->parameters[problem->terms[problem->term_count - 1].first_key];
    keys[0].standing = counts ? WP_FIXED : WP_TIED;
    keys[0].ratio = 1;
    keys[2].value = 1;
    return true;
}
