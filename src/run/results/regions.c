#include "run/results/regions.h"

#include "operator/matrix.h"
#include "run/results/summary.h"

enum { MAX_REGIONS = 20000, MAX_LABEL = 1 << 24 };

/* Turns each label's size into its place in the list, counted from 1. */
static bool list_labels(wp_scope *scope, uint32_t *by_label, size_t greatest, wp_regions *regions) {
    for (size_t label = 1; label <= greatest; label++)
        regions->count += by_label[label] > 0;
    if (regions->count > MAX_REGIONS)
        return wp_refuse(scope->error, "--regions has %zu labels; give at most %d", regions->count, MAX_REGIONS);
    regions->labels = WP_NEW(scope, size_t, regions->count);
    regions->sizes = WP_NEW(scope, size_t, regions->count);
    for (size_t label = 1, found = 0; regions->labels && regions->sizes && label <= greatest; label++)
        if (by_label[label] > 0) {
            regions->labels[found] = label;
            regions->sizes[found] = by_label[label];
            by_label[label] = (uint32_t)++found;
        }
    return wp_scope_ok(scope);
}

static bool build(wp_scope *scope, wp_scope *local, const wp_stream *stream, const wp_problem *problem,
                  const float *labels, wp_regions *regions) {
    const size_t n = problem->grid_size;
    float *on_grid = WP_NEW(local, float, n), *ones = WP_NEW(local, float, n);
    uint32_t *by_label = WP_NEW(local, uint32_t, MAX_LABEL + 1);
    uint32_t *rows = WP_NEW(local, uint32_t, n), *columns = WP_NEW(local, uint32_t, n);
    if (!on_grid || !ones || !by_label || !rows || !columns)
        return false;
    wp_embed(&problem->model.grid, &problem->model.view, labels, false, on_grid);
    size_t greatest = 0, members = 0;
    for (size_t i = 0; i < n; i++) {
        if (on_grid[i] == 0 || isnan(on_grid[i]))
            continue;
        if (on_grid[i] < 0 || on_grid[i] > MAX_LABEL || on_grid[i] != floorf(on_grid[i]))
            return wp_refuse(scope->error, "--regions holds %g; give whole labels from 1 to 2^24, and 0 elsewhere",
                             on_grid[i]);
        rows[members] = (uint32_t)on_grid[i];
        by_label[rows[members]]++;
        greatest = wp_max_size(greatest, rows[members]);
        ones[members] = 1;
        columns[members++] = (uint32_t)i;
    }
    if (members == 0 || !list_labels(scope, by_label, greatest, regions))
        return wp_scope_ok(scope);
    for (size_t i = 0; i < members; i++)
        rows[i] = by_label[rows[i]] - 1;
    regions->sums = wp_matrix_new(
        scope, stream, &(wp_entries){regions->count, problem->size, NULL, members, rows, columns, ones}, NULL);
    return regions->sums != NULL;
}

bool wp_regions_init(wp_scope *scope, const wp_stream *stream, const wp_problem *problem, const float *labels,
                     wp_regions *regions) {
    *regions = (wp_regions){0};
    wp_scope local = wp_scope_open(scope->error);
    const bool built = !labels || build(scope, &local, stream, problem, labels, regions);
    wp_scope_close(&local);
    return built;
}

bool wp_regions_describe(wp_scope *scope, const wp_stream *stream, const wp_problem *problem, const wp_regions *regions,
                         const wp_solution *solution, json_t *plane) {
    if (!regions->sums)
        return true;
    const wp_field *estimate = wp_solution_field(solution, "estimate");
    float *sums = wp_array_new(scope, stream, regions->count);
    if (sums)
        regions->sums->forward(regions->sums, stream, estimate->values, sums, NULL);
    const float *totals = wp_download(scope, stream, sums, regions->count);
    json_t *list = json_array();
    for (size_t i = 0; totals && i < regions->count; i++) {
        wp_estimate total = solution->regions ? solution->regions[i] : wp_point_estimate(0);
        total.mean = totals[i] * estimate->unit / problem->unit;
        json_array_append_new(list, json_pack("{sIsIso}", "label", (json_int_t)regions->labels[i], "pixels",
                                              (json_int_t)regions->sizes[i], "total",
                                              wp_describe_estimate(&total, problem->unit)));
    }
    json_object_set_new(plane, "regions", list);
    return totals != NULL;
}

static void print_region(FILE *table, size_t plane, const json_t *region) {
    static const char *const keys[] = {"mean", "std", "lower", "upper", "ess"};
    fprintf(table, "%zu,%.0f,%.0f", plane, json_number_value(json_object_get(region, "label")),
            json_number_value(json_object_get(region, "pixels")));
    for (size_t i = 0; i < WP_COUNT(keys); i++) {
        const json_t *value = json_object_get(json_object_get(region, "total"), keys[i]);
        fputc(',', table);
        if (json_is_number(value))
            fprintf(table, "%.8g", json_number_value(value));
    }
    fputc('\n', table);
}

static bool print_table(FILE *table, const void *planes) {
    fputs("plane,label,pixels,total,std,lower,upper,ess\n", table);
    for (size_t plane = 0; plane < json_array_size(planes); plane++) {
        const json_t *list = json_object_get(json_array_get(planes, plane), "regions");
        for (size_t i = 0; i < json_array_size(list); i++)
            print_region(table, plane, json_array_get(list, i));
    }
    return true;
}

bool wp_regions_write_table(wp_outputs *outputs, const json_t *planes) {
    return wp_outputs_print(outputs, "regions.csv", print_table, planes);
}
