/* An event as each transport carries it. */
#include <inttypes.h>

#include "client.h"
#include "tickfan/http/websocket.h"

const char *transport_name(enum transport transport)
{
    static const char *const names[] = {"sse", "websocket", "poll", "snapshot"};
    return names[transport];
}

const char *close_reason_name(enum close_reason reason)
{
    static const char *const names[] = {
#define X(id, label) label,
        CLOSE_REASONS(X)
#undef X
    };
    return names[reason];
}

void envelope_add_cursor(struct buf *out, const struct client *client)
{
    for (size_t i = 0; i < client->subscription_count; i++) {
        if (i)
            buf_add_char(out, '.');
        cursor_add_part(out, &client->subscriptions[i]);
    }
}

/* The id is the client's cursor if there is a client, and `id` otherwise. */
struct envelope {
    const char *event; /* NULL for data */
    const struct client *client;
    struct slice id;
};

static void add_id(struct buf *out, const struct envelope *envelope, struct slice before,
                   char after)
{
    if (!envelope->client && !envelope->id.len)
        return;
    buf_add(out, before);
    if (envelope->client)
        envelope_add_cursor(out, envelope->client);
    buf_add(out, envelope->id);
    buf_add_char(out, after);
}

static void add_enveloped(struct buf *out, enum transport transport,
                          const struct envelope *envelope, struct slice data)
{
    if (transport == TRANSPORT_SSE) {
        add_id(out, envelope, SLICE("id: "), '\n');
        if (envelope->event)
            buf_printf(out, "event: %s\n", envelope->event);
        buf_add(out, SLICE("data: "));
        buf_add(out, data);
        buf_add(out, SLICE("\n\n"));
        return;
    }
    size_t start = out->len;
    buf_add_text(out, "{\"event\":\"");
    buf_add_text(out, envelope->event ? envelope->event : "message");
    buf_add_char(out, '"');
    if (transport == TRANSPORT_WEBSOCKET)
        add_id(out, envelope, SLICE(",\"id\":\""), '"');
    buf_add_text(out, ",\"data\":");
    buf_add(out, data);
    buf_add_char(out, '}');
    if (transport == TRANSPORT_WEBSOCKET)
        websocket_wrap(out, start, WEBSOCKET_TEXT);
}

void envelope_add_event(struct hub *hub, struct client *client, const char *event,
                        struct slice data)
{
    if (client->transport == TRANSPORT_SNAPSHOT) {
        buf_add(&hub->out, data);
        return;
    }
    if (client->transport == TRANSPORT_POLL && client->any_event)
        buf_add_char(&hub->out, ',');
    client->any_event = true;
    add_enveloped(&hub->out, client->transport, &(struct envelope){event, client}, data);
}

void hub_add_farewell(struct buf *out, enum transport transport, const char *event, struct slice id,
                      struct slice data, int64_t retry_ms)
{
    /* It may be the client's own text, handed back. */
    if (!cursor_is_well_formed(id))
        id = SLICE("");
    if (transport == TRANSPORT_SSE)
        buf_printf(out, "retry: %" PRId64 "\n", retry_ms);
    else if (transport != TRANSPORT_WEBSOCKET)
        buf_add_text(out, "{\"events\":[");
    add_enveloped(out, transport, &(struct envelope){event, NULL, id}, data);
    if (transport == TRANSPORT_WEBSOCKET)
        websocket_add_close(out, WEBSOCKET_NORMAL);
    else if (transport != TRANSPORT_SSE)
        buf_printf(out, "],\"cursor\":\"%.*s\",\"next_poll_ms\":%" PRId64 "}\n", SLICE_ARG(id),
                   retry_ms);
}
