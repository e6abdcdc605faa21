/* One wave, measured against the model. A residual holds amplitude / 2 H(q) X(q - k), and the widefield H(q) X(q).
 * Filtering each by the other's H makes them the same image but for the factor amplitude / 2 exp(2 pi i k . r), which
 * a regression then finds. Their noise is independent, so the widefield's only has to be taken out of its power. */
#include "instrument/microscope/bands.h"

enum { BLOCK = 8, MARGIN = 4, RAMP = 10, HALVINGS = 12, TILE = 4, SCAN_PER_BIN = 5, SCAN_BINS = 3 };

typedef struct {
    const wp_stack *stack;
    const wp_group *group;
    wp_wave *wave;
    wp_fit_kind kind;
    size_t down, across; /* blocks */
    float complex *filter, *spectrum;
    float *scene[2], *image[2];
    double complex *sums;  /* of residual conj(scene) exp(-2 pi i k . r): (frame, block) */
    double *power, signal; /* of the scene in each block, and in all without its noise */
    double complex *turns[2];
    float *window[2];
} fitting;

/* The weight of the frequency that lies at q in the residual and at q - k in the widefield, times the H that `shifted`
 * (the residual) or the widefield lacks. The weight is that of least squares, capped where the fringes stand far above
 * the noise: there the model's own errors count. */
static float complex gain_at(const fitting *f, size_t z, const double q[2], bool shifted) {
    const wp_transfer *plain = &f->stack->transfers[0], *own = &f->stack->transfers[f->wave->kernel];
    const double y = q[0] - f->wave->k[0], x = q[1] - f->wave->k[1];
    const double there = q[0] * q[0] + q[1] * q[1], here = x * x + y * y, limit = plain->cutoff * plain->cutoff;
    if (there > limit || here > limit || fmax(fmax(fabs(q[0]), fabs(q[1])), fmax(fabs(x), fabs(y))) >= 0.5)
        return 0;
    const float complex seen = wp_transfer_at(plain, z, y, x), passed = wp_transfer_at(own, z, q[0], q[1]);
    const double power = wp_profile_at(&f->group->of_widefield, z, sqrt(here));
    /* A stack's ends leak power to where the lens passes little, so there the widefield is not believed. */
    const double doubt = pow((f->stack->fourier.n[0] > 1 ? 0.7 : 0.1) * plain->typical, 2), passes = wp_squared(seen);
    const double scene = fmax(power - f->group->of_widefield.noise, 0) * passes / pow(passes + doubt, 2);
    const double spread = wp_profile_at(&f->group->of_residuals, z, sqrt(there)) + wp_squared(passed) * scene / 16;
    const double outer = fmin(fmax(0.5 + 4 * (there - here) / limit, 0), 1);
    const double share = f->kind == WP_FIT_OUTER ? outer : f->kind == WP_FIT_INNER ? 1 - outer : 1;
    return (float)(wp_notch(f->stack, sqrt(here)) * wp_notch(f->stack, sqrt(there)) *
                   sqrt(share * scene / (spread * power))) *
           (shifted ? seen : passed);
}

/* Returns the filter's mean square. */
static double make_filter(const fitting *f, bool shifted) {
    const size_t *n = f->stack->fourier.n;
    const double *k = f->wave->k;
    double sum = 0;
    for (size_t line = 0, i = 0; line < n[0] * n[1]; line++)
        for (size_t x = 0; x < n[2]; x++, i++) {
            const double q[2] = {wp_frequency(line % n[1], n[1]) + (shifted ? 0 : k[0]),
                                 wp_frequency(x, n[2]) + (shifted ? 0 : k[1])};
            f->filter[i] = gain_at(f, line / n[1], q, shifted);
            sum += wp_squared(f->filter[i]);
        }
    return sum / (double)f->stack->fourier.size;
}

static void apply_filter(const fitting *f, const float complex *spectrum, float *const image[2]) {
    for (size_t i = 0; i < f->stack->fourier.size; i++)
        f->spectrum[i] = f->filter[i] * spectrum[i];
    wp_fourier_inverse(&f->stack->fourier, f->spectrum, image[0], image[1]);
}

