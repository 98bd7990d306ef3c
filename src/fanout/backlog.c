/* The bytes of a client whose socket is full: first those that must be sent, then the ring.
 *
 * The ring holds a few whole flushes. Each builds on the one before, so when one more does not fit
 * they are all dropped, the client is taken back to the cursor that the first was made from, and
 * nothing more is made until the socket drains. The next ordinary flush is then the catch-up. */
#include <inttypes.h>
#include <stdlib.h>

#include "client.h"

enum {
    RING_BYTES_MAX = 64 * 1024,
    /* Past this, a client that keeps asking for answers without reading them is closed. */
    KEPT_BYTES_MAX = 1024 * 1024,
    SLOWEST_LISTED = 10,
};

struct chunk {
    struct chunk *next;
    size_t len;
    size_t cursor_len; /* 0 once it can no longer be dropped */
    uint32_t frames;
    char bytes[]; /* then the cursor */
};

struct backlog {
    struct list link; /* in the hub's `blocked` */
    const struct client *client;
    struct chunk *first;
    struct chunk **end;
    size_t sent; /* of the first chunk */
    size_t bytes;
    size_t ring_count;
    uint64_t blocked_tick;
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

static void push(struct backlog *backlog, struct slice bytes, struct slice cursor, uint32_t frames)
{
    struct chunk *chunk = mem_alloc(sizeof *chunk + bytes.len + cursor.len);
    *chunk = (struct chunk){NULL, bytes.len, cursor.len, frames};
    memcpy(chunk->bytes, bytes.ptr, bytes.len);
    memcpy(chunk->bytes + bytes.len, cursor.ptr, cursor.len);
    *backlog->end = chunk;
    backlog->end = &chunk->next;
    backlog->bytes += bytes.len;
    backlog->ring_count += cursor.len > 0;
}

bool backlog_keep(struct hub *hub, struct client *client, struct slice bytes)
{
    if (!client->backlog) {
        struct backlog *backlog = client->backlog = mem_zalloc(1, sizeof *backlog);
        backlog->client = client;
        backlog->end = &backlog->first;
        backlog->blocked_tick = hub->tick;
        list_init(&backlog->link);
        list_append(&hub->blocked, &backlog->link);
        metric_add(hub->cells.blocked, 1);
    }
    REQUIRE(client->backlog->ring_count == 0);
    if (client->backlog->bytes > KEPT_BYTES_MAX)
        return false;
    push(client->backlog, bytes, SLICE(""), 0);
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
    push(backlog, bytes, cursor, frames);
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
    while ((*link)->cursor_len == 0)
        link = &(*link)->next;
    struct chunk *chunk = *link;
    *link = NULL;
    backlog->end = link;
    backlog->ring_count = 0;
    backlog->behind = true;
    for (size_t i = 0; i < client->subscription_count; i++)
        subscription_rewind(&client->subscriptions[i], hub,
                            (struct slice){chunk->bytes + chunk->len, chunk->cursor_len});
    for (struct chunk *next; chunk; chunk = next) {
        next = chunk->next;
        for (size_t i = 0; i < client->subscription_count; i++)
            client->subscriptions[i].skipped +=
                !client->subscriptions[i].log && chunk->frames >> i & 1;
        metric_add(hub->cells.frames_dropped, __builtin_popcount(chunk->frames));
        backlog->bytes -= chunk->len;
        free(chunk);
    }
}

bool backlog_drain(struct hub *hub, struct client *client)
{
    struct backlog *backlog = client->backlog;
    for (struct chunk *chunk; (chunk = backlog->first);) {
        ptrdiff_t written = backlog_write(
            hub, client, (struct slice){chunk->bytes + backlog->sent, chunk->len - backlog->sent});
        if (written <= 0)
            return written == 0;
        if (chunk->cursor_len) {
            chunk->cursor_len = 0;
            backlog->ring_count--;
            metric_add(hub->cells.frames_sent, __builtin_popcount(chunk->frames));
        }
        backlog->sent += (size_t)written;
        if (backlog->sent < chunk->len)
            return true;
        backlog->first = chunk->next;
        backlog->bytes -= chunk->len;
        backlog->sent = 0;
        free(chunk);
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
    for (struct chunk *chunk = backlog->first, *next; chunk; chunk = next) {
        next = chunk->next;
        free(chunk);
    }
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
                   ",\"queued_bytes\":%zu,\"skipped\":%" PRIu64 "}",
                   listed++ ? "," : "", wire_transport_name(client->transport),
                   client->subscriptions[0].selection->stream->options->name,
                   (hub->tick - backlog->blocked_tick) * (uint64_t)hub->options.tick_ms,
                   backlog->bytes - backlog->sent, skipped);
    }
}
