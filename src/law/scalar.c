#include "law/scalar.h"

#include <float.h>

#include "element/latent.h"

double wp_next_gamma(double shape, wp_draws *draws) {
    if (shape >= 1)
        return wp_draw_gamma((float)shape, draws);
    const double higher = wp_draw_gamma((float)shape + 1, draws);
    return fmax(higher * pow(wp_next_uniform(draws), 1 / shape), DBL_MIN);
}

size_t wp_next_choice(const double *log_odds, size_t count, wp_draws *draws) {
    size_t likeliest = 0;
    for (size_t k = 1; k < count; k++)
        likeliest = log_odds[k] > log_odds[likeliest] ? k : likeliest;
    double total = 1;
    for (size_t k = 0; k < count; k++)
        total += k == likeliest || log_odds[k] < log_odds[likeliest] - 40 ? 0 : exp(log_odds[k] - log_odds[likeliest]);
    double rest = total * wp_next_uniform(draws) - 1;
    for (size_t k = 0; rest > 0 && k < count; k++)
        if (k != likeliest && (rest -= exp(log_odds[k] - log_odds[likeliest])) <= 0)
            return k;
    return likeliest;
}

/* log Phi(-z) for z >= 0. Past erfc's range, the asymptotic series. */
static double log_tail(double z) {
    if (z < 30)
        return log(wp_normal_cdf(-z));
    return -z * z / 2 - log(z * sqrt(2 * M_PI)) + log1p((3 / (z * z) - 1) / (z * z));
}

double wp_cut_normal_log_mass(double mean, double deviation, double low, double high) {
    const double a = (low - mean) / deviation, b = (high - mean) / deviation;
    if (a < -8 && b > 8)
        return 0;
    if (a < 1 && b > -1)
        return log((erf(b * M_SQRT1_2) - erf(a * M_SQRT1_2)) / 2);
    const double near = log_tail(fmin(fabs(a), fabs(b))), far = log_tail(fmax(fabs(a), fabs(b)));
    return near + log(-expm1(far - near));
}

/* Rejection from a uniform, a normal or an exponential (Robert 1995), whichever is sure to be accepted often. */
double wp_next_cut_normal(double mean, double deviation, double low, double high, wp_draws *draws) {
    if (high < mean)
        return -wp_next_cut_normal(-mean, deviation, -high, -low, draws);
    const double a = (low - mean) / deviation, width = (high - low) / deviation, peak = fmax(a, 0);
    const double rate = (peak + sqrt(peak * peak + 4)) / 2;
    for (int attempt = 0; attempt < WP_MAX_ATTEMPTS; attempt++) {
        if (width * rate < 2) {
            const double past = width * wp_next_uniform(draws);
            if (2 * log(wp_next_uniform(draws)) < (peak - a - past) * (peak + a + past))
                return low + deviation * past;
        } else if (a <= 0) {
            const double x = mean + deviation * wp_next_normal(draws);
            if (x >= low && x <= high)
                return x;
        } else {
            const double past = -log(wp_next_uniform(draws)) / rate, miss = past - 1 / rate;
            if (past <= width && 2 * log(wp_next_uniform(draws)) < -miss * miss)
                return low + deviation * past;
        }
    }
    return fmin(fmax(mean, low), high);
}
