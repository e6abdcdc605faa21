/* One wave, measured against the model. A residual holds amplitude / 2 H(q) X(q - k), and the widefield H(q) X(q).
 * Filtering each by the other's H makes them the same image but for the factor amplitude / 2 exp(2 pi i k . r), which
 * a regression then finds. Their noise is independent, so the widefield's only has to be taken out of its power. */
#include "instrument/microscope/illumination/wave_fit.h"

enum { BLOCK = 8, MARGIN = 4, RAMP = 10, HALVINGS = 12, SCAN_PER_BIN = 5, SCAN_BINS = 3 };

typedef struct {
    const wp_stack *stack;
    const wp_group *group;
    wp_wave *wave;
    wp_fit_kind kind;
    size_t down, across; /* blocks */
    float complex *filter, *spectrum;
    float *scene[2], *image[2];
    double complex *sums;             /* of residual conj(scene) exp(-2 pi i k . r): (frame, block) */
    double *power, signal;            /* of the scene in each block, and in all without its noise */
    double complex *turns[2], *lines; /* scratch: along each axis, and per frame and row of blocks */
    float complex *carrier;           /* along x */
    float *products[2];               /* of a line */
    float *window[2];
} fitting;

/* The weight of the frequency that lies at q in the residual and at q - k in the widefield, times the H that `shifted`
 * (the residual) or the widefield lacks. The weight is that of least squares, capped where the fringes stand far above
 * the noise: there the model's own errors count. */
static float complex gain_at(const fitting *f, size_t z, const float q[2], const float from[2], bool shifted) {
    const wp_transfer *plain = &f->stack->transfers[0], *own = &f->stack->transfers[f->wave->kernel];
    const float there = sqrtf(q[0] * q[0] + q[1] * q[1]), here = sqrtf(from[0] * from[0] + from[1] * from[1]);
    const float outer =
        wp_min(wp_max(0.5F + 4 * (there * there - here * here) / (float)(plain->cutoff * plain->cutoff), 0), 1);
    const float share = f->kind == WP_FIT_OUTER ? outer : f->kind == WP_FIT_INNER ? 1 - outer : 1;
    if (share == 0)
        return 0;
    const float complex seen = wp_transfer_at(plain, z, from[0], from[1]), passed = wp_transfer_at(own, z, q[0], q[1]);
    const float power = wp_profile_at(&f->group->of_widefield, z, here), passes = wp_squared(seen);
    /* A stack's ends leak power to where the lens passes little, so there the widefield is not believed. */
    const float doubt = (f->stack->fourier.n[0] > 1 ? 0.7F : 0.1F) * (float)plain->typical;
    const float believed = passes + doubt * doubt;
    const float scene = wp_max(power - (float)f->group->of_widefield.noise, 0) * passes / (believed * believed);
    const float spread = wp_profile_at(&f->group->of_residuals, z, there) + wp_squared(passed) * scene / 16;
    return wp_notch(f->stack, here) * wp_notch(f->stack, there) * sqrtf(share * scene / spread / power) *
           (shifted ? seen : passed);
}

/* Returns the filter's mean square. */
static double make_filter(const fitting *f, bool shifted) {
    const size_t *n = f->stack->fourier.n;
    const float k[2] = {(float)f->wave->k[0], (float)f->wave->k[1]}, cutoff = (float)f->stack->transfers[0].cutoff;
    double sum = 0;
    memset(f->filter, 0, f->stack->fourier.size * sizeof *f->filter);
    for (size_t line = 0; line < n[0] * n[1]; line++) {
        float q[2] = {f->stack->frequencies[0][line % n[1]] + (shifted ? 0 : k[0])}, from[2] = {q[0] - k[0]};
        if (wp_max(fabsf(q[0]), fabsf(from[0])) >= wp_min(cutoff, 0.5F))
            continue;
        /* Along x, how far both lie within the cut-off and the pixels' limit. */
        const float q_reach = wp_min(sqrtf(cutoff * cutoff - q[0] * q[0]), 0.5F);
        const float from_reach = wp_min(sqrtf(cutoff * cutoff - from[0] * from[0]), 0.5F);
        for (size_t x = 0, z = line / n[1]; x < n[2]; x++) {
            q[1] = f->stack->frequencies[1][x] + (shifted ? 0 : k[1]);
            from[1] = q[1] - k[1];
            if (fabsf(q[1]) < q_reach && fabsf(from[1]) < from_reach)
                sum += wp_squared(f->filter[line * n[2] + x] = gain_at(f, z, q, from, shifted));
        }
    }
    return sum / (double)f->stack->fourier.size;
}

