/* From the pages of a TIFF file and its description to one array. */
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "io/axes.h"
#include "io/formats/tiff/pages.h"
#include "io/formats/tiff/stack.h"

typedef struct {
    wp_tiff_file file;
    wp_tiff_stack stack;
    wp_tiff_extras extras;
    int roles[WP_MAX_RANK]; /* of each axis: WP_TIFF_Y and so on */
} tiff_array;

static const wp_tiff_page *page_of(const tiff_array *a, size_t plane) {
    return &a->file.pages[a->stack.pages ? a->stack.pages[plane] : plane];
}

static bool read_pages(wp_reader *reader, const wp_region *region, float *values) {
    tiff_array *a = reader->state;
    const wp_shape *shape = &region->shape;
    wp_tiff_box box = {.count = {1, 1, 1}};
    size_t planes = 1, plane_size = 1;
    for (int axis = shape->rank - 1; axis >= 0; axis--) {
        int role = a->roles[axis];
        if (role == WP_TIFF_PAGE) {
            planes *= shape->n[axis];
            continue;
        }
        box.start[role] = region->start[axis], box.count[role] = shape->n[axis], box.stride[role] = plane_size;
        plane_size *= shape->n[axis];
    }
    for (size_t i = 0; i < planes; i++) {
        size_t plane = 0, stride = 1, rest = i;
        for (int axis = shape->rank - 1; axis >= 0; axis--)
            if (a->roles[axis] == WP_TIFF_PAGE) {
                plane += (region->start[axis] + rest % shape->n[axis]) * stride;
                rest /= shape->n[axis];
                stride *= reader->layout.shape.n[axis];
            }
        if (!wp_tiff_read_box(&a->file, page_of(a, plane), &box, values + i * plane_size))
            return false;
    }
    return true;
}

static bool read_tiff(wp_reader *reader, const wp_region *region, float *values) {
    const wp_tiff_stack *stack = &((tiff_array *)reader->state)->stack;
    if (!(reader->stored.buffer ? wp_reader_read_stored : read_pages)(reader, region, values))
        return false;
    return (stack->offset == 0 && stack->gain == 1) ||
           wp_reader_rescale(reader, region, values, (wp_scaling){stack->offset, stack->gain, NAN});
}

/* Most programs fill these tags with a size for printing, which says nothing about the specimen. */
static wp_axis axis_from_resolution(double resolution, uint16_t unit) {
    bool metric = unit == RESUNIT_CENTIMETER;
    double per_inch = metric ? resolution * 2.54 : resolution;
    bool printed = resolution <= 1 || (!metric && per_inch <= 2400);
    static const double USUAL[] = {72, 96, 150, 300, 600};
    for (size_t i = 0; i < WP_COUNT(USUAL); i++)
        printed |= fabs(per_inch / USUAL[i] - 1) < 0.002;
    if (printed || unit == RESUNIT_NONE)
        return (wp_axis){.kind = WP_AXIS_SPACE};
    return (wp_axis){.kind = WP_AXIS_SPACE, .step = 1 / resolution, .unit = metric ? "cm" : "inch"};
}

static void read_resolution(tiff_array *a) {
    float x = 0, y = 0;
    TIFFGetField(a->file.tiff, TIFFTAG_XRESOLUTION, &x);
    TIFFGetField(a->file.tiff, TIFFTAG_YRESOLUTION, &y);
    TIFFGetFieldDefaulted(a->file.tiff, TIFFTAG_RESOLUTIONUNIT, &a->extras.resolution_unit);
    a->stack.x = axis_from_resolution(a->extras.resolution[0] = wp_valid_step(x), a->extras.resolution_unit);
    a->stack.y = axis_from_resolution(a->extras.resolution[1] = wp_valid_step(y), a->extras.resolution_unit);
}

/* A palette that only tints a ramp, like any in a microscope's file, is for display: the indices are the data. */
static wp_palette_use palette_use(TIFF *tiff, const wp_tiff_page *page) {
    uint16_t *map[3];
    if (page->photometric != PHOTOMETRIC_PALETTE || page->bits > 16 ||
        !TIFFGetField(tiff, TIFFTAG_COLORMAP, &map[0], &map[1], &map[2]))
        return WP_PALETTE_UNUSED;
    size_t last = ((size_t)1 << page->bits) - 1;
    bool ramp = true, grey = true;
    for (size_t i = 0; i <= last; i++)
        for (int colour = 0; colour < 3; colour++) {
            ramp &= fabs(map[colour][i] - (double)map[colour][last] * i / last) <= 257;
            grey &= map[colour][i] == map[0][i];
        }
    return ramp ? WP_PALETTE_UNUSED : grey ? WP_PALETTE_GREY : WP_PALETTE_COLOUR;
}

