#include "backend/cpu/fft/fft.h"
#include "backend/cpu/kernels/kernels.h"

#define QUOTE_EXPANDED(name) #name
#define QUOTE(name) QUOTE_EXPANDED(name)

static void transfer(const wp_stream *stream, void *to, const void *from, size_t bytes) {
    (void)stream;
    memcpy(to, from, bytes);
}

const wp_backend WP_CPU(backend) = {
    .name = "cpu " QUOTE(WP_ISA),
    .fft = &WP_CPU(fft),
    .descent = &WP_CPU(descent),
    .basis = &WP_CPU(basis),
    .rays = &WP_CPU(rays),
    .waves = &WP_CPU(waves),
    .fringes = &WP_CPU(fringes),
    .on_host = true,
    .allocate = wp_allocate,
    .upload = transfer,
    .download = transfer,
    .combine = WP_CPU(combine),
    .multiply = WP_CPU(multiply),
    .map = WP_CPU(map),
    .dot = WP_CPU(dot),
    .normal = WP_CPU(normal),
    .advance = WP_CPU(advance),
    .rescale = WP_CPU(rescale),
    .leap = WP_CPU(leap),
    .fold = WP_CPU(fold),
    .unfold_gradient = WP_CPU(unfold_gradient),
    .pointwise = WP_CPU(pointwise),
    .stencil = WP_CPU(stencil),
    .crop = WP_CPU(crop),
    .add_patch = WP_CPU(add_patch),
    .matrix = WP_CPU(matrix),
    .tally = WP_CPU(tally),
    .halve_counts = WP_CPU(halve_counts),
    .summarise = WP_CPU(summarise),
};
