#include <stdlib.h>

#include "internal.h"

static bool has_owner(const void *item, const void *key)
{
    const struct space *space = item;
    return slice_equal((struct slice){space->owner, space->owner_len}, *(const struct slice *)key);
}

struct space *space_acquire(struct table *table, struct slice owner)
{
    uint64_t hash = hash_bytes(owner, 0);
    struct space *space = map_find(&table->spaces, hash, has_owner, &owner);
    if (!space) {
        space = mem_zalloc(1, sizeof *space + owner.len);
        space->table = table;
        space->hash = hash;
        space->owner_len = (uint32_t)owner.len;
        if (owner.len)
            memcpy(space->owner, owner.ptr, owner.len);
        list_init(&space->changed);
        list_init(&space->idle);
        map_insert(&table->spaces, hash, space);
    }
    list_remove(&space->idle);
    space->references++;
    return space;
}

void space_destroy(struct space *space)
{
    map_remove(&space->table->spaces, space->hash, space);
    list_remove(&space->idle);
    free(space->records);
    free(space->free_ids);
    free(space->prefix_lengths);
    free(space);
}

void space_release(struct space *space)
{
    if (--space->references > 0)
        return;
    /* Otherwise someone who polls and owns nothing would be loaded again and again. */
    if (space->loaded.stamp || space->load_asked_us) {
        space->idle_since = space->table->tick;
        list_append(&space->table->idle_spaces, &space->idle);
    } else {
        space_destroy(space);
    }
}

void space_mark_loaded(struct table *table, struct slice owner)
{
    struct space *space = space_acquire(table, owner);
    signal_fire(&space->loaded, table->tick, table->woken);
    space_release(space);
}

bool space_is_loaded(const struct space *space)
{
    return space->loaded.stamp > space->table->break_stamp;
}

void space_add_record(struct space *space, struct record *record)
{
    if (space->free_count) {
        record->id = space->free_ids[--space->free_count];
    } else {
        space->records =
            mem_grow(space->records, space->id_count, &space->id_capacity, sizeof *space->records);
        record->id = (uint32_t)space->id_count++;
    }
    space->records[record->id] = record;
}

void space_remove_record(struct space *space, struct record *record)
{
    space->records[record->id] = NULL;
    space->free_ids = mem_grow(space->free_ids, space->free_count, &space->free_capacity,
                               sizeof *space->free_ids);
    space->free_ids[space->free_count++] = record->id;
    list_remove(&record->changed);
}
