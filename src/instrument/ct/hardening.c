/* Beam hardening, fitted with a coarse, non-negative image of small total variation. A sample of one material shows
 * it plainly, even from few angles: the data fall short of the thickness. Any other sample shows it only in views that
 * no image can explain together. */
#include "instrument/ct/sinogram.h"
#include "optimise/minimiser.h"

enum { COARSE_SIZE = 128, COARSE_VIEWS = 48, ROUNDS = 3, LEVEL_STEPS = 5, BINS = 12 };

/* Of the total variation, per view, for data with a peak of 1. More would shrink the image and bend the response. */
static const double WEIGHT = 2e-6;
/* Of the data: the most that one material may leave unexplained, in the first round and in the last. */
static const double MOST_MISFIT_AT_FIRST = 0.15, MOST_MISFIT = 0.05;
/* Hardening is called for if it leaves this share of the misfit, and changes the peak by this much. */
static const double MISFIT_LEFT = 0.6, LEAST_HARDENING = 0.02;
/* Of the bend, the least that no image can imitate. A round sample's views never conflict, whatever the response. */
static const double LEAST_CONFLICT = 0.1;
/* Relative to the bend. A dense crust looks like hardening, but leaves a kink in the response. */
static const double MOST_KINK = 0.16;
/* The material's outline rises from 0 to 1 over the middle third of the way to its level. */
static const double STEEPNESS = 3;

/* The Radon transform on the measured rays, less its part along the unit vector `bend` if that is freed. */
typedef struct {
    wp_operator base;
    const wp_operator *radon;
    const float *measured;
    float *bend;
    bool freed;
} projected;

static void project_out(const projected *p, const wp_stream *stream, float *rows) {
    wp_multiply(stream, p->base.rows, p->measured, rows, rows);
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
    float *y, *x, *rows, *work; /* y has a peak of 1 */
    float *outline;
    double air, peak;
    double amount;         /* the corrected data are y + amount bend */
    double linear, square; /* the bend, as a polynomial in y */
} coarse;

/* Cells are binned and views left out. Returns the data, and after them 1 where they were measured. */
static float *coarsen(wp_scope *scope, const wp_beam *fine, const wp_orbit *orbit, const float *y, coarse *c) {
    const size_t size = wp_min_size(fine->size, COARSE_SIZE), views = wp_min_size(fine->views, COARSE_VIEWS);
    const double voxel = (double)fine->size / (double)size;
    const size_t bin = wp_min_size((size_t)fmax(round(voxel / fine->pitch), 1), fine->cells), cells = fine->cells / bin;
    double *angles = WP_NEW(scope, double, views);
    float *binned = WP_NEW(scope, float, 2 * views * cells);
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
            c->peak = fmax(c->peak, binned[i * cells + j]);
        }
    }
    return binned;
}

static void project_image(const coarse *c, const float *x, float *rows) {
    c->op.radon->forward(c->op.radon, c->stream, x, rows, c->work);
    wp_multiply(c->stream, c->op.base.rows, c->op.measured, rows, rows);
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
    c->op = (projected){{radon->rows, radon->columns, wp_operator_work(radon), forward, adjoint, .power = power},
                        radon,
                        .measured = wp_upload(scope, c->stream, binned + radon->rows, radon->rows)};
    c->model.op = &c->op.base;
    c->model.gain = 1;
    c->model.saturation = INFINITY;
    c->model.row_shape = c->model.seen.shape = (wp_shape){2, {c->beam.views, c->beam.cells}};
    c->y = wp_upload(scope, c->stream, binned, radon->rows);
    c->x = wp_array_new(scope, c->stream, radon->columns);
    c->op.bend = wp_array_new(scope, c->stream, radon->rows);
    c->outline = wp_array_new(scope, c->stream, radon->columns);
    c->rows = wp_array_new(scope, c->stream, radon->rows);
    c->work = wp_array_new(scope, c->stream, radon->work);
    if (!wp_scope_ok(scope))
        return false;
    wp_scale(c->stream, radon->rows, 1 / c->peak, c->y, c->y);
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
        wp_scale(c->stream, c->op.base.columns, unit, c->x, c->x);
    }
    wp_scope_close(&local);
}

