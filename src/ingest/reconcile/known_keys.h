/* What is remembered of each key: its fields, what each source last did to it, and when it has been
 * updated. This is the one place that knows whether a key is alive: it is while it has a field.
 *
 * A key with no field stays for a while as a removal marker, so that an older message or a seed
 * does not bring it back. */
#pragma once

#include "../heap.h"
#include "field_names.h"
#include "key_groups.h"
#include "reconciler.h"

/* A field that is gone stays as long as its key, with the stamp of its last write. */
struct field_entry {
    struct stamp stamp;
    union {
        uint64_t bits; /* of a value that is no text */
        char *text;    /* only while `changed`; NULL if the value is deferred */
    };
    uint32_t text_len;
    uint16_t id;
    uint8_t source;
    uint8_t type : 4; /* enum value_type */
    bool changed : 1; /* the table has yet to be told */
    bool shown : 1;   /* the table has it */
};

/* One source's part in a key. */
struct source_entry {
    struct source_entry *next;
    struct stamp last;    /* of its latest message about the key */
    struct stamp cleared; /* of its latest removal or replacement */
    struct accepted_order *order;
    struct group_member *scope;
    struct group_member *message_key;
    unsigned source;
    uint32_t rebuilt_in; /* the last reading whose repeats made it anew, or 0; see step_back.h */
};

/* A time in which a key was never silent for `ttl`. */
struct period {
    int64_t first_ms;
    int64_t last_ms;
    /* A late message may yet join the two, so the silence counts only once the stream's time has
     * passed it. */
    struct period *later;
};

enum change_list {
    CHANGES_NONE,
    CHANGES_RESTING, /* none, and it may be packed */
    CHANGES_QUEUED,
    CHANGES_HELD,
};

/* A member that outlasts the handover must be packed too: see packed_keys.h. */
struct key_entry {
    struct named named;
    struct heap_node due; /* in `expiries` while alive, and in `markers` while not */
    struct field_entry *fields;
    struct source_entry sources; /* the first to speak of it; most keys have no other */
    struct owner_names *own_names;
    struct period period; /* the earliest; empty (first > last) if it was never updated */
    struct period *latest_period;
    struct list change;
    int64_t arrived_us; /* of the last message since it rested, or INT64_MAX */
    uint16_t field_count;
    uint16_t field_capacity;
    uint16_t live_count;
    uint8_t change_list;
    bool counted : 1; /* as alive, at the last known_keys_settle */
    bool was_shown : 1;
    /* Its own messages from one partition would not give it: another partition has written to it,
     * or a message about other keys has taken its message key. */
    bool depends_on_others : 1;
};

struct source_memory {
    struct source_rules rules;
    uint32_t epoch;            /* from 1; rises when messages may have been missed */
    uint32_t rebuilds_from;    /* the first reading to make a key anew since it caught up, or 0 */
    int64_t rebuilds_until_ms; /* no repeat that does so is later */
    struct time_span day; /* with `reset`: the trading day of the stream's time, in Unix time */
    int64_t day_start_ms; /* on the feed's clock */
    struct map scopes;
    struct map message_keys;
};

struct known_keys {
    unsigned stream;
    int64_t ttl_ms;
    int64_t memory_ms;        /* how long a removal marker stays */
    int64_t time_ms;          /* no earlier message is still to come */
    int64_t markers_until_ms; /* markers age only up to this time */
    struct source_memory *sources[SOURCES_MAX];
    struct field_names names;
    struct batch notices; /* about names, until the next handover */
    struct map keys;
    size_t alive_count;
    bool keys_depend_on_others; /* `max_keys` has refused a key, or a whole list has been old */
    struct heap expiries;       /* a key there may be due later than it says, but never sooner */
    struct heap markers;
    struct key_groups groups;

    uint64_t held_sources; /* a bit for each */
    struct list queued;    /* keys with changes for the table */
    struct list held;      /* keys whose changes are all of held sources */
    struct list resting;   /* open keys with no changes, the longest so first */
    size_t resting_count;
    size_t packed_count;
    struct buf packed;
    uint64_t queued_count; /* ever */
    uint64_t handed_count;
};

/* Whether what a source wrote with `held` stands against a write with `next`. */
static inline bool known_keys_outranks(const struct known_keys *known, unsigned source,
                                       struct stamp held, struct stamp next)
{
    if (stamp_is_backfill(next))
        return !stamp_is_backfill(held) && held.epoch == known->sources[source]->epoch;
    return stamp_is_later(held, next);
}

/* Whether repeats have begun to make it anew, and its source has not caught up since. */
static inline bool source_entry_is_half_rebuilt(const struct known_keys *known,
                                                const struct source_entry *entry)
{
    uint32_t from = known->sources[entry->source]->rebuilds_from;
    return from && entry->rebuilt_in >= from;
}

static inline bool key_entry_is_listed(const struct key_entry *key)
{
    return key->change_list > CHANGES_RESTING;
}

static inline void key_entry_unlist(struct known_keys *known, struct key_entry *key)
{
    known->resting_count -= key->change_list == CHANGES_RESTING;
    key->change_list = CHANGES_NONE;
    list_remove(&key->change);
}

/* For a key that is in no list. */
static inline void key_entry_rest(struct known_keys *known, struct key_entry *key)
{
    known->resting_count++;
    key->arrived_us = INT64_MAX;
    key->change_list = CHANGES_RESTING;
    list_append(&known->resting, &key->change);
}

static inline bool key_entry_has_changes(const struct key_entry *key)
{
    for (size_t i = 0; i < key->field_count; i++)
        if (key->fields[i].changed)
            return true;
    return false;
}

void known_keys_init(struct known_keys *known, unsigned stream,
                     const struct stream_options *options);
void known_keys_fini(struct known_keys *known);
/* The caller goes on to known_keys_settle. */
struct key_entry *known_keys_add(struct known_keys *known, struct name name, unsigned source);
/* Of its last update or removal. A source that is ahead of a replay may have removed it long after
 * the replay did. */
int64_t key_entry_latest_ms(const struct key_entry *key);
/* Follows every change to a key, which was at `time_ms`. */
void known_keys_settle(struct known_keys *known, struct key_entry *key, int64_t time_ms);
/* Ends the key's time as a removal marker, and frees it once the table knows that it is gone. */
void known_keys_forget(struct known_keys *known, struct key_entry *key);
/* Forgets up to `limit` markers that are past their time or their number. Returns whether more are.
 */
bool known_keys_forget_markers(struct known_keys *known, size_t limit);
/* Puts the key in that list. A key that is queued keeps its place. */
void known_keys_list(struct known_keys *known, struct key_entry *key, enum change_list list);
/* Tells the source's deriver, if it has one, that the source has no part in the key. */
void known_keys_tell_dropped(const struct known_keys *known, unsigned source, struct name key);

/* `key` may be NULL. */
struct source_entry *source_entry_find(struct key_entry *key, unsigned source);
struct source_entry *source_entry_open(struct key_entry *key, unsigned source);
void source_entry_leave_groups(struct known_keys *known, struct source_entry *entry);
