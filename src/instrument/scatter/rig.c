#include "instrument/scatter/rig.h"

#include <errno.h>

enum { GEOMETRY_FORMAT = 1 };

static const double SPEED_OF_LIGHT = 299792458;

void wp_ring(wp_antenna *antennas, size_t count, double radius, double degrees) {
    for (size_t i = 0; i < count; i++) {
        const double angle = (degrees + 360 * (double)i / (double)count) * M_PI / 180, length = radius ? radius : 1;
        antennas[i] = (wp_antenna){length * cos(angle), length * sin(angle), radius == 0};
    }
}

typedef struct {
    wp_error *error;
    const char *file, *list;
    wp_antenna *antennas;
    size_t count;
} reading;

static bool is_count(double count) {
    return count >= 1 && count == floor(count);
}

static bool read_item(reading *r, json_t *item, size_t place) {
    const bool sources = strcmp(r->list, "sources") == 0;
    double x, y, count = 1, radius = 0, degrees = 0;
    const bool point = json_unpack(item, "[FF!]", &x, &y) == 0;
    const bool ring = json_unpack(item, "{sFsFs?F!}", "ring", &count, "radius", &radius, "first", &degrees) == 0;
    const bool waves = sources && json_unpack(item, "{sFs?F!}", "plane_waves", &count, "first", &degrees) == 0;
    if (!(point || (ring && radius > 0) || waves) || !is_count(count))
        return wp_refuse(r->error,
                         "%s: item %zu of \"%s\" is not understood; give [x, y] in metres, or {\"ring\": COUNT, "
                         "\"radius\": METRES, \"first\": DEGREES}%s",
                         r->file, place + 1, r->list,
                         sources ? ", or {\"plane_waves\": COUNT, \"first\": DEGREES}" : "");
    if ((double)r->count + count > WP_MOST_ANTENNAS)
        return wp_refuse(r->error, "%s has more than %d %s; keep to that many", r->file, WP_MOST_ANTENNAS, r->list);
    if (point)
        r->antennas[r->count] = (wp_antenna){x, y, false};
    else
        wp_ring(r->antennas + r->count, (size_t)count, radius, degrees);
    r->count += (size_t)count;
    return true;
}

/* A list of items, or one item alone. */
static size_t read_list(reading r, json_t *list) {
    if (!json_is_array(list) || !json_array_size(list) || json_is_number(json_array_get(list, 0)))
        return read_item(&r, list, 0) ? r.count : 0;
    for (size_t i = 0; i < json_array_size(list); i++)
        if (!read_item(&r, json_array_get(list, i), i))
            return 0;
    return r.count;
}

static json_t *load(wp_scope *scope, const char *text) {
    FILE *file = *text == '{' ? fmemopen((char *)text, strlen(text), "r") : fopen(text, "r");
    if (!file) {
        wp_refuse(scope->error, "--layout %s: %s; give fresnel2001, fresnel2005 or a geometry file", text,
                  strerror(errno));
        return NULL;
    }
    json_error_t fault;
    /* Passes over a byte-order mark, if there is one. */
    (void)!fscanf(file, "\xef\xbb\xbf");
    json_t *root = json_loadf(file, JSON_REJECT_DUPLICATES, &fault);
    fclose(file);
    if (!root)
        wp_refuse(scope->error, "the geometry is not JSON (line %d: %s); mend it", fault.line, fault.text);
    return root ? wp_json_own(scope, root) : NULL;
}

static bool parse_geometry(wp_scope *scope, wp_rig *rig) {
    json_t *root = load(scope, rig->name), *sources, *receivers;
    json_error_t fault;
    double version = GEOMETRY_FORMAT, speed = NAN;
    rig->name = *rig->name == '{' ? "the geometry" : rig->name;
    if (!root)
        return false;
    if (json_unpack(root, "{s?F}", "format_version", &version) == 0 && version != GEOMETRY_FORMAT)
        return wp_refuse(scope->error, "%s has format version %g, and this is for %d; use a later wellposed", rig->name,
                         version, GEOMETRY_FORMAT);
    if (json_unpack_ex(root, &fault, JSON_STRICT, "{s?Fsosos?Fs?F}", "format_version", &version, "sources", &sources,
                       "receivers", &receivers, "speed", &speed, "background", &rig->background) != 0)
        return wp_refuse(scope->error,
                         "%s is no geometry (%s); give \"sources\" and \"receivers\", and perhaps the numbers "
                         "\"speed\" and \"background\"",
                         rig->name, fault.text);
    if (speed <= 0 || !(rig->background >= 1e-6 && rig->background <= 1e6))
        return wp_refuse(scope->error, "%s: \"speed\" or \"background\" is out of range; give a positive number",
                         rig->name);
    rig->speed = isnan(speed) ? SPEED_OF_LIGHT / sqrt(rig->background) : speed;
    rig->source_count = read_list((reading){scope->error, rig->name, "sources", rig->sources, 0}, sources);
    rig->receiver_count = read_list((reading){scope->error, rig->name, "receivers", rig->receivers, 0}, receivers);
    return wp_scope_ok(scope);
}

/* Jansson reports a lack of memory as any other fault. */
static bool read_geometry(wp_scope *scope, wp_rig *rig) {
    errno = 0;
    if (parse_geometry(scope, rig))
        return true;
    if (errno != ENOMEM)
        return false;
    *scope->error = (wp_error){0};
    return wp_fail(scope->error, "out of memory");
}

static void set_fresnel(wp_rig *rig, size_t sources, double source_radius, size_t receivers, double receiver_radius) {
    wp_ring(rig->sources, rig->source_count = sources, source_radius, 0);
    wp_ring(rig->receivers, rig->receiver_count = receivers, receiver_radius, 0);
    rig->frequency_unit = 1e9;
    rig->conjugated = true;
}

bool wp_rig_read(const wp_setup *setup, wp_rig *rig) {
    wp_scope *scope = setup->scope;
    *rig = (wp_rig){wp_setting_text(setup->settings, "layout"),
                    .sources = WP_NEW(scope, wp_antenna, WP_MOST_ANTENNAS),
                    .receivers = WP_NEW(scope, wp_antenna, WP_MOST_ANTENNAS),
                    .speed = SPEED_OF_LIGHT,
                    .background = 1,
                    .frequency_unit = 1};
    if (!rig->name)
        return wp_refuse(scope->error, "scatter needs the antennas' places; give --layout fresnel2001, fresnel2005 or "
                                       "a geometry file");
    if (!rig->sources || !rig->receivers)
        return false;
    if (strcmp(rig->name, "fresnel2001") == 0)
        set_fresnel(rig, 36, 0.72, 72, 0.76);
    else if (strcmp(rig->name, "fresnel2005") == 0)
        set_fresnel(rig, 8, 1.67, 360, 1.67);
    else if (!read_geometry(scope, rig))
        return false;
    if (wp_setting_given(setup->settings, "time-convention"))
        rig->conjugated = wp_setting_is(setup->settings, "time-convention", "plus");
    return true;
}
