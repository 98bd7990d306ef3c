/* A hash set of pointers that the caller hashes and compares. All zeros is an empty map. */
#pragma once

#include "tickfan/base/slice.h"

struct map_part {
    struct map_slot *slots;
    uint32_t capacity;
    uint32_t count;
};

struct map {
    struct map_part whole;  /* while it is small */
    struct map_part *parts; /* once it has been large */
    size_t count;
};

/* Call once, before anything is hashed, so that clients and feeds cannot plan collisions. */
void hash_set_seed(uint64_t seed);
/* Differs from process to process. Chain calls through `salt` to hash several parts. */
uint64_t hash_bytes(struct slice bytes, uint64_t salt);
/* The same in every process and release, for names that replicas must agree on. */
uint64_t hash_stable(struct slice bytes, uint64_t salt);

typedef bool map_matches(const void *item, const void *key);

/* `matches` is asked only of items with this very hash. If it is NULL, the first will do. */
void *map_find(const struct map *map, uint64_t hash, map_matches *matches, const void *key);
/* The caller has made sure that no equal item is there. */
void map_insert(struct map *map, uint64_t hash, void *item);
void map_remove(struct map *map, uint64_t hash, const void *item);
void map_replace(struct map *map, uint64_t hash, const void *item, void *replacement);
/* Walks the items from `*position` = 0 until it returns NULL. Meanwhile they may only be replaced.
 */
void *map_next(const struct map *map, size_t *position);
/* Neither of these frees the items. */
void map_clear(struct map *map);
void map_fini(struct map *map);
