/* cmocka, with the headers that it needs and a few numerical assertions. */
#pragma once

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#define TEST(name) static void name(__attribute__((unused)) void **state)

/* Unlike assert_true, this tells static analysis that a failure does not return. */
#define require(condition)                       \
    do {                                         \
        if (!(condition)) {                      \
            fail_msg("%s is false", #condition); \
            abort();                             \
        }                                        \
    } while (0)

#define assert_near(value, expected, tolerance)                                                  \
    do {                                                                                         \
        double value_ = (value), expected_ = (expected), tolerance_ = (tolerance);               \
        if (!(fabs(value_ - expected_) <= tolerance_))                                           \
            fail_msg("%s is %.9g, not %.9g within %.3g", #value, value_, expected_, tolerance_); \
    } while (0)

/* Test inputs: SplitMix64, uniform on (0, 1), independent of the library's generator. */
static inline double test_uniform(uint64_t *seed) {
    uint64_t z = *seed += 0x9e3779b97f4a7c15U;
    z = (z ^ (z >> 30)) * 0xbf58476d1ce4e5b9U;
    z = (z ^ (z >> 27)) * 0x94d049bb133111ebU;
    return ((double)((z ^ (z >> 31)) >> 11) + 0.5) * 0x1p-53;
}

static inline double test_normal(uint64_t *seed) {
    double radius = sqrt(-2 * log(test_uniform(seed)));
    return radius * cos(2 * M_PI * test_uniform(seed));
}
