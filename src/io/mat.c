/* MATLAB files, version 5 to 7.3, read through matio. An array keeps MATLAB's indices, so its storage is in Fortran
 * order; a row or a column is 1-D. Paths run as in "scan/parameters/angles", with "/2" for an element of a cell or
 * struct array. */
#include <ctype.h>
#include <matio.h>
#include <string.h>

#include "io/hdf5_file.h"
#include "io/library_lock.h"
#include "io/sparse.h"

enum { HEADER_BYTES = 128, VERSION_5 = 0x100, VERSION_73 = 0x200, USER_BLOCK = 512, MAX_DEPTH = 8, MAX_PATH = 512 };
enum { MAX_NAME = 63, MAX_ELEMENTS = 100 };

typedef struct {
    wp_shape shape;
    char name[MAX_NAME + 1]; /* of the variable or field */
    bool row, version_73;

    mat_t *file;
    matvar_t *top, *array;
    wp_sample_type type;
} variable;

static bool big_endian(const wp_reader *reader) {
    return reader->head[HEADER_BYTES - 2] == 'M';
}

static bool recognise(const wp_reader *reader) {
    const uint8_t *end = reader->head + HEADER_BYTES - 4;
    uint64_t version = wp_load(end, 2, big_endian(reader));
    return (version == VERSION_5 || version == VERSION_73) && (!memcmp(end + 2, "IM", 2) || !memcmp(end + 2, "MI", 2));
}

/* matio reports through one global function with no context, often without failing. Guarded by the library lock. */
static char complaint[200];

static void on_message(int level, char *message) {
    if (level <= MATIO_LOG_LEVEL_CRITICAL && !*complaint)
        snprintf(complaint, sizeof complaint, "%s", message);
}

static void lock_matio(void) {
    wp_library_lock();
    Mat_LogInitFunc("wellposed", on_message);
    *complaint = 0;
}

static bool reject(const wp_reader *reader) {
    return wp_reject_damaged(reader, *complaint ? complaint : "a variable cannot be read");
}

static void close_variable(void *resource) {
    variable *v = resource;
    lock_matio();
    Mat_VarFree(v->top);
    if (v->file)
        Mat_Close(v->file);
    wp_library_unlock();
}

/* matio fills what is missing with zeros. */
static bool check_whole(const wp_reader *reader) {
    uint8_t tag[8];
    uint64_t at = HEADER_BYTES;
    while (at + sizeof tag <= reader->size && wp_reader_bytes(reader, at, tag, sizeof tag))
        at += sizeof tag + wp_load(tag + 4, 4, big_endian(reader));
    return at <= reader->size || wp_reject_damaged(reader, "a variable ends too soon");
}

static bool type_of(const matvar_t *array, wp_sample_type *type) {
    static const wp_sample_type TYPES[] = {WP_F64, WP_F32, WP_I8,  WP_U8,  WP_I16,
                                           WP_U16, WP_I32, WP_U32, WP_I64, WP_U64};
    bool numeric = array->class_type >= MAT_C_DOUBLE && array->class_type <= MAT_C_UINT64;
    *type = numeric ? TYPES[array->class_type - MAT_C_DOUBLE] : WP_F64;
    return numeric;
}

static wp_shape shape_of(const matvar_t *array) {
    if (array->rank == 2 && (array->dims[0] == 1 || array->dims[1] == 1))
        return (wp_shape){1, {array->dims[0] * array->dims[1]}};
    wp_shape shape = {array->rank, {0}};
    memcpy(shape.n, array->dims, array->rank * sizeof *shape.n);
    return shape;
}

/* Offers every array at or under `array`; or, given `wanted`, finds that one. */
static matvar_t *walk(wp_reader *reader, matvar_t *array, const char *path, int depth, const char *wanted) {
    if (!array || !array->dims || array->rank < 1 || array->rank > WP_MAX_RANK || depth > MAX_DEPTH)
        return NULL;
    wp_shape shape = shape_of(array);
    wp_sample_type type;
    size_t count = wp_shape_size(&shape);
    if (count && (type_of(array, &type) || array->class_type == MAT_C_SPARSE)) {
        if (!wanted)
            wp_reader_offer(reader, path, &shape);
        return wanted && !strcmp(path, wanted) ? array : NULL;
    }
    bool is_struct = array->class_type == MAT_C_STRUCT;
    if ((!is_struct && array->class_type != MAT_C_CELL) || !array->data)
        return NULL;
    size_t fields = is_struct ? Mat_VarGetNumberOfFields(array) : 1;
    char *const *names = is_struct ? Mat_VarGetStructFieldnames(array) : NULL;
    for (size_t i = 0; i < wp_min_size(count, MAX_ELEMENTS) * fields && i < array->nbytes / sizeof array; i++) {
        char element[24] = "", inner[MAX_PATH];
        if (!is_struct || count > 1)
            snprintf(element, sizeof element, "/%zu", i / fields + 1);
        const char *field = names ? names[i % fields] : NULL;
        if (snprintf(inner, sizeof inner, "%s%s%s%s", path, element, field ? "/" : "", field ? field : "") >= MAX_PATH)
            continue;
        matvar_t *found = walk(reader, ((matvar_t **)array->data)[i], inner, depth + 1, wanted);
        if (found)
            return found;
    }
    return NULL;
}

