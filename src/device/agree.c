#include "device/agree.h"

#include "backend/basis.h"
#include "backend/descent.h"
#include "backend/fringes.h"
#include "backend/rays.h"
#include "device/trials.h"

enum { N = WP_TRIAL_LENGTH, VALUES = WP_TRIAL_ARRAYS * N, MOST_JUMPS = 6 };

/* Relative to 1 plus the value: about a hundred times what two instruction sets differ by. */
static const double TOLERANCE = 1e-3;

void wp_list_tables(const wp_backend *b, wp_table tables[WP_TABLES]) {
    const wp_table all[] = {{b, sizeof *b},
                            {b->fft, sizeof *b->fft},
                            {b->descent, sizeof *b->descent},
                            {b->basis, sizeof *b->basis},
                            {b->rays, sizeof *b->rays},
                            {b->fringes, sizeof *b->fringes}};
    _Static_assert(WP_COUNT(all) == WP_TABLES, "every table is listed");
    memcpy(tables, all, sizeof all);
}

static bool is_complete(const wp_backend *backend) {
    wp_table own[WP_TABLES], cpu[WP_TABLES];
    wp_list_tables(backend, own);
    wp_backend required = *wp_cpu_backend(0);
    required.waves = NULL;
    required.on_host = false;
    wp_list_tables(&required, cpu);
    const void *const null = NULL;
    for (size_t t = 0; t < WP_TABLES; t++)
        for (size_t at = 0; at < own[t].bytes; at += sizeof null)
            if (memcmp((const char *)own[t].start + at, &null, sizeof null) == 0 &&
                memcmp((const char *)cpu[t].start + at, &null, sizeof null) != 0)
                return false;
    return true;
}

static const float *inputs(wp_scope *scope) {
    float *values = WP_NEW(scope, float, VALUES);
    for (size_t i = 0; values && i < VALUES; i++) {
        const float z = wp_normal_at((wp_random){0}, i), share = wp_logistic(2 * z);
        values[i] = i / N == 3 ? wp_max(2.5F * share - 0.5F, 0) : i / N == 4 ? 0.1F + 0.8F * share : z;
    }
    return values;
}

/* The arrays as the trial leaves them, and then its sum. */
static const float *outcome(wp_scope *scope, const wp_backend *backend, const wp_trial *trial, int variant,
                            const float *start) {
    const wp_stream stream = {backend, 1, NULL};
    float *a = wp_upload(scope, &stream, start, VALUES), *values = WP_NEW(scope, float, VALUES + 1);
    if (!a || !values)
        return NULL;
    const wp_trial_arrays arrays = {scope, &stream, a, a + N, a + 2 * N, a + 3 * N, a + 4 * N, a + 5 * N};
    values[VALUES] = (float)trial->run(&arrays, variant);
    backend->download(&stream, values, a, VALUES * sizeof *values);
    return wp_scope_ok(scope) ? values : NULL;
}

static bool near(float value, float expected, double size) {
    return fabsf(value - expected) <= TOLERANCE * (size + fabsf(expected));
}

static bool passes(wp_error *error, const wp_backend *backend, const wp_trial *trial, int variant, const float *start) {
    wp_scope scope = wp_scope_open(error);
    const float *expected = outcome(&scope, wp_cpu_backend(0), trial, variant, start);
    const float *found = expected ? outcome(&scope, backend, trial, variant, start) : NULL;
    size_t misses = 0;
    for (size_t i = 0; found && i < VALUES; i++)
        misses += !near(found[i], expected[i], 1);
    if (found && (misses > (trial->jumps ? MOST_JUMPS : 0) || !near(found[VALUES], expected[VALUES], 10)))
        wp_refuse(error,
                  "the GPU and the CPU disagree on %s (trial %d: %zu values, and the sums %.7g and %.7g), so the GPU "
                  "can't be trusted; use --device cpu, and please report this",
                  trial->name, variant, misses, found[VALUES], expected[VALUES]);
    wp_scope_close(&scope);
    return error->status == WP_OK;
}

bool wp_agrees_with_cpu(wp_error *error, const wp_backend *backend) {
    if (!is_complete(backend))
        return wp_refuse(error, "the CUDA module lacks a kernel; build it afresh, or use --device cpu");
    wp_scope scope = wp_scope_open(error);
    const float *start = inputs(&scope);
    bool agrees = start != NULL;
    for (const wp_trial *trial = wp_trials; trial->name; trial++)
        for (int variant = 0; agrees && variant < trial->variants; variant++)
            agrees = passes(error, backend, trial, variant, start);
    wp_scope_close(&scope);
    return agrees;
}
