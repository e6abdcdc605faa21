/* Float TIFF, uncompressed. libtiff writes only in order, and ImageJ wants all planes in a row, so the file is laid
 * out here: header, description, values, then a directory for each page. */
#include <math.h>
#include <string.h>
#include <tiff.h>

#include "io/axes.h"
#include "io/formats/tiff/stack.h"

enum { HEADER_BYTES = 16, MAX_TAGS = 16, MAX_SAMPLES = 64, DIRECTORY_ROOM = 16 + 20 * MAX_TAGS };
enum { VALUE_ROOM = 24 * MAX_SAMPLES + 32 }; /* for the values that don't fit in their entries */

typedef struct {
    wp_tiff_pages pages;
    wp_tiff_extras style;
    int sample_axis; /* -1 if there is none */
    uint64_t description_bytes, values_offset;
} tiff_plan;

static bool recognise(const wp_reader *reader) {
    uint64_t order = wp_load(reader->head, 2, false), version = wp_load(reader->head + 2, 2, order == TIFF_BIGENDIAN);
    return (order == TIFF_BIGENDIAN || order == TIFF_LITTLEENDIAN) &&
           (version == TIFF_VERSION_CLASSIC || version == TIFF_VERSION_BIG);
}

static tiff_plan plan_pages(const wp_layout *layout, const wp_tiff_extras *extras) {
    tiff_plan plan = {.pages = {.count = 1, .height = 1, .samples = 1}, .sample_axis = -1};
    const size_t *n = layout->shape.n;
    int x = layout->shape.rank - 1;
    if (extras)
        plan.style = *extras;
    if (x >= 2 && layout->axes[x].kind == WP_AXIS_CHANNEL && n[x] > 1 && n[x] <= MAX_SAMPLES)
        plan.sample_axis = x--;
    plan.pages.outer = x > 0 ? x - 1 : 0;
    plan.style.planar = plan.style.planar && plan.style.rgb && plan.sample_axis < 0 && x >= 2 && n[x - 2] == 3;
    if (plan.style.planar)
        plan.sample_axis = --plan.pages.outer;
    if (plan.sample_axis >= 0)
        plan.pages.samples = n[plan.sample_axis];
    plan.style.rgb = plan.pages.samples == 3 && (!extras || extras->rgb);
    plan.pages.width = n[x], plan.pages.x = layout->axes[x];
    if (x > 0)
        plan.pages.height = n[x - 1], plan.pages.y = layout->axes[x - 1];
    for (int axis = 0; axis < plan.pages.outer; axis++)
        plan.pages.count *= n[axis];
    return plan;
}

static bool holds(wp_error *error, const wp_layout *layout) {
    wp_tiff_pages pages = plan_pages(layout, NULL).pages;
    return (pages.count <= WP_TIFF_MAX_PAGES && pages.width <= UINT32_MAX && pages.height <= UINT32_MAX) ||
           wp_refuse(error, "a result of %s has too many pages or pixels for TIFF; use --format h5 or npy",
                     wp_shape_text(&layout->shape).text);
}

typedef enum { SHAPED, IMAGEJ, OME } flavour;

/* The first that can say what the axes are: the input's own, ImageJ's, OME's, tifffile's. */
static flavour choose_flavour(const wp_layout *layout, const tiff_plan *plan, bool ome) {
    static const int IMAGEJ_ORDER[] = {[WP_AXIS_TIME] = 1, [WP_AXIS_SPACE] = 2, [WP_AXIS_CHANNEL] = 3};
    const wp_tiff_pages *pages = &plan->pages;
    bool picture = layout->shape.rank > 1 && pages->x.kind <= WP_AXIS_SPACE && pages->y.kind <= WP_AXIS_SPACE;
    bool ordered = true, named = true, calibrated = pages->x.step && pages->x.unit && !plan->style.resolution[0];
    unsigned seen = 0;
    for (int axis = 0; axis < pages->outer; axis++) {
        wp_axis_kind kind = layout->axes[axis].kind;
        picture &= layout->shape.n[axis] > 1 && !(seen & 1U << kind);
        named &= kind != WP_AXIS_UNKNOWN;
        ordered &= !axis || IMAGEJ_ORDER[layout->axes[axis - 1].kind] < IMAGEJ_ORDER[kind];
        seen |= 1U << kind;
    }
    if (!picture || !(ome || plan->style.imagej || calibrated || (named && pages->outer)))
        return SHAPED;
    /* ImageJ itself opens no float colour, though Bio-Formats does. */
    if (!(ome && named) && ordered && pages->samples == 1 && (named || pages->outer == 1))
        return IMAGEJ;
    return named ? OME : SHAPED;
}

