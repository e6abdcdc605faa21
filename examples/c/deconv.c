/* Blurs a phantom, restores it, and says how much closer to the truth that came.
 *
 *     cc deconv.c $(pkg-config --cflags --libs wellposed) -lm */
#include <math.h>
#include <stdio.h>
#include <wellposed.h>

static double rms_difference(const float *a, const float *b, size_t size) {
    double sum = 0;
    for (size_t i = 0; i < size; i++)
        sum += pow(a[i] - b[i], 2);
    return sqrt(sum / (double)size);
}

/* The first failure sticks to a job, so this one check covers the calls that set it up. */
static int run(wp_job *job) {
    const wp_status status = wp_job_run(job);
    if (status != WP_OK)
        fprintf(stderr, "%s\n", wp_job_message(job));
    return status == WP_OK;
}

int main(void) {
    const float psf[] = {1, 2, 1, 2, 4, 2, 1, 2, 1};
    const wp_shape psf_shape = {2, {3, 3}};
    wp_job *simulate = wp_job_new("simulate"), *deconv = wp_job_new("deconv");
    int improved = 0;

    wp_job_set(simulate, "data", "shapes");
    wp_job_set(simulate, "size", "48,48");
    wp_job_set(simulate, "noise", "gaussian:sigma=1");
    wp_job_set_array(simulate, "psf", psf, &psf_shape);
    if (run(simulate)) {
        wp_shape shape;
        const float *truth = wp_job_array(simulate, "truth", NULL), *data = wp_job_array(simulate, "data", &shape);

        wp_job_set_array(deconv, "data", data, &shape);
        wp_job_set_array(deconv, "psf", psf, &psf_shape);
        wp_job_set(deconv, "prior", "tv");
        if (run(deconv)) {
            const size_t size = shape.n[0] * shape.n[1];
            const double before = rms_difference(data, truth, size);
            const double after = rms_difference(wp_job_array(deconv, "estimate", NULL), truth, size);
            printf("the error went from %.2f to %.2f\n", before, after);
            improved = after < before;
        }
    }
    wp_job_free(deconv);
    wp_job_free(simulate);
    return !improved;
}
