/* Kernels that pick elements by index: boxes of a grid, and matrices. */
#include "backend/cuda/launch.cuh"

namespace wp {
namespace {

struct boxing {
    int rank;
    size_t start, lengths[WP_MAX_RANK], strides[WP_MAX_RANK]; /* in the whole */
    const float *from;
    float *to;
    bool adding; /* then `to` is the whole */

    WP_DEVICE void operator()(size_t i) const {
        size_t at = start, rest = i;
        for (int axis = rank - 1; axis > 0; axis--) {
            at += rest % lengths[axis] * strides[axis];
            rest /= lengths[axis];
        }
        at += rest * strides[0];
        if (adding)
            to[at] += from[i];
        else
            to[i] = from[at];
    }
};

void run_box(const wp_shape *whole, const wp_region *region, const size_t *step, const float *from, float *to,
             bool adding) {
    boxing box = {whole->rank, 0, {}, {}, on_gpu(from), on_gpu(to), adding};
    size_t stride = 1;
    for (int axis = whole->rank - 1; axis >= 0; stride *= whole->n[axis--]) {
        box.start += region->start[axis] * stride;
        box.lengths[axis] = region->shape.n[axis];
        box.strides[axis] = (step ? step[axis] : 1) * stride;
    }
    run(each(wp_shape_size(&region->shape), box));
}

void crop(const wp_stream *, const wp_shape *whole, const wp_region *region, const size_t *step, const float *x,
          float *part) {
    run_box(whole, region, step, x, part, false);
}

void add_patch(const wp_stream *, const wp_shape *whole, const wp_region *region, const size_t *step, const float *part,
               float *x) {
    run_box(whole, region, step, part, x, true);
}

/* Each row is shared by `width` threads. */
struct product_work {
    wp_matrix m;
    const float *x;
    float *y;
    bool add;
    unsigned width;

    unsigned blocks() const {
        return blocks_for(m.rows, THREADS / width);
    }
    WP_DEVICE double share(size_t row, unsigned member) const {
        const size_t begin = m.starts ? m.starts[row] : row * m.columns;
        const size_t end = m.starts ? m.starts[row + 1] : begin + m.columns;
        double sum = 0;
        for (size_t i = begin + member; i < end; i += width) {
            const float value = m.values[m.column_major ? (i - begin) * m.rows + row : i];
            sum += value * (m.squared ? value : 1) * x[m.starts ? m.indices[i] : i - begin];
        }
        return sum;
    }
    WP_DEVICE void block(double *sums) const {
        const size_t rows_per_block = THREADS / width;
        for (size_t first = blockIdx.x * rows_per_block; first < m.rows; first += gridDim.x * rows_per_block) {
            together(
                [&](unsigned t) { sums[t] = first + t / width < m.rows ? share(first + t / width, t % width) : 0; });
            add_up(sums, width);
            together([&](unsigned t) {
                if (const size_t row = first + t / width; t % width == 0 && row < m.rows)
                    y[row] = float(sums[t] + (add ? y[row] : 0));
            });
        }
    }
};

/* The host can't see how long sparse rows are, and column-major ones are best read side by side. So both get only as
 * many threads as it takes to fill the GPU. */
void matrix(const wp_stream *, const wp_matrix *m, const float *x, bool add, float *y) {
    on_gpu(m->values), on_gpu(m->starts), on_gpu(m->indices);
    const size_t to_fill = (size_t(1) << (m->starts ? 18 : 15)) / wp_max_size(m->rows, 1);
    const size_t worthwhile = m->starts || m->column_major ? to_fill : m->columns / 4;
    unsigned width = 1;
    while (width < THREADS && 2 * width <= worthwhile)
        width *= 2;
    run(product_work{*m, on_gpu(x), on_gpu(y), add, width});
}

} // namespace

void list_gather(tables &t) {
    t.main.crop = crop;
    t.main.add_patch = add_patch;
    t.main.matrix = matrix;
}

} // namespace wp
