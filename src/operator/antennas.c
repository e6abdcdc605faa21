#include "operator/antennas.h"

/* Of a field's norm: what the basis may miss. */
static const double TOLERANCE = 1e-4;

/* In cells. An antenna nearer to the grid than this has a field that its rim does not pin down. */
static const double NEAR = 4;

/* In radians. From here on six terms of Hankel's expansion are within 1e-7, and they take a third of libm's time. */
static const double FAR = 14;

static double complex green(double phase) {
    if (phase < FAR)
        return (I * j0(phase) - y0(phase)) / 4;
    const double t = 1 / (8 * phase), t2 = t * t, turn = phase + M_PI_4;
    const double even = 1 - t2 * (9.0 / 2 - t2 * 3675 / 8), odd = t * (1 - t2 * (75.0 / 2 - t2 * 59535 / 8));
    const double size = sqrt(t / M_PI), c = size * cos(turn), s = size * sin(turn);
    return even * c + odd * s + I * (even * s - odd * c);
}

double complex wp_free_field(const wp_antenna *antenna, double wavenumber, double x, double y) {
    return antenna->plane ? cexp(I * wavenumber * (antenna->x * x + antenna->y * y))
                          : green(wavenumber * hypot(x - antenna->x, y - antenna->y));
}

static double disc_radius(const wp_wave_scene *scene) {
    return scene->cell / sqrt(M_PI);
}

double wp_cell_weight(const wp_wave_scene *scene) {
    const double ka = scene->wavenumber * disc_radius(scene);
    return 2 * M_PI * ka * j1(ka);
}

double complex wp_cell_response(const wp_wave_scene *scene, double distance) {
    const double ka = scene->wavenumber * disc_radius(scene), phase = scene->wavenumber * distance;
    return phase >= ka ? wp_cell_weight(scene) * green(phase) : M_PI / 2 * ka * (I * j1(ka) - y1(ka)) * j0(phase) - 1;
}

/* In the cell that holds a line source, the field is spread over the cell, and so stays finite. */
static double complex field_in_cell(const wp_wave_scene *scene, const wp_antenna *antenna, size_t cell) {
    const size_t row = cell / scene->side, column = cell % scene->side;
    const double middle = (double)(scene->side - 1) / 2;
    const double x = ((double)column - middle) * scene->cell, y = (middle - (double)row) * scene->cell;
    if (antenna->plane || fabs(x - antenna->x) > scene->cell || fabs(y - antenna->y) > scene->cell)
        return wp_free_field(antenna, scene->wavenumber, x, y);
    return wp_cell_response(scene, hypot(x - antenna->x, y - antenna->y)) / wp_cell_weight(scene);
}

/* The cells that tell fields apart. A field from outside is set by its values along the rim; a zigzag there, unlike a
 * line, has no standing wave that vanishes on it. */
static size_t telling_cells(const wp_wave_scene *scene, const wp_antenna *antennas, size_t count, size_t *cells) {
    const size_t n = scene->side;
    const double reach = ((double)n / 2 + NEAR) * scene->cell;
    bool near = false;
    for (const wp_antenna *a = antennas; a < antennas + count; a++)
        near |= !a->plane && fmax(fabs(a->x), fabs(a->y)) < reach;
    size_t found = 0;
    for (size_t cell = 0; cell < n * n; cell++) {
        const size_t row = cell / n, column = cell % n;
        const size_t depth = wp_min_size(wp_min_size(row, n - 1 - row), wp_min_size(column, n - 1 - column));
        if (near || depth == 2 * ((row + column) % 2))
            cells[found++] = cell;
    }
    return found;
}

/* Gram-Schmidt with pivoting. Throughout, an antenna's field is `rest` plus `mix` times the chosen antennas'. */
typedef struct {
    size_t count, length, rank;
    float *rest;        /* (antenna, part, cell) */
    float complex *mix; /* (antenna, chosen) */
    double *squares, *left;
    size_t *chosen;
} skeleton;

static double squared_norm(const float *values, size_t n) {
    float sum = 0;
#pragma omp simd reduction(+ : sum)
    for (size_t i = 0; i < n; i++)
        sum += values[i] * values[i];
    return sum;
}