static void apply_filter(const fitting *f, const float complex *spectrum, float *const image[2]) {
    for (size_t i = 0; i < f->stack->fourier.size; i++)
        f->spectrum[i] = wp_times(f->filter[i], spectrum[i]);
    wp_fourier_inverse(&f->stack->fourier, f->spectrum, image[0], image[1]);
}

/* Of a line, the sum of the values in one block. */
static float block_sum(const float *values, size_t block, size_t n) {
    float sum = 0;
    for (size_t x = block * BLOCK; x < wp_min_size((block + 1) * BLOCK, n); x++)
        sum += values[x];
    return sum;
}

/* Windows the scene and puts it on the carrier, and adds up its power. */
static void prepare_scene(fitting *f) {
    const size_t *n = f->stack->fourier.n;
    const double *k = f->wave->k, noise = make_filter(f, false) * f->group->of_widefield.noise;
    double lit[2] = {0};
    apply_filter(f, f->group->widefield, f->scene);
    for (int axis = 0; axis < 2; axis++)
        for (size_t i = 0; i < n[axis + 1]; i++)
            lit[axis] += f->window[axis][i] * f->stack->taper[axis][i] * f->stack->taper[axis][i];
    f->signal = -noise * (double)n[0] * lit[0] * lit[1];
    for (size_t x = 0; x < n[2]; x++)
        f->carrier[x] = f->window[1][x] * (float complex)cexp(2 * M_PI * I * k[1] * (double)x);
    for (size_t line = 0; line < n[0] * n[1]; line++) {
        const size_t y = line % n[1];
        const float complex down = f->window[0][y] * (float complex)cexp(2 * M_PI * I * k[0] * (double)y);
        float *real = f->scene[0] + line * n[2], *imaginary = f->scene[1] + line * n[2];
        for (size_t x = 0; x < n[2]; x++) {
            const float complex value = wp_complex(real[x], imaginary[x]);
            const float complex carried = wp_times(value, wp_times(down, f->carrier[x]));
            f->products[0][x] = f->window[1][x] * wp_squared(value);
            real[x] = crealf(carried);
            imaginary[x] = cimagf(carried);
        }
        for (size_t block = 0; block < f->across; block++) {
            const double power = f->window[0][y] * block_sum(f->products[0], block, n[2]);
            f->power[y / BLOCK * f->across + block] += power;
            f->signal += power;
        }
    }
}

/* Call it while the filter is the widefield's. */
static void measure_lean(const fitting *f, double lean[2]) {
    const size_t *n = f->stack->fourier.n;
    const wp_profile *profile = &f->group->of_widefield;
    const float complex k = wp_complex((float)f->wave->k[0], (float)f->wave->k[1]);
    double sums[2] = {0}, weight = 0;
    for (size_t line = 0, i = 0; line < n[0] * n[1]; line++)
        for (size_t column = 0, z = line / n[1], row = line % n[1]; column < n[2]; column++, i++) {
            if (f->filter[i] == 0)
                continue;
            const float here = f->stack->radii[row * n[2] + column];
            const float there =
                sqrtf(wp_squared(wp_complex(f->stack->frequencies[0][row], f->stack->frequencies[1][column]) + k));
            const double power = wp_squared(f->filter[i]) * (wp_profile_at(profile, z, here) - profile->noise);
            sums[0] += power * (there - here);
            sums[1] += power * (there * there - here * here);
            weight += power;
        }
    lean[0] = sums[0] / weight;
    lean[1] = sums[1] / weight;
}

/* The lines of a row of blocks are added up first, which keeps the loops long. */
static void sum_products(const fitting *f) {
    const size_t *n = f->stack->fourier.n;
    float *restrict real = f->products[0], *restrict imaginary = f->products[1];
    make_filter(f, true);
    for (size_t frame = 0; frame < f->group->count; frame++) {
        apply_filter(f, f->group->residuals + frame * f->stack->fourier.size, f->image);
        for (size_t row = 0; row < f->down; row++) {
            memset(real, 0, n[2] * sizeof *real);
            memset(imaginary, 0, n[2] * sizeof *imaginary);
            for (size_t z = 0; z < n[0]; z++)
                for (size_t y = row * BLOCK; y < wp_min_size((row + 1) * BLOCK, n[1]); y++)
                    for (size_t x = 0, i = (z * n[1] + y) * n[2]; x < n[2]; x++, i++) {
                        real[x] += f->image[0][i] * f->scene[0][i] + f->image[1][i] * f->scene[1][i];
                        imaginary[x] += f->image[1][i] * f->scene[0][i] - f->image[0][i] * f->scene[1][i];
                    }
            for (size_t block = 0; block < f->across; block++)
                f->sums[(frame * f->down + row) * f->across + block] =
                    wp_complex(block_sum(real, block, n[2]), block_sum(imaginary, block, n[2]));
        }
    }
}

