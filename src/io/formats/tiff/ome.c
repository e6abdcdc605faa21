/* OME-XML: each Image has Pixels, which give the sizes and the order of z, channel and time, and TiffData, which say
 * where the planes are. Of an image spread over several files, the part in this file is read. */
#include <expat.h>
#include <stdlib.h>
#include <string.h>

#include "io/axes.h"
#include "io/formats/tiff/stack.h"

enum { OUTER = 3, MOST_REPEATS = 8 };
static const size_t ONLY_OBJECTIVES = SIZE_MAX - 1; /* in place of the wanted image */

/* Planes in consecutive pages. */
typedef struct {
    size_t plane, page, count;
    bool open, elsewhere;
} run;

typedef struct {
    wp_reader *reader;
    wp_tiff_stack *stack;
    size_t images, wanted;
    const char *uuid; /* of this file */

    /* Of the image being read, slowest axis first. */
    char letters[OUTER];
    wp_layout outer;
    size_t planes, *pages; /* 1 + the page of each plane; 0 if it is not in this file */
    size_t placed;         /* planes that the runs have named, with repeats */
    run run;
    bool any_run, in_uuid;
    char run_uuid[64];
    wp_buffer *channels;
    size_t channel_count;
    const char *objective; /* the ID that the image names */
    size_t objective_count;
} parser;

static const char *attribute(const char **attributes, const char *name) {
    for (; *attributes; attributes += 2)
        if (!strcmp(*attributes, name))
            return attributes[1];
    return NULL;
}

/* The attribute whose name is `pattern` with `letter` for its '?'. */
static const char *of_axis(const char **attributes, const char *pattern, char letter) {
    char name[32];
    snprintf(name, sizeof name, "%s", pattern);
    *strchr(name, '?') = letter;
    return attribute(attributes, name);
}

static size_t whole(const char *text, size_t absent) {
    return text ? wp_min_size(strtoull(text, NULL, 10), UINT32_MAX) : absent;
}

static wp_axis axis_of(wp_scope *scope, const char **attributes, char letter) {
    bool time = letter == 'T';
    const char *step = time ? attribute(attributes, "TimeIncrement") : of_axis(attributes, "PhysicalSize?", letter);
    const char *unit =
        time ? attribute(attributes, "TimeIncrementUnit") : of_axis(attributes, "PhysicalSize?Unit", letter);
    wp_axis axis = {.kind = wp_kind_of_letter(letter), .step = step ? wp_valid_step(strtod(step, NULL)) : 0};
    if (axis.step)
        axis.unit = unit ? wp_format(scope, "%s", unit) : time ? "s" : "µm";
    return axis;
}

static bool start_pixels(parser *p, const char **attributes) {
    wp_scope *scope = p->reader->scope;
    const char *order = attribute(attributes, "DimensionOrder");
    if (!order || strlen(order) != 5 || !strchr(order + 2, 'Z') || !strchr(order + 2, 'C') || !strchr(order + 2, 'T'))
        return wp_reject_damaged(p->reader, "it has no valid DimensionOrder");
    wp_layout listed = p->outer = (wp_layout){0};
    for (int i = 0; i < OUTER; i++) {
        char letter = p->letters[i] = order[4 - i];
        size_t length = whole(of_axis(attributes, "Size?", letter), 1);
        /* SizeC counts each colour of an RGB page. */
        if (letter == 'C' && length % p->stack->samples == 0)
            length /= p->stack->samples;
        wp_add_axis(&p->outer, length, axis_of(scope, attributes, letter));
        wp_add_implied_axis(&listed, length, (wp_axis){0});
    }
    if (p->wanted == SIZE_MAX) {
        wp_add_axis(&listed, whole(attribute(attributes, "SizeY"), 1), (wp_axis){0});
        wp_add_axis(&listed, whole(attribute(attributes, "SizeX"), 1), (wp_axis){0});
        const char *path = wp_format(scope, "%zu", p->images - 1);
        return path && wp_reader_offer(p->reader, path, &listed.shape);
    }
    p->stack->y = axis_of(scope, attributes, 'Y');
    p->stack->x = axis_of(scope, attributes, 'X');
    p->planes = wp_shape_size(&p->outer.shape);
    if (!p->planes || p->planes > 16 * (size_t)WP_TIFF_MAX_PAGES)
        return wp_reject_damaged(p->reader, "its sizes are impossible");
    return (p->pages = WP_NEW(scope, size_t, p->planes));
}

