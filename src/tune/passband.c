/* The formula is exact for even phase steps, straight fringes and frames without an edge. Here it is the first step of
 * conjugate gradient on the frames as they are, and a few more steps take out the stripes and ringing that it leaves.
 */
#include "tune/passband.h"

#include "krylov/cg.h"
#include "operator/frequencies.h"
#include "tune/map.h"

enum { RINGS = 40, MOST_STEPS = 20 };

static const double TOLERANCE = 1e-3;
/* The background holds the frequencies up to this share of the limit. */
static const double BACKGROUND = 0.06;
/* Where the lens passes little, a small error in the model would pass for a strong signal. So the signal may rise with
 * frequency only where it is this many times the noise, and P this share of its mean. */
static const double CLEAR = 4, WELL_PASSED = 0.1;
/* A stack's highest frequency along z, over the limit, where it is sampled as usual. */
static const float AXIAL_REACH = 0.4F;
/* No real microscope follows its model more closely than this share of the frames' contrast. */
static const double MODEL_ERROR = 0.03;
/* The range of the ratio, over the mean of P. The least is at the limit, and falls as the square of the frequency. */
static const double LEAST_RATIO = 0.03, GREATEST_RATIO = 1e4;

typedef struct {
    const wp_problem *problem;
    const wp_stream *stream;
    float *radius;   /* on the host, of each bin: its frequency along y and x, over the limit */
    int32_t *depths; /* the same: its cycles along z, or NULL */
    float *ratio, *gain;
    float *image, *work;
} filtering;

bool wp_passband_applies(const wp_problem *problem, const wp_settings *settings) {
    const wp_model *model = &problem->model;
    return model->passband.limit > 0 && !model->variance && !model->guess && wp_setting_is(settings, "prior", "auto") &&
           !wp_setting_given(settings, "tune") && !wp_setting_given(settings, "max-norm") &&
           !wp_setting_given(settings, "max-misfit");
}

static bool locate_bins(wp_scope *scope, filtering *f) {
    const wp_fft *fft = f->problem->model.fft;
    const int y = fft->shape.rank - 2;
    const int32_t *down = wp_bin_cycles(scope, f->stream, fft, y),
                  *across = wp_bin_cycles(scope, f->stream, fft, y + 1);
    const double limit = f->problem->model.passband.limit;
    const float unit[2] = {(float)(1 / limit / (double)fft->shape.n[y]),
                           (float)(1 / limit / (double)fft->shape.n[y + 1])};
    f->depths = y ? wp_bin_cycles(scope, f->stream, fft, 0) : NULL;
    f->radius = WP_NEW(scope, float, fft->bins);
    for (size_t bin = 0; wp_scope_ok(scope) && bin < fft->bins; bin++) {
        const float a = unit[0] * (float)down[bin], b = unit[1] * (float)across[bin];
        f->radius[bin] = sqrtf(a * a + b * b);
    }
    return wp_scope_ok(scope);
}

/* out = A' W (A x - y), or without `data` A' W A x */
static void through_data(const filtering *f, bool data, const float *x, float *out) {
    const wp_term *term = f->problem->terms;
    const wp_pointwise job = {.action = data ? WP_SLOPE : WP_WEIGH,
                              .parts = 1,
                              .part_size = term->op->rows,
                              .offset = term->offset,
                              .precision = term->precision,
                              .factor = 1};
    wp_operator_through_anew(term->op, f->stream, &job, x, out, f->work);
}

/* A smooth scene that goes on past the frame and across gaps, so that the frames less its image have no steps. It is
 * the blurred A' y over the blurred A' A 1, by a kernel whose long tails reach all of the grid. */
