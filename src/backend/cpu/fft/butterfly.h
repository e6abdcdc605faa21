/* Discrete Fourier transforms of a few elements, in registers. Every length here must be a compile-time constant. */
#pragma once

#include "backend/cpu/fft/radix.h"

/* The real parts of an odd transform. Inputs j and n - j share their cosines and sines, as do outputs k and n - k. */
INLINE void odd_real_parts(const element *z, int n, wp_vector *out) {
    wp_vector sums[MAX_RADIX / 2 + 1], differences[MAX_RADIX / 2 + 1];
    out[0] = z[0].re;
    UNROLLED for (int j = 1; j <= n / 2; j++) {
        sums[j] = z[j].re + z[n - j].re;
        differences[j] = z[n - j].im - z[j].im;
        out[0] += sums[j];
    }
    UNROLLED for (int k = 1; k <= n / 2; k++) {
        wp_vector even = z[0].re, odd = differences[1] * root_of_unity(k, n).im;
        UNROLLED for (int j = 1; j <= n / 2; j++) {
            int turn = j * k % n;
            phasor w = root_of_unity(2 * turn < n ? turn : n - turn, n);
            even += sums[j] * w.re;
            if (j > 1)
                odd = 2 * turn < n ? odd + differences[j] * w.im : odd - differences[j] * w.im;
        }
        out[k] = even + odd;
        out[n - k] = even - odd;
    }
}

/* One part at a time needs half the registers. The imaginary parts are the real parts of the swapped input's
 * backward transform. */
INLINE void odd_butterfly(element *z, int n) {
    wp_vector re[MAX_RADIX], im[MAX_RADIX];
    odd_real_parts(z, n, re);
    UNROLLED for (int k = 0; k < n; k++) {
        z[k] = swapped(z[k]);
    }
    odd_real_parts(z, n, im);
    UNROLLED for (int k = 0; k < n; k++) {
        z[k] = (element){re[k], im[(n - k) % n]};
    }
}

/* n is 2, 4 or odd. */
INLINE void simple_butterfly(element *z, int n) {
    if (n == 2) {
        element sum = plus(z[0], z[1]);
        z[1] = minus(z[0], z[1]);
        z[0] = sum;
    } else if (n == 4) {
        element a = plus(z[0], z[2]), b = minus(z[0], z[2]);
        element c = plus(z[1], z[3]), d = minus(z[1], z[3]);
        z[0] = plus(a, c);
        z[1] = (element){b.re + d.im, b.im - d.re};
        z[2] = minus(a, c);
        z[3] = (element){b.re - d.im, b.im + d.re};
    } else {
        odd_butterfly(z, n);
    }
}

/* z exp(-2 pi i k / n) */
INLINE element rotated(element z, int k, int n) {
    return k == 0 ? z : 4 * k == n ? times_minus_i(z) : times_phasor(z, root_of_unity(k, n));
}

/* Length p q. If p and q are coprime, Good and Thomas's order of indices needs no rotations between the steps. */
INLINE void composite_butterfly(element *z, int p, int q) {
    int n = p * q, coprime = q % p != 0;
    element grid[4][MAX_RADIX / 2];
    UNROLLED for (int j = 0; j < q; j++) {
        element column[4];
        UNROLLED for (int i = 0; i < p; i++) {
            column[i] = z[(i * q + (coprime ? j * p : j)) % n];
        }
        simple_butterfly(column, p);
        UNROLLED for (int i = 0; i < p; i++) {
            grid[i][j] = coprime ? column[i] : rotated(column[i], i * j, n);
        }
    }
    UNROLLED for (int i = 0; i < p; i++) {
        simple_butterfly(grid[i], q);
        UNROLLED for (int j = 0; j < q; j++) {
            z[i + j * p] = grid[i][coprime ? (i + j * p) % q : j];
        }
    }
}

/* In place, from natural order to natural order. p is 1, or is at most 4 and divides q or is coprime to it. */
INLINE void butterfly(element *z, int p, int q) {
    if (p == 1)
        simple_butterfly(z, q);
    else
        composite_butterfly(z, p, q);
}
