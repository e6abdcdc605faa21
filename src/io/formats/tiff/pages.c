#include "io/formats/tiff/pages.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "io/formats/tiff/stack.h"

static int on_error(TIFF *tiff, void *context, const char *module, const char *format, va_list arguments) {
    (void)tiff, (void)module;
    wp_tiff_file *file = context;
    vsnprintf(file->message, sizeof file->message, format, arguments);
    return 1;
}

/* libtiff carries on without a tag that was cut off, and the axes would be lost with it. */
static int on_warning(TIFF *tiff, void *context, const char *module, const char *format, va_list arguments) {
    (void)tiff, (void)module;
    char message[100];
    vsnprintf(message, sizeof message, format, arguments);
    ((wp_tiff_file *)context)->tag_lost |= strstr(message, "IO error") && strstr(message, "ImageDescription");
    return 1;
}

static void close_tiff(void *resource) {
    wp_tiff_file *file = resource;
    if (file->tiff)
        TIFFClose(file->tiff);
    free(file->pages);
    free(file->block);
}

static bool reject(const wp_tiff_file *file) {
    return wp_reject_damaged(file->reader, *file->message ? file->message : "a page cannot be read");
}

static bool open_tiff(wp_tiff_file *file) {
    TIFFOpenOptions *options = TIFFOpenOptionsAlloc();
    int descriptor = options ? fcntl(file->reader->file, F_DUPFD_CLOEXEC, 0) : -1;
    if (descriptor >= 0) {
        TIFFOpenOptionsSetErrorHandlerExtR(options, on_error, file);
        TIFFOpenOptionsSetWarningHandlerExtR(options, on_warning, file);
        TIFFOpenOptionsSetMaxSingleMemAlloc(options, WP_MAX_DECODED);
        /* "m": no memory map, which would count against limits on memory. */
        if (!(file->tiff = TIFFFdOpenExt(descriptor, "TIFF", "rm", options)))
            close(descriptor);
    }
    TIFFOpenOptionsFree(options);
    return file->tiff || reject(file);
}

static wp_tiff_page current_page(TIFF *tiff) {
    wp_tiff_page page = {.directory = TIFFCurrentDirOffset(tiff), .photometric = PHOTOMETRIC_MINISBLACK};
    TIFFGetField(tiff, TIFFTAG_IMAGELENGTH, &page.height);
    TIFFGetField(tiff, TIFFTAG_IMAGEWIDTH, &page.width);
    TIFFGetField(tiff, TIFFTAG_PHOTOMETRIC, &page.photometric);
    TIFFGetFieldDefaulted(tiff, TIFFTAG_SAMPLESPERPIXEL, &page.samples);
    TIFFGetFieldDefaulted(tiff, TIFFTAG_BITSPERSAMPLE, &page.bits);
    TIFFGetFieldDefaulted(tiff, TIFFTAG_SAMPLEFORMAT, &page.sample_format);
    TIFFGetFieldDefaulted(tiff, TIFFTAG_PLANARCONFIG, &page.planar);
    TIFFGetFieldDefaulted(tiff, TIFFTAG_COMPRESSION, &page.compression);
    uint16_t extra = 0, *meanings;
    TIFFGetFieldDefaulted(tiff, TIFFTAG_EXTRASAMPLES, &extra, &meanings);
    page.alpha = extra == 1 && page.samples > 1 && meanings[0] != EXTRASAMPLE_UNSPECIFIED;
    return page;
}

static bool check_data_is_there(const wp_tiff_file *file, const wp_tiff_page *page) {
    uint64_t size = file->reader->size;
    uint32_t blocks = TIFFIsTiled(file->tiff) ? TIFFNumberOfTiles(file->tiff) : TIFFNumberOfStrips(file->tiff);
    bool there =
        !file->tag_lost && (page->compression != COMPRESSION_NONE || page->photometric == PHOTOMETRIC_YCBCR ||
                            (double)page->height * page->width * page->samples * page->bits / 8 <= (double)size);
    for (uint32_t i = 0; there && i < blocks; i++) {
        uint64_t offset = TIFFGetStrileOffset(file->tiff, i), bytes = TIFFGetStrileByteCount(file->tiff, i);
        there = bytes && offset <= size && bytes <= size - offset;
    }
    return there || wp_reject_damaged(file->reader, "part of a page is missing");
}

static bool add_page(wp_tiff_file *file, const wp_tiff_page *page) {
    if (file->count == WP_TIFF_MAX_PAGES)
        return wp_reject(file->reader, "it has more than %d pages; save it in parts", WP_TIFF_MAX_PAGES);
    if ((file->count & (file->count - 1)) == 0) {
        wp_tiff_page *pages = realloc(file->pages, (2 * file->count + 1) * sizeof *pages);
        if (!pages)
            return wp_fail(file->reader->scope->error, "out of memory");
        file->pages = pages;
    }
    file->pages[file->count++] = *page;
    return true;
}

