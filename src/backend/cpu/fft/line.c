#include "backend/cpu/fft/line.h"

#include <string.h>

enum { CACHED_ELEMENTS = (32 << 10) / sizeof(element) }; /* what a first-level cache holds */

typedef enum { FORWARD = 1, BACKWARD = 2, FILTER = FORWARD | BACKWARD } direction;

/* Runs the stages from `stage` inward on the transforms that the stage before has left. Goes depth first until
 * they fit the cache, and a filter comes back out of each while it is still there. */
static void run_stages(const line_stage *stage, direction way, float *data, size_t blocks, const line_gain *gain) {
    const radix_kernels *kernels = stage->kernels;
    size_t length = kernels->radix * stage->span;
    if (stage->span == 1) {
        if (way == FILTER)
            kernels->filter(data, blocks, gain);
        else
            (way == FORWARD ? kernels->forward : kernels->backward)(data, blocks);
        return;
    }
    size_t batch = blocks * length <= CACHED_ELEMENTS ? blocks : 1;
    for (size_t block = 0; block < blocks; block += batch, data += length * ELEMENT) {
        line_gain part = way == FILTER ? gain_from(*gain, block * length) : (line_gain){0};
        if (way & FORWARD)
            kernels->split(stage->twiddles, stage->span, batch, data, ELEMENT, data, ELEMENT);
        run_stages(stage + 1, way, data, batch * kernels->radix, &part);
        if (way & BACKWARD)
            kernels->join(stage->twiddles, stage->span, batch, data, ELEMENT, data, ELEMENT);
    }
}

/* The outermost stage also does the copying to and from the tile. */
static void transform(const wp_line *line, direction way, const float *in, float *tile, float *out, size_t stride,
                      const line_gain *gain) {
    const line_stage *stage = line->stages;
    if (way & FORWARD)
        stage->kernels->split(stage->twiddles, stage->span, 1, in, stride, tile, ELEMENT);
    run_stages(stage + 1, way, tile, stage->kernels->radix, gain);
    if (way & BACKWARD)
        stage->kernels->join(stage->twiddles, stage->span, 1, tile, ELEMENT, out, stride);
}

static void modulate(const phasor *factors, direction way, size_t count, const float *in, size_t in_stride, float *out,
                     size_t out_stride) {
    float sign = way == FORWARD ? 1 : -1;
    for (size_t k = 0; k < count; k++) {
        phasor factor = {factors[k].re, sign * factors[k].im};
        store_element(out + k * out_stride, times_phasor(load_element(in + k * in_stride), factor));
    }
}

/* Since 2 j k = j^2 + k^2 - (k - j)^2, a transform is a convolution between two multiplications by a chirp. */
static void bluestein(const wp_line *line, direction way, const float *in, size_t in_stride, float *tile, float *out,
                      size_t out_stride) {
    modulate(line->chirp, way, line->length, in, in_stride, tile, ELEMENT);
    memset(tile + line->length * ELEMENT, 0, (line->room - line->length) * sizeof(element));
    transform(line, FORWARD, tile, tile, NULL, ELEMENT, NULL);
    modulate(line->chirp_spectrum, way, line->room, tile, ELEMENT, tile, ELEMENT);
    transform(line, BACKWARD, NULL, tile, tile, ELEMENT, NULL);
    modulate(line->chirp, way, line->length, tile, ELEMENT, out, out_stride);
}

void wp_line_forward(const wp_line *line, const float *in, size_t stride, float *tile) {
    if (line->chirp)
        bluestein(line, FORWARD, in, stride, tile, tile, ELEMENT);
    else
        transform(line, FORWARD, in, tile, NULL, stride, NULL);
}

void wp_line_backward(const wp_line *line, float *tile, float *out, size_t stride) {
    if (line->chirp)
        bluestein(line, BACKWARD, tile, ELEMENT, tile, out, stride);
    else
        transform(line, BACKWARD, NULL, tile, out, stride, NULL);
}

void wp_line_filter(const wp_line *line, float *data, size_t stride, float *tile, line_gain gain) {
    if (line->chirp) {
        wp_line_forward(line, data, stride, tile);
        WP_PER_ISA(wp_fft_radices)[0].filter(tile, line->length, &gain);
        wp_line_backward(line, tile, data, stride);
    } else {
        transform(line, FILTER, data, stride == ELEMENT ? data : tile, data, stride, &gain);
    }
}
