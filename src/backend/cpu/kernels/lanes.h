/* Operations across a vector's lanes that C's operators don't offer. */
#pragma once

#include "backend/cpu/isa.h"
#include "element/math.h"

#if WP_LANES > 4
#include <immintrin.h>
#endif

typedef int32_t wp_indices __attribute__((vector_size(4 * WP_LANES)));

enum { WP_WINDOW = 2 * WP_LANES };

WP_ELEMENT wp_vector wp_lane_numbers(void) {
    static const float numbers[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return wp_load(numbers);
}

WP_ELEMENT wp_vector wp_splat(float value) {
    return value - (wp_vector){0};
}

WP_ELEMENT wp_vector wp_select(wp_indices mask, wp_vector chosen, wp_vector otherwise) {
    return (wp_vector)((mask & (wp_indices)chosen) | (~mask & (wp_indices)otherwise));
}

/* wp_lesser and wp_greater give b where a is NaN. wp_pick gives window[index mod WP_WINDOW]: a shuffle of two
 * registers, which is several times faster than a gather. */
#if WP_LANES == 16
#define wp_lesser(a, b) ((wp_vector)_mm512_min_ps(a, b))
#define wp_greater(a, b) ((wp_vector)_mm512_max_ps(a, b))
#define wp_floors(x) _mm512_roundscale_ps(x, _MM_FROUND_FLOOR)

WP_ELEMENT wp_vector wp_pick(const float *window, wp_indices index) {
    return _mm512_permutex2var_ps(wp_load(window), (__m512i)index, wp_load(window + WP_LANES));
}
#elif WP_LANES == 8
#define wp_lesser(a, b) ((wp_vector)_mm256_min_ps(a, b))
#define wp_greater(a, b) ((wp_vector)_mm256_max_ps(a, b))
#define wp_floors(x) _mm256_round_ps(x, _MM_FROUND_FLOOR)

WP_ELEMENT wp_vector wp_pick(const float *window, wp_indices index) {
    return _mm256_blendv_ps(_mm256_permutevar8x32_ps(wp_load(window), (__m256i)index),
                            _mm256_permutevar8x32_ps(wp_load(window + WP_LANES), (__m256i)index),
                            _mm256_castsi256_ps(_mm256_slli_epi32((__m256i)index, 28)));
}
#else
WP_ELEMENT wp_vector wp_lesser(wp_vector a, wp_vector b) {
    return wp_select(a < b, a, b);
}

WP_ELEMENT wp_vector wp_greater(wp_vector a, wp_vector b) {
    return wp_select(a > b, a, b);
}

WP_ELEMENT wp_vector wp_floors(wp_vector x) {
    const wp_indices whole = __builtin_convertvector(x, wp_indices);
    return __builtin_convertvector(whole + (__builtin_convertvector(whole, wp_vector) > x), wp_vector);
}

WP_ELEMENT wp_vector wp_pick(const float *window, wp_indices index) {
    index &= WP_WINDOW - 1;
    return (wp_vector){window[index[0]], window[index[1]], window[index[2]], window[index[3]]};
}
#endif
