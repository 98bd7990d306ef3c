/* Where the feeder publishes. Requests are pipelined on one connection and never waited for, so a
 * server that falls behind shows up as age and does not slow the feed. */
#pragma once

#include "workload.h"

enum sink_type {
    SINK_REDIS,      /* the broker's message, on the channel `feed` */
    SINK_REDIS_JSON, /* {"KEY":{record}}, on the channel `feed` */
    SINK_NCHAN,      /* {"KEY":{record}}, on the key's channel */
    SINK_NCHAN_ONE,  /* all records of a flush as one object, on the channel `all` */
    SINK_CENTRIFUGO, /* {"KEY":{record}} on the key's channel, a flush as one batch request */
};

struct sink {
    enum sink_type type;
    int fd;
    struct buf channel;
    struct buf body;
    struct buf unsent;
};

/* Reads the arguments sink= and address=. */
void sink_init(struct sink *sink);
void sink_add(struct sink *sink, const struct workload *workload, size_t key);
/* Sends what the socket takes, and throws away the replies. */
void sink_flush(struct sink *sink);
