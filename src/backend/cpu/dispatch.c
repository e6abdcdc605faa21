#include "backend/backend.h"

extern const wp_backend wp_cpu_backend_baseline, wp_cpu_backend_avx2, wp_cpu_backend_avx512;

const wp_backend *wp_cpu_backend(size_t index) {
#ifdef __x86_64__
    bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") && __builtin_cpu_supports("bmi2");
    bool avx512 = avx2 && __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw") &&
                  __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512cd");
    if (avx512 && index-- == 0)
        return &wp_cpu_backend_avx512;
    if (avx2 && index-- == 0)
        return &wp_cpu_backend_avx2;
#endif
    return index == 0 ? &wp_cpu_backend_baseline : NULL;
}
