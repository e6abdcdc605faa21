/* How failure travels: a function returns false or NULL after recording why. The first record wins. */
#pragma once

#include <stdbool.h>

#include "wellposed.h"

#define WP_PRINTF(format_index) __attribute__((format(printf, format_index, (format_index) + 1)))

typedef struct {
    wp_status status;
    char message[1024]; /* one line */
} wp_error;

void wp_error_record(wp_error *error, wp_status status, const char *format, ...) WP_PRINTF(3);

/* Both evaluate to false. A refusal is for what the user can mend: give the cause, then the remedy. */
#define wp_refuse(error, ...) (wp_error_record(error, WP_BAD_INPUT, __VA_ARGS__), wp_false())
#define wp_fail(error, ...) (wp_error_record(error, WP_FAILED, __VA_ARGS__), wp_false())

static inline bool wp_false(void) {
    return false;
}
