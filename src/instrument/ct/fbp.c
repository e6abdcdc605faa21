/* Filtered back-projection: weigh each ray by its share of the lines through the sample, apply the ramp along the
 * detector, and smear the views back. */
#include "instrument/ct/ct.h"
#include "optimise/terms.h"

/* The weight fades over this angle towards an end of the scan, so that the ramp meets no step. */
static const double FADE = 20 * M_PI / 180;
/* An axis further than this share of the detector from its middle leaves rays that are seen from one side only. */
static const double OFF_CENTRE = 0.05;
/* In voxels times views, about half a millisecond: less does not repay starting a thread for a single pass. */
static const double LEAST_PER_THREAD = 0x1p22;

static const wp_option options[] = {
    {"filter", WP_OPTION_CHOICE, "ramp|shepp-logan|cosine|hamming|hann", "ramp",
     .help = "fbp's filter, from the sharpest to the smoothest."},
    {0},
};

static double sinc(double t) {
    return t == 0 ? 1 : sin(M_PI * t) / (M_PI * t);
}

/* |frequency| up to half a cycle per cell. Sampling it here, and not as a spectrum, keeps the mean level right. */
static double ramp(double t) {
    return sinc(t) / 2 - pow(sinc(t / 2), 2) / 4;
}

static double filter_tap(const char *name, double t) {
    if (strcmp(name, "shepp-logan") == 0)
        return 2 / (M_PI * M_PI * (1 - 4 * t * t));
    if (strcmp(name, "cosine") == 0)
        return (ramp(t - 0.5) + ramp(t + 0.5)) / 2;
    const double side = strcmp(name, "hann") == 0 ? 0.25 : strcmp(name, "hamming") == 0 ? 0.23 : 0;
    return (1 - 2 * side) * ramp(t) + side * (ramp(t - 1) + ramp(t + 1));
}

static float fade(double distance, double width) {
    const float t = wp_min(wp_max((float)(distance / width), 0), 1);
    return t * t * (3 - 2 * t);
}

/* The ramp's tails run past the detector, so the views are widened until they cover the grid. */
typedef struct {
    const wp_model *model;
    const wp_beam *beam; /* as measured */
    wp_beam wide;
    size_t before; /* the cells added in front */

    /* Views that were lost whole are left out of `wide` and the orbit, so their neighbours take over their share. */
    size_t *kept;
    wp_orbit orbit;

    /* Per measured cell. */
    double *lean;
    float *slant;          /* its cosine */
    float *own, *mirrored; /* how fully the cell, and the one opposite, count */
    float *opposite;       /* how fully the view counts that has the same ray from the other side */
} filtering;

static bool widen(wp_scope *scope, filtering *f) {
    const wp_beam *beam = f->beam;
    const double cells = (double)beam->cells, corner = M_SQRT1_2 * (double)(beam->size + 1);
    const double reach = fmin(corner / sqrt(1 - pow(corner / beam->source, 2)) / beam->pitch, 2 * cells);
    f->before = (size_t)fmax(ceil(reach - beam->centre), 0);
    f->wide = *beam;
    f->wide.centre += (double)f->before;
    f->wide.cells = f->before + (size_t)fmax(ceil(beam->centre + reach), cells);
    f->lean = WP_NEW(scope, double, beam->cells);
    f->slant = WP_NEW(scope, float, beam->cells);
    f->own = WP_NEW(scope, float, beam->cells);
    f->mirrored = WP_NEW(scope, float, beam->cells);
    f->opposite = WP_NEW(scope, float, beam->cells);
    if (!wp_scope_ok(scope))
        return false;
    const double shift = beam->centre - (cells - 1) / 2, overlap = fmax(cells - 2 * fabs(shift), 1);
    const bool lopsided = fabs(shift) > OFF_CENTRE * cells;
    for (size_t j = 0; j < beam->cells; j++) {
        const double outwards = copysign(1, -shift) * ((double)j - beam->centre);
        f->lean[j] = wp_beam_lean(beam, (double)j);
        f->slant[j] = (float)cos(f->lean[j]);
        f->own[j] = lopsided ? fade(overlap / 2 + outwards, overlap) : 1;
        f->mirrored[j] = lopsided ? fade(overlap / 2 - outwards, overlap) : 1;
    }
    return true;
}