bool wp_tiff_scan(wp_reader *reader, wp_tiff_file *file) {
    file->reader = reader;
    if (!wp_defer(reader->scope, close_tiff, file) || !open_tiff(file))
        return false;
    /* Past 4 GB, a classic TIFF from ImageJ has no use for any directory but the first. */
    const char *description = "";
    TIFFGetField(file->tiff, TIFFTAG_IMAGEDESCRIPTION, &description);
    bool only_first = reader->size > UINT32_MAX && !TIFFIsBigTIFF(file->tiff) && !strncmp(description, "ImageJ=", 7);
    for (bool any_full = false;;) {
        uint32_t role = 0;
        TIFFGetField(file->tiff, TIFFTAG_SUBFILETYPE, &role);
        wp_tiff_page page = current_page(file->tiff);
        bool full = !(role & (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK)), wanted = full || !file->count;
        if (full && !any_full)
            file->count = 0; /* a thumbnail stands in only until there is something better */
        any_full |= full;
        if (wanted && !(check_data_is_there(file, &page) && add_page(file, &page)))
            return false;
        if (only_first || TIFFLastDirectory(file->tiff))
            return true;
        if (!TIFFReadDirectory(file->tiff))
            return reject(file);
    }
}

bool wp_tiff_select(wp_tiff_file *file, const wp_tiff_page *page) {
    if (TIFFCurrentDirOffset(file->tiff) != page->directory && !TIFFSetSubDirectory(file->tiff, page->directory))
        return reject(file);
    if (page->compression == COMPRESSION_JPEG && page->photometric == PHOTOMETRIC_YCBCR)
        TIFFSetField(file->tiff, TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB);
    return true;
}

bool wp_tiff_sample_type(const wp_tiff_page *page, wp_sample_type *type) {
    char kind = page->sample_format == SAMPLEFORMAT_IEEEFP ? 'f' : page->sample_format == SAMPLEFORMAT_INT ? 'i' : 'u';
    return page->bits % 8 == 0 && wp_sample_type_of(kind, page->bits / 8, type);
}

bool wp_tiff_check(wp_tiff_file *file, const wp_tiff_page *page) {
    wp_reader *reader = file->reader;
    wp_sample_type type;
    if (page->sample_format == SAMPLEFORMAT_COMPLEXINT || page->sample_format == SAMPLEFORMAT_COMPLEXIEEEFP)
        return wp_reject_complex(reader);
    if (!wp_tiff_sample_type(page, &type) && (page->sample_format == SAMPLEFORMAT_IEEEFP || page->bits > 32))
        return wp_reject(reader, "%d-bit samples of this kind are not read; save it as 32-bit float", page->bits);
    if (!TIFFIsCODECConfigured(page->compression))
        return wp_reject(reader, "libtiff cannot decode compression %d; save it with LZW, deflate or none",
                         page->compression);
    bool jpeg_colour = page->compression == COMPRESSION_JPEG && page->planar == PLANARCONFIG_CONTIG;
    if (page->photometric > PHOTOMETRIC_SEPARATED && !(page->photometric == PHOTOMETRIC_YCBCR && jpeg_colour))
        return wp_reject(reader, "its colour model (photometric %d) is not read; save it as grey or RGB",
                         page->photometric);
    return true;
}

/* A strip or a tile. */
typedef struct {
    uint32_t height, width;
    size_t samples, row_bytes;
    const uint16_t *palette[3];
    float palette_unit;
} block_form;

static bool decode_block(wp_tiff_file *file, const wp_tiff_page *page, size_t y, size_t x, size_t sample, size_t size) {
    bool tiled = TIFFIsTiled(file->tiff);
    uint32_t index = tiled ? TIFFComputeTile(file->tiff, x, y, 0, sample) : TIFFComputeStrip(file->tiff, y, sample);
    if (file->block_directory == page->directory && file->block_index == index)
        return true;
    if (size > WP_MAX_DECODED)
        return wp_reject(file->reader, "a strip or tile may decode to 2 GiB at most; save it with smaller ones");
    file->block_directory = 0;
    if (size > file->block_room) {
        free(file->block);
        file->block_room = (file->block = calloc(size, 1)) ? size : 0;
        if (!file->block)
            return wp_fail(file->reader->scope->error, "out of memory");
    }
    if ((tiled ? TIFFReadEncodedTile : TIFFReadEncodedStrip)(file->tiff, index, file->block, (tmsize_t)size) !=
        (tmsize_t)size)
        return reject(file);
    file->block_directory = page->directory;
    file->block_index = index;
    return true;
}

/* Integers of any width up to 32 bits. libtiff leaves whole bytes in the host's order, and packs others high bit first.
 */
