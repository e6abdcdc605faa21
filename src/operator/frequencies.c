#include "operator/frequencies.h"

/* A delay of one sample turns each bin's phase in proportion to its frequency. */
int32_t *wp_bin_cycles(wp_scope *scope, const wp_stream *stream, const wp_fft *fft, int axis) {
    const size_t length = fft->shape.n[axis], bins = fft->bins;
    int32_t *cycles = WP_NEW(scope, int32_t, bins);
    if (!cycles || length == 1)
        return cycles;
    size_t stride = 1;
    for (int later = axis + 1; later < fft->shape.rank; later++)
        stride *= fft->shape.n[later];
    wp_scope local = wp_scope_open(scope->error);
    float *delay = wp_array_new(&local, stream, wp_shape_size(&fft->shape));
    if (delay)
        wp_fill(stream, 1, 1, delay + stride);
    const float *spectrum = wp_spectrum_new(&local, stream, fft, delay);
    const float *phasors = spectrum ? wp_download(&local, stream, spectrum, 2 * bins) : NULL;
    for (size_t bin = 0; phasors && bin < bins; bin++) {
        const long turns = lrint(atan2f(-phasors[bins + bin], phasors[bin]) * ((double)length / (2 * M_PI)));
        cycles[bin] = (int32_t)(2 * turns == -(long)length ? -turns : turns);
    }
    wp_scope_close(&local);
    return phasors ? cycles : NULL;
}
