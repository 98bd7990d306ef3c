/* Makes the events of a log from decoded records. Each is made from its own message alone. */
#pragma once

#include "handoff.h"

/* All zeros but for `process_id`, which is random. */
struct log_events {
    uint64_t process_id; /* for the ids of events that have no place in a partition */
    uint64_t unplaced_count;
    struct buf id;
    struct buf data;
};

enum {
    MESSAGE_EVENTS_MAX = 1 << PARTITION_EVENT_BITS
};

void log_events_fini(struct log_events *events);
/* Hands over the event of record `index`. Returns false if the stream has now had its share of the
 * batch. */
bool log_events_send(struct log_events *events, struct handoff *handoff, unsigned stream,
                     const struct timed_message *message, const struct decoded *decoded,
                     size_t index);
