#include "report/sim.h"

#include "instrument/microscope/fourier.h"
#include "instrument/microscope/sim/sim.h"
#include "io/axes.h"
#include "operator/frequencies.h"

enum { RINGS = 96 };

/* Where signal and noise are equally strong, a Wiener filter leaves half the noise's power in the estimate. */
static const double BREAK_EVEN = 0.5;

static size_t zoom_of(const wp_setup *setup) {
    return setup->result.shape.n[setup->result.shape.rank - 1] / setup->data.shape.n[setup->data.shape.rank - 1];
}

static double residual_variance(const wp_problem *problem, const wp_residuals *residuals) {
    double sum = 0, count = 0;
    for (size_t i = 0, n = wp_shape_size(&problem->model.seen.shape); i < n; i++)
        if (!isnan(residuals->scores[i])) {
            sum += pow(problem->model.data[i] / problem->data_unit - residuals->prediction[i], 2);
            count++;
        }
    return sum / count;
}

/* In each ring about the z axis, the power that the estimate puts into the data is compared with the noise's. */
json_t *wp_sim_resolution(wp_scope *scope, const wp_setup *setup, const wp_problem *problem,
                          const wp_solution *solution, const wp_residuals *residuals) {
    const wp_stream *stream = setup->stream;
    const wp_fft *fft = problem->model.fft;
    const int y = fft->shape.rank - 2;
    const float *transform = wp_spectrum_new(scope, stream, fft, wp_solution_field(solution, "estimate")->values);
    const float *spectrum = transform ? wp_download(scope, stream, transform, 2 * fft->bins) : NULL;
    const float *power =
        wp_download(scope, stream, problem->model.op->power(problem->model.op, scope, stream, fft), fft->bins);
    const int32_t *down = wp_bin_cycles(scope, stream, fft, y), *across = wp_bin_cycles(scope, stream, fft, y + 1);
    const int32_t *deep = y ? wp_bin_cycles(scope, stream, fft, 0) : NULL;
    if (!spectrum || !wp_scope_ok(scope))
        return NULL;
    double sums[RINGS] = {0}, counts[RINGS] = {0};
    for (size_t bin = 0; bin < fft->bins; bin++) {
        const size_t ring =
            (size_t)(RINGS * hypot(down[bin] / (double)fft->shape.n[y], across[bin] / (double)fft->shape.n[y + 1]));
        if (deep && deep[bin] != 0)
            continue;
        sums[ring] +=
            power[bin] * (spectrum[bin] * spectrum[bin] + spectrum[fft->bins + bin] * spectrum[fft->bins + bin]);
        counts[ring]++;
    }
    const double noise = residual_variance(problem, residuals) * (double)wp_shape_size(&problem->model.view.shape);
    double reached = NAN;
    for (size_t ring = 1; ring < RINGS; ring++)
        if (sums[ring] > BREAK_EVEN * noise * counts[ring])
            reached = (double)((ring + 1) * zoom_of(setup)) / RINGS;
    json_t *resolution = json_object();
    const double pixel = wp_step_in_metres(&setup->data.axes[setup->data.shape.rank - 1]);
    wp_json_number(resolution, "frequency", reached);
    wp_json_number(resolution, "period_nm", pixel > 0 ? 1e9 * pixel / reached : NAN);
    return resolution;
}

/* log10 of the amplitudes of an n[1] by n[2] image, with zero frequency in the middle of an array of `shape`. What
 * lies past the image's own frequencies gets the least value. */
static float *log_spectrum(wp_scope *scope, const float *image, const size_t n[3], const wp_shape *shape) {
    const size_t size = n[1] * n[2];
    float *windowed = WP_NEW(scope, float, size), *shown = WP_NEW(scope, float, wp_shape_size(shape));
    float complex *spectrum = WP_NEW(scope, float complex, size);
    wp_fourier fourier;
    if (!windowed || !shown || !spectrum || !wp_fourier_init(scope, 1, n, &fourier))
        return NULL;
    for (size_t i = 0; i < size; i++) {
        const size_t row = i / n[2];
        const double window = sin(M_PI * (double)row / (double)n[1]) * sin(M_PI * (double)(i % n[2]) / (double)n[2]);
        windowed[i] = isnan(image[i]) ? 0 : (float)(window * window / (double)size) * image[i];
    }
    wp_fourier_forward(&fourier, windowed, spectrum);
    const float least = 1e-7F * cabsf(spectrum[0]) + 1e-37F;
    for (size_t i = 0; i < wp_shape_size(shape); i++)
        shown[i] = log10f(least);
    for (size_t i = 0; i < size; i++) {
        const size_t row = (i / n[2] + n[1] / 2) % n[1] + shape->n[0] / 2 - n[1] / 2;
        const size_t column = (i + n[2] / 2) % n[2] + shape->n[1] / 2 - n[2] / 2;
        shown[row * shape->n[1] + column] = log10f(cabsf(spectrum[i]) + least);
    }
    return shown;
}

bool wp_report_add_sim(wp_scope *scope, wp_report *report, const wp_setup *setup, const float *data,
                       const float *estimate) {
    const wp_shape result = wp_shape_of_axes(&setup->result.shape, setup->result_axes);
    const size_t zoom = zoom_of(setup);
    size_t n[3];
    wp_three_axes(&result, n);
    const size_t coarse[3] = {1, n[1] / zoom, n[2] / zoom}, middle = n[0] / 2;
    const float *widefield = wp_sim_widefield(scope, setup, data);
    float *enlarged = WP_NEW(scope, float, wp_shape_size(&result));
    if (!widefield || !enlarged)
        return false;
    for (size_t i = 0; i < n[0] * n[1] * n[2]; i++)
        enlarged[i] = widefield[i / n[2] / zoom * coarse[2] + i % n[2] / zoom];
    const wp_shape shape = {2, {n[1], n[2]}};
    const float *before = log_spectrum(scope, widefield + middle * coarse[1] * coarse[2], coarse, &shape);
    const float *after = log_spectrum(scope, estimate + middle * n[1] * n[2], (size_t[]){1, n[1], n[2]}, &shape);
    return before && after && wp_report_add_field(report, "widefield", false, enlarged) &&
           wp_report_add_spectrum(report, "widefield", &shape, before) &&
           wp_report_add_spectrum(report, "estimate", &shape, after);
}
