/* Open addressing with linear probing. Removal shifts entries back, so there are no tombstones.
 *
 * A large map is divided by hash into parts that each grow and shrink alone, so that no call moves
 * more than a few thousand items of a million. Parts grow by a quarter, to leave little unused. */
#include "tickfan/base/map.h"

#include <stdlib.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
    CAPACITY_MIN = 8,
    KEPT_CAPACITY = 256,
    WHOLE_COUNT_MAX = 12288,
    PART_BITS = 8,
    PART_COUNT = 1 << PART_BITS,
};

struct map_slot {
    uint64_t hash;
    void *item;
};

static uint64_t process_seed;

void hash_set_seed(uint64_t seed)
{
    process_seed = seed;
}

uint64_t hash_stable(struct slice bytes, uint64_t salt)
{
    return XXH3_64bits_withSeed(bytes.ptr, bytes.len, salt);
}

uint64_t hash_bytes(struct slice bytes, uint64_t salt)
{
    return hash_stable(bytes, salt ^ process_seed);
}

static size_t part_count(const struct map *map)
{
    return map->parts ? PART_COUNT : 1;
}

static struct map_part *part_at(const struct map *map, size_t index)
{
    return map->parts ? &map->parts[index] : (struct map_part *)&map->whole;
}

/* Some callers' hashes have only 32 bits. The highest bits of this choose the part, and the next
 * the slot. */
static uint32_t spread(uint64_t hash)
{
    return (uint32_t)(hash * UINT64_C(0x9e3779b97f4a7c15) >> 32);
}

static struct map_part *part_for(const struct map *map, uint64_t hash)
{
    return part_at(map, spread(hash) >> (32 - PART_BITS));
}

static size_t home_slot(const struct map_part *part, uint64_t hash)
{
    return (uint64_t)(spread(hash) << PART_BITS) * part->capacity >> 32;
}

static size_t next_slot(const struct map_part *part, size_t slot)
{
    return slot + 1 == part->capacity ? 0 : slot + 1;
}

static size_t slots_between(const struct map_part *part, size_t from, size_t to)
{
    return to >= from ? to - from : to + part->capacity - from;
}

void *map_find(const struct map *map, uint64_t hash, map_matches *matches, const void *key)
{
    const struct map_part *part = part_for(map, hash);
    if (part->count == 0)
        return NULL;
    for (size_t i = home_slot(part, hash); part->slots[i].item; i = next_slot(part, i))
        if (part->slots[i].hash == hash && (!matches || matches(part->slots[i].item, key)))
            return part->slots[i].item;
    return NULL;
}

static void place(struct map_part *part, struct map_slot slot)
{
    size_t i = home_slot(part, slot.hash);
    while (part->slots[i].item)
        i = next_slot(part, i);
    part->slots[i] = slot;
    part->count++;
}

static void resize(struct map_part *part, uint32_t capacity)
{
    struct map_part old = *part;
    *part = (struct map_part){mem_zalloc(capacity, sizeof *part->slots), capacity};
    for (size_t i = 0; i < old.capacity; i++)
        if (old.slots[i].item)
            place(part, old.slots[i]);
    free(old.slots);
}

static void add(struct map *map, struct map_slot slot)
{
    struct map_part *part = part_for(map, slot.hash);
    if (part->count >= part->capacity / 4 * 3)
        resize(part, MAX(CAPACITY_MIN, part->capacity + part->capacity / (map->parts ? 4 : 1)));
    place(part, slot);
}

static void divide(struct map *map)
{
    struct map_part whole = map->whole;
    map->whole = (struct map_part){0};
    map->parts = mem_zalloc(PART_COUNT, sizeof *map->parts);
    for (size_t i = 0; i < whole.capacity; i++)
        if (whole.slots[i].item)
            add(map, whole.slots[i]);
    free(whole.slots);
}

void map_insert(struct map *map, uint64_t hash, void *item)
{
    if (map->whole.count == WHOLE_COUNT_MAX)
        divide(map);
    add(map, (struct map_slot){hash, item});
    map->count++;
}

static bool is_sparse(const struct map_part *part)
{
    return part->capacity > KEPT_CAPACITY && part->count < part->capacity / 16;
}

static size_t slot_of(const struct map_part *part, uint64_t hash, const void *item)
{
    size_t slot = home_slot(part, hash);
    for (; part->slots[slot].item != item; slot = next_slot(part, slot))
        REQUIRE(part->slots[slot].item);
    return slot;
}

void map_replace(struct map *map, uint64_t hash, const void *item, void *replacement)
{
    struct map_part *part = part_for(map, hash);
    part->slots[slot_of(part, hash, item)].item = replacement;
}

void map_remove(struct map *map, uint64_t hash, const void *item)
{
    struct map_part *part = part_for(map, hash);
    size_t hole = slot_of(part, hash, item);
    for (size_t i = next_slot(part, hole); part->slots[i].item; i = next_slot(part, i)) {
        size_t home = home_slot(part, part->slots[i].hash);
        if (slots_between(part, home, i) >= slots_between(part, hole, i)) {
            part->slots[hole] = part->slots[i];
            hole = i;
        }
    }
    part->slots[hole].item = NULL;
    part->count--;
    map->count--;
    if (is_sparse(part))
        resize(part, part->capacity / 4);
}

/* The upper half of a position is the part, and the lower half the slot. */
void *map_next(const struct map *map, size_t *position)
{
    for (size_t index; (index = *position >> 32) < part_count(map); *position = (index + 1) << 32) {
        const struct map_part *part = part_at(map, index);
        while ((uint32_t)*position < part->capacity) {
            void *item = part->slots[(uint32_t)(*position)++].item;
            if (item)
                return item;
        }
    }
    return NULL;
}

void map_clear(struct map *map)
{
    /* After one burst, a map that is cleared every tick must not stay large. */
    if (map->parts || is_sparse(&map->whole))
        map_fini(map);
    else if (map->count)
        memset(map->whole.slots, 0, map->whole.capacity * sizeof *map->whole.slots);
    map->count = map->whole.count = 0;
}

void map_fini(struct map *map)
{
    for (size_t i = 0; i < part_count(map); i++)
        free(part_at(map, i)->slots);
    free(map->parts);
    *map = (struct map){0};
}
