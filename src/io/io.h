/* Arrays in files: one reader and one writer over every format. Values are float32 in C order. Neither is for
 * use from two threads at once, though separate ones are. The calling thread's locale must be "C". */
#pragma once

#include "base/scope.h"
#include "base/shape.h"

typedef enum {
    WP_AXIS_UNKNOWN, /* the file does not say: every axis of an NPY file, the pages of a plain TIFF */
    WP_AXIS_SPACE,   /* x, y, z, or the rows of a table */
    WP_AXIS_TIME,
    WP_AXIS_CHANNEL /* channels, colours, or a table's signal columns */
} wp_axis_kind;

typedef struct {
    wp_axis_kind kind;
    double step;      /* the distance between samples, in `unit`; 0 if unknown */
    const char *unit; /* as the file spells it; NULL if unknown */
    double origin;    /* where sample 0 lies on a table's axis; else 0 */
} wp_axis;

typedef struct wp_file_format wp_file_format;

enum { WP_MAX_WAVELENGTHS = 8 };

/* What a microscope's file says of its optics; 0 where it is silent. Wavelengths are per channel, in metres. */
typedef struct {
    double na, immersion;
    double emission[WP_MAX_WAVELENGTHS], excitation[WP_MAX_WAVELENGTHS];
} wp_recorded_optics;

/* What an array is, apart from its values. Axes are in the file's own order. */
typedef struct {
    wp_shape shape;
    wp_axis axes[WP_MAX_RANK];
    const char *value_unit;       /* NULL if unknown */
    const wp_file_format *format; /* where it came from; NULL for an array in memory */
    const void *extras;           /* what only `format` can carry over to a result: WCS cards, the axis column */
    wp_recorded_optics optics;
    bool pairs; /* the last axis holds real and imaginary parts; see wp_table_options */
    bool parts; /* the first axis does. NPY stores such an array as complex, and other formats as two planes */
} wp_layout;

typedef struct wp_source wp_source;

/* Opens FILE or FILE:PATH, recognising the format by content. Several files of one shape make a stack. */
wp_source *wp_source_open(wp_scope *scope, const char *const *names, size_t count);

/* How to take a text table. All zero is the default; other formats ignore it. */
typedef struct {
    bool no_axis;        /* every column is data, as in a matrix or an image saved as CSV */
    const char *columns; /* names or numbers from 1, as "Time,Ch2" or "1,3-5"; the first one picked is the axis */
    bool pairs;          /* not for tables: a complex MRC or DeltaVision file is read, and not refused */
    bool parts;          /* likewise a complex NPY file */
} wp_table_options;

wp_source *wp_source_open_with(wp_scope *scope, const char *const *names, size_t count,
                               const wp_table_options *options);

/* One of the numeric arrays in a file that can hold several. */
typedef struct {
    const char *path; /* what follows the colon in FILE:PATH */
    wp_shape shape;
} wp_entry;

/* The arrays of an HDF5, MAT, FITS or OME-TIFF file; none for other formats. */
bool wp_file_entries(wp_scope *scope, const char *file, const wp_entry **entries, size_t *count);

/* Borrows `values`. */
wp_source *wp_source_wrap(wp_scope *scope, const float *values, const wp_shape *shape);

/* An array whose regions `read` fills, from other sources say. It is asked only for regions inside the layout. */
wp_source *wp_source_derive(wp_scope *scope, const wp_layout *layout,
                            bool (*read)(void *context, const wp_region *region, float *values), void *context);

const wp_layout *wp_source_layout(const wp_source *source);

/* Fills `values`, packed in the region's shape. NaN means not measured. */
bool wp_source_read(wp_source *source, const wp_region *region, float *values);
float *wp_source_read_all(wp_scope *scope, wp_source *source);

/* The region's values where they lie, if that is in a wrapped array and in one stretch; else NULL. */
const float *wp_source_in_place(const wp_source *source, const wp_region *region);

/* The format that --format NAME asks for, or with a NULL name the input's own if it can hold float32 and else
 * TIFF (NPY for an array in memory). Refuses one that can't hold `layout`. */
const wp_file_format *wp_output_format(wp_error *error, const char *name, const wp_layout *layout);
const char *wp_format_extension(const wp_file_format *format); /* of one that is written; without the dot */

typedef struct wp_sink wp_sink;

/* Regions come in any order, and cover the array once. The file appears, whole, when wp_sink_finish returns true;
 * until then whatever was at `path` is untouched. What `layout` points to must outlive the sink. */
wp_sink *wp_sink_create(wp_scope *scope, const char *path, const wp_file_format *format, const wp_layout *layout);
bool wp_sink_write(wp_sink *sink, const wp_region *region, const float *values);
bool wp_sink_finish(wp_sink *sink);

/* All of wp_sink_finish but the renaming, so that several files can be made whole before any appears. */
bool wp_sink_seal(wp_sink *sink);

/* The three steps above, for an array that is all in memory. */
bool wp_write_array(wp_error *error, const char *path, const wp_file_format *format, const wp_layout *layout,
                    const float *values);
