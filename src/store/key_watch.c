#include <stdlib.h>

#include "internal.h"
#include "tickfan/base/fold.h"

/* A changed key is looked up among the prefixes once for each length in use. */
struct prefix_length {
    uint32_t length;
    uint32_t key_watch_count;
};

struct key_watch_key {
    const struct owner_table *owner_table;
    enum key_watch_kind kind;
    struct slice text;
};

static bool has_key(const void *item, const void *key)
{
    const struct key_watch *key_watch = item;
    const struct key_watch_key *wanted = key;
    return key_watch->owner_table == wanted->owner_table && key_watch->kind == wanted->kind &&
           slice_equal(key_watch_text(key_watch), wanted->text);
}

static uint64_t key_watch_hash(const struct owner_table *owner_table, enum key_watch_kind kind,
                               struct slice text)
{
    return hash_bytes(text, owner_table->hash + kind);
}

struct key_watch *key_watch_find(const struct owner_table *owner_table, enum key_watch_kind kind,
                                 struct slice text)
{
    struct key_watch_key key = {owner_table, kind, text};
    return map_find(&owner_table->table->key_watches, key_watch_hash(owner_table, kind, text),
                    has_key, &key);
}

static struct prefix_length *prefix_length(struct owner_extras *extras, uint32_t length)
{
    size_t count = extras->prefix_length_count;
    for (size_t i = 0; i < count; i++)
        if (extras->prefix_lengths[i].length == length)
            return &extras->prefix_lengths[i];
    extras->prefix_lengths =
        mem_resize(extras->prefix_lengths, count + 1, sizeof *extras->prefix_lengths);
    extras->prefix_lengths[extras->prefix_length_count++] = (struct prefix_length){length, 0};
    return &extras->prefix_lengths[count];
}

static void join_records(struct key_watch *name)
{
    name->records = key_index_find(name->owner_table, key_watch_text(name));
    for (struct record *record = name->records; record; record = record_same_name(record)) {
        record->watch = name;
        name->references++;
        name->last_change.tick = MAX(name->last_change.tick, record->stamp);
    }
}

static struct key_watch *key_watch_create(struct owner_table *owner_table, enum key_watch_kind kind,
                                          struct slice text)
{
    REQUIRE(text.len <= UINT16_MAX);
    struct key_watch *key_watch = mem_zalloc(1, sizeof *key_watch + text.len);
    key_watch->owner_table = owner_table;
    key_watch->hash = key_watch_hash(owner_table, kind, text);
    key_watch->kind = (uint8_t)kind;
    key_watch->len = (uint16_t)text.len;
    memcpy(key_watch->text, text.ptr, text.len);
    if (kind == KEY_WATCH_PREFIX) {
        key_watch->last_change.tick =
            owner_table->last_change.tick; /* any past change may have been under it */
        prefix_length(owner_table_open_extras(owner_table), key_watch->len)->key_watch_count++;
    } else {
        join_records(key_watch);
    }
    map_insert(&owner_table->table->key_watches, key_watch->hash, key_watch);
    owner_table->references++;
    return key_watch;
}

struct key_watch *key_watch_acquire(struct owner_table *owner_table, enum key_watch_kind kind,
                                    struct slice text)
{
    struct key_watch *key_watch = key_watch_find(owner_table, kind, text);
    if (!key_watch)
        key_watch = key_watch_create(owner_table, kind, text);
    key_watch->references++;
    return key_watch;
}

void key_watch_release(struct key_watch *key_watch)
{
    if (--key_watch->references > 0)
        return;
    struct owner_table *owner_table = key_watch->owner_table;
    if (key_watch->kind == KEY_WATCH_PREFIX) {
        struct owner_extras *extras = owner_table_open_extras(owner_table);
        struct prefix_length *entry = prefix_length(extras, key_watch->len);
        if (--entry->key_watch_count == 0)
            *entry = extras->prefix_lengths[--extras->prefix_length_count];
    }
    map_remove(&owner_table->table->key_watches, key_watch->hash, key_watch);
    free(key_watch);
    owner_table_release(owner_table);
}

void key_watch_stamp(struct owner_table *owner_table, const struct record *record)
{
    struct table *table = owner_table->table;
    const struct owner_extras *extras = owner_table->extras;
    if (record->watch)
        change_stamp_set(&record->watch->last_change, table->tick, table->woken);
    if (extras->prefix_length_count == 0)
        return;
    struct slice name = fold_text(&table->folded, record_key(record));
    for (size_t i = 0; i < extras->prefix_length_count; i++) {
        struct slice start = {name.ptr, extras->prefix_lengths[i].length};
        struct key_watch *prefix =
            start.len <= name.len ? key_watch_find(owner_table, KEY_WATCH_PREFIX, start) : NULL;
        if (prefix)
            change_stamp_set(&prefix->last_change, table->tick, table->woken);
    }
}
