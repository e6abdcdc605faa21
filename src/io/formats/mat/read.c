/* MATLAB files, version 5 to 7.3, read through matio. An array keeps MATLAB's indices, so its storage is in Fortran
 * order; a row or a column is 1-D. Paths run as in "scan/parameters/angles", with "/2" for an element of a cell or
 * struct array. */
#include <matio.h>
#include <string.h>
#include <zlib.h>

#include "io/formats/mat/mat_file.h"
#include "io/formats/sparse.h"
#include "io/library_lock.h"

enum { MAX_DEPTH = 8, MAX_PATH = 512, MAX_ELEMENTS = 100 };

typedef struct {
    wp_mat_extras kept;
    mat_t *file;
    matvar_t *top, *array;
    wp_sample_type type;
    wp_reader *hdf5; /* reads the array in matio's stead; see open_as_hdf5 */
} variable;

static bool big_endian(const wp_reader *reader) {
    return reader->head[WP_MAT_HEADER_BYTES - 2] == 'M';
}

static bool recognise(const wp_reader *reader) {
    const uint8_t *end = reader->head + WP_MAT_HEADER_BYTES - 4;
    uint64_t version = wp_load(end, 2, big_endian(reader));
    return (version == WP_MAT_VERSION_5 || version == WP_MAT_VERSION_73) &&
           (!memcmp(end + 2, "IM", 2) || !memcmp(end + 2, "MI", 2));
}

/* matio reports through one global function with no context, often without failing. Guarded by the library lock. */
static char complaint[200];

static void on_message(int level, char *message) {
    if (level <= MATIO_LOG_LEVEL_CRITICAL && !*complaint)
        snprintf(complaint, sizeof complaint, "%s", message);
}

