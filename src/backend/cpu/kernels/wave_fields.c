/* The total field, by conjugate gradient for complex symmetric systems (COCG: van der Vorst and Melissen 1990).
 * A = I - G contrast is symmetric in the product <a, b> = the sum of contrast a b, which has no conjugate, so a step
 * costs one convolution. Each lane of a vector carries another incident field, which makes the transforms and the
 * iteration scalar code. */
#include <complex.h>

#include "backend/cpu/kernels/waves.h"
#include "backend/cpu/parallel.h"

enum { MOST_STEPS = 1500, MOST_RESTARTS = 5, ARRAYS = 4 };

/* How far the recurrence's residual drifts from the true one in a step, relative to the largest so far. */
static const double DRIFT = 2e-7;

typedef struct {
    wp_wave_grid grid;
    wp_line line;  /* long enough that the convolution does not wrap */
    size_t stride; /* elements from one transformed row to the next; odd, for the cache's sake */
    size_t share;  /* elements of work space for one thread */
} plan;

static const wp_wave_grid *make_plan(wp_scope *scope, size_t side, int threads) {
    plan *p = WP_NEW(scope, plan, 1);
    if (!p || !wp_line_plan(scope, wp_line_good_size(2 * side - 1), &p->line))
        return NULL;
    p->stride = p->line.length | 1;
    p->share = ARRAYS * side * side + (side + 1) * p->stride;
    p->grid = (wp_wave_grid){side, wp_padded((size_t)threads * p->share * ELEMENT)};
    return &p->grid;
}

static void transform(const plan *p, element *line) {
    wp_line_forward(&p->line, (float *)line, ELEMENT, (float *)line);
}

static void transform_back(const plan *p, element *line) {
    wp_line_backward(&p->line, (float *)line, (float *)line, ELEMENT);
}

/* The kernel is even along both axes. It goes through the first lane of the same transforms as a field, which leaves
 * its spectrum in their order. */
static const float *make_spectrum(wp_scope *scope, const wp_wave_grid *grid, const float *kernel) {
    const plan *p = (const plan *)grid;
    const size_t n = grid->side, m = p->line.length;
    wp_scope local = wp_scope_open(scope->error);
    phasor *spectrum = WP_NEW(scope, phasor, m * m);
    element *rows = WP_NEW(&local, element, (n + 1) * m);
    for (size_t y = 0; spectrum && rows && y < n; y++) {
        for (size_t x = 0; x < n; x++)
            rows[y * m + x] = rows[y * m + (m - x) % m] =
                (element){{kernel[2 * (y * n + x)]}, {kernel[2 * (y * n + x) + 1]}};
        transform(p, rows + y * m);
    }
    for (size_t x = 0; spectrum && rows && x < m; x++) {
        element *column = memset(rows + n * m, 0, m * sizeof *column);
        for (size_t y = 0; y < n; y++)
            column[y] = column[(m - y) % m] = rows[y * m + x];
        transform(p, column);
        for (size_t y = 0; y < m; y++)
            spectrum[x * m + y] = (phasor){column[y].re[0] / (float)(m * m), column[y].im[0] / (float)(m * m)};
    }
    wp_scope_close(&local);
    return rows ? (const float *)spectrum : NULL;
}

/* Up to WP_LANES fields, and the state of their iterations. */
typedef struct {
    const plan *plan;
    const wp_complex_rows *contrast;
    const phasor *spectrum;
    element *incident, *total, *residual, *direction;
    element *rows, *column; /* a row of `rows` ends up starting with that row of A times a field */
    element square;         /* <residual, residual> */
    wp_vector size;         /* |contrast residual|^2 */
} batch;

static wp_vector modulus_squared(element z) {
    return z.re * z.re + z.im * z.im;
}

static void convolve_columns(const batch *b) {
    const plan *p = b->plan;
    const size_t n = p->grid.side, m = p->line.length;
    element *column = b->column;
    for (size_t x = 0; x < m; x++) {
        for (size_t y = 0; y < n; y++)
            column[y] = b->rows[y * p->stride + x];
        memset(column + n, 0, (m - n) * sizeof *column);
        transform(p, column);
        for (size_t y = 0; y < m; y++)
            column[y] = times_phasor(column[y], b->spectrum[x * m + y]);
        transform_back(p, column);
        for (size_t y = 0; y < n; y++)
            b->rows[y * p->stride + x] = column[y];
    }
}

