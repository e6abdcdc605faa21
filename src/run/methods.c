/* The list of methods. */
#include "run/job.h"
#include "sample/sampler.h"
#include "tune/methods.h"

const wp_method *wp_method_at(size_t index) {
    static const wp_method *const methods[] = {&wp_sample_method, &wp_map_method};
    return index < WP_COUNT(methods) ? methods[index] : NULL;
}
