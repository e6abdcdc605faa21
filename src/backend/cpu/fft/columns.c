/* With real columns a and b, and Z the transform of a + i b:
 *     2 A(k) = Z(k) + conj Z(-k)        Z(k)  = A(k) + i B(k)
 *     2 B(k) = (Z(k) - conj Z(-k)) / i  Z(-k) = conj A(k) + i conj B(k)
 * a is the left half of a strip and b the right half. */
#include "backend/cpu/fft/plan.h"
#include "backend/cpu/fft/transpose.h"

enum { RE = 0, IM = WP_LANES, LEFT = 0, RIGHT = WP_LANES };

/* One part of WP_LANES columns from `first` on, as direct_sign Z(k) + mirror_sign Z(-k) of one part of the tile. */
INLINE void separate_part(const band_map *map, const float *tile_part, float direct_sign, float mirror_sign,
                          float *band_part, size_t first, size_t columns) {
    wp_vector rows[WP_LANES];
    UNROLLED for (int lane = 0; lane < WP_LANES; lane++) {
        rows[lane] =
            direct_sign * wp_load(tile_part + map->direct[lane]) + mirror_sign * wp_load(tile_part + map->mirror[lane]);
    }
    transpose(rows);
    UNROLLED for (size_t i = 0; i < WP_LANES; i++) {
        if (first + i < columns)
            wp_store(band_part + (first + i) * ELEMENT, rows[i]);
    }
}

INLINE void separate(const fft_plan *plan, const float *tile, float *band, size_t columns) {
    for (const band_map *map = plan->maps; map < plan->maps + plan->bands; map++, band += plan->band_stride) {
        separate_part(map, tile + RE, 1, 1, band + RE, LEFT, columns);
        separate_part(map, tile + IM, 1, -1, band + IM, LEFT, columns);
        if (columns > RIGHT) {
            separate_part(map, tile + IM, 1, 1, band + RE, RIGHT, columns);
            separate_part(map, tile + RE, -1, 1, band + IM, RIGHT, columns);
        }
    }
}

/* One part of Z at `places`, from the real parts of one half of the strip and the imaginary parts of the other. */
INLINE void combine_part(const size_t *places, float *tile_part, const float *band, size_t real_half, wp_vector weight,
                         size_t columns) {
    wp_vector rows[WP_LANES];
    UNROLLED for (size_t i = 0; i < WP_LANES; i++) {
        size_t real = real_half + i, imaginary = RIGHT - real_half + i;
        rows[i] = real < columns ? wp_load(band + real * ELEMENT + RE) : (wp_vector){0};
        if (imaginary < columns)
            rows[i] += weight * wp_load(band + imaginary * ELEMENT + IM);
    }
    transpose(rows);
    UNROLLED for (int lane = 0; lane < WP_LANES; lane++) {
        wp_store(tile_part + places[lane], rows[lane]);
    }
}

INLINE void combine(const fft_plan *plan, const float *band, float *tile, size_t columns) {
    for (const band_map *map = plan->maps; map < plan->maps + plan->bands; map++, band += plan->band_stride) {
        /* An imaginary part where there should be none is dropped, or it would leak into another column. */
        combine_part(map->direct, tile + RE, band, LEFT, -map->is_complex, columns);
        combine_part(map->direct, tile + IM, band, RIGHT, map->is_complex, columns);
        combine_part(map->mirror, tile + RE, band, LEFT, map->is_complex, columns);
        combine_part(map->mirror, tile + IM, band, RIGHT, -map->is_complex, columns);
    }
}

/* Copies a strip that is narrower than an element. */
INLINE void copy_narrow(const float *restrict in, size_t in_stride, float *restrict out, size_t out_stride, size_t rows,
                        int columns, bool pad) {
    for (size_t row = 0; row < rows; row++, in += in_stride, out += out_stride) {
        for (int i = 0; i < ELEMENT; i++)
            if (pad || i < columns)
                out[i] = i < columns ? in[i] : 0;
    }
}

void wp_columns_forward(const fft_plan *plan, size_t strip, const float *slab, float *bands, float *tile) {
    size_t first = strip * ELEMENT, columns = plan->width - first;
    if (columns >= ELEMENT) {
        wp_line_forward(&plan->down, slab + first, plan->width, tile);
    } else {
        copy_narrow(slab + first, plan->width, tile, ELEMENT, plan->height, (int)columns, true);
        wp_line_forward(&plan->down, tile, ELEMENT, tile);
    }
    store_element(tile + plan->height * ELEMENT, (element){0});
    if (columns >= ELEMENT)
        separate(plan, tile, bands + first * ELEMENT, ELEMENT);
    else
        separate(plan, tile, bands + first * ELEMENT, columns);
}

void wp_columns_backward(const fft_plan *plan, size_t strip, const float *bands, float *slab, float *tile) {
    size_t first = strip * ELEMENT, columns = plan->width - first;
    if (columns >= ELEMENT) {
        combine(plan, bands + first * ELEMENT, tile, ELEMENT);
        wp_line_backward(&plan->down, tile, slab + first, plan->width);
    } else {
        combine(plan, bands + first * ELEMENT, tile, columns);
        wp_line_backward(&plan->down, tile, tile, ELEMENT);
        copy_narrow(tile, ELEMENT, slab + first, plan->width, plan->height, (int)columns, false);
    }
}
