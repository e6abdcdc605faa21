#include "backend/descent.h"
#include "backend/cpu/kernels/kernels.h"
#include "backend/each.h"

#define EACH(i) WP_SIMD for (size_t i = 0; i < n; i++) // NOLINT(bugprone-macro-parentheses)

/* Rows that share their value of t^2: one part, or all parts of a group. */
typedef struct {
    const wp_split *job;
    size_t row, n, parts;
    float *u;
    float gain[WP_RUN]; /* (dt/du)^2 */
} run;

static const float *offsets(const run *r, size_t part) {
    static const float zeros[WP_RUN];
    return r->job->term.offset ? r->job->term.offset + r->row + part * r->job->term.part_size : zeros;
}

static void relax(const run *r, size_t part, float *restrict v) {
    const size_t n = r->n, first = part * r->job->term.part_size;
    const float *state = r->job->state + r->row + first, *u = r->u + first, relaxation = r->job->relaxation;
    EACH(i) v[i] = state[i] + relaxation * u[i];
}

/* `t` comes in as the point to start from, which is negative only for a law that is one-sided. */
static void bisect(const run *r, float *restrict t) {
    const size_t n = r->n;
    const wp_potential p = r->job->term.potential;
    const float softness = 1 / r->job->penalty;
    float low[WP_RUN], width[WP_RUN];
    for (size_t i = 0; i < n; i++) {
        low[i] = 0;
        width[i] = wp_prox_ceiling(p, t[i]);
    }
    for (int halving = 0; halving < WP_BISECTIONS; halving++)
        switch (p.form) {
#define CASE(form)                                                                                          \
    case form:                                                                                              \
        for (size_t i = 0; i < n; i++) {                                                                    \
            width[i] /= 2;                                                                                  \
            low[i] += wp_past_prox(form, p, softness * r->gain[i], t[i], low[i] + width[i]) ? 0 : width[i]; \
        }                                                                                                   \
        break;
            WP_EVEN_FORMS(CASE)
#undef CASE
        default:
            break;
        }
    EACH(i) t[i] = low[i] + width[i] / 2;
}

/* Turns t^2 into the factor by which the proximal map shrinks t. */
static void shrinkage(const run *r, float *restrict q) {
    const size_t n = r->n;
    const wp_potential p = r->job->term.potential;
    const float softness = 1 / r->job->penalty;
    if (!wp_shrinks_in_closed_form(p)) {
        float t[WP_RUN];
        EACH(i) t[i] = q[i] = sqrtf(q[i] + WP_TINY);
        bisect(r, t);
        EACH(i) q[i] = t[i] / q[i];
    } else if (p.form == WP_ROOT) {
        for (size_t i = 0; i < n; i++)
            q[i] = wp_shrinkage(WP_ROOT, p, softness * r->gain[i], q[i]);
    } else if (p.form == WP_HUBER) {
        for (size_t i = 0; i < n; i++)
            q[i] = wp_shrinkage(WP_HUBER, p, softness * r->gain[i], q[i]);
    } else {
        EACH(i) q[i] = wp_shrinkage(WP_QUADRATIC, p, softness * r->gain[i], q[i]);
    }
}

static void signed_prox(const run *r, const float *v, float *restrict z) {
    const size_t n = r->n;
    const wp_split job = *r->job;
    const float *offset = offsets(r, 0);
    float sign[WP_RUN];
    EACH(i) {
        const float from = wp_split_start(&job, r->gain[i], v[i] - offset[i]);
        sign[i] = (job.one_sided | (from >= 0)) ? 1 : -1;
        z[i] = sign[i] * from;
    }
    bisect(r, z);
    EACH(i) z[i] = offset[i] + sign[i] * z[i] / sqrtf(r->gain[i] + WP_TINY);
}

static void lone_prox(const run *r, const float *v, float *restrict z) {
    const size_t n = r->n;
    const wp_split job = *r->job;
    const float *offset = offsets(r, 0);
    if (job.entropy) {
        for (size_t i = 0; i < n; i++)
            z[i] = wp_split_entropy(&job, offset[i], v[i]);
    } else if (job.term.potential.form == WP_POISSON) {
        EACH(i) z[i] = wp_split_counts(&job, offset[i], v[i]);
    } else {
        signed_prox(r, v, z);
    }
    EACH(i) z[i] = r->gain[i] > 0 ? z[i] : v[i];
}

