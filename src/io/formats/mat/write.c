/* A MAT file of one single-precision array: version 5, or 7.3 if the input was or the array is past 2 GiB. */
#include <ctype.h>
#include <matio.h>
#include <string.h>

#include "io/formats/hdf5/hdf5_file.h"
#include "io/formats/mat/mat_file.h"

enum { USER_BLOCK = 512 };

static bool write_banner(wp_writer *writer, bool version_73) {
    char header[WP_MAT_HEADER_BYTES + 1] = "";
    snprintf(header, sizeof header, "%-116s",
             version_73 ? "MATLAB 7.3 MAT-file, Created by: wellposed HDF5 schema 1.00 ."
                        : "MATLAB 5.0 MAT-file, Created by: wellposed");
    wp_store(header + WP_MAT_HEADER_BYTES - 4, 2, false, version_73 ? WP_MAT_VERSION_73 : WP_MAT_VERSION_5);
    wp_store(header + WP_MAT_HEADER_BYTES - 2, 2, false, 'M' << 8 | 'I');
    return wp_writer_bytes(writer, 0, header, WP_MAT_HEADER_BYTES);
}

/* Writes an element's tag, and returns the place of its contents. `*at` moves past them. */
static uint8_t *add_element(uint8_t **at, enum matio_types type, size_t bytes, size_t held) {
    uint8_t *contents = *at + 8;
    wp_store(*at, 4, false, type);
    wp_store(*at + 4, 4, false, bytes);
    *at = contents + wp_round_up(held, 8);
    return contents;
}

static bool create_5(wp_writer *writer, const char *name, const wp_shape *dims) {
    uint8_t bytes[256] = {0}, *at = bytes + 8;
    size_t rank = dims->rank, length = strlen(name), values = wp_float_bytes(&writer->layout);
    *add_element(&at, MAT_T_UINT32, 8, 8) = MAT_C_SINGLE;
    uint8_t *lengths = add_element(&at, MAT_T_INT32, 4 * rank, 4 * rank);
    for (size_t axis = 0; axis < rank; axis++)
        wp_store(lengths + 4 * axis, 4, false, dims->n[axis]);
    memcpy(add_element(&at, MAT_T_INT8, length, length), name, length + 1);
    add_element(&at, MAT_T_SINGLE, values, 0);
    size_t used = at - bytes, size = used + wp_round_up(values, 8);
    add_element(&(uint8_t *){bytes}, MAT_T_MATRIX, size - 8, 0);
    return wp_writer_use_file(writer, false, WP_MAT_HEADER_BYTES + used, WP_MAT_HEADER_BYTES + size) &&
           wp_writer_bytes(writer, WP_MAT_HEADER_BYTES, bytes, used);
}

static bool create_73(wp_writer *writer, const char *name, const wp_shape *dims) {
    wp_hdf5_plan plan = {name, wp_reversed(dims), USER_BLOCK, .texts = {{"MATLAB_class", "single"}}};
    return wp_hdf5_create(writer, &plan);
}

bool wp_mat_create(wp_writer *writer) {
    const wp_mat_extras *inherited = writer->layout.extras;
    const char *name = inherited && isalpha((unsigned char)*inherited->name) ? inherited->name : "data";
    wp_shape dims = writer->layout.shape;
    if (dims.rank == 1)
        dims = inherited && inherited->row ? (wp_shape){2, {1, dims.n[0]}} : (wp_shape){2, {dims.n[0], 1}};
    bool version_73 = (inherited && inherited->version_73) || wp_float_bytes(&writer->layout) > INT32_MAX - 1024;
    if (!(version_73 ? create_73 : create_5)(writer, name, &dims))
        return false;
    wp_strides_fortran(&writer->stored, &writer->layout.shape);
    return write_banner(writer, version_73);
}
