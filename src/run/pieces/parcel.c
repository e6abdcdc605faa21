#include "run/pieces/parcel.h"

#include "io/strided.h"
#include "run/checkpoint/archive.h"

static const char *const roles[] = {"result", "data", "coefficients", "shown", "trace", "draws"};
enum { ROLES = WP_COUNT(roles) };

/* Most of the room for arrays is never used, and clearing it would cost a short trace more than its filter does. */
static wp_parcel *empty_parcel(wp_scope *scope, json_t *header) {
    wp_parcel *parcel = header ? wp_allocate_unset(scope, 1, sizeof *parcel) : NULL;
    if (parcel) {
        parcel->header = header;
        parcel->count = 0;
    }
    return parcel;
}

wp_parcel *wp_parcel_new(wp_scope *scope) {
    return empty_parcel(scope, wp_json_own(scope, json_object()));
}

bool wp_parcel_add(wp_parcel *parcel, wp_array array) {
    if (!array.name || (!array.values && array.role != WP_DRAWS) || parcel->count == WP_MAX_ARRAYS)
        return false;
    parcel->arrays[parcel->count++] = array;
    return true;
}

const wp_array *wp_parcel_find(const wp_parcel *parcel, wp_array_role role, const char *name) {
    for (const wp_array *array = parcel->arrays; array < parcel->arrays + parcel->count; array++)
        if (array->role == role && strcmp(array->name, name) == 0)
            return array;
    return NULL;
}

wp_parcel *wp_parcel_copy(wp_scope *scope, const wp_parcel *parcel) {
    wp_parcel *copy = empty_parcel(scope, wp_json_own(scope, json_incref(parcel->header)));
    for (size_t i = 0; copy && i < parcel->count; i++) {
        wp_array *array = &copy->arrays[copy->count++];
        *array = parcel->arrays[i];
        array->name = wp_format(scope, "%s", array->name);
        array->values = wp_duplicate(scope, array->values, wp_shape_size(&array->shape) * sizeof(float));
    }
    return wp_scope_ok(scope) ? copy : NULL;
}

bool wp_parcel_draw(wp_error *error, const wp_array *draws, size_t row, float *values) {
    const size_t size = draws->shape.n[2] * sizeof *values;
    return wp_read_at(draws->file, draws->offset + row * size, values, size) ||
           wp_fail(error, "can't read back the draws; check the folder and its free space");
}

static json_t *list_arrays(const wp_parcel *parcel) {
    json_t *list = json_array();
    for (const wp_array *array = parcel->arrays; array < parcel->arrays + parcel->count; array++) {
        json_t *shape = json_array();
        for (int axis = 0; axis < array->shape.rank; axis++)
            json_array_append_new(shape, json_integer((json_int_t)array->shape.n[axis]));
        json_array_append_new(list,
                              json_pack("{ssssso}", "name", array->name, "role", roles[array->role], "shape", shape));
    }
    return list;
}

static bool write_array(wp_scope *scope, wp_archive *archive, const wp_array *array) {
    if (array->values)
        return wp_archive_write(archive, array->values, wp_shape_size(&array->shape) * sizeof(float));
    float *row = WP_NEW(scope, float, array->shape.n[2]);
    for (size_t draw = 0; row && draw < array->shape.n[0] * array->shape.n[1]; draw++)
        if (!wp_parcel_draw(scope->error, array, draw, row) ||
            !wp_archive_write(archive, row, array->shape.n[2] * sizeof *row))
            return false;
    return row != NULL;
}

bool wp_parcel_save(wp_error *error, const wp_parcel *parcel, const char *path, bool durable) {
    wp_scope local = wp_scope_open(error);
    json_object_set_new(parcel->header, "arrays", list_arrays(parcel));
    wp_archive *archive = wp_archive_create(&local, path, parcel->header);
    bool saved = archive != NULL;
    for (size_t i = 0; saved && i < parcel->count; i++)
        saved = write_array(&local, archive, &parcel->arrays[i]);
    saved = saved && wp_archive_commit(archive, durable);
    wp_scope_close(&local);
    return saved;
}

/* The name of a result becomes that of a file. */
static bool parse_entry(const json_t *entry, wp_array *array) {
    const json_t *shape = json_object_get(entry, "shape");
    const char *role = json_string_value(json_object_get(entry, "role"));
    *array = (wp_array){json_string_value(json_object_get(entry, "name")), .shape.rank = (int)json_array_size(shape)};
    if (!role || !array->name || strchr(array->name, '/') || array->shape.rank < 1 || array->shape.rank > WP_MAX_RANK)
        return false;
    while ((int)array->role < ROLES && strcmp(role, roles[array->role]) != 0)
        array->role++;
    for (int axis = 0; axis < array->shape.rank; axis++)
        array->shape.n[axis] = (size_t)json_integer_value(json_array_get(shape, (size_t)axis));
    return (int)array->role < ROLES && wp_shape_size(&array->shape) < SIZE_MAX / sizeof(float);
}

static bool read_array(wp_scope *scope, wp_archive *archive, wp_array *array) {
    const size_t size = wp_shape_size(&array->shape) * sizeof(float);
    array->file = wp_archive_place(archive, &array->offset);
    if (array->role == WP_DRAWS)
        return array->shape.rank == 3 && wp_archive_skip(archive, size);
    float *values = wp_allocate(scope, size, 1);
    array->values = values;
    return values && wp_archive_read(archive, values, size);
}

wp_parcel *wp_parcel_load(wp_scope *scope, const char *path) {
    wp_archive *archive = wp_archive_open(scope, path);
    wp_parcel *parcel = archive ? empty_parcel(scope, wp_archive_header(archive)) : NULL;
    if (!parcel)
        return NULL;
    const json_t *list = json_object_get(parcel->header, "arrays");
    for (size_t i = 0; i < json_array_size(list); i++) {
        wp_array array;
        if (!parse_entry(json_array_get(list, i), &array) || !read_array(scope, archive, &array) ||
            !wp_parcel_add(parcel, array))
            return NULL;
    }
    return json_is_object(wp_parcel_description(parcel)) ? parcel : NULL;
}
