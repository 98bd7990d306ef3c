#include "handoff.h"

#include "tickfan/ingest/intake.h"

/* No frame is made while a batch is applied, so a batch must take well under a tick. */
enum {
    WEIGHT_PER_TICK_MS = 3000,
    WEIGHT_TICK_MS_MIN = 10,
    WEIGHT_PER_LOCK = 2000,
    NOTICE_WEIGHT = 6,
};

void handoff_init(struct handoff *handoff, size_t source_count, int64_t tick_ms)
{
    handoff->source_count = source_count;
    handoff->weight_max = (size_t)MAX(tick_ms, WEIGHT_TICK_MS_MIN) * WEIGHT_PER_TICK_MS;
    handoff->filling = &handoff->batches[0];
    handoff->taken = &handoff->batches[1];
    pthread_mutex_init(&handoff->lock, NULL);
}

void handoff_fini(struct handoff *handoff)
{
    batch_fini(&handoff->batches[0]);
    batch_fini(&handoff->batches[1]);
    pthread_mutex_destroy(&handoff->lock);
}

bool handoff_notify(struct handoff *handoff, const struct notice *notice)
{
    pthread_mutex_lock(&handoff->lock);
    batch_notify(handoff->filling, notice);
    if (handoff->filling->notice_bytes >= QUEUE_BYTES_MAX)
        handoff->events_full = true;
    bool has_room = (handoff->weights[notice->stream] += NOTICE_WEIGHT) < handoff->weight_max;
    pthread_mutex_unlock(&handoff->lock);
    return has_room;
}

bool handoff_has_room(struct handoff *handoff, unsigned stream)
{
    pthread_mutex_lock(&handoff->lock);
    bool has_room = handoff->weights[stream] < handoff->weight_max;
    pthread_mutex_unlock(&handoff->lock);
    return has_room;
}

void handoff_records(struct handoff *handoff, unsigned stream, struct reconciler *reconciler,
                     int64_t now_ms)
{
    for (bool has_room = true; has_room && reconciler_has_changes(reconciler);) {
        pthread_mutex_lock(&handoff->lock);
        size_t *weight = &handoff->weights[stream];
        has_room = *weight < handoff->weight_max;
        if (has_room)
            *weight += reconciler_hand_over(reconciler, handoff->filling, now_ms, WEIGHT_PER_LOCK);
        pthread_mutex_unlock(&handoff->lock);
    }
}

void handoff_status(struct handoff *handoff, unsigned source, const struct source_status *status)
{
    pthread_mutex_lock(&handoff->lock);
    int64_t last_message_ms = handoff->statuses[source].last_message_ms;
    handoff->statuses[source] = *status;
    handoff->statuses[source].last_message_ms = last_message_ms;
    pthread_mutex_unlock(&handoff->lock);
}

void handoff_last_message(struct handoff *handoff, unsigned source, int64_t unix_ms)
{
    pthread_mutex_lock(&handoff->lock);
    handoff->statuses[source].last_message_ms = unix_ms;
    pthread_mutex_unlock(&handoff->lock);
}

const struct batch *handoff_swap(struct handoff *handoff)
{
    struct batch *empty = handoff->taken;
    batch_reset(empty);
    pthread_mutex_lock(&handoff->lock);
    handoff->taken = handoff->filling;
    handoff->filling = empty;
    handoff->events_full = false;
    memset(handoff->weights, 0, sizeof handoff->weights);
    memcpy(handoff->taken->sources, handoff->statuses,
           handoff->source_count * sizeof *handoff->statuses);
    pthread_mutex_unlock(&handoff->lock);
    return handoff->taken;
}