static void set_turns(const fitting *f, int axis, double change) {
    const double complex step = cexp(-2 * M_PI * I * change * BLOCK);
    f->turns[axis][0] = cexp(-M_PI * I * change * (BLOCK - 1));
    for (size_t i = 1; i < (axis ? f->across : f->down); i++)
        f->turns[axis][i] = f->turns[axis][i - 1] * step;
}

/* Each frame's sums along x, and then along y, at the frequency k + change. */
static void sum_across(const fitting *f, double change) {
    set_turns(f, 1, change);
    for (size_t line = 0; line < f->group->count * f->down; line++) {
        f->lines[line] = 0;
        for (size_t column = 0; column < f->across; column++)
            f->lines[line] += f->sums[line * f->across + column] * f->turns[1][column];
    }
}

/* Returns the totals' spread, or a lone frame's power. */
static double sum_down(const fitting *f, double change, double complex *totals) {
    const size_t count = f->group->count;
    double complex shared = 0;
    double power = 0;
    set_turns(f, 0, change);
    for (size_t frame = 0; frame < count; frame++) {
        totals[frame] = 0;
        for (size_t row = 0; row < f->down; row++)
            totals[frame] += f->lines[frame * f->down + row] * f->turns[0][row];
        shared += totals[frame];
        power += creal(totals[frame] * conj(totals[frame]));
    }
    return power - (count > 1 ? creal(shared * conj(shared)) / (double)count : 0);
}

static double total_at(const fitting *f, const double change[2], double complex *totals) {
    sum_across(f, change[1]);
    return sum_down(f, change[0], totals);
}

/* A scene of a few parts far apart gives a row of peaks of nearly one height, and the search's grid is too coarse to
 * tell the highest. Summing by blocks lowers those further off, which is made up for. */
static void scan(const fitting *f, double best[2], double complex *scratch) {
    const int reach = SCAN_BINS * SCAN_PER_BIN;
    double highest = 0;
    for (int across = -reach; across <= reach; across++)
        for (int down = -reach; down <= reach; down++) {
            double change[2] = {down, across}, kept = 1;
            for (int axis = 0; axis < 2; axis++) {
                change[axis] /= SCAN_PER_BIN * (double)wp_max_size(f->stack->fourier.n[axis + 1], 8 * BLOCK);
                kept *= change[axis] == 0 ? 1 : sin(M_PI * BLOCK * change[axis]) / (BLOCK * sin(M_PI * change[axis]));
            }
            if (down == -reach)
                sum_across(f, change[1]);
            const double height = sum_down(f, change[0], scratch) / (kept * kept);
            if (height > highest)
                memcpy(best, change, sizeof change);
            highest = fmax(highest, height);
        }
}

/* Parabolas along each axis in turn, through points ever closer together. */
static void climb(const fitting *f, double change[2], double complex *scratch) {
    for (int halving = 0; halving < HALVINGS; halving++)
        for (int axis = 0; axis < 2; axis++) {
            const double step = 0.25 / (double)f->stack->fourier.n[axis + 1] / exp2(halving / 2.0),
                         middle = change[axis];
            double heights[3];
            for (int side = 0; side < 3; side++) {
                change[axis] = middle + (side - 1) * step;
                heights[side] = total_at(f, change, scratch);
            }
            const double bend = 2 * heights[1] - heights[0] - heights[2], rise = heights[2] - heights[0];
            change[axis] = middle + step * (bend > fabs(rise) / 2 ? rise / (2 * bend) : rise > 0 ? 1 : -1);
        }
}

/* Moves the sums to the frequency k + change. */
static void settle(const fitting *f, const double change[2], double complex *totals) {
    total_at(f, change, totals);
    for (size_t line = 0, i = 0; line < f->group->count * f->down; line++)
        for (size_t column = 0; column < f->across; column++)
            f->sums[i++] *= f->turns[0][line % f->down] * f->turns[1][column];
}

