/* Fourier transforms by cuFFT. Bins are in its order: row-major, with the last axis cut to n / 2 + 1. Work space holds
 * its interleaved spectrum, and then room for a real array that is not aligned as it requires. */
#include "backend/cuda/launch.cuh"

namespace wp {
namespace {

/* Grids stay well within an int, which cuFFT's plans and the stencils' coordinates use. */
constexpr size_t MOST_POINTS = size_t(1) << 30;

struct bin_layout {
    unsigned n[3]; /* with ones in front */
    unsigned kept; /* bins along the last axis */
    unsigned count;

    /* Whether the bin's mirror image is stored too. */
    WP_DEVICE bool paired(unsigned bin) const {
        return bin % kept == 0 || 2 * (bin % kept) == n[2];
    }
    WP_DEVICE unsigned mirror(unsigned bin) const {
        const unsigned y = bin / kept % n[1], z = bin / kept / n[1];
        return ((n[0] - z) % n[0] * n[1] + (n[1] - y) % n[1]) * kept + bin % kept;
    }
};

struct plan_data {
    wp_fft fft;
    transform_shape lengths;
    bin_layout layout;
    size_t size;
};

const plan_data &data_of(const wp_fft *fft) {
    return *reinterpret_cast<const plan_data *>(fft);
}

/* cuFFT is fastest on products of 2, 3, 5 and 7, and a real transform on an even length. */
size_t good_size(size_t n, bool last) {
    for (n = wp_max_size(n, 1);; n++) {
        size_t rest = n;
        for (const size_t prime : {2, 3, 5, 7})
            while (rest % prime == 0)
                rest /= prime;
        if (rest == 1 && !(last && n % 2 && n > 1))
            return n;
    }
}

struct counting {
    bin_layout layout;
    float *multiplicity;
    WP_DEVICE void operator()(size_t bin) const {
        multiplicity[bin] = layout.paired(unsigned(bin)) ? 1 : 2;
    }
};

/* Axes of length 1 are left out. */
void lay_out(plan_data &p) {
    int rank = 0;
    for (int axis = 0; axis < p.fft.shape.rank; axis++)
        if (p.fft.shape.n[axis] > 1)
            p.lengths[rank++] = int(p.fft.shape.n[axis]);
    if (rank == 0)
        p.lengths[rank++] = 1;
    bin_layout &layout = p.layout;
    for (int axis = 0; axis < 3; axis++)
        layout.n[axis] = axis + rank >= 3 ? p.lengths[axis + rank - 3] : 1;
    layout.kept = layout.n[2] / 2 + 1;
    layout.count = layout.n[0] * layout.n[1] * layout.kept;
    p.fft.bins = wp_padded(layout.count);
    p.fft.work = 2 * p.fft.bins + wp_padded(p.size);
}

const wp_fft *plan(wp_scope *scope, const wp_shape *shape, int) {
    const size_t size = wp_shape_size(shape);
    if (size == 0 || size > MOST_POINTS || shape->rank > 3) {
        wp_refuse(scope->error,
                  "a GPU takes grids of 1 to 2^30 points, not %s; solve a smaller piece, or use --device cpu",
                  wp_shape_text(shape).text);
        return nullptr;
    }
    plan_data *p = WP_NEW(scope, plan_data, 1);
    if (!p)
        return nullptr;
    p->fft.shape = *shape;
    p->size = size;
    lay_out(*p);
    float *multiplicity = static_cast<float *>(allocate(scope, p->fft.bins, sizeof(float)));
    if (!multiplicity || !(own_lane().plan(p->lengths) || wp_fail(scope->error, "the GPU failed")))
        return nullptr;
    run(each(p->layout.count, counting{p->layout, multiplicity}));
    p->fft.multiplicity = multiplicity;
    return &p->fft;
}

struct copying {
    float *to;
    WP_DEVICE void operator()(size_t i, values<1> v) const {
        to[i] = v[0];
    }
};

bool aligned(const float *x) {
    return reinterpret_cast<uintptr_t>(x) % 16 == 0;
}

/* Out of place, cuFFT's forward transform leaves its input alone. */
void transform_into_work(const plan_data &p, const float *x, float *work) {
    float *real = aligned(x) ? const_cast<float *>(x) : work + 2 * p.fft.bins;
    if (real != x)
        run(streamed(p.size, copying{real}, x));
    own_lane().transform(p.lengths, false, on_gpu(real), on_gpu(work));
}

/* Its inverse overwrites its input, which is why that is always work space. */
void transform_from_work(const plan_data &p, float *y, float *work) {
    float *real = aligned(y) ? y : work + 2 * p.fft.bins;
    own_lane().transform(p.lengths, true, on_gpu(real), on_gpu(work));
    if (real != y)
        run(streamed(p.size, copying{on_gpu(y)}, real));
}

struct separating {
    unsigned count;
    const float2 *interleaved;
    float *real, *imaginary;
    WP_DEVICE void operator()(size_t bin) const {
        const float2 value = bin < count ? interleaved[bin] : float2{0, 0};
        real[bin] = value.x;
        imaginary[bin] = value.y;
    }
};

void forward(const wp_fft *fft, int, const float *x, float *spectrum, float *work) {
    const plan_data &p = data_of(fft);
    transform_into_work(p, x, work);
    run(each(fft->bins,
             separating{p.layout.count, reinterpret_cast<float2 *>(work), on_gpu(spectrum), spectrum + fft->bins}));
}

/* Makes the inverse's input: real + i sign imaginary, over the size, and if `filtering` times what is there. cuFFT
 * leaves the result undefined unless mirror images are conjugates, so one thread takes both and makes them so. */
struct preparing {
    bin_layout layout;
    const float *real, *imaginary;
    float sign, scale;
    bool filtering;
    float2 *interleaved;

