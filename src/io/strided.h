/* An uncompressed array, in a file or in memory, with its axes in any order. Most formats come down to one. */
#pragma once

#include "base/shape.h"
#include "io/samples.h"

enum { WP_STRIDED_BUFFER = 1 << 20 };

typedef struct {
    wp_sample sample;
    size_t stride[WP_MAX_RANK]; /* in samples */
    uint8_t *memory;            /* the array; NULL if it is in the file */
    int file;
    uint64_t offset; /* in the file */
    uint8_t *buffer; /* WP_STRIDED_BUFFER bytes, for an array in a file */
} wp_strided;

void wp_strides_c(wp_strided *array, const wp_shape *shape);
void wp_strides_fortran(wp_strided *array, const wp_shape *shape);

/* These four leave the cause in errno, which is 0 if the file ends too soon. Only float32 is written. */
bool wp_strided_read(const wp_strided *array, const wp_region *region, float *values, double *peak);
bool wp_strided_write(const wp_strided *array, const wp_region *region, const float *values);
bool wp_read_at(int file, uint64_t offset, void *bytes, size_t size);
bool wp_write_at(int file, uint64_t offset, const void *bytes, size_t size);
