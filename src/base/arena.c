#include "tickfan/base/arena.h"

#include <stdalign.h>
#include <stdlib.h>

enum {
    BLOCK_BYTES = 32 * 1024
};

struct arena_block {
    struct arena_block *older;
    size_t size;
    alignas(max_align_t) char bytes[];
};

void *arena_alloc(struct arena *arena, size_t size)
{
    REQUIRE(size < SIZE_MAX / 2);
    size = (size + alignof(max_align_t) - 1) & ~(alignof(max_align_t) - 1);
    if (!arena->block || arena->block->size - arena->used < size) {
        size_t block_size = MAX(size, BLOCK_BYTES);
        struct arena_block *block = mem_alloc(sizeof *block + block_size);
        block->older = arena->block;
        block->size = block_size;
        arena->block = block;
        arena->used = 0;
    }
    void *memory = arena->block->bytes + arena->used;
    arena->used += size;
    arena->total += size;
    return memory;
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
    *arena = (struct arena){.block = block};
}

void arena_fini(struct arena *arena)
{
    arena_reset(arena);
    free(arena->block);
    arena->block = NULL;
}
