/* A state stream: the latest record per owner and key, stamped so that "what changed since tick
 * T?" can be answered for any T from the horizon on. */
#pragma once

#include "tickfan/store/change_stamp.h"
#include "tickfan/store/record.h"

enum {
    /* Removals, moves and versions are remembered this long, and no more of them than
     * HISTORY_SPARE + HISTORY_PER_KEY * keys. */
    TABLE_HISTORY_MS = 5 * 60 * 1000,
    TABLE_HISTORY_SPARE = 100000,
    TABLE_HISTORY_PER_KEY = 4,
};

enum key_watch_kind {
    KEY_WATCH_NAME,   /* the keys that fold to this text */
    KEY_WATCH_PREFIX, /* the keys whose folded form starts with it */
};

/* Exists while a view refers to it, so a view can wait for a key that is yet to come. That of a
 * name then stays as long as its records, for the next poll to find. */
struct key_watch {
    struct change_stamp last_change;
    struct record *records; /* of a name, tombstones too: see record_same_name */
    struct owner_table *owner_table;
    uint64_t hash;
    uint32_t references;
    uint16_t len;
    uint8_t kind;
    char text[];
};

static inline struct slice key_watch_text(const struct key_watch *key_watch)
{
    return (struct slice){key_watch->text, key_watch->len};
}

struct field_list {
    struct field *items;
    size_t count;
    size_t capacity;
};

/* What an owner table needs only if it is read, loaded or more than a few plain records. */
struct owner_extras {
    struct change_stamp loaded; /* what was told before is to be replaced by a snapshot */
    uint64_t horizon; /* a reader from before this tick may know its own fields by other ids */
    uint64_t versions_stamp;   /* a record last got a version */
    struct map by_key;         /* empty while there are only a few ids */
    struct free_ids *free_ids; /* NULL until a record is forgotten */
    size_t prefix_length_count;
    struct prefix_length *prefix_lengths;
    struct field_list *own_fields; /* NULL unless it has names beyond the shared ones */
    struct cell *root;
    int64_t load_asked_us;
    struct list idle; /* in its table, while it is kept only to remember that it is loaded */
    uint64_t idle_since;
    struct owner_table *owner_table; /* NULL in the empty extras that owner tables start with */
};

/* One owner's records. A stream that is not private has one owner table, whose owner is empty. */
struct owner_table {
    struct table *table;
    const struct owner_extras *extras; /* written through owner_table_open_extras */
    struct change_stamp last_change;   /* any record changed */
    uint64_t keys_stamp;               /* a key last came or went */
    struct record **records;           /* by id; NULL where the id is free */
    struct record *only_record;        /* `records`, while there is one id */
    struct list changed;
    struct record *key_index;
    uint64_t hash;
    uint32_t id_count;
    uint32_t references;
    uint32_t owner_len;
    char owner[];
};

struct table {
    const struct stream_options *options;
    struct list *woken;
    uint64_t tick;
    uint64_t horizon;     /* changes up to this tick may be forgotten */
    uint64_t break_stamp; /* owners loaded before this tick must be loaded again */
    uint64_t mark;
    struct field_list fields;
    struct computed *computed;          /* NULL if the stream has no computed fields */
    struct versioned_fields *versioned; /* NULL until versions are asked for */
    int lat_field;                      /* -1 until the feed has it */
    int lon_field;
    size_t live_count;
    size_t placed_count;
    size_t tombstone_count;
    size_t departure_count;
    size_t version_count;
    struct map owner_tables;
    struct map key_watches;
    struct list tombstones;
    struct list departures;
    struct list versions;
    struct list idle_owner_tables;
    struct buf folded;
    struct buf scratch;
};

/* The watchers of change stamps that are set are handed `woken`. */
struct table *table_create(const struct stream_options *options, struct list *woken);
/* Every reference must have been released. */
void table_destroy(struct table *table);
/* Starts a tick, and forgets what happened up to tick `forget_until`. */
void table_advance(struct table *table, uint64_t tick, uint64_t forget_until);
void table_add_field(struct table *table, struct slice name);
void table_add_owner_field(struct table *table, struct slice owner, struct slice name);
void table_forget_owner_fields(struct table *table, struct slice owner);
void table_apply(struct table *table, const struct pending_record *update);

struct owner_table *owner_table_acquire(struct table *table, struct slice owner);
void owner_table_release(struct owner_table *owner_table);
struct owner_extras *owner_table_open_extras(struct owner_table *owner_table);
void owner_table_mark_loaded(struct table *table, struct slice owner);
bool owner_table_is_loaded(const struct owner_table *owner_table);

/* A reader from before this tick needs a snapshot. */
static inline uint64_t owner_table_horizon(const struct owner_table *owner_table)
{
    const struct owner_extras *extras = owner_table->extras;
    return MAX(owner_table->table->horizon, MAX(extras->horizon, extras->loaded.tick));
}

/* An owner's ids follow on from the shared ones, as it gets any only once those are used up. */
static inline size_t owner_table_field_count(const struct owner_table *owner_table)
{
    const struct field_list *own = owner_table->extras->own_fields;
    return owner_table->table->fields.count + (own ? own->count : 0);
}

static inline const struct field *owner_table_field(const struct owner_table *owner_table,
                                                    size_t id)
{
    return id < STREAM_FIELDS_MAX ? &owner_table->table->fields.items[id]
                                  : &owner_table->extras->own_fields->items[id - STREAM_FIELDS_MAX];
}

/* `text` is folded. A key watch keeps its owner table alive. */
struct key_watch *key_watch_acquire(struct owner_table *owner_table, enum key_watch_kind kind,
                                    struct slice text);
void key_watch_release(struct key_watch *key_watch);
/* Takes no reference. NULL if there is no such key watch. */
struct key_watch *key_watch_find(const struct owner_table *owner_table, enum key_watch_kind kind,
                                 struct slice text);

/* NULL if there is no such record or tombstone. */
struct record *owner_table_find(const struct owner_table *owner_table, struct slice key);
/* The first record with this folded name, or NULL. */
struct record *key_index_find(const struct owner_table *owner_table, struct slice name);

typedef bool record_visitor(struct record *record, void *context);
/* Visits, in the order of their names, the records whose names start with the folded prefix. Stops,
 * and returns false, if the visitor does. */
bool key_index_visit(const struct owner_table *owner_table, struct slice prefix,
                     record_visitor *visit, void *context);
