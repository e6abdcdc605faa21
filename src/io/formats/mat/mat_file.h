/* What the reader and the writer of MAT files share. */
#pragma once

#include "io/format.h"

enum { WP_MAT_HEADER_BYTES = 128, WP_MAT_VERSION_5 = 0x100, WP_MAT_VERSION_73 = 0x200 };

typedef struct {
    wp_shape shape;
    char name[64]; /* of the variable or field */
    bool row, version_73;
} wp_mat_extras;

bool wp_mat_create(wp_writer *writer);

/* HDF5 gives MATLAB's axes last first. */
static inline wp_shape wp_reversed(const wp_shape *shape) {
    wp_shape result = {shape->rank, {0}};
    for (int axis = 0; axis < shape->rank; axis++)
        result.n[axis] = shape->n[shape->rank - 1 - axis];
    return result;
}
