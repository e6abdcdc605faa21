/* HDF5 data sets. The attributes understood are `units`, `axes` ("t:y:x" or "TYX"), `element_size_um`, and our own
 * `steps` and `step_units`. */
#include <hdf5.h>
#include <string.h>
#include <unistd.h>

#include "io/axes.h"
#include "io/formats/hdf5/hdf5_file.h"
#include "io/library_lock.h"

enum { MAX_TEXT = 256, CHUNK_CACHE = 256 << 20, CHUNK_SLOTS = 65521 };

typedef struct {
    wp_shape shape;
    const char *path, *axis_names;
    hid_t file, set;
    bool scalar;
} data_set;

static bool recognise(const wp_reader *reader) {
    /* A user block may come first, and its size is a power of two. */
    char signature[8];
    for (uint64_t at = 0; wp_read_at(reader->file, at, signature, 8); at = at ? 2 * at : 512)
        if (!memcmp(signature, "\x89HDF\r\n\x1a\n", 8))
            return true;
    return false;
}

static herr_t keep_innermost(unsigned depth, const H5E_error2_t *error, void *message) {
    if (depth == 0)
        snprintf(message, MAX_TEXT, "%s", error->desc ? error->desc : "");
    return 0;
}

static const char *last_error(char message[MAX_TEXT]) {
    snprintf(message, MAX_TEXT, "HDF5 gave no reason");
    H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_innermost, message);
    return message;
}

static bool reject(const wp_reader *reader) {
    char message[MAX_TEXT];
    return wp_reject_damaged(reader, last_error(message));
}

static void close_set(void *resource) {
    data_set *data = resource;
    wp_library_lock();
    H5Oclose(data->set);
    H5Fclose(data->file);
    wp_library_unlock();
}

/* The rank is left as it is even past the limit. False unless the set has numbers, real or complex. */
static bool numeric_shape(hid_t set, wp_shape *shape, bool *complex) {
    hid_t type = H5Dget_type(set), space = H5Dget_space(set);
    H5T_class_t kind = H5Tget_class(type);
    *complex = kind == H5T_COMPOUND && H5Tget_nmembers(type) == 2 && H5Tget_member_class(type, 0) == H5T_FLOAT &&
               H5Tget_member_class(type, 1) == H5T_FLOAT;
    hsize_t lengths[H5S_MAX_RANK] = {1};
    int rank = H5Sget_simple_extent_dims(space, lengths, NULL);
    bool numeric = rank >= 0 && H5Sget_simple_extent_type(space) != H5S_NULL &&
                   (kind == H5T_INTEGER || kind == H5T_FLOAT || kind == H5T_ENUM || *complex);
    shape->rank = rank > 0 ? rank : 1;
    for (int axis = 0; axis < shape->rank && axis < WP_MAX_RANK; axis++)
        shape->n[axis] = lengths[axis];
    H5Sclose(space);
    H5Tclose(type);
    return numeric;
}

static herr_t offer_link(hid_t root, const char *path, const H5L_info_t *link, void *reader) {
    if (link->type == H5L_TYPE_SOFT)
        return 0; /* another name for what is listed anyway */
    hid_t object = H5Oopen(root, path, H5P_DEFAULT);
    wp_shape shape;
    bool complex, offered = true;
    if (object >= 0 && H5Iget_type(object) == H5I_DATASET && numeric_shape(object, &shape, &complex) &&
        shape.rank <= WP_MAX_RANK)
        offered = wp_reader_offer(reader, path, &shape);
    H5Oclose(object);
    return offered ? 0 : -1;
}

static bool open_path(wp_reader *reader, data_set *data, const char *path) {
    hid_t access = H5Pcreate(H5P_DATASET_ACCESS);
    H5Pset_chunk_cache(access, CHUNK_SLOTS, CHUNK_CACHE, H5D_CHUNK_CACHE_W0_DEFAULT);
    data->set = H5Dopen2(data->file, data->path = path, access);
    H5Pclose(access);
    bool complex;
    if (data->set < 0 || !numeric_shape(data->set, &data->shape, &complex))
        return false;
    return complex ? wp_reject_complex(reader)
                   : data->shape.rank <= WP_MAX_RANK || wp_reject_rank(reader, data->shape.rank);
}

