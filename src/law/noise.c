#include "law/noise.h"

#include "backend/tasks.h"
#include "element/latent.h"

enum { TABLE_SIZE = 1 << 16, STRETCH = 1 << 12 };

static const double TABLE_REACH = 25;

/* The count of a unit-rate process by time `mean`. While that is long, jump to a late arrival: if it comes too late,
 * the earlier ones are uniform before it, and a binomial is split down by its median order statistic. */
static double draw_poisson(double mean, wp_draws *draws) {
    double count = 0;
    if (mean > 1e6)
        return round(mean + sqrt(mean) * wp_next_normal(draws));
    while (mean > 16) {
        double arrivals = floor(0.875 * mean), time = wp_draw_gamma((float)arrivals, draws);
        if (time < mean) {
            count += arrivals;
            mean -= time;
            continue;
        }
        double share = mean / time, trials = arrivals - 1;
        while (trials > 0) {
            double rank = floor(trials / 2) + 1, first = wp_draw_gamma((float)rank, draws);
            double middle = first / (first + wp_draw_gamma((float)(trials + 1 - rank), draws));
            count += middle < share ? rank : 0;
            trials = middle < share ? trials - rank : rank - 1;
            share = middle < share ? (share - middle) / (1 - middle) : share / middle;
        }
        return count;
    }
    while ((mean += log(wp_next_uniform(draws))) > 0)
        count++;
    return count;
}

static double table_point(double place) {
    return sinh((2 * place / TABLE_SIZE - 1) * TABLE_REACH);
}

/* Any other law is drawn through its distribution function, tabulated in asinh t to reach heavy tails. */
static double *tabulate(wp_scope *scope, const wp_potential *potential) {
    double *cumulative = WP_NEW(scope, double, TABLE_SIZE + 1);
    const double centre = wp_potential_value(potential, 0);
    for (int i = 0; cumulative && i < TABLE_SIZE; i++)
        cumulative[i + 1] = cumulative[i] + (table_point(i + 1) - table_point(i)) *
                                                exp(centre - wp_potential_value(potential, table_point(i + 0.5)));
    return cumulative;
}

static double draw_tabulated(const double *cumulative, wp_draws *draws) {
    const double mass = wp_next_uniform(draws) * cumulative[TABLE_SIZE];
    int low = 0;
    for (int step = TABLE_SIZE / 2; step > 0; step /= 2)
        low += cumulative[low + step] < mass ? step : 0;
    return table_point(low + (mass - cumulative[low]) / (cumulative[low + 1] - cumulative[low]));
}

typedef struct {
    const wp_law *law;
    const double *keys, *cumulative;
    wp_random key;
    size_t n;
    float *values;
} spoiling;

/* All but the Gaussian part. */
static void spoil_stretch(const void *context, const wp_stream *stream, size_t stretch, size_t worker) {
    (void)stream, (void)worker;
    const spoiling *s = context;
    const double *keys = s->keys;
    for (size_t i = stretch * STRETCH; i < wp_min_size((stretch + 1) * STRETCH, s->n); i++) {
        /* The first attempt's words are the Gaussian part's. */
        wp_draws draws = {s->key, i, 1};
        const double value = s->values[i];
        /* A law is that of the prediction minus the datum. */
        if (s->cumulative)
            s->values[i] = (float)(value - keys[0] * draw_tabulated(s->cumulative, &draws));
        else if (s->law->traits & WP_LAW_COUNTS)
            s->values[i] = (float)(keys[0] * draw_poisson((value + keys[1]) / keys[0], &draws));
        else if (keys[1] > 0 && value > keys[2])
            s->values[i] = (float)(keys[2] + keys[1] * draw_poisson((value - keys[2]) / keys[1], &draws));
    }
}

bool wp_add_noise(wp_scope *scope, int threads, const wp_law *law, const double *keys, wp_random key, size_t n,
                  float *values) {
    const wp_stream host = {wp_cpu_backend(0), threads, NULL};
    const wp_potential potential = wp_law_potential(law, keys);
    if (wp_potential_tail(&potential) <= 1)
        return wp_refuse(scope->error, "this noise is improper; give heavy a shape above 0.5");
    const bool gaussian = potential.form == WP_QUADRATIC;
    const double *cumulative = gaussian || potential.form == WP_POISSON ? NULL : tabulate(scope, &potential);
    float *white = gaussian ? wp_array_unset(scope, &host, n) : NULL;
    if (!wp_scope_ok(scope))
        return false;
    if (!gaussian || wp_law_is_camera(law))
        wp_run_tasks(&host, SIZE_MAX, (n + STRETCH - 1) / STRETCH, spoil_stretch,
                     &(spoiling){law, keys, cumulative, key, n, values});
    if (gaussian) {
        host.backend->normal(&host, n, key, white);
        wp_add(&host, n, keys[0], white, values);
    }
    return true;
}
