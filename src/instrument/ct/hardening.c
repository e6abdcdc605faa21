/* Beam hardening, fitted with a coarse, non-negative image of small total variation. It shows in one of two ways.
 *
 *   - In a sample of one material the data fall short of the thickness, even from few angles. A dense crust does much
 *     the same, so the two accounts compete: one material with a bent response, and two with a straight one. Hardening
 *     has to be clearly better at predicting rays that neither image was made from.
 *   - In any other sample it shows only in views that no image can explain together. */
#include "instrument/ct/sinogram.h"
#include "optimise/minimiser.h"

enum { COARSE_SIZE = 128, COARSE_VIEWS = 48, ROUNDS = 3, LEVEL_STEPS = 5, THRESHOLDS = 32, HELD_EVERY = 5 };

/* Of the total variation, per view, for data with a peak of 1. More would shrink the image and bend the response. */
static const double WEIGHT = 2e-6;
/* Of the data: the most that an outline may leave unexplained beyond what the image does, and still stand for it. */
static const double MOST_MISFIT = 0.1;
/* In standard errors: the lead that hardening needs. */
static const double SIGNIFICANCE = 3;
/* The least change to the peak that is worth making. */
static const double LEAST_HARDENING = 0.02;
/* `conflict` is the share of the bend's energy that no image can imitate: 0 for a round sample, whatever the response.
 * The prior alone bends the response by up to PRIOR_BIAS / conflict, on simulated scans without hardening. */
static const double LEAST_CONFLICT = 0.01, PRIOR_BIAS = 3e-3;
/* Of a voxel's mean coverage by rays. A short descent can leave anything in the corners that have less. */
static const double LEAST_SEEN = 0.15;
/* The material's outline rises from 0 to 1 over the middle third of the way to its level. */
static const double STEEPNESS = 3;

/* The Radon transform on the rays that are fitted, less its part along the unit vector `bend` if that is freed. */
typedef struct {
    wp_operator base;
    const wp_operator *radon;
    const float *fitted;
    float *bend;
    bool freed;
} projected;

static void project_out(const projected *p, const wp_stream *stream, float *rows) {
    wp_multiply(stream, p->base.rows, p->fitted, rows, rows);
    if (p->freed)
        wp_add(stream, p->base.rows, -wp_dot(stream, p->base.rows, p->bend, rows), p->bend, rows);
}

static void forward(const wp_operator *op, const wp_stream *stream, const float *x, float *y, float *work) {
    const projected *p = (const projected *)op;
    p->radon->forward(p->radon, stream, x, y, work);
    project_out(p, stream, y);
}

static void adjoint(const wp_operator *op, const wp_stream *stream, const float *y, float *x, float *work) {
    const projected *p = (const projected *)op;
    float *rows = work + p->radon->work;
    wp_copy(stream, op->rows, y, rows);
    project_out(p, stream, rows);
    p->radon->adjoint(p->radon, stream, rows, x, work);
}

static const float *power(const wp_operator *op, wp_scope *scope, const wp_stream *stream, const wp_fft *fft) {
    const wp_operator *radon = ((const projected *)op)->radon;
    return radon->power(radon, scope, stream, fft);
}

typedef struct {
    const wp_stream *stream;
    wp_beam beam;
    projected op;
    wp_model model;
    float *y, *x, *rows, *work;   /* y has a peak of 1 */
    const float *measured, *held; /* 1 for the rays that are; the held ones judge, and are not fitted */
    float *seen;                  /* 1 for the voxels that enough rays cross */
    float *straight;              /* the image without a bend */
    float *outline, *thickness, *spare, *rival;
    double air, peak;
    double amount;         /* the corrected data are y + amount bend */
    double linear, square; /* the bend, as a polynomial in y */
} coarse;

