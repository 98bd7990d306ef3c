/* The records in hand, in two orders: by partition, for the commit point, and by key, for
 * delivery. It also decides when reading must stop. No I/O; the time is handed in. */
#pragma once

#include "health.h"
#include "record.h"
#include "tickfan/base/map.h"

enum {
    OFFSET_UNKNOWN = -1,
    BACKLOG_HOLD_MS = 250,
};

struct partition {
    struct list link;
    char *topic;
    int32_t id;
    struct list records; /* the unfinished ones, in the order read */
    size_t bytes;
    size_t in_flight;     /* attempts */
    int64_t next_offset;  /* all below it has been read */
    int64_t begun_offset; /* the highest ever attempted */
    bool full;            /* it should be paused */
    bool leaving;         /* nothing more is read; see schedule_revoke */

    /* The Kafka side's own. */
    bool paused;
    int64_t stored_offset;
    int64_t end_offset;
};

enum verdict {
    VERDICT_NONE,
    VERDICT_REJECTED,
    VERDICT_STUCK,
};

static inline const char *verdict_name(enum verdict verdict)
{
    return verdict == VERDICT_STUCK ? "stuck" : "rejected";
}

/* How the first record of a lane has fared. */
struct trouble {
    unsigned failures;
    int64_t failed_us;    /* last time */
    int64_t stuck_us;     /* spent failing while the sink took other records */
    unsigned stuck_count; /* failures that added to that */
    enum verdict verdict;
    char *reason; /* of the last failure at the sink */
};

/* The records of one key of one partition. It exists only while there are some. */
struct lane {
    struct list link; /* in one of the schedule's lists, or in none */
    struct partition *partition;
    uint64_t hash;
    struct relay_record *first;
    struct relay_record *last;

    /* The schedule's own. */
    size_t in_flight; /* how many records, from the first, are being attempted */
    int64_t begun_us;
    int64_t due_us;
    struct trouble trouble;
    struct standing standing;
};

static inline struct partition *partition_at(const struct list *link)
{
    return CONTAINER_OF(link, struct partition, link);
}

struct backlog {
    size_t buffer; /* it never holds more than twice this, and a record per partition */
    struct list partitions;
    struct map partitions_by_name;
    size_t full_count;
    struct map lanes;
    size_t records;
    size_t bytes;
    int64_t hold_end_us; /* 0 unless the buffer has filled */
};

void backlog_init(struct backlog *backlog, size_t buffer);
/* Every partition must be gone. */
void backlog_fini(struct backlog *backlog);

struct partition *backlog_add_partition(struct backlog *backlog, const char *topic, int32_t id);
struct partition *backlog_find_partition(const struct backlog *backlog, const char *topic,
                                         int32_t id);
/* Frees its records and lanes too. */
void backlog_drop_partition(struct backlog *backlog, struct partition *partition);

/* Keeps a copy. Returns the record's lane if that is new, otherwise NULL. */
struct lane *backlog_add(struct backlog *backlog, struct partition *partition,
                         const struct relay_record *record);
/* Kafka has nothing more to give below `offset`: what was not seen there is a hole. */
void backlog_reach(struct partition *partition, int64_t offset);
/* Frees the first `count` records. Returns false if that was all, and the lane is freed too. */
bool backlog_finish(struct backlog *backlog, struct lane *lane, size_t count);
/* Forgets the records above the highest that was attempted, as if they had not been read. */
void backlog_unread(struct backlog *backlog, struct partition *partition);

/* The first record that is not finished, or NULL. */
const struct relay_record *backlog_oldest(const struct partition *partition);
/* Where a successor must start, or OFFSET_UNKNOWN. */
int64_t backlog_commit_point(const struct partition *partition);

/* Ask before each read. Pausing a partition throws away what Kafka has prefetched, so a full
 * buffer first gets a moment to drain, with no reading at all. */
bool backlog_wants_records(struct backlog *backlog, int64_t now_us);
/* Updates `partition->full`. Call after adding to it, and now and then. */
void backlog_review(struct backlog *backlog, struct partition *partition, int64_t now_us);

/* TOPIC:PARTITION:OFFSET: the same on every attempt and on every instance. */
void backlog_add_event_id(struct buf *out, const struct relay_record *record);
