/* The rules that look at the mode's misfit and penalty alone. */
#include "optimise/terms.h"
#include "tune/rules.h"

enum { CORNER_SIDE = 8, CORNER_POINTS = 2 * CORNER_SIDE + 1 };

double wp_term_norm(const wp_workspace *space, size_t term, const float *x) {
    const wp_term *t = &space->problem->terms[term];
    wp_pointwise job = wp_quadratic_job(space, term, t->precision);
    job.factor = 1;
    return sqrt(2 * wp_term_through(space, term, &job, x, NULL)) * space->problem->parameters[t->first_key].unit;
}

static double norm_at(void *context, wp_path *path, double shift) {
    wp_path_solve(path, path->minimiser, shift, path->x);
    return wp_term_norm(&path->minimiser->space, *(const size_t *)context, path->x);
}

/* A bound that holds even at the end of the range is no failure. */
static void bound_norm(wp_path *path, size_t term, double bound, wp_choice *choice) {
    *choice = wp_seek_level(path, (wp_score){norm_at, &term}, term > 0, bound);
    choice->found |= path->points[0].score <= bound;
}

static bool choose_by_norm(wp_scope *scope, wp_path *path, const wp_request *request, wp_choice *choice) {
    (void)scope;
    bound_norm(path, 1, wp_setting_number(request->settings, "max-norm"), choice);
    return true;
}

static bool choose_by_misfit(wp_scope *scope, wp_path *path, const wp_request *request, wp_choice *choice) {
    (void)scope;
    bound_norm(path, 0, wp_setting_number(request->settings, "max-misfit"), choice);
    return true;
}

/* The mean of t phi'(t), which is 1 for a draw of any law: for Gaussian noise, chi-square per datum. For counts, the
 * deviance per datum. */
static double discrepancy_at(void *context, wp_path *path, double shift) {
    (void)context;
    const wp_workspace *space = &path->minimiser->space;
    const wp_term *data = &space->problem->terms[0];
    const double probe = 0.01;
    wp_path_solve(path, path->minimiser, shift, path->x);
    if (data->law->traits & (WP_LAW_GAUSSIAN | WP_LAW_COUNTS))
        return 2 * wp_term_energy(space, 0, path->x) / data->count;
    wp_pointwise wider = wp_term_job(space, 0, WP_ENERGY), narrower = wider;
    wider.factor *= (float)exp(-probe);
    narrower.factor *= (float)exp(probe);
    return (wp_term_through(space, 0, &narrower, path->x, NULL) - wp_term_through(space, 0, &wider, path->x, NULL)) /
           (probe * data->count);
}

static bool choose_by_discrepancy(wp_scope *scope, wp_path *path, const wp_request *request, wp_choice *choice) {
    (void)scope, (void)request;
    *choice = wp_seek_level(path, (wp_score){discrepancy_at, NULL}, false, 1);
    return true;
}

/* A term's own energy if that is a power of a norm, or a deviance; else its Euclidean one. */
static double size_of(const wp_workspace *space, size_t term, const float *x) {
    wp_pointwise job = wp_term_job(space, term, WP_ENERGY);
    if (!wp_potential_degree(&job.potential) && job.potential.form != WP_POISSON)
        job.potential = (wp_potential){.form = WP_QUADRATIC};
    return wp_term_through(space, term, &job, x, NULL);
}

/* Of the curve (log misfit, log penalty), positive at the L's corner. A stretch that hardly moves has no direction. */
static double curvature(const double *misfit, const double *penalty) {
    const double across = (misfit[1] - misfit[-1]) / 2, up = (penalty[1] - penalty[-1]) / 2, speed = hypot(across, up);
    const double turn =
        up * (misfit[1] - 2 * misfit[0] + misfit[-1]) - across * (penalty[1] - 2 * penalty[0] + penalty[-1]);
    return speed > 0.01 ? turn / pow(speed, 3) : 0;
}

static bool choose_by_corner(wp_scope *scope, wp_path *path, const wp_request *request, wp_choice *choice) {
    (void)scope, (void)request;
    wp_workspace *space = &path->minimiser->space;
    const double stride = 0.6;
    double misfit[CORNER_POINTS], penalty[CORNER_POINTS];
    for (int k = 0; k < CORNER_POINTS; k++) {
        wp_path_solve(path, path->minimiser, (k - CORNER_SIDE) * stride, path->x);
        wp_shift_free_scales(space, path->origin, 0);
        double sum = WP_TINY;
        for (size_t j = 1; j <= space->problem->prior_count; j++)
            sum += size_of(space, j, path->x);
        misfit[k] = log(size_of(space, 0, path->x) + WP_TINY);
        penalty[k] = log(sum);
    }
    const wp_path_point *best = path->points;
    for (int k = 1; k + 1 < CORNER_POINTS; k++) {
        wp_path_note(path, (k - CORNER_SIDE) * stride, curvature(misfit + k, penalty + k));
        best = path->points[k - 1].score > best->score ? &path->points[k - 1] : best;
    }
    choice->found = best->score > 0 && best > path->points && best < path->points + path->count - 1;
    choice->shift = choice->found ? wp_vertex(best[-1], best[0], best[1]) : 0;
    return true;
}

const wp_rule_of_choice wp_norm_rule = {"max-norm", "no scale makes the norm as small as --max-norm; raise it",
                                        choose_by_norm};
const wp_rule_of_choice wp_misfit_rule = {"max-misfit", "no scale makes the misfit as small as --max-misfit; raise it",
                                          choose_by_misfit};
const wp_rule_of_choice wp_discrepancy_rule = {
    "discrepancy", "no scale makes the misfit match the noise; check sigma, or use another --tune",
    choose_by_discrepancy};
const wp_rule_of_choice wp_lcurve_rule = {"lcurve", "the L-curve has no corner; use --tune evidence or gcv",
                                          choose_by_corner};