static double finish(const run *r, size_t part, const float *v, float *restrict z) {
    const size_t n = r->n, first = part * r->job->term.part_size;
    const wp_split job = *r->job;
    float *u = r->u + first, *state = job.state + r->row + first;
    if (isfinite(job.low) || isfinite(job.high)) {
        EACH(i) z[i] = wp_min(wp_max(z[i], job.low), job.high);
    }
    if (job.peek) {
        memcpy(u, z, n * sizeof *u);
        return 0;
    }
    EACH(i) {
        state[i] = wp_split_state(&job, v[i], z[i]);
        u[i] = wp_split_pull(&job, v[i], z[i], u[i]);
    }
    double sum = 0;
    if (job.dual) {
        float *dual = job.dual + r->row + first;
        WP_SIMD_SUM for (size_t i = 0; i < n; i++) {
            const float now = wp_split_dual(&job, v[i], z[i]);
            sum += (double)(now - dual[i]) * (now - dual[i]);
            dual[i] = now;
        }
    }
    return sum;
}

static double split_even(const run *r) {
    const size_t n = r->n;
    float v[WP_RUN], z[WP_RUN], q[WP_RUN];
    EACH(i) q[i] = 0;
    for (size_t part = 0; part < r->parts; part++) {
        const float *offset = offsets(r, part);
        relax(r, part, v);
        EACH(i) q[i] += r->gain[i] * (v[i] - offset[i]) * (v[i] - offset[i]);
    }
    shrinkage(r, q);
    double sum = 0;
    for (size_t part = r->parts; part-- > 0;) {
        const float *offset = offsets(r, part);
        if (part + 1 < r->parts)
            relax(r, part, v);
        EACH(i) z[i] = r->gain[i] > 0 ? offset[i] + q[i] * (v[i] - offset[i]) : v[i];
        sum += finish(r, part, v, z);
    }
    return sum;
}

static double split_run(run *r) {
    const size_t n = r->n;
    const wp_split *job = r->job;
    const float factor = job->term.factor, *precision = job->term.precision;
    if (precision) {
        EACH(i) r->gain[i] = factor * precision[r->row + i];
    } else {
        EACH(i) r->gain[i] = factor;
    }
    if (wp_split_is_even(job))
        return split_even(r);
    float v[WP_RUN], z[WP_RUN];
    relax(r, 0, v);
    lone_prox(r, v, z);
    return finish(r, 0, v, z);
}

typedef struct {
    const wp_split *job;
    float *u;
} whole_split;

static double split_body(const void *context, size_t begin, size_t end) {
    const whole_split *whole = context;
    run r = {whole->job, .parts = whole->job->term.grouped ? whole->job->term.parts : 1};
    double sum = 0;
    for (r.row = begin; r.row < end; r.row += WP_RUN) {
        r.n = wp_min_size(WP_RUN, end - r.row);
        r.u = whole->u + r.row;
        sum += split_run(&r);
    }
    return sum;
}

static double split(const wp_stream *stream, const wp_split *job, float *u) {
    const size_t together = job->term.grouped ? job->term.parts : 1;
    return wp_sum_blocks(stream, job->term.part_size * job->term.parts / together, 4 * together, split_body,
                         &(whole_split){job, u});
}

typedef struct {
    float low, high;
    const float *x, *gradient, *diagonal;
    float *free, *step;
} binding;

static double bind_body(const void *context, size_t begin, size_t end) {
    const binding b = *(const binding *)context;
    WP_SIMD
    for (size_t i = begin; i < end; i++)
        wp_bind(b.low, b.high, b.x[i], b.gradient[i], b.diagonal[i], &b.free[i], &b.step[i]);
    return 0;
}

static void bind(const wp_stream *stream, size_t n, float low, float high, const float *x, const float *gradient,
                 const float *diagonal, float *free, float *step) {
    wp_sum_blocks(stream, n, 3, bind_body, &(binding){low, high, x, gradient, diagonal, free, step});
}

typedef struct {
    const float *gain, *gradient;
    float *x;
} scaling;

static double shrink_body(const void *context, size_t begin, size_t end) {
    const scaling s = *(const scaling *)context;
    WP_SIMD for (size_t i = begin; i < end; i++) s.x[i] = wp_shrunk(s.x[i], s.gain[i], s.gradient[i]);
    return 0;
}

static void shrink_by_gradient(const wp_stream *stream, size_t n, const float *gain, const float *gradient, float *x) {
    wp_sum_blocks(stream, n, 2, shrink_body, &(scaling){gain, gradient, x});
}

static double grow_body(const void *context, size_t begin, size_t end) {
    const scaling s = *(const scaling *)context;
    WP_SIMD for (size_t i = begin; i < end; i++) s.x[i] *= wp_exp(s.gain[i]);
    return 0;
}

static void grow(const wp_stream *stream, size_t n, const float *rate, float *x) {
    wp_sum_blocks(stream, n, 4, grow_body, &(scaling){rate, NULL, x});
}

const struct wp_descent_kernels WP_CPU(descent) = {split, bind, shrink_by_gradient, grow};
