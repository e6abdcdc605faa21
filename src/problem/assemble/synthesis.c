/* Problems whose unknown is the coefficients z of an image x = W z. */
#include "law/hidden.h"
#include "operator/basis/basis.h"
#include "operator/compose.h"
#include "operator/matrix.h"
#include "problem/assemble/assemble.h"

const wp_operator *wp_basis_new(wp_scope *scope, const wp_stream *stream, const wp_model *model, wp_basis basis) {
    return basis == WP_BASIS_WAVELET ? wp_wavelet_new(scope, &model->grid) : wp_dct_new(scope, stream, model->fft);
}

/* Exact zeros and signs can only be kept on the unknown itself. */
wp_basis wp_unknown_basis(const wp_term_spec *spec) {
    const wp_law *law = spec->law;
    const bool constrains = law->traits & WP_LAW_POSITIVE || (law->hidden && law->hidden->sparse);
    return spec->transform.basis == WP_BASIS_DICTIONARY || constrains ? spec->transform.basis : WP_BASIS_NONE;
}

/* Carries the view's edge values on to the rest of the grid. */
static const wp_operator *extension(wp_scope *scope, const wp_stream *stream, const wp_model *model) {
    const size_t n = wp_shape_size(&model->grid);
    wp_scope local = wp_scope_open(scope->error);
    uint32_t *rows = WP_NEW(&local, uint32_t, n), *columns = WP_NEW(&local, uint32_t, n);
    float *ones = WP_NEW(&local, float, n);
    for (size_t i = 0; rows && columns && ones && i < n; i++) {
        for (size_t axis = (size_t)model->grid.rank, rest = i, stride = 1; axis-- > 0; rest /= model->grid.n[axis]) {
            const size_t start = model->view.start[axis], length = model->view.shape.n[axis];
            columns[i] +=
                (uint32_t)(stride * wp_min_size(wp_max_size(rest % model->grid.n[axis], start) - start, length - 1));
            stride *= length;
        }
        rows[i] = (uint32_t)i;
        ones[i] = 1;
    }
    const wp_entries entries = {n, wp_shape_size(&model->view.shape), NULL, n, rows, columns, ones};
    const wp_operator *op = wp_scope_ok(&local) ? wp_matrix_new(scope, stream, &entries, NULL) : NULL;
    wp_scope_close(&local);
    return op;
}

static const wp_operator *dictionary_on_grid(wp_scope *scope, const wp_stream *stream, const wp_model *model,
                                             const wp_operator *atoms) {
    const size_t size = wp_shape_size(&model->view.shape);
    if (!atoms)
        wp_refuse(scope->error, "the transform dictionary needs its atoms; give --dictionary FILE");
    else if (atoms->rows != size)
        wp_refuse(scope->error,
                  "a %zux%zu dictionary does not fit a result of shape %s; give it %zu rows, and one column per atom",
                  atoms->rows, atoms->columns, wp_shape_text(&model->view.shape).text, size);
    else
        return size == wp_shape_size(&model->grid) ? atoms
                                                   : wp_product_new(scope, extension(scope, stream, model), atoms);
    return NULL;
}

static bool check_coefficients(wp_error *error, const wp_model *model, const wp_assumptions *a,
                               const wp_term_spec *spec) {
    const char *law = spec->law->name, *transform = spec->transform.name;
    const char *const instead = "laplace:wavelet or laplace:dct";
    for (const wp_term_spec *other = a->priors; other < a->priors + a->prior_count; other++)
        if (other->transform.basis != spec->transform.basis)
            return wp_refuse(
                error, "%s:%s solves for the coefficients, so it can't join a prior on %s; give it alone, or use %s",
                law, transform, other->transform.name, instead);
    if (isfinite(a->low) || isfinite(a->high) || model->guess)
        return wp_refuse(error, "%s:%s solves for the coefficients, so it can't take %s; leave that out, or use %s",
                         law, transform, model->guess ? "--guess" : "bounds on the result", instead);
    if (a->noise.law->traits & WP_LAW_COUNTS)
        return wp_refuse(error, "%s:%s can't keep the mean counts positive; use --noise camera, or %s", law, transform,
                         instead);
    return true;
}

bool wp_problem_synthesise(wp_scope *scope, const wp_stream *stream, wp_problem *problem,
                           const wp_assumptions *assumptions) {
    const wp_term_spec *spec = assumptions->priors;
    while (!wp_unknown_basis(spec) && spec + 1 < assumptions->priors + assumptions->prior_count)
        spec++;
    wp_model *model = &problem->model;
    problem->basis = wp_unknown_basis(spec);
    if (problem->basis == WP_BASIS_NONE)
        return true;
    if (!check_coefficients(scope->error, model, assumptions, spec))
        return false;
    const bool dictionary = problem->basis == WP_BASIS_DICTIONARY;
    problem->image = *model;
    problem->synthesis = dictionary ? dictionary_on_grid(scope, stream, model, assumptions->dictionary)
                                    : wp_transposed_new(scope, wp_basis_new(scope, stream, model, problem->basis));
    model->op = wp_product_new(scope, model->op, problem->synthesis);
    if (!model->op)
        return false;
    if (dictionary) {
        model->grid = (wp_shape){1, {problem->synthesis->columns}};
        model->fft = stream->backend->fft->plan(scope, &model->grid, stream->threads);
        model->gain *= assumptions->dictionary_gain;
    }
    model->view = (wp_region){.shape = model->grid};
    model->edge = WP_EDGE_NONE;
    return model->fft != NULL;
}

const wp_problem *wp_problem_shown(wp_scope *scope, const wp_problem *problem) {
    if (!problem->synthesis)
        return problem;
    wp_problem *shown = wp_duplicate(scope, problem, sizeof *problem);
    if (shown) {
        shown->model = problem->image;
        shown->size = shown->grid_size = problem->synthesis->rows;
        shown->unit = problem->data_unit / problem->image.gain;
        shown->low = -INFINITY;
        shown->high = INFINITY;
        shown->synthesis = NULL;
        for (wp_term *term = shown->terms; term < shown->terms + shown->term_count; term++)
            term->op = term->role == WP_ROLE_PRIOR ? NULL : problem->image.op;
    }
    return shown;
}
