/* Complex transforms of any length along a line of elements. The spectrum lies in a tile of adjacent elements,
 * in the order that `wp_line_position` gives. Strides are in floats, and a line may be its own tile. */
#pragma once

#include <stdint.h>

#include "backend/cpu/fft/radix.h"
#include "base/scope.h"

#define wp_line_good_size WP_PER_ISA(wp_line_good_size)
#define wp_line_cost WP_PER_ISA(wp_line_cost)
#define wp_line_plan WP_PER_ISA(wp_line_plan)
#define wp_line_position WP_PER_ISA(wp_line_position)
#define wp_line_forward WP_PER_ISA(wp_line_forward)
#define wp_line_backward WP_PER_ISA(wp_line_backward)
#define wp_line_filter WP_PER_ISA(wp_line_filter)

enum { MAX_STAGES = 32 };

typedef struct {
    const radix_kernels *kernels;
    size_t span;
    const phasor *twiddles;
} line_stage;

typedef struct {
    size_t length;
    size_t room; /* elements in a tile, and the length that the stages transform */
    int stage_count;
    line_stage stages[MAX_STAGES]; /* one or more outer stages, then an inner one */
    /* A length with a large prime factor is done by Bluestein's method, as a convolution of length `room`. */
    const phasor *chirp, *chirp_spectrum;
    const uint32_t *frequencies; /* the one at each position */
} wp_line;

/* The least fast length from n up. */
size_t wp_line_good_size(size_t n);
/* About the cycles that one transform takes. */
float wp_line_cost(size_t length);
bool wp_line_plan(wp_scope *scope, size_t length, wp_line *line);
size_t wp_line_position(const wp_line *line, size_t frequency);

void wp_line_forward(const wp_line *line, const float *in, size_t stride, float *tile);
/* Without the factor 1 / length. Overwrites the tile. */
void wp_line_backward(const wp_line *line, float *tile, float *out, size_t stride);
/* Forward, multiply and backward, in place. */
void wp_line_filter(const wp_line *line, float *data, size_t stride, float *tile, line_gain gain);
