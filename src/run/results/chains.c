#include "run/results/chains.h"

#include "io/netcdf.h"

enum { CHAIN, DRAW, PIXEL, REGION };

/* `shape` is that of the pixels' trace. */
static bool set_dimensions(wp_scope *scope, const wp_shape *shape, const wp_parcel *parcel, wp_netcdf_group *group) {
    const json_t *regions = json_object_get(wp_parcel_description(parcel), "regions");
    const size_t counted = wp_max_size(shape->n[0], shape->n[1]), region_count = json_array_size(regions);
    int64_t *counting = WP_NEW(scope, int64_t, counted + shape->n[2] + region_count);
    if (!counting)
        return false;
    int64_t *pixels = counting + counted, *labels = pixels + shape->n[2];
    for (size_t i = 0; i < counted; i++)
        counting[i] = (int64_t)i;
    for (size_t i = 0; i < shape->n[2]; i++)
        pixels[i] = json_integer_value(json_array_get(json_object_get(parcel->header, "pixels"), i));
    for (size_t i = 0; i < region_count; i++)
        labels[i] = json_integer_value(json_object_get(json_array_get(regions, i), "label"));
    group->dimensions[CHAIN] = (wp_netcdf_dimension){"chain", shape->n[0], counting};
    group->dimensions[DRAW] = (wp_netcdf_dimension){"draw", shape->n[1], counting};
    group->dimensions[PIXEL] = (wp_netcdf_dimension){"pixel", shape->n[2], pixels};
    group->dimensions[REGION] = (wp_netcdf_dimension){"region", region_count, labels};
    return true;
}

bool wp_chains_add_plane(wp_scope *scope, wp_outputs *outputs, const char **path, size_t plane,
                         const wp_parcel *parcel) {
    const wp_array *pixels = wp_parcel_find(parcel, WP_TRACE, "pixels");
    if (!outputs->folder || !pixels)
        return true;
    const bool first = !*path;
    wp_netcdf_variable variables[WP_MAX_ARRAYS];
    wp_netcdf_group group = {first ? "posterior" : wp_format(scope, "posterior_plane%zu", plane),
                             .attributes = {{"inference_library", "wellposed"},
                                            {"inference_library_version", wp_version()},
                                            {"format_version", "1"},
                                            {"plane", wp_format(scope, "%zu", plane)}},
                             .variables = variables};
    for (const wp_array *trace = parcel->arrays; trace < parcel->arrays + parcel->count; trace++) {
        const unsigned own = trace->shape.rank == 2 ? 0 : 1U << (trace == pixels ? PIXEL : REGION);
        if (trace->role == WP_TRACE)
            variables[group.variable_count++] =
                (wp_netcdf_variable){trace->name, 1U << CHAIN | 1U << DRAW | own, trace->values};
    }
    if (first)
        *path = wp_outputs_document(outputs, "chains.nc");
    return set_dimensions(scope, &pixels->shape, parcel, &group) && wp_scope_ok(scope) &&
           wp_netcdf_write(scope->error, *path, "chains.nc", first, &group);
}
