/* Asks the leaders where partitions end. Unlike librdkafka's cached watermarks, the answer is
 * current while a partition is paused, and there is none while its leader is lost. */
#pragma once

#include <librdkafka/rdkafka.h>

#include "tickfan/worker/worker.h"

enum {
    KAFKA_ENDS_TIMEOUT_MS = 2000,
};

/* `ends` is borrowed, and NULL after a failure. An element may have an error of its own. */
typedef void kafka_ends_done(void *context, const rd_kafka_topic_partition_list_t *ends);

/* Takes `partitions`, and calls `done` once, later, on the worker's loop. `client` must last until
 * then. */
void kafka_query_ends(struct worker *worker, rd_kafka_t *client,
                      rd_kafka_topic_partition_list_t *partitions, kafka_ends_done *done,
                      void *context);
