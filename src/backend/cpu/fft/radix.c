#include "backend/cpu/fft/radix.h"

#include "backend/cpu/fft/butterfly.h"

INLINE void outer(int p, int q, bool backward, const phasor *twiddles, size_t span, size_t blocks, const float *in,
                  size_t in_stride, float *out, size_t out_stride) {
    int radix = p * q;
    for (size_t block = 0; block < blocks; block++) {
        for (size_t offset = 0; offset < span; offset++) {
            const phasor *w = twiddles + offset * (radix - 1);
            const float *from = in + (block * radix * span + offset) * in_stride;
            float *to = out + (block * radix * span + offset) * out_stride;
            element z[MAX_RADIX];
            UNROLLED for (int k = 0; k < radix; k++) {
                z[k] = load_element(from + k * span * in_stride);
                if (backward)
                    z[k] = k ? times_phasor(swapped(z[k]), w[k - 1]) : swapped(z[k]);
            }
            butterfly(z, p, q);
            UNROLLED for (int k = 0; k < radix; k++) {
                element result = backward ? swapped(z[k]) : k ? times_phasor(z[k], w[k - 1]) : z[k];
                store_element(to + k * span * out_stride, result);
            }
        }
    }
}

INLINE void inner(int p, int q, bool backward, float *data, size_t blocks) {
    int radix = p * q;
    for (size_t block = 0; block < blocks; block++, data += radix * ELEMENT) {
        element z[MAX_RADIX];
        UNROLLED for (int k = 0; k < radix; k++) {
            z[k] = backward ? swapped(load_element(data + k * ELEMENT)) : load_element(data + k * ELEMENT);
        }
        butterfly(z, p, q);
        UNROLLED for (int k = 0; k < radix; k++) {
            store_element(data + k * ELEMENT, backward ? swapped(z[k]) : z[k]);
        }
    }
}

INLINE void inner_filter(int p, int q, bool is_complex, float *data, size_t blocks, line_gain gain) {
    int radix = p * q;
    for (size_t block = 0; block < blocks; block++, data += radix * ELEMENT) {
        element z[MAX_RADIX];
        UNROLLED for (int k = 0; k < radix; k++) {
            z[k] = load_element(data + k * ELEMENT);
        }
        butterfly(z, p, q);
        UNROLLED for (int k = 0; k < radix; k++) {
            z[k] = swapped(times_gain(z[k], &gain, is_complex, block * radix + k));
        }
        butterfly(z, p, q);
        UNROLLED for (int k = 0; k < radix; k++) {
            store_element(data + k * ELEMENT, swapped(z[k]));
        }
    }
}

/* Each radix as the two factors that `butterfly` takes, and its cost. */
// clang-format off
#define EACH_RADIX(X)                                                                            \
    X(1, 1, 2.0F) X(1, 2, 2.2F) X(1, 3, 2.3F) X(1, 4, 2.4F) X(1, 5, 2.9F) X(2, 3, 2.9F)          \
    X(1, 7, 3.6F) X(2, 4, 3.2F) X(3, 3, 3.8F) X(2, 5, 3.8F) X(1, 11, 5.5F) X(3, 4, 4.0F)         \
    X(1, 13, 6.5F) X(2, 7, 4.8F) X(3, 5, 5.0F) X(4, 4, 4.8F) X(1, 17, 8.5F)
// clang-format on

#define DEFINE_KERNELS(p, q, cost)                                                                                     \
    static void split_##p##x##q(const phasor *twiddles, size_t span, size_t blocks, const float *in, size_t in_stride, \
                                float *out, size_t out_stride) {                                                       \
        outer(p, q, false, twiddles, span, blocks, in, in_stride, out, out_stride);                                    \
    }                                                                                                                  \
    static void join_##p##x##q(const phasor *twiddles, size_t span, size_t blocks, const float *in, size_t in_stride,  \
                               float *out, size_t out_stride) {                                                        \
        outer(p, q, true, twiddles, span, blocks, in, in_stride, out, out_stride);                                     \
    }                                                                                                                  \
    static void forward_##p##x##q(float *data, size_t blocks) {                                                        \
        inner(p, q, false, data, blocks);                                                                              \
    }                                                                                                                  \
    static void backward_##p##x##q(float *data, size_t blocks) {                                                       \
        inner(p, q, true, data, blocks);                                                                               \
    }                                                                                                                  \
    static void filter_##p##x##q(float *data, size_t blocks, const line_gain *gain) {                                  \
        if (gain->imaginary)                                                                                           \
            inner_filter(p, q, true, data, blocks, *gain);                                                             \
        else                                                                                                           \
            inner_filter(p, q, false, data, blocks, *gain);                                                            \
    }
EACH_RADIX(DEFINE_KERNELS)

#define LIST_KERNELS(p, q, cost) \
    {(p) * (q), cost, split_##p##x##q, join_##p##x##q, forward_##p##x##q, backward_##p##x##q, filter_##p##x##q},
const radix_kernels WP_PER_ISA(wp_fft_radices)[MAX_RADIX] = {EACH_RADIX(LIST_KERNELS)};
