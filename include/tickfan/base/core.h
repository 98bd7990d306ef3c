/* What every file needs: invariants, allocation and a few macros. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MUST_USE __attribute__((warn_unused_result))
#define PRINTF_LIKE(text, first) __attribute__((format(printf, text, first)))
#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#define CONTAINER_OF(pointer, type, member) ((type *)((char *)(pointer)-offsetof(type, member)))

enum {
    CACHE_LINE_BYTES = 64
};

/* For broken invariants only, never for bad input. Stays on in release builds. */
#define REQUIRE(condition) ((condition) ? (void)0 : core_abort(__FILE__, __LINE__, #condition))

_Noreturn void core_abort(const char *file, int line, const char *what);
/* Names the config keys that bound memory, and ends the process. */
_Noreturn void core_out_of_memory(void);

/* These end the process when memory runs out, so they never return NULL. Release with free(). */
__attribute__((returns_nonnull)) MUST_USE void *mem_alloc(size_t size);
__attribute__((returns_nonnull)) MUST_USE void *mem_zalloc(size_t count, size_t size);
__attribute__((returns_nonnull)) MUST_USE void *mem_resize(void *old, size_t count, size_t size);
/* The same for what a library has allocated. */
__attribute__((returns_nonnull)) MUST_USE void *mem_checked(void *memory);

/* Asks early for memory that will soon be read, so that waits overlap. NULL is harmless. */
static inline void mem_prefetch(const void *start, size_t size)
{
    for (size_t offset = 0; start && offset < size + CACHE_LINE_BYTES - 1;
         offset += CACHE_LINE_BYTES)
        __builtin_prefetch((const char *)start + offset);
}

/* Makes room for element `count` of a growing array and returns the array, which may have moved. */
__attribute__((returns_nonnull)) MUST_USE void *mem_grow(void *array, size_t count,
                                                         size_t *capacity, size_t size);
