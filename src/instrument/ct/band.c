#include "instrument/ct/band.h"

void wp_band_add_bend(wp_band_row *rows, double weight, double bend) {
    const double taps[3] = {1, -2, 1};
    for (size_t a = 0; a < 3; a++) {
        rows[a].target += weight * taps[a] * bend;
        for (size_t b = a; b < 3; b++)
            rows[a].entries[b - a] += weight * taps[a] * taps[b];
    }
}

void wp_band_solve(wp_band_row *rows, size_t count, double *x) {
    for (wp_band_row *row = rows; row < rows + count; row++)
        for (size_t a = 1; a < 3; a++) {
            const double factor = row->entries[a] / row->entries[0];
            row[a].target -= factor * row->target;
            for (size_t b = a; b < 3; b++)
                row[a].entries[b - a] -= factor * row->entries[b];
        }
    for (size_t j = count; j-- > 0;)
        x[j] = (rows[j].target - rows[j].entries[1] * x[j + 1] - rows[j].entries[2] * x[j + 2]) / rows[j].entries[0];
}
