#include <stdlib.h>

#include "internal.h"

static bool has_owner(const void *item, const void *key)
{
    const struct owner_table *owner_table = item;
    return slice_equal((struct slice){owner_table->owner, owner_table->owner_len},
                       *(const struct slice *)key);
}

struct owner_table *owner_table_acquire(struct table *table, struct slice owner)
{
    static const struct owner_extras no_extras;
    uint64_t hash = hash_bytes(owner, 0);
    struct owner_table *owner_table = map_find(&table->owner_tables, hash, has_owner, &owner);
    if (!owner_table) {
        owner_table = mem_zalloc(1, sizeof *owner_table + owner.len);
        owner_table->table = table;
        owner_table->extras = &no_extras;
        owner_table->records = &owner_table->only_record;
        owner_table->hash = hash;
        owner_table->owner_len = (uint32_t)owner.len;
        if (owner.len)
            memcpy(owner_table->owner, owner.ptr, owner.len);
        list_init(&owner_table->changed);
        map_insert(&table->owner_tables, hash, owner_table);
    }
    if (owner_table->references++ == 0 && owner_table->extras->owner_table)
        list_remove(&owner_table_open_extras(owner_table)->idle);
    return owner_table;
}

struct owner_extras *owner_table_open_extras(struct owner_table *owner_table)
{
    if (owner_table->extras->owner_table)
        return (struct owner_extras *)owner_table->extras;
    struct owner_extras *extras = mem_zalloc(1, sizeof *extras);
    extras->owner_table = owner_table;
    list_init(&extras->idle);
    owner_table->extras = extras;
    return extras;
}

static void destroy_extras(struct owner_extras *extras)
{
    list_remove(&extras->idle);
    map_fini(&extras->by_key);
    if (extras->free_ids)
        free(extras->free_ids->ids);
    free(extras->free_ids);
    free(extras->prefix_lengths);
    free(extras);
}

void owner_table_destroy(struct owner_table *owner_table)
{
    map_remove(&owner_table->table->owner_tables, owner_table->hash, owner_table);
    if (owner_table->extras->owner_table)
        destroy_extras(owner_table_open_extras(owner_table));
    if (owner_table->id_count > 1)
        free(owner_table->records);
    free(owner_table);
}

void owner_table_release(struct owner_table *owner_table)
{
    if (--owner_table->references > 0)
        return;
    /* Otherwise someone who polls and owns nothing would be loaded again and again. */
    if (owner_table->extras->loaded.tick || owner_table->extras->load_asked_us) {
        struct owner_extras *extras = owner_table_open_extras(owner_table);
        extras->idle_since = owner_table->table->tick;
        list_append(&owner_table->table->idle_owner_tables, &extras->idle);
    } else {
        owner_table_destroy(owner_table);
    }
}

void owner_table_mark_loaded(struct table *table, struct slice owner)
{
    struct owner_table *owner_table = owner_table_acquire(table, owner);
    change_stamp_set(&owner_table_open_extras(owner_table)->loaded, table->tick, table->woken);
    owner_table_release(owner_table);
}

bool owner_table_is_loaded(const struct owner_table *owner_table)
{
    return owner_table->extras->loaded.tick > owner_table->table->break_stamp;
}
