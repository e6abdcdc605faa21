#include "sample/slice.h"

enum { MAX_SHRINKS = 40 };

double wp_slice(wp_slice_energy *energy, void *context, double width, double low, double high, wp_random *random) {
    wp_draws draws = wp_draws_start(random);
    const double level = energy(context, 0) - log(wp_next_uniform(&draws));
    double left = -width * wp_next_uniform(&draws), right = fmin(left + width, fmax(high, 0));
    left = fmax(left, fmin(low, 0));
    for (int shrink = 0; shrink < MAX_SHRINKS; shrink++) {
        double offset = left + (right - left) * wp_next_uniform(&draws);
        if (energy(context, offset) < level)
            return offset;
        *(offset < 0 ? &left : &right) = offset;
    }
    return 0;
}