static void start_run(parser *p, const char **attributes) {
    const char *page = attribute(attributes, "IFD");
    p->run = (run){.page = whole(page, 0), .open = true};
    p->run.count = whole(attribute(attributes, "PlaneCount"), page ? 1 : p->planes);
    for (int i = 0; i < OUTER; i++)
        p->run.plane = p->run.plane * p->outer.shape.n[i] + whole(of_axis(attributes, "First?", p->letters[i]), 0);
    p->run_uuid[0] = 0;
}

static void end_run(parser *p) {
    if (p->uuid && *p->run_uuid)
        p->run.elsewhere = strcmp(p->uuid, p->run_uuid) != 0;
    bool here = !p->run.elsewhere && p->run.plane < p->planes;
    size_t count = here ? wp_min_size(p->run.count, p->planes - p->run.plane) : 0;
    if ((p->placed += count) > MOST_REPEATS * p->planes)
        wp_reject_damaged(p->reader, "it lists its planes many times over");
    for (size_t i = 0; i < count && wp_scope_ok(p->reader->scope); i++)
        p->pages[p->run.plane + i] = 1 + p->run.page + i;
    p->run.open = false;
    p->any_run = true;
}

static void write_escaped(FILE *text, const char *value) {
    for (; *value; value++)
        if (strchr("<>&\"", *value) || (unsigned char)*value < ' ')
            fprintf(text, "&#%d;", *value);
        else
            fputc(*value, text);
}

/* One line of attributes for each channel. */
static void keep_channel(FILE *text, const char **attributes) {
    for (; attributes[0] && attributes[1]; attributes += 2)
        if (strcmp(*attributes, "ID") != 0 && strcmp(*attributes, "SamplesPerPixel") != 0 &&
            !strchr(*attributes, ':')) {
            fprintf(text, " %s=\"", attributes[0]);
            write_escaped(text, attributes[1]);
            fputc('"', text);
        }
    fputc('\n', text);
}

static double positive(const char **attributes, const char *name) {
    const char *text = attribute(attributes, name);
    return text ? wp_valid_step(strtod(text, NULL)) : 0;
}

static double wavelength(const char **attributes, const char *name, const char *unit_name) {
    const char *unit = attribute(attributes, unit_name);
    return wp_step_in_metres(&(wp_axis){.step = positive(attributes, name), .unit = unit ? unit : "nm"});
}

static void note_wavelengths(parser *p, const char **attributes) {
    wp_recorded_optics *optics = &p->reader->layout.optics;
    if (p->channel_count == WP_MAX_WAVELENGTHS)
        return;
    optics->emission[p->channel_count] = wavelength(attributes, "EmissionWavelength", "EmissionWavelengthUnit");
    optics->excitation[p->channel_count++] = wavelength(attributes, "ExcitationWavelength", "ExcitationWavelengthUnit");
}

/* Objectives are listed before the images, so this takes a pass of its own. A lone one needs no naming. */
static void note_objective(parser *p, const char **attributes) {
    const char *id = attribute(attributes, "ID");
    if (p->objective ? id && !strcmp(id, p->objective) : p->objective_count == 1)
        p->reader->layout.optics.na = positive(attributes, "LensNA");
}

static bool is(const char *element, const char *name) {
    const char *colon = strchr(element, ':');
    return !strcmp(colon ? colon + 1 : element, name);
}

