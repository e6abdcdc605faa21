/* The one reader: a file, a stack of files, or an array in memory. */
#include "io/format.h"

struct wp_source {
    wp_layout layout;
    wp_scope scope; /* its own, so that reading never touches the caller's */
    wp_reader *first;
    const float *wrapped; /* or NULL */

    /* A stack keeps only its first file and one other open, since it may have thousands. */
    const char **names;
    size_t count;
    wp_scope other_scope;
    wp_reader *other;
    size_t other_index;

    bool (*derive)(void *context, const wp_region *region, float *values); /* in place of the readers */
    void *context;
};

static void close_source(void *resource) {
    wp_source *source = resource;
    wp_scope_close(&source->other_scope);
    wp_scope_close(&source->scope);
}

static wp_source *new_source(wp_scope *scope, size_t count) {
    wp_source *source = WP_NEW(scope, wp_source, 1);
    if (!source)
        return NULL;
    source->scope = source->other_scope = wp_scope_open(scope->error);
    source->count = count;
    return wp_defer(scope, close_source, source) ? source : NULL;
}

static wp_reader *member(wp_source *source, size_t index) {
    if (index == 0)
        return source->first;
    if (source->other && source->other_index == index)
        return source->other;
    wp_scope_close(&source->other_scope);
    source->other = NULL;
    wp_reader *reader = wp_reader_find(&source->other_scope, source->names[index], &source->first->table);
    if (!reader || !wp_reader_open(reader))
        return NULL;
    const wp_shape *shape = &reader->layout.shape, *expected = &source->first->layout.shape;
    if (!wp_shape_equal(shape, expected)) {
        wp_reject(reader, "it is %s, but %s is %s; the files of a stack must have one shape", wp_shape_text(shape).text,
                  source->first->name, wp_shape_text(expected).text);
        return NULL;
    }
    source->other_index = index;
    return source->other = reader;
}

static bool open_stack(wp_source *source, const char *const *names) {
    const wp_layout *one = &source->first->layout;
    if (one->parts)
        return wp_reject(source->first, "complex files make no stack; save them as one array");
    if (one->shape.rank == WP_MAX_RANK)
        return wp_reject_rank(source->first, WP_MAX_RANK + 1);
    if (!(source->names = WP_NEW(&source->scope, const char *, source->count)))
        return false;
    for (size_t i = 1; i < source->count; i++)
        if (!(source->names[i] = wp_format(&source->scope, "%s", names[i])) || !member(source, i))
            return false;
    source->layout.shape.rank = 0;
    wp_add_axis(&source->layout, source->count, (wp_axis){0});
    for (int axis = 0; axis < one->shape.rank; axis++)
        wp_add_axis(&source->layout, one->shape.n[axis], one->axes[axis]);
    return true;
}

wp_source *wp_source_open_with(wp_scope *scope, const char *const *names, size_t count,
                               const wp_table_options *options) {
    if (!count) {
        wp_refuse(scope->error, "no input file was given; name at least one");
        return NULL;
    }
    wp_source *source = new_source(scope, count);
    if (!source)
        return NULL;
    wp_table_options table = options ? *options : (wp_table_options){0};
    if (table.columns && !(table.columns = wp_format(&source->scope, "%s", table.columns)))
        return NULL;
    source->first = wp_reader_find(&source->scope, names[0], &table);
    if (!source->first || !wp_reader_open(source->first))
        return NULL;
    source->layout = source->first->layout;
    return count == 1 || open_stack(source, names) ? source : NULL;
}

wp_source *wp_source_open(wp_scope *scope, const char *const *names, size_t count) {
    return wp_source_open_with(scope, names, count, NULL);
}

wp_source *wp_source_wrap(wp_scope *scope, const float *values, const wp_shape *shape) {
    wp_source *source = new_source(scope, 1);
    if (!source || !(source->first = WP_NEW(&source->scope, wp_reader, 1)))
        return NULL;
    source->layout.shape = *shape;
    source->wrapped = values;
    *source->first = (wp_reader){.scope = &source->scope, .name = "the array", .layout = source->layout};
    wp_reader_use_memory(source->first, wp_native(WP_F32), (void *)values);
    return wp_reader_check_shape(source->first) ? source : NULL;
}

wp_source *wp_source_derive(wp_scope *scope, const wp_layout *layout,
                            bool (*read)(void *context, const wp_region *region, float *values), void *context) {
    wp_source *source = new_source(scope, 1);
    if (source) {
        source->layout = *layout;
        source->derive = read;
        source->context = context;
    }
    return source;
}

const wp_layout *wp_source_layout(const wp_source *source) {
    return &source->layout;
}

bool wp_source_read(wp_source *source, const wp_region *region, float *values) {
    if (!wp_region_inside(region, &source->layout.shape))
        return wp_fail(source->scope.error, "%s: a region outside the array was asked for",
                       source->derive ? "the array" : source->first->name);
    if (!wp_shape_size(&region->shape))
        return true;
    if (source->derive)
        return source->derive(source->context, region, values);
    if (source->count == 1)
        return wp_reader_read(source->first, region, values);
    wp_region part = {.shape.rank = region->shape.rank - 1};
    for (int axis = 0; axis < part.shape.rank; axis++) {
        part.start[axis] = region->start[axis + 1];
        part.shape.n[axis] = region->shape.n[axis + 1];
    }
    for (size_t i = 0; i < region->shape.n[0]; i++) {
        wp_reader *reader = member(source, region->start[0] + i);
        if (!reader || !wp_reader_read(reader, &part, values + i * wp_shape_size(&part.shape)))
            return false;
    }
    return true;
}

float *wp_source_read_all(wp_scope *scope, wp_source *source) {
    wp_region whole = {.shape = source->layout.shape};
    float *values = wp_allocate_unset(scope, wp_shape_size(&whole.shape), sizeof *values);
    return values && wp_source_read(source, &whole, values) ? values : NULL;
}

const float *wp_source_in_place(const wp_source *source, const wp_region *region) {
    const wp_shape *shape = &source->layout.shape;
    if (!source->wrapped || !wp_region_inside(region, shape))
        return NULL;
    size_t first = 0, last = 0;
    for (int axis = 0; axis < shape->rank; axis++) {
        first = first * shape->n[axis] + region->start[axis];
        last = last * shape->n[axis] + region->start[axis] + region->shape.n[axis] - 1;
    }
    return last - first + 1 == wp_shape_size(&region->shape) ? source->wrapped + first : NULL;
}
