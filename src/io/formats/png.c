/* PNG. Values are read as stored, with no gamma. Ours are 16-bit levels, and a text chunk gives the value of each:
 * value = offset + step * level. */
#include <math.h>
#include <png.h>
#include <stdlib.h>
#include <string.h>

#include "io/format.h"
#include "io/picture.h"

enum { TOP_LEVEL = 65535, MAX_SIDE = 1000000, FAST_COMPRESSION = 3 };
#define SCALE_KEY "wellposed scale"
#define SCALE_TEXT "version=1 offset=%lg step=%lg missing=%lg" /* missing is -1 if no level stands for NaN */

typedef struct {
    png_structp png;
    png_infop info;
    wp_reader *reader;
    uint64_t position;
    uint8_t *pixels;
    int channels;
} decoder;

static bool recognise(const wp_reader *reader) {
    return !png_sig_cmp(reader->head, 0, 8);
}

static void ignore_warning(png_structp png, png_const_charp message) {
    (void)png, (void)message;
}

static void on_read_error(png_structp png, png_const_charp message) {
    wp_reject_damaged(png_get_error_ptr(png), message);
    png_longjmp(png, 1);
}

static void read_bytes(png_structp png, png_bytep bytes, size_t size) {
    decoder *d = png_get_io_ptr(png);
    if (!wp_reader_bytes(d->reader, d->position, bytes, size))
        png_longjmp(png, 1);
    d->position += size;
}

static bool is_colour(const decoder *d) {
    png_colorp palette;
    int count;
    if (png_get_color_type(d->png, d->info) != PNG_COLOR_TYPE_PALETTE ||
        !png_get_PLTE(d->png, d->info, &palette, &count))
        return png_get_color_type(d->png, d->info) & PNG_COLOR_MASK_COLOR;
    for (int i = 0; i < count; i++)
        if (palette[i].red != palette[i].green || palette[i].red != palette[i].blue)
            return true;
    return false;
}

static bool decode_rows(decoder *d) {
    wp_reader *reader = d->reader;
    png_read_info(d->png, d->info);
    size_t height = png_get_image_height(d->png, d->info);
    wp_add_axis(&reader->layout, height, (wp_axis){.kind = WP_AXIS_SPACE});
    wp_add_axis(&reader->layout, png_get_image_width(d->png, d->info), (wp_axis){.kind = WP_AXIS_SPACE});
    wp_add_implied_axis(&reader->layout, is_colour(d) ? 3 : 1, (wp_axis){.kind = WP_AXIS_CHANNEL});
    if (height * png_get_rowbytes(d->png, d->info) / WP_DEFLATE_RATIO > reader->size)
        return wp_reject_damaged(reader, "it is too small for its pixels");
    if (png_get_color_type(d->png, d->info) == PNG_COLOR_TYPE_PALETTE)
        png_set_palette_to_rgb(d->png);
    png_set_packing(d->png);
    int passes = png_set_interlace_handling(d->png);
    png_read_update_info(d->png, d->info);
    size_t row_bytes = png_get_rowbytes(d->png, d->info);
    if (height * row_bytes > WP_MAX_DECODED)
        return wp_reject(reader, "a PNG may decode to 2 GiB at most; save it as TIFF");
    d->channels = png_get_channels(d->png, d->info);
    if (!(d->pixels = wp_allocate(reader->scope, height, row_bytes)))
        return false;
    for (int pass = 0; pass < passes; pass++)
        for (size_t y = 0; y < height; y++)
            png_read_row(d->png, d->pixels + y * row_bytes, NULL);
    png_read_end(d->png, d->info);
    return true;
}

static bool decode(decoder *d) {
    if (setjmp(png_jmpbuf(d->png)))
        return false;
    return decode_rows(d);
}

static bool read_scaled(wp_reader *reader, const wp_region *region, float *values) {
    return wp_reader_read_stored(reader, region, values) &&
           wp_reader_rescale(reader, region, values, *(const wp_scaling *)reader->state);
}

static bool find_scale(const decoder *d) {
    png_textp texts;
    for (int i = png_get_text(d->png, d->info, &texts, NULL) - 1; i >= 0; i--) {
        if (strcmp(texts[i].key, SCALE_KEY) != 0)
            continue;
        wp_scaling s;
        if (sscanf(texts[i].text, SCALE_TEXT, &s.offset, &s.gain, &s.missing) != 3 ||
            png_get_bit_depth(d->png, d->info) != 16)
            return wp_reject(d->reader, "it was edited or is from a newer wellposed, so its scale is unknown; use the "
                                        "result in another format");
        d->reader->read = read_scaled;
        return (d->reader->state = wp_duplicate(d->reader->scope, &s, sizeof s));
    }
    return true;
}

