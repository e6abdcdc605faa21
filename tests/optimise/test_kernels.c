/* Each instruction set's proximal maps against a search in double, and the rest of an ADMM turn against its formula. */
#include "backend/descent.h"
#include "law/law.h"
#include "support/arrays.h"

enum { SIZE = 333, PARTS = 2 };

static const float PENALTY = 1.5F, FACTOR = 2;

static wp_split job_of(wp_potential potential, size_t parts) {
    return (wp_split){{.potential = potential,
                       .parts = parts,
                       .part_size = SIZE,
                       .offset = normals(parts * SIZE),
                       .precision = random_weights(parts * SIZE),
                       .factor = FACTOR},
                      .low = -INFINITY,
                      .high = INFINITY,
                      .penalty = PENALTY,
                      .next_penalty = PENALTY,
                      .relaxation = 1,
                      .peek = true,
                      .state = zeros(parts * SIZE)};
}

static double energy(const wp_split *job, size_t row, double z) {
    const wp_potential *p = &job->term.potential;
    const double offset = job->term.offset[row], t = (z - offset) * sqrt((double)FACTOR * job->term.precision[row]);
    if (job->term.precision[row] == 0)
        return 0;
    if (job->entropy)
        return z > 0 ? sqrt((double)FACTOR) * z * (log(z / offset) - 1) : INFINITY;
    if (p->form == WP_POISSON)
        return p->a * z + p->b > 0 ? p->a * z - p->a * offset * log(p->a * z + p->b) : INFINITY;
    return (job->one_sided && t <= 0) || (p->form == WP_BETA && t >= 1) ? INFINITY : wp_potential_value(p, t);
}

/* No point of a fine grid does better than the kernel's. */
static void assert_proximal(wp_split job) {
    const float *v = normals(SIZE);
    EACH_BACKEND(stream) {
        float *z = copy_of(v, SIZE);
        stream->backend->descent->split(stream, &job, z);
        for (size_t i = 0; i < SIZE; i += 3) {
            const double found = energy(&job, i, z[i]) + PENALTY * pow(z[i] - v[i], 2) / 2;
            assert_true(isfinite(found) && z[i] >= job.low && z[i] <= job.high);
            for (int step = -300; step <= 300; step++) {
                const double other = fmin(fmax(z[i] + 0.01 * step, job.low), job.high);
                assert_true(found <=
                            energy(&job, i, other) + PENALTY * pow(other - v[i], 2) / 2 + 1e-5 * (1 + fabs(found)));
            }
        }
    }
}

TEST(laws_of_a_difference) {
    const wp_potential potentials[] = {{.form = WP_QUADRATIC},
                                       {WP_ROOT, .b = 0.5F},
                                       {WP_ROOT, .a = 0.3F, .skew = 0.6F},
                                       {WP_HUBER, .a = 0.4F},
                                       {WP_LOG_ERF, .a = 0.7F},
                                       {WP_LOGARITHMIC, .a = 0.25F, .b = 1},
                                       {WP_POWER, .a = 1.3F, .c = 1},
                                       {WP_POWER, .a = 2, .b = 1, .c = 0.5F}};
    for (size_t i = 0; i < WP_COUNT(potentials); i++)
        assert_proximal(job_of(potentials[i], 1));
}

TEST(laws_of_positive_values) {
    const wp_potential potentials[] = {{WP_POWER, .a = 1, .b = 2, .c = 1},
                                       {WP_BETA, .a = 1, .b = 2},
                                       {WP_POISSON, .a = 2, .b = 0.1F},
                                       {.form = WP_QUADRATIC}};
    for (size_t i = 0; i < WP_COUNT(potentials); i++) {
        wp_split job = job_of(potentials[i], 1);
        float *offset = (float *)job.term.offset;
        for (size_t row = 0; row < SIZE; row++)
            offset[row] = fabsf(offset[row]) + 0.01F;
        job.one_sided = true;
        job.entropy = potentials[i].form == WP_QUADRATIC;
        assert_proximal(job);
    }
}

TEST(bounds) {
    wp_split job = job_of((wp_potential){.form = WP_ROOT}, 1);
    job.low = -0.3F;
    job.high = 0.6F;
    assert_proximal(job);
}

TEST(a_turn_on_groups) {
    wp_split job = job_of((wp_potential){.form = WP_ROOT}, PARTS);
    const float *before = normals(PARTS * SIZE), *rows = normals(PARTS * SIZE), *offset = job.term.offset;
    job.term.grouped = true;
    job.peek = false;
    job.relaxation = 1.7F;
    job.next_penalty = 4;
    job.kept = 1;
    EACH_BACKEND(stream) {
        float *u = copy_of(rows, PARTS * SIZE);
        job.state = copy_of(before, PARTS * SIZE);
        job.dual = zeros(PARTS * SIZE);
        double change = stream->backend->descent->split(stream, &job, u);
        for (size_t i = 0; i < PARTS * SIZE; i++) {
            const size_t other = (i + SIZE) % (PARTS * SIZE);
            const double v = before[i] + 1.7 * rows[i],
                         norm = hypot(v - offset[i], before[other] + 1.7 * rows[other] - offset[other]);
            const double threshold = sqrt((double)FACTOR * job.term.precision[i % SIZE]) / PENALTY;
            const double z = offset[i] + (v - offset[i]) * fmax(1 - threshold / norm, 0), dual = PENALTY * (v - z);
            assert_near(job.dual[i], dual, 1e-5);
            assert_near(job.state[i], -0.7 * z + dual / 4, 1e-5);
            assert_near(u[i], 4 * (z - rows[i]) - dual, 1e-4);
            change -= dual * dual;
        }
        assert_near(change, 0, 1e-3);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {scoped_test(laws_of_a_difference), scoped_test(laws_of_positive_values),
                                       scoped_test(bounds), scoped_test(a_turn_on_groups)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
