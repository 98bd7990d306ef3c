/* The bytes of a client whose socket is full: first those that must be sent, then the ring.
 *
 * The ring holds a few whole flushes. Each builds on the one before, so when one more does not fit
 * they are all dropped, the client is taken back to the cursor that the first was made from, and
 * nothing more is made until the socket drains. The next ordinary flush is then the catch-up.
 * A log is its own ring, so its events are not copied here: the reader just stays where it is. */
#include <inttypes.h>
#include <stdlib.h>

#include "client.h"

enum {
    RING_BYTES_MAX = 64 * 1024,
    /* Past this, a client that keeps asking for answers without reading them is closed. */
    KEPT_BYTES_MAX = 1024 * 1024,
    SLOWEST_LISTED = 10,
};

/* One write. Clients that share a view and block together hold one copy of it between them. */
struct payload {
    uint32_t references;
    uint32_t len;
    uint32_t cursor_len;
    char bytes[]; /* then the cursor that it was made from, if it may be dropped */
};

struct chunk {
    struct chunk *next;
    struct payload *payload;
    uint32_t frames;
    bool in_ring;
};

struct backlog {
    struct list link; /* in the hub's `blocked` */
    const struct client *client;
    struct chunk *first;
    struct chunk **end;
    uint64_t blocked_tick;
    uint32_t sent; /* of the first chunk */
    uint32_t bytes;
    uint32_t ring_count;
    bool behind;
};

ptrdiff_t backlog_write(struct hub *hub, struct client *client, struct slice bytes)
{
    ptrdiff_t written = hub->options.io.write(client->connection, bytes);
    hub->work += COST_WRITE;
    if (written > 0) {
        client->wrote_tick = hub->tick;
        metric_add(hub->cells.bytes_sent, (double)written);
    }
    return written;
}

static struct slice payload_cursor(const struct payload *payload)
{
    return (struct slice){payload->bytes + payload->len, payload->cursor_len};
}

static struct payload *share_payload(struct hub *hub, struct slice bytes, struct slice cursor)
{
    struct payload *payload = hub->last_payload;
    if (!payload || !slice_equal((struct slice){payload->bytes, payload->len}, bytes) ||
        !slice_equal(payload_cursor(payload), cursor)) {
        payload = hub->last_payload = mem_alloc(sizeof *payload + bytes.len + cursor.len);
        *payload = (struct payload){0, (uint32_t)bytes.len, (uint32_t)cursor.len};
        memcpy(payload->bytes, bytes.ptr, bytes.len);
        memcpy(payload->bytes + bytes.len, cursor.ptr, cursor.len);
    }
    payload->references++;
    return payload;
}

static void push(struct backlog *backlog, struct payload *payload, uint32_t frames)
{
    struct chunk *chunk = mem_alloc(sizeof *chunk);
    *chunk = (struct chunk){NULL, payload, frames, payload->cursor_len > 0};
    *backlog->end = chunk;
    backlog->end = &chunk->next;
    backlog->bytes += payload->len;
    backlog->ring_count += chunk->in_ring;
}

/* Returns the next one. */
static struct chunk *discard(struct hub *hub, struct backlog *backlog, struct chunk *chunk)
{
    struct chunk *next = chunk->next;
    backlog->bytes -= chunk->payload->len;
    if (--chunk->payload->references == 0) {
        if (hub->last_payload == chunk->payload)
            hub->last_payload = NULL;
        free(chunk->payload);
    }
    free(chunk);
    return next;
}

bool backlog_keep(struct hub *hub, struct client *client, struct slice bytes, size_t sent)
{
    if (!client->backlog) {
        struct backlog *backlog = client->backlog = mem_zalloc(1, sizeof *backlog);
        backlog->client = client;
        backlog->end = &backlog->first;
        backlog->blocked_tick = hub->tick;
        backlog->sent = (uint32_t)sent;
        list_init(&backlog->link);
        list_append(&hub->blocked, &backlog->link);
        metric_add(hub->cells.blocked, 1);
    }
    REQUIRE(client->backlog->ring_count == 0);
    if (client->backlog->bytes > KEPT_BYTES_MAX)
        return false;
    push(client->backlog, share_payload(hub, bytes, SLICE("")), 0);
    return true;
}

