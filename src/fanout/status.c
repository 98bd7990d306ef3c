/* How the hub is doing. Nothing here names a user, an owner or a key. */
#include <inttypes.h>

#include "client.h"
#include "tickfan/base/text.h"

size_t hub_stream_count(const struct hub *hub)
{
    return hub->stream_count;
}

bool hub_ready(const struct hub *hub)
{
    for (size_t i = 0; i < hub->options.source_count; i++)
        if (hub->options.sources[i].required && !hub->sources[i].caught_up)
            return false;
    return true;
}

bool hub_overloaded(const struct hub *hub)
{
    return hub->late_ticks > hub_ticks(hub, hub->options.pacing.interval_ms);
}

static const char *truth(bool value)
{
    return value ? "true" : "false";
}

static void add_stream(struct buf *out, const struct hub *hub, size_t index)
{
    const struct stream *stream = &hub->streams[index];
    buf_printf(out, "{\"name\":\"%s\",\"kind\":\"%s\",\"warming\":%s,", stream->options->name,
               stream->table ? "state" : "log", truth(hub->warming_streams >> index & 1));
    if (stream->table)
        buf_printf(out, "\"keys\":%zu,\"fields\":%zu,\"partial\":%s}", stream->table->live_count,
                   stream->table->field_count, truth(!stream->complete));
    else
        buf_printf(out, "\"events\":%zu,\"bytes\":%zu}", stream->log->event_count,
                   stream->log->bytes);
}

static void add_known(struct buf *out, const char *name, bool known, int64_t value)
{
    if (known)
        buf_printf(out, ",\"%s\":%" PRId64, name, value);
    else
        buf_printf(out, ",\"%s\":null", name);
}

static void add_source(struct buf *out, const struct hub *hub, size_t index, struct moment now)
{
    static const char *const states[] = {"warming", "live", "stale"};
    const struct hub_source *source = &hub->options.sources[index];
    const struct source_status *status = &hub->sources[index];
    buf_printf(out, "{\"name\":\"%s\",\"stream\":\"%s\",\"required\":%s,\"state\":\"%s\"",
               source->name, hub->streams[source->stream].options->name, truth(source->required),
               states[status->state]);
    add_known(out, "since", status->since_ms != 0, status->since_ms);
    add_known(out, "lag", status->lag >= 0, status->lag);
    add_known(out, "silent_ms", status->last_message_ms != 0,
              MAX(0, now.unix_ms - status->last_message_ms));
    buf_add_text(out, ",\"detail\":");
    text_add_json(out, slice_of(status->detail));
    buf_add_char(out, '}');
}

void hub_add_status(const struct hub *hub, struct buf *out, struct moment now)
{
    buf_printf(out,
               "\"tick\":%" PRIu64 ",\"late_ms\":%" PRIu64 ",\"clients\":%zu,\"views\":%zu,"
               "\"blocked\":%.0f,\"streams\":[",
               hub->tick, hub->late_ticks * (uint64_t)hub->options.tick_ms, hub->stream_count,
               hub->selections.count, metric_get(hub->cells.blocked));
    for (size_t i = 0; i < hub->options.stream_count; i++) {
        buf_add_text(out, i ? "," : "");
        add_stream(out, hub, i);
    }
    buf_add_text(out, "],\"sources\":[");
    for (size_t i = 0; i < hub->options.source_count; i++) {
        buf_add_text(out, i ? "," : "");
        add_source(out, hub, i, now);
    }
    buf_add_text(out, "],\"slowest\":[");
    outbox_add_slowest(hub, out);
    buf_add_char(out, ']');
}