/* Takes the pivot's direction out of a field, and returns how many times the pivot that was. */
static float complex project_out(const float *pivot, double square, size_t n, float *field) {
    float re = 0, im = 0;
#pragma omp simd reduction(+ : re, im)
    for (size_t i = 0; i < n; i++) {
        re += pivot[i] * field[i] + pivot[n + i] * field[n + i];
        im += pivot[i] * field[n + i] - pivot[n + i] * field[i];
    }
    re = (float)(re / square);
    im = (float)(im / square);
#pragma omp simd
    for (size_t i = 0; i < n; i++) {
        field[i] -= re * pivot[i] - im * pivot[n + i];
        field[n + i] -= re * pivot[n + i] + im * pivot[i];
    }
    return re + I * im;
}

static bool choose_next(skeleton *s) {
    size_t best = 0;
    for (size_t i = 1; i < s->count; i++)
        best = s->left[i] / s->squares[i] > s->left[best] / s->squares[best] ? i : best;
    if (!(s->left[best] > TOLERANCE * TOLERANCE * s->squares[best]))
        return false;
    const float *pivot = s->rest + 2 * best * s->length;
    float complex *own = s->mix + best * s->count;
    for (size_t i = 0; i < s->count; i++) {
        if (i == best || s->left[i] == 0)
            continue;
        float *field = s->rest + 2 * i * s->length;
        const float complex share = s->mix[i * s->count + s->rank] =
            project_out(pivot, s->left[best], s->length, field);
        for (size_t j = 0; j < s->rank; j++)
            s->mix[i * s->count + j] -= share * own[j];
        s->left[i] = squared_norm(field, 2 * s->length);
    }
    memset(own, 0, s->rank * sizeof *own);
    own[s->rank] = 1;
    s->left[best] = 0;
    s->chosen[s->rank++] = best;
    return true;
}

static bool find_skeleton(wp_scope *scope, const wp_wave_scene *scene, const wp_antenna *antennas, size_t count,
                          skeleton *s) {
    size_t *cells = WP_NEW(scope, size_t, scene->side * scene->side);
    const size_t length = cells ? telling_cells(scene, antennas, count, cells) : 0;
    *s = (skeleton){count,
                    length,
                    0,
                    WP_NEW(scope, float, 2 * count * length),
                    WP_NEW(scope, float complex, count *count),
                    WP_NEW(scope, double, count),
                    WP_NEW(scope, double, count),
                    WP_NEW(scope, size_t, count)};
    if (!s->rest || !s->mix || !s->squares || !s->left || !s->chosen)
        return false;
    for (size_t i = 0; i < count; i++) {
        float *field = s->rest + 2 * i * length;
        for (size_t j = 0; j < length; j++) {
            const double complex z = field_in_cell(scene, &antennas[i], cells[j]);
            field[j] = (float)creal(z);
            field[length + j] = (float)cimag(z);
        }
        s->left[i] = s->squares[i] = squared_norm(field, 2 * length);
    }
    while (choose_next(s)) {
    }
    return true;
}

static wp_complex_rows matrix_new(wp_scope *scope, size_t rows, size_t columns) {
    const size_t pitch = wp_complex_pitch(columns);
    return (wp_complex_rows){rows, pitch, WP_NEW(scope, float, 2 * rows * pitch)};
}

static void set_entry(const wp_complex_rows *m, size_t row, size_t column, double complex z) {
    m->values[row * m->pitch + column] = (float)creal(z);
    wp_imaginary(m)[row * m->pitch + column] = (float)cimag(z);
}

bool wp_field_basis_new(wp_scope *scope, const wp_wave_scene *scene, const wp_antenna *antennas, size_t count,
                        wp_field_basis *basis) {
    const size_t cells = scene->side * scene->side;
    wp_scope local = wp_scope_open(scope->error);
    skeleton s;
    bool made = find_skeleton(&local, scene, antennas, count, &s);
    if (made) {
        *basis = (wp_field_basis){matrix_new(scope, s.rank, cells), matrix_new(scope, count, s.rank)};
        made = basis->fields.values && basis->mix.values;
    }
    for (size_t k = 0; made && k < s.rank; k++) {
        for (size_t cell = 0; cell < cells; cell++)
            set_entry(&basis->fields, k, cell, field_in_cell(scene, &antennas[s.chosen[k]], cell));
        for (size_t i = 0; i < count; i++)
            set_entry(&basis->mix, i, k, s.mix[i * count + k]);
    }
    wp_scope_close(&local);
    return made;
}
