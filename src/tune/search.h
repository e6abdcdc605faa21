/* Searches along the path of modes. A point on it is a `shift`: every free scale is exp(shift) times its origin. */
#pragma once

#include "optimise/minimiser.h"

enum { WP_MAX_PATH_POINTS = 96 };

typedef struct {
    double shift, score;
} wp_path_point;

typedef struct {
    wp_minimiser *minimiser;
    float *x;
    double origin[WP_MAX_PARAMETERS];
    double low, high; /* the shifts that the scales' ranges allow */
    wp_path_point points[WP_MAX_PATH_POINTS];
    size_t count;
    bool unsettled; /* some solve on the way did not converge */
} wp_path;

typedef struct {
    double (*at)(void *context, wp_path *path, double shift);
    void *context;
} wp_score;

/* Where a search ended, and whether that is inside the range. Else `shift` is the end that it ran into. */
typedef struct {
    double shift;
    bool found;
} wp_choice;

/* The origin is the minimiser's values as they stand. */
void wp_path_init(wp_path *path, wp_minimiser *minimiser, float *x);

/* Moves x to the mode at `shift`, with this minimiser or another of the same parameters. */
void wp_path_solve(wp_path *path, wp_minimiser *minimiser, double shift, float *x);

void wp_path_note(wp_path *path, double shift, double score);

/* The least score near the origin. */
wp_choice wp_seek_minimum(wp_path *path, wp_score score);

/* Where a positive score that rises, or else falls, with the shift is `target`. */
wp_choice wp_seek_level(wp_path *path, wp_score score, bool rises, double target);

/* The shift of the extreme of the parabola through three points. */
double wp_vertex(wp_path_point a, wp_path_point b, wp_path_point c);

/* Puts the points and the choice in the summary. */
void wp_path_report(wp_path *path, const char *rule, double chosen, wp_solution *solution);
