/* Error bars from a Gaussian of precision Q about some centre. Its variances are estimated from draws, each a solve of
 * Q z = a draw of N(0, Q). An unknown that a bound holds back with the slope g is about exponential, so it gets the
 * further precision g^2. */
#pragma once

#include "problem/gaussian.h"
#include "problem/method.h"

/* Room for one draw. */
typedef struct {
    float *deviation, *residual, *cg_work, *term_work;
    bool converged;
} wp_draw_room;

typedef struct {
    wp_gaussian *source;
    const float *centre;
    wp_problem problem; /* with a term for the bounds, if there are any */
    wp_workspace space;
    wp_gaussian gaussian;
    wp_random random;
    float *deviation; /* the last draw, less the centre */
    float *residual, *work;
    wp_draw_room *rooms; /* for draws that are solved for at once; the first has the three arrays above */
    size_t room_count;
    float *squares[2]; /* sums over the odd and the even draws */
    size_t count;
    bool cut_short;
} wp_spread;

bool wp_spread_init(wp_scope *scope, wp_spread *spread, wp_gaussian *source, const float *centre, wp_random random);

/* Call it when the source's weights, its values or the centre have changed. `ready` tells that the source's
 * preconditioner fits them. */
void wp_spread_update(wp_spread *spread, bool ready);

/* Takes some draws, and shows each one's deviation to `visit`, in order, unless that is NULL. A counted draw is solved
 * for more closely, and goes into the error bars. */
typedef void wp_draw_visitor(void *context, const float *deviation);
void wp_spread_draw(wp_spread *spread, size_t count, bool counted, wp_draw_visitor *visit, void *context);

/* How many counted draws the error bars should have. */
size_t wp_spread_goal(const wp_problem *problem, const wp_settings *settings);

/* Takes the draws that are still missing, and reports the centre with its error bars and any regions. */
bool wp_spread_report(wp_scope *scope, wp_spread *spread, const wp_request *request, wp_solution *solution);
