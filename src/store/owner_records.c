/* The records of an owner table, by key and by id. */
#include "internal.h"
#include "tickfan/base/fold.h"

enum {
    UNHASHED_IDS_MAX = 8
};

static uint32_t hash_key(struct slice key)
{
    return (uint32_t)hash_bytes(key, 0);
}

static bool has_key(const void *record, const void *key)
{
    return slice_equal(record_key(record), *(const struct slice *)key);
}

struct record *owner_table_find(const struct owner_table *owner_table, struct slice key)
{
    if (owner_table->id_count > UNHASHED_IDS_MAX)
        return map_find(&owner_table->extras->by_key, hash_key(key), has_key, &key);
    for (size_t id = 0; id < owner_table->id_count; id++)
        if (owner_table->records[id] && has_key(owner_table->records[id], &key))
            return owner_table->records[id];
    return NULL;
}

static uint32_t take_id(struct owner_table *owner_table)
{
    struct free_ids *unused = owner_table->extras->free_ids;
    if (unused && unused->count)
        return unused->ids[--unused->count];
    uint32_t count = owner_table->id_count++;
    /* There is room up to the next power of two. */
    if (count && (count & (count - 1)) == 0)
        owner_table->records = mem_resize(count > 1 ? owner_table->records : NULL,
                                          2 * (size_t)count, sizeof *owner_table->records);
    if (count == 1)
        owner_table->records[0] = owner_table->only_record;
    for (size_t id = 0; count == UNHASHED_IDS_MAX && id < count; id++)
        map_insert(&owner_table_open_extras(owner_table)->by_key, owner_table->records[id]->hash,
                   owner_table->records[id]);
    return count;
}

struct record *owner_table_add_record(struct owner_table *owner_table, struct slice key,
                                      size_t field_count)
{
    struct table *table = owner_table->table;
    struct slice name = fold_text(&table->folded, key);
    struct record *record = record_create(key, name, field_count, &table->scratch);
    record->hash = hash_key(key);
    record->id = take_id(owner_table);
    owner_table->records[record->id] = record;
    owner_table->references++;
    if (owner_table->id_count > UNHASHED_IDS_MAX)
        map_insert(&owner_table_open_extras(owner_table)->by_key, record->hash, record);
    struct record *first = key_index_add(owner_table, record, name);
    record->watch = key_watch_find(owner_table, KEY_WATCH_NAME, name);
    if (record->watch) {
        record->watch->references++;
        record->watch->records = first;
    }
    return record;
}

void owner_table_remove_record(struct owner_table *owner_table, struct record *record)
{
    struct owner_extras *extras = owner_table_open_extras(owner_table);
    struct slice name = fold_text(&owner_table->table->folded, record_key(record));
    struct record *first = key_index_remove(owner_table, record, name);
    if (record->watch) {
        record->watch->records = first;
        key_watch_release(record->watch);
    }
    if (owner_table->id_count > UNHASHED_IDS_MAX)
        map_remove(&extras->by_key, record->hash, record);
    if (!extras->free_ids)
        extras->free_ids = mem_zalloc(1, sizeof *extras->free_ids);
    struct free_ids *unused = extras->free_ids;
    unused->ids = mem_grow(unused->ids, unused->count, &unused->capacity, sizeof *unused->ids);
    unused->ids[unused->count++] = record->id;
    owner_table->records[record->id] = NULL;
    list_remove(&record->changed);
    record_destroy(record);
    owner_table_release(owner_table);
}
