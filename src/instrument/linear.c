/* Any linear model: a matrix, or the user's callbacks. */
#include "instrument/space.h"
#include "io/matrix.h"
#include "operator/callbacks.h"
#include "operator/matrix.h"
#include "operator/user_model.h"

static const wp_option options[] = {
    {"matrix", WP_OPTION_ARRAY, "FILE", .help = "The model, one row per datum: any 2-D array, or Matrix Market."},
    {"shape", WP_OPTION_TEXT, "NY,NX", .help = "The unknown's shape, for the priors' filters; 1-D if left out."},
    {0},
};

typedef struct {
    const wp_operator *op;
    double gain;
    wp_shape grid;
} linear;

static const wp_operator *read_matrix(wp_setup *setup, double *gain) {
    const wp_setting *given = wp_setting_at(setup->settings, "matrix", 0);
    wp_scope local = wp_scope_open(setup->scope->error);
    wp_matrix_file file = {0};
    if (!given)
        wp_refuse(local.error, "linear needs the model; give --matrix FILE");
    else if (given->text)
        wp_matrix_read(&local, given->text, &file);
    else if (given->shape.rank == 2)
        file = (wp_matrix_file){given->shape.n[0], given->shape.n[1], .dense = given->values};
    else
        wp_refuse(local.error, "a matrix of shape %s is not 2-D; give one row per datum",
                  wp_shape_text(&given->shape).text);
    const wp_entries entries = {file.rows, file.columns, file.dense, file.entries, file.row, file.column, file.value};
    const wp_operator *op = wp_scope_ok(&local) ? wp_matrix_new(setup->scope, setup->stream, &entries, gain) : NULL;
    wp_scope_close(&local);
    return op;
}

static linear *read_model(wp_setup *setup) {
    const wp_user_operator *user = setup->settings->user_operator;
    if (setup->state)
        return setup->state;
    linear *l = WP_NEW(setup->scope, linear, 1);
    if (!l || !wp_setting_shape(setup->scope->error, setup->settings, "shape", &l->grid))
        return NULL;
    const wp_user_model *nonlinear = user ? wp_user_model_of(user) : NULL;
    l->op = nonlinear ? wp_user_model_new(setup->scope, setup->stream, nonlinear, &l->gain)
            : user    ? wp_callbacks_new(setup->scope, setup->stream, user, &l->gain)
                      : read_matrix(setup, &l->gain);
    if (!l->op)
        return NULL;
    if (l->grid.rank == 0)
        l->grid = (wp_shape){1, {l->op->columns}};
    if (wp_shape_size(&l->grid) != l->op->columns)
        wp_refuse(setup->scope->error,
                  "--shape %s does not fit a matrix of %zu columns; give lengths with that product",
                  wp_shape_text(&l->grid).text, l->op->columns);
    return setup->state = wp_scope_ok(setup->scope) ? l : NULL;
}

/* The last axes that together hold `size` values, leaving channels out if possible; 0 if there are none. */
static wp_axes axes_of_size(const wp_layout *layout, size_t size) {
    const wp_axes all = wp_all_axes(&layout->shape), plain = wp_axes_but(&layout->shape, wp_channel_axis(layout));
    const wp_axes candidates[] = {plain, wp_last_axes(plain, 3), wp_last_axes(plain, 2), wp_last_axes(plain, 1), all};
    for (size_t i = 0; i < WP_COUNT(candidates); i++) {
        const wp_shape part = wp_shape_of_axes(&layout->shape, candidates[i]);
        if (part.rank > 0 && wp_shape_size(&part) == size)
            return candidates[i];
    }
    return 0;
}

/* `from` with `axes` replaced by `shape`. Returns the new axes, or 0 if they don't fit. */
static wp_axes replace_axes(wp_error *error, const wp_layout *from, wp_axes axes, const wp_shape *shape,
                            wp_layout *to) {
    const int first = wp_first_axis(axes);
    if (from->shape.rank - wp_axis_count(axes) + shape->rank > WP_MAX_RANK)
        return wp_refuse(error, "the result would have more than %d axes; solve fewer planes at once", WP_MAX_RANK);
    wp_layout result = {.format = from->format};
    for (int axis = 0; axis < from->shape.rank; axis++) {
        for (int own = 0; axis == first && own < shape->rank; own++)
            result.shape.n[result.shape.rank++] = shape->n[own];
        if (wp_has_axis(axes, axis))
            continue;
        result.axes[result.shape.rank] = from->axes[axis];
        result.shape.n[result.shape.rank++] = from->shape.n[axis];
    }
    *to = result;
    return wp_all_axes(shape) << first;
}

static bool plan(wp_setup *setup) {
    const linear *l = read_model(setup);
    if (!l)
        return false;
    setup->data_axes = axes_of_size(&setup->data, l->op->rows);
    if (!setup->data_axes)
        return wp_refuse(setup->scope->error,
                         "a %zux%zu matrix does not fit data of shape %s; give it one row per datum", l->op->rows,
                         l->op->columns, wp_shape_text(&setup->data.shape).text);
    setup->result_axes = replace_axes(setup->scope->error, &setup->data, setup->data_axes, &l->grid, &setup->result);
    return setup->result_axes != 0;
}

static bool model_plane(wp_scope *scope, wp_setup *setup, const wp_region *place, wp_model *model) {
    (void)place;
    const linear *l = setup->state;
    if (!wp_model_set_grid(scope, setup->stream, model, &l->grid))
        return false;
    model->edge = WP_EDGE_NONE;
    model->op = l->op;
    model->gain = l->gain;
    model->row_shape = model->seen.shape = wp_shape_of_axes(&setup->data.shape, setup->data_axes);
    return true;
}

static bool observe(wp_setup *setup) {
    const linear *l = read_model(setup);
    if (!l)
        return false;
    const wp_axes axes = axes_of_size(&setup->data, l->op->columns);
    if (!axes)
        return wp_refuse(setup->scope->error,
                         "a %zux%zu matrix does not fit a scene of shape %s; give it one column per value", l->op->rows,
                         l->op->columns, wp_shape_text(&setup->data.shape).text);
    return replace_axes(setup->scope->error, &setup->data, axes, &(wp_shape){1, {l->op->rows}}, &setup->data) != 0;
}

const wp_instrument wp_linear = {{"linear", "Solve any linear model, given as a dense or sparse matrix.",
                                  "wellposed linear data.npy --matrix model.mtx -o result\n"
                                  "wellposed linear data.npy --matrix model.npy --shape 64,64 --prior tv -o result\n"},
                                 {options},
                                 "matrix",
                                 plan,
                                 model_plane,
                                 observe};
