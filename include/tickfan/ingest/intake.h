/* The way from message bytes to a batch. Readers tell it what they read and how far they have got,
 * and it needs no thread, broker or clock of its own, so a simulation can stand in for them.
 * All but intake_swap and intake_decode is for one thread. */
#pragma once

#include "tickfan/base/clock.h"
#include "tickfan/ingest/ingest.h"
#include "tickfan/ingest/message.h"

enum {
    QUEUE_BYTES_MAX = 8 * 1024 * 1024 /* of log events that wait for the next tick */
};

struct intake_hooks {
    void *context;
    /* Call intake_decode, on any thread, and then intake_decoded. */
    void (*decode_elsewhere)(void *context, unsigned source);
    /* The table has the records of an answer to `load`; or the answer did not fit the mapping. */
    void (*answer_applied)(void *context, unsigned source, struct slice owner, bool usable);
    /* What a backlog or a burst of changes needed has been freed. May be NULL. */
    void (*memory_freed)(void *context);
    /* GET this path from the source's registry, until intake_schema_answer takes what came. */
    void (*fetch_schema)(void *context, unsigned source, const char *path);
    /* Its catch-up took so long that there may be a new backlog: mark its partitions as behind
     * until they reach the ends that they have now. May be NULL. */
    void (*resync)(void *context, unsigned source);
};

/* How a source's readers are doing. */
struct source_report {
    enum source_state state;
    enum link_state link;
    bool knows_quiet_keys; /* once it is live: it replays, seeds or loads */
    int64_t lag;           /* messages behind the broker; -1 when unknown */
    char detail[SOURCE_DETAIL_BYTES];
};

enum {
    STANDSTILL_MS = 2000,    /* without a call of intake_work: the process was stopped */
    LAST_CATCH_UP_MS = 2000, /* a longer one is followed by another */
};

enum intake_pace {
    INTAKE_IDLE,        /* call again after any other call, and every few tens of milliseconds */
    INTAKE_AWAITS_SWAP, /* the batch is full */
    INTAKE_BUSY,        /* call again at once */
};

/* Makes the metric cells. */
struct intake *intake_create(const struct ingest_options *options, const struct intake_hooks *hooks,
                             struct moment now);
void intake_destroy(struct intake *intake);

/* Copies the message if it has to wait. Returns false if it was dropped for want of room, which
 * happens only to sources without partitions; the stream is told of the break. */
bool intake_message(struct intake *intake, unsigned source, const struct message *message,
                    struct moment now);
/* The steady time at which its last message arrived or, on a delayed stream, fell due. */
int64_t intake_heard_us(const struct intake *intake, unsigned source);
/* As clients are told, which may be for longer than its readers say. */
bool intake_is_warming(const struct intake *intake, unsigned source);
/* Whether a source that can wait should. */
bool intake_is_full(const struct intake *intake, unsigned source);
/* Whether the last intake_work left something that it can do at once. */
bool intake_is_busy(const struct intake *intake);
bool intake_is_amid_large_message(const struct intake *intake);
/* The source may have missed messages here. */
void intake_break(struct intake *intake, unsigned source);
void intake_report(struct intake *intake, unsigned source, const struct source_report *report,
                   struct moment now);
void intake_owner_loaded(struct intake *intake, unsigned stream, struct slice owner);
/* Counts a failed fetch of the source's `load`, and logs it at a limited rate. */
void intake_load_failed(struct intake *intake, unsigned source, const char *why);

/* The partition lasts as long as the intake, and so must `name`. */
struct partition *intake_add_partition(struct intake *intake, unsigned source, const char *name,
                                       int number);
/* It is read from here on, and what lies before is unknown. `last_unix_ms` is the timestamp of its
 * last message, or 0: if the broker has stepped back, what was read from after that is undone. */
void intake_partition_starts(struct intake *intake, struct partition *partition,
                             struct partition_position position, int64_t last_unix_ms);
/* Everything before this position has been given. */
void intake_partition_read(struct intake *intake, struct partition *partition,
                           struct partition_position position);
/* While one of its partitions has a backlog, a source's messages are put in order of time, and
 * clients are shown none of them. */
void intake_partition_behind(struct partition *partition, bool behind);
/* Everything has been given that the broker held when it was asked, at this steady time. Without
 * such word a quiet partition holds up the stream's time, and nothing expires. */
void intake_partition_ended(struct partition *partition, int64_t asked_us);
/* Whether its stream is delayed, and it has been read past what is due. It then has no backlog and
 * no lag, however much more the broker holds. */
bool intake_partition_is_ahead(const struct partition *partition);
/* After the process has stood still, and before the readers look: what was ahead may be overdue. */
void intake_note_time(struct intake *intake, struct moment now);
/* Whether it is so far ahead of the others that it should be paused, or stay paused. */
bool intake_partition_is_full(const struct partition *partition, bool paused);

/* Does a bounded part of what waits: messages, expiry, and filling the batch. */
enum intake_pace intake_work(struct intake *intake, struct moment now);
void intake_decode(struct intake *intake, unsigned source);
void intake_decoded(struct intake *intake, unsigned source);
/* False if this is no registry's answer. Otherwise the source goes on. */
MUST_USE bool intake_schema_answer(struct intake *intake, unsigned source, long status,
                                   struct slice body, struct moment now);
/* The source is stale until it has an answer, and has applied what waited for it. */
void intake_registry_failed(struct intake *intake, unsigned source, const char *why);
/* As ingest_swap. */
const struct batch *intake_swap(struct intake *intake);
