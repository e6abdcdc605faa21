#include "instrument/microscope/illumination/stack.h"

enum { TAPER = 8, DARK_BLOCK = 8 };
static const double LEAST_TRANSFER = 0.004;
/* The notch spans this share of the cut-off, and at least this many bins. */
static const double NOTCH = 0.08, NOTCH_BINS = 4;

static float *new_taper(wp_scope *scope, size_t n) {
    float *taper = WP_NEW(scope, float, n);
    for (size_t i = 0; taper && i < n; i++)
        taper[i] = (float)pow(sin(M_PI_2 * fmin(((double)wp_min_size(i, n - 1 - i) + 0.5) / TAPER, 1)), 2);
    return taper;
}

static bool tabulate_frequencies(wp_scope *scope, wp_stack *s) {
    const size_t *n = s->fourier.n + 1;
    for (int axis = 0; axis < 2; axis++) {
        s->frequencies[axis] = WP_NEW(scope, float, n[axis]);
        for (size_t i = 0; s->frequencies[axis] && i < n[axis]; i++)
            s->frequencies[axis][i] = (float)wp_frequency(i, n[axis]);
    }
    s->radii = WP_NEW(scope, float, n[0] * n[1]);
    for (size_t row = 0; wp_scope_ok(scope) && row < n[0]; row++)
        for (size_t column = 0; column < n[1]; column++)
            s->radii[row * n[1] + column] =
                sqrtf(wp_squared(wp_complex(s->frequencies[0][row], s->frequencies[1][column])));
    return wp_scope_ok(scope);
}

/* The least mean of a block, over all the frames. Call it while the images are still raw. */
static double darkest_block(const wp_stack *s) {
    const size_t *n = s->fourier.n, across = n[2] / DARK_BLOCK, down = n[1] / DARK_BLOCK;
    double darkest = INFINITY;
    for (size_t block = 0; block < n[0] * down * across; block++) {
        const size_t corner =
            (block / across / down * n[1] + block / across % down * DARK_BLOCK) * n[2] + block % across * DARK_BLOCK;
        double sum = 0;
        for (size_t frame = 0; frame < s->frames->acquisition->frames; frame++)
            for (size_t i = 0; i < DARK_BLOCK * DARK_BLOCK; i++)
                sum += s->images[frame * s->fourier.size + corner + i / DARK_BLOCK * n[2] + i % DARK_BLOCK];
        darkest = fmin(darkest, sum / (double)(s->frames->acquisition->frames * DARK_BLOCK * DARK_BLOCK));
    }
    return isfinite(darkest) ? darkest : 0;
}

/* What was not measured gets the mean. */
static double centre_and_taper(const wp_stack *s, float *image) {
    const size_t *n = s->fourier.n;
    double sum = 0, weight = 0;
    for (size_t line = 0, i = 0; line < n[0] * n[1]; line++)
        for (size_t x = 0; x < n[2]; x++, i++) {
            const float w = isnan(image[i]) ? 0 : s->taper[0][line % n[1]] * s->taper[1][x];
            sum += w > 0 ? w * image[i] : 0;
            weight += w;
        }
    const float mean = (float)(sum / fmax(weight, 1e-30));
    for (size_t line = 0, i = 0; line < n[0] * n[1]; line++)
        for (size_t x = 0; x < n[2]; x++, i++)
            image[i] = isnan(image[i]) ? 0 : (image[i] - mean) * s->taper[0][line % n[1]] * s->taper[1][x];
    return mean;
}

