/* The reader and the writer against each other. tests/formats holds them against independent libraries. */
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "io/io.h"
#include "io/picture.h"
#include "io/table.h"
#include "support/check.h"

static char folder[] = "/tmp/wellposed-test-XXXXXX";

static void remove_file(void *path) {
    unlink(path);
}

static const char *scratch_file(wp_scope *scope, const char *name) {
    char *path = wp_format(scope, "%s/%s", folder, name);
    require(path && wp_defer(scope, remove_file, path));
    return path;
}

static const char *file_of(wp_scope *scope, const void *bytes, size_t size) {
    const char *path = scratch_file(scope, "input");
    FILE *file = fopen(path, "wb");
    require(file && fwrite(bytes, 1, size, file) == size && fclose(file) == 0);
    return path;
}

/* The tests' arrays hold each element's own index. */
static float index_at(const wp_shape *shape, const wp_region *region, size_t packed) {
    size_t index = 0, stride = 1;
    for (int axis = shape->rank - 1; axis >= 0; axis--) {
        index += (region->start[axis] + packed % region->shape.n[axis]) * stride;
        packed /= region->shape.n[axis];
        stride *= shape->n[axis];
    }
    return (float)index;
}

static bool write_in_parts(wp_sink *sink, const wp_shape *shape, wp_region region, int depth, float *values,
                           uint64_t *seed) {
    int axis = (int)(test_uniform(seed) * shape->rank);
    size_t cut = (size_t)(test_uniform(seed) * (double)region.shape.n[axis]);
    if (depth > 0) {
        wp_region later = region;
        later.start[axis] += cut, later.shape.n[axis] -= cut, region.shape.n[axis] = cut;
        return write_in_parts(sink, shape, later, depth - 1, values, seed) &&
               write_in_parts(sink, shape, region, depth - 1, values, seed);
    }
    for (size_t i = 0, size = wp_shape_size(&region.shape); i < size; i++)
        values[i] = index_at(shape, &region, i);
    return wp_sink_write(sink, &region, values);
}

static bool reads_back(wp_source *source, const wp_shape *shape, float *values, uint64_t *seed) {
    bool right = wp_shape_equal(&wp_source_layout(source)->shape, shape);
    for (int trial = 0; right && trial < 8; trial++) {
        wp_region region = {.shape = *shape};
        for (int axis = 0; trial && axis < shape->rank; axis++) {
            region.start[axis] = (size_t)(test_uniform(seed) * (double)shape->n[axis]);
            region.shape.n[axis] = 1 + (size_t)(test_uniform(seed) * (double)(shape->n[axis] - region.start[axis]));
        }
        right = wp_source_read(source, &region, values);
        for (size_t i = 0, size = wp_shape_size(&region.shape); right && i < size; i++)
            right = values[i] == index_at(shape, &region, i);
    }
    return right;
}

static bool round_trip(const char *format_name, const char *file_name, wp_shape shape, uint64_t seed) {
    wp_error error = {0};
    wp_scope scope = wp_scope_open(&error);
    const char *path = scratch_file(&scope, file_name);
    wp_layout layout = {.shape = shape};
    float *values = WP_NEW(&scope, float, wp_shape_size(&shape));
    wp_sink *sink = wp_sink_create(&scope, path, wp_output_format(&error, format_name, &layout), &layout);
    bool written =
        sink && write_in_parts(sink, &shape, (wp_region){.shape = shape}, 4, values, &seed) && wp_sink_finish(sink);
    wp_source *source = written ? wp_source_open(&scope, &path, 1) : NULL;
    bool right = source && reads_back(source, &shape, values, &seed);
    wp_scope_close(&scope);
    if (!right)
        print_error("%s, %s: %s\n", format_name, wp_shape_text(&shape).text, error.message);
    return right;
}

static const char *const FORMATS[] = {"npy", "tif", "fits", "h5", "mat"};

TEST(any_region_in_any_order) {
    /* The long ones have rows, gaps and wholes that are larger than the buffers. */
    const wp_shape shapes[] = {
        {1, {17}}, {2, {2, 300001}}, {3, {3, 1500, 7}}, {3, {1100, 2, 3}}, {6, {2, 3, 2, 3, 4, 5}}};
    for (size_t i = 0; i < WP_COUNT(FORMATS); i++)
        for (size_t j = 0; j < WP_COUNT(shapes); j++)
            assert_true(round_trip(FORMATS[i], "array", shapes[j], i + 10 * j));
    assert_true(round_trip("mrc", "array", shapes[2], 1) && round_trip("dv", "array", shapes[2], 2));
}

static void *round_trips(void *name) {
    bool right = true;
    for (size_t i = 0; i < 4 * WP_COUNT(FORMATS); i++)
        right &= round_trip(FORMATS[i % WP_COUNT(FORMATS)], name, (wp_shape){3, {4, 9, 11}}, i);
    return right ? name : NULL;
}

TEST(separate_files_work_from_separate_threads) {
    char names[][2] = {"a", "b", "c", "d"};
    pthread_t threads[WP_COUNT(names)];
    for (size_t i = 0; i < WP_COUNT(names); i++)
        require(pthread_create(&threads[i], NULL, round_trips, names[i]) == 0);
    for (size_t i = 0; i < WP_COUNT(names); i++) {
        void *result;
        require(pthread_join(threads[i], &result) == 0 && result);
    }
}

