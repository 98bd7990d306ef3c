#include "tickfan/base/arena.h"

#include <stdlib.h>

enum {
    BLOCK_BYTES = 32 * 1024
};

struct arena_block {
    struct arena_block *older;
    size_t size;
    alignas(max_align_t) char bytes[];
};

/* Its size is a multiple of the alignment, and so is what is left of it at any time. */
void arena_add_block(struct arena *arena, size_t size)
{
    REQUIRE(size < SIZE_MAX / 2);
    size = MAX((size | (alignof(max_align_t) - 1)) + 1, BLOCK_BYTES);
    struct arena_block *block = mem_alloc(sizeof *block + size);
    block->older = arena->block;
    block->size = size;
    *arena = (struct arena){block, block->bytes, size, arena->total};
}

void *arena_zalloc(struct arena *arena, size_t count, size_t size)
{
    size_t bytes;
    REQUIRE(!__builtin_mul_overflow(count, size, &bytes));
    return memset(arena_alloc(arena, bytes), 0, bytes);
}

struct slice arena_copy(struct arena *arena, struct slice s)
{
    char *copy = arena_alloc(arena, s.len + 1);
    if (s.len)
        memcpy(copy, s.ptr, s.len);
    copy[s.len] = '\0';
    return (struct slice){copy, s.len};
}

void arena_reset(struct arena *arena)
{
    struct arena_block *block = arena->block;
    while (block && (block->older || block->size != BLOCK_BYTES)) {
        struct arena_block *older = block->older;
        free(block);
        block = older;
    }
    *arena = block ? (struct arena){block, block->bytes, BLOCK_BYTES} : (struct arena){0};
}

void arena_fini(struct arena *arena)
{
    arena_reset(arena);
    free(arena->block);
    *arena = (struct arena){0};
}