static void on_start(void *context, const char *element, const char **attributes) {
    parser *p = context;
    if (!wp_scope_ok(p->reader->scope))
        return;
    if (is(element, "OME") && attribute(attributes, "UUID"))
        p->uuid = wp_format(p->reader->scope, "%s", attribute(attributes, "UUID"));
    if (is(element, "Pixels") && (p->images++ == p->wanted || p->wanted == SIZE_MAX))
        start_pixels(p, attributes);
    if (is(element, "Objective") && p->wanted == SIZE_MAX)
        p->objective_count++;
    if (is(element, "Objective") && p->wanted == ONLY_OBJECTIVES)
        note_objective(p, attributes);
    if (is(element, "ObjectiveSettings") && p->images == p->wanted && attribute(attributes, "ID")) {
        p->objective = wp_format(p->reader->scope, "%s", attribute(attributes, "ID"));
        p->reader->layout.optics.immersion = positive(attributes, "RefractiveIndex");
    }
    if (!p->pages || p->images - 1 != p->wanted)
        return;
    if (is(element, "Channel")) {
        keep_channel(p->channels->stream, attributes);
        note_wavelengths(p, attributes);
    }
    if (is(element, "TiffData"))
        start_run(p, attributes);
    if ((p->in_uuid = is(element, "UUID"))) {
        const char *file = attribute(attributes, "FileName"), *slash = strrchr(p->reader->name, '/');
        p->run.elsewhere = file && strcmp(file, slash ? slash + 1 : p->reader->name) != 0;
    }
}

static void on_text(void *context, const char *text, int length) {
    parser *p = context;
    size_t used = strlen(p->run_uuid);
    for (int i = 0; p->in_uuid && i < length && used + 1 < sizeof p->run_uuid; i++)
        if ((unsigned char)text[i] > ' ')
            p->run_uuid[used++] = text[i];
    p->run_uuid[used] = 0;
}

static void on_end(void *context, const char *element) {
    parser *p = context;
    p->in_uuid = false;
    if (p->run.open && is(element, "TiffData"))
        end_run(p);
}

static bool parse(parser *p, const char *description, size_t wanted) {
    XML_Parser xml = XML_ParserCreate(NULL);
    if (!xml)
        return wp_fail(p->reader->scope->error, "out of memory");
    p->images = 0;
    p->wanted = wanted;
    XML_SetUserData(xml, p);
    XML_SetElementHandler(xml, on_start, on_end);
    XML_SetCharacterDataHandler(xml, on_text);
    if (XML_Parse(xml, description, (int)strlen(description), XML_TRUE) != XML_STATUS_OK)
        wp_reject_damaged(p->reader, XML_ErrorString(XML_GetErrorCode(xml)));
    XML_ParserFree(xml);
    return wp_scope_ok(p->reader->scope);
}

static void drop_first(double wavelengths[WP_MAX_WAVELENGTHS]) {
    memmove(wavelengths, wavelengths + 1, (WP_MAX_WAVELENGTHS - 1) * sizeof *wavelengths);
    wavelengths[WP_MAX_WAVELENGTHS - 1] = 0;
}

/* The planes that are here must fill a box, which becomes the array. */
static bool gather_planes(parser *p) {
    size_t low[OUTER] = {SIZE_MAX, SIZE_MAX, SIZE_MAX}, high[OUTER] = {0}, found = 0;
    for (size_t plane = 0; plane < p->planes; plane++) {
        size_t page = p->any_run ? p->pages[plane] : 1 + plane, rest = plane;
        if (!page)
            continue;
        p->pages[found++] = page - 1;
        for (int i = OUTER - 1; i >= 0; rest /= p->outer.shape.n[i--]) {
            low[i] = wp_min_size(low[i], rest % p->outer.shape.n[i]);
            high[i] = wp_max_size(high[i], rest % p->outer.shape.n[i]);
        }
    }
    wp_tiff_stack *stack = p->stack;
    stack->pages = p->pages;
    stack->outer.shape.rank = 0;
    for (int i = 0; found && i < OUTER; i++) {
        wp_add_implied_axis(&stack->outer, high[i] - low[i] + 1, p->outer.axes[i]);
        for (size_t skipped = 0; p->letters[i] == 'C' && skipped < low[i] && *stack->extras->kept; skipped++) {
            stack->extras->kept = strchr(stack->extras->kept, '\n') + 1;
            drop_first(p->reader->layout.optics.emission);
            drop_first(p->reader->layout.optics.excitation);
        }
    }
    return found == wp_shape_size(&stack->outer.shape) ||
           wp_reject(p->reader, "only %zu of the image's %zu planes are in this file; export it as a single OME-TIFF",
                     found, p->planes);
}