TEST(a_wrapped_array_is_read_by_region_and_only_inside) {
    wp_error error = {0};
    wp_scope scope = wp_scope_open(&error);
    wp_shape shape = {2, {3, 4}};
    float array[12] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11}, values[12];
    wp_source *source = wp_source_wrap(&scope, array, &shape);
    require(source && reads_back(source, &shape, values, &(uint64_t){1}));
    assert_string_equal(wp_format_extension(wp_output_format(&error, NULL, wp_source_layout(source))), "npy");
    assert_false(wp_source_read(source, &(wp_region){{1, 0}, shape}, values));
    wp_scope_close(&scope);
}

TEST(only_an_unbroken_stretch_is_lent_in_place) {
    wp_error error = {0};
    wp_scope scope = wp_scope_open(&error);
    float array[24] = {0};
    const wp_source *source = wp_source_wrap(&scope, array, &(wp_shape){3, {2, 3, 4}});
    require(source);
    assert_ptr_equal(wp_source_in_place(source, &(wp_region){{1, 0, 0}, {3, {1, 3, 4}}}), array + 12);
    assert_ptr_equal(wp_source_in_place(source, &(wp_region){{1, 2, 1}, {3, {1, 1, 3}}}), array + 21);
    assert_null(wp_source_in_place(source, &(wp_region){{0, 0, 1}, {3, {2, 3, 1}}}));
    assert_null(wp_source_in_place(source, &(wp_region){{0, 1, 0}, {3, {2, 1, 4}}}));
    assert_null(wp_source_in_place(source, &(wp_region){{2, 0, 0}, {3, {1, 3, 4}}}));
    wp_scope_close(&scope);
}

TEST(an_unfinished_file_never_appears) {
    wp_error error = {0};
    wp_scope scope = wp_scope_open(&error);
    const char *path = scratch_file(&scope, "half");
    wp_layout layout = {.shape = {1, {2}}};
    wp_sink *sink = wp_sink_create(&scope, path, wp_output_format(&error, NULL, &layout), &layout);
    require(sink && wp_sink_write(sink, &(wp_region){.shape = {1, {1}}}, &(float){1}));
    assert_false(wp_sink_finish(sink));
    assert_int_not_equal(access(path, F_OK), 0);
    wp_scope_close(&scope);
}

TEST(entries_are_listed) {
    wp_error error = {0};
    wp_scope scope = wp_scope_open(&error);
    const char *path = scratch_file(&scope, "listed");
    wp_layout layout = {.shape = {2, {2, 3}}};
    const wp_entry *entries;
    size_t count;
    require(wp_write_array(&error, path, wp_output_format(&error, "h5", &layout), &layout, (float[6]){0}));
    require(wp_file_entries(&scope, path, &entries, &count) && count == 1);
    assert_string_equal(entries->path, "data");
    assert_true(wp_shape_equal(&entries->shape, &layout.shape));
    wp_scope_close(&scope);
}

TEST(a_raw_table_keeps_double_precision_and_names) {
    wp_error error = {0};
    wp_scope scope = wp_scope_open(&error);
    const char text[] = "# f (Hz) | gain in V/Pa | phase [deg]\n1000000000.5 2 -3\n7 5 6\n";
    wp_table table;
    require(wp_table_read(&scope, file_of(&scope, text, strlen(text)), NULL, &table));
    require(table.rows == 2 && table.columns == 3);
    assert_memory_equal(table.values, ((double[]){1000000000.5, 2, -3, 7, 5, 6}), 6 * sizeof(double));
    assert_string_equal(table.names[1], "gain in V/Pa");
    assert_string_equal(wp_table_unit(&scope, table.names[2]), "deg");
    wp_scope_close(&scope);
}

TEST(a_picture_decodes_to_its_pixels) {
    wp_error error = {0};
    wp_scope scope = wp_scope_open(&error);
    uint8_t pixels[5 * 7 * 3];
    for (size_t i = 0; i < sizeof pixels; i++)
        pixels[i] = (uint8_t)i;
    const uint8_t *bytes;
    size_t size;
    require(wp_png_encode(&scope, pixels, 5, 7, 3, &bytes, &size));
    const char *path = file_of(&scope, bytes, size);
    wp_source *source = wp_source_open(&scope, &path, 1);
    require(source && reads_back(source, &(wp_shape){3, {5, 7, 3}}, (float[sizeof pixels]){0}, &(uint64_t){1}));
    wp_scope_close(&scope);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_region_in_any_order),
        cmocka_unit_test(separate_files_work_from_separate_threads),
        cmocka_unit_test(a_wrapped_array_is_read_by_region_and_only_inside),
        cmocka_unit_test(only_an_unbroken_stretch_is_lent_in_place),
        cmocka_unit_test(an_unfinished_file_never_appears),
        cmocka_unit_test(entries_are_listed),
        cmocka_unit_test(a_raw_table_keeps_double_precision_and_names),
        cmocka_unit_test(a_picture_decodes_to_its_pixels),
    };
    if (!mkdtemp(folder))
        return 1;
    int failures = cmocka_run_group_tests(tests, NULL, NULL);
    return failures || rmdir(folder) != 0; /* which fails if a partial file was left behind */
}