bool wp_stack_init(wp_scope *scope, int threads, const wp_frames *frames, wp_stack *s) {
    const wp_acquisition *a = frames->acquisition;
    const size_t area = frames->height * frames->width, size = a->planes * area;
    *s = (wp_stack){frames, .images = WP_NEW(scope, float, a->frames *size),
                    .spectra = WP_NEW(scope, float complex, a->frames *size),
                    .taper = {new_taper(scope, frames->height), new_taper(scope, frames->width)}};
    if (!wp_scope_ok(scope) ||
        !wp_fourier_init(scope, threads, (size_t[]){a->planes, frames->height, frames->width}, &s->fourier) ||
        !tabulate_frequencies(scope, s))
        return false;
    float largest = 0;
    for (size_t i = 0; i < a->frames * size; i++)
        largest = fabsf(frames->data[i]) > largest ? fabsf(frames->data[i]) : largest;
    if (!(largest > 0 && isfinite(largest)))
        return wp_refuse(scope->error, "the frames are all zero or NaN, or hold an infinite value; check the file");
    s->unit = largest;
    for (size_t i = 0; i < a->frames * a->planes; i++) {
        float *image = s->images + a->sections[i].frame * size + a->sections[i].plane * area;
        for (size_t j = 0; j < area; j++)
            image[j] = frames->data[i * area + j] / largest;
    }
    s->darkest = darkest_block(s);
    for (size_t frame = 0; frame < a->frames; frame++) {
        s->means[frame] = centre_and_taper(s, s->images + frame * size);
        wp_fourier_forward(&s->fourier, s->images + frame * size, s->spectra + frame * size);
    }
    if (!wp_transfer_init(scope, s, &frames->kernels[0], &s->transfers[0]))
        return false;
    s->notch =
        (float)fmax(NOTCH * s->transfers[0].cutoff, NOTCH_BINS / (double)wp_min_size(frames->height, frames->width));
    return true;
}

/* out[outer][f][inner] = the sum over j of in[outer][j][inner] exp(-2 pi i (first + f step) (j - centre)) */
static float complex *transform_axis(wp_scope *scope, const float complex *in, const size_t n[3], double centre,
                                     size_t count, double first, double step) {
    float complex *out = in ? WP_NEW(scope, float complex, n[0] * count * n[2]) : NULL;
    for (size_t f = 0; out && f < count; f++)
        for (size_t j = 0; j < n[1]; j++) {
            const float complex factor =
                cexpf((float)(-2 * M_PI * (first + (double)f * step) * ((double)j - centre)) * I);
            for (size_t outer = 0; outer < n[0]; outer++)
                for (size_t i = 0; i < n[2]; i++)
                    out[(outer * count + f) * n[2] + i] += wp_times(factor, in[(outer * n[1] + j) * n[2] + i]);
        }
    return out;
}

/* Summing along z gives the transfer of the plane in focus, whose reach is the cut-off. */
static void find_cutoff(size_t planes, wp_transfer *t) {
    double sums[WP_TABLE * WP_TABLE] = {0};
    for (size_t i = 0; i < planes * WP_TABLE * WP_TABLE; i++)
        sums[i % (WP_TABLE * WP_TABLE)] += sqrtf(wp_squared(t->values[i]));
    for (int i = 0; i < WP_TABLE * WP_TABLE; i++) {
        const int y = i / WP_TABLE - WP_HALF_TABLE, x = i % WP_TABLE - WP_HALF_TABLE;
        if (sums[i] > LEAST_TRANSFER * sums[WP_TABLE * WP_TABLE / 2])
            t->cutoff = fmax(t->cutoff, fmin(hypot(y, x) + 0.5, WP_HALF_TABLE) / WP_PER_CYCLE);
    }
    for (size_t z = 0; z < planes; z++)
        t->typical = fmax(t->typical, cabsf(wp_transfer_at(t, z, 0, (float)t->cutoff / 2)));
}

bool wp_transfer_init(wp_scope *scope, const wp_stack *stack, const wp_kernel *kernel, wp_transfer *t) {
    const size_t planes = stack->fourier.n[0], size = wp_shape_size(&kernel->shape),
                 *origin = kernel->origin + kernel->shape.rank - 2;
    const double zoom = (double)stack->frames->zoom, step = 1 / (WP_PER_CYCLE * zoom), to_middle = (zoom - 1) / 2;
    size_t n[3];
    wp_three_axes(&kernel->shape, n);
    float complex *values = WP_NEW(scope, float complex, size);
    for (size_t i = 0; values && i < size; i++)
        values[i] = kernel->values[i];
    values = transform_axis(scope, values, (size_t[]){1, n[0], n[1] * n[2]},
                            kernel->shape.rank == 3 ? (double)kernel->origin[0] : 0, planes, 0, 1 / (double)planes);
    values = transform_axis(scope, values, (size_t[]){planes * n[1], n[2], 1}, (double)origin[1] - to_middle, WP_TABLE,
                            -WP_HALF_TABLE * step, step);
    *t = (wp_transfer){.values = transform_axis(scope, values, (size_t[]){planes, n[1], WP_TABLE},
                                                (double)origin[0] - to_middle, WP_TABLE, -WP_HALF_TABLE * step, step)};
    if (t->values)
        find_cutoff(planes, t);
    return t->values != NULL;
}

