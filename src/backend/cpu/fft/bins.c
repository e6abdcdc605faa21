/* Which frequency each bin holds. A spectrum is bands, of lines along the width, of depths, of lanes. */
#include "backend/cpu/fft/plan.h"
#include "backend/cpu/parallel.h"

enum { LEAST_BINS_FOR_A_THREAD = 1 << 15 };

typedef enum { ALONG, DOWN, ACROSS, FOLDED, NOWHERE } direction;

typedef struct {
    const fft_plan *plan;
    direction way;
    float factor;
    const float *table;
    float *gain;
} tabulation;

/* The plan has dropped the axes of length 1. */
static direction direction_of(const fft_plan *plan, int axis) {
    const wp_shape *shape = &plan->fft.shape;
    int later = 0;
    for (int other = axis + 1; other < shape->rank; other++)
        later += shape->n[other] > 1;
    return shape->n[axis] == 1 ? NOWHERE : plan->fold_twiddles ? FOLDED : (direction)later;
}

/* table[first + lane] in the lanes of the band that are stored, and 0 in the others. */
static wp_vector across_lanes(const tabulation *t, size_t band, const float *first) {
    wp_vector values = {0};
    for (size_t lane = 0; lane < WP_LANES && band * WP_LANES + lane <= t->plan->height / 2; lane++)
        values[lane] = t->factor * (first ? first[band * WP_LANES + lane] : 1);
    return values;
}

static void add_to_bands(const void *context, size_t begin, size_t end, int worker) {
    (void)worker;
    const tabulation *t = context;
    const fft_plan *plan = t->plan;
    for (size_t band = begin; band < end; band++) {
        wp_vector lanes = across_lanes(t, band, t->way == DOWN ? t->table : NULL);
        float *gain = t->gain + band * plan->width * plan->depth * WP_LANES;
        for (size_t column = 0; column < plan->width; column++) {
            const size_t along = plan->along.frequencies[column];
            if (t->way == FOLDED)
                lanes = across_lanes(t, band, t->table + along * plan->height);
            for (size_t slab = 0; slab < plan->depth; slab++, gain += WP_LANES) {
                const float shared = t->way == ALONG     ? t->table[along]
                                     : t->way == ACROSS  ? t->table[plan->across.frequencies[slab]]
                                     : t->way == NOWHERE ? t->table[0]
                                                         : 1;
                wp_store(gain, wp_load(gain) + shared * lanes);
            }
        }
    }
}

void wp_fft_add_along(const wp_fft *fft, int threads, int axis, float factor, const float *table, float *gain) {
    const fft_plan *plan = (const fft_plan *)fft;
    wp_parallel_for(threads, plan->bands, plan->bands * LEAST_BINS_FOR_A_THREAD / fft->bins, add_to_bands,
                    &(tabulation){plan, direction_of(plan, axis), factor, table, gain});
}