bool backlog_is_behind(const struct client *client)
{
    return client->backlog->behind;
}

void backlog_hold(struct hub *hub, struct client *client, struct slice bytes, struct slice cursor,
                  uint32_t frames)
{
    struct backlog *backlog = client->backlog;
    push(backlog, share_payload(hub, bytes, cursor), frames);
    if (bytes.len == 0 || backlog->ring_count > (size_t)hub->options.pacing.ring ||
        backlog->bytes > RING_BYTES_MAX)
        backlog_drop_ring(hub, client);
}

void backlog_drop_ring(struct hub *hub, struct client *client)
{
    struct backlog *backlog = client->backlog;
    if (!backlog || backlog->ring_count == 0)
        return;
    struct chunk **link = &backlog->first;
    while (!(*link)->in_ring)
        link = &(*link)->next;
    struct chunk *chunk = *link;
    *link = NULL;
    backlog->end = link;
    backlog->ring_count = 0;
    backlog->behind = true;
    for (size_t i = 0; i < client->subscription_count; i++)
        if (!client->subscriptions[i].log)
            subscription_rewind(&client->subscriptions[i], hub, payload_cursor(chunk->payload));
    for (; chunk; chunk = discard(hub, backlog, chunk)) {
        for (size_t i = 0; i < client->subscription_count; i++)
            client->subscriptions[i].skipped += chunk->frames >> i & 1;
        metric_add(hub->cells.frames_dropped, __builtin_popcount(chunk->frames));
    }
}

bool backlog_drain(struct hub *hub, struct client *client)
{
    struct backlog *backlog = client->backlog;
    for (struct chunk *chunk; (chunk = backlog->first);) {
        struct slice bytes = {chunk->payload->bytes, chunk->payload->len};
        ptrdiff_t written = backlog_write(hub, client, slice_skip(bytes, backlog->sent));
        if (written <= 0)
            return written == 0;
        if (chunk->in_ring) {
            chunk->in_ring = false;
            backlog->ring_count--;
            metric_add(hub->cells.frames_sent, __builtin_popcount(chunk->frames));
        }
        backlog->sent += (uint32_t)written;
        if (backlog->sent < bytes.len)
            return true;
        backlog->first = discard(hub, backlog, chunk);
        backlog->sent = 0;
    }
    backlog_free(hub, client);
    return true;
}

uint64_t backlog_deadline(const struct hub *hub, const struct client *client)
{
    return MAX(client->wrote_tick, client->backlog->blocked_tick) +
           hub_ticks(hub, hub->options.pacing.stall_timeout_ms);
}

void backlog_free(struct hub *hub, struct client *client)
{
    struct backlog *backlog = client->backlog;
    if (!backlog)
        return;
    while (backlog->first)
        backlog->first = discard(hub, backlog, backlog->first);
    list_remove(&backlog->link);
    free(backlog);
    client->backlog = NULL;
    metric_add(hub->cells.blocked, -1);
}

void backlog_add_slowest(const struct hub *hub, struct buf *out)
{
    size_t listed = 0;
    LIST_EACH (link, &hub->blocked) {
        if (listed == SLOWEST_LISTED)
            break;
        const struct backlog *backlog = CONTAINER_OF(link, struct backlog, link);
        const struct client *client = backlog->client;
        uint64_t skipped = 0;
        for (size_t i = 0; i < client->subscription_count; i++)
            skipped += client->subscriptions[i].skipped;
        buf_printf(out,
                   "%s{\"transport\":\"%s\",\"stream\":\"%s\",\"blocked_ms\":%" PRIu64
                   ",\"queued_bytes\":%" PRIu32 ",\"skipped\":%" PRIu64 "}",
                   listed++ ? "," : "", wire_transport_name(client->transport),
                   client->subscriptions[0].selection->stream->options->name,
                   (hub->tick - backlog->blocked_tick) * (uint64_t)hub->options.tick_ms,
                   backlog->bytes - backlog->sent, skipped);
    }
}