/* A path is tried before anything is listed, so that links and files of very many sets work. */
static bool open_chosen(wp_reader *reader, data_set *data) {
    if (reader->path && open_path(reader, data, reader->path))
        return true;
    if (!wp_scope_ok(reader->scope))
        return false;
    if (H5Lvisit(data->file, H5_INDEX_NAME, H5_ITER_INC, offer_link, reader) < 0)
        return reject(reader);
    const wp_entry *entry = wp_reader_choose(reader);
    return entry && (open_path(reader, data, entry->path) || reject(reader));
}

/* -1 unless the attribute is there with `count` values. */
static hid_t open_attribute(hid_t set, const char *name, hssize_t count) {
    hid_t attribute = H5Aexists(set, name) > 0 ? H5Aopen(set, name, H5P_DEFAULT) : -1, space = H5Aget_space(attribute);
    bool fits = H5Sget_simple_extent_npoints(space) == count;
    H5Sclose(space);
    if (!fits)
        H5Aclose(attribute);
    return fits ? attribute : -1;
}

static bool read_numbers(hid_t set, const char *name, int count, double *numbers) {
    hid_t attribute = open_attribute(set, name, count);
    bool done = H5Aread(attribute, H5T_NATIVE_DOUBLE, numbers) >= 0;
    H5Aclose(attribute);
    return done;
}

static char *read_text(wp_scope *scope, hid_t set, const char *name) {
    hid_t attribute = open_attribute(set, name, 1), type = H5Aget_type(attribute);
    char fixed[MAX_TEXT] = "", *variable = NULL, *text = NULL;
    if (H5Tget_class(type) == H5T_STRING) {
        if (H5Tis_variable_str(type) > 0)
            H5Aread(attribute, type, &variable);
        else if (H5Tget_size(type) < MAX_TEXT)
            H5Aread(attribute, type, fixed);
    }
    if (variable ? *variable : *fixed)
        text = wp_format(scope, "%.*s", MAX_TEXT, variable ? variable : fixed);
    H5free_memory(variable);
    H5Tclose(type);
    H5Aclose(attribute);
    return text;
}

static void read_axis_kinds(wp_layout *layout, const char *names) {
    int rank = layout->shape.rank;
    bool letters = !strchr(names, ':') && strlen(names) == (size_t)rank;
    for (int axis = 0; axis < rank && *names; axis++) {
        size_t length = letters ? 1 : strcspn(names, ":");
        layout->axes[axis].kind = length == 1                                     ? wp_kind_of_letter(*names)
                                  : length == 4 && !strncasecmp(names, "time", 4) ? WP_AXIS_TIME
                                                                                  : WP_AXIS_UNKNOWN;
        names += length + (names[length] == ':');
    }
}

static void read_attributes(wp_reader *reader, data_set *data) {
    wp_layout *layout = &reader->layout;
    int rank = data->shape.rank;
    layout->value_unit = read_text(reader->scope, data->set, "units");
    if ((data->axis_names = read_text(reader->scope, data->set, "axes")))
        read_axis_kinds(layout, data->axis_names);
    double steps[WP_MAX_RANK];
    if (read_numbers(data->set, "steps", rank, steps)) {
        char *units = read_text(reader->scope, data->set, "step_units");
        for (int axis = 0; axis < rank; axis++) {
            const char *unit = strsep(&units, ":");
            layout->axes[axis].step = wp_valid_step(steps[axis]);
            layout->axes[axis].unit = unit && *unit ? unit : NULL;
        }
        return;
    }
    for (int count = 2; count <= 3; count++)
        if (read_numbers(data->set, "element_size_um", count, steps))
            for (int axis = rank - 1, next = count - 1; axis >= 0 && next >= 0; axis--)
                if (layout->axes[axis].kind <= WP_AXIS_SPACE)
                    layout->axes[axis] =
                        (wp_axis){.kind = WP_AXIS_SPACE, .step = wp_valid_step(steps[next--]), .unit = "µm"};
}

