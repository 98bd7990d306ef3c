/* The tick: take the batch, wake the views that it touched, visit the clients that are due. */
#include <stdlib.h>

#include "client.h"

enum {
    /* So that a few clients are not kept waiting for the whole of `drain`. */
    DRAIN_PER_TICK_MIN = 20,
};

static void make_cells(struct hub_cells *cells, struct metrics *metrics)
{
    for (unsigned i = 0; i < COUNT_OF(cells->clients); i++)
        cells->clients[i] = metrics_cell(metrics, METRIC_CLIENTS, transport_name(i), NULL);
    for (unsigned i = 0; i < COUNT_OF(cells->disconnects); i++)
        cells->disconnects[i] =
            metrics_cell(metrics, METRIC_DISCONNECTS, close_reason_name(i), NULL);
    cells->blocked = metrics_cell(metrics, METRIC_CLIENTS_BLOCKED, NULL, NULL);
    cells->gaps = metrics_cell(metrics, METRIC_GAPS, NULL, NULL);
    cells->pending = metrics_cell(metrics, METRIC_PENDING_UPDATES, NULL, NULL);
    cells->drained = metrics_cell(metrics, METRIC_UPDATES_DRAINED, NULL, NULL);
    cells->frames_sent = metrics_cell(metrics, METRIC_FRAMES_SENT, NULL, NULL);
    cells->frames_dropped = metrics_cell(metrics, METRIC_FRAMES_DROPPED, NULL, NULL);
    cells->bytes_sent = metrics_cell(metrics, METRIC_BYTES_SENT, NULL, NULL);
    cells->update_age = metrics_cell(metrics, METRIC_UPDATE_AGE, NULL, NULL);
}

struct hub *hub_create(const struct hub_options *options, struct moment now)
{
    REQUIRE(options->stream_count <= STREAMS_MAX && options->source_count <= SOURCES_MAX);
    struct hub *hub = mem_zalloc(1, sizeof *hub);
    hub->options = *options;
    hub->now = now;
    hub->start_us = now.steady_us;
    hub->tick = 1;
    /* Jitter is shown to clients, and must not give away the seed of their cursors' tags. */
    hub->random.state = hash_bytes(SLICE("jitter"), options->seed);
    list_init(&hub->woken);
    list_init(&hub->blocked);
    wheel_init(&hub->wheel);
    make_cells(&hub->cells, options->metrics);
    for (unsigned i = 0; i < options->stream_count; i++)
        stream_init(hub, i);
    return hub;
}

void hub_destroy(struct hub *hub)
{
    if (!hub)
        return;
    wheel_ready_all(&hub->wheel);
    while (!list_empty(&hub->wheel.ready))
        client_finish(hub, CONTAINER_OF(list_shift(&hub->wheel.ready), struct client, link),
                      CLOSE_DRAINING);
    for (size_t i = 0; i < hub->options.stream_count; i++)
        stream_fini(&hub->streams[i]);
    map_fini(&hub->selections);
    for (size_t i = 0; i < GROUP_CLIENTS; i++)
        buf_fini(&hub->made[i]);
    buf_fini(&hub->out);
    buf_fini(&hub->text);
    buf_fini(&hub->shared);
    buf_fini(&hub->cursor);
    buf_fini(&hub->clusters);
    free(hub);
}

void hub_set_pacing(struct hub *hub, const struct hub_pacing *pacing)
{
    hub->options.pacing = *pacing;
    wheel_ready_all(&hub->wheel);
}

int64_t hub_next_tick_us(const struct hub *hub)
{
    return hub->start_us + (int64_t)hub->tick * hub->options.tick_ms * 1000;
}

static void take_statuses(struct hub *hub, const struct batch *batch)
{
    uint64_t was_stale = hub->stale_sources;
    uint32_t was_warming = hub->warming_streams;
    hub->stale_sources = 0;
    for (size_t i = 0; i < hub->options.source_count; i++) {
        hub->sources[i] = batch->sources[i];
        if (hub->sources[i].state == SOURCE_STALE)
            hub->stale_sources |= UINT64_C(1) << i;
        else if (was_stale >> i & 1)
            hub->returned_us[i] = hub->now.steady_us;
    }
    for (size_t i = 0; i < hub->options.stream_count; i++)
        stream_settle(hub, &hub->streams[i]);
    if (hub->stale_sources != was_stale || hub->warming_streams != was_warming)
        wheel_ready_all(&hub->wheel);
}

/* Notices go first: they name the fields that the records use. */
static void apply_some(struct hub *hub, int64_t work_limit)
{
    const struct batch *batch = hub->batch;
    size_t total = batch->notice_count + batch->record_count;
    for (; hub->applied < total && hub->work < work_limit; hub->applied++) {
        hub->work += COST_UPDATE;
        if (hub->applied < batch->notice_count) {
            const struct notice *notice = &batch->notices[hub->applied];
            stream_notify(hub, &hub->streams[notice->stream], notice);
            continue;
        }
        const struct pending_record *update = batch->records[hub->applied - batch->notice_count];
        struct stream *stream = &hub->streams[update->stream];
        metric_add(stream->refused_cell, (double)table_apply(stream->table, update));
    }
    if (hub->applied < total)
        return;
    take_statuses(hub, batch);
    hub->batch = NULL;
    while (!list_empty(&hub->woken))
        flush_wake(hub, CONTAINER_OF(list_shift(&hub->woken), struct selection, woken));
}

void hub_advance(struct hub *hub, const struct batch *batch, struct moment now)
{
    REQUIRE(!hub->batch);
    uint64_t previous = hub->tick;
    int64_t elapsed_ticks = (now.steady_us - hub->start_us) / (hub->options.tick_ms * 1000);
    hub->tick = MAX(previous, (uint64_t)elapsed_ticks) + 1;
    hub->now = now;
    hub->shared.len = 0;
    if (list_empty(&hub->wheel.ready))
        hub->late_ticks = 0;
    wheel_turn(&hub->wheel, previous, hub->tick);
    for (size_t i = 0; i < hub->options.stream_count; i++)
        stream_advance(hub, &hub->streams[i]);

    size_t updates = batch->record_count;
    for (size_t i = 0; i < batch->notice_count; i++)
        updates += batch->notices[i].type == NOTICE_EVENT;
    metric_set(hub->cells.pending, (double)updates);
    metric_add(hub->cells.drained, (double)updates);
    hub->batch = batch;
    hub->applied = 0;
    apply_some(hub, hub->work + 4 * COST_SLICE);
}

bool hub_applying(const struct hub *hub)
{
    return hub->batch != NULL;
}

bool hub_work(struct hub *hub, struct moment now)
{
    hub->now = now;
    int64_t work_limit = hub->work + COST_SLICE;
    if (hub->batch)
        apply_some(hub, work_limit);
    while (!hub->batch && hub->work < work_limit && !list_empty(&hub->wheel.ready))
        client_visit_group(hub, work_limit);
    return hub->batch || !list_empty(&hub->wheel.ready);
}

void hub_drain(struct hub *hub, int64_t within_ms)
{
    /* The last fifth of the time is left for the last goodbyes to be read. */
    size_t ticks = hub_ticks(hub, within_ms * 4 / 5);
    hub->drain_tick = hub->tick;
    hub->drain_per_tick = MAX(DRAIN_PER_TICK_MIN, hub->stream_count / ticks + 1);
    hub->drain_count = 0;
    wheel_ready_all(&hub->wheel);
}
