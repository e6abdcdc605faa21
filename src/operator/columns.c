#include "operator/columns.h"

enum { SURVEYED_COLUMNS = 16 };

static const float ROUNDING = 1e-6F, LEAST_LIKENESS = 0.1F;

typedef struct {
    wp_column column;
    size_t entries, neighbour_count;
    uint32_t neighbours[WP_MAX_NEIGHBOURS];
} stored_column;

typedef struct {
    ptrdiff_t along[3];
} place;

struct wp_columns {
    stored_column *stored; /* every column, or a convolution's middle one */

    /* For a convolution: where that column's stretches and neighbours lie from the middle. */
    place *lags, neighbour_lags[WP_MAX_NEIGHBOURS];
    size_t n[3];
    bool wrap;

    size_t most_neighbours;
};

typedef struct {
    const wp_stream *stream;
    const wp_operator *op;
    float *x, *y, *work; /* the back end's */
    float *host, *norms;
} prober;

static place place_of(const wp_columns *c, size_t index) {
    const uint32_t line = (uint32_t)index / (uint32_t)c->n[2];
    return (place){{line / (uint32_t)c->n[1], line % (uint32_t)c->n[1], (uint32_t)index % (uint32_t)c->n[2]}};
}

/* Negative beyond the grid. */
static ptrdiff_t shifted(const wp_columns *c, const place *from, const place *lag, int axis) {
    const ptrdiff_t n = (ptrdiff_t)c->n[axis], at = from->along[axis] + lag->along[axis];
    return at >= 0 && at < n ? at : !c->wrap ? -1 : at < 0 ? at + n : at - n;
}

static ptrdiff_t shifted_line(const wp_columns *c, const place *from, const place *lag) {
    const ptrdiff_t z = shifted(c, from, lag, 0), y = shifted(c, from, lag, 1);
    return z < 0 || y < 0 ? -1 : (z * (ptrdiff_t)c->n[1] + y) * (ptrdiff_t)c->n[2];
}

size_t wp_columns_room(const wp_columns *columns) {
    return columns->lags ? 2 * columns->stored->column.count : 0;
}

wp_column wp_column_at(const wp_columns *columns, size_t index, wp_stretch *room) {
    if (!columns->lags)
        return columns->stored[index].column;
    const wp_column *middle = &columns->stored->column;
    const place from = place_of(columns, index);
    const ptrdiff_t n = (ptrdiff_t)columns->n[2], turn = columns->wrap ? n : 0;
    size_t count = 0;
    for (size_t s = 0; s < middle->count; s++) {
        const ptrdiff_t line = shifted_line(columns, &from, &columns->lags[s]);
        const ptrdiff_t start = from.along[2] + columns->lags[s].along[2], length = middle->stretches[s].count;
        for (ptrdiff_t first = start - turn; line >= 0 && first <= start + turn; first += n) {
            const ptrdiff_t begin = first < 0 ? 0 : first, end = first + length < n ? first + length : n;
            if (begin < end)
                room[count++] = (wp_stretch){(uint32_t)(line + begin), (uint32_t)(end - begin),
                                             middle->stretches[s].values + (begin - first)};
        }
    }
    /* Wrapping spoils the order of the rows, but little. */
    for (size_t s = 1; s < count; s++)
        for (size_t t = s; t > 0 && room[t].row < room[t - 1].row; t--) {
            const wp_stretch earlier = room[t];
            room[t] = room[t - 1];
            room[t - 1] = earlier;
        }
    return (wp_column){room, count};
}

size_t wp_column_neighbours(const wp_columns *columns, size_t index, uint32_t neighbours[WP_MAX_NEIGHBOURS]) {
    if (!columns->lags) {
        memcpy(neighbours, columns->stored[index].neighbours, sizeof columns->stored->neighbours);
        return columns->stored[index].neighbour_count;
    }
    const place from = place_of(columns, index);
    size_t count = 0;
    for (size_t k = 0; k < columns->stored->neighbour_count; k++) {
        const place *lag = &columns->neighbour_lags[k];
        const ptrdiff_t line = shifted_line(columns, &from, lag), x = shifted(columns, &from, lag, 2);
        if (line >= 0 && x >= 0)
            neighbours[count++] = (uint32_t)(line + x);
    }
    return count;
}

bool wp_columns_apart(const wp_columns *columns) {
    return columns->most_neighbours == 0;
}

