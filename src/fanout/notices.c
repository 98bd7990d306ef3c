/* The named events that a stream gets between its frames. */
#include <inttypes.h>

#include "client.h"
#include "tickfan/http/websocket.h"

enum {
    PING_MS = 25000,
    MISSED_PONGS_MAX = 2,
};

static int64_t retry_ms(struct hub *hub, enum transport transport, enum close_reason reason)
{
    if (reason == CLOSE_USE_POLLING)
        return random_jitter(&hub->random, 60000, 20);
    if (transport == TRANSPORT_POLL)
        return random_jitter(&hub->random,
                             reason == CLOSE_WARMING_UP ? POLL_IDLE_MS : POLL_ACTIVE_MS,
                             POLL_JITTER_PERCENT);
    return random_jitter(&hub->random, reason == CLOSE_DRAINING ? 1000 : 2000, 50);
}

void hub_add_bye(struct hub *hub, struct buf *out, enum transport transport,
                 enum close_reason reason, struct slice cursor)
{
    int64_t delay_ms = retry_ms(hub, transport, reason);
    hub->text.len = 0;
    buf_printf(&hub->text, "{\"reason\":\"%s\",\"retry_ms\":%" PRId64 "}",
               close_reason_name(reason), delay_ms);
    hub_add_farewell(out, transport, "bye", cursor, buf_slice(&hub->text), delay_ms);
}

static void say_bye(struct hub *hub, struct client *client, enum close_reason reason)
{
    outbox_drop_ring(hub, client);
    hub->cursor.len = 0;
    envelope_add_cursor(&hub->cursor, client);
    hub_add_bye(hub, &hub->out, client->transport, reason, buf_slice(&hub->cursor));
    client->ending = true;
    client->reason = (uint8_t)reason;
}

uint64_t notices_sources(const struct hub *hub, const struct client *client)
{
    uint64_t sources = 0;
    for (uint32_t streams = client->streams; streams; streams &= streams - 1)
        sources |= hub->streams[__builtin_ctz(streams)].sources;
    return sources;
}

void notices_add_feed(struct hub *hub, struct client *client, uint64_t sources)
{
    for (; sources; sources &= sources - 1) {
        int index = __builtin_ctzll(sources);
        const struct hub_source *source = &hub->options.sources[index];
        outbox_drop_ring(hub, client);
        hub->text.len = 0;
        buf_printf(&hub->text,
                   "{\"stream\":\"%s\",\"source\":\"%s\",\"state\":\"%s\",\"since\":%" PRId64 "}",
                   hub->streams[source->stream].options->name, source->name,
                   hub->stale_sources >> index & 1 ? "stale" : "live",
                   hub->sources[index].since_ms);
        envelope_add_event(hub, client, "feed", buf_slice(&hub->text));
    }
}

static void ping(struct hub *hub, struct client *client)
{
    bool first = client->ping_tick == 0;
    client->ping_tick = hub->tick + hub_ticks(hub, PING_MS);
    if (first)
        return;
    outbox_drop_ring(hub, client);
    if (client->missed_pongs++ < MISSED_PONGS_MAX) {
        websocket_add_frame(&hub->out, WEBSOCKET_PING, SLICE(""));
        return;
    }
    websocket_add_close(&hub->out, WEBSOCKET_GOING_AWAY);
    client->ending = true;
    client->reason = CLOSE_NO_PONG;
}

void notices_add_due(struct hub *hub, struct client *client)
{
    if (hub->drain_tick && !client->leave_tick)
        client->leave_tick = hub->drain_tick + hub->drain_count++ / hub->drain_per_tick;
    if (client->expires_ms && hub->now.unix_ms >= client->expires_ms)
        say_bye(hub, client, CLOSE_TOKEN_EXPIRED);
    else if (client->leave_tick && hub->tick >= client->leave_tick)
        say_bye(hub, client, CLOSE_DRAINING);
    else if (client->streams & hub->warming_streams)
        say_bye(hub, client, CLOSE_WARMING_UP);
    if (client->ending)
        return;
    if (hub->stale_sources | client->stale_told) {
        uint64_t stale = hub->stale_sources & notices_sources(hub, client);
        notices_add_feed(hub, client, stale ^ client->stale_told);
        client->stale_told = stale;
    }
    if (client->transport == TRANSPORT_WEBSOCKET && hub->tick >= client->ping_tick)
        ping(hub, client);
}

void notices_add_heartbeat(struct hub *hub, struct client *client)
{
    hub->text.len = 0;
    buf_printf(&hub->text, "{\"tick\":%" PRIu64 ",\"time\":%" PRId64 "}", hub->tick,
               hub->now.unix_ms);
    envelope_add_event(hub, client, "heartbeat", buf_slice(&hub->text));
}
