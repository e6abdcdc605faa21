/* A libFuzzer target: whatever the bytes, reading them either works or records why not, and what was read can be
 * written. FITS, HDF5 and MAT files are left out, since their parsers are other projects'. See docs/formats.md. */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "io/format.h"
#include "io/matrix.h"

enum { MAX_VALUES = 1 << 16 };

static bool copy(wp_scope *scope, const char *name, const wp_table_options *options) {
    wp_source *source = wp_source_open_with(scope, &name, 1, options);
    if (!source)
        return false;
    const wp_layout *layout = wp_source_layout(source);
    if (wp_shape_size(&layout->shape) > MAX_VALUES)
        return true;
    const float *values = wp_source_read_all(scope, source);
    const char *output = wp_format(scope, "fuzz-result-%d", (int)getpid());
    if (!values || !output)
        return false;
    if (!wp_write_array(scope->error, output, wp_output_format(scope->error, NULL, layout), layout, values))
        abort();
    return unlink(output) == 0;
}

static bool try_way(wp_scope *scope, const char *name, int way) {
    const wp_table_options options[] = {{0}, {.no_axis = true}, {.columns = "t,2-3"}};
    wp_reader *reader = wp_reader_find(scope, name, NULL);
    if (!reader)
        return false;
    const wp_file_format *format = reader->layout.format;
    if (format == &wp_fits_format || format == &wp_hdf5_format || format == &wp_mat_format ||
        (way && format != &wp_text_format))
        return true;
    return way < 3 ? copy(scope, name, &options[way]) : wp_matrix_read(scope, name, &(wp_matrix_file){0});
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    int file = memfd_create("input", 0);
    char name[32];
    snprintf(name, sizeof name, "/dev/fd/%d", file);
    if (!wp_write_at(file, 0, bytes, size))
        abort();
    for (int way = 0; way < 4; way++) {
        wp_error error = {0};
        wp_scope scope = wp_scope_open(&error);
        if (try_way(&scope, name, way) != (error.status == WP_OK))
            abort();
        wp_scope_close(&scope);
    }
    close(file);
    return 0;
}
