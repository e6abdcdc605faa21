/* Times one job through the C API, with its arrays in memory, and prints the seconds and the machine's limit for them.
 *
 *     bench_job deconv data@image.npy psf@kernel.npy method=vb threads=1 positive
 *
 * The limit counts each Fourier transform and projection at the best time seen for its size, plus two copies of its
 * array for the arithmetic between them. It is only measured with threads=1. */
#include <stdio.h>
#include <stdlib.h>

#include "backend/rays.h"
#include "io/io.h"

enum { MOST_KINDS = 256 };

typedef struct {
    const char *name;
    size_t size;
    double count, best;
} kind;

static kind kinds[MOST_KINDS];
static const wp_backend *cpu;
static bool counting;

static void note(const char *name, size_t size, double start) {
    const double seconds = wp_seconds() - start;
    kind *k = kinds;
    while (k < kinds + MOST_KINDS - 1 && k->name && (k->name != name || k->size != size))
        k++;
    *k = (kind){name, size, k->count + 1, k->name ? fmin(k->best, seconds) : seconds};
}

#define TIMED(size, call)              \
    const double start = wp_seconds(); \
    call;                              \
    note(__func__, size, start)

static void forward(const wp_fft *fft, int threads, const float *x, float *spectrum, float *work) {
    TIMED(wp_shape_size(&fft->shape), cpu->fft->forward(fft, threads, x, spectrum, work));
}

static void inverse(const wp_fft *fft, int threads, const float *spectrum, float *y, float *work) {
    TIMED(wp_shape_size(&fft->shape), cpu->fft->inverse(fft, threads, spectrum, y, work));
}

static void filter(const wp_fft *fft, int threads, const float *x, const float *real, const float *imaginary,
                   float sign, float *y, float *work) {
    TIMED(wp_shape_size(&fft->shape), cpu->fft->filter(fft, threads, x, real, imaginary, sign, y, work));
}

static void project(const wp_stream *stream, const wp_rays *rays, const float *x, float *y, float *work) {
    TIMED(wp_ray_work(rays), cpu->rays->project(stream, rays, x, y, work));
}

static void back_project(const wp_stream *stream, const wp_rays *rays, wp_ray_weights weights, const float *y, float *x,
                         float *work) {
    TIMED(wp_ray_work(rays), cpu->rays->back_project(stream, rays, weights, y, x, work));
}

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's --wrap sets these names.
const wp_backend *__real_wp_cpu_backend(size_t index);

const wp_backend *__wrap_wp_cpu_backend(size_t index) {
    static wp_backend timed;
    static wp_fft_kernels fft;
    static struct wp_ray_kernels rays;
    if (!counting || index > 0)
        return __real_wp_cpu_backend(index);
    cpu = __real_wp_cpu_backend(0);
    timed = *cpu;
    fft = *cpu->fft;
    fft.forward = forward;
    fft.inverse = inverse;
    fft.filter = filter;
    rays = *cpu->rays;
    rays.project = project;
    rays.back_project = back_project;
    timed.fft = &fft;
    timed.rays = &rays;
    return &timed;
}
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

static double copy_seconds(wp_scope *scope, size_t size) {
    float *from = WP_NEW(scope, float, size), *to = WP_NEW(scope, float, size);
    double best = INFINITY;
    for (int trial = 0; from && to && trial < 6; trial++) {
        const double start = wp_seconds();
        cpu->combine(&(wp_stream){cpu, .threads = 1}, size, 1, trial % 2 ? to : from, 0, NULL, trial % 2 ? from : to);
        best = fmin(best, wp_seconds() - start);
    }
    return best;
}

static void set(wp_scope *scope, wp_job *job, char *word) {
    char *value = word + strcspn(word, "=@");
    const char mark = *value;
    *value++ = 0;
    if (mark != '@') {
        wp_job_set(job, word, mark ? value : NULL);
        return;
    }
    wp_source *source = wp_source_open(scope, (const char *[]){value}, 1);
    const float *values = source ? wp_source_read_all(scope, source) : NULL;
    if (values)
        wp_job_set_array(job, word, values, &wp_source_layout(source)->shape);
}

int main(int count, char **words) {
    wp_error error = {0};
    wp_scope scope = wp_scope_open(&error);
    for (int i = 2; i < count; i++)
        counting |= strcmp(words[i], "threads=1") == 0;
    wp_job *job = wp_job_new(count > 1 ? words[1] : "");
    for (int i = 2; i < count; i++)
        set(&scope, job, words[i]);
    const double start = wp_seconds();
    const wp_status status = error.status ? error.status : wp_job_run(job);
    const double seconds = wp_seconds() - start;
    double limit = 0;
    for (const kind *k = kinds; k < kinds + MOST_KINDS && k->name; k++)
        limit += k->count * (k->best + 2 * copy_seconds(&scope, k->size));
    const bool solved = status == WP_OK || status == WP_NOT_CONVERGED;
    if (solved)
        printf("%g %g\n", seconds, limit);
    else
        fprintf(stderr, "%s\n", error.status ? error.message : wp_job_message(job));
    wp_job_free(job);
    wp_scope_close(&scope);
    return solved ? 0 : 1;
}
