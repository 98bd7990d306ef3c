#include "client.h"

#include <stdlib.h>

enum {
    LOAD_CHECK_MS = 1000,
};

static struct client *client_create(struct hub *hub, const struct view *view, void *connection)
{
    struct client *client = mem_alloc(sizeof *client);
    *client = (struct client){
        .connection = connection, .transport = (uint8_t)view->transport, .wrote_tick = hub->tick};
    list_init(&client->link);
    if (client_is_stream(client)) {
        hub->stream_count++;
        metric_add(hub->cells.clients[client->transport], 1);
    }
    return client;
}

void client_unsubscribe(struct hub *hub, struct subscription *subscriptions, size_t count)
{
    for (size_t i = 0; i < count; i++)
        subscription_fini(&subscriptions[i], hub);
    free(subscriptions);
}

void hub_close(struct hub *hub, struct client *client, enum close_reason reason)
{
    if (client_is_stream(client)) {
        hub->stream_count--;
        metric_add(hub->cells.clients[client->transport], -1);
        metric_add(hub->cells.disconnects[client->ending ? client->reason : reason], 1);
    }
    outbox_free(hub, client);
    client_unsubscribe(hub, client->subscriptions, client->subscription_count);
    list_remove(&client->link);
    free(client);
}

void client_finish(struct hub *hub, struct client *client, enum close_reason reason)
{
    void *connection = client->connection;
    bool reusable = client->reusable && client->ending && !client->outbox;
    hub_close(hub, client, reason);
    hub->options.io.finished(connection, reusable);
}

static uint64_t next_flush(const struct client *client)
{
    uint64_t next = UINT64_MAX;
    for (size_t i = 0; i < client->subscription_count; i++) {
        const struct subscription *subscription = &client->subscriptions[i];
        if (subscription->unfinished && !client->outbox)
            return 0;
        if (!subscription_is_parked(subscription) && !(subscription->log && client->outbox))
            next = MIN(next, MAX(subscription->due, client->flush_tick));
    }
    return next;
}

/* 0: as soon as the others have had their turn. */
static uint64_t next_visit(const struct hub *hub, const struct client *client)
{
    uint64_t next = client->outbox ? outbox_deadline(hub, client) : UINT64_MAX;
    if (client->ending || !client_is_stream(client))
        return client->outbox ? next : 0;
    if (hub->batch)
        return 0;
    next = MIN(next, next_flush(client));
    if (!client->outbox)
        next = MIN(next, client->wrote_tick + hub_ticks(hub, hub->options.pacing.heartbeat_ms));
    if (client->transport == TRANSPORT_WEBSOCKET)
        next = MIN(next, client->ping_tick);
    if (client->leave_tick)
        next = MIN(next, client->leave_tick);
    if (client->loading)
        next = MIN(next, hub->tick + hub_ticks(hub, LOAD_CHECK_MS));
    if (client->expires_ms)
        next = MIN(next, hub->tick + hub_ticks(hub, client->expires_ms - hub->now.unix_ms));
    return next;
}

void client_send(struct hub *hub, struct client *client)
{
    struct slice bytes = buf_slice(&hub->out);
    hub->out.len = 0;
    ptrdiff_t written = bytes.len && !client->outbox ? outbox_write(hub, client, bytes) : 0;
    if (written < 0) {
        client->reusable = false;
        client_finish(hub, client, CLOSE_LEFT);
    } else if ((size_t)written < bytes.len && !outbox_keep(hub, client, bytes, (size_t)written)) {
        client_finish(hub, client, CLOSE_STALLED);
    } else if (client->ending && !client->outbox) {
        client_finish(hub, client, client->reason);
    } else {
        uint64_t next = next_visit(hub, client);
        if (next == 0)
            list_append(&hub->wheel.ready, &client->link);
        else
            wheel_schedule(&hub->wheel, &client->link, hub->tick, next);
    }
}

static void serve_stream(struct hub *hub, struct client *client)
{
    flush_keep_fresh(hub, client);
    notices_add_due(hub, client);
    if (client->ending)
        return;
    client->loading = false;
    for (size_t i = 0; i < client->subscription_count; i++)
        client->loading |= selection_load(hub, client->subscriptions[i].selection);
    flush_due(hub, client);
    if (hub->out.len == 0 && !client->outbox &&
        hub->tick >= client->wrote_tick + hub_ticks(hub, hub->options.pacing.heartbeat_ms))
        notices_add_heartbeat(hub, client);
}

/* Leaves what is to be written in the hub's `out`. Returns false if it finished the client. */
static bool prepare(struct hub *hub, struct client *client)
{
    hub->work += COST_VISIT;
    if (client->outbox && hub->tick >= outbox_deadline(hub, client)) {
        hub->out.len = 0;
        client_finish(hub, client, CLOSE_STALLED);
        return false;
    }
    if (client->ending || hub->batch)
        return true;
    if (client_is_stream(client))
        serve_stream(hub, client);
    else if (!client->outbox)
        answer_continue(hub, client);
    return true;
}

void client_visit(struct hub *hub, struct client *client)
{
    if (prepare(hub, client))
        client_send(hub, client);
}

static void swap_out(struct hub *hub, size_t index)
{
    struct buf out = hub->out;
    hub->out = hub->made[index];
    hub->made[index] = out;
}

/* A write leaves the processor's caches cold, so all of the group's frames are made first. */
void client_visit_group(struct hub *hub, int64_t work_limit)
{
    struct client *group[GROUP_CLIENTS];
    size_t count = 0;
    while (count < GROUP_CLIENTS && hub->work < work_limit && !list_empty(&hub->wheel.ready)) {
        group[count] = CONTAINER_OF(list_shift(&hub->wheel.ready), struct client, link);
        __builtin_prefetch(group[count]->connection);
        if (prepare(hub, group[count]))
            swap_out(hub, count++);
    }
    for (size_t i = 0; i < count; i++) {
        swap_out(hub, i);
        client_send(hub, group[i]);
    }
}

static void carry_on(struct hub *hub, struct client *client)
{
    /* The time that it spent blocked is not lateness of ours. */
    client->flush_tick = MAX(client->flush_tick, hub->tick);
    client_send(hub, client);
}

void hub_writable(struct hub *hub, struct client *client, struct moment now)
{
    hub->now = now;
    if (!client->outbox)
        return;
    if (!outbox_drain(hub, client))
        client_finish(hub, client, CLOSE_LEFT);
    else if (!client->outbox)
        carry_on(hub, client);
}

void hub_open(struct hub *hub, const struct view *view, const struct hub_opening *opening,
              struct moment now)
{
    hub->now = now;
    struct client *client = client_create(hub, view, opening->connection);
    *opening->handle = client;
    client->overloaded = opening->overloaded;
    if (client_is_stream(client)) {
        buf_add(&hub->out, opening->head);
        hello_subscribe(hub, client, view, opening->cursor);
        client_visit(hub, client);
    } else {
        hello_subscribe(hub, client, view,
                        view->transport == TRANSPORT_POLL ? opening->cursor : SLICE(""));
        answer_begin(hub, client, opening->head);
        client_send(hub, client);
    }
}
