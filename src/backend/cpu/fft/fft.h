/* The CPU's Fourier transforms, one table per instruction set. A plan works only with the table that made it.
 * plan.h describes the method. */
#pragma once

#include "backend/fft.h"

extern const wp_fft_kernels wp_cpu_fft_baseline;
#ifdef __x86_64__
extern const wp_fft_kernels wp_cpu_fft_avx2;
extern const wp_fft_kernels wp_cpu_fft_avx512;
#endif