bool wp_profile_init(wp_scope *scope, const wp_stack *stack, const float complex *spectra, size_t count,
                     wp_profile *p) {
    const size_t *n = stack->fourier.n, cells = n[0] * (WP_RINGS + 1);
    double lit = (double)(n[0] * count);
    for (int axis = 0; axis < 2; axis++)
        lit *= wp_dot(&stack->fourier.host, n[axis + 1], stack->taper[axis], stack->taper[axis]);
    const size_t first_dark = (size_t)(fmin(1.05 * stack->transfers[0].cutoff, 0.6) * WP_RINGS_PER_CYCLE) + 1;
    double *sums = WP_NEW(scope, double, 2 * cells), *counts = sums + cells, dark = 0, dark_count = 0;
    if (!sums || !(p->rings = WP_NEW(scope, float, cells)))
        return false;
    for (size_t z = 0, i = 0; z < n[0]; z++)
        for (size_t j = 0; j < n[1] * n[2]; j++, i++) {
            const size_t cell = z * (WP_RINGS + 1) + (size_t)(int)(stack->radii[j] * WP_RINGS_PER_CYCLE + 0.5F);
            float power = 0;
            for (size_t one = 0; one < count; one++)
                power += wp_squared(spectra[one * stack->fourier.size + i]);
            sums[cell] += power;
            counts[cell]++;
        }
    for (size_t cell = 0; cell < cells; cell++) {
        const size_t ring = cell % (WP_RINGS + 1);
        p->rings[cell] = counts[cell] > 0 ? (float)(sums[cell] / lit / counts[cell]) + 1e-18F : p->rings[cell - 1];
        dark += ring >= first_dark ? sums[cell] / lit : 0;
        dark_count += ring >= first_dark ? counts[cell] : 0;
    }
    p->noise = dark / dark_count;
    return true;
}

bool wp_group_init(wp_scope *scope, const wp_stack *stack, const double *brightness, const bool *lit,
                   const double *reference, wp_group *g) {
    const size_t size = stack->fourier.size, frames = stack->frames->acquisition->frames;
    double light = 0;
    *g = (wp_group){0};
    for (size_t frame = 0; frame < frames; frame++) {
        light += reference[frame] * brightness[frame];
        if (lit[frame])
            g->frames[g->count++] = frame;
    }
    if (!(g->widefield = WP_NEW(scope, float complex, (1 + g->count) * size)))
        return false;
    g->residuals = g->widefield + size;
    const wp_stream *host = &stack->fourier.host;
    for (size_t frame = 0; frame < frames; frame++)
        if (reference[frame] != 0)
            wp_add(host, 2 * size, reference[frame] / light, (const float *)(stack->spectra + frame * size),
                   (float *)g->widefield);
    for (size_t i = 0; i < g->count; i++)
        wp_combine(host, 2 * size, 1, (const float *)(stack->spectra + g->frames[i] * size), -brightness[g->frames[i]],
                   (const float *)g->widefield, (float *)(g->residuals + i * size));
    return wp_profile_init(scope, stack, g->widefield, 1, &g->of_widefield) &&
           wp_profile_init(scope, stack, g->residuals, g->count, &g->of_residuals);
}

bool wp_group_alone(wp_scope *scope, const wp_stack *stack, const double *brightness, size_t first, size_t count,
                    wp_group *group) {
    bool lit[WP_MAX_FRAMES] = {0};
    double reference[WP_MAX_FRAMES] = {0};
    for (size_t frame = first; frame < first + count; frame++)
        reference[frame] = lit[frame] = true;
    return wp_group_init(scope, stack, brightness, lit, reference, group);
}
