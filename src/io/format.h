/* What a format provides, and what the formats share. Private to this folder. */
#pragma once

#include "io/buffer.h"
#include "io/io.h"
#include "io/strided.h"

#define WP_MAX_VALUES ((size_t)1 << 40)  /* in one array */
#define WP_MAX_DECODED ((size_t)1 << 31) /* bytes that have to be decoded in one piece */
enum { WP_HEAD = 1024, WP_MAX_ENTRIES = 10000, WP_MAX_METADATA = 1 << 28 };
enum { WP_DEFLATE_RATIO = 1032 }; /* the most that deflate can shrink anything by */

/* One open file. */
typedef struct wp_reader {
    wp_scope *scope;
    const char *name; /* the file */
    const char *path; /* the array in it; NULL if none was named */
    wp_table_options table;
    int file;
    uint64_t size;
    uint8_t head[WP_HEAD + 1]; /* the file's first bytes, then zeros */

    wp_entry *entries; /* see wp_reader_offer */
    size_t entry_count;
    bool only_listing;

    /* A format fills `layout`, and either `stored` or `read`. */
    wp_layout layout;
    wp_strided stored;
    bool (*read)(struct wp_reader *reader, const wp_region *region, float *values);
    void *state;
    double peak; /* see wp_decode */
} wp_reader;

/* One file being written. */
typedef struct wp_writer {
    wp_scope *scope;
    const char *name, *temporary_name;
    int file;
    wp_layout layout; /* `extras` is NULL unless it belongs to this format */

    /* A format fills `stored`, and `finish` if there is more to write once all values are in. */
    wp_strided stored;
    bool (*finish)(struct wp_writer *writer);
    void *state;

    /* Over the finite values. Kept only for a format that has `finish`. */
    double lowest, highest, mean, squared_deviations;
    size_t finite;
} wp_writer;

/* Every format's `extras` begins with the wp_shape that it describes. */
struct wp_file_format {
    const char *title, *extension;
    const char *names; /* for --format, each between spaces */
    bool has_paths, lossy;
    bool (*recognise)(const wp_reader *reader);
    bool (*open)(wp_reader *reader);
    bool (*holds)(wp_error *error, const wp_layout *layout); /* NULL if it can always be written */
    bool (*create)(wp_writer *writer);
};

extern const wp_file_format wp_npy_format, wp_tiff_format, wp_ome_format, wp_png_format, wp_jpeg_format, wp_fits_format,
    wp_mat_format, wp_hdf5_format, wp_dv_format, wp_mrc_format, wp_text_format;

/* Finds the file and fills `layout.format`. wp_reader_open goes on to open the array. */
wp_reader *wp_reader_find(wp_scope *scope, const char *name, const wp_table_options *table);
bool wp_reader_open(wp_reader *reader);
bool wp_reader_read(wp_reader *reader, const wp_region *region, float *values);
const wp_file_format *wp_recognise(const wp_reader *reader);

/* Refuses with the file's name, then the message. */
void wp_reader_record(const wp_reader *reader, const char *format, ...) WP_PRINTF(2);
#define wp_reject(reader, ...) (wp_reader_record(reader, __VA_ARGS__), wp_false())
bool wp_reject_damaged(const wp_reader *reader, const char *detail);
bool wp_reject_complex(const wp_reader *reader);
bool wp_reject_rank(const wp_reader *reader, int rank);

bool wp_reader_bytes(const wp_reader *reader, uint64_t offset, void *bytes, size_t size);
/* The whole file, with a zero after it. */
char *wp_reader_contents(const wp_reader *reader, size_t limit);

/* Checks the shape against the limits. */
bool wp_reader_check_shape(const wp_reader *reader);
/* Refuses a `peak` that overflows float32 or, if it is the whole array's, underflows it. */
bool wp_reader_check_peak(const wp_reader *reader, bool whole);

/* The values follow `offset`, or fill `memory`, in C order. */
bool wp_reader_use_file(wp_reader *reader, wp_sample sample, uint64_t offset);
void wp_reader_use_memory(wp_reader *reader, wp_sample sample, void *memory);
bool wp_reader_read_stored(wp_reader *reader, const wp_region *region, float *values);

/* Turns stored samples into offset + gain * sample, and the sample `missing` into NaN. */
typedef struct {
    double offset, gain, missing;
} wp_scaling;
bool wp_reader_rescale(wp_reader *reader, const wp_region *region, float *values, wp_scaling scaling);

/* A file of several arrays offers each, then asks which is meant: the one at `path`, or the only one with more than
 * one value. NULL after a refusal, and also when only listing. */
bool wp_reader_offer(wp_reader *reader, const char *path, const wp_shape *shape);
const wp_entry *wp_reader_choose(wp_reader *reader);

/* Reads a region in pieces of bounded size, for a library that delivers `sample`s, packed in either order. */
typedef bool wp_piece_reader(wp_reader *reader, const wp_region *piece, void *samples);
bool wp_read_in_pieces(wp_reader *reader, const wp_region *region, float *values, wp_piece_reader *read_piece,
                       wp_sample_type type, bool fortran);

/* The values follow `offset` in C order, and the file has `size` bytes, all claimed now. */
bool wp_writer_use_file(wp_writer *writer, bool big_endian, uint64_t offset, uint64_t size);
bool wp_writer_use_memory(wp_writer *writer);
bool wp_writer_bytes(const wp_writer *writer, uint64_t offset, const void *bytes, size_t size);
bool wp_writer_failed(const wp_writer *writer, const char *cause);

static inline uint64_t wp_float_bytes(const wp_layout *layout) {
    return wp_shape_size(&layout->shape) * sizeof(float);
}

static inline void wp_add_axis(wp_layout *layout, size_t length, wp_axis axis) {
    layout->axes[layout->shape.rank] = axis;
    layout->shape.n[layout->shape.rank++] = length;
}

/* For an axis that the format always has, whether or not the array does. */
static inline void wp_add_implied_axis(wp_layout *layout, size_t length, wp_axis axis) {
    if (length != 1)
        wp_add_axis(layout, length, axis);
}

static inline bool wp_region_inside(const wp_region *region, const wp_shape *shape) {
    bool inside = region->shape.rank == shape->rank;
    for (int axis = 0; inside && axis < shape->rank; axis++)
        inside = region->start[axis] <= shape->n[axis] && region->shape.n[axis] <= shape->n[axis] - region->start[axis];
    return inside;
}
