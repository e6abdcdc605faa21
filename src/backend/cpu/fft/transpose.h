/* Transposing WP_LANES vectors in registers. */
#pragma once

#include "backend/cpu/fft/element.h"

#define FOUR_LANES(f, i, half) f(i, half), f((i) + 1, half), f((i) + 2, half), f((i) + 3, half)
#if WP_LANES == 16
#define EACH_LANE(f, half) \
    FOUR_LANES(f, 0, half), FOUR_LANES(f, 4, half), FOUR_LANES(f, 8, half), FOUR_LANES(f, 12, half)
#elif WP_LANES == 8
#define EACH_LANE(f, half) FOUR_LANES(f, 0, half), FOUR_LANES(f, 4, half)
#else
#define EACH_LANE(f, half) FOUR_LANES(f, 0, half)
#endif

/* Two shuffles that are one instruction everywhere, as the source of lane i. The first interleaves the low or high
 * halves of each group of four lanes; the second takes the even or odd groups. */
#define INTERLEAVED(i, half) ((i) / 4 * 4 + (i) % 4 / 2 + 2 * (half) + (i) % 2 * WP_LANES)
#define ALTERNATE_GROUPS(i, half) ((i) / 4 * 8 + (i) % 4 + 4 * (half))

INLINE void transpose(wp_vector *rows) {
    UNROLLED for (int bit = 1; bit < WP_LANES; bit *= 2) {
        int distance = bit < 4 ? 3 - bit : bit;
        UNROLLED for (int i = 0; i < WP_LANES; i++) {
            if (i & distance)
                continue;
            wp_vector a = rows[i], b = rows[i + distance];
            if (bit < 4) {
                rows[i] = __builtin_shufflevector(a, b, EACH_LANE(INTERLEAVED, 0));
                rows[i + distance] = __builtin_shufflevector(a, b, EACH_LANE(INTERLEAVED, 1));
            } else {
                rows[i] = __builtin_shufflevector(a, b, EACH_LANE(ALTERNATE_GROUPS, 0));
                rows[i + distance] = __builtin_shufflevector(a, b, EACH_LANE(ALTERNATE_GROUPS, 1));
            }
        }
    }
}
