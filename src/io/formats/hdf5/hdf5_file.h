/* What MAT 7.3, which is HDF5 underneath, borrows from hdf5.c. */
#pragma once

#include "io/format.h"

typedef struct {
    const char *name, *text;
} wp_hdf5_text;

typedef struct {
    const char *path;
    wp_shape shape;
    size_t user_block;     /* bytes left free at the start of the file */
    wp_hdf5_text texts[4]; /* attributes; those with a NULL text are left out */
    const double *steps;   /* an attribute with a number for each axis, or NULL */
    const double *element_size_um;
} wp_hdf5_plan;

/* Makes a file of one float32 data set, and points `writer->stored` at its values. */
bool wp_hdf5_create(wp_writer *writer, const wp_hdf5_plan *plan);
