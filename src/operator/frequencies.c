#include "operator/frequencies.h"

int32_t *wp_bin_cycles(wp_scope *scope, const wp_stream *stream, const wp_fft *fft, int axis) {
    const size_t length = fft->shape.n[axis], bins = fft->bins;
    wp_scope local = wp_scope_open(scope->error);
    int32_t *cycles = WP_NEW(scope, int32_t, bins);
    float *signed_order = WP_NEW(&local, float, length), *spread = wp_array_new(&local, stream, bins);
    for (size_t k = 0; signed_order && k < length; k++)
        signed_order[k] = 2 * k > length ? -(float)(length - k) : (float)k;
    const float *table = wp_move_in(&local, stream, signed_order, length);
    if (wp_scope_ok(scope))
        stream->backend->fft->add_along(fft, stream->threads, axis, 1, table, spread);
    const float *values = wp_scope_ok(scope) ? wp_move_out(&local, stream, spread, bins) : NULL;
    for (size_t bin = 0; values && bin < bins; bin++)
        cycles[bin] = (int32_t)values[bin];
    wp_scope_close(&local);
    return values ? cycles : NULL;
}