/* Leaves A field in `rows`, and returns <field, A field>. With `turn`, first field = residual + turn field. */
static element apply(const batch *b, element *field, const element *turn) {
    const plan *p = b->plan;
    const size_t n = p->grid.side;
    const wp_complex_rows contrast = *b->contrast;
    for (size_t y = 0; y < n; y++) {
        element *row = b->rows + y * p->stride;
        for (size_t x = 0, at = y * n; x < n; x++, at++) {
            if (turn)
                field[at] = plus(b->residual[at], times(*turn, field[at]));
            row[x] = times_phasor(field[at], entry_of(&contrast, 0, at));
        }
        memset(row + n, 0, (p->line.length - n) * sizeof *row);
        transform(p, row);
    }
    convolve_columns(b);
    element product = {0};
    for (size_t y = 0; y < n; y++) {
        element *row = b->rows + y * p->stride, sum = {0};
        transform_back(p, row);
        for (size_t x = 0, at = y * n; x < n; x++, at++) {
            row[x] = minus(field[at], row[x]);
            sum = plus(sum, times_phasor(times(field[at], row[x]), entry_of(&contrast, 0, at)));
        }
        product = plus(product, sum);
    }
    return product;
}

/* residual = from - step rows, and total += step direction if `moves`. */
static void update(batch *b, const element *from, element step, bool moves) {
    const size_t n = b->plan->grid.side;
    const wp_complex_rows contrast = *b->contrast;
    b->square = (element){0};
    b->size = (wp_vector){0};
    for (size_t y = 0; y < n; y++) {
        const element *row = b->rows + y * b->plan->stride;
        element square = {0};
        wp_vector size = {0};
        for (size_t x = 0, at = y * n; x < n; x++, at++) {
            if (moves)
                b->total[at] = plus(b->total[at], times(step, b->direction[at]));
            const element r = b->residual[at] = minus(from[at], times(step, row[x]));
            const element weighted = times_phasor(r, entry_of(&contrast, 0, at));
            square = plus(square, times(weighted, r));
            size += modulus_squared(weighted);
        }
        b->square = plus(b->square, square);
        b->size += size;
    }
}

/* a / b in the lanes that have not reached their goal, and 0 in the others, which then stand still. */
static element ratio(const batch *b, wp_vector goal, element over, element under) {
    element quotient = {0};
    for (int lane = 0; lane < WP_LANES; lane++) {
        const double complex d = under.re[lane] + I * (double)under.im[lane];
        const double complex q = (over.re[lane] + I * (double)over.im[lane]) * conj(d) / creal(d * conj(d));
        if (b->size[lane] > goal[lane] && d != 0) {
            quotient.re[lane] = (float)creal(q);
            quotient.im[lane] = (float)cimag(q);
        }
    }
    return quotient;
}

/* The greatest a / goal over the lanes; NAN if any is not a number. */
static double worst(wp_vector a, wp_vector goal) {
    double most = 0;
    for (int lane = 0; lane < WP_LANES; lane++)
        most = !isfinite(a[lane]) || isnan(most) ? NAN : fmax(most, a[lane] / (double)goal[lane]);
    return most;
}

static wp_vector goal_of(const batch *b, float tolerance) {
    wp_vector sum = {0};
    for (size_t at = 0, n = b->plan->grid.side; at < n * n; at++)
        sum += modulus_squared(times_phasor(b->incident[at], entry_of(b->contrast, 0, at)));
    return sum * (tolerance * tolerance) + 1e-36F;
}

