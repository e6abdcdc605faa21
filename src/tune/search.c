#include "tune/search.h"

#include <stdlib.h>

#include "optimise/terms.h"

enum { MOST_STRIDES = 16, RISES = 2, REFINEMENTS = 2, MOST_CUTS = 30 };

static const double STRIDE = M_LN2, LEVEL_ACCURACY = 3e-4;

void wp_path_init(wp_path *path, wp_minimiser *minimiser, float *x) {
    const wp_problem *problem = minimiser->space.problem;
    *path = (wp_path){minimiser, x, .low = -INFINITY, .high = INFINITY};
    memcpy(path->origin, minimiser->space.values, sizeof path->origin);
    for (size_t i = 0; i < problem->parameter_count; i++)
        if (wp_is_free_scale(problem, i)) {
            path->low = fmax(path->low, fmin(log(problem->parameters[i].least / path->origin[i]), 0));
            path->high = fmin(path->high, fmax(log(problem->parameters[i].most / path->origin[i]), 0));
        }
}

void wp_path_solve(wp_path *path, wp_minimiser *minimiser, double shift, float *x) {
    memcpy(minimiser->space.values, path->origin, sizeof path->origin);
    wp_shift_free_scales(&minimiser->space, path->origin, shift);
    path->unsettled |= !wp_minimise(minimiser, x).converged;
}

void wp_path_note(wp_path *path, double shift, double score) {
    size_t at = path->count;
    if (at == WP_MAX_PATH_POINTS)
        return;
    for (path->count++; at > 0 && path->points[at - 1].shift > shift; at--)
        path->points[at] = path->points[at - 1];
    path->points[at] = (wp_path_point){shift, score};
}

static double visit(wp_path *path, wp_score score, double shift) {
    const double value = score.at(score.context, path, shift);
    wp_path_note(path, shift, value);
    return value;
}

static size_t lowest(const wp_path *path) {
    size_t best = 0;
    for (size_t i = 1; i < path->count; i++)
        best = path->points[i].score < path->points[best].score ? i : best;
    return best;
}

double wp_vertex(wp_path_point a, wp_path_point b, wp_path_point c) {
    const double left = (b.score - a.score) / (b.shift - a.shift), right = (c.score - b.score) / (c.shift - b.shift);
    const double vertex = (a.shift + b.shift) / 2 - left * (c.shift - a.shift) / (2 * (right - left));
    return vertex > a.shift && vertex < c.shift ? vertex : b.shift;
}

wp_choice wp_seek_minimum(wp_path *path, wp_score score) {
    double best = visit(path, score, 0);
    /* The tight side comes first: its solves are quick, and a minimum there spares the slow ones. */
    for (int way = -1; way <= 1; way += 2)
        for (int k = way, rises = 0; abs(k) <= MOST_STRIDES && rises < RISES && !path->unsettled; k += way) {
            if (k * STRIDE < path->low || k * STRIDE > path->high)
                break;
            const double value = visit(path, score, k * STRIDE);
            rises = value < best ? 0 : rises + 1;
            best = fmin(best, value);
        }
    const wp_path_point *p = path->points + lowest(path);
    if (p == path->points || p == path->points + path->count - 1)
        return (wp_choice){p->shift, false};
    for (int i = 0; i < REFINEMENTS && fabs(wp_vertex(p[-1], p[0], p[1]) - p->shift) > 0.01; i++) {
        visit(path, score, wp_vertex(p[-1], p[0], p[1]));
        p = path->points + lowest(path);
    }
    return (wp_choice){p->shift, true};
}

static wp_path_point excess(wp_path *path, wp_score score, double target, double shift) {
    return (wp_path_point){shift, log(fmax(visit(path, score, shift), WP_TINY * target) / target)};
}

/* The Illinois rule, once a change of sign has been found. */
wp_choice wp_seek_level(wp_path *path, wp_score score, bool rises, double target) {
    wp_path_point near = excess(path, score, target, 0), far = near;
    const double stride = (near.score < 0) == rises ? 2 * STRIDE : -2 * STRIDE;
    for (double earlier_fall = 0; near.score * far.score > 0;) {
        const double shift = fmin(fmax(near.shift + stride, path->low), path->high), fall = far.score - near.score;
        /* The solves grow slow towards a floor, so one that lies above the target is not followed to the end. */
        const bool levelling = near.score > 30 * fall && fall < earlier_fall / 2 && earlier_fall > 10 * LEVEL_ACCURACY;
        if (shift == near.shift || (near.score > 0 && levelling) || path->unsettled)
            return (wp_choice){near.shift, false};
        earlier_fall = fall;
        far = near;
        near = excess(path, score, target, shift);
    }
    for (int cut = 0; cut < MOST_CUTS && fabs(near.score) > LEVEL_ACCURACY && fabs(near.shift - far.shift) > 1e-4;
         cut++) {
        const double shift = near.shift - near.score * (near.shift - far.shift) / (near.score - far.score);
        const wp_path_point next = excess(path, score, target, shift);
        far = next.score * near.score < 0 ? near : (wp_path_point){far.shift, far.score / 2};
        near = next;
    }
    return (wp_choice){near.shift, true};
}

void wp_path_report(wp_path *path, const char *rule, double chosen, wp_solution *solution) {
    const wp_problem *problem = path->minimiser->space.problem;
    double scale = 0;
    for (size_t i = problem->parameter_count; i-- > 0;)
        scale = wp_is_free_scale(problem, i) ? path->origin[i] * problem->parameters[i].unit : scale;
    json_t *scales = json_array(), *scores = json_array();
    for (const wp_path_point *p = path->points; p < path->points + path->count; p++)
        if (isfinite(p->score)) {
            json_array_append_new(scales, json_real(scale * exp(p->shift)));
            json_array_append_new(scores, json_real(p->score));
        }
    json_object_set_new(
        solution->details, "tuning",
        json_pack("{sssososf}", "rule", rule, "scales", scales, "scores", scores, "chosen", scale * exp(chosen)));
}