/* Gives the wave its bend, if it has one, and takes that out of the sums. */
static bool straighten(wp_scope *scope, const fitting *f, double complex *totals) {
    const size_t blocks = f->down * f->across, count = f->group->count;
    float complex *matches = f->spectrum;
    wp_bend *bend = &f->wave->bend;
    double squares = 0;
    for (size_t frame = 0; frame < count; frame++)
        squares += creal(totals[frame] * conj(totals[frame]));
    *bend = (wp_bend){{f->down, f->across}, BLOCK, NULL};
    if (!(squares > 0))
        return true;
    memset(matches, 0, blocks * sizeof *matches);
    for (size_t i = 0; i < count * blocks; i++)
        matches[i % blocks] += (float complex)(f->sums[i] * conj(totals[i / blocks]) / squares);
    if (!wp_find_bend(scope, matches, bend))
        return false;
    for (size_t i = 0; bend->turns && i < count * blocks; i++)
        f->sums[i] *= conjf(bend->turns[i % blocks]);
    total_at(f, (double[]){0, 0}, totals);
    return true;
}

/* The error comes from how the blocks scatter about the fit, so it needs no model of the noise. */
static void conclude(const fitting *f, wp_wave_fit *fit) {
    const size_t blocks = f->down * f->across;
    double all = 0, scatter = 0;
    for (size_t block = 0; block < blocks; block++)
        all += f->power[block];
    for (size_t i = 0; i < f->group->count * blocks; i++) {
        const double complex miss = f->sums[i] - fit->amplitudes[i / blocks] * f->power[i % blocks] / all;
        scatter += creal(miss * conj(miss));
    }
    const bool seen = f->signal > 0;
    fit->error = seen ? 2 * sqrt(scatter / (double)f->group->count) / f->signal : INFINITY;
    for (size_t frame = 0; frame < f->group->count; frame++)
        fit->amplitudes[frame] = seen ? 2 * fit->amplitudes[frame] / f->signal : 0;
}

bool wp_fit_wave(wp_error *error, const wp_stack *stack, const wp_group *group, wp_fit_kind kind, wp_scope *for_bend,
                 wp_wave *wave, wp_wave_fit *fit) {
    const size_t *n = stack->fourier.n, size = stack->fourier.size;
    wp_scope local = wp_scope_open(error);
    fitting f = {stack, group, wave, kind, (n[1] + BLOCK - 1) / BLOCK, .across = (n[2] + BLOCK - 1) / BLOCK};
    f.filter = WP_NEW(&local, float complex, size);
    f.spectrum = WP_NEW(&local, float complex, size);
    f.sums = WP_NEW(&local, double complex, group->count *f.down *f.across);
    f.power = WP_NEW(&local, double, f.down *f.across);
    f.lines = WP_NEW(&local, double complex, group->count *f.down);
    f.carrier = WP_NEW(&local, float complex, n[2]);
    for (int i = 0; i < 2; i++) {
        f.products[i] = WP_NEW(&local, float, n[2]);
        f.scene[i] = WP_NEW(&local, float, size);
        f.image[i] = WP_NEW(&local, float, size);
        f.turns[i] = WP_NEW(&local, double complex, n[i + 1]);
        f.window[i] = WP_NEW(&local, float, n[i + 1]);
        /* Filters and the taper don't commute, so the edge is left out. */
        for (size_t j = 0; f.window[i] && j < n[i + 1]; j++)
            f.window[i][j] = (float)fmin(fmax(((double)wp_min_size(j, n[i + 1] - 1 - j) - MARGIN) / RAMP, 0), 1);
    }
    bool ready = wp_scope_ok(&local);
    if (ready) {
        double change[2] = {0};
        prepare_scene(&f);
        if (kind == WP_FIT_INNER || kind == WP_FIT_OUTER)
            measure_lean(&f, fit->lean);
        sum_products(&f);
        if (kind == WP_FIT_ROUGH_CARRIER)
            scan(&f, change, fit->amplitudes);
        if (kind == WP_FIT_ROUGH_CARRIER || kind == WP_FIT_CARRIER)
            climb(&f, change, fit->amplitudes);
        settle(&f, change, fit->amplitudes);
        ready = !for_bend || straighten(for_bend, &f, fit->amplitudes);
        conclude(&f, fit);
        wave->k[0] += change[0];
        wave->k[1] += change[1];
    }
    wp_scope_close(&local);
    return ready;
}
