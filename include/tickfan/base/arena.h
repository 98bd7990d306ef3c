/* Many small allocations that end together. All zeros is an empty arena. */
#pragma once

#include <stdalign.h>

#include "tickfan/base/slice.h"

struct arena {
    struct arena_block *block;
    char *next;   /* in the newest block */
    size_t left;  /* from there */
    size_t total; /* handed out since the last reset */
};

void arena_add_block(struct arena *arena, size_t size);

/* Aligned for any type, and not cleared. */
__attribute__((returns_nonnull)) MUST_USE static inline void *arena_alloc(struct arena *arena,
                                                                          size_t size)
{
    if (size >= arena->left)
        arena_add_block(arena, size);
    size = (size + alignof(max_align_t) - 1) & ~(alignof(max_align_t) - 1);
    void *memory = arena->next;
    arena->next += size;
    arena->left -= size;
    arena->total += size;
    return memory;
}

__attribute__((returns_nonnull)) MUST_USE void *arena_zalloc(struct arena *arena, size_t count,
                                                             size_t size);
/* The copy is followed by a NUL. */
struct slice arena_copy(struct arena *arena, struct slice s);
/* Ends every allocation, keeping one ordinary block for the next use. */
void arena_reset(struct arena *arena);
void arena_fini(struct arena *arena);