static int64_t unpack(const wp_tiff_page *page, const uint8_t *row, size_t index) {
    int bits = page->bits, skipped = (int)(index * bits % 8), bytes = (skipped + bits + 7) / 8;
    uint64_t word = wp_load(row + index * bits / 8, bytes, bits % 8 || WP_HOST_BIG_ENDIAN);
    int64_t range = (int64_t)1 << bits, value = (int64_t)(word >> (8 * bytes - skipped - bits)) & (range - 1);
    return page->sample_format == SAMPLEFORMAT_INT && value >= range / 2 ? value - range : value;
}

static void convert_row(wp_tiff_file *file, const wp_tiff_page *page, const block_form *form, const uint8_t *row,
                        size_t x, size_t sample, size_t count, float *values, size_t stride) {
    size_t first = x * form->samples + (form->samples > 1 ? sample : 0);
    wp_sample_type type;
    if (file->palette)
        for (size_t i = 0; i < count; i++)
            values[i * stride] = form->palette[sample][unpack(page, row, (x + i) * form->samples)] / form->palette_unit;
    else if (wp_tiff_sample_type(page, &type))
        wp_decode(wp_native(type), row + first * page->bits / 8, form->samples, values, stride, count,
                  &file->reader->peak);
    else
        for (size_t i = 0; i < count; i++)
            values[i * stride] = (float)unpack(page, row, first + i * form->samples);
}

/* A palette has 16 bits, but most were made from 8 by multiplying by 256 or 257. */
static bool find_palette(wp_tiff_file *file, const wp_tiff_page *page, block_form *form) {
    if (page->bits > 16 || page->sample_format == SAMPLEFORMAT_INT ||
        !TIFFGetField(file->tiff, TIFFTAG_COLORMAP, &form->palette[0], &form->palette[1], &form->palette[2]))
        return wp_reject_damaged(file->reader, "a page has no palette");
    bool by_256 = true, by_257 = true;
    for (int colour = 0; colour < 3; colour++)
        for (size_t i = 0; i < (size_t)1 << page->bits; i++) {
            by_256 &= form->palette[colour][i] % 256 == 0;
            by_257 &= form->palette[colour][i] % 257 == 0;
        }
    form->palette_unit = by_257 ? 257 : by_256 ? 256 : 1;
    return true;
}

static bool find_form(wp_tiff_file *file, const wp_tiff_page *page, block_form *form) {
    *form =
        (block_form){page->height, page->width, .samples = page->planar == PLANARCONFIG_SEPARATE ? 1 : page->samples};
    if (TIFFIsTiled(file->tiff)) {
        TIFFGetField(file->tiff, TIFFTAG_TILELENGTH, &form->height);
        TIFFGetField(file->tiff, TIFFTAG_TILEWIDTH, &form->width);
    } else
        TIFFGetField(file->tiff, TIFFTAG_ROWSPERSTRIP, &form->height);
    uint32_t depth = 1;
    if (TIFFGetField(file->tiff, TIFFTAG_IMAGEDEPTH, &depth) && depth > 1)
        return wp_reject(file->reader, "pages with depth are not read; save the volume as one page for each plane");
    form->row_bytes = (form->width * form->samples * page->bits + 7) / 8;
    if (!form->height || !form->row_bytes || form->row_bytes > WP_MAX_DECODED)
        return wp_reject_damaged(file->reader, "its strips or tiles have an impossible size");
    return !file->palette || find_palette(file, page, form);
}

bool wp_tiff_read_box(wp_tiff_file *file, const wp_tiff_page *page, const wp_tiff_box *box, float *values) {
    enum { Y = WP_TIFF_Y, X = WP_TIFF_X, S = WP_TIFF_SAMPLE };
    block_form form;
    if (!wp_tiff_select(file, page) || !find_form(file, page, &form))
        return false;
    size_t bottom = box->start[Y] + box->count[Y], right = box->start[X] + box->count[X];
    for (size_t y = box->start[Y], rows; y < bottom; y += rows) {
        size_t top = y - y % form.height;
        size_t stored = TIFFIsTiled(file->tiff) ? form.height : wp_min_size(form.height, page->height - top);
        rows = wp_min_size(top + form.height, bottom) - y;
        for (size_t x = box->start[X], columns; x < right; x += columns) {
            columns = wp_min_size(form.width - x % form.width, right - x);
            for (size_t s = 0; s < box->count[S]; s++) {
                size_t sample = box->start[S] + s;
                if (!decode_block(file, page, y, x, file->palette ? 0 : sample, stored * form.row_bytes))
                    return false;
                float *corner = values + (y - box->start[Y]) * box->stride[Y] + (x - box->start[X]) * box->stride[X] +
                                s * box->stride[S];
                for (size_t i = 0; i < rows; i++)
                    convert_row(file, page, &form, file->block + (y - top + i) * form.row_bytes, x % form.width, sample,
                                columns, corner + i * box->stride[Y], box->stride[X]);
            }
        }
    }
    return true;
}
