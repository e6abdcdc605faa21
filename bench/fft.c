/* Times `filter` with a real gain beside FFTW's real transform and its inverse, which do no multiplication.
 *
 *     bench_fft [SHAPE...]        such as 256x256 or 42x195x208
 *
 * A time is the least of many, in microseconds. FFTW has one thread. */
#include <fftw3.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "backend/cpu/fft/fft.h"

enum { ISAS = 3 };

typedef struct {
    const wp_fft_kernels *kernels; /* NULL for FFTW */
    const wp_fft *fft;
    int threads;
    float *x, *y, *gain, *work;
    fftwf_plan forward, inverse;
} contender;

static double microseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return 1e6 * (double)now.tv_sec + 1e-3 * (double)now.tv_nsec;
}

static double least_time(const contender *c, size_t size) {
    size_t repeats = 1 + 100000 / size;
    for (size_t i = 0; i < size; i++)
        c->x[i] = (float)(i * 7919 % 1009);
    double least = INFINITY, deadline = microseconds() + 2e5;
    for (int trial = 0; trial < 5 || microseconds() < deadline; trial++) {
        double start = microseconds();
        for (size_t i = 0; i < repeats; i++) {
            if (c->kernels) {
                c->kernels->filter(c->fft, c->threads, c->x, c->gain, NULL, 1, c->y, c->work);
            } else {
                fftwf_execute(c->forward);
                fftwf_execute(c->inverse);
            }
        }
        least = fmin(least, (microseconds() - start) / (double)repeats);
    }
    return least;
}

static double time_ours(const wp_fft_kernels *kernels, const wp_shape *shape, int threads, double *planning) {
    wp_error error = {0};
    wp_scope scope = wp_scope_open(&error);
    size_t size = wp_shape_size(shape);
    double start = microseconds(), time = NAN;
    contender c = {kernels, kernels->plan(&scope, shape, threads), .threads = threads};
    *planning = microseconds() - start;
    if (c.fft && (c.x = WP_NEW(&scope, float, size)) && (c.y = WP_NEW(&scope, float, size)) &&
        (c.gain = wp_duplicate(&scope, c.fft->multiplicity, c.fft->bins * sizeof(float))) &&
        (c.work = WP_NEW(&scope, float, c.fft->work)))
        time = least_time(&c, size);
    wp_scope_close(&scope);
    return time;
}

static double time_fftw(const wp_shape *shape, unsigned effort) {
    wp_error error = {0};
    wp_scope scope = wp_scope_open(&error);
    size_t size = wp_shape_size(shape);
    int n[WP_MAX_RANK];
    for (int axis = 0; axis < shape->rank; axis++)
        n[axis] = (int)shape->n[axis];
    contender c = {.x = WP_NEW(&scope, float, size), .y = WP_NEW(&scope, float, size)};
    fftwf_complex *spectrum = WP_NEW(&scope, fftwf_complex, size);
    double time = NAN;
    if (c.x && c.y && spectrum) {
        fftwf_forget_wisdom();
        c.forward = fftwf_plan_dft_r2c(shape->rank, n, c.x, spectrum, effort);
        c.inverse = fftwf_plan_dft_c2r(shape->rank, n, spectrum, c.y, effort);
        time = least_time(&c, size);
        fftwf_destroy_plan(c.forward);
        fftwf_destroy_plan(c.inverse);
    }
    wp_scope_close(&scope);
    return time;
}

static bool parse_shape(const char *text, wp_shape *shape) {
    for (char *end; shape->rank < 3; text = end + 1) {
        size_t n = shape->n[shape->rank++] = strtoul(text, &end, 10);
        if (n == 0 || *end != 'x')
            return n > 0 && *end == '\0';
    }
    return false;
}

static void print_row(const wp_shape *shape) {
    const wp_fft_kernels *tables[ISAS] = {&wp_cpu_fft_baseline}, *best = tables[0];
#ifdef __x86_64__
    tables[1] = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") ? &wp_cpu_fft_avx2 : NULL;
    tables[2] = __builtin_cpu_supports("avx512vl") ? &wp_cpu_fft_avx512 : NULL;
#endif
    double planning;
    printf("%-12s", wp_shape_text(shape).text);
    printf(" %10.2f", time_fftw(shape, FFTW_ESTIMATE));
    printf(" %10.2f", time_fftw(shape, FFTW_MEASURE));
    for (size_t isa = 0; isa < ISAS; isa++) {
        printf(" %10.2f", tables[isa] ? time_ours(tables[isa], shape, 1, &planning) : NAN);
        best = tables[isa] ? tables[isa] : best;
    }
    printf(" %10.2f", time_ours(best, shape, 2, &planning));
    printf(" %10.0f\n", planning);
    fflush(stdout);
}

int main(int argc, char **argv) {
    static const char *const usual[] = {"256x256",   "270x272",    "288x288", "528x528", "1024x1024",
                                        "2048x2048", "42x195x208", "211x211", "509x761", "200",
                                        "4096",      "20000",      "10007",   NULL};
    printf("%-12s %10s %10s %10s %10s %10s %10s %10s\n", "shape", "ESTIMATE", "MEASURE", "baseline", "avx2", "avx512",
           "2 threads", "planning");
    for (const char *const *text = argc > 1 ? (const char *const *)argv + 1 : usual; *text; text++) {
        wp_shape shape = {0};
        if (!parse_shape(*text, &shape)) {
            fprintf(stderr, "%s is not a shape: give one to three lengths, such as 256x256\n", *text);
            return 2;
        }
        print_row(&shape);
    }
    return 0;
}
