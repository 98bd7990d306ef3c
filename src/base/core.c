#include "tickfan/base/core.h"

#include <stdio.h>
#include <stdlib.h>

void core_abort(const char *file, int line, const char *what)
{
    fprintf(stderr, "tickfan: internal error at %s:%d: %s\n", file, line, what);
    abort();
}

static void *allocated(void *memory)
{
    if (!memory)
        core_abort(__FILE__, __LINE__, "out of memory");
    return memory;
}

void *mem_alloc(size_t size)
{
    return allocated(malloc(size ? size : 1));
}

void *mem_zalloc(size_t count, size_t size)
{
    return allocated(calloc(count ? count : 1, size));
}

void *mem_resize(void *old, size_t count, size_t size)
{
    return allocated(reallocarray(old, count ? count : 1, size));
}

void *mem_grow(void *array, size_t count, size_t *capacity, size_t size)
{
    if (array && count < *capacity)
        return array;
    *capacity = MAX(4, count * 2);
    return mem_resize(array, *capacity, size);
}