bool wp_ome_read(wp_reader *reader, const char *description, wp_tiff_stack *stack) {
    parser p = {.reader = reader, .stack = stack, .channels = wp_buffer_open(reader->scope)};
    if (!p.channels || !parse(&p, description, SIZE_MAX))
        return false;
    if (!p.images)
        return true; /* the metadata is in a companion file */
    reader->layout.format = &wp_ome_format;
    const wp_entry *image = wp_reader_choose(reader);
    if (!image || !parse(&p, description, image - reader->entries) || !wp_buffer_flush(reader->scope, p.channels))
        return false;
    stack->extras->kept = p.channels->bytes;
    return (!p.objective_count || parse(&p, description, ONLY_OBJECTIVES)) && gather_planes(&p);
}

static void write_step(FILE *text, char letter, const wp_axis *axis) {
    const wp_unit *unit = wp_unit_named(axis->unit);
    char size[] = "PhysicalSize?";
    size[sizeof size - 2] = letter;
    const char *name = letter == 'T' ? "TimeIncrement" : size;
    if (axis->step && unit && unit->kind == wp_kind_of_letter(letter))
        fprintf(text, " %s=\"%.15g\" %sUnit=\"%s\"", name, axis->step, name, unit->symbol);
}

void wp_ome_write(FILE *text, const wp_layout *layout, const wp_tiff_pages *pages, const char *kept, bool planar) {
    fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?><OME xmlns=\"http://www.openmicroscopy.org/Schemas/OME/2016-06\" "
          "Creator=\"wellposed\"><Image ID=\"Image:0\"><Pixels ID=\"Pixels:0\" Type=\"float\" BigEndian=\"false\"",
          text);
    fprintf(text, " SizeX=\"%zu\" SizeY=\"%zu\"", pages->width, pages->height);
    write_step(text, 'X', &pages->x);
    write_step(text, 'Y', &pages->y);
    char order[OUTER + 1] = "";
    size_t channels = 1, used = 0;
    for (int i = pages->outer - 1; i >= -OUTER; i--) {
        /* The array's own axes, fastest first, then those that it lacks. */
        char letter = i >= 0 ? "?ZTC"[layout->axes[i].kind] : "ZCT"[-i - 1];
        if (strchr(order, letter))
            continue;
        order[used++] = letter;
        size_t length = i >= 0 ? layout->shape.n[i] : 1;
        channels = letter == 'C' ? length : channels;
        fprintf(text, " Size%c=\"%zu\"", letter, letter == 'C' ? length * pages->samples : length);
        if (i >= 0)
            write_step(text, letter, &layout->axes[i]);
    }
    fprintf(text, " DimensionOrder=\"XY%s\" Interleaved=\"%s\">", order,
            pages->samples > 1 && !planar ? "true" : "false");
    kept = kept ? kept : "";
    for (size_t c = 0; c < channels; c++) {
        int length = (int)strcspn(kept, "\n");
        fprintf(text, "<Channel ID=\"Channel:0:%zu\" SamplesPerPixel=\"%zu\"%.*s/>", c, pages->samples, length, kept);
        kept += length + (kept[length] != 0);
    }
    fprintf(text, "<TiffData IFD=\"0\" PlaneCount=\"%zu\"/></Pixels></Image></OME>", pages->count);
}