static bool open_png(wp_reader *reader) {
    decoder d = {.reader = reader};
    d.png = png_create_read_struct(PNG_LIBPNG_VER_STRING, reader, on_read_error, ignore_warning);
    d.info = png_create_info_struct(d.png);
    png_set_read_fn(d.png, &d, read_bytes);
    bool done = d.info ? decode(&d) && find_scale(&d) : wp_fail(reader->scope->error, "out of memory");
    if (done) {
        wp_sample sample = {png_get_bit_depth(d.png, d.info) == 16 ? WP_U16 : WP_U8, true};
        wp_reader_use_memory(reader, sample, d.pixels);
        /* The strides pass over alpha. */
        reader->stored.stride[0] = reader->layout.shape.n[1] * d.channels;
        reader->stored.stride[1] = d.channels;
    }
    png_destroy_read_struct(&d.png, &d.info, NULL);
    return done;
}

typedef struct {
    const uint8_t *pixels;
    size_t height, width;
    int channels, depth;
    char *scale_text;
} picture;

static void on_write_error(png_structp png, png_const_charp message) {
    wp_fail(png_get_error_ptr(png), "a PNG could not be made: %s", message);
    png_longjmp(png, 1);
}

static bool encode_rows(png_structp png, png_infop info, const picture *p, FILE *stream) {
    static const int TYPES[] = {PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GRAY_ALPHA, PNG_COLOR_TYPE_RGB,
                                PNG_COLOR_TYPE_RGBA};
    if (setjmp(png_jmpbuf(png)))
        return false;
    if (p->channels < 1 || p->channels > 4 || p->width > MAX_SIDE || p->height > MAX_SIDE)
        png_error(png, "it has too many pixels or channels");
    png_init_io(png, stream);
    png_set_compression_level(png, FAST_COMPRESSION);
    png_set_IHDR(png, info, p->width, p->height, p->depth, TYPES[p->channels - 1], PNG_INTERLACE_NONE,
                 PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
    if (p->scale_text)
        png_set_text(png, info,
                     &(png_text){.compression = PNG_TEXT_COMPRESSION_NONE, .key = SCALE_KEY, .text = p->scale_text}, 1);
    png_write_info(png, info);
    for (size_t y = 0; y < p->height; y++)
        png_write_row(png, p->pixels + y * p->width * p->channels * (p->depth / 8));
    png_write_end(png, info);
    return true;
}

static wp_buffer *encode(wp_scope *scope, const picture *p) {
    wp_buffer *buffer = wp_buffer_open(scope);
    png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, scope->error, on_write_error, ignore_warning);
    png_infop info = png_create_info_struct(png);
    bool done = buffer && info ? encode_rows(png, info, p, buffer->stream) : wp_fail(scope->error, "out of memory");
    png_destroy_write_struct(&png, &info);
    return done && wp_buffer_flush(scope, buffer) ? buffer : NULL;
}

bool wp_png_encode(wp_scope *scope, const uint8_t *pixels, size_t height, size_t width, int channels,
                   const uint8_t **bytes, size_t *size) {
    wp_buffer *buffer = encode(scope, &(picture){pixels, height, width, channels, .depth = 8});
    if (buffer)
        *bytes = (const uint8_t *)buffer->bytes, *size = buffer->size;
    return buffer;
}

static bool holds(wp_error *error, const wp_layout *layout) {
    const wp_shape *shape = &layout->shape;
    bool fits = (shape->rank == 2 || (shape->rank == 3 && shape->n[2] == 3)) && shape->n[0] <= MAX_SIDE &&
                shape->n[1] <= MAX_SIDE && wp_shape_size(shape) <= WP_MAX_DECODED / 2;
    return fits ||
           wp_refuse(error,
                     "PNG holds one grey or colour picture of up to 2 GiB, and the result is %s; use --format tif",
                     wp_shape_text(shape).text);
}

static bool finish_png(wp_writer *writer) {
    const wp_shape *shape = &writer->layout.shape;
    const float *values = (const float *)writer->stored.memory;
    size_t size = wp_shape_size(shape);
    int reserved = writer->finite < size; /* level 0 then stands for NaN */
    double range = writer->highest - writer->lowest, step = range > 0 ? range / (TOP_LEVEL - reserved) : 1;
    uint8_t *levels = wp_allocate(writer->scope, size, 2);
    char *text = wp_format(writer->scope, "version=1 offset=%.17g step=%.17g missing=%d",
                           writer->lowest - reserved * step, step, reserved - 1);
    if (!levels || !text)
        return false;
    for (size_t i = 0; i < size; i++)
        if (isfinite(values[i]))
            wp_store(levels + 2 * i, 2, true, reserved + lround((values[i] - writer->lowest) / step));
    wp_buffer *file =
        encode(writer->scope, &(picture){levels, shape->n[0], shape->n[1], shape->rank == 3 ? 3 : 1, 16, text});
    return file && wp_writer_bytes(writer, 0, file->bytes, file->size);
}

static bool create_png(wp_writer *writer) {
    writer->finish = finish_png;
    return wp_writer_use_memory(writer);
}

const wp_file_format wp_png_format = {.title = "PNG",
                                      .extension = "png",
                                      .names = " png ",
                                      .lossy = true,
                                      .recognise = recognise,
                                      .open = open_png,
                                      .holds = holds,
                                      .create = create_png};
