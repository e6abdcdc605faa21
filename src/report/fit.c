#include "report/fit.h"

enum { LEVELS = 64, LEAST_GROUP = 30 };

static const double ERRORS = 4; /* standard errors that every test allows */
static const double MOST_RMS = 1.1, MOST_SPREAD_RATIO = 1.5;
/* A bound pushes the posterior mean off a background that lies on it, which correlates the residuals there. */
static const double MOST_CORRELATION = 0.03, MOST_BOUNDED_CORRELATION = 0.2;
static const double MOSTLY_SIGNAL = 0.5; /* a correlation past which residuals say little about the noise */
static const double COLLAPSED_RMS = 0.3; /* over 90% of the degrees of freedom are then fitted */
static const float CLIP = 4, OUTLIER = 5, GROSS_OUTLIER = 8;

typedef struct {
    double count, sum;
} tally;

static double mean_of(tally t) {
    return t.sum / t.count;
}

typedef struct {
    double count, rms, largest;
    float scale;         /* of the bulk of the scores, and at least 1 */
    float dimmest, span; /* of the prediction */
    /* The rest has the scores clipped, so that a few outliers set off no other test. */
    double power, outliers;
    tally levels[LEVELS]; /* of |score|, by the prediction */
    tally neighbours;     /* of products, along the axis where they are greatest */
    bool rough_signal;    /* neighbouring predictions are negatively correlated along it */
} survey;

static float clipped(const survey *s, float score) {
    return wp_min(wp_max(score, -CLIP * s->scale), CLIP * s->scale);
}

static void survey_sizes(const wp_residuals *r, size_t n, survey *s) {
    double sizes = 0, squares = 0;
    float largest = 0, dimmest = INFINITY, brightest = -INFINITY;
    for (size_t i = 0; i < n; i++) {
        const float size = fabsf(r->scores[i]);
        if (isnan(size))
            continue;
        s->count++;
        sizes += size;
        squares += (double)size * size;
        largest = wp_max(size, largest);
        dimmest = wp_min(r->prediction[i], dimmest);
        brightest = wp_max(r->prediction[i], brightest);
    }
    s->rms = sqrt(squares / s->count);
    s->largest = largest;
    s->scale = (float)fmax(sqrt(M_PI / 2) * sizes / s->count, 1);
    s->dimmest = dimmest;
    s->span = brightest - dimmest;
}

static void survey_levels(const wp_residuals *r, size_t n, survey *s) {
    const float per_level = LEVELS / s->span;
    double squares = 0;
    size_t outliers = 0;
    for (size_t i = 0; i < n; i++) {
        if (isnan(r->scores[i]))
            continue;
        const float size = fabsf(clipped(s, r->scores[i])), place = (r->prediction[i] - s->dimmest) * per_level;
        tally *level = &s->levels[place < LEVELS ? (int)place : LEVELS - 1];
        level->count++;
        level->sum += size;
        squares += size * size;
        outliers += fabsf(r->scores[i]) > OUTLIER * s->scale;
    }
    s->power = squares / s->count;
    s->outliers = (double)outliers;
}

/* Along an axis of this length and stride. */
static void survey_neighbours(const wp_residuals *r, size_t n, size_t length, size_t stride, survey *s) {
    tally products = {0};
    double sum = 0, squares = 0, steps = 0;
    for (size_t first = 0; first < n; first += length * stride)
        for (size_t i = first; i < first + (length - 1) * stride; i++) {
            if (isnan(r->scores[i] + r->scores[i + stride]))
                continue;
            const double signal = r->prediction[i] - s->dimmest, step = r->prediction[i + stride] - r->prediction[i];
            products.count++;
            products.sum += clipped(s, r->scores[i]) * clipped(s, r->scores[i + stride]);
            sum += signal;
            squares += signal * signal;
            steps += step * step;
        }
    if (products.count > 0 && (s->neighbours.count == 0 ||
                               products.sum / sqrt(products.count) > s->neighbours.sum / sqrt(s->neighbours.count))) {
        s->neighbours = products;
        s->rough_signal = steps > 2 * (squares - sum * sum / products.count);
    }
}

/* The spread of the brightest tenth or so of the data over that of the dimmest; NAN if they can't be told apart. */
static double spread_ratio(const survey *s, double *error) {
    const double wanted = fmax(s->count / 10, LEAST_GROUP);
    tally dim = {0}, bright = {0};
    int low = 0, high = LEVELS - 1;
    for (; low <= high && dim.count < wanted; low++)
        dim = (tally){dim.count + s->levels[low].count, dim.sum + s->levels[low].sum};
    for (; low <= high && bright.count < wanted; high--)
        bright = (tally){bright.count + s->levels[high].count, bright.sum + s->levels[high].sum};
    *error = sqrt((M_PI / 2 - 1) * (1 / dim.count + 1 / bright.count));
    return bright.count >= LEAST_GROUP ? mean_of(bright) / mean_of(dim) : NAN;
}

static void add_finding(json_t *findings, const char *kind, json_t *text) {
    json_array_append_new(findings, json_pack("{ssso}", "kind", kind, "text", text));
}

static bool counts_events(const wp_problem *problem) {
    return problem->terms[0].law->traits & WP_LAW_COUNTS;
}