static void set_resolution(tiff_plan *plan, flavour kind) {
    const wp_axis *axes[] = {&plan->pages.x, &plan->pages.y};
    for (int i = 0; i < 2; i++) {
        double step = kind == IMAGEJ ? axes[i]->step : 100 * wp_step_in_metres(axes[i]);
        if (step > 0) {
            plan->style.resolution[i] = 1 / step;
            plan->style.resolution_unit = kind == IMAGEJ ? RESUNIT_NONE : RESUNIT_CENTIMETER;
        }
    }
}

typedef struct {
    int word; /* bytes in an offset: 8 for BigTIFF */
    uint64_t offset;
    size_t tags, value_bytes;
    uint8_t bytes[DIRECTORY_ROOM + VALUE_ROOM];
} directory;

static uint8_t *add_entry(directory *d, int tag, int type, uint64_t count) {
    uint8_t *entry = d->bytes + (d->word == 8 ? 8 : 2) + d->tags++ * (4 + 2 * d->word);
    wp_store(entry, 2, false, tag);
    wp_store(entry + 2, 2, false, type);
    wp_store(entry + 4, d->word, false, count);
    return entry + 4 + d->word;
}

/* A tag whose values are first, first + step, and so on. */
static void add_tag(directory *d, int tag, int type, size_t count, uint64_t first, uint64_t step) {
    int size = type == TIFF_SHORT ? 2 : type == TIFF_LONG ? 4 : 8;
    uint8_t *values = add_entry(d, tag, type, count);
    if (count * size > (size_t)d->word) {
        wp_store(values, d->word, false, d->offset + DIRECTORY_ROOM + d->value_bytes);
        values = d->bytes + DIRECTORY_ROOM + d->value_bytes;
        d->value_bytes += count * size;
    }
    for (size_t i = 0; i < count; i++)
        wp_store(values + i * size, size, false, first + i * step);
}

/* The numerator, then the denominator, as one little-endian word. */
static uint64_t rational(double value) {
    double scale = 1;
    while (scale < 1e9 && value * scale < 4e8 && value * scale != round(value * scale))
        scale *= 10;
    return (uint64_t)fmin(fmax(round(value * scale), 1), UINT32_MAX) | (uint64_t)scale << 32;
}

/* Returns the place for the next directory's offset. */
static uint8_t *fill_directory(directory *d, const tiff_plan *plan, size_t page) {
    const wp_tiff_pages *pages = &plan->pages;
    const wp_tiff_extras *style = &plan->style;
    size_t strips = style->planar ? pages->samples : 1, extra = pages->samples - (style->rgb ? 3 : 1);
    uint64_t strip_bytes = pages->height * pages->width * pages->samples * sizeof(float) / strips;
    int offset_type = d->word == 8 ? TIFF_LONG8 : TIFF_LONG;
    add_tag(d, TIFFTAG_IMAGEWIDTH, TIFF_LONG, 1, pages->width, 0);
    add_tag(d, TIFFTAG_IMAGELENGTH, TIFF_LONG, 1, pages->height, 0);
    add_tag(d, TIFFTAG_BITSPERSAMPLE, TIFF_SHORT, pages->samples, 32, 0);
    add_tag(d, TIFFTAG_COMPRESSION, TIFF_SHORT, 1, COMPRESSION_NONE, 0);
    add_tag(d, TIFFTAG_PHOTOMETRIC, TIFF_SHORT, 1, style->rgb ? PHOTOMETRIC_RGB : PHOTOMETRIC_MINISBLACK, 0);
    if (page == 0)
        wp_store(add_entry(d, TIFFTAG_IMAGEDESCRIPTION, TIFF_ASCII, plan->description_bytes), d->word, false,
                 HEADER_BYTES);
    add_tag(d, TIFFTAG_STRIPOFFSETS, offset_type, strips, plan->values_offset + page * strips * strip_bytes,
            strip_bytes);
    add_tag(d, TIFFTAG_SAMPLESPERPIXEL, TIFF_SHORT, 1, pages->samples, 0);
    add_tag(d, TIFFTAG_ROWSPERSTRIP, TIFF_LONG, 1, pages->height, 0);
    add_tag(d, TIFFTAG_STRIPBYTECOUNTS, offset_type, strips, strip_bytes, 0);
    bool resolved = style->resolution[0] && style->resolution[1];
    add_tag(d, TIFFTAG_XRESOLUTION, TIFF_RATIONAL, 1, rational(resolved ? style->resolution[0] : 1), 0);
    add_tag(d, TIFFTAG_YRESOLUTION, TIFF_RATIONAL, 1, rational(resolved ? style->resolution[1] : 1), 0);
    add_tag(d, TIFFTAG_PLANARCONFIG, TIFF_SHORT, 1, style->planar ? PLANARCONFIG_SEPARATE : PLANARCONFIG_CONTIG, 0);
    add_tag(d, TIFFTAG_RESOLUTIONUNIT, TIFF_SHORT, 1, resolved ? style->resolution_unit : RESUNIT_NONE, 0);
    if (extra)
        add_tag(d, TIFFTAG_EXTRASAMPLES, TIFF_SHORT, extra, EXTRASAMPLE_UNSPECIFIED, 0);
    add_tag(d, TIFFTAG_SAMPLEFORMAT, TIFF_SHORT, pages->samples, SAMPLEFORMAT_IEEEFP, 0);
    int count_bytes = d->word == 8 ? 8 : 2;
    wp_store(d->bytes, count_bytes, false, d->tags);
    return d->bytes + count_bytes + d->tags * (4 + 2 * d->word);
}

