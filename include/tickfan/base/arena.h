/* Many small allocations that end together. All zeros is an empty arena. */
#pragma once

#include "tickfan/base/slice.h"

struct arena {
    struct arena_block *block;
    size_t used;  /* of the newest block */
    size_t total; /* handed out since the last reset */
};

/* Aligned for any type, and not cleared. */
__attribute__((returns_nonnull)) MUST_USE void *arena_alloc(struct arena *arena, size_t size);
__attribute__((returns_nonnull)) MUST_USE void *arena_zalloc(struct arena *arena, size_t count,
                                                             size_t size);
/* The copy is followed by a NUL. */
struct slice arena_copy(struct arena *arena, struct slice s);
/* Ends every allocation, keeping one ordinary block for the next use. */
void arena_reset(struct arena *arena);
void arena_fini(struct arena *arena);