double wp_column_product(wp_column a, const float *weights, wp_column b) {
    double sum = 0;
    for (const wp_stretch *s = a.stretches, *t = b.stretches; s < a.stretches + a.count && t < b.stretches + b.count;) {
        const size_t begin = wp_max_size(s->row, t->row), end = wp_min_size(s->row + s->count, t->row + t->count);
        float part = 0;
#pragma omp simd reduction(+ : part)
        for (size_t row = begin; row < end; row++)
            part += s->values[row - s->row] * weights[row] * t->values[row - t->row];
        sum += part;
        if (end == s->row + s->count)
            s++;
        else
            t++;
    }
    return sum;
}

/* Leaves the column in p->y and, with its rounding errors cleared, in p->host. Returns its number of entries. */
static size_t probe(const prober *p, size_t index) {
    const size_t rows = p->op->rows;
    wp_fill(p->stream, p->op->columns, 0, p->x);
    wp_fill(p->stream, 1, 1, p->x + index);
    p->op->forward(p->op, p->stream, p->x, p->y, p->work);
    p->stream->backend->download(p->stream, p->host, p->y, rows * sizeof *p->host);
    float largest = 0;
#pragma omp simd reduction(max : largest)
    for (size_t row = 0; row < rows; row++)
        largest = wp_max(largest, fabsf(p->host[row]));
    size_t entries = 0;
    for (size_t row = 0; row < rows; row++) {
        p->host[row] = fabsf(p->host[row]) > ROUNDING * largest ? p->host[row] : 0;
        entries += p->host[row] != 0;
    }
    return entries;
}

/* No stretch runs past a multiple of `line`. */
static bool store(wp_scope *scope, const prober *p, size_t index, size_t line, stored_column *stored) {
    const float *host = p->host;
    size_t count = 0;
    stored->entries = probe(p, index);
    for (size_t row = 0; row < p->op->rows; row++)
        count += host[row] != 0 && (row % line == 0 || host[row - 1] == 0);
    wp_stretch *stretches = WP_NEW(scope, wp_stretch, count);
    float *values = WP_NEW(scope, float, stored->entries);
    if (!stretches || !values)
        return false;
    stored->column = (wp_column){stretches, count};
    for (size_t row = 0, found = 0; row < p->op->rows; row++) {
        if (host[row] == 0)
            continue;
        if (row % line == 0 || host[row - 1] == 0)
            stretches[found++] = (wp_stretch){(uint32_t)row, 0, values};
        stretches[found - 1].count++;
        *values++ = host[row];
    }
    return true;
}

/* Straight after `store`. Likeness is the cosine between two columns; with no norms, all are taken as equal. */
static void find_neighbours(const prober *p, size_t index, size_t candidates, stored_column *stored) {
    float likeness[WP_MAX_NEIGHBOURS] = {0}, least = LEAST_LIKENESS;
    wp_operator_transpose(p->op, p->stream, p->y, p->x, p->work);
    p->stream->backend->download(p->stream, p->host, p->x, p->op->columns * sizeof *p->host);
    for (size_t j = 0; j < candidates; j++) {
        const float cosine = fabsf(p->host[j]) / (p->norms ? p->norms[index] * p->norms[j] : p->host[index]);
        if (j == index || !(cosine > least))
            continue;
        stored->neighbour_count = wp_min_size(stored->neighbour_count + 1, WP_MAX_NEIGHBOURS);
        size_t at = stored->neighbour_count - 1;
        for (; at > 0 && likeness[at - 1] < cosine; at--) {
            likeness[at] = likeness[at - 1];
            stored->neighbours[at] = stored->neighbours[at - 1];
        }
        likeness[at] = cosine;
        stored->neighbours[at] = (uint32_t)j;
        least = wp_max(least, likeness[WP_MAX_NEIGHBOURS - 1]);
    }
}

static place lag_of(const wp_columns *c, size_t index) {
    place lag = place_of(c, index);
    for (int axis = 0; axis < 3; axis++)
        lag.along[axis] -= (ptrdiff_t)c->n[axis] / 2;
    return lag;
}

