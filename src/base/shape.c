#include "base/shape.h"

#include <stdint.h>
#include <stdio.h>
#include <string.h>

size_t wp_shape_size(const wp_shape *shape) {
    size_t size = 1;
    for (int axis = 0; axis < shape->rank; axis++)
        if (__builtin_mul_overflow(size, shape->n[axis], &size))
            return SIZE_MAX;
    return size;
}

bool wp_shape_equal(const wp_shape *a, const wp_shape *b) {
    return a->rank == b->rank && memcmp(a->n, b->n, (size_t)a->rank * sizeof *a->n) == 0;
}

wp_shape_words wp_shape_text(const wp_shape *shape) {
    wp_shape_words words = {"1"};
    size_t used = 0;
    for (int axis = 0; axis < shape->rank; axis++)
        used += (size_t)snprintf(words.text + used, sizeof words.text - used, "%s%zu", axis ? "x" : "", shape->n[axis]);
    return words;
}
