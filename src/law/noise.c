#include "law/noise.h"

#include "element/latent.h"

enum { TABLE_SIZE = 1 << 16 };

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

bool wp_add_noise(wp_scope *scope, const wp_law *law, const double *keys, wp_random key, size_t n, float *values) {
    const wp_potential potential = wp_law_potential(law, keys);
    const bool camera = wp_law_is_camera(law);
    if (wp_potential_tail(&potential) <= 1)
        return wp_refuse(scope->error, "this noise is improper; give heavy a shape above 0.5");
    const bool tabulated = potential.form != WP_QUADRATIC && potential.form != WP_POISSON;
    const double *cumulative = tabulated ? tabulate(scope, &potential) : NULL;
    for (size_t i = 0; i < n && (cumulative || !tabulated); i++) {
        wp_draws draws = {key, i, 0};
        double value = values[i];
        if (potential.form == WP_POISSON)
            value = keys[0] * draw_poisson((value + keys[1]) / keys[0], &draws);
        else if (camera && keys[1] > 0 && value > keys[2])
            value = keys[2] + keys[1] * draw_poisson((value - keys[2]) / keys[1], &draws);
        /* A law is that of the prediction minus the datum. */
        if (potential.form != WP_POISSON)
            value -= keys[0] * (cumulative ? draw_tabulated(cumulative, &draws) : wp_next_normal(&draws));
        values[i] = (float)value;
    }
    return wp_scope_ok(scope);
}
