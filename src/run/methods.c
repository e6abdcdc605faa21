/* The list of methods. */
#include "run/job.h"
#include "sample/sampler.h"

const wp_method *wp_method_at(size_t index) {
    static const wp_method *const methods[] = {&wp_sample_method};
    return index < WP_COUNT(methods) ? methods[index] : NULL;
}