static bool write_structure(wp_writer *writer, tiff_plan *plan, const char *description) {
    plan->values_offset = wp_round_up(HEADER_BYTES + plan->description_bytes, 16);
    uint64_t first = plan->values_offset + wp_float_bytes(&writer->layout);
    size_t each = DIRECTORY_ROOM + 24 * plan->pages.samples + 32;
    uint64_t size = first + plan->pages.count * each;
    int word = size > UINT32_MAX ? 8 : 4;
    uint8_t header[HEADER_BYTES] = {'I', 'I', word == 8 ? TIFF_VERSION_BIG : TIFF_VERSION_CLASSIC, 0, 8};
    wp_store(header + word, word, false, first);
    bool done = wp_writer_use_file(writer, false, plan->values_offset, size) &&
                wp_writer_bytes(writer, 0, header, sizeof header) &&
                wp_writer_bytes(writer, HEADER_BYTES, description, plan->description_bytes);
    for (size_t page = 0; done && page < plan->pages.count; page++) {
        directory d = {.word = word, .offset = first + page * each};
        wp_store(fill_directory(&d, plan, page), word, false, page + 1 < plan->pages.count ? d.offset + each : 0);
        done = wp_writer_bytes(writer, d.offset, d.bytes, each);
    }
    return done;
}

static bool create(wp_writer *writer, bool ome) {
    const wp_layout *layout = &writer->layout;
    tiff_plan plan = plan_pages(layout, layout->extras);
    wp_buffer *text = wp_buffer_open(writer->scope);
    if (!text)
        return false;
    flavour kind = choose_flavour(layout, &plan, ome);
    if (kind == IMAGEJ)
        wp_imagej_write(text->stream, layout, &plan.pages, plan.style.imagej ? plan.style.kept : NULL);
    else if (kind == OME)
        wp_ome_write(text->stream, layout, &plan.pages, ome ? plan.style.kept : NULL, plan.style.planar);
    else
        wp_shaped_write(text->stream, layout, plan.sample_axis);
    set_resolution(&plan, kind);
    if (!wp_buffer_flush(writer->scope, text))
        return false;
    plan.description_bytes = text->size + 1;
    return write_structure(writer, &plan, text->bytes);
}

static bool create_tiff(wp_writer *writer) {
    return create(writer, false);
}

static bool create_ome(wp_writer *writer) {
    return create(writer, true);
}

const wp_file_format wp_tiff_format = {.title = "TIFF",
                                       .extension = "tif",
                                       .names = " tif tiff ",
                                       .has_paths = true,
                                       .recognise = recognise,
                                       .open = wp_tiff_open,
                                       .holds = holds,
                                       .create = create_tiff};

/* wp_tiff_open switches to this on finding OME-XML. */
const wp_file_format wp_ome_format = {
    .title = "OME-TIFF", .extension = "tif", .names = " ome ome.tif ", .holds = holds, .create = create_ome};