/* Windows the scene, and adds up its power. */
static void prepare_scene(fitting *f) {
    const size_t *n = f->stack->fourier.n;
    const double noise = make_filter(f, false) * f->group->of_widefield.noise;
    apply_filter(f, f->group->widefield, f->scene);
    for (size_t line = 0, i = 0; line < n[0] * n[1]; line++)
        for (size_t x = 0, y = line % n[1]; x < n[2]; x++, i++) {
            const float window = f->window[0][y] * f->window[1][x],
                        taper = f->stack->taper[0][y] * f->stack->taper[1][x];
            const double power = window * (f->scene[0][i] * f->scene[0][i] + f->scene[1][i] * f->scene[1][i]);
            f->power[y / BLOCK * f->across + x / BLOCK] += power;
            f->signal += power - window * taper * taper * noise;
            f->scene[0][i] *= window;
            f->scene[1][i] *= window;
        }
}

/* Call it while the filter is the widefield's. */
static double lean_of(const fitting *f) {
    const size_t *n = f->stack->fourier.n;
    const double *k = f->wave->k;
    double sum = 0, weight = 0;
    for (size_t line = 0, i = 0; line < n[0] * n[1]; line++)
        for (size_t column = 0; column < n[2]; column++, i++) {
            if (f->filter[i] == 0)
                continue;
            const double y = wp_frequency(line % n[1], n[1]), x = wp_frequency(column, n[2]);
            const double power =
                wp_squared(f->filter[i]) * (wp_profile_at(&f->group->of_widefield, line / n[1], sqrt(x * x + y * y)) -
                                            f->group->of_widefield.noise);
            sum += power * (k[0] * (k[0] + 2 * y) + k[1] * (k[1] + 2 * x));
            weight += power;
        }
    return sum / weight;
}

static void sum_products(const fitting *f) {
    const size_t *n = f->stack->fourier.n;
    for (int axis = 0; axis < 2; axis++)
        for (size_t i = 0; i < n[axis + 1]; i++)
            f->turns[axis][i] = cexp(-2 * M_PI * I * f->wave->k[axis] * (double)i);
    make_filter(f, true);
    for (size_t frame = 0; frame < f->group->count; frame++) {
        apply_filter(f, f->group->residuals + frame * f->stack->fourier.size, f->image);
        for (size_t line = 0, i = 0; line < n[0] * n[1]; line++) {
            double complex *sums = f->sums + (frame * f->down + line % n[1] / BLOCK) * f->across;
            for (size_t x = 0; x < n[2];) {
                double complex sum = 0;
                for (const size_t end = wp_min_size(x + BLOCK, n[2]); x < end; x++, i++)
                    sum +=
                        (f->image[0][i] + I * f->image[1][i]) * (f->scene[0][i] - I * f->scene[1][i]) * f->turns[1][x];
                *sums++ += sum * f->turns[0][line % n[1]];
            }
        }
    }
}

/* Each frame's sum at the frequency k + change. Returns their spread, or a lone frame's power. */
static double total_at(const fitting *f, const double change[2], double complex *totals) {
    const size_t blocks[2] = {f->down, f->across}, count = f->group->count;
    for (int axis = 0; axis < 2; axis++)
        for (size_t i = 0; i < blocks[axis]; i++)
            f->turns[axis][i] = cexp(-2 * M_PI * I * change[axis] * (((double)i + 0.5) * BLOCK - 0.5));
    double complex shared = 0;
    double power = 0;
    const double complex *sum = f->sums;
    for (size_t frame = 0; frame < count; frame++) {
        totals[frame] = 0;
        for (size_t row = 0; row < f->down; row++) {
            double complex line = 0;
            for (size_t column = 0; column < f->across; column++)
                line += *sum++ * f->turns[1][column];
            totals[frame] += line * f->turns[0][row];
        }
        shared += totals[frame];
        power += creal(totals[frame] * conj(totals[frame]));
    }
    return power - (count > 1 ? creal(shared * conj(shared)) / (double)count : 0);
}

/* A scene of a few parts far apart gives a row of peaks of nearly one height, and the search's grid is too coarse to
 * tell the highest. Summing by blocks lowers those further off, which is made up for. */
