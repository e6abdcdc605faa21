/* The passes of a transform, shared between threads. An item of a pass is computed in the same way by any thread. */
#include "backend/cpu/fft/fft.h"

#include <string.h>

#include "backend/cpu/fft/plan.h"
#include "backend/cpu/parallel.h"

/* The fewest values that are worth a thread. Between passes, most of a thread's data moves to another's cache. */
enum { THREAD_GRAIN = 1 << 17 };

typedef struct {
    const fft_plan *plan;
    const float *x;
    float *y;
    const float *spectrum_in;
    float *spectrum_out;
    line_gain gain;
    float *work;
} fft_call;

static float *tile_of(const fft_call *call, int worker) {
    return call->work + call->plan->fft.work - (size_t)(worker + 1) * call->plan->tile_size;
}

static void strips_forward(const void *context, size_t begin, size_t end, int worker) {
    const fft_call *call = context;
    for (size_t strip = begin; strip < end; strip++)
        wp_columns_forward(call->plan, strip, call->x, call->work, tile_of(call, worker));
}

static void strips_backward(const void *context, size_t begin, size_t end, int worker) {
    const fft_call *call = context;
    for (size_t strip = begin; strip < end; strip++)
        wp_columns_backward(call->plan, strip, call->work, call->y, tile_of(call, worker));
}

/* A volume takes steps 1 and 2 a slab at a time, while the slab is in the cache. */
static void slabs_forward(const void *context, size_t begin, size_t end, int worker) {
    const fft_call *call = context;
    const fft_plan *plan = call->plan;
    float *tile = tile_of(call, worker);
    for (size_t slab = begin; slab < end; slab++) {
        float *bands = call->work + slab * plan->slab_stride;
        for (size_t strip = 0; strip < plan->strips; strip++)
            wp_columns_forward(plan, strip, call->x + slab * plan->height * plan->width, bands, tile);
        for (size_t band = 0; band < plan->bands; band++) {
            float *data = bands + band * plan->band_stride;
            wp_line_forward(&plan->along, data, ELEMENT, plan->along.chirp ? tile : data);
            if (plan->along.chirp)
                memcpy(data, tile, plan->width * sizeof(element));
        }
    }
}

static void slabs_backward(const void *context, size_t begin, size_t end, int worker) {
    const fft_call *call = context;
    const fft_plan *plan = call->plan;
    float *tile = tile_of(call, worker);
    for (size_t slab = begin; slab < end; slab++) {
        float *bands = call->work + slab * plan->slab_stride;
        for (size_t band = 0; band < plan->bands; band++) {
            float *data = bands + band * plan->band_stride;
            if (plan->along.chirp)
                memcpy(tile, data, plan->width * sizeof(element));
            wp_line_backward(&plan->along, plan->along.chirp ? tile : data, data, ELEMENT);
        }
        for (size_t strip = 0; strip < plan->strips; strip++)
            wp_columns_backward(plan, strip, bands, call->y + slab * plan->height * plan->width, tile);
    }
}

static void twiddle_fold(const fft_plan *plan, size_t band, float sign, float *data) {
    const float *twiddles = plan->fold_twiddles + band * plan->width * ELEMENT;
    for (size_t i = 0; i < plan->width * ELEMENT; i += ELEMENT) {
        element w = load_element(twiddles + i);
        store_element(data + i, times(load_element(data + i), (element){w.re, sign * w.im}));
    }
}

/* The last step on one line, whose bins follow each other from element `first` of a spectrum. */
static void last_step(const fft_call *call, const wp_line *line, size_t first, float *data, size_t stride,
                      float *tile) {
    size_t bins = call->plan->fft.bins;
    float scale = call->gain.scale;
    if (call->spectrum_out) {
        wp_line_forward(line, data, stride, tile);
        float *out = call->spectrum_out + first * WP_LANES;
        for (size_t k = 0; k < line->length; k++, out += WP_LANES) {
            element z = load_element(tile + k * ELEMENT);
            wp_store(out, scale * z.re);
            wp_store(out + bins, scale * z.im);
        }
    } else if (call->spectrum_in) {
        const float *in = call->spectrum_in + first * WP_LANES;
        for (size_t k = 0; k < line->length; k++, in += WP_LANES)
            store_element(tile + k * ELEMENT, (element){scale * wp_load(in), scale * wp_load(in + bins)});
        wp_line_backward(line, tile, data, stride);
    } else {
        wp_line_filter(line, data, stride, tile, gain_from(call->gain, first));
    }
}

static void lines_along(const void *context, size_t begin, size_t end, int worker) {
    const fft_call *call = context;
    const fft_plan *plan = call->plan;
    for (size_t band = begin; band < end; band++) {
        float *data = call->work + band * plan->band_stride;
        if (plan->fold_twiddles && call->x)
            twiddle_fold(plan, band, 1, data);
        last_step(call, &plan->along, band * plan->width, data, ELEMENT, tile_of(call, worker));
        if (plan->fold_twiddles && call->y)
            twiddle_fold(plan, band, -1, data);
    }
}

static void lines_across(const void *context, size_t begin, size_t end, int worker) {
    const fft_call *call = context;
    const fft_plan *plan = call->plan;
    for (size_t line = begin; line < end; line++) {
        float *data = call->work + line / plan->width * plan->band_stride + line % plan->width * ELEMENT;
        last_step(call, &plan->across, line * plan->depth, data, plan->slab_stride, tile_of(call, worker));
    }
}

static size_t size_of(const fft_plan *plan) {
    return plan->depth * plan->height * plan->width;
}

static void run(const fft_call *call, int threads) {
    const fft_plan *plan = call->plan;
    bool volume = plan->depth > 1;
    size_t parts = volume ? plan->depth : plan->strips, lines = volume ? plan->bands * plan->width : plan->bands;
    size_t shares = wp_max_size(size_of(plan) / THREAD_GRAIN, 1);
    if (call->x)
        wp_parallel_for(threads, parts, parts / shares, volume ? slabs_forward : strips_forward, call);
    wp_parallel_for(threads, lines, lines / shares, volume ? lines_across : lines_along, call);
    if (call->y)
        wp_parallel_for(threads, parts, parts / shares, volume ? slabs_backward : strips_backward, call);
}

static void forward(const wp_fft *fft, int threads, const float *x, float *spectrum, float *work) {
    const fft_plan *plan = (const fft_plan *)fft;
    run(&(fft_call){plan, .x = x, .spectrum_out = spectrum, .gain.scale = 0.5F, .work = work}, threads);
    for (size_t bin = plan->bands * plan->width * plan->depth * WP_LANES; bin < fft->bins; bin++)
        spectrum[bin] = spectrum[fft->bins + bin] = 0;
}

static void inverse(const wp_fft *fft, int threads, const float *spectrum, float *y, float *work) {
    const fft_plan *plan = (const fft_plan *)fft;
    float scale = (float)(1 / (double)size_of(plan));
    run(&(fft_call){plan, .y = y, .spectrum_in = spectrum, .gain.scale = scale, .work = work}, threads);
}

static void filter(const wp_fft *fft, int threads, const float *x, const float *real, const float *imaginary,
                   float sign, float *y, float *work) {
    const fft_plan *plan = (const fft_plan *)fft;
    line_gain gain = {real, imaginary, (float)(0.5 / (double)size_of(plan)), sign};
    run(&(fft_call){plan, .x = x, .y = y, .gain = gain, .work = work}, threads);
}

const wp_fft_kernels WP_PER_ISA(wp_cpu_fft) = {wp_fft_good_size, wp_fft_plan, forward,
                                               inverse,          filter,      wp_fft_add_along};
