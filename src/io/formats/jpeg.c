/* JPEG, read only, as grey or RGB. */
#include <setjmp.h>
#include <stdio.h>
#include <string.h>

#include <jerror.h>
#include <jpeglib.h>

#include "io/format.h"

typedef struct {
    struct jpeg_decompress_struct jpeg;
    struct jpeg_error_mgr errors;
    jmp_buf escape;
    wp_reader *reader;
} decoder;

static bool recognise(const wp_reader *reader) {
    return !memcmp(reader->head, "\xff\xd8\xff", 3);
}

static void on_error(j_common_ptr jpeg) {
    decoder *d = (decoder *)jpeg;
    char message[JMSG_LENGTH_MAX];
    jpeg->err->format_message(jpeg, message);
    if (jpeg->err->msg_code == JERR_BAD_PRECISION || jpeg->err->msg_code == JERR_SOF_UNSUPPORTED)
        wp_reject(d->reader, "only 8-bit lossy JPEG is read (%s); save it as TIFF", message);
    else
        wp_reject_damaged(d->reader, message);
    longjmp(d->escape, 1);
}

/* libjpeg only warns about missing or corrupt data, and makes pixels up. */
static void on_message(j_common_ptr jpeg, int level) {
    int code = jpeg->err->msg_code;
    if (level < 0 && code != JWRN_EXTRANEOUS_DATA && code != JWRN_JFIF_MAJOR && code != JWRN_NOT_SEQUENTIAL)
        on_error(jpeg);
}

static bool decode_rows(decoder *d, const char *contents) {
    wp_reader *reader = d->reader;
    struct jpeg_decompress_struct *jpeg = &d->jpeg;
    jpeg_create_decompress(jpeg);
    jpeg_mem_src(jpeg, (const unsigned char *)contents, reader->size);
    jpeg_read_header(jpeg, TRUE);
    if (jpeg->num_components != 1 && jpeg->num_components != 3)
        return wp_reject(reader, "this JPEG is neither grey nor RGB; save it as one of those");
    wp_add_axis(&reader->layout, jpeg->image_height, (wp_axis){.kind = WP_AXIS_SPACE});
    wp_add_axis(&reader->layout, jpeg->image_width, (wp_axis){.kind = WP_AXIS_SPACE});
    wp_add_implied_axis(&reader->layout, jpeg->num_components, (wp_axis){.kind = WP_AXIS_CHANNEL});
    size_t size = wp_shape_size(&reader->layout.shape);
    if (size > WP_MAX_DECODED)
        return wp_reject(reader, "a JPEG may decode to 2 GiB at most; save it as TIFF");
    uint8_t *pixels = WP_NEW(reader->scope, uint8_t, size);
    if (!pixels)
        return false;
    wp_reader_use_memory(reader, wp_native(WP_U8), pixels);
    jpeg_start_decompress(jpeg);
    while (jpeg->output_scanline < jpeg->output_height)
        jpeg_read_scanlines(jpeg, &(JSAMPROW){pixels + jpeg->output_scanline * reader->stored.stride[0]}, 1);
    return true;
}

static bool decode(decoder *d, const char *contents) {
    if (setjmp(d->escape))
        return false;
    return decode_rows(d, contents);
}

static bool open_jpeg(wp_reader *reader) {
    decoder d = {.reader = reader};
    d.jpeg.err = jpeg_std_error(&d.errors);
    d.errors.error_exit = on_error;
    d.errors.emit_message = on_message;
    const char *contents = wp_reader_contents(reader, WP_MAX_DECODED);
    bool done = contents && decode(&d, contents);
    jpeg_destroy_decompress(&d.jpeg);
    return done;
}

const wp_file_format wp_jpeg_format = {.title = "JPEG", .lossy = true, .recognise = recognise, .open = open_jpeg};