/* Bins cells and leaves out views. Returns the data, then 1 where they were measured, then 1 where they are held. */
static float *coarsen(wp_scope *scope, const wp_beam *fine, const wp_orbit *orbit, const float *y, coarse *c) {
    const size_t size = wp_min_size(fine->size, COARSE_SIZE), views = wp_min_size(fine->views, COARSE_VIEWS);
    const double voxel = (double)fine->size / (double)size;
    const size_t bin = wp_min_size((size_t)fmax(round(voxel / fine->pitch), 1), fine->cells), cells = fine->cells / bin;
    double *angles = WP_NEW(scope, double, views);
    float *binned = WP_NEW(scope, float, 3 * views * cells);
    if (!angles || !binned)
        return NULL;
    c->beam = (wp_beam){size,
                        (fine->middle + 0.5) / voxel - 0.5,
                        views,
                        cells,
                        angles,
                        (fine->centre + 0.5) / (double)bin - 0.5,
                        fine->pitch * (double)bin / voxel,
                        fine->source / voxel};
    for (size_t i = 0; i < views; i++) {
        const size_t view = orbit->stops[views > 1 ? i * (fine->views - 1) / (views - 1) : 0].view;
        angles[i] = fine->angles[view];
        for (size_t j = 0; j < cells; j++) {
            float sum = 0;
            for (size_t k = 0; k < bin; k++)
                sum += y[view * fine->cells + j * bin + k];
            binned[i * cells + j] = isfinite(sum) ? sum / (float)bin - (float)c->air : 0;
            binned[(views + i) * cells + j] = isfinite(sum);
            binned[(2 * views + i) * cells + j] = isfinite(sum) && (2 * i + j) % HELD_EVERY == 0;
            c->peak = fmax(c->peak, binned[i * cells + j]);
        }
    }
    return binned;
}

static void project_image(const coarse *c, const float *x, float *rows) {
    c->op.radon->forward(c->op.radon, c->stream, x, rows, c->work);
    wp_multiply(c->stream, c->op.base.rows, c->measured, rows, rows);
}

/* The bend is made from the predicted data: one made from the measured would gain by flattening their noise. It is
 * orthogonal to them, or it would gain by shrinking them. */
static bool set_bend(coarse *c) {
    const wp_stream *stream = c->stream;
    const size_t n = c->op.base.rows;
    float *bend = c->op.bend, *p = c->rows;
    project_image(c, c->x, p);
    wp_add(stream, n, -c->amount, bend, p);
    wp_multiply(stream, n, p, p, bend);
    const double slope = wp_dot(stream, n, bend, p) / wp_dot(stream, n, p, p);
    wp_add(stream, n, -slope, p, bend);
    const double norm = sqrt(wp_dot(stream, n, bend, bend));
    wp_scale(stream, n, 1 / norm, bend, bend);
    c->linear = -slope / norm;
    c->square = 1 / norm;
    return norm > 1e-3;
}

static bool open_coarse(wp_scope *scope, const wp_beam *fine, const wp_orbit *orbit, const float *y, coarse *c) {
    const float *binned = coarsen(scope, fine, orbit, y, c);
    const wp_operator *radon = binned && c->peak > 0 ? wp_radon_new(scope, c->stream, &c->beam) : NULL;
    if (!radon || !wp_model_set_grid(scope, c->stream, &c->model, &(wp_shape){2, {c->beam.size, c->beam.size}}))
        return false;
    float *fitted = wp_array_new(scope, c->stream, radon->rows);
    c->op = (projected){{radon->rows, radon->columns, wp_operator_work(radon), forward, adjoint, .power = power},
                        radon,
                        .fitted = fitted};
    c->measured = wp_upload(scope, c->stream, binned + radon->rows, radon->rows);
    c->held = wp_upload(scope, c->stream, binned + 2 * radon->rows, radon->rows);
    c->model.op = &c->op.base;
    c->model.gain = 1;
    c->model.saturation = INFINITY;
    c->model.row_shape = c->model.seen.shape = (wp_shape){2, {c->beam.views, c->beam.cells}};
    c->y = wp_upload(scope, c->stream, binned, radon->rows);
    c->x = wp_array_new(scope, c->stream, radon->columns);
    c->op.bend = wp_array_new(scope, c->stream, radon->rows);
    c->seen = wp_array_new(scope, c->stream, radon->columns);
    c->straight = wp_array_new(scope, c->stream, radon->columns);
    c->outline = wp_array_new(scope, c->stream, radon->columns);
    float **const sinograms[] = {&c->rows, &c->thickness, &c->spare, &c->rival};
    for (size_t i = 0; i < WP_COUNT(sinograms); i++)
        *sinograms[i] = wp_array_new(scope, c->stream, radon->rows);
    c->work = wp_array_new(scope, c->stream, radon->work);
    if (!wp_scope_ok(scope))
        return false;
    wp_scale(c->stream, radon->rows, 1 / c->peak, c->y, c->y);
    wp_combine(c->stream, radon->rows, 1, c->measured, -1, c->held, fitted);
    radon->adjoint(radon, c->stream, c->measured, c->seen, c->work);
    wp_apply(c->stream, radon->columns, WP_MAP_ABOVE, c->seen,
             LEAST_SEEN * wp_sum(c->stream, radon->columns, c->seen) / (double)radon->columns, c->seen);
    return true;
}

