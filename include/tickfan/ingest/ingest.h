/* The ingest thread: it reads every source and conflates what they say into a batch, which the
 * serving thread takes each tick. */
#pragma once

#include "tickfan/base/metric.h"
#include "tickfan/ingest/source_options.h"
#include "tickfan/store/batch.h"

/* The arrays, and all that they point to, must outlive the ingest. */
struct ingest_options {
    const struct stream_options *streams;
    size_t stream_count;
    const struct source_options *sources; /* each has passed source_check */
    size_t source_count;
    struct metrics *metrics;
    int64_t tick_ms;      /* between swaps; 0 if they keep no pace */
    bool packs_every_key; /* at rest, and not only those of a large table: for tests */
};

/* Makes the metric cells and the clients. Fails only where waiting cannot help, such as for an
 * unreadable certificate; a broker that is down is no failure. */
MUST_USE struct ingest *ingest_create(const struct ingest_options *options, struct error *error);
/* Starts the thread, which takes no signals. */
void ingest_start(struct ingest *ingest);
/* Stops the thread if it runs, and frees all, the last batch too. Harmless on NULL. */
void ingest_destroy(struct ingest *ingest);

/* Takes all that came since the last call. The batch of that call is handed back by this one, and
 * must not be used again. For one thread. */
const struct batch *ingest_swap(struct ingest *ingest);
/* The steady time at which some swap was due, so that reads can be timed to come just before one.
 */
void ingest_set_tick_time(struct ingest *ingest, int64_t due_us);
/* Asks for an owner's records; NOTICE_LOADED follows them. From any thread. A repeat of a request
 * that is under way is dropped, and so is any request while too many wait: ask again. */
void ingest_load_owner(struct ingest *ingest, unsigned stream, struct slice owner);
