/* NumPy's NPY: a signature, a Python dictionary with the type, order and shape, then the values. */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "io/format.h"

enum { SIGNATURE_BYTES = 6, MAX_HEADER = 1 << 16, ALIGNMENT = 64 };
static const char SIGNATURE[] = "\x93NUMPY";

static bool recognise(const wp_reader *reader) {
    return !memcmp(reader->head, SIGNATURE, SIGNATURE_BYTES);
}

static const char *value_of(const char *header, const char *key) {
    const char *at = strstr(header, key);
    at = at ? strchr(at, ':') : NULL;
    return at ? at + 1 + strspn(at + 1, " ") : NULL;
}

static bool parse_type(wp_reader *reader, const char *text, wp_sample *sample) {
    if (*text == '\'' || *text == '"') {
        text++;
        sample->big_endian = *text == '>' || (*text != '<' && WP_HOST_BIG_ENDIAN);
        text += strspn(text, "<>|=");
        bool parts = reader->layout.parts = *text == 'c';
        if (parts && !reader->table.parts)
            return wp_reject_complex(reader);
        char kind = parts ? 'f' : *text == 'b' ? 'u' : *text;
        if (kind && wp_sample_type_of(kind, strtoul(text + 1, NULL, 10) >> parts, &sample->type))
            return true;
    }
    return wp_reject(reader, "its type, %.*s, is not a plain number; save it with .astype('float32')",
                     (int)wp_min_size(strcspn(text + (*text == '['), "'\""), 20), text);
}

static bool parse_shape(wp_reader *reader, const char *text) {
    wp_shape *shape = &reader->layout.shape;
    int rank = 0;
    if (reader->layout.parts)
        shape->n[rank++] = 2;
    for (text += strspn(text, "( "); isdigit((unsigned char)*text); rank++) {
        char *end;
        size_t length = strtoull(text, &end, 10);
        if (rank < WP_MAX_RANK)
            shape->n[rank] = length;
        text = end + strspn(end, "L, "); /* Python 2 wrote 3L */
    }
    if (*text != ')')
        return wp_reject_damaged(reader, "its shape cannot be read");
    if (rank > WP_MAX_RANK)
        return wp_reject_rank(reader, rank);
    if (rank == reader->layout.parts)
        shape->n[rank++] = 1;
    shape->rank = rank;
    return true;
}

/* The two parts of a complex value lie side by side, though their axis comes first. */
static void interleave_parts(wp_strided *stored, int rank) {
    stored->stride[0] = 1;
    for (int axis = 1; axis < rank; axis++)
        stored->stride[axis] *= 2;
}

static bool open_npy(wp_reader *reader) {
    int length_bytes = reader->head[SIGNATURE_BYTES] == 1 ? 2 : 4;
    size_t start = 8 + length_bytes, length = wp_load(reader->head + 8, length_bytes, false);
    if (length > MAX_HEADER)
        return wp_reject_damaged(reader, "its header is past the limit of 64 KiB");
    char *header = WP_NEW(reader->scope, char, length + 1);
    if (!header || !wp_reader_bytes(reader, start, header, length))
        return false;
    const char *type = value_of(header, "descr"), *order = value_of(header, "fortran_order");
    const char *shape = value_of(header, "shape");
    if (!type || !order || !shape)
        return wp_reject_damaged(reader, "its header is incomplete");
    wp_sample sample = {0};
    if (!parse_type(reader, type, &sample) || !parse_shape(reader, shape) ||
        !wp_reader_use_file(reader, sample, start + length))
        return false;
    if (*order == 'T')
        wp_strides_fortran(&reader->stored, &reader->layout.shape);
    else if (reader->layout.parts)
        interleave_parts(&reader->stored, reader->layout.shape.rank);
    return true;
}

static bool create_npy(wp_writer *writer) {
    char header[4 * ALIGNMENT];
    const wp_shape *shape = &writer->layout.shape;
    bool parts = writer->layout.parts && shape->n[0] == 2;
    size_t used =
        sprintf(header, "%s\x01...{'descr': '<%s', 'fortran_order': False, 'shape': (", SIGNATURE, parts ? "c8" : "f4");
    for (int axis = parts; axis < shape->rank; axis++)
        used += sprintf(header + used, "%zu, ", shape->n[axis]);
    used += sprintf(header + used, "), }");
    size_t size = wp_round_up(used + 1, ALIGNMENT);
    memset(header + used, ' ', size - used);
    header[size - 1] = '\n';
    header[7] = 0;
    wp_store(header + 8, 2, false, size - 10);
    if (!wp_writer_use_file(writer, false, size, size + wp_float_bytes(&writer->layout)))
        return false;
    if (parts)
        interleave_parts(&writer->stored, shape->rank);
    return wp_writer_bytes(writer, 0, header, size);
}

const wp_file_format wp_npy_format = {.title = "NPY",
                                      .extension = "npy",
                                      .names = " npy ",
                                      .recognise = recognise,
                                      .open = open_npy,
                                      .create = create_npy};
