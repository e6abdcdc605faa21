#include "run/blank.h"

json_t *wp_pass_over(wp_job *job, wp_blanks *blanks, size_t plane) {
    const wp_error refusal = job->error;
    job->error = (wp_error){0};
    if (blanks->first_refusal.status == WP_OK) {
        blanks->first_refusal = refusal;
        wp_note(&job->setup,
                "plane %zu is blank, so its results are NaN, as are those of any later one that the summary marks as "
                "skipped",
                plane);
    }
    return json_pack("{so}", "skipped", wp_json_string(refusal.message));
}

void wp_remember_fields(wp_job *job, wp_blanks *blanks, const wp_solution *solution) {
    for (size_t i = blanks->field_count; i < solution->field_count; i++)
        blanks->fields[blanks->field_count++] = (wp_field){wp_format(&job->run_scope, "%s", solution->fields[i].name),
                                                           .on_rows = solution->fields[i].on_rows};
}

static bool fill(wp_job *job, const wp_field *field, size_t plane) {
    const wp_setup *setup = &job->setup;
    const wp_shape shape = field->on_rows ? wp_shape_of_axes(&setup->data.shape, setup->data_axes)
                                          : wp_shape_of_axes(&setup->result.shape, setup->result_axes);
    wp_scope local = wp_scope_open(&job->error);
    float *values = WP_NEW(&local, float, wp_shape_size(&shape));
    for (size_t i = 0, n = wp_shape_size(&shape); values && i < n; i++)
        values[i] = NAN;
    const bool written = values && wp_write_plane(job, field, plane, values);
    wp_scope_close(&local);
    return written;
}

bool wp_fill_blanks(wp_job *job, const wp_blanks *blanks, const json_t *descriptions) {
    if (blanks->field_count == 0 && blanks->first_refusal.status != WP_OK)
        return wp_refuse(&job->error, "in every plane, %s", blanks->first_refusal.message);
    for (size_t plane = 0; plane < json_array_size(descriptions); plane++)
        for (size_t i = 0; i < blanks->field_count && json_object_get(json_array_get(descriptions, plane), "skipped");
             i++)
            if (!fill(job, &blanks->fields[i], plane))
                return false;
    return true;
}

bool wp_write_plane(wp_job *job, const wp_field *field, size_t plane, const float *values) {
    const wp_setup *setup = &job->setup;
    const wp_layout *layout = field->on_rows ? &setup->data : &setup->result;
    const wp_region place =
        wp_plane_region(&layout->shape, field->on_rows ? setup->data_axes : setup->result_axes, plane);
    return wp_outputs_write(&job->outputs, field->name, NULL, layout, &place, values);
}
