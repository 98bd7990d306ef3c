/* Looks after the queue that librdkafka fills ahead of a consumer. */
#pragma once

#include <librdkafka/rdkafka.h>

#include "tickfan/base/core.h"

/* All zeros is a new one. */
struct kafka_prefetch {
    /* librdkafka 2.0 rests for up to a second once its queue is full, however soon we empty it. Any
     * request to a broker ends the rest, so when this is set, clear it and make one. */
    bool wants_request;
    bool has_stopped;   /* set it on stopping a partition, whose records leave the queue unseen */
    size_t run_bytes;   /* taken since the queue was last empty, or since the last request */
    int64_t backlog_us; /* when there last was one; 0 once its memory has been given back */
};

/* For each result of reading the queue, NULL too. */
void kafka_prefetch_note(struct kafka_prefetch *prefetch, const rd_kafka_message_t *message,
                         int64_t now_us);
/* Call every few seconds, or more often. After a backlog, it returns free memory to the system. */
void kafka_prefetch_release(struct kafka_prefetch *prefetch, int64_t now_us);