static wp_minimiser *pose(wp_scope *scope, coarse *c) {
    wp_settings *settings = WP_NEW(scope, wp_settings, 1);
    wp_assumptions assumptions;
    if (!settings)
        return NULL;
    wp_settings_declare(settings, wp_assumption_options);
    wp_settings_declare(settings, wp_descent_options);
    const char *const words[][2] = {
        {"prior", "laplace:gradient-norm:scale=1"},
        {"noise", wp_format(scope, "gaussian:sigma=%g", sqrt(WEIGHT * (double)c->beam.views))},
        {"iterations", "100"}};
    for (size_t i = 0; i < WP_COUNT(words) && wp_scope_ok(scope); i++)
        wp_settings_set(scope, settings, words[i][0], words[i][1]);
    wp_combine(c->stream, c->op.base.rows, 1, c->y, c->amount, c->op.bend, c->rows);
    project_out(&c->op, c->stream, c->rows);
    c->model.data = wp_download(scope, c->stream, c->rows, c->op.base.rows);
    if (!wp_scope_ok(scope) || !wp_assumptions_parse(scope, settings, &assumptions))
        return NULL;
    assumptions.low = 0;
    const wp_problem *problem = wp_problem_new(scope, c->stream, &c->model, &assumptions);
    return problem ? wp_minimiser_new(scope, problem, &(wp_request){settings, c->stream, .context = NULL}) : NULL;
}

/* Goes on from the last image. */
static void reconstruct(wp_error *error, coarse *c) {
    wp_scope local = wp_scope_open(error);
    wp_minimiser *m = pose(&local, c);
    if (m) {
        const double unit = m->space.problem->unit;
        wp_scale(c->stream, c->op.base.columns, 1 / unit, c->x, c->x);
        wp_minimise(m, c->x);
        c->stream->backend->multiply(c->stream, c->op.base.columns, (float)unit, c->seen, c->x, NULL, c->x);
    }
    wp_scope_close(&local);
}

/* For data with a peak of 1. */
static double hardening_of(const coarse *c) {
    return c->amount * c->square / (1 + c->amount * c->linear);
}

/* Returns the material's level. */
static double draw_outline(const coarse *c) {
    const wp_stream *stream = c->stream;
    const size_t n = c->op.base.columns;
    double level = wp_dot(stream, n, c->x, c->x) / wp_sum(stream, n, c->x);
    for (int step = 0; step < LEVEL_STEPS; step++) {
        wp_apply(stream, n, WP_MAP_ABOVE, c->x, level * (1 + 1 / STEEPNESS) / 2, c->outline);
        level = wp_dot(stream, n, c->x, c->outline) / wp_sum(stream, n, c->outline);
    }
    wp_scale(stream, n, STEEPNESS / level, c->x, c->outline);
    wp_apply(stream, n, WP_MAP_ADD, c->outline, (1 - STEEPNESS) / 2, c->outline);
    wp_apply(stream, n, WP_MAP_AT_LEAST, c->outline, 0, c->outline);
    wp_apply(stream, n, WP_MAP_AT_MOST, c->outline, 1, c->outline);
    return level;
}

/* Sets the amount that brings the data closest to the outline's thickness, and leaves what is unexplained in `rows`. */
static void match_thickness(coarse *c) {
    const wp_stream *stream = c->stream;
    const size_t n = c->op.base.rows;
    draw_outline(c);
    project_image(c, c->outline, c->rows);
    wp_combine(stream, n, wp_dot(stream, n, c->y, c->y) / wp_dot(stream, n, c->rows, c->y), c->rows, -1, c->y, c->rows);
    c->amount = wp_dot(stream, n, c->rows, c->op.bend);
    wp_add(stream, n, -c->amount, c->op.bend, c->rows);
}

/* rows -= their part along `direction`. Returns their squared norm. */
static double take_out(const coarse *c, const float *direction, float *rows) {
    const size_t n = c->op.base.rows;
    wp_add(c->stream, n,
           -wp_dot(c->stream, n, direction, rows) / (wp_dot(c->stream, n, direction, direction) + WP_TINY), direction,
           rows);
    return wp_dot(c->stream, n, rows, rows);
}

