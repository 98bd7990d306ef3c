/* How the hub is doing. Nothing here names a user, an owner or a key. */
#include "state.h"

size_t hub_open_client_count(const struct hub *hub)
{
    return hub->clients.open_count;
}

bool hub_ready(const struct hub *hub)
{
    for (size_t i = 0; i < hub->streams.source_count; i++)
        if (hub->streams.sources[i].required && !hub->streams.statuses[i].caught_up)
            return false;
    return true;
}

int64_t hub_late_ms(const struct hub *hub)
{
    return (int64_t)hub->clients.late_ticks * hub->timing.tick_ms;
}

bool hub_overloaded(const struct hub *hub)
{
    return hub->clients.late_ticks > timing_ticks(&hub->timing, hub->timing.pacing.interval_ms);
}

static json_t *stream_status(const struct hub *hub, size_t index)
{
    const struct stream *stream = &hub->streams.items[index];
    const char *name = stream->options->name;
    bool warming = hub->streams.warming >> index & 1;
    if (stream->log)
        return json_pack("{s:s, s:s, s:b, s:I, s:I}", "name", name, "kind", "log", "warming",
                         warming, "events", (json_int_t)stream->log->event_count, "bytes",
                         (json_int_t)stream->log->bytes);
    return json_pack("{s:s, s:s, s:b, s:I, s:I, s:b}", "name", name, "kind", "state", "warming",
                     warming, "keys", (json_int_t)stream->table->live_count, "fields",
                     (json_int_t)stream->table->fields.count, "partial", !stream->complete);
}

static json_t *integer_if(bool known, int64_t value)
{
    return known ? json_integer(value) : json_null();
}

static json_t *lines_of(const char *text)
{
    json_t *lines = json_array();
    for (struct slice rest = slice_of(text); rest.len;)
        json_array_append_new(lines, json_from_text(slice_cut(&rest, '\n')));
    return lines;
}

static json_t *source_status(const struct hub *hub, size_t index, struct moment now)
{
    static const char *const states[] = {"warming", "live", "stale"};
    const struct hub_source *source = &hub->streams.sources[index];
    const struct source_status *status = &hub->streams.statuses[index];
    int64_t silent_ms = MAX(0, now.unix_ms - status->last_message_ms);
    return json_pack(
        "{s:s, s:s, s:b, s:s, s:o, s:o, s:o, s:o, s:o}", "name", source->name, "stream",
        hub->streams.items[source->stream].options->name, "required", source->required, "state",
        states[status->state], "since", integer_if(status->since_ms != 0, status->since_ms), "lag",
        integer_if(status->lag >= 0, status->lag), "silent_ms",
        integer_if(status->last_message_ms != 0, silent_ms), "detail",
        json_from_text(slice_of(status->detail)), "warnings", lines_of(status->warnings));
}

static void set_count(json_t *object, const char *name, uint64_t count)
{
    json_object_set_new(object, name, json_integer((json_int_t)count));
}

void hub_add_status(const struct hub *hub, json_t *status, struct moment now)
{
    json_t *streams = json_array();
    for (size_t i = 0; i < hub->streams.count; i++)
        json_array_append_new(streams, stream_status(hub, i));
    json_t *sources = json_array();
    for (size_t i = 0; i < hub->streams.source_count; i++)
        json_array_append_new(sources, source_status(hub, i, now));
    set_count(status, "tick", hub->timing.tick);
    set_count(status, "late_ms", (uint64_t)hub_late_ms(hub));
    set_count(status, "clients", hub->clients.open_count);
    set_count(status, "views", hub->selections.by_hash.count);
    set_count(status, "queries", hub->selections.quota.count);
    set_count(status, "blocked", (uint64_t)metric_get(hub->clients.metrics.blocked));
    json_object_set_new(status, "streams", streams);
    json_object_set_new(status, "sources", sources);
    json_object_set_new(status, "slowest", send_queue_slowest(&hub->clients));
}