/* A restart finds the true residual. Each one asks for less, since it may be rounding that stands in the way. */
static bool iterate(batch *b, float tolerance, wp_monitor *monitor) {
    wp_vector goal = goal_of(b, tolerance);
    for (int restart = 0, steps = 0; restart <= MOST_RESTARTS; restart++, goal *= 4) {
        apply(b, b->total, NULL);
        update(b, b->incident, (element){(wp_vector){0} + 1, {0}}, false);
        memset(b->direction, 0, b->plan->grid.side * b->plan->grid.side * sizeof *b->direction);
        element turn = {0};
        double left = worst(b->size, goal), drift = 0;
        for (; left > 1 && steps < MOST_STEPS && !wp_monitor_stopped(monitor); steps++) {
            drift += DRIFT * sqrt(left);
            const element before = b->square, curvature = apply(b, b->direction, &turn);
            update(b, b->residual, ratio(b, goal, before, curvature), true);
            turn = ratio(b, goal, b->square, before);
            left = worst(b->size, goal);
        }
        if (!(left <= 1) || drift < 1)
            return left <= 1;
    }
    return false;
}

static void load_lanes(const wp_complex_rows *m, size_t first, size_t size, element *lanes) {
    const size_t count = wp_min_size(m->rows - first, WP_LANES);
    for (size_t at = 0; at < size; at++) {
        lanes[at] = (element){0};
        for (size_t lane = 0; lane < count; lane++) {
            const phasor z = entry_of(m, first + lane, at);
            lanes[at].re[lane] = z.re;
            lanes[at].im[lane] = z.im;
        }
    }
}

typedef struct {
    const plan *plan;
    const wp_stream *stream;
    const wp_complex_rows *contrast;
    const wp_wave_job *jobs;
    size_t count;
    element *work;
    atomic_size_t *next; /* batches take very different times, so each thread fetches its next */
    atomic_bool *failed;
} shift;

static bool solve_batch(const shift *s, const wp_wave_job *job, size_t first, element *work) {
    const size_t n = s->plan->grid.side, size = n * n;
    batch b = {.plan = s->plan,
               .contrast = s->contrast,
               .spectrum = (const phasor *)job->spectrum,
               .incident = work,
               .total = work + size,
               .residual = work + 2 * size,
               .direction = work + 3 * size,
               .rows = work + ARRAYS * size};
    b.column = b.rows + n * s->plan->stride;
    load_lanes(&job->incident, first, size, b.incident);
    load_lanes(&job->first, first, size, b.total);
    if (!iterate(&b, job->tolerance, s->stream->monitor))
        return false;
    /* total + residual = incident + G (contrast total), which is also right where the contrast is 0. */
    const wp_complex_rows out = job->total;
    for (size_t at = 0; at < size; at++) {
        b.total[at] = plus(b.total[at], b.residual[at]);
        for (size_t lane = 0; lane < wp_min_size(out.rows - first, WP_LANES); lane++) {
            out.values[(first + lane) * out.pitch + at] = b.total[at].re[lane];
            wp_imaginary(&out)[(first + lane) * out.pitch + at] = b.total[at].im[lane];
        }
    }
    return true;
}

/* From the last job back, since the high frequencies come last and take longest. */
static void solve_batches(const void *context, size_t begin, size_t end, int worker) {
    (void)begin, (void)end;
    const shift *s = context;
    size_t wanted = atomic_fetch_add(s->next, 1), index = 0;
    for (size_t j = s->count; j-- > 0;)
        for (size_t first = 0; first < s->jobs[j].total.rows && !*s->failed; first += WP_LANES) {
            if (index++ != wanted)
                continue;
            if (!solve_batch(s, &s->jobs[j], first, s->work + (size_t)worker * s->plan->share))
                *s->failed = true;
            wanted = atomic_fetch_add(s->next, 1);
        }
}

static bool solve(const wp_stream *stream, const wp_wave_grid *grid, const wp_complex_rows *contrast,
                  const wp_wave_job *jobs, size_t count, float *work) {
    atomic_size_t next = 0;
    atomic_bool failed = false;
    const shift s = {(const plan *)grid, stream, contrast, jobs, count, (element *)work, &next, &failed};
    wp_parallel_for(stream->threads, (size_t)stream->threads, 1, solve_batches, &s);
    return !failed;
}

const struct wp_wave_kernels WP_CPU(waves) = {make_plan,         make_spectrum,      solve,
                                              WP_CPU(wave_pair), WP_CPU(wave_blend), WP_CPU(wave_gather)};
