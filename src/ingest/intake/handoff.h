/* The two batches that the ingest and serving threads take turns with, and the lock between them.
 * All but handoff_swap is for the ingest thread, which holds the lock only while it copies. */
#pragma once

#include <pthread.h>
#include <stdatomic.h>

#include "../reconcile/reconciler.h"

struct handoff {
    size_t source_count;
    size_t weight_max; /* that one stream may add to one batch */
    atomic_bool events_full;
    struct batch *taken;

    pthread_mutex_t lock; /* for what follows */
    struct batch *filling;
    size_t weights[STREAMS_MAX];
    struct source_status statuses[SOURCES_MAX];
    struct batch batches[2];
};

void handoff_init(struct handoff *handoff, size_t source_count, int64_t tick_ms);
void handoff_fini(struct handoff *handoff);
/* Returns false if the stream has now had its share of this batch. */
bool handoff_notify(struct handoff *handoff, const struct notice *notice);
bool handoff_has_room(struct handoff *handoff, unsigned stream);
/* Hands over the stream's changed records, as far as its share of this batch goes. */
void handoff_records(struct handoff *handoff, unsigned stream, struct reconciler *reconciler,
                     int64_t now_ms);
void handoff_status(struct handoff *handoff, unsigned source, const struct source_status *status);
void handoff_last_message(struct handoff *handoff, unsigned source, int64_t unix_ms);
const struct batch *handoff_swap(struct handoff *handoff);
