/* What a method is asked, and what it answers. */
#pragma once

#include "base/json.h"
#include "problem/problem.h"
#include "problem/state.h"

enum { WP_MAX_FIELDS = 48 };

typedef struct {
    const wp_settings *settings;
    const wp_stream *stream;
    wp_random random;           /* lanes from here to 255 further on are the method's */
    const wp_operator *regions; /* one row per region, summing its unknowns; or NULL */

    /* If not NULL, gets each draw of the whole unknown, as a back-end array. Each chain calls it from its own thread.
     */
    void (*keep_draw)(void *context, const wp_stream *stream, size_t chain, size_t draw, const float *x);
    void *context;

    bool wraps_up;       /* a method that is stopped may still succeed, with its results so far */
    wp_keeper *keeper;   /* NULL if nothing is saved */
    const wp_team *team; /* NULL if this process works alone */
} wp_request;

/* What is known of one number, in the problem's units. Whatever a method has not got is NAN. */
typedef struct {
    double mean, std, lower, upper, rhat, ess;
} wp_estimate;

static inline wp_estimate wp_point_estimate(double value) {
    return (wp_estimate){value, NAN, NAN, NAN, NAN, NAN};
}

/* An array of results. The names "estimate", "std", "lower" and "upper" have their usual meaning. */
typedef struct {
    const char *name;
    const float *values; /* the back end's */
    bool on_rows;        /* one value per datum; else per unknown */
    double unit;
} wp_field;

/* Series of (chain, draw, quantity): every parameter, then `pixels` unknowns, then the regions. On the host. */
typedef struct {
    size_t chains, length, capacity; /* a chain has room for `capacity` draws */
    size_t quantities, pixels;
    const size_t *pixel_index; /* into the view */
    float *values;
    size_t draws; /* of each chain, before thinning */
} wp_traces;

typedef struct {
    wp_field fields[WP_MAX_FIELDS];
    size_t field_count;
    wp_estimate parameters[WP_MAX_PARAMETERS]; /* they start as the problem's own values */
    wp_estimate *regions;                      /* NULL if the method has no draws to sum */
    wp_traces traces;

    bool converged;
    const char *advice;        /* if not: why, and what to try */
    const char *approximation; /* if the method is approximate: in what way */
    json_t *details;           /* more keys for the summary */
} wp_solution;

typedef struct {
    const char *name, *summary;
    const wp_option *options; /* or NULL */
    bool needs_priors;        /* whether `auto` and other fitted values have to be settled first */
    /* NULL if it can solve the problem, else why not. A NULL callback accepts all. */
    const char *(*obstacle)(const wp_problem *problem);
    bool (*solve)(wp_scope *scope, const wp_problem *problem, const wp_request *request, wp_solution *solution);
} wp_method;

bool wp_solution_init(wp_scope *scope, wp_solution *solution, const wp_problem *problem);
void wp_solution_add(wp_solution *solution, wp_field field);
const wp_field *wp_solution_field(const wp_solution *solution, const char *name);
