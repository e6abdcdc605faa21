/* What is kept of the draws, in memory that does not grow with their number: every unknown's moments and a small
 * histogram, and traces of the parameters, a fixed sample of pixels and the regions, thinned when they fill up. */
#pragma once

#include "problem/method.h"

enum { WP_MAX_CHAINS = 64 };

typedef struct {
    size_t draws;
    size_t count_stride, trace_stride; /* every how many draws are counted in the histogram, and traced */
    float *probes, *work;
    float *image; /* a draw's, if the unknown is coefficients */
} wp_chain_record;

typedef struct wp_record {
    const wp_problem *problem;
    const wp_request *request;
    float *centre, *spread; /* a guess at each unknown's mean and deviation */
    wp_matrix picker;
    wp_traces traces;
    wp_scope *scope; /* for longer traces, should a checkpoint hold them */
    wp_tally tallies[WP_MAX_CHAINS];
    wp_chain_record chains[WP_MAX_CHAINS];

    /* If the unknown is coefficients, its images have a record of their own, from which the results come. */
    struct wp_record *images;
} wp_record;

/* `capacity` is the longest trace per chain. */
bool wp_record_init(wp_scope *scope, wp_record *record, const wp_problem *problem, const wp_request *request,
                    size_t chains, size_t capacity);

/* A trial draw only serves wp_record_recentre. Different chains may add at the same time. */
void wp_record_trial(wp_record *record, const wp_stream *stream, size_t chain, const float *x);
void wp_record_add(wp_record *record, const wp_stream *stream, size_t chain, const float *x, const double *values);

/* Takes the centre and the spread from the draws so far, and forgets them. Call it before wp_record_add. */
void wp_record_recentre(wp_record *record);

/* What the chains have in common, and one chain's sums and traces. */
void wp_record_keep(wp_state *state, wp_record *record);
void wp_record_keep_chain(wp_state *state, wp_record *record, size_t chain, bool sampling);

/* The draws over all chains. The traces are cut to the shortest chain's, which matters only after an interruption. */
size_t wp_record_draws(const wp_record *record);
const wp_traces *wp_record_traces(wp_record *record);

/* The fields "estimate", "std", "lower" and "upper", and if those are of a synthesised image, "coefficients". */
bool wp_record_fields(wp_scope *scope, const wp_record *record, wp_solution *solution);

/* The traces, and from them the regions and, if asked, the parameters that are not fixed. */
bool wp_record_series(wp_scope *scope, wp_record *record, bool parameters, wp_solution *solution);
