/* The list of methods. */
#include "approximate/methods.h"
#include "instrument/ct/ct.h"
#include "optimise/methods.h"
#include "run/job.h"
#include "sample/sampler.h"
#include "tune/methods.h"

const wp_method *wp_method_at(size_t index) {
    static const wp_method *const methods[] = {
        &wp_sample_method,   &wp_vb_method,      &wp_laplace_method,     &wp_em_method, &wp_map_method, &wp_jmap_method,
        &wp_tikhonov_method, &wp_wiener_method,  &wp_maxent_method,      &wp_rl_method, &wp_ml_method,  &wp_lsq_method,
        &wp_minnorm_method,  &wp_inverse_method, &wp_backproject_method, &wp_fbp_method};
    return index < sizeof methods / sizeof(const wp_method *) ? methods[index] : NULL;
}
