/* Your own model as two callbacks: a rate is recovered from a meter that shows its running total in whole units.
 *
 *     cc operator.c $(pkg-config --cflags --libs wellposed) -lm */
#include <math.h>
#include <stdio.h>
#include <wellposed.h>

enum { LENGTH = 60 };

static int sum_forwards(void *user, const float *x, float *y) {
    (void)user;
    for (int i = 0; i < LENGTH; i++)
        y[i] = x[i] + (i > 0 ? y[i - 1] : 0);
    return 0;
}

static int sum_backwards(void *user, const float *y, float *x) {
    (void)user;
    for (int i = LENGTH - 1; i >= 0; i--)
        x[i] = y[i] + (i < LENGTH - 1 ? x[i + 1] : 0);
    return 0;
}

int main(void) {
    float rate[LENGTH], readings[LENGTH];
    for (int i = 0; i < LENGTH; i++)
        rate[i] = 2 + sinf((float)i / 6);
    sum_forwards(NULL, rate, readings);
    for (int i = 0; i < LENGTH; i++)
        readings[i] = roundf(readings[i]);

    const wp_user_operator meter = {.rows = LENGTH, .columns = LENGTH, sum_forwards, sum_backwards};
    wp_job *job = wp_job_new("linear");
    wp_job_set_array(job, "data", readings, &(wp_shape){1, {LENGTH}});
    wp_job_set_operator(job, &meter);
    wp_job_set(job, "prior", "gaussian:laplacian");

    int held = 0;
    if (wp_job_run(job) == WP_OK) {
        const float *lower = wp_job_array(job, "lower", NULL), *upper = wp_job_array(job, "upper", NULL);
        for (int i = 0; i < LENGTH; i++)
            held += lower[i] <= rate[i] && rate[i] <= upper[i];
        printf("the 95%% interval holds the true rate at %d of %d times\n", held, LENGTH);
    } else {
        fprintf(stderr, "%s\n", wp_job_message(job));
    }
    wp_job_free(job);
    return held < 0.8 * LENGTH;
}
