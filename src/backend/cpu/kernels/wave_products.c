/* Products of complex matrices that are a few dozen rows by many thousand columns, in tiles that fill the registers.
 * The last tile has half the rows if those are enough. One that overhangs its matrix repeats the last row, and drops
 * the repeats' results. */
#include "backend/cpu/kernels/waves.h"
#include "backend/cpu/parallel.h"

enum {
    TILE_ROWS = WP_LANES == 16 ? 4 : 2,
    HALF_TILE = TILE_ROWS / 2,
    PAIR_COLUMNS = WP_LANES == 16 ? 3 : 2,
    CHUNK = 1024, /* columns: a tile's rows of them stay in the first-level cache */
    STRIP_VECTORS = 2,
    STRIP = STRIP_VECTORS * WP_LANES,
    LOOKAHEAD = 2 * STRIP,
    THREAD_GRAIN = 1 << 16 /* the fewest complex products that are worth a thread */
};

typedef struct {
    const wp_complex_rows *a, *b, *c, *x, *out;
} operands;

INLINE element load_row(const wp_complex_rows *m, size_t row, size_t column) {
    return (element){wp_load(m->values + row * m->pitch + column), wp_load(wp_imaginary(m) + row * m->pitch + column)};
}

INLINE void store_row(const wp_complex_rows *m, size_t row, size_t column, element z) {
    wp_store(m->values + row * m->pitch + column, z.re);
    wp_store(wp_imaginary(m) + row * m->pitch + column, z.im);
}

/* As four fused multiply-adds. */
INLINE element plus_product(element sum, element a, element b) {
    return (element){sum.re + a.re * b.re - a.im * b.im, sum.im + a.re * b.im + a.im * b.re};
}

INLINE element plus_multiple(element sum, phasor w, element z) {
    return (element){sum.re + w.re * z.re - w.im * z.im, sum.im + w.re * z.im + w.im * z.re};
}

INLINE float sum_of_lanes(wp_vector v) {
    typedef float quad __attribute__((vector_size(16)));
    const union {
        wp_vector whole;
        quad quads[WP_LANES / 4];
    } parts = {v};
    quad sum = parts.quads[0];
    for (int i = 1; i < WP_LANES / 4; i++)
        sum += parts.quads[i];
    return (sum[0] + sum[2]) + (sum[1] + sum[3]);
}

/* Adds to `out`. `scaled` holds a tile's rows of a diag(x), over `vectors` vectors from the column `first`. */
INLINE void pair_tile(const element *scaled, wp_complex_rows b, wp_complex_rows out, size_t row, size_t height,
                      size_t column, size_t first, size_t vectors) {
    element sums[TILE_ROWS][PAIR_COLUMNS];
    UNROLLED for (int i = 0; i < TILE_ROWS * PAIR_COLUMNS; i++) sums[i / PAIR_COLUMNS][i % PAIR_COLUMNS] = (element){0};
    for (size_t v = 0; v < vectors; v++) {
        element others[PAIR_COLUMNS];
        UNROLLED for (size_t j = 0; j < PAIR_COLUMNS; j++) {
            others[j] = load_row(&b, wp_min_size(column + j, b.rows - 1), first + v * WP_LANES);
        }
        UNROLLED for (size_t i = 0; i < height; i++) {
            UNROLLED for (size_t j = 0; j < PAIR_COLUMNS; j++) {
                sums[i][j] = plus_product(sums[i][j], scaled[v * TILE_ROWS + i], others[j]);
            }
        }
    }
    UNROLLED for (size_t i = 0; i < height; i++) {
        UNROLLED for (size_t j = 0; j < PAIR_COLUMNS; j++) {
            if (row + i >= out.rows || column + j >= b.rows)
                continue;
            out.values[(row + i) * out.pitch + column + j] += sum_of_lanes(sums[i][j].re);
            wp_imaginary(&out)[(row + i) * out.pitch + column + j] += sum_of_lanes(sums[i][j].im);
        }
    }
}

static void pair_chunk(const operands *o, size_t first, size_t vectors, wp_complex_rows out) {
    const wp_complex_rows a = *o->a, b = *o->b;
    element scaled[CHUNK / WP_LANES * TILE_ROWS];
    for (size_t row = 0; row < a.rows; row += TILE_ROWS) {
        for (size_t v = 0, at = first; v < vectors; v++, at += WP_LANES)
            for (size_t i = 0; i < TILE_ROWS; i++)
                scaled[v * TILE_ROWS + i] =
                    times(load_row(&a, wp_min_size(row + i, a.rows - 1), at), load_row(o->x, 0, at));
        for (size_t column = 0; column < b.rows; column += PAIR_COLUMNS)
            if (row + HALF_TILE < a.rows)
                pair_tile(scaled, b, out, row, TILE_ROWS, column, first, vectors);
            else
                pair_tile(scaled, b, out, row, HALF_TILE, column, first, vectors);
    }
}

/* Threads take the same columns here as in `gather`, so each finds them in its own cache. */
static void pair_parts(const void *context, size_t begin, size_t end, int worker) {
    (void)worker;
    const operands *o = context;
    const size_t strips = o->a->pitch / STRIP, parts = wp_pair_parts(o->a->pitch), floats = wp_complex_floats(o->out);
    for (size_t part = begin; part < end; part++) {
        wp_complex_rows out = *o->out;
        out.values = memset(out.values + part * floats, 0, floats * sizeof(float));
        const size_t last = strips * (part + 1) / parts * STRIP;
        for (size_t first = strips * part / parts * STRIP; first < last; first += CHUNK)
            pair_chunk(o, first, wp_min_size(CHUNK, last - first) / WP_LANES, out);
    }
}

