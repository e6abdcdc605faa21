#include "run/results/coefficients.h"

#include "io/matrix.h"
#include "operator/matrix.h"
#include "run/results/summary.h"

bool wp_dictionary_read(wp_setup *setup, wp_assumptions *assumptions) {
    const wp_setting *given = wp_setting_at(setup->settings, "dictionary", 0);
    if (!given)
        return true;
    if (!given->text && given->shape.rank != 2)
        return wp_refuse(setup->scope->error, "a dictionary of shape %s is not 2-D; give one column per atom",
                         wp_shape_text(&given->shape).text);
    wp_scope local = wp_scope_open(setup->scope->error);
    wp_matrix_file m = {given->shape.n[0], given->shape.n[1], .dense = given->values};
    if (!given->text || wp_matrix_read(&local, given->text, &m))
        assumptions->dictionary = wp_matrix_new(
            setup->scope, setup->stream, &(wp_entries){m.rows, m.columns, m.dense, m.entries, m.row, m.column, m.value},
            &assumptions->dictionary_gain);
    wp_scope_close(&local);
    return assumptions->dictionary != NULL;
}

static bool is_error_bar(const wp_field *field) {
    return strcmp(field->name, "std") == 0 || strcmp(field->name, "lower") == 0 || strcmp(field->name, "upper") == 0;
}

/* Maps of edges and labels lie on the rows of the first prior that is not Gaussian. */
static bool on_coefficients(const wp_problem *problem, const wp_field *field) {
    if (field->on_rows || is_error_bar(field) || strcmp(field->name, "estimate") == 0)
        return false;
    for (size_t j = 1; j <= problem->prior_count && !problem->synthesis; j++)
        if (!(problem->terms[j].law->traits & WP_LAW_GAUSSIAN))
            return !problem->terms[j].filters;
    return problem->synthesis != NULL;
}

static bool pack_field(wp_scope *scope, const wp_stream *stream, const wp_problem *problem, const wp_field *field,
                       wp_parcel *parcel) {
    wp_problem uncut = *problem;
    uncut.model.view = (wp_region){.shape = problem->model.grid};
    return wp_parcel_add(parcel, (wp_array){field->name, WP_ON_COEFFICIENTS, problem->model.grid,
                                            .values = wp_field_values(scope, stream, &uncut, field, NULL)});
}

static bool synthesise_estimate(wp_scope *scope, const wp_stream *stream, const wp_problem *problem,
                                wp_solution *solution) {
    const wp_operator *synthesis = problem->synthesis;
    wp_field *estimate = (wp_field *)wp_solution_field(solution, "estimate");
    if (wp_solution_field(solution, "std"))
        return wp_fail(scope->error, "the error bars are those of the coefficients, and not of the result");
    float *image = wp_array_new(scope, stream, wp_operator_work(synthesis));
    if (!image)
        return false;
    synthesis->forward(synthesis, stream, estimate->values, image, image + wp_padded(synthesis->rows));
    wp_solution_add(solution, (wp_field){"coefficients", estimate->values, false, estimate->unit});
    estimate->values = image;
    estimate->unit *= problem->model.gain / problem->image.gain;
    return true;
}

bool wp_coefficients_pack(wp_scope *scope, const wp_stream *stream, const wp_problem *problem, wp_solution *solution,
                          wp_parcel *parcel) {
    /* A record of draws has made the images already. */
    if (problem->synthesis && !wp_solution_field(solution, "coefficients") &&
        !synthesise_estimate(scope, stream, problem, solution))
        return false;
    size_t kept = 0;
    for (const wp_field *field = solution->fields; field < solution->fields + solution->field_count; field++)
        if (!on_coefficients(problem, field))
            solution->fields[kept++] = *field;
        else if (!pack_field(scope, stream, problem, field, parcel))
            return false;
    solution->field_count = kept;
    return true;
}
