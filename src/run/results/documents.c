#include "run/results/documents.h"

#include "report/fit.h"
#include "report/sim.h"
#include "run/results/chains.h"

struct wp_documents {
    wp_job *job;
    wp_report *report; /* NULL if none is written */
    const char *chains_path;
    json_t *first_misfit;
    size_t planes;
};

bool wp_documents_report(const wp_job *job) {
    return job->outputs.folder && !wp_setting_given(&job->settings, "no-report");
}

static bool pack_shown(wp_scope *scope, const wp_problem *problem, const wp_residuals *residuals, wp_parcel *parcel) {
    const wp_model *model = &problem->model;
    const size_t n = model->two_parts ? wp_shape_size(&model->seen.shape) : 0;
    float *fitted = n ? WP_NEW(scope, float, n) : NULL;
    for (size_t i = 0; fitted && i < n; i++)
        fitted[i] = (float)(residuals->prediction[i] * problem->data_unit);
    return wp_parcel_add(parcel, (wp_array){"data", WP_SHOWN, model->seen.shape,
                                            .values = model->shown ? model->shown : model->data}) &&
           wp_parcel_add(parcel, (wp_array){"residual", WP_SHOWN, model->seen.shape, .values = residuals->scores}) &&
           (!n || wp_parcel_add(parcel, (wp_array){"fitted", WP_SHOWN, model->seen.shape, .values = fitted}));
}

bool wp_documents_pack(wp_scope *scope, wp_job *job, const wp_problem *problem, const wp_solution *solution, bool shown,
                       wp_parcel *parcel) {
    /* The fit costs a pass through the model: nothing beside a chain, but much beside a filter. */
    if (!wp_documents_report(job) && solution->traces.length == 0)
        return true;
    json_t *description = wp_parcel_description(parcel);
    wp_residuals residuals;
    if (!wp_residuals_find(scope, &job->stream, problem, solution, &residuals))
        return false;
    json_object_set_new(description, "fit", wp_judge_fit(problem, solution, &residuals));
    if (job->runner.instrument == &wp_sim)
        json_object_set_new(description, "resolution",
                            wp_sim_resolution(scope, &job->setup, problem, solution, &residuals));
    return wp_scope_ok(scope) &&
           (!shown || !wp_documents_report(job) || pack_shown(scope, problem, &residuals, parcel));
}

wp_documents *wp_documents_open(wp_job *job, const wp_setup *setup, size_t planes) {
    wp_documents *documents = WP_NEW(&job->run_scope, wp_documents, 1);
    if (documents)
        *documents =
            (wp_documents){job, wp_documents_report(job) ? wp_report_new(setup, planes) : NULL, .planes = planes};
    return documents;
}

bool wp_documents_show(const wp_documents *documents, size_t plane) {
    return documents->report && wp_report_wants(documents->report, plane);
}

static bool is_field(const wp_array *array) {
    return array->role == WP_ON_RESULT || array->role == WP_ON_DATA || array->role == WP_SHOWN;
}

/* The data and the residual come first. */
static bool show(wp_report *report, size_t plane, const wp_parcel *parcel, json_t *description, size_t more_fields) {
    const wp_array *end = parcel->arrays + parcel->count;
    size_t fields = more_fields;
    for (const wp_array *array = parcel->arrays; array < end; array++)
        fields += is_field(array);
    wp_report_begin_plane(report, plane, description, fields);
    for (int pass = 0; pass < 2; pass++)
        for (const wp_array *array = parcel->arrays; array < end; array++)
            if (is_field(array) && (array->role != WP_SHOWN) == pass &&
                !wp_report_add_field(report, array->name, array->role != WP_ON_RESULT, array->values))
                return false;
    for (const wp_array *array = parcel->arrays; array < end; array++)
        if (array->role == WP_TRACE && array->shape.rank == 2 &&
            !wp_report_add_trace(report, array->name, &array->shape, array->values))
            return false;
    return true;
}

static void note_fit(wp_documents *documents, size_t plane, json_t *fit) {
    if (!fit)
        return;
    wp_job *job = documents->job;
    wp_json_count(fit, "plane", plane);
    const json_t *findings = json_object_get(fit, "findings");
    if (documents->first_misfit || !json_array_size(findings))
        return;
    documents->first_misfit = fit;
    for (size_t i = 0; i < json_array_size(findings); i++) {
        const char *text = json_string_value(json_object_get(json_array_get(findings, i), "text"));
        if (documents->planes > 1)
            wp_note(&job->setup, "the fit is poor in plane %zu. %s", plane, text);
        else
            wp_note(&job->setup, "the fit is poor. %s", text);
    }
}

bool wp_documents_add_plane(wp_documents *documents, wp_scope *scope, size_t plane, const wp_parcel *parcel,
                            json_t *description) {
    wp_job *job = documents->job;
    const wp_array *data = wp_parcel_find(parcel, WP_SHOWN, "data");
    const wp_array *estimate = wp_parcel_find(parcel, WP_ON_RESULT, "estimate");
    const bool sim = job->runner.instrument == &wp_sim;
    note_fit(documents, plane, json_object_get(description, "fit"));
    return wp_chains_add_plane(scope, &job->outputs, &documents->chains_path, plane, parcel) &&
           (!data || !estimate || !wp_documents_show(documents, plane) ||
            (show(documents->report, plane, parcel, description, sim ? 3 : 0) &&
             (!sim || wp_report_add_sim(scope, documents->report, &job->setup, data->values, estimate->values))));
}

static bool print_calibration(FILE *file, const void *calibration) {
    return json_dumpf(calibration, file, JSON_INDENT(2)) == 0;
}

static bool print_report(FILE *file, const void *content) {
    const wp_documents *documents = content;
    return wp_report_print(documents->report, documents->job->summary, file);
}

bool wp_documents_finish(wp_documents *documents) {
    wp_job *job = documents->job;
    const json_t *calibration = job->outputs.folder ? json_object_get(job->setup.geometry, "calibration") : NULL;
    if (documents->first_misfit)
        json_object_set(job->summary, "fit", documents->first_misfit);
    return (!calibration || wp_outputs_print(&job->outputs, "calibration.json", print_calibration, calibration)) &&
           (!documents->report || wp_outputs_print(&job->outputs, "report.html", print_report, documents));
}
