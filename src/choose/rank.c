#include "choose/rank.h"

#include <ctype.h>
#include <stdlib.h>

#include "choose/held_out.h"
#include "choose/settle.h"
#include "sample/sampler.h"

/* A + before a letter starts a term; any other belongs to a number. */
static bool parse_sum(wp_scope *scope, const wp_settings *settings, const char *name, wp_assumptions *assumptions) {
    assumptions->auto_prior = strcmp(name, "auto") == 0;
    assumptions->prior_count = 0;
    for (const char *term = assumptions->auto_prior ? WP_FIRST_PRIOR : name; term;) {
        const char *end = strchr(term, '+');
        while (end && !isalpha((unsigned char)end[1]))
            end = strchr(end + 1, '+');
        const char *text = wp_format(scope, "%.*s", (int)(end ? (size_t)(end - term) : strlen(term)), term);
        if (assumptions->prior_count == WP_MAX_PRIORS)
            return wp_refuse(scope->error, "%s has too many terms; give at most %d", name, WP_MAX_PRIORS);
        if (!text ||
            !wp_term_spec_parse(scope, settings, text, false, &assumptions->priors[assumptions->prior_count++]))
            return false;
        term = end ? end + 1 : NULL;
    }
    return true;
}

/* The noise's pattern is settled once, on all the data, so that every candidate is judged by the same weights. */
static wp_problem *pose(wp_scope *scope, const wp_request *request, const wp_problem *reference, const wp_model *model,
                        wp_assumptions *own) {
    const bool patterned = own->noise.law->traits & WP_LAW_GAUSSIAN;
    own->auto_noise = false;
    if (patterned && !wp_term_spec_parse(scope, request->settings, "gaussian", true, &own->noise))
        return NULL;
    wp_problem *problem = wp_problem_new(scope, request->stream, model, own);
    if (!problem || !patterned)
        return problem;
    problem->parameters[0] = reference->parameters[0];
    return wp_term_set_precision(scope, request->stream, problem, &problem->terms[0], reference->terms[0].precision)
               ? problem
               : NULL;
}

static bool score(wp_scope *scope, const wp_model *model, wp_assumptions own, const wp_request *request,
                  const wp_held_out *judge, wp_candidate *candidate, float *losses) {
    const wp_problem *problem = parse_sum(scope, request->settings, candidate->name, &own)
                                    ? pose(scope, request, judge->space.problem, model, &own)
                                    : NULL;
    wp_held_out held;
    wp_solution solution;
    if (!problem || !wp_hold_out(scope, request->stream, problem, 0, &held) ||
        !wp_settle(scope, &held.training, &own, request) || !wp_solution_init(scope, &solution, &held.training) ||
        !wp_sample_method.solve(scope, &held.training, request, &solution))
        return false;
    /* Draws are recorded as images even where the unknown is coefficients, so the judge's operator applies. */
    const wp_field *estimate = wp_solution_field(&solution, "estimate");
    wp_held_out_losses(judge, estimate->values, losses);
    candidate->converged = solution.converged;
    return true;
}

static int by_loss(const void *a, const void *b) {
    const double x = ((const wp_candidate *)a)->loss.mean, y = ((const wp_candidate *)b)->loss.mean;
    return (x > y) - (x < y);
}

static wp_problem *settle_reference(wp_scope *scope, const wp_model *model, wp_assumptions plain,
                                    const wp_request *request) {
    if (!parse_sum(scope, request->settings, WP_FIRST_PRIOR, &plain))
        return NULL;
    wp_problem *reference = wp_problem_new(scope, request->stream, model, &plain);
    return reference && wp_settle_with_pilot(scope, reference, &plain, request) ? reference : NULL;
}

bool wp_rank_priors(wp_scope *scope, const wp_model *model, const wp_assumptions *assumptions,
                    const wp_request *request, wp_candidate *candidates, size_t count) {
    const wp_stream *stream = request->stream;
    const size_t rows = wp_padded(model->op->rows);
    wp_assumptions trial = *assumptions;
    for (size_t i = 0; i < count; i++)
        if (!parse_sum(scope, request->settings, candidates[i].name, &trial))
            return false;
    const wp_problem *reference = settle_reference(scope, model, *assumptions, request);
    float *losses = wp_array_new(scope, stream, (count + 1) * rows);
    wp_held_out judge;
    if (!reference || !losses || !wp_hold_out(scope, stream, reference, 0, &judge))
        return false;
    float *scratch = losses + count * rows;
    size_t best = 0;
    for (size_t i = 0; i < count && wp_scope_ok(scope); i++) {
        wp_scope local = wp_scope_open(scope->error);
        if (stream->monitor)
            stream->monitor->part = i;
        score(&local, model, *assumptions, request, &judge, &candidates[i], losses + i * rows);
        wp_scope_close(&local);
        wp_fill(stream, rows, 0, scratch);
        candidates[i].loss = wp_mean_gain(stream, rows, judge.count, losses + i * rows, scratch);
        best = candidates[i].loss.mean < candidates[best].loss.mean ? i : best;
    }
    for (size_t i = 0; i < count; i++) {
        wp_copy(stream, rows, losses + best * rows, scratch);
        candidates[i].behind = wp_mean_gain(stream, rows, judge.count, losses + i * rows, scratch);
    }
    qsort(candidates, count, sizeof *candidates, by_loss);
    return wp_scope_ok(scope);
}
