/* The kernels that only the minimisers need. */
#include "backend/cuda/launch.cuh"

namespace wp {
namespace {

/* One row, or all parts of a group. */
struct splitting {
    wp_split job;
    float *u;
    unsigned parts;

    WP_DEVICE float offset(size_t row) const {
        return job.term.offset ? job.term.offset[row] : 0;
    }
    WP_DEVICE float relaxed(size_t row) const {
        return job.state[row] + job.relaxation * u[row];
    }

    WP_DEVICE float bisect(float step, float from) const {
        const wp_potential p = job.term.potential;
        float low = 0, width = wp_prox_ceiling(p, from);
        for (int halving = 0; halving < WP_BISECTIONS; halving++) {
            width /= 2;
            low += wp_past_prox(p.form, p, step, from, low + width) ? 0 : width;
        }
        return low + width / 2;
    }

    WP_DEVICE float shrinkage(size_t first, float gain) const {
        const wp_potential p = job.term.potential;
        float q = 0;
        for (size_t part = 0, row = first; part < parts; part++, row += job.term.part_size)
            q += gain * (relaxed(row) - offset(row)) * (relaxed(row) - offset(row));
        const float step = gain / job.penalty, size = sqrtf(q + WP_TINY);
        return wp_shrinks_in_closed_form(p) ? wp_shrinkage(p.form, p, step, q) : bisect(step, size) / size;
    }

    WP_DEVICE float lone_prox(size_t row, float gain, float v) const {
        if (job.entropy)
            return wp_split_entropy(&job, offset(row), v);
        if (job.term.potential.form == WP_POISSON)
            return wp_split_counts(&job, offset(row), v);
        const float from = wp_split_start(&job, gain, v - offset(row)), sign = job.one_sided || from >= 0 ? 1 : -1;
        return offset(row) + sign * bisect(gain / job.penalty, sign * from) / sqrtf(gain + WP_TINY);
    }

    WP_DEVICE double finish(size_t row, float v, float z) const {
        if (job.low > -INFINITY || job.high < INFINITY)
            z = wp_min(wp_max(z, job.low), job.high);
        u[row] = job.peek ? z : wp_split_pull(&job, v, z, u[row]);
        if (job.peek)
            return 0;
        job.state[row] = wp_split_state(&job, v, z);
        if (!job.dual)
            return 0;
        const float dual = wp_split_dual(&job, v, z), change = dual - job.dual[row];
        job.dual[row] = dual;
        return double(change) * change;
    }

    WP_DEVICE double operator()(size_t first) const {
        const float gain = job.term.factor * (job.term.precision ? job.term.precision[first] : 1);
        if (!wp_split_is_even(&job)) {
            const float v = relaxed(first);
            return finish(first, v, gain > 0 ? lone_prox(first, gain, v) : v);
        }
        const float factor = shrinkage(first, gain);
        double sum = 0;
        for (size_t part = 0, row = first; part < parts; part++, row += job.term.part_size) {
            const float v = relaxed(row);
            sum += finish(row, v, gain > 0 ? offset(row) + factor * (v - offset(row)) : v);
        }
        return sum;
    }
};

double split(const wp_stream *, const wp_split *job, float *u) {
    on_gpu(job->term.offset), on_gpu(job->term.precision), on_gpu(job->state), on_gpu(job->dual);
    const unsigned together = job->term.grouped ? unsigned(job->term.parts) : 1;
    return total_of(each(job->term.part_size * job->term.parts / together, splitting{*job, on_gpu(u), together}),
                    job->dual && !job->peek);
}

struct binding {
    float low, high;
    float *free, *step;
    WP_DEVICE void operator()(size_t i, values<3> v) const {
        wp_bind(low, high, v[0], v[1], v[2], &free[i], &step[i]);
    }
};

void bind(const wp_stream *, size_t n, float low, float high, const float *x, const float *gradient,
          const float *diagonal, float *free, float *step) {
    run(streamed(n, binding{low, high, on_gpu(free), on_gpu(step)}, x, gradient, diagonal));
}

struct shrinking {
    float *x;
    WP_DEVICE void operator()(size_t i, values<3> v) const {
        x[i] = wp_shrunk(v[0], v[1], v[2]);
    }
};

void shrink_by_gradient(const wp_stream *, size_t n, const float *gain, const float *gradient, float *x) {
    run(streamed(n, shrinking{x}, x, gain, gradient));
}

struct growing {
    float *x;
    WP_DEVICE void operator()(size_t i, values<2> v) const {
        x[i] = v[0] * wp_exp(v[1]);
    }
};

void grow(const wp_stream *, size_t n, const float *rate, float *x) {
    run(streamed(n, growing{x}, x, rate));
}

} // namespace

void list_descent(tables &t) {
    t.descent.split = split;
    t.descent.bind = bind;
    t.descent.shrink_by_gradient = shrink_by_gradient;
    t.descent.grow = grow;
}

} // namespace wp