static bool is_measured(const wp_model *model, size_t ray) {
    return !isnan(model->data[ray]) && (!model->variance || isfinite(model->variance[ray]));
}

static bool keep_views(wp_scope *scope, filtering *f) {
    const wp_beam *beam = f->beam;
    double *angles = WP_NEW(scope, double, beam->views);
    f->kept = WP_NEW(scope, size_t, beam->views);
    if (!angles || !f->kept)
        return false;
    f->wide.views = 0;
    f->wide.angles = angles;
    for (size_t view = 0; view < beam->views; view++) {
        size_t j = 0;
        while (j < beam->cells && !is_measured(f->model, view * beam->cells + j))
            j++;
        angles[f->wide.views] = beam->angles[view];
        f->kept[f->wide.views] = view;
        f->wide.views += j < beam->cells;
    }
    return wp_orbit_init(scope, &f->orbit, angles, f->wide.views);
}

static void read_view(const filtering *f, size_t view, float factor, float *values) {
    const size_t cells = f->beam->cells;
    const float *data = f->model->data + view * cells;
    int lost = 0;
    for (size_t j = 0; j < cells; j++) {
        values[j] = factor * data[j];
        lost += isnan(data[j]);
    }
    for (size_t j = 0; f->model->variance && j < cells; j++)
        if (!is_measured(f->model, view * cells + j)) {
            values[j] = NAN;
            lost++;
        }
    if (lost)
        wp_fill_view(values, cells);
}

/* A line that was measured twice is shared between its two rays. This is Parker's weighting for a short scan, and
 * the blend across the axis for an offset one. */
static void weigh_view(const filtering *f, const wp_stop *stop, float *values) {
    const size_t cells = f->beam->cells, differing = isfinite(f->beam->source) && f->orbit.arc_count ? cells : 1;
    const float here = fade(wp_orbit_depth(&f->orbit, stop->angle), FADE), width = (float)stop->width;
    for (size_t j = 0; j < differing; j++)
        f->opposite[j] = fade(wp_orbit_depth(&f->orbit, stop->angle + M_PI - 2 * f->lean[j]), FADE);
    const float first = f->opposite[0];
    for (size_t j = differing; j < cells; j++)
        f->opposite[j] = first;
#pragma omp simd
    for (size_t j = 0; j < cells; j++) {
        const float own = here * f->own[j] + WP_TINY;
        values[j] *= width * f->slant[j] * (own / (own + f->opposite[j] * f->mirrored[j]));
    }
}

/* A shadow that is cut off is carried on and faded out, which spares the image a bright rim. */
static void extend_view(const filtering *f, float *view) {
    const size_t cells = f->beam->cells, end = f->before + cells;
    const size_t counts[2] = {f->before, f->wide.cells - end}, group = 1 + cells / 256;
    float ends[2] = {0};
    for (size_t j = 0; j < group; j++) {
        ends[0] += view[f->before + j] / (float)group;
        ends[1] += view[end - 1 - j] / (float)group;
    }
    for (int side = 0; side < 2; side++) {
        const double length = fmin((double)counts[side], (double)cells / 4);
        for (size_t j = 0; j < counts[side]; j++)
            view[side ? end + j : f->before - 1 - j] = ends[side] * fade(length - (double)j, length);
    }
}

/* The spectrum of the filter's taps, for one view at a time. */
static const float *filter_gain(wp_scope *scope, const wp_stream *stream, const wp_fft *fft, const char *name) {
    const size_t length = fft->shape.n[0];
    float *taps = WP_NEW(scope, float, length);
    for (size_t i = 0; taps && i <= length / 2; i++)
        taps[i] = taps[(length - i) % length] = (float)filter_tap(name, (double)i);
    return wp_spectrum_new(scope, stream, fft, wp_upload(scope, stream, taps, length));
}

