/* Things in a map that are found by an owner and a name. */
#pragma once

#include "tickfan/base/map.h"

/* The first member of each such thing. */
struct named {
    uint16_t size; /* of the thing, after which come the owner and the name */
    uint16_t name_len;
    uint32_t owner_len : 24;
    uint8_t form; /* for a map whose things differ in layout */
};

struct name {
    struct slice owner;
    struct slice name;
};

static inline struct name named_name(const struct named *named)
{
    const char *bytes = (const char *)named + named->size;
    return (struct name){{bytes, named->owner_len}, {bytes + named->owner_len, named->name_len}};
}

static inline bool named_is(const struct named *named, struct name name)
{
    struct name own = named_name(named);
    return slice_equal(own.name, name.name) && slice_equal(own.owner, name.owner);
}

void *named_search(const struct map *map, const struct name *name);

/* Each message asks several maps that are mostly empty. */
static inline void *named_find(const struct map *map, struct name name)
{
    return map->count ? named_search(map, &name) : NULL;
}

/* For a thing that is soon to be found. */
void named_prefetch(const struct map *map, struct name name);
/* Adds a zeroed thing of `size` bytes, which holds its own copy of the name. */
__attribute__((returns_nonnull)) void *named_add(struct map *map, struct name name, size_t size);
/* Puts such a thing in the place of `old`, which the caller frees. */
__attribute__((returns_nonnull)) void *named_replace(struct map *map, const struct named *old,
                                                     size_t size);
/* Takes it out of the map and frees it. */
void named_delete(struct map *map, struct named *named);
/* Frees every thing, and the map. */
void named_delete_all(struct map *map);