/* For data with a peak of 1. */
static double hardening_of(const coarse *c) {
    return c->amount * c->square / (1 + c->amount * c->linear);
}

static void draw_outline(const coarse *c) {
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
}

/* Relative to the data, without the bend and with it. */
typedef struct {
    double straight, bent;
} misfits;

/* Sets the amount that brings the data closest to the outline's thickness. */
static misfits match_thickness(coarse *c) {
    const wp_stream *stream = c->stream;
    const size_t n = c->op.base.rows;
    draw_outline(c);
    project_image(c, c->outline, c->rows);
    const double square = wp_dot(stream, n, c->y, c->y);
    wp_combine(stream, n, square / wp_dot(stream, n, c->rows, c->y), c->rows, -1, c->y, c->rows);
    c->amount = wp_dot(stream, n, c->rows, c->op.bend);
    const double left = wp_dot(stream, n, c->rows, c->rows);
    return (misfits){sqrt(left / square), sqrt(fmax(left - c->amount * c->amount, 0) / square)};
}

/* The norm of what some other response would explain of the misfit in `rows`, once the bend has had its part. */
static double kink_of(const coarse *c) {
    const size_t n = c->op.base.rows;
    wp_add(c->stream, n, -c->amount, c->op.bend, c->rows);
    double explained = 0, sum_above = 0, count_above = 0;
    for (int bin = BINS - 1; bin >= 0; bin--) {
        wp_apply(c->stream, n, WP_MAP_ABOVE, c->y, bin ? (double)bin / BINS : -INFINITY, c->work);
        const double sum = wp_dot(c->stream, n, c->work, c->rows), count = wp_sum(c->stream, n, c->work);
        explained += pow(sum - sum_above, 2) / fmax(count - count_above, 1);
        sum_above = sum;
        count_above = count;
    }
    return sqrt(explained);
}

static bool fits_one_material(wp_error *error, coarse *c) {
    misfits found = match_thickness(c);
    for (int round = 1; round < ROUNDS; round++) {
        if (!(found.bent < MOST_MISFIT_AT_FIRST && hardening_of(c) > LEAST_HARDENING))
            return false;
        reconstruct(error, c);
        found = match_thickness(c);
    }
    return found.bent < fmin(MOST_MISFIT, MISFIT_LEFT * found.straight) && kink_of(c) < MOST_KINK * c->amount;
}

/* Leaves the residual in `rows`. */
static double squared_residual(const coarse *c) {
    project_image(c, c->x, c->rows);
    wp_add(c->stream, c->op.base.rows, -1, c->y, c->rows);
    return wp_dot(c->stream, c->op.base.rows, c->rows, c->rows);
}

/* The corrected data are linear in the amount, so it is projected out, and only the image is left to find. */
static bool reconciles_views(wp_error *error, coarse *c, double straight_square) {
    double square = straight_square;
    c->op.freed = true;
    c->amount = 0;
    for (int round = 0; round < ROUNDS && (round == 0 || set_bend(c)); round++) {
        reconstruct(error, c);
        square = squared_residual(c);
        c->amount = wp_dot(c->stream, c->op.base.rows, c->rows, c->op.bend);
        square -= c->amount * c->amount;
    }
    const double explained = straight_square - square;
    return square < pow(MISFIT_LEFT, 2) * straight_square && explained > pow(LEAST_CONFLICT * c->amount, 2);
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
        const double square = squared_residual(&c);
        if (set_bend(&c) && (fits_one_material(error, &c) || reconciles_views(error, &c, square)) &&
            hardening_of(&c) > LEAST_HARDENING)
            response->hardening = hardening_of(&c) / c.peak;
    }
    wp_scope_close(&local);
    return wp_monitor_check(stream.monitor, error) && error->status == WP_OK;
}
