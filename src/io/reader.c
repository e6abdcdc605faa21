/* Opening one file, and the checks and refusals that every format's reader shares. */
#include <errno.h>
#include <fcntl.h>
#include <float.h>
#include <math.h>
#include <stdarg.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "io/format.h"

void wp_reader_record(const wp_reader *reader, const char *format, ...) {
    char message[sizeof reader->scope->error->message];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    wp_refuse(reader->scope->error, "%s: %s", reader->name, message);
}

bool wp_reject_damaged(const wp_reader *reader, const char *detail) {
    return wp_reject(reader, "this %s file is damaged or cut short (%s); copy or export it again",
                     reader->layout.format->title, detail);
}

bool wp_reject_complex(const wp_reader *reader) {
    return wp_reject(reader, "the values are complex; save the real part or the magnitude instead");
}

bool wp_reject_rank(const wp_reader *reader, int rank) {
    return wp_reject(reader, "the array has %d axes, and the limit is %d; save it in parts", rank, WP_MAX_RANK);
}

static bool reject_errno(const wp_reader *reader) {
    if (!errno)
        return wp_reject_damaged(reader, "it ends too soon");
    return wp_reject(reader, "cannot be read (%s); check the name and the permissions", strerror(errno));
}

bool wp_reader_bytes(const wp_reader *reader, uint64_t offset, void *bytes, size_t size) {
    return wp_read_at(reader->file, offset, bytes, size) || reject_errno(reader);
}

char *wp_reader_contents(const wp_reader *reader, size_t limit) {
    if (reader->size > limit) {
        wp_reject(reader, "a %s file may have %zu MiB at most; save the array as NPY, TIFF or HDF5",
                  reader->layout.format->title, limit >> 20);
        return NULL;
    }
    char *contents = WP_NEW(reader->scope, char, reader->size + 1);
    return contents && wp_reader_bytes(reader, 0, contents, reader->size) ? contents : NULL;
}

bool wp_reader_check_shape(const wp_reader *reader) {
    const wp_shape *shape = &reader->layout.shape;
    size_t size = wp_shape_size(shape);
    if (!size)
        return wp_reject(reader, "the array is empty (%s); check how it was saved", wp_shape_text(shape).text);
    return size <= WP_MAX_VALUES ||
           wp_reject(reader, "the array is %s, past the limit of 2^40 values; if that is no damage, save it in parts",
                     wp_shape_text(shape).text);
}

/* Whether `bytes` for each value, from `offset` on, lie inside the file. */
static bool check_extent(const wp_reader *reader, uint64_t offset, size_t bytes) {
    if (!wp_reader_check_shape(reader))
        return false;
    size_t needed = wp_shape_size(&reader->layout.shape) * bytes;
    if (offset <= reader->size && needed <= reader->size - offset)
        return true;
    char detail[256];
    snprintf(detail, sizeof detail, "%s values need %zu bytes, and it has %zu",
             wp_shape_text(&reader->layout.shape).text, (size_t)offset + needed, (size_t)reader->size);
    return wp_reject_damaged(reader, detail);
}

bool wp_reader_check_peak(const wp_reader *reader, bool whole) {
    /* A part may hold only the far tail of something, which rightly rounds to zero. */
    if (reader->peak > FLT_MAX || (whole && reader->peak > 0 && reader->peak < FLT_MIN))
        return wp_reject(reader, "its values reach %.3g, which float32 cannot hold; save them in other units",
                         reader->peak);
    return true;
}

bool wp_reader_use_file(wp_reader *reader, wp_sample sample, uint64_t offset) {
    if (!check_extent(reader, offset, wp_sample_bytes(sample.type)))
        return false;
    reader->stored = (wp_strided){.sample = sample, .file = reader->file, .offset = offset};
    wp_strides_c(&reader->stored, &reader->layout.shape);
    reader->stored.buffer = WP_NEW(reader->scope, uint8_t, WP_STRIDED_BUFFER);
    return reader->stored.buffer;
}

void wp_reader_use_memory(wp_reader *reader, wp_sample sample, void *memory) {
    reader->stored = (wp_strided){.sample = sample, .memory = memory};
    wp_strides_c(&reader->stored, &reader->layout.shape);
}

/* File names may hold colons, so the file is the longest beginning of the name that exists. */
static bool split_name(wp_reader *reader, const char *name) {
    char *file = wp_format(reader->scope, "%s", name);
    if (!file)
        return false;
    reader->name = file;
    for (char *colon; access(file, F_OK) != 0;) {
        if (!(colon = strrchr(file, ':'))) {
            reader->name = name;
            return reject_errno(reader);
        }
        *colon = 0;
    }
    size_t length = strlen(file);
    if (name[length] && name[length + 1])
        return (reader->path = wp_format(reader->scope, "%s", name + length + 1));
    return true;
}

static void close_file(void *reader) {
    close(((wp_reader *)reader)->file);
}