static void test_size(const survey *s, const wp_problem *problem, const wp_solution *solution, json_t *findings) {
    const wp_parameter *sigma = &problem->parameters[0];
    const double found = solution->parameters[0].mean;
    /* A method that has no use for sigma leaves it at its rough starting value. */
    const bool given = sigma->standing == WP_FIXED, learned = sigma->standing == WP_FITTED || found != sigma->value;
    if (given && sqrt(s->power) > MOST_RMS + ERRORS / sqrt(2 * s->count))
        add_finding(findings, "too_large",
                    json_sprintf("The residuals are %.3g times the stated noise, so any error bars are too narrow. %s",
                                 s->rms,
                                 counts_events(problem) ? "Check the gain and the background, or use --noise camera."
                                                        : "Check sigma, or leave it out to have it learned."));
    /* A camera's sigma is only the read noise, which may well be next to nothing. */
    const bool at_floor = found < 2 * sigma->least && !(problem->terms[0].law->traits & WP_LAW_NOISE_ONLY);
    if (!given && learned && (s->rms < COLLAPSED_RMS || at_floor))
        add_finding(findings, "collapsed",
                    json_string("The estimate follows the data almost exactly, so sigma could not be measured. Unless "
                                "the data are free of noise, the estimate has absorbed it. Give sigma, as in --noise "
                                "gaussian:sigma=2."));
}

/* Fitting a signal that alternates leaves positive correlation, of up to the share of the power that it removed. */
static void test_structure(const survey *s, const wp_problem *problem, json_t *findings) {
    const double harmless = wp_problem_bounded(problem) ? MOST_BOUNDED_CORRELATION : MOST_CORRELATION;
    const double allowed = (harmless + ERRORS / sqrt(s->neighbours.count)) * fmax(s->power, 1) +
                           (s->rough_signal ? fmax(1 - s->power, 0) : 0);
    if (mean_of(s->neighbours) > allowed)
        add_finding(findings, "structure",
                    json_sprintf("Structure is left in the residual: neighbours have a correlation of %.2f. The PSF or "
                                 "model may be wrong, the prior too strong or unsuited, or the noise correlated.",
                                 mean_of(s->neighbours) / s->power));
}

/* Noise that grows with the signal has outliers of its own, which need no second finding. */
static void test_spread(const survey *s, const wp_problem *problem, json_t *findings) {
    const wp_law *law = problem->terms[0].law;
    double error;
    const double ratio = spread_ratio(s, &error);
    /* Empty bins have next to no residual, and a wave has no bright end. */
    if (!counts_events(problem) && !problem->model.two_parts && ratio > MOST_SPREAD_RATIO * exp(ERRORS * error))
        add_finding(findings, "growing_variance",
                    json_sprintf("The residuals are %.2g times larger where the signal is bright than where it is dim. "
                                 "%s",
                                 ratio,
                                 law->traits & WP_LAW_NOISE_ONLY
                                     ? "Check the gain and the offset."
                                     : "Try --noise camera or poisson, or student if the bright spots are outliers."));
    /* The other laws are chosen to give way to outliers. */
    else if ((law->traits & WP_LAW_GAUSSIAN || counts_events(problem)) &&
             (s->outliers > 2 + 2e-5 * s->count || s->largest > GROSS_OUTLIER * s->scale))
        add_finding(findings, "outliers",
                    json_sprintf("%.0f of the data %s far from the fit, by up to %.0f standard deviations. Leave "
                                 "outliers out with --mask, or use --noise student.",
                                 s->outliers, s->outliers == 1 ? "lies" : "lie", s->largest));
}

json_t *wp_judge_fit(const wp_problem *problem, const wp_solution *solution, const wp_residuals *residuals) {
    const wp_shape *shape = &problem->model.seen.shape;
    const size_t n = wp_shape_size(shape), width = shape->n[shape->rank - 1];
    survey s = {0};
    survey_sizes(residuals, n, &s);
    survey_levels(residuals, n, &s);
    survey_neighbours(residuals, n, width, 1, &s);
    if (shape->rank > 1)
        survey_neighbours(residuals, n, shape->n[shape->rank - 2], width, &s);

    json_t *findings = json_array();
    test_size(&s, problem, solution, findings);
    test_structure(&s, problem, findings);
    const double correlation = mean_of(s.neighbours) / s.power;
    if (s.rms >= COLLAPSED_RMS && !(json_array_size(findings) && correlation > MOSTLY_SIGNAL))
        test_spread(&s, problem, findings);
    const bool testable = s.count >= LEAST_GROUP && s.rms >= COLLAPSED_RMS && isfinite(s.rms);
    const char *verdict = json_array_size(findings) ? "poor" : testable ? "good" : "unknown";
    json_t *fit = json_pack("{ssso}", "verdict", verdict, "findings", findings);
    double error;
    wp_json_count(fit, "count", (size_t)s.count);
    wp_json_number(fit, "rms", s.rms);
    wp_json_number(fit, "correlation", correlation);
    wp_json_count(fit, "outliers", (size_t)s.outliers);
    wp_json_number(fit, "largest", s.largest);
    wp_json_number(fit, "spread_ratio", spread_ratio(&s, &error));
    return fit;
}
