/* An instrument turns data and settings into models. It knows nothing of priors or methods. */
#pragma once

#include "io/table.h"
#include "problem/method.h"

/* A set of an array's axes: bit a stands for axis a. */
typedef unsigned wp_axes;

/* The data are solved plane by plane. A plane spans `data_axes`, and its result spans `result_axes`; the other axes
 * of the two arrays correspond in order. */
typedef struct wp_setup {
    wp_scope *scope; /* lasts as long as the run */
    const wp_settings *settings;
    const wp_stream *stream;
    json_t *notes;    /* what was noticed or assumed, for the user */
    json_t *geometry; /* for the summary */
    wp_layout data;
    wp_source *source; /* of the data, or NULL; `plan` may put a rearranged view in its place, and in `data` */
    bool has_priors;   /* the method does; the others are quick looks, which skip a slow calibration */

    /* Set by the instrument's `plan`. */
    wp_axes data_axes, result_axes;
    wp_layout result;
    const char *method; /* the one to use if none is named; NULL for the usual one */
    double model_bytes; /* what a plane's model holds besides the usual arrays */
    void *state;
    /* If not NULL, looks over a plane's estimate of the unknown, which is on the host in the user's units. */
    bool (*review)(struct wp_setup *setup, const float *estimate);
    /* Set by `observe` if the instrument's raw data are a table: makes the one that holds these data. */
    bool (*tabulate)(wp_scope *scope, const struct wp_setup *setup, const float *data, wp_table *table);
} wp_setup;

enum { WP_INSTRUMENT_TABLES = 4 };

typedef struct {
    wp_command command;
    const wp_option *options[WP_INSTRUMENT_TABLES];
    const char *telltale; /* the option by which `simulate` knows that this instrument is meant */

    bool (*plan)(wp_setup *setup);
    /* The model of the plane at `place` in the data. model->data is already set, unless this is a simulation. */
    bool (*model)(wp_scope *scope, wp_setup *setup, const wp_region *place, wp_model *model);
    /* For `simulate`: setup->data comes in as the scene's layout, and goes out as that of its data. NULL: the same. */
    bool (*observe)(wp_setup *setup);
} wp_instrument;

/* For an instrument that reads and corrects its own raw data. */
typedef struct {
    const wp_option *options;            /* the instrument's table that `simulate` has no use for, */
    const wp_option *simulation_options; /* and what it has instead */
    bool (*open)(wp_setup *setup);       /* sets setup->data, before `plan` */
    /* Fills a plane, and sets `variance` to its variances or NULL. */
    bool (*read)(wp_scope *scope, wp_setup *setup, const wp_region *place, float *data, float **variance);
} wp_raw_input;

/* NULL if the instrument takes its data as they are. */
const wp_raw_input *wp_raw_input_of(const wp_instrument *instrument);
extern const wp_raw_input wp_ct_input, wp_scatter_input;

extern const wp_instrument wp_deconv, wp_sim, wp_ct, wp_scatter, wp_linear;

/* Turns a method's solution into the instrument's result: adds the model's origin, and notes what is doubtful. */
bool wp_conclude(wp_scope *scope, wp_setup *setup, const wp_problem *problem, const wp_request *request,
                 wp_solution *solution);

void wp_note(wp_setup *setup, const char *format, ...) WP_PRINTF(2);

/* Opens the array, file or files that an option names. `tables` may be NULL. */
wp_source *wp_open_setting(wp_scope *scope, const wp_settings *settings, const char *name,
                           const wp_table_options *tables);

/* The lengths of some of a shape's axes. */
wp_shape wp_shape_of_axes(const wp_shape *shape, wp_axes axes);

static inline wp_axes wp_all_axes(const wp_shape *shape) {
    return (1U << shape->rank) - 1;
}

/* All of a shape's axes but one; a negative one leaves out none. */
static inline wp_axes wp_axes_but(const wp_shape *shape, int axis) {
    return wp_all_axes(shape) & ~(axis < 0 ? 0 : 1U << axis);
}

static inline bool wp_has_axis(wp_axes axes, int axis) {
    return axes >> axis & 1;
}

/* Of a set that is not empty. */
static inline int wp_first_axis(wp_axes axes) {
    return __builtin_ctz(axes);
}

/* The region of the index-th plane that spans `axes`. */
wp_region wp_plane_region(const wp_shape *shape, wp_axes axes, size_t index);

/* Sets the model's grid and its transform, with the view and the data covering all of the grid and the rows. */
bool wp_model_set_grid(wp_scope *scope, const wp_stream *stream, wp_model *model, const wp_shape *grid);
