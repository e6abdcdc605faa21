#include "report/report.h"

#include "io/table.h"
#include "report/digest.h"

enum {
    MOST_VALUES = 6 << 20, /* in all the fields together: 16 MiB of text */
    USUAL_FIELDS = 8,
    MOST_PLANES = 64,
    LEAST_PLANES = 4,
    LEAST_SLICES = 8,
    MOST_REGIONS = 200,
    MOST_SPECTRUM = 1 << 16,
    MOST_TRACED = 4096, /* draws of one value, in all its chains */
    MOST_LISTED = 20    /* planes with a fault, or files of one option */
};

extern const unsigned char wp_report_template[];

typedef struct samples {
    const char *text;
    struct samples *next;
} samples;

struct wp_report {
    const wp_setup *setup;
    size_t plane_count, shown_count;
    json_t *planes, *plane; /* those shown, and the last of them */
    size_t allowance;       /* for each of its fields */
    samples *first, **end;
    size_t sample_count;
};

static wp_shape plane_shape(const wp_setup *setup, bool on_rows) {
    return on_rows ? wp_shape_of_axes(&setup->data.shape, setup->data_axes)
                   : wp_shape_of_axes(&setup->result.shape, setup->result_axes);
}

/* The fewest values that show a field well enough. */
static size_t least_values(const wp_setup *setup, bool on_rows) {
    const wp_shape shape = plane_shape(setup, on_rows);
    const size_t slice = wp_slice_size(&shape);
    return wp_min_size(slice, WP_LEAST_SLICE) * wp_min_size(wp_shape_size(&shape) / slice, LEAST_SLICES);
}

wp_report *wp_report_new(const wp_setup *setup, size_t planes) {
    wp_report *report = WP_NEW(setup->scope, wp_report, 1);
    if (!report)
        return NULL;
    const size_t room = MOST_VALUES / USUAL_FIELDS / wp_max_size(least_values(setup, true), least_values(setup, false));
    const size_t shown = wp_min_size(wp_min_size(planes, MOST_PLANES), wp_max_size(room, LEAST_PLANES));
    *report = (wp_report){setup, planes, shown, wp_json_own(setup->scope, json_array()), .end = &report->first};
    return report->planes ? report : NULL;
}

bool wp_report_wants(const wp_report *report, size_t plane) {
    /* Later than its turn, if the plane whose turn it was is blank. */
    return json_array_size(report->planes) < report->shown_count &&
           plane >= wp_spread(json_array_size(report->planes), report->shown_count, report->plane_count);
}

void wp_report_begin_plane(wp_report *report, size_t plane, json_t *description, size_t fields) {
    const json_t *all_regions = json_object_get(description, "regions");
    json_t *brief = json_copy(description), *regions = json_array();
    for (size_t i = 0; i < wp_min_size(json_array_size(all_regions), MOST_REGIONS); i++)
        json_array_append(regions, json_array_get(all_regions, i));
    json_object_set_new(brief, "regions", regions);
    wp_json_count(brief, "region_count", json_array_size(all_regions));
    report->plane =
        json_pack("{sIsos[]s[]s[]}", "index", (json_int_t)plane, "summary", brief, "fields", "traces", "spectra");
    json_array_append_new(report->planes, report->plane);
    report->allowance = MOST_VALUES / report->shown_count / wp_max_size(fields, USUAL_FIELDS);
}

/* Returns the array's description, which is by then in the plane's `list`. */
static json_t *add_array(wp_report *report, const char *list, const char *name, const wp_shape *shape,
                         const float *values, size_t allowance) {
    wp_scope *scope = report->setup->scope;
    const wp_pooling pooling = strcmp(name, "residual") == 0 ? WP_POOL_NOISE : WP_POOL_MEAN;
    samples *entry = WP_NEW(scope, samples, 1);
    wp_digest digest;
    if (!entry || !wp_digest_array(scope, shape, values, pooling, allowance, &digest))
        return NULL;
    entry->text = digest.text;
    *report->end = entry;
    report->end = &entry->next;
    json_object_set_new(digest.description, "name", wp_json_string(name));
    wp_json_count(digest.description, "samples", report->sample_count++);
    if (json_array_append_new(json_object_get(report->plane, list), digest.description) == 0)
        return digest.description;
    wp_fail(scope->error, "out of memory");
    return NULL;
}

bool wp_report_add_field(wp_report *report, const char *name, bool on_rows, const float *values) {
    const wp_shape shape = plane_shape(report->setup, on_rows);
    json_t *field = add_array(report, "fields", name, &shape, values, report->allowance);
    json_object_set_new(field, "grid", json_string(on_rows ? "data" : "result"));
    return field != NULL;
}

bool wp_report_add_spectrum(wp_report *report, const char *name, const wp_shape *shape, const float *values) {
    return add_array(report, "spectra", name, shape, values, wp_min_size(report->allowance, MOST_SPECTRUM)) != NULL;
}

