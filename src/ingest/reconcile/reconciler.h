/* All that a state stream remembers of earlier messages. It turns decoded records into the plain
 * sets and removals of a batch, and touches no clock, lock or socket.
 *
 * The result is that of applying the messages one by one in the order of their times. Those of one
 * partition must come in order. Those of different partitions need not, because each field keeps
 * the time of the message that set it, and nothing expires before reconciler_advance says that all
 * earlier messages have come. docs/sources.md has the cases where the order does matter.
 *
 * Times are milliseconds on the feed's clock (timed_message.h). */
#pragma once

#include "../named.h"
#include "../timed_message.h"
#include "tickfan/base/metric.h"
#include "tickfan/codec/totals_rules.h"

enum {
    /* How long a removal outranks seeded and loaded data: far more than a fetch may take. */
    REMOVAL_MEMORY_MS = 60000,
    REMOVAL_MARKERS_MAX = 1000000, /* of keys, and again of groups; past it the oldest go early */
};

struct source_rules {
    enum update_mode mode;
    int64_t order_window_ms;
    bool loads_owners;
    struct metric *expired; /* counts its keys whose time was over before they could be shown */
    const struct totals_rules *totals;
    const struct feed_clock *clock;
    struct deriver *deriver; /* or NULL */
};

/* Stands for a value that is costly to make. The source's deriver is asked for it when the table
 * takes the record, and so once for many messages. */
static inline struct value deferred_value(unsigned which)
{
    return (struct value){VALUE_JSON, .text = {NULL, which}};
}

/* What a message lost. */
struct reconcile_tally {
    size_t outdated;       /* records, to `order_by` or for having been read before */
    size_t keys_refused;   /* records, to `max_keys` */
    size_t fields_refused; /* for want of room in the record */
    size_t names_refused;  /* fields, for want of room for their names */
    size_t strangers;      /* loaded records of another owner than was asked for */
    size_t too_old;        /* records of new keys that were past `ttl` when they arrived */
};

struct reconciler *reconciler_create(unsigned stream, const struct stream_options *options);
/* Harmless on NULL. */
void reconciler_destroy(struct reconciler *reconciler);
void reconciler_add_source(struct reconciler *reconciler, unsigned source,
                           const struct source_rules *rules);

/* Both must last until reconciler_step has returned true. `decoded` is NULL for a tombstone. */
void reconciler_begin(struct reconciler *reconciler, const struct timed_message *message,
                      const struct decoded *decoded);
/* Applies up to about `limit` records of that message. Returns whether it is done. Until then, only
 * reconciler_hand_over and reconciler_pack may be called between steps. */
bool reconciler_step(struct reconciler *reconciler, size_t limit, struct reconcile_tally *tally);

/* Changes or removes a key that the source has a part in, and does nothing to any other. This is no
 * update: it is dated like the source's last message about the key. Not between steps. */
void reconciler_amend(struct reconciler *reconciler, unsigned source,
                      const struct decoded_record *record);
/* Expires the key now if it is due by this time, though the stream's time may lag. */
void reconciler_expire_key(struct reconciler *reconciler, struct name key, int64_t time_ms);

/* Messages were missed, so those before no longer outrank a seed or load. */
void reconciler_break(struct reconciler *reconciler, unsigned source);
/* No message from before this time is still to come. Removes up to `limit` things whose time is
 * over, and returns whether more are. */
bool reconciler_advance(struct reconciler *reconciler, int64_t time_ms, size_t limit);
/* Something of this time may yet come, so removals are remembered as they were then. */
void reconciler_age_markers_until(struct reconciler *reconciler, int64_t time_ms);

/* While a source is held, what its messages change is kept from the table. */
void reconciler_hold(struct reconciler *reconciler, unsigned source, bool held);
bool reconciler_has_changes(const struct reconciler *reconciler);
/* Moves changed records to the batch, the oldest first, until they weigh `limit`. Returns their
 * weight, which is about the number of their fields. */
size_t reconciler_hand_over(struct reconciler *reconciler, struct batch *batch, int64_t now_ms,
                            size_t limit);
/* Leaves no more than this many of the keys without changes in the form that is quick to change.
 * Returns true once when a burst is over, in which far more were in that form. */
bool reconciler_pack(struct reconciler *reconciler, size_t open_max);
/* How many changed records have been queued for the table, and how many of those have left. When
 * the second reaches what the first is now, all that is not held has been handed over. */
uint64_t reconciler_queued_count(const struct reconciler *reconciler);
uint64_t reconciler_handed_count(const struct reconciler *reconciler);