/* Also takes MATLAB's own spelling, as in "scan(2).angles". */
static bool normalise_path(wp_reader *reader) {
    char *path = wp_format(reader->scope, "%s", reader->path + (*reader->path == '/')), *to = path;
    if (!path)
        return false;
    for (const char *from = path; *from; from++)
        if (!strchr(")}", *from))
            *to++ = strchr(".({", *from) ? '/' : *from;
    *to = 0;
    reader->path = path;
    return true;
}

static bool find_locked(wp_reader *reader, variable *v) {
    if (!(v->file = Mat_Open(reader->name, MAT_ACC_RDONLY)))
        return reject(reader);
    for (matvar_t *top; (top = Mat_VarReadNextInfo(v->file)); Mat_VarFree(top))
        if (top->name && *top->name) /* MATLAB keeps its objects' data in a variable with no name */
            walk(reader, top, top->name, 0, NULL);
    if (!reader->entry_count && *complaint)
        return reject(reader);
    const wp_entry *entry = wp_scope_ok(reader->scope) ? wp_reader_choose(reader) : NULL;
    if (!entry)
        return false;
    char top[MAX_PATH];
    snprintf(top, sizeof top, "%.*s", (int)strcspn(entry->path, "/"), entry->path);
    v->top = Mat_VarReadInfo(v->file, top);
    if (!(v->array = walk(reader, v->top, top, 0, entry->path)))
        return reject(reader);
    if (v->array->isComplex)
        return wp_reject_complex(reader);
    v->shape = reader->layout.shape = entry->shape;
    v->row = v->array->rank == 2 && v->array->dims[0] == 1;
    const char *slash = strrchr(entry->path, '/');
    snprintf(v->name, sizeof v->name, "%s", slash ? slash + 1 : entry->path);
    bool dense = type_of(v->array, &v->type);
    if (dense && v->version_73)
        return true;
    /* Version 5 can only be read whole. Deflate shrinks by 1032 at most. */
    if (dense && wp_shape_size(&v->shape) / 1032 > reader->size)
        return wp_reject_damaged(reader, "it is too small for its values");
    *complaint = 0;
    bool read = Mat_VarReadDataAll(v->file, v->top) == 0 && !*complaint;
    v->array = walk(reader, v->top, top, 0, entry->path);
    return (read && v->array && v->array->data) || reject(reader);
}

static variable *find(wp_reader *reader) {
    variable *v = reader->state = WP_NEW(reader->scope, variable, 1);
    if (!v || !wp_defer(reader->scope, close_variable, v) || (reader->path && !normalise_path(reader)))
        return NULL;
    v->version_73 = wp_load(reader->head + HEADER_BYTES - 4, 2, big_endian(reader)) == VERSION_73;
    if (!v->version_73 && !check_whole(reader))
        return NULL;
    lock_matio();
    bool found = find_locked(reader, v);
    wp_library_unlock();
    return found ? v : NULL;
}

static bool read_piece(wp_reader *reader, const wp_region *piece, void *samples) {
    variable *v = reader->state;
    int start[WP_MAX_RANK] = {0}, stride[WP_MAX_RANK] = {1, 1, 1, 1, 1, 1}, count[WP_MAX_RANK] = {1, 1};
    for (int axis = 0; axis < piece->shape.rank; axis++) {
        if (v->shape.n[axis] > INT32_MAX)
            return wp_reject(reader, "an axis is longer than 2^31 - 1; save the array as HDF5");
        start[axis + v->row] = (int)piece->start[axis];
        count[axis + v->row] = (int)piece->shape.n[axis];
    }
    lock_matio();
    bool done = Mat_VarReadData(v->file, v->array, samples, start, stride, count) == 0 || reject(reader);
    wp_library_unlock();
    return done;
}