/* Whether the shifted columns give the operator's own adjoint of white noise. */
static bool reproduces(wp_scope *scope, const prober *p, const wp_columns *c) {
    const size_t n = p->op->columns;
    wp_white_noise(p->stream, n, &(wp_random){0}, p->y);
    wp_operator_transpose(p->op, p->stream, p->y, p->x, p->work);
    const double tolerance = 1e-4 * sqrt(wp_dot(p->stream, n, p->x, p->x) / (double)n);
    const float *noise = wp_download(scope, p->stream, p->y, n), *expected = wp_download(scope, p->stream, p->x, n);
    wp_stretch *room = WP_NEW(scope, wp_stretch, wp_columns_room(c));
    for (size_t i = 0; i < n && wp_scope_ok(scope); i++) {
        const wp_column column = wp_column_at(c, i, room);
        double sum = 0;
        for (const wp_stretch *s = column.stretches; s < column.stretches + column.count; s++)
            for (size_t k = 0; k < s->count; k++)
                sum += s->values[k] * noise[s->row + k];
        if (!(fabs(sum - expected[i]) <= tolerance))
            return false;
    }
    return wp_scope_ok(scope);
}

static bool as_convolution(wp_scope *scope, wp_scope *local, const prober *p, double most_taps, wp_columns *c) {
    const size_t size = c->n[0] * c->n[1] * c->n[2];
    const size_t middle = (c->n[0] / 2 * c->n[1] + c->n[1] / 2) * c->n[2] + c->n[2] / 2;
    if (p->op->rows != size || p->op->columns != size)
        return false;
    stored_column *stored = c->stored = WP_NEW(scope, stored_column, 1);
    if (!stored || !store(scope, p, middle, c->n[2], stored) || (double)stored->entries * (double)size > most_taps ||
        !(c->lags = WP_NEW(scope, place, stored->column.count)))
        return false;
    find_neighbours(p, middle, size, stored);
    c->most_neighbours = stored->neighbour_count;
    for (size_t s = 0; s < stored->column.count; s++)
        c->lags[s] = lag_of(c, stored->column.stretches[s].row);
    for (size_t k = 0; k < stored->neighbour_count; k++)
        c->neighbour_lags[k] = lag_of(c, stored->neighbours[k]);
    c->wrap = p->op->circulant;
    return reproduces(local, p, c);
}

static bool as_stored(wp_scope *scope, wp_scope *local, prober *p, wp_column_limits limits, wp_columns *c) {
    const size_t n = p->op->columns, on_grid = c->n[0] * c->n[1] * c->n[2];
    if ((double)n * (double)wp_max_size(n, p->op->rows) > limits.probed)
        return false;
    double entries = 0;
    wp_draws draws = {0};
    for (int i = 0; i < SURVEYED_COLUMNS; i++)
        entries += (double)(probe(p, (size_t)(wp_next_uniform(&draws) * (double)n)) * n) / SURVEYED_COLUMNS;
    if (entries > limits.stored)
        return false;
    c->lags = NULL;
    c->most_neighbours = 0;
    c->stored = WP_NEW(scope, stored_column, n);
    p->norms = WP_NEW(local, float, n);
    for (size_t i = 0; i < n && wp_scope_ok(scope) && wp_monitor_check(p->stream->monitor, scope->error); i++)
        if (store(scope, p, i, p->op->rows, &c->stored[i]))
            p->norms[i] = (float)sqrt(wp_dot(p->stream, p->op->rows, p->y, p->y));
    for (size_t i = 0; i < on_grid && wp_scope_ok(scope) && wp_monitor_check(p->stream->monitor, scope->error); i++) {
        probe(p, i);
        find_neighbours(p, i, on_grid, &c->stored[i]);
        c->most_neighbours = wp_max_size(c->most_neighbours, c->stored[i].neighbour_count);
    }
    return wp_scope_ok(scope);
}

const wp_columns *wp_columns_new(wp_scope *scope, const wp_stream *stream, const wp_operator *op, const wp_shape *grid,
                                 wp_column_limits limits) {
    wp_scope local = wp_scope_open(scope->error);
    wp_columns *columns = WP_NEW(scope, wp_columns, 1);
    prober p = {stream,
                op,
                wp_array_new(&local, stream, op->columns),
                wp_array_new(&local, stream, op->rows),
                wp_array_new(&local, stream, op->work),
                WP_NEW(&local, float, wp_max_size(op->rows, op->columns)),
                NULL};
    bool found = columns && p.host && wp_scope_ok(scope);
    if (found) {
        wp_three_axes(grid, columns->n);
        found =
            as_convolution(scope, &local, &p, limits.taps, columns) || as_stored(scope, &local, &p, limits, columns);
    }
    wp_scope_close(&local);
    return found ? columns : NULL;
}
