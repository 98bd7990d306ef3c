/* The stage between decoding and reconciling. A source whose records depend on its earlier messages
 * has one deriver, which turns what was decoded into ordinary records. Only state streams have any.
 *
 * What a deriver gives is applied in the order in which it gives it, whatever the partitions and
 * times of the messages. It may also call reconciler_amend, to change a key without a message. */
#pragma once

#include "../losses.h"
#include "tickfan/ingest/source_options.h"

/* All of it outlasts the deriver, but for the two options. */
struct deriver_setup {
    unsigned source;
    const struct source_options *options;
    const struct stream_options *stream;
    struct reconciler *reconciler;
    struct losses *losses;
    const struct feed_clock *clock;
    const int64_t *now_ms; /* on that clock, as of the last pass */
    /* The stream has no `ttl`, no other source and no load. So it does not matter when a field was
     * written, and a record that would only defer what is deferred already may be left out. */
    bool only_values_matter;
};

/* The first member of each kind's own state. */
struct deriver {
    const struct deriver_kind *kind;
};

struct deriver_kind {
    /* Sees every message but tombstones and repeats, after the keys of its records have expired if
     * they were due by its time. The result must last until the next call of `take`, also through
     * `key_dropped`, and may point into `decoded`. */
    const struct decoded *(*take)(struct deriver *deriver, const struct timed_message *message,
                                  const struct decoded *decoded);
    /* Messages were lost: just before `next` in its partition or, if that is NULL, until now. */
    void (*note_break)(struct deriver *deriver, const struct timed_message *next);
    /* No message from before this time is still to come. Does up to about `limit` things, and
     * returns whether more are due. May be NULL. */
    bool (*advance)(struct deriver *deriver, int64_t time_ms, size_t limit);
    /* The source no longer has a part in the key: it expired, went with a tombstone or a list, or
     * was refused. Not called for a removal that the deriver gave. Must not call the reconciler. */
    void (*key_dropped)(struct deriver *deriver, struct name key);
    /* The present value of a field that was given as deferred_value(which). Text must last until
     * the next call. Must not call the reconciler. May be NULL if nothing is deferred. */
    struct value (*resolve)(struct deriver *deriver, struct name key, unsigned which);
    void (*destroy)(struct deriver *deriver);
};

/* NULL if the source needs none. */
struct deriver *deriver_create(const struct deriver_setup *setup);
