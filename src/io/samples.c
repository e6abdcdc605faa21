#include "io/samples.h"

#include <math.h>
#include <string.h>

static const struct {
    char kind;
    size_t bytes;
} TYPES[] = {{'u', 1}, {'i', 1}, {'u', 2}, {'i', 2}, {'u', 4}, {'i', 4},
             {'u', 8}, {'i', 8}, {'f', 2}, {'f', 4}, {'f', 8}};

size_t wp_sample_bytes(wp_sample_type type) {
    return TYPES[type].bytes;
}

bool wp_sample_type_of(char kind, size_t bytes, wp_sample_type *type) {
    for (*type = WP_U8; *type <= WP_F64; ++*type)
        if (TYPES[*type].kind == kind && TYPES[*type].bytes == bytes)
            return true;
    return false;
}

static float from_half(uint16_t bits) {
    int exponent = bits >> 10 & 31, fraction = bits & 1023;
    float magnitude = exponent == 31  ? (fraction ? NAN : INFINITY)
                      : exponent == 0 ? (float)fraction * 0x1p-24F
                                      : (float)(fraction + 1024) * 0x1p-25F * (float)(1 << exponent);
    return bits >> 15 ? -magnitude : magnitude;
}

static inline float from_double(double value, double *peak) {
    if (fabs(value) > *peak && isfinite(value))
        *peak = fabs(value);
    return (float)value;
}

#define SWAP8(bits) (bits)
#define SWAP16 __builtin_bswap16
#define SWAP32 __builtin_bswap32
#define SWAP64 __builtin_bswap64

#define DECODE(width, type, result)                                      \
    for (size_t i = 0; i < count; i++) {                                 \
        uint##width##_t bits;                                            \
        type value;                                                      \
        memcpy(&bits, bytes + i * from_step * sizeof bits, sizeof bits); \
        bits = swap ? SWAP##width(bits) : bits;                          \
        memcpy(&value, &bits, sizeof bits);                              \
        to[i * to_step] = (result);                                      \
    }                                                                    \
    break

void wp_decode(wp_sample sample, const void *from, size_t from_step, float *to, size_t to_step, size_t count,
               double *peak) {
    const uint8_t *bytes = from;
    bool swap = sample.big_endian != WP_HOST_BIG_ENDIAN;
    if (sample.type == WP_F32 && !swap && from_step == 1 && to_step == 1) {
        memcpy(to, from, count * sizeof *to);
        return;
    }
    switch (sample.type) {
    case WP_U8:
        DECODE(8, uint8_t, value);
    case WP_I8:
        DECODE(8, int8_t, value);
    case WP_U16:
        DECODE(16, uint16_t, value);
    case WP_I16:
        DECODE(16, int16_t, value);
    case WP_U32:
        DECODE(32, uint32_t, value);
    case WP_I32:
        DECODE(32, int32_t, value);
    case WP_U64:
        DECODE(64, uint64_t, value);
    case WP_I64:
        DECODE(64, int64_t, value);
    case WP_F16:
        DECODE(16, uint16_t, from_half(value));
    case WP_F32:
        DECODE(32, float, value);
    case WP_F64:
        DECODE(64, double, from_double(value, peak));
    }
}

void wp_encode(bool big_endian, const float *from, size_t from_step, void *to, size_t to_step, size_t count) {
    if (big_endian == WP_HOST_BIG_ENDIAN && from_step == 1 && to_step == 1) {
        memcpy(to, from, count * sizeof *from);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        uint32_t bits;
        memcpy(&bits, from + i * from_step, sizeof bits);
        if (big_endian != WP_HOST_BIG_ENDIAN)
            bits = SWAP32(bits);
        memcpy((uint8_t *)to + i * to_step * sizeof bits, &bits, sizeof bits);
    }
}
