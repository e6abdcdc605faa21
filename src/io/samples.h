/* Numbers as files store them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define WP_HOST_BIG_ENDIAN (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)

typedef enum { WP_U8, WP_I8, WP_U16, WP_I16, WP_U32, WP_I32, WP_U64, WP_I64, WP_F16, WP_F32, WP_F64 } wp_sample_type;

typedef struct {
    wp_sample_type type;
    bool big_endian;
} wp_sample;

static inline wp_sample wp_native(wp_sample_type type) {
    return (wp_sample){type, WP_HOST_BIG_ENDIAN};
}

size_t wp_sample_bytes(wp_sample_type type);

/* `kind` is 'u', 'i' or 'f'. False if there is no such type. */
bool wp_sample_type_of(char kind, size_t bytes, wp_sample_type *type);

/* Steps count samples. `peak` rises to the largest finite magnitude of any float64, to be checked against float32. */
void wp_decode(wp_sample sample, const void *from, size_t from_step, float *to, size_t to_step, size_t count,
               double *peak);
void wp_encode(bool big_endian, const float *from, size_t from_step, void *to, size_t to_step, size_t count);

/* Header fields of 1 to 8 bytes. */
static inline uint64_t wp_load(const void *from, int bytes, bool big_endian) {
    uint64_t value = 0;
    for (int i = 0; i < bytes; i++)
        value = value << 8 | ((const uint8_t *)from)[big_endian ? i : bytes - 1 - i];
    return value;
}

static inline void wp_store(void *to, int bytes, bool big_endian, uint64_t value) {
    for (int i = 0; i < bytes; i++, value >>= 8)
        ((uint8_t *)to)[big_endian ? bytes - 1 - i : i] = (uint8_t)value;
}
