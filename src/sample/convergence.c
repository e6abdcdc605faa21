#include "sample/convergence.h"

#include "sample/diagnostics.h"

static const double RHAT_LIMIT = 1.05, PIXEL_SHARE = 0.95;

static wp_diagnosis diagnose(wp_diagnostics *diagnostics, const wp_traces *traces, size_t quantity) {
    return wp_diagnose(diagnostics, traces->values + quantity, traces->capacity * traces->quantities,
                       traces->quantities);
}

static bool judge(wp_scope *scope, const wp_problem *problem, const wp_traces *traces, wp_verdict *verdict) {
    wp_diagnostics *diagnostics = wp_diagnostics_new(scope, traces->chains, traces->length);
    float *rhats = WP_NEW(scope, float, traces->pixels), *sizes = WP_NEW(scope, float, traces->pixels);
    if (!diagnostics || !rhats || !sizes)
        return false;
    for (size_t i = 0; i < problem->parameter_count; i++) {
        const double rhat = wp_parameter_varies(&problem->parameters[i]) ? diagnose(diagnostics, traces, i).rhat : 1;
        if (rhat > verdict->learned_rhat) {
            verdict->learned_rhat = rhat;
            verdict->worst_learned = i;
        }
    }
    size_t moving = 0;
    for (size_t i = 0; i < traces->pixels; i++) {
        const wp_diagnosis d = diagnose(diagnostics, traces, problem->parameter_count + i);
        rhats[moving] = (float)d.rhat;
        sizes[moving] = (float)d.ess;
        moving += !isnan(d.rhat);
    }
    if (moving) {
        verdict->ess = wp_quantile(sizes, moving, 0.5);
        verdict->pixel_rhat = wp_quantile(rhats, moving, PIXEL_SHARE);
    }
    return true;
}

bool wp_judge(wp_error *error, const wp_problem *problem, const wp_traces *traces, double ess, wp_verdict *verdict) {
    *verdict = (wp_verdict){.pixel_rhat = NAN, .learned_rhat = 1};
    wp_scope local = wp_scope_open(error);
    const bool judged = judge(&local, problem, traces, verdict);
    wp_scope_close(&local);
    const double rhat = fmax(verdict->pixel_rhat, verdict->learned_rhat);
    verdict->converged = traces->chains >= 2 && verdict->ess >= ess && rhat < RHAT_LIMIT;
    /* R-hat's excess falls like 1 / draws, but is too noisy to plan far on. */
    verdict->shortfall = fmax(ess / fmax(verdict->ess, 1), fmin((rhat - 1) / (RHAT_LIMIT - 1), 1.3));
    return judged;
}

const char *wp_advice(wp_scope *scope, const wp_problem *problem, const wp_traces *traces, const wp_verdict *verdict,
                      double ess, bool fixed) {
    const wp_parameter *worst = &problem->parameters[verdict->worst_learned];
    const char *longer =
        fixed ? "raise --draws, or leave it out to sample until it is enough" : "raise --ess to run longer";
    if (traces->chains < 2)
        return "one chain can't show convergence; use --chains 2 or more";
    if (verdict->learned_rhat >= RHAT_LIMIT)
        return wp_format(scope,
                         "the chains disagree on the %s's %s (R-hat %.2f), which the data may not pin down; %s, "
                         "or fix it with %s=VALUE",
                         worst->term == 0 ? "noise" : "prior", worst->name, verdict->learned_rhat, longer, worst->name);
    if (verdict->pixel_rhat >= RHAT_LIMIT)
        return wp_format(scope,
                         "the chains disagree on some pixels (R-hat %.2f); %s, or try a prior with lighter tails",
                         verdict->pixel_rhat, longer);
    return wp_format(scope, "the median pixel has %.0f effective draws of the %.0f wanted; %s", verdict->ess, ess,
                     fixed ? longer : "set --draws to run longer, or try a prior with lighter tails");
}
