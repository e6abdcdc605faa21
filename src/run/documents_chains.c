#include "run/documents_chains.h"

#include "io/netcdf.h"

/* ArviZ opens every group of a file, which is slow for many. */
enum { MOST_GROUPS = 16 };

enum { CHAIN, DRAW, PIXEL, REGION };

bool wp_trace_at(wp_outputs *kept, size_t index, wp_trace *trace) {
    const char *name = wp_outputs_name(kept, index);
    if (name) {
        trace->name = name + strlen("trace/");
        trace->values = wp_outputs_array(kept, name, &trace->shape);
    }
    return name != NULL;
}

static bool set_dimensions(wp_scope *scope, const wp_traces *traces, const json_t *regions, wp_netcdf_group *group) {
    const size_t counted = wp_max_size(traces->chains, traces->length), region_count = json_array_size(regions);
    int64_t *counting = WP_NEW(scope, int64_t, counted + traces->pixels + region_count);
    if (!counting)
        return false;
    int64_t *pixels = counting + counted, *labels = pixels + traces->pixels;
    for (size_t i = 0; i < counted; i++)
        counting[i] = (int64_t)i;
    for (size_t i = 0; i < traces->pixels; i++)
        pixels[i] = (int64_t)traces->pixel_index[i];
    for (size_t i = 0; i < region_count; i++)
        labels[i] = json_integer_value(json_object_get(json_array_get(regions, i), "label"));
    group->dimensions[CHAIN] = (wp_netcdf_dimension){"chain", traces->chains, counting};
    group->dimensions[DRAW] = (wp_netcdf_dimension){"draw", traces->length, counting};
    group->dimensions[PIXEL] = (wp_netcdf_dimension){"pixel", traces->pixels, pixels};
    group->dimensions[REGION] = (wp_netcdf_dimension){"region", region_count, labels};
    return true;
}

bool wp_chains_add_plane(wp_outputs *outputs, const char **path, size_t plane, wp_outputs *kept,
                         const wp_traces *traces, const json_t *description) {
    if (!outputs->folder || traces->length == 0 || plane >= MOST_GROUPS)
        return true;
    wp_scope *scope = kept->scope;
    const bool first = !*path;
    wp_netcdf_variable variables[WP_MAX_PARAMETERS + 2];
    wp_netcdf_group group = {first ? "posterior" : wp_format(scope, "posterior_plane%zu", plane),
                             .attributes = {{"inference_library", "wellposed"},
                                            {"inference_library_version", wp_version()},
                                            {"format_version", "1"},
                                            {"plane", wp_format(scope, "%zu", plane)}},
                             .variables = variables};
    for (wp_trace trace; wp_trace_at(kept, group.variable_count, &trace);) {
        const unsigned own = trace.shape.rank == 2 ? 0 : 1U << (strcmp(trace.name, "pixels") == 0 ? PIXEL : REGION);
        variables[group.variable_count++] =
            (wp_netcdf_variable){trace.name, 1U << CHAIN | 1U << DRAW | own, trace.values};
    }
    if (first)
        *path = wp_outputs_document(outputs, "chains.nc");
    return set_dimensions(scope, traces, json_object_get(description, "regions"), &group) && wp_scope_ok(scope) &&
           wp_netcdf_write(scope->error, *path, "chains.nc", first, &group);
}
