/* A problem is an unknown x and a list of terms, each an operator and a law. The posterior is
 *
 *     p(x, parameters) ~ exp(-the terms' energies) / Z(parameters),
 *
 * within the bounds, with each learned parameter flat in its logarithm over its range. Methods know nothing else.
 * A problem is read-only while a method runs. Its numbers are divided by powers of two that bring the data to
 * about 1, so that no result depends on the user's units; `unit` fields lead back. */
#pragma once

#include <jansson.h>

#include "problem/assumptions.h"
#include "problem/model.h"

enum { WP_MAX_TERMS = WP_MAX_PRIORS + 2, WP_MAX_PARAMETERS = 64 };

typedef enum {
    WP_FIXED,
    WP_LEARNED, /* part of the posterior */
    WP_TO_FIT,  /* Z is not known as a function of it, so it is fitted before the method runs, */
    WP_FITTED,  /* and then held */
    WP_TIED,    /* `ratio` times the parameter `leader` */
    WP_MOVED    /* part of the posterior, and drawn by a hidden law's own move */
} wp_standing;

typedef struct {
    const char *name;
    size_t term;
    wp_standing standing;
    double value; /* where it is fixed, or starts */
    double least, most, unit;
    double exponent; /* Z has the factor value^exponent */
    size_t leader;
    double ratio;
} wp_parameter;

typedef enum {
    WP_ROLE_DATA,
    WP_ROLE_PRIOR,
    WP_ROLE_SATURATION /* keeps the prediction above the level where the data are saturated */
} wp_role;

typedef struct {
    wp_role role;
    const wp_law *law;
    wp_transform transform;
    const wp_operator *op;
    const wp_filters *filters; /* `op` again, if it is a filter bank; a prior without one is orthonormal */
    size_t first_key;          /* the law's keys are the parameters from here on */

    /* As in backend/pointwise.h. */
    size_t parts;
    bool grouped;
    const float *offset, *precision;
    double count;     /* of the phi that it sums */
    bool independent; /* its phi act on independent values, so Z is a power of the law's own integral */

    /* A' precision A is close to the circulant with the spectrum level * power, whose diagonal is
     * level * mean_power. Its true diagonal is `diagonal`, or if that is NULL about the same everywhere. */
    const float *power, *diagonal;
    double level, mean_power;
    const float *pull;        /* A' offset, where that and A' A make a quicker gradient; else NULL */
    const float *eigenvalues; /* of A' A, in a sum of Gaussian priors */
} wp_term;

typedef struct {
    wp_model model;
    size_t size, grid_size; /* of the whole unknown, and of its image */
    double data_unit, unit; /* of the data, and of the unknown */
    double data_size;       /* the largest datum, from 1 to 2 */
    double low, high;       /* bounds on the image */

    wp_term terms[WP_MAX_TERMS]; /* the data first, and then the priors */
    size_t term_count, prior_count;
    wp_parameter parameters[WP_MAX_PARAMETERS];
    size_t parameter_count;

    /* For a sum of Gaussian priors, Z = the product over `modes` of (sum of eigenvalues / scale^2)^(-1/2), each
     * mode counted `multiplicity` times (NULL: once). */
    size_t modes;
    const float *multiplicity;

    /* With a basis, the unknown is coefficients. `synthesis` turns them into the image of the model `image`. */
    wp_basis basis;
    const wp_operator *synthesis;
    wp_model image;

    /* If the model is nonlinear, these are the data's rows, and else NULL. The data's term is then the model
     * linearised at some point; problem/nonlinear.h moves it. */
    const float *measured;
    const char *doubt;          /* if the peak that was found is likely a false one: why, and what to try */
    const double *redundancies; /* by how much each stage's precision is lowered for correlated errors; or NULL */

    const float *start; /* a good first x, or NULL */
    json_t *choices;    /* what was chosen for the user, for the summary; may be NULL */
} wp_problem;

/* Refuses pairings that can't work, and posteriors that are improper. */
wp_problem *wp_problem_new(wp_scope *scope, const wp_stream *stream, const wp_model *model,
                           const wp_assumptions *assumptions);

/* Gives the problem other priors. */
bool wp_problem_set_priors(wp_scope *scope, const wp_stream *stream, wp_problem *problem, const wp_term_spec *priors,
                           size_t count);

/* The problem as its results are laid out: itself, or if its unknown is coefficients, a copy with the image's model,
 * size and unit. The copy's data terms act on the image, and its priors have no operators. */
const wp_problem *wp_problem_shown(wp_scope *scope, const wp_problem *problem);

/* Gives a term other fixed weights: one per row, and 0 where a row does not count. */
bool wp_term_set_precision(wp_scope *scope, const wp_stream *stream, const wp_problem *problem, wp_term *term,
                           const float *precision);

static inline bool wp_parameter_varies(const wp_parameter *parameter) {
    return parameter->standing == WP_LEARNED || parameter->standing == WP_TIED || parameter->standing == WP_MOVED;
}

static inline bool wp_problem_bounded(const wp_problem *problem) {
    return isfinite(problem->low) || isfinite(problem->high);
}

static inline bool wp_problem_nonlinear(const wp_problem *problem) {
    return problem->measured != NULL;
}

/* Adds `sign` times the model's origin to an image of `size` values in the problem's units: the grid, or its view. */
void wp_add_origin(const wp_stream *stream, const wp_problem *problem, double sign, size_t size, float *image);

/* The length of the term's `precision`. */
static inline size_t wp_term_weights(const wp_term *term) {
    return term->grouped ? term->op->rows / term->parts : term->op->rows;
}

/* Whether it is Gaussian given hidden weights and locations that can be drawn. */
bool wp_term_is_mixture(const wp_term *term);

/* The term's potential where its keys are fixed, or start. */
wp_potential wp_starting_potential(const wp_problem *problem, const wp_term *term);

size_t wp_count_parameters(const wp_problem *problem, wp_standing standing);

/* The user's guess as an unknown, or zeros if there is none. */
float *wp_guess_new(wp_scope *scope, const wp_stream *stream, const wp_problem *problem);

/* Whether every term has all of these traits. */
bool wp_problem_all(const wp_problem *problem, unsigned traits);
bool wp_problem_any(const wp_problem *problem, unsigned traits);

/* Gaussian throughout, unbounded, and diagonal in the Fourier basis. */
bool wp_problem_circulant(const wp_problem *problem);
