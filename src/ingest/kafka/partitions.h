/* The partitions that a Kafka source reads, and how far each has got. */
#pragma once

#include "../source.h"
#include "probe.h"

struct kafka_partition {
    struct partition *identity;
    bool reading;
    bool paused;           /* while it is too far ahead of the others */
    bool began;            /* it has been read before, so a new start means a loss */
    bool is_new;           /* made after the source started, so it is read from its beginning */
    bool behind;           /* has not reached `target` */
    bool out_of_touch;     /* no probe has reached it since `target` was set */
    bool denied;           /* the broker refuses to let us read it */
    int64_t next;          /* offset */
    int64_t target;        /* the end when it began, when the broker came back or at a resync */
    int64_t high;          /* the end at the last probe; an open transaction counts as the end */
    int64_t written;       /* the true end, once `high` has been reached; until then negative */
    int64_t held_since_us; /* since when `high` has stood still below `written`, or 0 */
    int64_t asked_us;      /* when that probe began */
    int64_t probed;        /* `next` when that probe began */
    struct list read;      /* in `partitions.read` */
};

struct kafka_topic {
    rd_kafka_topic_t *handle;
    struct slice name;
    bool known; /* a broker has said which partitions it has, if any */
    struct kafka_partition **partitions;
    int partition_count;
};

struct kafka_partitions {
    struct source *source;
    rd_kafka_t *client;
    rd_kafka_queue_t *queue;
    struct kafka_topic *topics;
    size_t topic_count;
    struct buf headers; /* of the record at hand */
    size_t behind_count;
    size_t paused_count;
    int64_t asked_us;  /* when the latest probe began */
    int64_t resync_us; /* a probe from before this time gives no targets */
    bool lost;         /* messages were missed since this was last cleared */
    bool needs_probe;  /* at once */
    struct list read;  /* those that have moved on since partitions_announce */
};

void partitions_init(struct kafka_partitions *all, struct source *source, rd_kafka_t *client);
void partitions_fini(struct kafka_partitions *all);
/* Call when a probe is submitted. */
void partitions_before_probe(struct kafka_partitions *all);
/* Starts and stops partitions to match a probe that got an answer. `new_targets`: those that were
 * out of touch must reach their present end to count as caught up. */
void partitions_follow(struct kafka_partitions *all, const struct probe *probe, bool new_targets);
void partitions_lose_touch(struct kafka_partitions *all);
/* Takes every partition to have a backlog, until a new probe shows where its end is. */
void partitions_resync(struct kafka_partitions *all);
/* Goes on with those that were paused and have room again. */
void partitions_resume(struct kafka_partitions *all);
/* False if the broker refuses to let us read one of them. */
MUST_USE bool partitions_check(const struct kafka_partitions *all, struct error *why);
/* One in which a transaction has been open for some seconds, or NULL. */
const struct partition *partitions_find_held(const struct kafka_partitions *all);
/* Takes what the queue gave: a record, the end of a partition or an error. */
void partitions_take(struct kafka_partitions *all, const rd_kafka_message_t *record,
                     struct moment now);
/* Tells the log how far those have got that were read. */
void partitions_announce(struct kafka_partitions *all);
int64_t partitions_lag(const struct kafka_partitions *all);
