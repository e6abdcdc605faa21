/* Judging a fit by data that it has not seen. */
#pragma once

#include "problem/energy.h"
#include "problem/method.h"

typedef struct {
    wp_problem training; /* the problem without the held-out data */
    wp_workspace space;  /* for the whole problem */
    float *weights;      /* the data's precision on the held-out rows, and 0 elsewhere */
    double count;
} wp_held_out;

/* The data are dealt at random into this many folds, the same way for the same number of rows. */
enum { WP_FOLDS = 8 };

bool wp_hold_out(wp_scope *scope, const wp_stream *stream, const wp_problem *problem, int fold, wp_held_out *held);

/* Each held-out datum's squared prediction error over its variance, capped so that no outlier decides; 0 for the
 * other rows. */
void wp_held_out_losses(const wp_held_out *held, const float *x, float *losses);

/* The mean of `first` - `second` over `count` held-out data among n rows, and its standard error. `second` is
 * overwritten. */
wp_estimate wp_mean_gain(const wp_stream *stream, size_t n, double count, const float *first, float *second);
