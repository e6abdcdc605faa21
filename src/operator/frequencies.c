#include "operator/frequencies.h"

/* A float holds whole numbers up to this. */
static const int64_t EXACT = 1 << 24;

/* Adds one digit, in that base, of each bin's cycles. */
static bool add_digit(wp_error *error, const wp_stream *stream, const wp_fft *fft, int axis, int64_t unit,
                      int32_t *cycles) {
    const int64_t length = (int64_t)fft->shape.n[axis];
    wp_scope local = wp_scope_open(error);
    float *digits = WP_NEW(&local, float, (size_t)length), *spread = wp_array_new(&local, stream, fft->bins);
    for (int64_t k = 0; digits && k < length; k++)
        digits[k] = (float)((2 * k > length ? k - length : k) / unit % EXACT);
    const float *table = wp_move_in(&local, stream, digits, (size_t)length);
    if (wp_scope_ok(&local))
        stream->backend->fft->add_along(fft, stream->threads, axis, 1, table, spread);
    const float *values = wp_scope_ok(&local) ? wp_move_out(&local, stream, spread, fft->bins) : NULL;
    for (size_t bin = 0; values && bin < fft->bins; bin++)
        cycles[bin] += (int32_t)unit * (int32_t)values[bin];
    wp_scope_close(&local);
    return values != NULL;
}

int32_t *wp_bin_cycles(wp_scope *scope, const wp_stream *stream, const wp_fft *fft, int axis) {
    int32_t *cycles = WP_NEW(scope, int32_t, fft->bins);
    const bool is_long = fft->shape.n[axis] / 2 >= (size_t)EXACT;
    const bool found = cycles && add_digit(scope->error, stream, fft, axis, 1, cycles) &&
                       (!is_long || add_digit(scope->error, stream, fft, axis, EXACT, cycles));
    return found ? cycles : NULL;
}
