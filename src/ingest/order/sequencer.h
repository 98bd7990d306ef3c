/* Puts the messages of one stream in the order of their times, and knows the stream's time.
 *
 * A broker hands over a backlog a partition at a time. So while a source catches up, its messages
 * wait here, in a queue for each partition, until no partition that is behind can still give an
 * earlier one. A source that is live waits for nobody: its messages pass without being copied.
 *
 * A log needs no such order. Its messages wait only behind a large one, first come first served.
 *
 * On a delayed stream, log or not, each message also waits until it is due. The queues are kept
 * short then, as the rest can wait at the broker. */
#pragma once

#include "../heap.h"
#include "../timed_message.h"
#include "tickfan/base/calendar.h"

enum {
    WAITING_BYTES_MAX = 64 * 1024 * 1024, /* of a stream, before the fullest partitions pause */
    WAITING_SOURCE_BYTES_MAX = 4 * 1024 * 1024, /* of a source that has nothing left to wait for */
    DELAYED_BYTES_MAX = 4 * 1024 * 1024,        /* of a stream, in messages that are not due */
    /* A record may reach its broker this long after its timestamp, without being taken for late. */
    IN_FLIGHT_MS = 500,
};

struct waiting_message {
    struct waiting_message *next;
    struct message_queue *queue;
    struct message_block *block;
    struct timed_message message;
    bool is_notice; /* no message, but news that keeps its place among them */
    enum notice_type notice;
    int64_t sort_key;
    size_t size;
    char bytes[];
};

struct message_queue {
    struct partition partition; /* all zeros for a source's two other queues */
    struct source_queues *source;
    struct waiting_message *first;
    struct waiting_message *last;
    size_t bytes;
    struct heap_node head; /* in its source's `heads`, unless it is empty */
    int64_t last_sort_key;
    bool has_dropped;      /* a message, since the last that it took */
    bool behind;           /* its reader has yet to reach the end that it found */
    int64_t read_until_ms; /* no earlier message is still to be read */
    int64_t whole_from_ms; /* as in a timed_message; INT64_MAX until that is known */

    /* What has been read, by which repeats are known after the broker steps back. */
    int64_t earliest_ms;
    int64_t latest_ms;
    struct partition_position first_position;
    uint64_t first_hash;  /* of the message there */
    bool must_meet_first; /* a partition that was made anew will not have it */
    struct partition_position furthest;
    int64_t repeats_until_ms;
    struct partition_position repeats_until;
    int64_t kept_until_ms;
    uint32_t reading;
};

struct source_queues {
    struct sequencer *sequencer;
    struct source_queues *next;
    enum source_feed {
        FEED_NONE,
        FEED_PLAIN,
        FEED_PARTITIONED
    } feed;
    bool required;
    enum link_state link;
    bool was_reached;
    bool catching_up;   /* set by its owner */
    bool is_warming;    /* likewise: its stream is not served without it */
    bool set_aside;     /* likewise: its next message cannot be applied yet */
    bool registry_down; /* likewise: and that may last */

    struct message_queue plain;    /* Pub/Sub messages, and breaks */
    struct message_queue backfill; /* seeds and loads */
    struct message_queue **partitions;
    size_t partition_count;
    size_t partition_capacity;
    struct heap heads;
    size_t bytes;
    size_t behind_count;
    size_t awaited_count; /* of the partitions that are behind, those with nothing waiting */
};

/* All zeros is one for a state stream with no sources. */
struct sequencer {
    bool is_log;
    bool is_delayed;
    int64_t now_ms;              /* on the feed's clock; kept up to date by its owner */
    struct time_span standstill; /* likewise: the latest, with those that came just before it */
    struct source_queues *sources;
    size_t partition_count;
    size_t bytes;
    int64_t arrivals;
    uint32_t readings;
};

void sequencer_add_source(struct sequencer *sequencer, struct source_queues *source,
                          enum source_feed feed, bool required);
void sequencer_fini(struct sequencer *sequencer);
struct partition *sequencer_add_partition(struct source_queues *source, struct partition partition);

static inline struct message_queue *queue_of(const struct partition *partition)
{
    return CONTAINER_OF(partition, struct message_queue, partition);
}

void queue_set_behind(struct message_queue *queue, bool behind);
/* All that the broker had at this time has been read. */
void queue_note_end(struct message_queue *queue, int64_t time_ms);
/* Unless this position is its very first, it had messages that will not be read. */
void queue_note_start(struct message_queue *queue, struct partition_position position);
/* It is read from a new place, which may lie before the old one. `last_ms` is the time of the
 * broker's last message, or INT64_MAX. */
void queue_note_restart(struct message_queue *queue, struct partition_position start,
                        int64_t last_ms);
/* Whether its reader has come to a message that is not due yet. */
bool queue_is_ahead(const struct message_queue *queue);
/* Whether its reader should pause it, or leave it paused. */
bool queue_is_full(const struct message_queue *queue, bool paused);

/* Notes that the message has been read, and marks it if it is a repeat. Returns its queue. */
struct message_queue *sequencer_receive(struct source_queues *source,
                                        struct timed_message *message);
/* Whether a message of this queue is next, and so need not be copied. */
bool sequencer_is_next(const struct message_queue *queue, const struct timed_message *message);
/* Whether any of the source's messages waits for something other than its time. */
bool sequencer_has_backlog(const struct source_queues *source);
struct waiting_message *sequencer_push(struct message_queue *queue,
                                       const struct timed_message *message);
/* The message to apply next, or NULL if all must wait. It stays in its queue until it is popped. */
struct waiting_message *sequencer_next(const struct sequencer *sequencer);
void sequencer_pop(struct waiting_message *waiting);
/* The time before which every message of every source has been applied. */
int64_t sequencer_time(struct sequencer *sequencer);
/* That time leaves out seeds and loads that wait, and a source whose broker is away. This is the
 * earliest that those may give, or INT64_MAX. */
int64_t sequencer_passed_over_ms(const struct sequencer *sequencer);