    WP_DEVICE float2 value(unsigned bin) const {
        const float2 v = filtering ? interleaved[bin] : float2{1, 0};
        const float a = scale * real[bin], b = imaginary ? sign * scale * imaginary[bin] : 0;
        return {a * v.x - b * v.y, a * v.y + b * v.x};
    }
    WP_DEVICE void operator()(size_t i) const {
        const unsigned bin = unsigned(i);
        if (!layout.paired(bin)) {
            interleaved[bin] = value(bin);
        } else if (const unsigned mirror = layout.mirror(bin); bin <= mirror) {
            const float2 own = value(bin), other = value(mirror);
            const float x = (own.x + other.x) / 2, y = bin == mirror ? 0 : (own.y - other.y) / 2;
            interleaved[mirror] = {x, -y};
            interleaved[bin] = {x, y};
        }
    }
};

void prepare(const plan_data &p, const float *real, const float *imaginary, float sign, bool filtering, float *work) {
    run(each(p.layout.count, preparing{p.layout, on_gpu(real), on_gpu(imaginary), sign, 1 / float(p.size), filtering,
                                       reinterpret_cast<float2 *>(on_gpu(work))}));
}

void inverse(const wp_fft *fft, int, const float *spectrum, float *y, float *work) {
    prepare(data_of(fft), spectrum, spectrum + fft->bins, 1, false, work);
    transform_from_work(data_of(fft), y, work);
}

void filter(const wp_fft *fft, int, const float *x, const float *real, const float *imaginary, float sign, float *y,
            float *work) {
    transform_into_work(data_of(fft), x, work);
    prepare(data_of(fft), real, imaginary, sign, true, work);
    transform_from_work(data_of(fft), y, work);
}

struct tabulating {
    unsigned stride, length;
    float factor;
    const float *table;
    float *gain;
    WP_DEVICE void operator()(size_t bin) const {
        gain[bin] += factor * table[unsigned(bin) / stride % length];
    }
};

void add_along(const wp_fft *fft, int, int axis, float factor, const float *table, float *gain) {
    const bin_layout &layout = data_of(fft).layout;
    unsigned stride = 1;
    for (int later = fft->shape.rank - 1; later > axis; later--)
        if (fft->shape.n[later] > 1)
            stride *= stride == 1 ? layout.kept : unsigned(fft->shape.n[later]);
    const unsigned length = unsigned(fft->shape.n[axis]);
    run(each(layout.count, tabulating{stride, stride == 1 && length > 1 ? layout.kept : length, factor, on_gpu(table),
                                      on_gpu(gain)}));
}

} // namespace

void list_fft(tables &t) {
    t.fft.good_size = good_size;
    t.fft.plan = plan;
    t.fft.forward = forward;
    t.fft.inverse = inverse;
    t.fft.filter = filter;
    t.fft.add_along = add_along;
}

} // namespace wp
