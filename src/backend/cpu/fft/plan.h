/* An array is `depth` slabs of `height` rows by `width` columns, once its axes of length 1 are dropped.
 *
 * 1. Down the columns (columns.c). 2 WP_LANES adjacent columns are read as one line of complex elements. Its
 *    transform separates into those of the real columns, of which frequencies 0 to height / 2 are kept. They are
 *    stored transposed, in bands: a band has WP_LANES of these frequencies in its lanes, and an element per column.
 * 2. Along each band.
 * 3. Across the slabs, if there are several.
 *
 * A filter does the last of these steps, the product and that step's inverse while a line is in the cache.
 * A one-dimensional array is folded into rows, which only adds a twiddle between steps 1 and 2. */
#pragma once

#include <stdint.h>

#include "backend/cpu/fft/line.h"
#include "backend/fft.h"

#define wp_fft_good_size WP_PER_ISA(wp_fft_good_size)
#define wp_fft_plan WP_PER_ISA(wp_fft_plan)
#define wp_fft_add_along WP_PER_ISA(wp_fft_add_along)
#define wp_columns_forward WP_PER_ISA(wp_columns_forward)
#define wp_columns_backward WP_PER_ISA(wp_columns_backward)

/* A band's frequencies, and where they and their mirror images lie in a column tile, in floats. The lanes past
 * height / 2 point to a spare element after the tile's last. */
typedef struct {
    wp_vector is_complex; /* 1, or 0 for a frequency that is its own mirror image */
    size_t direct[WP_LANES], mirror[WP_LANES];
} band_map;

typedef struct {
    wp_fft fft;
    size_t depth, height, width;
    wp_line down, along, across;
    size_t strips; /* groups of 2 WP_LANES columns; the last may be narrower */
    size_t bands;
    const band_map *maps;
    const float *fold_twiddles; /* an element per band and column; NULL unless one-dimensional */
    /* Work space holds the slabs of bands, then a tile per thread. All three are in floats. */
    size_t band_stride, slab_stride, tile_size;
} fft_plan;

size_t wp_fft_good_size(size_t n, bool last);
const wp_fft *wp_fft_plan(wp_scope *scope, const wp_shape *shape, int threads);
void wp_fft_add_along(const wp_fft *fft, int threads, int axis, float factor, const float *table, float *gain);

/* Step 1 for one strip of a slab, times 2. */
void wp_columns_forward(const fft_plan *plan, size_t strip, const float *slab, float *bands, float *tile);
/* The inverse of step 1, times height. */
void wp_columns_backward(const fft_plan *plan, size_t strip, const float *bands, float *slab, float *tile);
