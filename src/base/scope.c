#include "base/scope.h"

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { ALIGNMENT = 64, HUGE_PAGE = 2 << 20 };

struct wp_cleanup {
    struct wp_cleanup *previous;
    void (*release)(void *);
    void *resource;
};

void wp_scope_close(wp_scope *scope) {
    while (scope->last) {
        struct wp_cleanup *cleanup = scope->last;
        scope->last = cleanup->previous;
        cleanup->release(cleanup->resource);
        free(cleanup);
    }
}

bool wp_defer(wp_scope *scope, void (*release)(void *), void *resource) {
    struct wp_cleanup *cleanup = malloc(sizeof *cleanup);
    if (!cleanup) {
        release(resource);
        return wp_fail(scope->error, "out of memory");
    }
    *cleanup = (struct wp_cleanup){scope->last, release, resource};
    scope->last = cleanup;
    return true;
}

static char *align_up(char *address, size_t alignment) {
    return address + (alignment - (uintptr_t)address % alignment) % alignment;
}

/* Faulting a large array in by small pages takes longer than a pass of arithmetic over it. */
static void prefer_huge_pages(char *start, size_t bytes) {
#ifdef MADV_HUGEPAGE
    if (bytes >= 2 * (size_t)HUGE_PAGE) {
        char *first = align_up(start, HUGE_PAGE);
        madvise(first, (size_t)(start + bytes - first) / HUGE_PAGE * HUGE_PAGE, MADV_HUGEPAGE);
    }
#endif
}

static void *allocate(wp_scope *scope, size_t count, size_t size, bool zeroed) {
    const size_t bytes = count * size + ALIGNMENT;
    /* calloc, unlike aligned_alloc with memset, leaves untouched pages unmapped. */
    char *block = size && count > (SIZE_MAX / 2) / size ? NULL : zeroed ? calloc(1, bytes) : malloc(bytes);
    if (!block) {
        wp_fail(scope->error, "out of memory: %.3g GB more were needed", (double)count * (double)size / 1e9);
        return NULL;
    }
    prefer_huge_pages(block, count * size);
    char *aligned = align_up(block, ALIGNMENT);
    return wp_defer(scope, free, block) ? aligned : NULL;
}

void *wp_allocate(wp_scope *scope, size_t count, size_t size) {
    return allocate(scope, count, size, true);
}

void *wp_allocate_unset(wp_scope *scope, size_t count, size_t size) {
    void *block = allocate(scope, count, size, false);
#ifdef __SANITIZE_ADDRESS__
    /* As floats these are NaN, so the tests find any that is used before it is set. */
    if (block)
        memset(block, 0xff, count * size);
#endif
    return block;
}

void *wp_duplicate(wp_scope *scope, const void *source, size_t bytes) {
    void *copy = wp_allocate_unset(scope, bytes, 1);
    return copy ? memcpy(copy, source, bytes) : NULL;
}

char *wp_format(wp_scope *scope, const char *format, ...) {
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (length < 0) {
        wp_fail(scope->error, "out of memory");
        return NULL;
    }
    return wp_defer(scope, free, text) ? text : NULL;
}
