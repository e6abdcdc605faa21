#include "instrument/ct/scan.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/sort.h"

/* NXtomo's image_key. */
enum { KEY_VIEW, KEY_FLAT, KEY_DARK };

/* A cell whose open beam is below this share of the typical one is dead. */
static const double DEAD = 0.02;

bool wp_setting_range(wp_setup *setup, const char *name, size_t limit, size_t range[2]) {
    const char *text = wp_setting_text(setup->settings, name);
    if (!text)
        return true;
    char *rest;
    range[0] = strtoul(text, &rest, 10);
    range[1] = *rest == ':' ? strtoul(rest + 1, &rest, 10) : range[0] + 1;
    return (*text && !*rest && range[0] < range[1] && range[1] <= limit) ||
           wp_refuse(setup->scope->error, "--%s can't be '%s'; give INDEX or FIRST:END, within 0:%zu", name, text,
                     limit);
}

typedef struct {
    wp_scope *scope;
    const char *file;
    const wp_entry *entries;
    size_t count;
} container;

static const char *path_ending(const container *c, const char *ending) {
    for (size_t i = 0; i < c->count; i++) {
        const char *path = c->entries[i].path;
        if (strlen(path) >= strlen(ending) && strcmp(path + strlen(path) - strlen(ending), ending) == 0)
            return path;
    }
    return NULL;
}

/* The array named `name` in the group of `sibling`. NULL, without an error, if `sibling` is. */
static wp_source *open_beside(const container *c, const char *sibling, const char *name) {
    const char *full =
        sibling ? wp_format(c->scope, "%s:%.*s%s", c->file, (int)(strrchr(sibling, '/') - sibling), sibling, name)
                : NULL;
    return full ? wp_source_open(c->scope, &full, 1) : NULL;
}

static wp_source *open_ending(const container *c, const char *ending) {
    return open_beside(c, path_ending(c, ending), strrchr(ending, '/'));
}

static wp_frames all_frames(wp_source *source) {
    return (wp_frames){source, NULL, source ? wp_source_layout(source)->shape.n[0] : 0};
}

static const float *per_frame(const container *c, wp_source *list, size_t frames, const char *what) {
    if (list && wp_shape_size(&wp_source_layout(list)->shape) != frames)
        wp_refuse(c->scope->error, "%s has %zu frames, and %s values of %s; export it again", c->file, frames,
                  wp_shape_text(&wp_source_layout(list)->shape).text, what);
    return list && wp_scope_ok(c->scope) ? wp_source_read_all(c->scope, list) : NULL;
}

static bool open_nxtomo(const container *c, const char *key_path, wp_scan *scan) {
    const wp_frames all = all_frames(open_beside(c, key_path, "/data"));
    const float *keys =
        all.source ? per_frame(c, open_beside(c, key_path, "/image_key"), all.count, "image_key") : NULL;
    wp_frames *const kinds[] = {[KEY_VIEW] = &scan->views, [KEY_FLAT] = &scan->flats, [KEY_DARK] = &scan->darks};
    for (int key = KEY_VIEW; keys && key <= KEY_DARK; key++) {
        size_t *frames = WP_NEW(c->scope, size_t, all.count), count = 0;
        for (size_t i = 0; frames && i < all.count; i++)
            if (keys[i] == (float)key)
                frames[count++] = i;
        *kinds[key] = (wp_frames){count ? all.source : NULL, frames, count};
    }
    if (!keys || !scan->views.count)
        return wp_refuse(c->scope->error, "%s has no frame with image_key 0, so no projections; check the scan",
                         c->file);
    scan->stored_angles = open_ending(c, "/rotation_angle");
    return wp_scope_ok(c->scope);
}

/* Leaves the scan empty unless the data are one file in Data Exchange or NXtomo layout. */
static bool open_container(wp_setup *setup, wp_scan *scan) {
    container c = {setup->scope, .file = wp_setting_text(setup->settings, "data")};
    if (!c.file || wp_setting_count(setup->settings, "data") > 1 || access(c.file, F_OK) != 0)
        return true;
    if (!wp_file_entries(c.scope, c.file, &c.entries, &c.count))
        return false;
    const char *keys = path_ending(&c, "/detector/image_key");
    if (keys || (keys = path_ending(&c, "/image_key")))
        return open_nxtomo(&c, keys, scan);
    scan->views = all_frames(open_ending(&c, "exchange/data"));
    scan->flats = all_frames(open_ending(&c, "exchange/data_white"));
    scan->darks = all_frames(open_ending(&c, "exchange/data_dark"));
    scan->stored_angles = open_ending(&c, "exchange/theta");
    return wp_scope_ok(c.scope);
}

static wp_source *open_images(wp_setup *setup, const char *option) {
    return wp_open_setting(setup->scope, setup->settings, option, &(wp_table_options){.no_axis = true});
}

/* One frame, or a stack of them. */
static bool open_reference(wp_setup *setup, const wp_scan *scan, const char *option, wp_frames *frames) {
    if (wp_setting_given(setup->settings, option))
        *frames = all_frames(open_images(setup, option));
    if (!frames->source)
        return wp_scope_ok(setup->scope);
    const wp_shape *shape = &wp_source_layout(frames->source)->shape, *whole = &setup->data.shape;
    const wp_shape frame = wp_shape_of_axes(whole, wp_axes_but(whole, 0));
    const wp_shape rest = wp_shape_of_axes(shape, wp_axes_but(shape, shape->rank > 1 + scan->stacked ? 0 : -1));
    frames->count = shape->rank == whole->rank ? frames->count : 1;
    return wp_shape_equal(&rest, &frame) ||
           wp_refuse(setup->scope->error, "the %s have the shape %s, and a view %s; give frames of a view's shape",
                     option, wp_shape_text(shape).text, wp_shape_text(&frame).text);
}

