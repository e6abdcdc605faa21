/* The descents' stopping rule, which has no units. The speed of x is measured over windows that lengthen with the
 * run, and its decay is extrapolated to the distance that is left. That is compared with `tolerance` times a
 * yardstick: the deviation of the reported part of x, or where the noise is very low up to 30 times less. */
#pragma once

#include "optimise/minimiser.h"

typedef struct {
    const wp_workspace *space;
    wp_goal goal;
    float *change; /* of x over the last window */
    float *mark, *view;
    size_t marked;             /* the iteration at `mark` */
    size_t window;             /* the iterations before that */
    double pace, clock;        /* time passes by `pace` per iteration; a solver that shortens its steps lowers it */
    double span, speed, decay; /* of the last window, in that time */
    double allowed;            /* the root mean square error that would do */
} wp_settling;

/* The noise's typical deviation. */
double wp_noise_level(const wp_workspace *space);

bool wp_settling_init(wp_scope *scope, wp_settling *settling, const wp_workspace *space);
void wp_settling_start(wp_settling *settling, wp_goal goal, const float *x);

/* Whether a window ends after this many iterations. If so, wp_settled has to be called. */
bool wp_settling_due(const wp_settling *settling, size_t iterations);
bool wp_settled(wp_settling *settling, size_t iterations, const float *x);

static inline bool wp_keeps_going(const wp_workspace *space, wp_goal goal, wp_outcome outcome) {
    return !outcome.converged && outcome.iterations < goal.iterations && !wp_monitor_stopped(space->stream->monitor);
}