/* The adjoint's weights sum to 1 / (size pitch cos lean), the taps lack 1 / pitch, and the unknown is size times the
 * attenuation per voxel. */
static const float *smear_factors(wp_scope *scope, const wp_stream *stream, const wp_beam *wide) {
    float *factors = WP_NEW(scope, float, wide->cells);
    for (size_t j = 0; factors && j < wide->cells; j++)
        factors[j] = (float)(cos(wp_beam_lean(wide, (double)j)) * (double)(wide->size * wide->size));
    return wp_upload(scope, stream, factors, wide->cells);
}

/* Each view goes through all its steps while it is in the cache. */
static float *filtered_views(wp_scope *scope, const wp_request *request, const filtering *f, double data_unit) {
    const wp_stream stream = {request->stream->backend, 1, request->stream->monitor};
    const size_t width = f->wide.cells, length = stream.backend->fft->good_size(2 * width, true);
    const wp_fft *fft = stream.backend->fft->plan(scope, &(wp_shape){1, {length}}, 1);
    if (!fft)
        return NULL;
    const float *gain = filter_gain(scope, &stream, fft, wp_setting_text(request->settings, "filter"));
    const float *factors = smear_factors(scope, &stream, &f->wide);
    float *view = WP_NEW(scope, float, width), *views = wp_array_new(scope, &stream, f->wide.views * width);
    float *padded = wp_array_new(scope, &stream, length), *filtered = wp_array_new(scope, &stream, length);
    float *work = wp_array_new(scope, &stream, fft->work);
    if (!wp_scope_ok(scope))
        return NULL;
    for (const wp_stop *stop = f->orbit.stops; stop < f->orbit.stops + f->orbit.views; stop++) {
        read_view(f, f->kept[stop->view], (float)(1 / data_unit), view + f->before);
        weigh_view(f, stop, view + f->before);
        extend_view(f, view);
        stream.backend->upload(&stream, padded, view, width * sizeof *view);
        wp_filter(&stream, fft, padded, gain, filtered, work);
        wp_multiply(&stream, width, factors, filtered, views + stop->view * width);
    }
    return views;
}

static bool reconstruct(wp_scope *scope, const wp_problem *problem, const wp_request *request, float *x) {
    filtering f = {&problem->model, .beam = &problem->model.tomograph->beam};
    const double worthwhile = (double)problem->grid_size * (double)f.beam->views / LEAST_PER_THREAD;
    const int threads = (int)fmin(request->stream->threads, fmax(worthwhile, 1));
    const wp_stream *stream = &(wp_stream){request->stream->backend, threads, request->stream->monitor};
    const wp_operator *radon = widen(scope, &f) && keep_views(scope, &f) ? wp_radon_new(scope, stream, &f.wide) : NULL;
    const float *views = radon ? filtered_views(scope, request, &f, problem->data_unit) : NULL;
    float *work = views ? wp_array_new(scope, stream, radon->work) : NULL;
    if (work)
        wp_radon_smear(radon, stream, views, x, work);
    return work != NULL;
}

static const char *obstacle(const wp_problem *problem) {
    if (!problem->model.tomograph || problem->synthesis)
        return "it is for the command ct, without a prior";
    return wp_problem_bounded(problem) ? "it can't keep to bounds" : NULL;
}

static bool solve(wp_scope *scope, const wp_problem *problem, const wp_request *request, wp_solution *solution) {
    float *x = wp_array_new(scope, request->stream, problem->size);
    wp_scope local = wp_scope_open(scope->error);
    const bool done =
        x && wp_without_priors(scope->error, problem, request, solution) && reconstruct(&local, problem, request, x);
    wp_scope_close(&local);
    if (problem->model.tomograph->orbit.covered < 0.97 * M_PI)
        solution->approximation = "the scan covers less than a half turn, and the missing views count as empty";
    wp_solution_add(solution, (wp_field){"estimate", x, false, problem->unit});
    return done;
}

const wp_method wp_fbp_method = {"fbp", "filtered back-projection", options, false, obstacle, .solve = solve};