bool wp_scan_open(wp_setup *setup, wp_scan *scan) {
    wp_error *error = setup->scope->error;
    if (!wp_setting_given(setup->settings, "data"))
        return wp_refuse(error, "ct needs a file to work on; see wellposed ct --help");
    if (!open_container(setup, scan) ||
        (!scan->views.source && !(scan->views = all_frames(open_images(setup, "data"))).source))
        return false;
    setup->data = *wp_source_layout(scan->views.source);
    wp_shape *shape = &setup->data.shape;
    if (shape->rank < 2 || shape->rank > 3 || shape->n[shape->rank - 1] < 2)
        return wp_refuse(error, "data of shape %s are no sinogram; give (angle, detector) or (angle, row, detector)",
                         wp_shape_text(shape).text);
    shape->n[0] = scan->views.count;
    scan->stacked = shape->rank == 3;
    scan->rows = scan->stacked ? shape->n[1] : 1;
    scan->cells = shape->n[shape->rank - 1];
    if (!open_reference(setup, scan, "flats", &scan->flats) || !open_reference(setup, scan, "darks", &scan->darks) ||
        !wp_setting_range(setup, "air-cells", scan->cells, scan->air))
        return false;
    if (wp_setting_is(setup->settings, "input", "integrals"))
        return true;
    scan->counts = scan->flats.source || scan->air[1];
    return scan->counts || !(scan->darks.source || wp_setting_is(setup->settings, "input", "counts")) ||
           wp_refuse(error, "counts need the open beam; give --flats, or --air-cells FIRST:END");
}

/* Each run of neighbouring frames is one read. */
static bool read_frames(const wp_scan *scan, const wp_frames *frames, size_t row, float *values) {
    wp_region region = {.shape = wp_source_layout(frames->source)->shape};
    const int rank = region.shape.rank;
    if (scan->stacked) {
        region.start[rank - 2] = row;
        region.shape.n[rank - 2] = 1;
    }
    if (!frames->frames)
        return wp_source_read(frames->source, &region, values);
    for (size_t first = 0, end = 1; first < frames->count; first = end++) {
        while (end < frames->count && frames->frames[end] == frames->frames[end - 1] + 1)
            end++;
        region.start[0] = frames->frames[first];
        region.shape.n[0] = end - first;
        if (!wp_source_read(frames->source, &region, values + first * scan->cells))
            return false;
    }
    return true;
}

/* The mean of the middle half, which a stray hit does not move. NaN if none is finite. */
static float midmean(const float *values, size_t count, size_t stride, float *scratch) {
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (isfinite(values[i * stride]))
            scratch[kept++] = values[i * stride];
    if (!kept)
        return NAN;
    wp_sort(scratch, kept);
    const size_t cut = (kept + 1) / 4;
    double sum = 0;
    for (size_t i = cut; i < kept - cut; i++)
        sum += scratch[i];
    return (float)(sum / (double)(kept - 2 * cut));
}

/* Zeros if there are no frames. */
static float *typical_frame(wp_scope *scope, const wp_scan *scan, const wp_frames *frames, size_t row) {
    float *typical = WP_NEW(scope, float, scan->cells);
    if (!frames->source)
        return typical;
    float *values = WP_NEW(scope, float, frames->count * scan->cells), *scratch = WP_NEW(scope, float, frames->count);
    if (!typical || !values || !scratch || !read_frames(scan, frames, row, values))
        return NULL;
    for (size_t j = 0; j < scan->cells; j++)
        typical[j] = midmean(values + j, frames->count, scan->cells, scratch);
    return typical;
}

/* Darks, flats, dead cells, the source's drift, and only then the logarithm. */
static bool normalise(wp_scope *scope, wp_setup *setup, const wp_scan *scan, size_t row, float *y, float *variance) {
    const size_t cells = scan->cells;
    const float *dark = typical_frame(scope, scan, &scan->darks, row);
    float *open = typical_frame(scope, scan, &scan->flats, row), *scratch = WP_NEW(scope, float, cells);
    if (!dark || !open || !scratch)
        return false;
    for (size_t j = 0; j < cells; j++)
        open[j] = scan->flats.source ? open[j] - dark[j] : 1;
    const float typical = midmean(open, cells, 1, scratch);
    if (!(typical > 0))
        return wp_refuse(scope->error, "the flats are no brighter than the darks; check which is which");
    size_t lost = 0;
    for (size_t view = 0; view < scan->views.count; view++, y += cells) {
        for (size_t j = 0; j < cells; j++)
            y[j] = open[j] > DEAD * typical && y[j] > dark[j] && y[j] < INFINITY ? (y[j] - dark[j]) / open[j] : NAN;
        const float drift = scan->air[1] ? midmean(y + scan->air[0], scan->air[1] - scan->air[0], 1, scratch) : 1;
        for (size_t j = 0; j < cells; j++) {
            if (variance)
                variance[view * cells + j] = 1 / (y[j] * open[j]);
            y[j] = -logf(y[j] / drift);
            lost += isnan(y[j]);
        }
    }
    if (lost)
        wp_note(setup, "rays with no counts above the dark level, or in a dead cell, were left out");
    return true;
}

bool wp_scan_read(wp_setup *setup, const wp_scan *scan, size_t row, float *integrals, float *variance) {
    wp_scope local = wp_scope_open(setup->scope->error);
    const bool done = read_frames(scan, &scan->views, row, integrals) &&
                      (!scan->counts || normalise(&local, setup, scan, row, integrals, variance));
    wp_scope_close(&local);
    return done;
}