static bool read_slab(wp_reader *reader, const wp_region *region, hid_t type, void *samples) {
    data_set *data = reader->state;
    hsize_t start[WP_MAX_RANK], count[WP_MAX_RANK];
    for (int axis = 0; axis < region->shape.rank; axis++)
        start[axis] = region->start[axis], count[axis] = region->shape.n[axis];
    hid_t stored = H5Dget_space(data->set), packed = H5Screate_simple(region->shape.rank, count, NULL);
    bool done = ((data->scalar || H5Sselect_hyperslab(stored, H5S_SELECT_SET, start, NULL, count, NULL) >= 0) &&
                 H5Dread(data->set, type, packed, stored, H5P_DEFAULT, samples) >= 0) ||
                reject(reader);
    H5Sclose(packed);
    H5Sclose(stored);
    return done;
}

static bool read_doubles(wp_reader *reader, const wp_region *piece, void *samples) {
    wp_library_lock();
    bool done = read_slab(reader, piece, H5T_NATIVE_DOUBLE, samples);
    wp_library_unlock();
    return done;
}

static bool read_wide(wp_reader *reader, const wp_region *region, float *values) {
    return wp_read_in_pieces(reader, region, values, read_doubles, WP_F64, false);
}

static bool read_narrow(wp_reader *reader, const wp_region *region, float *values) {
    wp_library_lock();
    bool done = read_slab(reader, region, H5T_NATIVE_FLOAT, values);
    wp_library_unlock();
    return done;
}

static bool check_filters(wp_reader *reader, hid_t set) {
    hid_t creation = H5Dget_create_plist(set);
    bool usable = true;
    for (int i = 0; usable && i < H5Pget_nfilters(creation); i++) {
        char name[40] = "";
        H5Z_filter_t filter = H5Pget_filter2(creation, i, &(unsigned){0}, &(size_t){0}, NULL, sizeof name, name, NULL);
        usable =
            H5Zfilter_avail(filter) > 0 ||
            wp_reject(reader,
                      "it needs the HDF5 filter %d (%.39s); put its plugin on HDF5_PLUGIN_PATH, or save it with gzip",
                      filter, name);
    }
    H5Pclose(creation);
    return usable;
}

static bool open_locked(wp_reader *reader, data_set *data) {
    if ((data->file = H5Fopen(reader->name, H5F_ACC_RDONLY, H5P_DEFAULT)) < 0) {
        char message[MAX_TEXT];
        return strstr(last_error(message), "lock")
                   ? wp_reject(reader, "another program is writing it; close it there first")
                   : wp_reject_damaged(reader, message);
    }
    if (!open_chosen(reader, data) || !check_filters(reader, data->set))
        return false;
    hid_t type = H5Dget_type(data->set), space = H5Dget_space(data->set);
    reader->read = H5Tget_size(type) > sizeof(float) ? read_wide : read_narrow;
    data->scalar = H5Sget_simple_extent_ndims(space) == 0;
    H5Sclose(space);
    H5Tclose(type);
    reader->path = data->path;
    reader->layout.shape = data->shape;
    reader->layout.extras = data;
    read_attributes(reader, data);
    return wp_scope_ok(reader->scope);
}

static bool open_hdf5(wp_reader *reader) {
    data_set *data = reader->state = WP_NEW(reader->scope, data_set, 1);
    if (!data)
        return false;
    data->file = data->set = -1;
    if (!wp_defer(reader->scope, close_set, data))
        return false;
    wp_library_lock();
    bool done = open_locked(reader, data);
    wp_library_unlock();
    return done;
}

static bool write_attribute(hid_t set, const char *name, hid_t type, hsize_t count, const void *values) {
    hid_t space = count ? H5Screate_simple(1, &count, NULL) : H5Screate(H5S_SCALAR);
    hid_t attribute = H5Acreate2(set, name, type, space, H5P_DEFAULT, H5P_DEFAULT);
    bool done = H5Awrite(attribute, type, values) >= 0;
    H5Aclose(attribute);
    H5Sclose(space);
    return done;
}

static bool write_attributes(hid_t set, const wp_hdf5_plan *plan) {
    bool done = (!plan->steps || write_attribute(set, "steps", H5T_NATIVE_DOUBLE, plan->shape.rank, plan->steps)) &&
                (!plan->element_size_um ||
                 write_attribute(set, "element_size_um", H5T_NATIVE_DOUBLE, 3, plan->element_size_um));
    for (const wp_hdf5_text *text = plan->texts; done && text < plan->texts + WP_COUNT(plan->texts); text++) {
        if (!text->text || !*text->text)
            continue;
        /* MATLAB reads only strings of fixed length. */
        hid_t type = H5Tcopy(H5T_C_S1);
        H5Tset_size(type, plan->user_block ? strlen(text->text) : H5T_VARIABLE);
        H5Tset_cset(type, plan->user_block ? H5T_CSET_ASCII : H5T_CSET_UTF8);
        done = write_attribute(set, text->name, type, 0, plan->user_block ? (const void *)text->text : &text->text);
        H5Tclose(type);
    }
    return done;
}

