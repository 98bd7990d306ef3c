#include "named.h"

#include <stdlib.h>

enum {
    PREFETCHED_BYTES = 192
};

static uint64_t hash_name(struct name name)
{
    return hash_bytes(name.name, name.owner.len ? hash_bytes(name.owner, 0) : 0);
}

static bool has_name(const void *item, const void *name)
{
    /* The name lies behind the thing, which will be read next anyway. */
    mem_prefetch(item, PREFETCHED_BYTES);
    return named_is(item, *(const struct name *)name);
}

void *named_search(const struct map *map, const struct name *name)
{
    return map_find(map, hash_name(*name), has_name, name);
}

static struct named *create(struct name name, size_t size)
{
    REQUIRE(size <= UINT16_MAX && name.name.len <= UINT16_MAX && name.owner.len >> 24 == 0);
    struct named *named = mem_zalloc(1, size + name.owner.len + name.name.len);
    char *bytes = (char *)named + size;
    if (name.owner.len)
        memcpy(bytes, name.owner.ptr, name.owner.len);
    if (name.name.len)
        memcpy(bytes + name.owner.len, name.name.ptr, name.name.len);
    *named = (struct named){(uint16_t)size, (uint16_t)name.name.len, name.owner.len & 0xffffff};
    return named;
}

void named_prefetch(const struct map *map, struct name name)
{
    mem_prefetch(map_find(map, hash_name(name), NULL, NULL), PREFETCHED_BYTES);
}

void *named_add(struct map *map, struct name name, size_t size)
{
    struct named *named = create(name, size);
    map_insert(map, hash_name(name), named);
    return named;
}

void *named_replace(struct map *map, const struct named *old, size_t size)
{
    struct named *named = create(named_name(old), size);
    map_replace(map, hash_name(named_name(old)), old, named);
    return named;
}

void named_delete(struct map *map, struct named *named)
{
    map_remove(map, hash_name(named_name(named)), named);
    free(named);
}

void named_delete_all(struct map *map)
{
    size_t position = 0;
    for (void *item; (item = map_next(map, &position));)
        free(item);
    map_fini(map);
}
