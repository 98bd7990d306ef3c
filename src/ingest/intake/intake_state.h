/* The intake's own state. intake.c takes what readers say, pipeline.c moves messages on, and
 * outcome.c counts what came of them. */
#pragma once

#include "../derive/deriver.h"
#include "../losses.h"
#include "../order/sequencer.h"
#include "health.h"
#include "log_events.h"
#include "tickfan/base/list.h"

/* An answer to `load` that has been applied, and is announced once the table has its records. */
struct applied_answer {
    struct list link;
    uint64_t queued_count; /* of the reconciler, by then */
    bool usable;
    size_t owner_len;
    char owner[];
};

struct source_intake {
    unsigned index;
    struct stream_intake *stream;
    struct source_queues queues;
    struct decoder *decoder;
    bool names_fields;             /* its mapping does */
    struct deriver *deriver;       /* or NULL */
    struct waiting_message *large; /* being decoded elsewhere, or waiting for its turn after that */
    const struct decoded *decoded; /* of `large`, once that is done */
    bool starting;                 /* it is still warming up, by its reader's word */
    bool dropping;                 /* its stream has been told of the break */
    int64_t refusals_end_ms; /* when unknown schema ids may be asked for again; 0 if not due */
    bool has_derived;        /* since its deriver last heard of a break */
    int64_t catch_up_start_ms;
    int64_t last_catch_up_ms; /* the length of the one that this catch-up follows, or 0 */
    bool has_fence;
    uint64_t fence; /* the table is current when the reconciler has handed over this many */
    struct list answers;
    int64_t last_message_ms; /* Unix time; 0 once it has been handed over */
    int64_t heard_us;        /* when its last message arrived, or fell due */
    struct source_health health;
    struct losses losses;
    struct metric *messages;
    struct metric *last_message;
};

struct stream_intake {
    unsigned index;
    struct feed_clock clock;
    struct sequencer sequencer;
    struct reconciler *reconciler;  /* NULL for a log */
    struct source_intake *applying; /* whose large message is part of the way in */
    size_t next_event;              /* of that message */
    size_t since_advance;           /* messages applied since the stream's time was last moved */
    int64_t advanced_ms;
    bool expiry_due;
    bool time_is_stale; /* a source has come or gone since then, which may move the time back */
    bool has_read_since_advance; /* other than seeds and loads */
    bool told_of_step;           /* of the system's clock, on a delayed stream */
    struct metric *fields_refused;
};

struct intake {
    struct intake_hooks hooks;
    struct stream_intake *streams;
    size_t stream_count;
    struct source_intake *sources;
    size_t source_count;
    bool is_busy;
    size_t open_keys_max; /* of each stream; see packed_keys.h */
    struct log_events events;
    struct handoff handoff;
};

/* The only way to move `sequencer.now_ms`, so that no standstill goes unnoticed. */
void pipeline_set_now(struct stream_intake *stream, int64_t now_ms);
/* Applies the message now if it is next and small, and leaves it waiting otherwise. */
void pipeline_take(struct intake *intake, struct source_intake *source,
                   struct timed_message *message);
/* Likewise for news of the source or of a partition, which may be NULL. */
void pipeline_take_notice(struct intake *intake, struct source_intake *source,
                          enum notice_type type, const struct partition *partition,
                          struct partition_position position);
void pipeline_note_heard(struct source_intake *source, struct moment now);
/* The source's output is held back from now until it has caught up. */
void pipeline_hold(struct source_intake *source);
/* Shows the source's status, as far as the table allows. */
void pipeline_show_status(struct intake *intake, struct source_intake *source, struct moment now);

/* `decoded` is NULL for a tombstone. */
void outcome_note(struct source_intake *source, const struct message *message,
                  const struct decoded *decoded, struct reconcile_tally *tally);