static void lock_matio(void) {
    wp_library_lock();
    Mat_LogInitFunc("wellposed", (void *)on_message); /* Its message is const only in newer releases. */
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

static bool inflates(const wp_reader *reader, uint64_t at, uint64_t end) {
    uint8_t packed[1 << 14], unpacked[1 << 15];
    z_stream stream = {0};
    int status = inflateInit(&stream);
    while (status == Z_OK) {
        if (!stream.avail_in) {
            stream.next_in = packed, stream.avail_in = wp_min_size(sizeof packed, end - at);
            if (!wp_reader_bytes(reader, at, packed, stream.avail_in))
                break;
            at += stream.avail_in;
        }
        stream.next_out = unpacked, stream.avail_out = sizeof unpacked;
        status = inflate(&stream, Z_NO_FLUSH);
    }
    inflateEnd(&stream);
    return status == Z_STREAM_END;
}

/* In version 5, matio fills what is missing with zeros and stops short of the checksum. So this checks that every
 * variable is there, and the checksum of number `chosen`. */
static bool check_whole(const wp_reader *reader, size_t chosen) {
    uint8_t tag[8];
    for (uint64_t at = WP_MAT_HEADER_BYTES, index = 0; at + sizeof tag <= reader->size; index++) {
        if (!wp_reader_bytes(reader, at, tag, sizeof tag))
            return false;
        uint64_t start = at + sizeof tag;
        if ((at = start + wp_load(tag + 4, 4, big_endian(reader))) > reader->size)
            return wp_reject_damaged(reader, "a variable ends too soon");
        if (index == chosen && wp_load(tag, 4, big_endian(reader)) == MAT_T_COMPRESSED && !inflates(reader, start, at))
            return wp_reject_damaged(reader, "a variable fails its checksum");
    }
    return true;
}

static bool type_of(const matvar_t *array, wp_sample_type *type) {
    static const wp_sample_type TYPES[] = {WP_F64, WP_F32, WP_I8,  WP_U8,  WP_I16,
                                           WP_U16, WP_I32, WP_U32, WP_I64, WP_U64};
    bool numeric = array->class_type >= MAT_C_DOUBLE && array->class_type <= MAT_C_UINT64;
    *type = numeric ? TYPES[array->class_type - MAT_C_DOUBLE] : WP_F64;
    return numeric;
}

static wp_shape shape_of(int rank, const size_t *dims) {
    if (rank == 2 && (dims[0] == 1 || dims[1] == 1))
        return (wp_shape){1, {dims[0] * dims[1]}};
    wp_shape shape = {rank, {0}};
    memcpy(shape.n, dims, rank * sizeof *shape.n);
    return shape;
}

static void take(wp_reader *reader, variable *v, const char *path, int rank, const size_t *dims) {
    v->kept.shape = reader->layout.shape = shape_of(rank, dims);
    v->kept.row = rank == 2 && dims[0] == 1;
    const char *slash = strrchr(path, '/');
    snprintf(v->kept.name, sizeof v->kept.name, "%s", slash ? slash + 1 : path);
}

/* Offers every array at or under `array`; or, given `wanted`, finds that one. */
static matvar_t *walk(wp_reader *reader, matvar_t *array, const char *path, int depth, const char *wanted) {
    if (!array || !array->dims || array->rank < 1 || array->rank > WP_MAX_RANK || depth > MAX_DEPTH)
        return NULL;
    wp_shape shape = shape_of(array->rank, array->dims);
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
    for (size_t i = 0; i < wp_min_size(count, MAX_ELEMENTS) * fields && i < array->nbytes / sizeof(void *); i++) {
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

/* `number` becomes that of the variable in which the chosen array lies. */
static const wp_entry *choose(wp_reader *reader, const variable *v, size_t *number) {
    size_t *numbers = WP_NEW(reader->scope, size_t, WP_MAX_ENTRIES), count = 0;
    for (matvar_t *top; numbers && (top = Mat_VarReadNextInfo(v->file)); Mat_VarFree(top), count++) {
        size_t first = reader->entry_count;
        if (top->name && *top->name) /* MATLAB keeps its objects' data in a variable with no name */
            walk(reader, top, top->name, 0, NULL);
        while (first < reader->entry_count)
            numbers[first++] = count;
    }
    if (!reader->entry_count && v->kept.version_73)
        return NULL;
    if (!reader->entry_count && *complaint)
        reject(reader);
    const wp_entry *entry = numbers && wp_scope_ok(reader->scope) ? wp_reader_choose(reader) : NULL;
    *number = entry ? numbers[entry - reader->entries] : 0;
    return entry;
}

static bool find_locked(wp_reader *reader, variable *v) {
    if (!(v->file = Mat_Open(reader->name, MAT_ACC_RDONLY)))
        return reject(reader);
    size_t number;
    const wp_entry *entry = choose(reader, v, &number);
    if (!entry || (!v->kept.version_73 && !check_whole(reader, number)))
        return false;
    char top[MAX_PATH];
    snprintf(top, sizeof top, "%.*s", (int)strcspn(entry->path, "/"), entry->path);
    v->top = Mat_VarReadInfo(v->file, top);
    if (!(v->array = walk(reader, v->top, top, 0, entry->path)))
        return reject(reader);
    if (v->array->isComplex)
        return wp_reject_complex(reader);
    take(reader, v, entry->path, v->array->rank, v->array->dims);
    bool dense = type_of(v->array, &v->type);
    if (dense && v->kept.version_73)
        return true;
    /* Version 5 can only be read whole. */
    if (dense && wp_shape_size(&v->kept.shape) / WP_DEFLATE_RATIO > reader->size)
        return wp_reject_damaged(reader, "it is too small for its values");
    *complaint = 0;
    bool read = Mat_VarReadDataAll(v->file, v->top) == 0 && !*complaint;
    v->array = walk(reader, v->top, top, 0, entry->path);
    return (read && v->array && v->array->data) || reject(reader);
}

/* matio knows no variable whose class name is padded as h5py pads it, as in every version 7.3 file from Python. */
static bool open_as_hdf5(wp_reader *reader, variable *v) {
    if (!(v->hdf5 = wp_duplicate(reader->scope, reader, sizeof *reader)))
        return false;
    v->hdf5->layout.format = &wp_hdf5_format;
    bool opened = wp_reader_open(v->hdf5);
    reader->entries = v->hdf5->entries, reader->entry_count = v->hdf5->entry_count;
    for (size_t i = 0; i < reader->entry_count; i++) {
        wp_shape listed = wp_reversed(&reader->entries[i].shape);
        reader->entries[i].shape = shape_of(listed.rank, listed.n);
    }
    if (!opened)
        return false;
    wp_shape dims = wp_reversed(&v->hdf5->layout.shape);
    take(reader, v, v->hdf5->path, dims.rank, dims.n);
    v->type = WP_F32;
    return true;
}

static variable *find(wp_reader *reader) {
    variable *v = reader->state = WP_NEW(reader->scope, variable, 1);
    if (!v || !wp_defer(reader->scope, close_variable, v) || (reader->path && !normalise_path(reader)))
        return NULL;
    v->kept.version_73 = wp_load(reader->head + WP_MAT_HEADER_BYTES - 4, 2, big_endian(reader)) == WP_MAT_VERSION_73;
    if (!v->kept.version_73 && !check_whole(reader, SIZE_MAX))
        return NULL;
    lock_matio();
    bool found = find_locked(reader, v);
    wp_library_unlock();
    if (!found && !reader->entry_count && wp_scope_ok(reader->scope))
        found = open_as_hdf5(reader, v);
    return found ? v : NULL;
}

static bool read_piece(wp_reader *reader, const wp_region *piece, void *samples) {
    variable *v = reader->state;
    int start[WP_MAX_RANK] = {0}, stride[WP_MAX_RANK] = {1, 1, 1, 1, 1, 1}, count[WP_MAX_RANK] = {1, 1};
    for (int axis = 0; axis < piece->shape.rank; axis++) {
        if (v->kept.shape.n[axis] > INT32_MAX)
            return wp_reject(reader, "an axis is longer than 2^31 - 1; save the array as HDF5");
        start[axis + v->kept.row] = (int)piece->start[axis];
        count[axis + v->kept.row] = (int)piece->shape.n[axis];
    }
    if (v->hdf5) {
        wp_region stored = {.shape.rank = v->hdf5->layout.shape.rank};
        for (int axis = 0, last = stored.shape.rank - 1; axis <= last; axis++)
            stored.start[last - axis] = start[axis], stored.shape.n[last - axis] = count[axis];
        return wp_reader_read(v->hdf5, &stored, samples);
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
    if (v->kept.version_73 || !v->array) {
        reader->read = read_73;
        return true;
    }
    if (v->array->nbytes != wp_shape_size(&v->kept.shape) * wp_sample_bytes(v->type))
        return wp_reject_damaged(reader, "a variable has the wrong size");
    wp_reader_use_memory(reader, wp_native(v->type), v->array->data);
    wp_strides_fortran(&reader->stored, &v->kept.shape);
    return true;
}

static bool open_mat(wp_reader *reader) {
    variable *v = reader->state ? reader->state : find(reader);
    if (v && v->array && v->array->class_type == MAT_C_SPARSE)
        return wp_reject(reader, "%s is sparse, which only a matrix may be; save full(%s)", v->kept.name, v->kept.name);
    return v && use_dense(reader, v);
}

bool wp_mat_sparse_read(wp_scope *scope, wp_reader *reader, wp_matrix_file *matrix) {
    variable *v = find(reader);
    if (!v || !v->array || v->array->class_type != MAT_C_SPARSE)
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

const wp_file_format wp_mat_format = {.title = "MAT",
                                      .extension = "mat",
                                      .names = " mat ",
                                      .has_paths = true,
                                      .recognise = recognise,
                                      .open = open_mat,
                                      .create = wp_mat_create};
