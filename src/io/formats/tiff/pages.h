/* The pages of a TIFF file, through libtiff. */
#pragma once

#include <tiffio.h>

#include "io/format.h"

typedef struct {
    uint64_t directory; /* its place in the file */
    uint32_t height, width;
    uint16_t samples, bits, sample_format, photometric, planar, compression;
    bool alpha; /* the last sample is */
} wp_tiff_page;

typedef enum { WP_PALETTE_UNUSED, WP_PALETTE_GREY, WP_PALETTE_COLOUR } wp_palette_use;

typedef struct {
    wp_reader *reader;
    TIFF *tiff;
    char message[200];   /* libtiff's last complaint */
    bool tag_lost;       /* a tag's value lies past the end of the file */
    wp_tiff_page *pages; /* without thumbnails and lower resolutions */
    size_t count;
    wp_palette_use palette;

    /* The last strip or tile decoded. */
    uint8_t *block;
    size_t block_room;
    uint64_t block_directory;
    uint32_t block_index;
} wp_tiff_file;

/* Finds every page, and checks that its data lies inside the file. */
bool wp_tiff_scan(wp_reader *reader, wp_tiff_file *file);

/* Makes `page` libtiff's current one. */
bool wp_tiff_select(wp_tiff_file *file, const wp_tiff_page *page);

/* Refuses samples that cannot be read. */
bool wp_tiff_check(wp_tiff_file *file, const wp_tiff_page *page);
/* False unless the samples are whole bytes of an ordinary type. */
bool wp_tiff_sample_type(const wp_tiff_page *page, wp_sample_type *type);

/* A box in a page, and the strides of the values that it fills. */
enum { WP_TIFF_Y, WP_TIFF_X, WP_TIFF_SAMPLE, WP_TIFF_PAGE };
typedef struct {
    size_t start[3], count[3], stride[3];
} wp_tiff_box;
bool wp_tiff_read_box(wp_tiff_file *file, const wp_tiff_page *page, const wp_tiff_box *box, float *values);
