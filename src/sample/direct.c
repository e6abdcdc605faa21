#include "sample/direct.h"

#include "sample/independent.h"
#include "sample/spectral.h"

/* With this many unknowns x is as good as linear in the scales over the width of their posterior. */
enum { NARROW_PEAK_SIZE = 1 << 15 };

static void estimate_scales(const wp_spectral *s, const wp_rule *rule, wp_solution *solution) {
    for (size_t i = 0; i < s->learned_count; i++) {
        double mean = 0, variance = 0;
        for (const wp_node *node = rule->nodes; node < rule->nodes + rule->count; node++)
            mean += node->weight * exp(node->point[i]);
        for (const wp_node *node = rule->nodes; node < rule->nodes + rule->count; node++)
            variance += node->weight * pow(exp(node->point[i]) - mean, 2);
        solution->parameters[s->learned[i]] = (wp_estimate){mean, sqrt(variance), NAN, NAN, NAN, NAN};
    }
}

/* x's posterior is a mixture of the nodes' Gaussians. Its moments are summed about the first node's mean. */
static bool mix_nodes(wp_scope *scope, wp_spectral *s, const wp_rule *rule, wp_solution *solution) {
    const wp_stream *stream = s->space.stream;
    const size_t n = s->space.problem->size;
    float *mean = wp_array_new(scope, stream, n), *std = wp_array_new(scope, stream, n);
    float *lower = wp_array_new(scope, stream, n), *upper = wp_array_new(scope, stream, n);
    float *shift = lower, *one = upper;
    double variance = 0;
    for (size_t i = 0; i < rule->count && wp_scope_ok(scope) && !wp_monitor_stopped(stream->monitor); i++) {
        const double weight = rule->nodes[i].weight;
        wp_spectral_set(s, rule->nodes[i].point);
        variance += weight * wp_spectral_posterior(s, i ? one : mean);
        if (i > 0) {
            wp_add(stream, n, -1, mean, one);
            wp_add(stream, n, weight, one, shift);
            wp_add_product(stream, n, weight, one, one, std);
        }
    }
    if (!wp_monitor_check(stream->monitor, scope->error) || !wp_scope_ok(scope))
        return false;
    wp_add(stream, n, 1, shift, mean);
    wp_add_product(stream, n, -1, shift, shift, std);
    wp_apply(stream, n, WP_MAP_ADD, std, variance, std);
    wp_apply(stream, n, WP_MAP_ROOT, std, 0, std);
    wp_report_normal(&s->space, mean, std, lower, upper, solution);
    return true;
}

typedef struct {
    wp_spectral *spectral;
    const wp_rule *rule;
    float *noise;
} mixture;

static void draw(void *context, wp_random *random, float *x) {
    const mixture *m = context;
    wp_spectral *s = m->spectral;
    const wp_rule *rule = m->rule;
    const wp_stream *stream = s->space.stream;
    const wp_fft *fft = s->space.problem->model.fft;
    wp_draws draws = wp_draws_start(random);
    size_t node = 0;
    for (double rest = wp_next_uniform(&draws); node + 1 < rule->count && rest > rule->nodes[node].weight; node++)
        rest -= rule->nodes[node].weight;
    wp_spectral_set(s, rule->nodes[node].point);
    wp_spectral_posterior(s, x);
    wp_white_noise(stream, s->space.problem->size, random, m->noise);
    wp_apply(stream, fft->bins, WP_MAP_POWER, s->precision, -0.5, s->gain);
    wp_filter(stream, fft, m->noise, s->gain, m->noise, s->space.work);
    wp_add(stream, s->space.problem->size, 1, m->noise, x);
}

bool wp_solve_directly(wp_scope *scope, const wp_problem *problem, const wp_request *request, wp_solution *solution,
                       bool *solved) {
    if (!wp_spectral_applies(problem))
        return true;
    wp_spectral s;
    wp_rule rule, mixed;
    double start[WP_MAX_DIMENSIONS] = {0};
    if (!wp_spectral_init(scope, &s, problem, request->stream))
        return false;
    const wp_density density = wp_spectral_density(&s, start);
    if (!wp_lattice_rule(scope, &density, start, &rule) || !wp_monitor_check(request->stream->monitor, scope->error))
        return false;
    *solved = rule.count > 0;
    if (!*solved)
        return true;
    estimate_scales(&s, &rule, solution);
    mixed = rule;
    /* Under one prior x's mean depends only on the ratio of the two scales. */
    const double ratio[WP_MAX_DIMENSIONS] = {1, -1};
    if (problem->size >= NARROW_PEAK_SIZE && s.learned_count &&
        !wp_reduce_rule(scope, s.learned_count, &rule, problem->prior_count == 1 ? ratio : NULL, &mixed))
        return false;
    wp_json_count(solution->details, "quadrature_nodes", rule.count);
    wp_json_count(solution->details, "draws", 0);
    wp_json_number(solution->details, "acceptance", NAN);
    mixture m = {&s, &rule, wp_array_new(scope, request->stream, problem->size)};
    return mix_nodes(scope, &s, &mixed, solution) &&
           wp_record_independent(scope, &s.space, request, (wp_drawer){draw, &m}, solution);
}