void WP_CPU(wave_pair)(const wp_stream *stream, const wp_complex_rows *a, const wp_complex_rows *x,
                       const wp_complex_rows *b, const wp_complex_rows *out) {
    const size_t parts = wp_pair_parts(a->pitch), floats = wp_complex_floats(out);
    wp_parallel_for(stream->threads, parts, 1 + THREAD_GRAIN * parts / (a->rows * b->rows * a->pitch), pair_parts,
                    &(operands){a, b, .x = x, .out = out});
    for (size_t part = 1; part < parts; part++)
        for (size_t i = 0; i < floats; i++)
            out->values[i] += out->values[part * floats + i];
}

/* A strip crosses more rows than the processor follows by itself. */
INLINE void fetch_ahead(const wp_complex_rows *m, size_t row, size_t column) {
    if (column + LOOKAHEAD >= m->pitch)
        return;
    UNROLLED for (size_t line = 0; line < STRIP; line += 16) {
        __builtin_prefetch(m->values + row * m->pitch + column + LOOKAHEAD + line, 0, 2);
        __builtin_prefetch(wp_imaginary(m) + row * m->pitch + column + LOOKAHEAD + line, 0, 2);
    }
}

/* A tile of c b. */
INLINE void blend_tile(const wp_complex_rows *c, const wp_complex_rows *b, size_t row, size_t height, size_t column,
                       element sums[TILE_ROWS][STRIP_VECTORS]) {
    UNROLLED for (int i = 0; i < TILE_ROWS * STRIP_VECTORS; i++) {
        sums[i / STRIP_VECTORS][i % STRIP_VECTORS] = (element){0};
    }
    for (size_t k = 0; k < b->rows; k++) {
        if (row == 0)
            fetch_ahead(b, k, column);
        UNROLLED for (size_t i = 0; i < height; i++) {
            const phasor w = entry_of(c, wp_min_size(row + i, c->rows - 1), k);
            UNROLLED for (size_t v = 0; v < STRIP_VECTORS; v++) {
                sums[i][v] = plus_multiple(sums[i][v], w, load_row(b, k, column + v * WP_LANES));
            }
        }
    }
}

static void blend_strips(const void *context, size_t begin, size_t end, int worker) {
    (void)worker;
    const operands *o = context;
    const wp_complex_rows b = *o->b, c = *o->c, out = *o->out;
    for (size_t column = begin * STRIP; column < end * STRIP; column += STRIP)
        for (size_t row = 0; row < c.rows; row += TILE_ROWS) {
            element sums[TILE_ROWS][STRIP_VECTORS];
            blend_tile(&c, &b, row, TILE_ROWS, column, sums);
            UNROLLED for (size_t i = 0; i < TILE_ROWS * STRIP_VECTORS; i++) {
                if (row + i / STRIP_VECTORS < c.rows)
                    store_row(&out, row + i / STRIP_VECTORS, column + i % STRIP_VECTORS * WP_LANES,
                              sums[i / STRIP_VECTORS][i % STRIP_VECTORS]);
            }
        }
}

void WP_CPU(wave_blend)(const wp_stream *stream, const wp_complex_rows *c, const wp_complex_rows *b,
                        const wp_complex_rows *out) {
    wp_parallel_for(stream->threads, b->pitch / STRIP, 1 + THREAD_GRAIN / (STRIP * c->rows * b->rows), blend_strips,
                    &(operands){.b = b, .c = c, .out = out});
}

static void gather_strips(const void *context, size_t begin, size_t end, int worker) {
    (void)worker;
    const operands *o = context;
    const wp_complex_rows a = *o->a, b = *o->b, c = *o->c, x = *o->x;
    for (size_t column = begin * STRIP; column < end * STRIP; column += STRIP)
        for (size_t row = 0; row < a.rows; row += TILE_ROWS) {
            element sums[TILE_ROWS][STRIP_VECTORS];
            if (row + HALF_TILE < a.rows)
                blend_tile(&c, &b, row, TILE_ROWS, column, sums);
            else
                blend_tile(&c, &b, row, HALF_TILE, column, sums);
            UNROLLED for (size_t v = 0; v < STRIP_VECTORS; v++) {
                element total = load_row(&x, 0, column + v * WP_LANES);
                UNROLLED for (size_t i = 0; i < TILE_ROWS; i++) {
                    if (row + i < a.rows)
                        total = plus_product(total, sums[i][v], load_row(&a, row + i, column + v * WP_LANES));
                }
                store_row(&x, 0, column + v * WP_LANES, total);
            }
            for (size_t i = row; i < wp_min_size(row + TILE_ROWS, a.rows); i++)
                fetch_ahead(&a, i, column);
        }
}

void WP_CPU(wave_gather)(const wp_stream *stream, const wp_complex_rows *a, const wp_complex_rows *c,
                         const wp_complex_rows *b, const wp_complex_rows *x) {
    if (c) {
        wp_parallel_for(stream->threads, b->pitch / STRIP, 1 + THREAD_GRAIN / (STRIP * a->rows * b->rows),
                        gather_strips, &(operands){a, b, c, .x = x});
        return;
    }
    for (size_t row = 0; row < a->rows; row++)
        for (size_t at = 0; at < a->pitch; at += WP_LANES)
            store_row(x, 0, at, plus_product(load_row(x, 0, at), load_row(a, row, at), load_row(b, row, at)));
}