static bool alike(const wp_tiff_page *a, const wp_tiff_page *b) {
    return a->height == b->height && a->width == b->width && a->samples == b->samples;
}

/* Pages that are no stack, or FILE:PAGE. */
static bool choose_page(wp_reader *reader, tiff_array *a) {
    bool stack = true;
    for (size_t i = 1; i < a->file.count; i++)
        stack &= alike(&a->file.pages[i], a->file.pages);
    if (stack && !reader->path)
        return true;
    for (size_t i = 0; i < a->file.count; i++) {
        char path[24];
        snprintf(path, sizeof path, "%zu", i);
        if (!wp_reader_offer(reader, path, &(wp_shape){2, {a->file.pages[i].height, a->file.pages[i].width}}))
            return false;
    }
    const wp_entry *entry = wp_reader_choose(reader);
    if (!entry)
        return false;
    size_t page = entry - reader->entries;
    a->stack.outer.shape.rank = 0;
    return (a->stack.pages = wp_duplicate(reader->scope, &page, sizeof page));
}

static void add_axis(wp_reader *reader, tiff_array *a, int role, size_t length, wp_axis axis) {
    if (role == WP_TIFF_SAMPLE && length == 1)
        return;
    a->roles[reader->layout.shape.rank] = role;
    wp_add_axis(&reader->layout, length, axis);
}

/* tifffile calls any axis of length 3 or 4 colour unless told not to. If it comes first, it is seldom so. */
static void lay_out(wp_reader *reader, tiff_array *a, bool shaped) {
    const wp_tiff_page *page = page_of(a, 0);
    a->extras.planar = page->planar == PLANARCONFIG_SEPARATE && page->samples > 1;
    size_t samples = a->file.palette ? (a->file.palette == WP_PALETTE_COLOUR ? 3 : 1)
                                     : page->samples - (page->alpha && !(shaped && a->extras.planar));
    a->extras.rgb = samples == 3 && page->photometric > PHOTOMETRIC_MINISBLACK;
    wp_axis colour = {.kind = shaped && a->extras.planar ? WP_AXIS_UNKNOWN : WP_AXIS_CHANNEL};
    for (int i = 0; i < a->stack.outer.shape.rank; i++)
        add_axis(reader, a, WP_TIFF_PAGE, a->stack.outer.shape.n[i], a->stack.outer.axes[i]);
    add_axis(reader, a, WP_TIFF_SAMPLE, a->extras.planar ? samples : 1, colour);
    add_axis(reader, a, WP_TIFF_Y, page->height, a->stack.y);
    add_axis(reader, a, WP_TIFF_X, page->width, a->stack.x);
    add_axis(reader, a, WP_TIFF_SAMPLE, a->extras.planar ? 1 : samples, colour);
}

/* Takes tifffile's shape if its last axes are those of a page, give or take axes of length 1. */
static void reshape(wp_reader *reader, tiff_array *a, wp_layout shaped) {
    const wp_layout *plain = &reader->layout;
    int roles[WP_MAX_RANK], next = plain->shape.rank - 1, outer = a->stack.outer.shape.rank;
    size_t planes = 1;
    for (int axis = shaped.shape.rank - 1; axis >= 0; axis--) {
        size_t *length = &shaped.shape.n[axis];
        while (*length > 1 && next >= outer && plain->shape.n[next] == 1)
            next--;
        if (next >= outer && a->roles[next] == WP_TIFF_SAMPLE && *length == page_of(a, 0)->samples)
            *length = plain->shape.n[next]; /* without alpha */
        if (next < outer || (*length == 1 && plain->shape.n[next] > 1)) {
            roles[axis] = WP_TIFF_PAGE;
            planes = wp_min_size(planes * wp_min_size(*length, UINT32_MAX), UINT32_MAX);
            continue;
        }
        if (*length != plain->shape.n[next])
            return;
        wp_axis *given = &shaped.axes[axis];
        given->kind = given->kind ? given->kind : plain->axes[next].kind;
        if (!given->step)
            given->step = plain->axes[next].step, given->unit = plain->axes[next].unit;
        roles[axis] = a->roles[next--];
    }
    for (; next >= outer; next--)
        if (plain->shape.n[next] > 1)
            return;
    if (planes < a->file.count)
        return; /* more was appended */
    shaped.format = plain->format;
    reader->layout = shaped;
    memcpy(a->roles, roles, shaped.shape.rank * sizeof *roles);
    a->stack.outer.shape = (wp_shape){1, {planes}};
}