/* HDF5 makes the file and sets the values' place aside. They are then written like any other format's. */
static bool create_locked(wp_writer *writer, const wp_hdf5_plan *plan, haddr_t *offset) {
    hsize_t lengths[WP_MAX_RANK];
    for (int axis = 0; axis < plan->shape.rank; axis++)
        lengths[axis] = plan->shape.n[axis];
    hid_t of_file = H5Pcreate(H5P_FILE_CREATE), of_link = H5Pcreate(H5P_LINK_CREATE),
          of_set = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_userblock(of_file, plan->user_block);
    H5Pset_create_intermediate_group(of_link, 1);
    H5Pset_alloc_time(of_set, H5D_ALLOC_TIME_EARLY);
    H5Pset_fill_time(of_set, H5D_FILL_TIME_NEVER);
    H5Pset_obj_track_times(of_set, 0); /* so that equal results are equal files */
    hid_t space = H5Screate_simple(plan->shape.rank, lengths, NULL);
    hid_t file = H5Fcreate(writer->temporary_name, H5F_ACC_TRUNC, of_file, H5P_DEFAULT);
    hid_t set = file < 0 ? -1 : H5Dcreate2(file, plan->path, H5T_IEEE_F32LE, space, of_link, of_set, H5P_DEFAULT);
    char message[MAX_TEXT];
    bool done = (set >= 0 && write_attributes(set, plan) && (*offset = H5Dget_offset(set)) != HADDR_UNDEF) ||
                wp_writer_failed(writer, last_error(message));
    H5Dclose(set);
    done = (H5Fclose(file) >= 0 || wp_writer_failed(writer, last_error(message))) && done;
    H5Sclose(space);
    H5Pclose(of_set), H5Pclose(of_link), H5Pclose(of_file);
    return done;
}

bool wp_hdf5_create(wp_writer *writer, const wp_hdf5_plan *plan) {
    haddr_t offset = 0;
    wp_library_lock();
    bool done = create_locked(writer, plan, &offset);
    wp_library_unlock();
    return done && wp_writer_use_file(writer, false, offset, lseek(writer->file, 0, SEEK_END));
}

static bool create_hdf5(wp_writer *writer) {
    const wp_layout *layout = &writer->layout;
    const data_set *inherited = layout->extras;
    int rank = layout->shape.rank, sized = 0;
    wp_hdf5_plan plan = {inherited ? inherited->path : "data", layout->shape, .texts = {{"units", layout->value_unit}}};
    wp_axis_letters letters = wp_letters_of(layout);
    double steps[WP_MAX_RANK], microns[3] = {1, 1, 1};
    const char *units = "";
    for (int axis = rank - 1; axis >= 0; axis--) {
        const wp_axis *a = &layout->axes[axis];
        if (!(units = wp_format(writer->scope, "%s%s%s", axis ? ":" : "", a->unit ? a->unit : "", units)))
            return false;
        if ((steps[axis] = a->step))
            plan.steps = steps;
        if (a->kind == WP_AXIS_SPACE && wp_step_in_metres(a) && sized < 3)
            microns[2 - sized++] = wp_step_in_metres(a) * 1e6;
    }
    plan.element_size_um = sized >= 2 ? microns : NULL;
    plan.texts[1] = (wp_hdf5_text){"step_units", plan.steps ? units : NULL};
    plan.texts[2] = (wp_hdf5_text){"axes", letters.text[strspn(letters.text, "Q")] ? letters.text : NULL};
    if (inherited && inherited->axis_names && inherited->shape.rank == rank)
        plan.texts[2].text = inherited->axis_names;
    return wp_hdf5_create(writer, &plan);
}

const wp_file_format wp_hdf5_format = {.title = "HDF5",
                                       .extension = "h5",
                                       .names = " h5 hdf5 hdf ",
                                       .has_paths = true,
                                       .recognise = recognise,
                                       .open = open_hdf5,
                                       .create = create_hdf5};