static bool find_background(wp_scope *scope, const filtering *f, float *x) {
    const wp_stream *stream = f->stream;
    const wp_fft *fft = f->problem->model.fft;
    const size_t n = f->problem->size;
    float *gain = WP_NEW(scope, float, fft->bins), *weight = wp_array_new(scope, stream, n);
    if (!gain || !weight)
        return false;
    for (size_t bin = 0; bin < fft->bins; bin++) {
        const float across = f->radius[bin] / (float)BACKGROUND;
        const float along = f->depths ? 4 * sinf((float)M_PI * (float)f->depths[bin] / (float)fft->shape.n[0]) : 0;
        const float fall = 1 + across * across;
        gain[bin] = 1 / (fall * fall * (1 + along * along));
    }
    stream->backend->upload(stream, f->gain, gain, fft->bins * sizeof *gain);
    wp_fill(stream, n, 1, f->image);
    through_data(f, false, f->image, weight);
    wp_operator_transpose(f->problem->model.op, stream, f->problem->terms->offset, x, f->work);
    /* Far from any datum both sums are rounding, and there the mean takes over. */
    const double least = 1e-4 / (double)n;
    float *const sums[] = {x, weight};
    for (size_t i = 0; i < WP_COUNT(sums); i++) {
        wp_filter(stream, fft, sums[i], f->gain, sums[i], f->work);
        wp_apply(stream, n, WP_MAP_ADD, sums[i], least * wp_sum(stream, n, sums[i]), sums[i]);
    }
    wp_apply(stream, n, WP_MAP_RECIPROCAL, weight, 1, weight);
    wp_multiply(stream, n, weight, x, x);
    return true;
}

/* Of a bin, in rings: its distance from zero frequency in all directions. */
static float ring_of(const filtering *f, size_t bin) {
    const float along = f->depths ? 2 * AXIAL_REACH * (float)f->depths[bin] / (float)f->problem->model.grid.n[0] : 0;
    return RINGS * wp_min(sqrtf(f->radius[bin] * f->radius[bin] + along * along), 1);
}

/* A' y has the power P^2 signal + P noise, which gives the signal in each ring. */
static bool measure_signal(wp_scope *scope, const filtering *f, const float *pull, const float *power, double noise,
                           double signal[RINGS + 2]) {
    const wp_model *model = &f->problem->model;
    const size_t bins = model->fft->bins;
    const float *transform = wp_spectrum_new(scope, f->stream, model->fft, pull);
    const float *spectrum = transform ? wp_download(scope, f->stream, transform, 2 * bins) : NULL;
    if (!spectrum)
        return false;
    const double per_unknown = 1 / (double)wp_shape_size(&model->view.shape);
    double powers[RINGS + 1] = {0}, squares[RINGS + 1] = {0};
    for (size_t bin = 0; bin < bins; bin++)
        if (f->radius[bin] < 1) {
            const size_t ring = (size_t)(ring_of(f, bin) + 0.5F);
            const double seen = pow(spectrum[bin], 2) + pow(spectrum[bins + bin], 2), p = power[bin];
            signal[ring] += seen * per_unknown - noise * p;
            powers[ring] += p;
            squares[ring] += p * p;
        }
    for (size_t ring = 0; ring <= RINGS; ring++) {
        const bool clear = signal[ring] > CLEAR * noise * powers[ring] &&
                           squares[ring] > WELL_PASSED * f->problem->terms->mean_power * powers[ring];
        signal[ring] = squares[ring] > 0 ? fmax(signal[ring], 0) / squares[ring] : 0;
        if (!clear && ring > RINGS / 4)
            signal[ring] = fmin(signal[ring], signal[ring - 1]);
    }
    return true;
}

static bool set_ratio(wp_scope *scope, const filtering *f, const float *pull, double noise) {
    const wp_term *data = f->problem->terms;
    const size_t bins = f->problem->model.fft->bins;
    const float *power = wp_download(scope, f->stream, data->power, bins);
    double signal[RINGS + 2] = {0};
    float *ratio = WP_NEW(scope, float, bins);
    if (!power || !ratio || !measure_signal(scope, f, pull, power, noise, signal))
        return false;
    const float least = (float)(LEAST_RATIO * data->mean_power), greatest = (float)(GREATEST_RATIO * data->mean_power);
    for (size_t bin = 0; bin < bins; bin++) {
        ratio[bin] = greatest;
        if (f->radius[bin] >= 1)
            continue;
        const float ring = ring_of(f, bin);
        const double *near = signal + (size_t)ring;
        const double here = near[0] + (ring - (float)(int)ring) * (near[1] - near[0]);
        const float bell = wp_max(cosf((float)M_PI_2 * f->radius[bin]), WP_TINY);
        if (here * greatest > noise)
            ratio[bin] = wp_min(
                (float)(noise / here) + power[bin] * (1 / bell - 1) + least * ring * ring / (RINGS * RINGS), greatest);
    }
    f->stream->backend->upload(f->stream, f->ratio, ratio, bins * sizeof *ratio);
    wp_combine(f->stream, bins, 1, f->ratio, 1, data->power, f->gain);
    wp_apply(f->stream, bins, WP_MAP_RECIPROCAL, f->gain, 1, f->gain);
    return true;
}

