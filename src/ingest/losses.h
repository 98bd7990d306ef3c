/* Counts what a source leaves out, by reason, and logs it at a limited rate with its place. */
#pragma once

#include "reconcile/reconciler.h"
#include "tickfan/base/log.h"
#include "tickfan/base/metric.h"

/* X(ID, metric label, text), beside the decoder's reasons. Those before EVENT_AHEAD are no errors.
 */
#define LOSSES(X)                                                                                  \
    X(OUTDATED, "outdated", NULL)                                                                  \
    X(EXPIRED, "expired", "a record was older than ttl when it arrived")                           \
    X(NO_FIELDS, "no_fields", NULL)                                                                \
    X(OLD_BUCKET, "old_bucket", NULL)                                                              \
    X(EVENT_AHEAD, "event_time_ahead", "a trade is left out, as it is dated over an hour ahead")   \
    X(LONG_BAR_KEY, "bad_key", "a trade is left out, as its bar's key would be over 256 bytes")    \
    X(MAX_KEYS, "max_keys", "a new key was refused, as the stream holds max_keys")                 \
    X(STREAM_FIELDS, "too_many_fields", "field left out, as the stream has too many field names")  \
    X(WRONG_OWNER, "wrong_owner", "a record belongs to another owner than was asked for")          \
    X(QUEUE_FULL, "queue_full", "dropped, as too much is waiting")                                 \
    X(TOO_MANY_EVENTS, "too_many_events", "events left out, as the message holds too many")        \
    X(NO_VALUE, "no_value", "it has neither a value to read nor a key to remove")                  \
    X(LONG_TOMBSTONE, "bad_key", "a tombstone is ignored, as its key is over 1,024 bytes")         \
    X(BAD_TIMESTAMP, "bad_timestamp",                                                              \
      "dropped from a delayed stream, as its timestamp is missing or in the future")               \
    X(BOOK_GAP, "book_gap", "book withdrawn until its next snapshot, as an update is missing")     \
    X(BOOK_LOST, "book_lost", "books withdrawn until their next snapshots, as messages were lost") \
    X(BOOK_TOO_LARGE, "book_too_large", "book withdrawn, as a side has too many levels")           \
    X(BOOK_NOT_HELD, "book_not_held",                                                              \
      "too many updates wait for a snapshot; the oldest is dropped")                               \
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
void losses_add_tally(struct losses *losses, const struct message *message,
                      const struct reconcile_tally *tally);
const char *loss_text(enum loss loss);
/* Does nothing if `count` is 0. */
void losses_add(struct losses *losses, const struct message *message, enum loss loss, size_t count);
/* The same, with the key named in the log. */
void losses_add_of_key(struct losses *losses, const struct message *message, struct slice key,
                       enum loss loss, size_t count);
/* The same where no message is the cause. */
void losses_add_of_source(struct losses *losses, enum loss loss, size_t count);