static bool read_73(wp_reader *reader, const wp_region *region, float *values) {
    return wp_read_in_pieces(reader, region, values, read_piece, ((variable *)reader->state)->type, true);
}

static bool use_dense(wp_reader *reader, variable *v) {
    reader->layout.extras = v;
    if (v->version_73) {
        reader->read = read_73;
        return true;
    }
    if (v->array->nbytes != wp_shape_size(&v->shape) * wp_sample_bytes(v->type))
        return wp_reject_damaged(reader, "a variable has the wrong size");
    wp_reader_use_memory(reader, wp_native(v->type), v->array->data);
    wp_strides_fortran(&reader->stored, &v->shape);
    return true;
}

static bool open_mat(wp_reader *reader) {
    variable *v = reader->state ? reader->state : find(reader);
    if (v && v->array->class_type == MAT_C_SPARSE)
        return wp_reject(reader, "%s is sparse, which only a matrix may be; save full(%s)", v->name, v->name);
    return v && use_dense(reader, v);
}

bool wp_mat_sparse_read(wp_scope *scope, wp_reader *reader, wp_matrix_file *matrix) {
    variable *v = find(reader);
    if (!v || v->array->class_type != MAT_C_SPARSE)
        return v;
    const matvar_t *array = v->array;
    const mat_sparse_t *sparse = array->data;
    static const enum matio_types STORED[] = {MAT_T_UINT8,  MAT_T_INT8,   MAT_T_UINT16,
                                              MAT_T_INT16,  MAT_T_UINT32, MAT_T_INT32,
                                              MAT_T_UINT64, MAT_T_INT64,  [WP_F32] = MAT_T_SINGLE,
                                              MAT_T_DOUBLE};
    wp_sample_type type = WP_U8;
    while (type < WP_F64 && STORED[type] != array->data_type)
        type++;
    if (array->rank != 2 || STORED[type] != array->data_type || !sparse->jc || sparse->njc != array->dims[1] + 1 ||
        sparse->jc[0] != 0 || sparse->jc[array->dims[1]] > wp_min_size(sparse->nir, sparse->ndata))
        return wp_reject_damaged(reader, "its sparse matrix is inconsistent");
    size_t entries = sparse->jc[array->dims[1]];
    uint32_t *row = WP_NEW(scope, uint32_t, entries), *column = WP_NEW(scope, uint32_t, entries);
    float *value = WP_NEW(scope, float, entries);
    if (!row || !column || !value)
        return false;
    for (size_t k = 0, j = 0; k < entries; k++) {
        while (sparse->jc[j + 1] <= k)
            j++;
        column[k] = j;
        if ((row[k] = sparse->ir[k]) >= array->dims[0])
            return wp_reject_damaged(reader, "its sparse matrix is inconsistent");
    }
    wp_decode(wp_native(type), sparse->data, 1, value, 1, entries, &reader->peak);
    *matrix = (wp_matrix_file){array->dims[0], array->dims[1], NULL, entries, row, column, value};
    return true;
}

static bool write_banner(wp_writer *writer, bool version_73) {
    char header[HEADER_BYTES + 1] = "";
    snprintf(header, sizeof header, "%-116s",
             version_73 ? "MATLAB 7.3 MAT-file, Created by: wellposed HDF5 schema 1.00 ."
                        : "MATLAB 5.0 MAT-file, Created by: wellposed");
    wp_store(header + HEADER_BYTES - 4, 2, false, version_73 ? VERSION_73 : VERSION_5);
    wp_store(header + HEADER_BYTES - 2, 2, false, 'M' << 8 | 'I');
    return wp_writer_bytes(writer, 0, header, HEADER_BYTES);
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
    return wp_writer_use_file(writer, false, HEADER_BYTES + used, HEADER_BYTES + size) &&
           wp_writer_bytes(writer, HEADER_BYTES, bytes, used);
}

static bool create_73(wp_writer *writer, const char *name, const wp_shape *dims) {
    wp_hdf5_plan plan = {name, *dims, USER_BLOCK, .texts = {{"MATLAB_class", "single"}}};
    for (int axis = 0; axis < dims->rank; axis++)
        plan.shape.n[axis] = dims->n[dims->rank - 1 - axis];
    return wp_hdf5_create(writer, &plan);
}

static bool create_mat(wp_writer *writer) {
    const variable *inherited = writer->layout.extras;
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

const wp_file_format wp_mat_format = {.title = "MAT",
                                      .extension = "mat",
                                      .names = " mat ",
                                      .has_paths = true,
                                      .recognise = recognise,
                                      .open = open_mat,
                                      .create = create_mat};