/* What two materials leave unexplained without a bend. The second is what lies above the best threshold. */
static void match_two_materials(const coarse *c, float *best) {
    const wp_stream *stream = c->stream;
    const size_t n = c->op.base.rows;
    const double level = draw_outline(c);
    project_image(c, c->outline, c->thickness);
    double least = INFINITY;
    for (int step = 0; step < THRESHOLDS; step++) {
        wp_apply(stream, c->op.base.columns, WP_MAP_ABOVE, c->x, level * exp2((step - THRESHOLDS / 2.0) / THRESHOLDS),
                 c->outline);
        project_image(c, c->outline, c->spare);
        take_out(c, c->thickness, c->spare);
        wp_copy(stream, n, c->y, c->rows);
        take_out(c, c->thickness, c->rows);
        const double square = take_out(c, c->spare, c->rows);
        if (square < least)
            wp_copy(stream, n, c->rows, best);
        least = fmin(square, least);
    }
}

/* Vuong's statistic, over the views: by how many standard errors the held `rows` are smaller than `rival`. */
static double lead_over(const coarse *c, float *rival) {
    const size_t cells = c->beam.cells;
    wp_multiply(c->stream, c->op.base.rows, c->held, rival, rival);
    wp_multiply(c->stream, c->op.base.rows, c->held, c->rows, c->rows);
    const double views = (double)c->beam.views;
    double sum = 0, squares = 0;
    for (size_t at = 0; at < c->op.base.rows; at += cells) {
        const double lead =
            wp_dot(c->stream, cells, rival + at, rival + at) - wp_dot(c->stream, cells, c->rows + at, c->rows + at);
        sum += lead;
        squares += lead * lead;
    }
    return sum / sqrt((squares - sum * sum / views) * views / (views - 1) + WP_TINY);
}

static bool fits_one_material(wp_error *error, coarse *c, double image_square) {
    const size_t n = c->op.base.rows;
    const double most = image_square + pow(MOST_MISFIT, 2) * wp_dot(c->stream, n, c->y, c->y);
    match_two_materials(c, c->rival);
    match_thickness(c);
    for (int round = 1; round < ROUNDS; round++) {
        if (!(hardening_of(c) > LEAST_HARDENING && wp_dot(c->stream, n, c->rows, c->rows) < most))
            return false;
        reconstruct(error, c);
        match_thickness(c);
    }
    return lead_over(c, c->rival) > SIGNIFICANCE;
}

/* Leaves the residual in `rows`. */
static double squared_residual(const coarse *c) {
    project_image(c, c->x, c->rows);
    wp_add(c->stream, c->op.base.rows, -1, c->y, c->rows);
    return wp_dot(c->stream, c->op.base.rows, c->rows, c->rows);
}

/* The corrected data are linear in the amount, so it is projected out, and only the image is left to find. */
static bool reconciles_views(wp_error *error, coarse *c) {
    c->op.fitted = c->measured;
    c->amount = 0;
    wp_copy(c->stream, c->op.base.columns, c->straight, c->x);
    reconstruct(error, c);
    const double straight_square = squared_residual(c);
    double square = straight_square;
    c->op.freed = true;
    for (int round = 0; round < ROUNDS && (round == 0 || set_bend(c)); round++) {
        reconstruct(error, c);
        square = squared_residual(c);
        c->amount = wp_dot(c->stream, c->op.base.rows, c->rows, c->op.bend);
        square -= c->amount * c->amount;
    }
    const double explained = straight_square - square,
                 variance = square / wp_sum(c->stream, c->op.base.rows, c->measured);
    const double conflict = explained / (c->amount * c->amount);
    return explained > pow(SIGNIFICANCE, 2) * variance && conflict > LEAST_CONFLICT &&
           hardening_of(c) > LEAST_HARDENING + PRIOR_BIAS / conflict;
}

bool wp_fit_hardening(wp_setup *setup, const wp_beam *beam, const wp_orbit *orbit, const float *y,
                      wp_response *response) {
    wp_error *error = setup->scope->error;
    wp_scope local = wp_scope_open(error);
    /* The arrays are too small to share between threads. */
    const wp_stream stream = {setup->stream->backend, 1, setup->stream->monitor};
    coarse c = {.stream = &stream, .air = response->air};
    if (open_coarse(&local, beam, orbit, y, &c)) {
        reconstruct(error, &c);
        reconstruct(error, &c);
        wp_copy(&stream, c.op.base.columns, c.x, c.straight);
        const double square = squared_residual(&c);
        if (set_bend(&c) && (fits_one_material(error, &c, square) || reconciles_views(error, &c)) &&
            hardening_of(&c) > LEAST_HARDENING)
            response->hardening = hardening_of(&c) / c.peak;
    }
    wp_scope_close(&local);
    return wp_monitor_check(stream.monitor, error) && error->status == WP_OK;
}
