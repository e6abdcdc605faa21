#include "choose/ranges.h"

#include "problem/data_spread.h"

enum { DATA_PER_LEARNED_VALUE = 4 };

bool wp_check_learnable(wp_error *error, const wp_problem *problem) {
    const size_t learned = wp_count_parameters(problem, WP_LEARNED) + wp_count_parameters(problem, WP_TO_FIT);
    if (problem->terms[0].count < (double)(DATA_PER_LEARNED_VALUE * learned))
        return wp_refuse(error,
                         "%.0f data are too few to learn the noise or the prior from; fix them, as in --noise "
                         "gaussian:sigma=1 --prior gaussian:gradient:scale=1",
                         problem->terms[0].count);
    return problem->parameters[0].standing != WP_LEARNED || !wp_model_is_blank(&problem->model) ||
           wp_refuse(error,
                     "the data are constant, so they show no noise to learn; give it, as in --noise gaussian:sigma=1");
}

/* How strongly the term's filters answer the slowest wave on the grid. */
static double weakest_response(const wp_problem *problem, const wp_term *term) {
    size_t longest = 1;
    for (int axis = 0; axis < problem->model.grid.rank; axis++)
        longest = wp_max_size(longest, problem->model.grid.n[axis]);
    const wp_filter_mix *mix = &term->transform.mix;
    const double frequency = M_PI / (double)longest, second = mix->laplacian + mix->hessian;
    const double first = fmaxf(fmaxf(mix->first[0], mix->first[1]), mix->first[2]);
    const double response = term->filters ? mix->identity + frequency * (first + frequency * second) : 1;
    return fmin(response, 1 / sqrt((double)problem->grid_size));
}

void wp_set_scale_ranges(wp_problem *problem) {
    const wp_term *data = &problem->terms[0];
    const double gain = problem->parameters[0].value;
    const double noise = data->law->traits & WP_LAW_COUNTS ? gain : gain / sqrt(fmax(data->mean_power, 1));
    for (size_t j = 1; j <= problem->prior_count; j++) {
        wp_parameter *scale = &problem->parameters[problem->terms[j].first_key];
        if (scale->standing == WP_FIXED || problem->terms[j].law->traits & WP_LAW_HIDDEN)
            continue;
        scale->least = fmax(scale->least, noise * fmax(0.1 * weakest_response(problem, &problem->terms[j]), 1e-4));
        if (!problem->start && problem->terms[j].transform.mix.identity == 0)
            scale->value = fmin(scale->value, wp_measure_spread(problem).deviation / 2);
        scale->value = fmax(scale->value, scale->least);
    }
}