static void scan(const fitting *f, double best[2], double complex *scratch) {
    const int reach = SCAN_BINS * SCAN_PER_BIN;
    double highest = 0;
    for (int down = -reach; down <= reach; down++)
        for (int across = -reach; across <= reach; across++) {
            double change[2] = {down, across}, kept = 1;
            for (int axis = 0; axis < 2; axis++) {
                change[axis] /= SCAN_PER_BIN * (double)wp_max_size(f->stack->fourier.n[axis + 1], 8 * BLOCK);
                kept *= change[axis] == 0 ? 1 : sin(M_PI * BLOCK * change[axis]) / (BLOCK * sin(M_PI * change[axis]));
            }
            const double height = total_at(f, change, scratch) / (kept * kept);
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

/* The power that the fringes explain in a tile of blocks, without the share of chance. */
static double explained_in_tile(const fitting *f, const double complex *sums, size_t top, size_t left) {
    double complex sum = 0;
    double power = 0, squared_power = 0, squares = 0;
    for (size_t row = top; row < wp_min_size(top + TILE, f->down); row++)
        for (size_t column = left; column < wp_min_size(left + TILE, f->across); column++) {
            const size_t block = row * f->across + column;
            const double complex value = sums[block] * f->turns[0][row] * f->turns[1][column];
            sum += value;
            squares += creal(value * conj(value));
            power += f->power[block];
            squared_power += f->power[block] * f->power[block];
        }
    /* Only products of different blocks count, in which noise has the mean 0. */
    const double pairs = power * power - squared_power;
    return pairs > 0.01 * power * power ? power * (creal(sum * conj(sum)) - squares) / pairs : 0;
}

/* Fringes that bend partly cancel over the frame, and would seem fainter than they are. */
static double bending_of(const fitting *f, const double complex *totals, double all) {
    double local = 0, overall = 0;
    for (size_t frame = 0; frame < f->group->count; frame++) {
        overall += creal(totals[frame] * conj(totals[frame])) / all;
        for (size_t top = 0; top < f->down; top += TILE)
            for (size_t left = 0; left < f->across; left += TILE)
                local += explained_in_tile(f, f->sums + frame * f->down * f->across, top, left);
    }
    return sqrt(fmax(local / overall, 1));
}

/* The error comes from how the blocks scatter about the fit, so it needs no model of the noise. */
static void conclude(const fitting *f, const double change[2], wp_wave_fit *fit) {
    const size_t blocks = f->down * f->across;
    double all = 0, scatter = 0;
    total_at(f, change, fit->amplitudes);
    for (size_t block = 0; block < blocks; block++)
        all += f->power[block];
    for (size_t i = 0; i < f->group->count * blocks; i++) {
        const size_t block = i % blocks;
        const double complex miss = f->sums[i] * f->turns[0][block / f->across] * f->turns[1][block % f->across] -
                                    fit->amplitudes[i / blocks] * f->power[block] / all;
        scatter += creal(miss * conj(miss));
    }
    fit->bending = bending_of(f, fit->amplitudes, all);
    const bool seen = f->signal > 0;
    fit->error = seen ? 2 * sqrt(scatter / (double)f->group->count) / f->signal : INFINITY;
    for (size_t frame = 0; frame < f->group->count; frame++)
        fit->amplitudes[frame] = seen ? 2 * fit->amplitudes[frame] / f->signal : 0;
}

bool wp_fit_wave(wp_error *error, const wp_stack *stack, const wp_group *group, wp_fit_kind kind, wp_wave *wave,
                 wp_wave_fit *fit) {
    const size_t *n = stack->fourier.n, size = stack->fourier.size;
    wp_scope local = wp_scope_open(error);
    fitting f = {stack, group, wave, kind, (n[1] + BLOCK - 1) / BLOCK, .across = (n[2] + BLOCK - 1) / BLOCK};
    f.filter = WP_NEW(&local, float complex, size);
    f.spectrum = WP_NEW(&local, float complex, size);
    f.sums = WP_NEW(&local, double complex, group->count *f.down *f.across);
    f.power = WP_NEW(&local, double, f.down *f.across);
    for (int i = 0; i < 2; i++) {
        f.scene[i] = WP_NEW(&local, float, size);
        f.image[i] = WP_NEW(&local, float, size);
        f.turns[i] = WP_NEW(&local, double complex, n[i + 1]);
        f.window[i] = WP_NEW(&local, float, n[i + 1]);
        /* Filters and the taper don't commute, so the edge is left out. */
        for (size_t j = 0; f.window[i] && j < n[i + 1]; j++)
            f.window[i][j] = (float)fmin(fmax(((double)wp_min_size(j, n[i + 1] - 1 - j) - MARGIN) / RAMP, 0), 1);
    }
    const bool ready = wp_scope_ok(&local);
    if (ready) {
        double change[2] = {0};
        prepare_scene(&f);
        fit->lean = lean_of(&f);
        sum_products(&f);
        if (kind == WP_FIT_ROUGH_CARRIER)
            scan(&f, change, fit->amplitudes);
        if (kind == WP_FIT_ROUGH_CARRIER || kind == WP_FIT_CARRIER)
            climb(&f, change, fit->amplitudes);
        conclude(&f, change, fit);
        wave->k[0] += change[0];
        wave->k[1] += change[1];
    }
    wp_scope_close(&local);
    return ready;
}
