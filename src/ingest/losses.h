/* Counts what a source leaves out, by reason, and logs it at a limited rate with its place. */
#pragma once

#include "tickfan/base/log.h"
#include "tickfan/base/metric.h"
#include "tickfan/ingest/message.h"

/* X(ID, metric label, text), beside the decoder's reasons. */
#define LOSSES(X)                                                                                  \
    X(OUTDATED, "outdated", NULL)                                                                  \
    X(MAX_KEYS, "max_keys", "a new key was refused, as the stream holds max_keys")                 \
    X(STREAM_FIELDS, "too_many_fields", "field left out, as the stream has too many field names")  \
    X(WRONG_OWNER, "wrong_owner", "a record belongs to another owner than was asked for")          \
    X(QUEUE_FULL, "queue_full", "dropped, as the queue of events is full")                         \
    X(TOO_MANY_EVENTS, "too_many_events", "events left out, as the message holds too many")        \
    X(NO_VALUE, "no_value", "it has no `value` to read and no `key` to remove")                    \
    X(LOAD_FAILED, "load_failed", NULL)

enum loss {
#define X(id, label, text) LOSS_##id,
    LOSSES(X)
#undef X
    LOSS_COUNT
};

struct losses {
    const char *source;
    struct metric *skips[SKIP_REASON_COUNT];
    struct metric *others[LOSS_COUNT];
    struct log_limit limit;
    struct buf text;
};

void losses_init(struct losses *losses, const char *source, struct metrics *metrics);
void losses_fini(struct losses *losses);
void losses_add_skips(struct losses *losses, const struct message *message,
                      const struct decoded *decoded);
/* Does nothing if `count` is 0. */
void losses_add(struct losses *losses, const struct message *message, enum loss loss, size_t count);
