#include "tickfan/broker/kafka_prefetch.h"

#include <malloc.h>

enum {
    RECORD_OVERHEAD_BYTES = 512,
    BACKLOG_BYTES = 8 * 1024 * 1024, /* well below what fills the queue */
    RELEASE_AFTER_MS = 2000,
};

void kafka_prefetch_note(struct kafka_prefetch *prefetch, const rd_kafka_message_t *message,
                         int64_t now_us)
{
    prefetch->run_bytes = message ? prefetch->run_bytes + message->len + RECORD_OVERHEAD_BYTES : 0;
    if (prefetch->run_bytes >= BACKLOG_BYTES) {
        prefetch->wants_request = true;
        prefetch->run_bytes = 0;
        prefetch->backlog_us = now_us;
    } else if (!message && prefetch->has_stopped) {
        prefetch->wants_request = true;
        prefetch->has_stopped = false;
    }
}

void kafka_prefetch_release(struct kafka_prefetch *prefetch, int64_t now_us)
{
    if (!prefetch->backlog_us || now_us - prefetch->backlog_us < RELEASE_AFTER_MS * 1000)
        return;
    prefetch->backlog_us = 0;
    /* Each record was a small allocation, and the C library keeps those when they are freed. */
    malloc_trim(0);
}