/* ImageJ, and tifffile if asked, may write one directory and then all the planes in a row. */
static bool use_planes_in_a_row(wp_reader *reader, tiff_array *a) {
    const wp_tiff_page *page = a->file.pages;
    wp_sample sample = {.big_endian = TIFFIsBigEndian(a->file.tiff)};
    if (page->compression != COMPRESSION_NONE || TIFFIsTiled(a->file.tiff) || page->alpha || a->file.palette ||
        !wp_tiff_sample_type(page, &sample.type))
        return wp_reject_damaged(reader, "it has fewer pages than it declares");
    return wp_reader_use_file(reader, sample, TIFFGetStrileOffset(a->file.tiff, 0));
}

static bool check_planes(wp_reader *reader, tiff_array *a) {
    size_t planes = wp_shape_size(&a->stack.outer.shape);
    if (planes > WP_TIFF_MAX_PAGES)
        return wp_reject(reader, "it has more than %d pages; save it in parts", WP_TIFF_MAX_PAGES);
    if (planes > 1 && a->file.count == 1 && !a->stack.pages)
        return wp_tiff_check(&a->file, a->file.pages) && use_planes_in_a_row(reader, a);
    for (size_t plane = 0; plane < planes; plane++) {
        if ((a->stack.pages ? a->stack.pages[plane] : plane) >= a->file.count)
            return wp_reject_damaged(reader, "it has fewer pages than it declares");
        if (!alike(page_of(a, plane), page_of(a, 0)))
            return wp_reject_damaged(reader, "the pages of its stack differ in size");
        if (!wp_tiff_check(&a->file, page_of(a, plane)))
            return false;
    }
    return true;
}

static bool read_description(wp_reader *reader, tiff_array *a, wp_layout *shaped) {
    const char *description = "";
    TIFFGetField(a->file.tiff, TIFFTAG_IMAGEDESCRIPTION, &description);
    if (strlen(description) > WP_MAX_METADATA)
        return wp_reject(reader, "its description is past the limit of 256 MiB; save it with less metadata");
    if (*description == '<' && strstr(description, "OME>") && !wp_ome_read(reader, description, &a->stack))
        return false;
    if (reader->layout.format == &wp_ome_format)
        return true;
    if (!strncmp(description, "ImageJ=", 7) ? !wp_imagej_read(reader, description, &a->stack)
                                            : !wp_shaped_read(reader, description, shaped))
        return false;
    return choose_page(reader, a);
}

bool wp_tiff_open(wp_reader *reader) {
    tiff_array *a = reader->state = WP_NEW(reader->scope, tiff_array, 1);
    if (!a || !wp_tiff_scan(reader, &a->file) || !wp_tiff_select(&a->file, a->file.pages))
        return false;
    a->stack = (wp_tiff_stack){a->file.count, a->file.pages->samples, .gain = 1, .extras = &a->extras};
    wp_add_implied_axis(&a->stack.outer, a->file.count, (wp_axis){0});
    read_resolution(a);
    wp_layout shaped = {0};
    if (!read_description(reader, a, &shaped))
        return false;
    if (a->stack.pages && a->stack.pages[0] >= a->file.count)
        return wp_reject_damaged(reader, "it has fewer pages than it declares");
    if (!wp_tiff_select(&a->file, page_of(a, 0)))
        return false;
    if (!a->extras.imagej && reader->layout.format != &wp_ome_format)
        a->file.palette = palette_use(a->file.tiff, page_of(a, 0));
    lay_out(reader, a, shaped.shape.rank);
    if (shaped.shape.rank && !a->stack.pages)
        reshape(reader, a, shaped);
    a->extras.shape = reader->layout.shape;
    reader->layout.extras = &a->extras;
    reader->read = read_tiff;
    return check_planes(reader, a);
}
