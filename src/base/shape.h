/* Extents of arrays, and boxes inside them. */
#pragma once

#include <stdbool.h>

#include "wellposed.h"

typedef struct {
    size_t start[WP_MAX_RANK];
    wp_shape shape;
} wp_region;

/* The number of elements; SIZE_MAX if that overflows. */
size_t wp_shape_size(const wp_shape *shape);
bool wp_shape_equal(const wp_shape *a, const wp_shape *b);

/* For messages: wp_shape_text(&shape).text is "3x256x256". */
typedef struct {
    char text[WP_MAX_RANK * 21];
} wp_shape_words;
wp_shape_words wp_shape_text(const wp_shape *shape);

static inline size_t wp_min_size(size_t a, size_t b) {
    return a < b ? a : b;
}

static inline size_t wp_max_size(size_t a, size_t b) {
    return a > b ? a : b;
}

static inline size_t wp_round_up(size_t value, size_t multiple) {
    return (value + multiple - 1) / multiple * multiple;
}
