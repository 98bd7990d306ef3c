/* A seeded simulation of the way from messages to the table.
 *
 * One feed is published to several replicas, each of which runs the production decoder, sequencer,
 * reconciler and table. Only the readers are stand-ins. Replicas restart, read their partitions in
 * any interleaving, lose links, are paused and see a broker step back. The model (model.c) applies
 * the same messages one by one, in the order of their timestamps.
 *
 *     sim_ingest [FIRST_SEED [COUNT]]
 *
 * With VERBOSE set, it prints what each replica does and, if a check fails, the feed. */
#pragma once

#include "tickfan/base/random.h"
#include "tickfan/ingest/intake.h"
#include "tickfan/store/table.h"

enum {
    REPLICAS = 3,
    SOURCES = 3,
    PARTITIONS = 3, /* of a source, at most */
    OWNERS = 2,
    KEYS = 6,
    SCOPES = 3,
    FIELDS = 4, /* the last is fed by the Pub/Sub source alone */
    MESSAGES_MAX = 600,
    ORDER_WINDOW_MS = 4000,
    NONE = -1,
    /* In place of a field's value, which is otherwise its message's number. */
    ABSENT = 0,
    NULLED = -1,
};

struct sim_source {
    enum update_mode mode;
    enum {
        UNORDERED,
        ORDER_BY_RECORD,
        ORDER_BY_LIST
    } order;
    enum {
        NO_SCOPE,
        SCOPE_BY_PATH,
        SCOPE_BY_KEY
    } scope;
    enum {
        NO_KEYS,
        RECORD_KEYS,
        OTHER_KEYS,
        GROUP_KEYS
    } keys;              /* of its messages */
    int partition_count; /* 0: Pub/Sub, with a seed or, for owners, a load */
    bool spreads;        /* a key may be in any partition */
    bool required;
    bool picks_snapshots; /* it has `snapshot_when` */
};

static inline bool has_lists(const struct sim_source *source)
{
    return source->mode == UPDATE_SNAPSHOT || source->scope != NO_SCOPE;
}

struct scenario {
    struct stream_options stream;
    struct sim_source sources[SOURCES];
    int source_count;
    /* For the cases where docs/sources.md says that order matters: a running replica gets messages
     * as they are published, and an outage cuts all of its sources. */
    bool in_step;
    struct source_options options[SOURCES];
};

struct sim_record {
    int key;
    bool remove;
    int order;
    int fields[FIELDS];
};

struct sim_message {
    int source;
    int partition;
    int64_t unix_ms;
    int owner;
    int scope;
    int message_key; /* NONE, a record's number, or KEYS and more for a key of another kind */
    bool is_tombstone;
    bool is_snapshot; /* it meets `snapshot_when` */
    bool is_large;
    bool is_lost; /* its broker has stepped back, or is about to */
    int order;
    struct sim_record records[KEYS];
    int record_count;
};

struct model_order {
    bool known;
    int value;
    int64_t unix_ms;
};

struct model_key {
    int values[FIELDS];
    int fed_by[FIELDS];
    int64_t last_absent_ms[FIELDS];
    int64_t updated_ms;
    int scope[SOURCES];
    int message_key[SOURCES];
    struct model_order order[SOURCES];
};

struct table_model {
    struct model_key keys[OWNERS][KEYS];
    struct model_order list_order[SOURCES][OWNERS * SCOPES];
};

struct sim_reader {
    struct partition *partition;
    bool started;
    bool behind;
    bool stepped_back;
    int64_t kept_until_ms;
    int next; /* the first message that it has yet to look at */
    int offset;
    int target;
};

struct sim_link {
    struct sim_reader readers[PARTITIONS];
    bool up;
    bool caught_up;
    bool was_held;                 /* at the last swap */
    int backfills_due;             /* answers that the intake has yet to apply */
    int backfill_in;               /* steps until they come, or NONE */
    struct table_model backfilled; /* what they say */
    bool decoding;
};

struct replica {
    struct ingest_world *world;
    struct metrics *metrics;
    struct intake *intake;
    struct table *table;
    struct list woken;
    uint64_t tick;
    int64_t steady_offset_ms;
    bool paused;
    struct sim_link links[SOURCES];
    struct source_status statuses[SOURCES];
    int shown[OWNERS][KEYS][FIELDS];
};

struct ingest_world {
    uint64_t seed;
    bool verbose;
    struct random random;
    struct scenario scenario;
    int64_t unix_ms;
    struct sim_message messages[MESSAGES_MAX + 1]; /* from 1 */
    int message_count;
    int counter; /* for `order_by` */
    uint32_t partition_ids[SOURCES][PARTITIONS];
    struct replica replicas[REPLICAS];
    struct buf text;
};

static inline int pick(struct ingest_world *world, int count)
{
    return (int)random_below(&world->random, (uint64_t)count);
}

static inline bool one_in(struct ingest_world *world, int count)
{
    return pick(world, count) == 0;
}

static inline bool has_owners(const struct ingest_world *world)
{
    return world->scenario.stream.access == ACCESS_OWNER;
}

/* feed.c */
void scenario_choose(struct ingest_world *world);
void scenario_fini(struct scenario *scenario);
/* Returns the message. */
struct sim_message *feed_publish(struct ingest_world *world);
/* The last message again with new values, for its broker to lose. False if it will not do. */
bool feed_publish_lost(struct ingest_world *world);
struct slice owner_text(const struct ingest_world *world, int owner);
/* What a broker would hand over. It lasts until the next call. */
struct codec_message feed_render(struct ingest_world *world, const struct sim_message *message);
void feed_print(struct ingest_world *world);

/* model.c: the table at this time. */
void model_build(const struct ingest_world *world, int64_t unix_ms, struct table_model *model);

/* replica.c */
void replica_start(struct ingest_world *world, struct replica *replica);
void replica_stop(struct replica *replica);
void replica_connect(struct replica *replica, int source);
void replica_cut(struct replica *replica, int source);
void replica_resume(struct replica *replica);
void replica_see_step_back(struct replica *replica, int source, int partition);
/* Reads some messages, or all, and works on them. */
void replica_read(struct replica *replica, bool all);
/* Works without reading. */
void replica_idle(struct replica *replica);
/* Takes a batch into the table. */
void replica_swap(struct replica *replica);
void replica_read_table(struct replica *replica, int values[OWNERS][KEYS][FIELDS]);
bool replica_is_behind(const struct replica *replica, int source);
