#include "problem/data_spread.h"

#include "base/sort.h"

enum { SAMPLE = 1001 };

bool wp_model_is_blank(const wp_model *model) {
    float least = INFINITY, greatest = -INFINITY;
    for (size_t i = 0, n = wp_shape_size(&model->seen.shape); i < n && !(least < greatest); i++) {
        least = wp_min(model->data[i], least);
        greatest = wp_max(model->data[i], greatest);
    }
    return !(least < greatest);
}

wp_data_spread wp_measure_spread(const wp_problem *problem) {
    const size_t n = wp_shape_size(&problem->model.seen.shape), tries = wp_min_size(n, SAMPLE);
    float sample[SAMPLE] = {0};
    size_t count = 0;
    for (size_t i = 0; i < tries; i++) {
        const float value = problem->model.data[i * n / tries];
        if (!isnan(value))
            sample[count++] = value;
    }
    wp_sort(sample, count);
    const double spread = ((double)sample[count * 9 / 10] - sample[count / 10]) / 2.56 / problem->data_unit;
    const double median = sample[count / 2];
    double squares = 0, measured = 0;
    for (size_t i = 0; i < n; i++) {
        const double distance = problem->model.data[i] - median;
        squares += isfinite(distance) ? distance * distance : 0;
        measured += isfinite(distance);
    }
    const double deviation = squares > 0 ? sqrt(squares / measured) / problem->data_unit : problem->data_size;
    return (wp_data_spread){median / problem->data_unit, spread > 0 ? spread : deviation, deviation};
}