static void apply(void *context, const float *x, float *y) {
    const filtering *f = context;
    through_data(f, false, x, y);
    wp_filter(f->stream, f->problem->model.fft, x, f->ratio, f->image, f->work);
    wp_add(f->stream, f->problem->size, 1, f->image, y);
}

static double precondition(void *context, const float *r, float *z) {
    const filtering *f = context;
    wp_filter(f->stream, f->problem->model.fft, r, f->gain, z, f->work);
    return wp_dot(f->stream, f->problem->size, r, z);
}

static bool reconstruct(wp_scope *scope, const wp_problem *problem, const wp_request *request, double sigma, float *x,
                        wp_solution *solution) {
    const wp_stream *stream = request->stream;
    const wp_fft *fft = problem->model.fft;
    const size_t n = problem->size, steps = (size_t)wp_setting_number(request->settings, "iterations");
    filtering f = {problem,
                   stream,
                   .ratio = wp_array_new(scope, stream, fft->bins),
                   .gain = wp_array_new(scope, stream, fft->bins),
                   .image = wp_array_new(scope, stream, n),
                   .work = wp_array_new(scope, stream, wp_max_size(fft->work, wp_operator_work(problem->model.op)))};
    float *pull = wp_array_new(scope, stream, n), *work = wp_array_new(scope, stream, wp_cg_work(n));
    if (!wp_scope_ok(scope) || !locate_bins(scope, &f) || !find_background(scope, &f, x))
        return false;
    through_data(&f, true, x, pull);
    wp_scale(stream, n, -1, pull, pull);
    if (!set_ratio(scope, &f, pull, sigma * sigma))
        return false;
    const wp_cg_limits limits = {0, TOLERANCE, steps ? steps : MOST_STEPS};
    const wp_cg_report report =
        wp_conjugate_gradient(stream, &(wp_linear_system){n, apply, precondition, &f}, limits, pull, x, work);
    wp_json_count(solution->details, "iterations", report.steps);
    return true;
}

static double usual_noise(const wp_problem *problem, const wp_stream *stream) {
    const wp_term *data = problem->terms;
    const double mean = wp_sum(stream, data->op->rows, data->offset) / data->count;
    const double variance = wp_dot(stream, data->op->rows, data->offset, data->offset) / data->count - mean * mean;
    return fmax(problem->model.passband.noise / problem->data_unit, MODEL_ERROR * sqrt(fmax(variance, 0)));
}

bool wp_passband_solve(wp_scope *scope, const wp_problem *problem, const wp_request *request, wp_solution *solution) {
    const wp_parameter *given = problem->parameters;
    const double sigma = given->standing == WP_FIXED ? given->value : usual_noise(problem, request->stream);
    float *x = wp_array_new(scope, request->stream, problem->size);
    if (!x || !wp_check_settled(scope->error, problem))
        return false;
    wp_scope local = wp_scope_open(scope->error);
    const bool done = reconstruct(&local, problem, request, sigma, x, solution);
    wp_scope_close(&local);
    json_object_set_new(solution->details, "priors", json_array());
    solution->parameters[0] = wp_point_estimate(sigma);
    solution->approximation = "it is the classical reconstruction, a preview whose finest detail is damped";
    wp_solution_add(solution, (wp_field){"estimate", x, false, problem->unit});
    return done;
}
