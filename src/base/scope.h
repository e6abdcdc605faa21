/* The one ownership rule: whatever a function makes belongs to the scope it was given, and is released, last
 * first, when that scope closes. A scope is used by one thread at a time.
 *
 *     wp_scope local = wp_scope_open(error);
 *     bool done = work(&local);
 *     wp_scope_close(&local);
 */
#pragma once

#include "base/error.h"

typedef struct {
    wp_error *error;
    struct wp_cleanup *last;
} wp_scope;

static inline wp_scope wp_scope_open(wp_error *error) {
    return (wp_scope){.error = error};
}

void wp_scope_close(wp_scope *scope);

/* Calls release(resource) when the scope closes; or at once, returning false, if that can't be arranged. */
bool wp_defer(wp_scope *scope, void (*release)(void *), void *resource);

/* Zeroed memory, aligned to a cache line. NULL, with the error recorded, on failure. */
void *wp_allocate(wp_scope *scope, size_t count, size_t size);
/* The same, but holding anything. */
void *wp_allocate_unset(wp_scope *scope, size_t count, size_t size);

#define WP_NEW(scope, type, count) ((type *)wp_allocate(scope, count, sizeof(type)))

void *wp_duplicate(wp_scope *scope, const void *source, size_t bytes);
char *wp_format(wp_scope *scope, const char *format, ...) WP_PRINTF(2);

static inline bool wp_scope_ok(const wp_scope *scope) {
    return scope->error->status == WP_OK;
}

#define WP_COUNT(array) (sizeof(array) / sizeof *(array))
