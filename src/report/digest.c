#include "report/digest.h"

#include <float.h>

enum { MOST_SLICES = 256, TOP_CODE = 65534, NAN_CODE = 65535 };

typedef struct {
    size_t slices, height, width;
    size_t kept, block, rows, columns;
} plan;

size_t wp_slice_size(const wp_shape *shape) {
    return shape->n[shape->rank - 1] * (shape->rank > 1 ? shape->n[shape->rank - 2] : 1);
}

static plan plan_digest(const wp_shape *shape, size_t allowance) {
    const size_t size = wp_slice_size(shape), width = shape->n[shape->rank - 1];
    plan p = {wp_shape_size(shape) / size, size / width, .width = width};
    const size_t most = wp_min_size(p.slices, MOST_SLICES);
    const size_t room = wp_min_size(wp_max_size(allowance / most, WP_LEAST_SLICE), allowance);
    do {
        p.block++;
        p.rows = (p.height + p.block - 1) / p.block;
        p.columns = (p.width + p.block - 1) / p.block;
    } while (p.rows * p.columns > room);
    p.kept = wp_min_size(most, allowance / (p.rows * p.columns));
    return p;
}

static float pool_block(const plan *p, const float *slice, size_t top, size_t left, wp_pooling pooling) {
    const size_t bottom = wp_min_size(top + p->block, p->height), right = wp_min_size(left + p->block, p->width);
    double sum = 0, count = 0;
    for (size_t y = top; y < bottom; y++)
        for (const float *value = slice + y * p->width + left; value < slice + y * p->width + right; value++)
            if (isfinite(*value)) {
                sum += *value;
                count++;
            }
    return (float)(sum / (pooling == WP_POOL_NOISE ? sqrt(count) : count));
}

/* Returns the range. */
static json_t *quantise(const float *values, size_t n, uint16_t *codes) {
    float low = FLT_MAX, high = -FLT_MAX;
    for (size_t i = 0; i < n; i++)
        if (isfinite(values[i])) {
            low = wp_min(values[i], low);
            high = wp_max(values[i], high);
        }
    const double factor = high > low ? TOP_CODE / ((double)high - low) : 0;
    const double start = low * factor - 0.5; /* the half rounds to the nearest code */
    for (size_t i = 0; i < n; i++)
        codes[i] = isfinite(values[i]) ? (uint16_t)((double)values[i] * factor - start) : NAN_CODE;
    return json_pack("[ff]", low, high);
}

/* Three codes make eight letters, so `n` is a multiple of three. */
static void write_base64(const uint16_t *codes, size_t n, char *text) {
    static const char letters[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (const uint16_t *end = codes + n; codes < end; codes += 3) {
        uint64_t bits = 0;
        for (int i = 0; i < 3; i++)
            bits = bits << 16 | __builtin_bswap16(codes[i]);
        for (int shift = 42; shift >= 0; shift -= 6)
            *text++ = letters[bits >> shift & 63];
    }
}

bool wp_digest_array(wp_scope *scope, const wp_shape *shape, const float *values, wp_pooling pooling, size_t allowance,
                     wp_digest *digest) {
    const plan p = plan_digest(shape, allowance);
    const size_t size = p.rows * p.columns, padded = wp_round_up(p.kept * size, 3);
    wp_scope local = wp_scope_open(scope->error);
    uint16_t *codes = WP_NEW(&local, uint16_t, padded);
    float *pooled = p.block > 1 ? WP_NEW(&local, float, size) : NULL;
    digest->text = WP_NEW(scope, char, padded / 3 * 8 + 1);
    const bool ready = codes && digest->text && (pooled || p.block == 1);
    if (ready) {
        json_t *slices = json_array(), *ranges = json_array();
        for (size_t k = 0; k < p.kept; k++) {
            const size_t index = wp_spread(k, p.kept, p.slices);
            const float *slice = values + index * p.height * p.width;
            for (size_t i = 0; pooled && i < size; i++)
                pooled[i] = pool_block(&p, slice, i / p.columns * p.block, i % p.columns * p.block, pooling);
            json_array_append_new(slices, json_integer((json_int_t)index));
            json_array_append_new(ranges, quantise(pooled ? pooled : slice, size, codes + k * size));
        }
        write_base64(codes, padded, digest->text);
        digest->description = json_pack("{soso}", "slices", slices, "ranges", ranges);
        wp_json_count(digest->description, "height", p.rows);
        wp_json_count(digest->description, "width", p.columns);
        wp_json_count(digest->description, "block", p.block);
    }
    wp_scope_close(&local);
    return ready;
}