static bool open_file(wp_reader *reader) {
    /* Without O_NONBLOCK, opening a pipe would wait for ever. */
    reader->file = open(reader->name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    struct stat status;
    if (reader->file < 0 || !wp_defer(reader->scope, close_file, reader) || fstat(reader->file, &status) != 0)
        return reject_errno(reader);
    if (S_ISDIR(status.st_mode))
        return wp_reject(reader, "this is a folder; name the files in it");
    if (!S_ISREG(status.st_mode))
        return wp_reject(reader, "this is a pipe or a device; save the data to a file first");
    if (!(reader->size = status.st_size))
        return wp_reject(reader, "the file is empty; copy or export it again");
    return wp_reader_bytes(reader, 0, reader->head, wp_min_size(reader->size, WP_HEAD));
}

static bool recognise(wp_reader *reader) {
    static const struct {
        const char *signature, *advice;
    } NOT_READ[] = {
        {"\x1f\x8b\x08", "this is a gzip file; unpack it first"},
        {"PK\x03\x04", "this is a zip archive, as NPZ and XLSX are; save the array as NPY, or the sheet as CSV"},
        {"\xff\xfe", "this is UTF-16 text; save it as UTF-8"},
        {"\xfe\xff", "this is UTF-16 text; save it as UTF-8"},
    };
    reader->layout.format = wp_recognise(reader);
    if (reader->layout.format)
        return true;
    for (size_t i = 0; i < WP_COUNT(NOT_READ); i++)
        if (!memcmp(reader->head, NOT_READ[i].signature, strlen(NOT_READ[i].signature)))
            return wp_reject(reader, "%s", NOT_READ[i].advice);
    return wp_reject(reader, "the format is unknown; save it as TIFF, PNG, JPEG, NPY, MRC, DeltaVision, FITS, HDF5, "
                             "MAT or a UTF-8 text table");
}

wp_reader *wp_reader_find(wp_scope *scope, const char *name, const wp_table_options *table) {
    wp_reader *reader = WP_NEW(scope, wp_reader, 1);
    if (!reader)
        return NULL;
    reader->scope = scope;
    if (table)
        reader->table = *table;
    return split_name(reader, name) && open_file(reader) && recognise(reader) ? reader : NULL;
}

bool wp_reader_open(wp_reader *reader) {
    const wp_file_format *format = reader->layout.format;
    if (reader->path && !format->has_paths)
        return wp_reject(reader, "a %s file holds one array; leave out ':%s'", format->title, reader->path);
    return format->open(reader) && wp_reader_check_shape(reader);
}

bool wp_reader_read_stored(wp_reader *reader, const wp_region *region, float *values) {
    return wp_strided_read(&reader->stored, region, values, &reader->peak) || reject_errno(reader);
}

bool wp_reader_rescale(wp_reader *reader, const wp_region *region, float *values, wp_scaling scaling) {
    if (!isfinite(scaling.offset) || !isfinite(scaling.gain))
        return wp_reject_damaged(reader, "the scale of its values is not a number");
    for (size_t i = 0, size = wp_shape_size(&region->shape); i < size; i++) {
        double value = values[i] == scaling.missing ? NAN : scaling.offset + scaling.gain * values[i];
        if (fabs(value) > reader->peak && isfinite(values[i]))
            reader->peak = fabs(value);
        values[i] = (float)value;
    }
    return true;
}

bool wp_reader_read(wp_reader *reader, const wp_region *region, float *values) {
    bool done = (reader->read ? reader->read : wp_reader_read_stored)(reader, region, values);
    return done && wp_reader_check_peak(reader, wp_shape_equal(&region->shape, &reader->layout.shape));
}

enum { PIECE = 1 << 22 };

bool wp_read_in_pieces(wp_reader *reader, const wp_region *region, float *values, wp_piece_reader *read_piece,
                       wp_sample_type type, bool fortran) {
    size_t size = wp_shape_size(&region->shape);
    if (size > PIECE) {
        int axis = 0;
        while (region->shape.n[axis] == 1)
            axis++;
        size_t length = region->shape.n[axis], inner = size / length, batch = wp_max_size(PIECE / inner, 1);
        wp_region piece = *region;
        for (size_t i = 0; i < length; i += batch) {
            piece.start[axis] = region->start[axis] + i;
            piece.shape.n[axis] = wp_min_size(batch, length - i);
            if (!wp_read_in_pieces(reader, &piece, values + i * inner, read_piece, type, fortran))
                return false;
        }
        return true;
    }
    if (!reader->stored.buffer)
        reader->stored.buffer =
            wp_allocate(reader->scope, wp_min_size(PIECE, wp_shape_size(&reader->layout.shape)), wp_sample_bytes(type));
    wp_strided samples = {.sample = wp_native(type), .memory = reader->stored.buffer};
    (fortran ? wp_strides_fortran : wp_strides_c)(&samples, &region->shape);
    return samples.memory && read_piece(reader, region, samples.memory) &&
           wp_strided_read(&samples, &(wp_region){.shape = region->shape}, values, &reader->peak);
}