/* Long chains are thinned, since a mean of draws would narrow their histogram. */
bool wp_report_add_trace(wp_report *report, const char *name, const wp_shape *shape, const float *values) {
    const size_t chains = shape->n[0], draws = shape->n[1], kept = wp_min_size(draws, MOST_TRACED / chains);
    float thinned[MOST_TRACED];
    for (size_t i = 0; i < chains * kept; i++)
        thinned[i] = values[i / kept * draws + wp_spread(i % kept, kept, draws)];
    return add_array(report, "traces", name, &(wp_shape){2, {chains, kept}}, thinned, MOST_TRACED) != NULL;
}

static json_t *text_or_empty(const char *text) {
    return wp_json_string(text ? text : "");
}

static json_t *describe_grid(const wp_layout *layout, wp_axes spanned) {
    static const char *const kinds[] = {
        [WP_AXIS_UNKNOWN] = "", [WP_AXIS_SPACE] = "space", [WP_AXIS_TIME] = "time", [WP_AXIS_CHANNEL] = "channel"};
    json_t *axes = json_array();
    for (int a = 0; a < layout->shape.rank; a++) {
        const wp_axis *axis = &layout->axes[a];
        json_t *entry = json_pack("{sssosb}", "kind", kinds[axis->kind], "unit", text_or_empty(axis->unit), "spanned",
                                  spanned >> a & 1);
        wp_json_count(entry, "length", layout->shape.n[a]);
        wp_json_number(entry, "step", axis->step);
        wp_json_number(entry, "origin", axis->origin);
        json_array_append_new(axes, entry);
    }
    return json_pack("{soso}", "unit", text_or_empty(layout->value_unit), "axes", axes);
}

static json_t *column_names(const wp_setup *setup) {
    const bool named = wp_setting_count(setup->settings, "data") == 1 && !wp_setting_given(setup->settings, "no-axis");
    const wp_table *table = named ? wp_table_behind(&setup->data) : NULL;
    json_t *names = json_array();
    for (size_t i = 0; table && table->columns <= MOST_PLANES + 1 && i < table->columns; i++)
        json_array_append_new(names, wp_json_string(table->names[i]));
    return names;
}

/* Each option that was given, with its first values and their number. */
static json_t *describe_options(const wp_settings *settings) {
    json_t *options = json_object();
    for (const wp_setting *setting = settings->first; setting; setting = setting->next) {
        const char *name = setting->option->name;
        if (!json_object_get(options, name))
            json_object_set_new(options, name,
                                json_pack("{s[]sI}", "values", "count", (json_int_t)wp_setting_count(settings, name)));
        json_t *values = json_object_get(json_object_get(options, name), "values");
        if (setting->option->kind != WP_OPTION_FLAG && json_array_size(values) < MOST_LISTED)
            json_array_append_new(values, wp_json_string(setting->text ? setting->text : "(an array)"));
    }
    return options;
}

/* The verdict covers every plane, shown or not. */
static json_t *tally_fits(json_t *summary) {
    json_t *planes = json_object_get(summary, "planes"), *listed = json_array();
    size_t count = 0, good = 0;
    for (size_t i = 0; i < wp_max_size(json_array_size(planes), 1); i++) {
        const json_t *fit = json_object_get(planes ? json_array_get(planes, i) : summary, "fit");
        const char *verdict = json_string_value(json_object_get(fit, "verdict"));
        json_t *findings = json_object_get(fit, "findings");
        good += verdict && strcmp(verdict, "good") == 0;
        if (json_array_size(findings) && count++ < MOST_LISTED)
            json_array_append_new(listed, json_pack("{sIsO}", "index", (json_int_t)i, "findings", findings));
    }
    return json_pack("{sIsIso}", "poor", (json_int_t)count, "good", (json_int_t)good, "planes", listed);
}

/* With no '<' in it, no text can end the element that holds the JSON. */
static int print_escaped(const char *text, size_t size, void *stream) {
    for (size_t i = 0; i < size; i++)
        if (text[i] == '<')
            fputs("\\u003c", stream);
        else
            putc_unlocked(text[i], stream);
    return 0;
}

bool wp_report_print(const wp_report *report, json_t *summary, FILE *stream) {
    const wp_setup *setup = report->setup;
    json_t *brief = json_copy(summary);
    json_object_del(brief, "planes");
    json_object_del(brief, "regions");
    json_t *run = json_pack("{sos{soso}sosososOsI}", "summary", brief, "grids", "data",
                            describe_grid(&setup->data, setup->data_axes), "result",
                            describe_grid(&setup->result, setup->result_axes), "columns", column_names(setup),
                            "options", describe_options(setup->settings), "fits", tally_fits(summary), "planes",
                            report->planes, "plane_count", (json_int_t)report->plane_count);
    fprintf(stream, "%s<script id=\"run\" type=\"application/json\">", (const char *)wp_report_template);
    const bool dumped = json_dump_callback(run, print_escaped, stream, JSON_COMPACT | JSON_REAL_PRECISION(15)) == 0;
    json_decref(run);
    fputs("</script>\n", stream);
    for (const samples *entry = report->first; entry; entry = entry->next)
        fprintf(stream, "<script class=\"samples\" type=\"text/plain\">%s</script>\n", entry->text);
    fputs("</body>\n</html>\n", stream);
    return dumped && !ferror(stream);
}
