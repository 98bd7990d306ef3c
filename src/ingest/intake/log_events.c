#include "log_events.h"

#include "tickfan/base/number.h"

void log_events_fini(struct log_events *events)
{
    buf_fini(&events->id);
    buf_fini(&events->data);
}

static struct slice make_id(struct log_events *events, const struct notice *event)
{
    struct buf *id = &events->id;
    id->len = 0;
    number_add_uint(id, event->partition ? event->partition : events->process_id);
    buf_add_char(id, '-');
    number_add_uint(id, event->partition ? event->position.major : ++events->unplaced_count);
    buf_add_char(id, '-');
    number_add_uint(id, event->position.minor);
    return buf_slice(id);
}

bool log_events_send(struct log_events *events, struct handoff *handoff, unsigned stream,
                     const struct timed_message *message, const struct decoded *decoded,
                     size_t index)
{
    const struct decoded_record *record = &decoded->records[index];
    const struct partition *partition = message->given.partition;
    if (record->remove)
        return true;
    events->data.len = 0;
    record_add_json(&events->data, record);
    struct notice event = {.type = NOTICE_EVENT,
                           .stream = stream,
                           .owner = record->owner,
                           .key = record->key,
                           .partition = partition ? partition->id : 0,
                           .position = message->given.position,
                           .id_is_unique = record->event_id.len > 0,
                           .data = buf_slice(&events->data),
                           .age_ms = MAX(message->now_ms - message->time_ms, 0),
                           .arrived_us = message->arrived_us};
    event.position.minor += partition ? index : 0;
    event.id = event.id_is_unique ? record->event_id : make_id(events, &event);
    return handoff_notify(handoff, &event);
}
