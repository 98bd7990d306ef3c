/* A replica: the production intake and tables, with readers that do what the real ones do. */
#include <math.h>

#include "sim.h"

static struct moment now_of(const struct totals_replica *replica)
{
    int64_t unix_ms = replica->world->unix_ms;
    return (struct moment){(unix_ms + replica->steady_offset_ms) * 1000, unix_ms};
}

/* Moves on to the partition's next trade. Returns false at its end. */
static bool has_more(struct totals_replica *replica, unsigned stream, int partition)
{
    const struct totals_world *world = replica->world;
    int *next = &replica->readers[stream][partition].next;
    while (*next < world->trade_count && world->trades[*next].partition != partition)
        ++*next;
    return *next < world->trade_count;
}

void replica_resume(struct totals_replica *replica)
{
    replica->paused = false;
    for (unsigned stream = 0; stream < STREAMS; stream++) {
        for (int i = 0; i < PARTITIONS; i++)
            intake_partition_behind(replica->readers[stream][i].partition,
                                    has_more(replica, stream, i));
        intake_report(replica->intake, stream, &(struct source_report){SOURCE_LIVE, LINK_UP},
                      now_of(replica));
    }
}

static void start_partition(struct totals_replica *replica, unsigned stream, int partition)
{
    struct totals_reader *reader = &replica->readers[stream][partition];
    reader->next = 0;
    intake_partition_starts(replica->intake, reader->partition, (struct partition_position){0}, 0);
}

void replica_start(struct totals_world *world, struct totals_replica *replica)
{
    const struct config *config = world->config;
    *replica = (struct totals_replica){world, metrics_create(),
                                       .steady_offset_ms = pick(world, 1000000) - world->unix_ms};
    list_init(&replica->woken);
    replica->intake =
        intake_create(&(struct ingest_options){config->streams, STREAMS, config->sources, STREAMS,
                                               replica->metrics,
                                               .packs_every_key = replica->steady_offset_ms % 2},
                      &(struct intake_hooks){0}, now_of(replica));
    for (unsigned stream = 0; stream < STREAMS; stream++) {
        replica->tables[stream] = table_create(&config->streams[stream], &replica->woken);
        for (int i = 0; i < PARTITIONS; i++) {
            struct partition *partition = intake_add_partition(replica->intake, stream, "t", i);
            replica->readers[stream][i].partition = partition;
            world->partition_ids[stream][i] = partition->id;
            start_partition(replica, stream, i);
        }
    }
    replica_resume(replica);
}

void replica_stop(struct totals_replica *replica)
{
    intake_destroy(replica->intake);
    for (unsigned stream = 0; stream < STREAMS; stream++)
        table_destroy(replica->tables[stream]);
    metrics_destroy(replica->metrics);
}

void replica_step_back(struct totals_replica *replica, int partition)
{
    for (unsigned stream = 0; stream < STREAMS; stream++) {
        start_partition(replica, stream, partition);
        intake_break(replica->intake, stream);
    }
    replica->had_break = true;
    replica_resume(replica);
}

static void read_one(struct totals_replica *replica, unsigned stream, int partition)
{
    struct totals_reader *reader = &replica->readers[stream][partition];
    const struct sim_trade *trade = &replica->world->trades[reader->next];
    struct buf json = {0};
    buf_printf(&json, "{\"symbol\":\"K%d\",\"ts\":%lld,\"running\":%d", trade->key,
               (long long)trade->event_ms, trade->running);
    if (trade->has_price)
        buf_printf(&json, ",\"price\":\"%.2f\"", trade->cents / 100.0);
    if (trade->has_size)
        buf_printf(&json, ",\"size\":%.1f", trade->size_tenths / 10.0);
    buf_add_char(&json, '}');
    struct message message = {{.payload = buf_slice(&json), .time_ms = trade->broker_ms},
                              .partition = reader->partition,
                              .position = {(uint64_t)reader->next++}};
    REQUIRE(intake_message(replica->intake, stream, &message, now_of(replica)));
    buf_fini(&json);
}

static void read_partition(struct totals_replica *replica, unsigned stream, int partition,
                           int count)
{
    for (; count && has_more(replica, stream, partition); count--)
        read_one(replica, stream, partition);
    if (has_more(replica, stream, partition))
        return;
    intake_partition_ended(replica->readers[stream][partition].partition,
                           now_of(replica).steady_us);
    intake_partition_behind(replica->readers[stream][partition].partition, false);
}

static void swap(struct totals_replica *replica)
{
    const struct batch *batch = intake_swap(replica->intake);
    replica->tick++;
    for (unsigned stream = 0; stream < STREAMS; stream++)
        table_advance(replica->tables[stream], replica->tick, 0);
    for (const struct notice *at = batch->notices; at != batch->notices + batch->notice_count; at++)
        if (at->type == NOTICE_FIELD)
            table_add_field(replica->tables[at->stream], at->key);
    for (size_t i = 0; i < batch->record_count; i++)
        table_apply(replica->tables[batch->records[i]->stream], batch->records[i]);
}

void replica_read(struct totals_replica *replica, bool all)
{
    struct totals_world *world = replica->world;
    for (unsigned stream = 0; !replica->paused && stream < STREAMS; stream++) {
        for (int runs = pick(world, 4); runs; runs--)
            read_partition(replica, stream, pick(world, PARTITIONS), pick(world, 20));
        for (int i = 0; all && i < PARTITIONS; i++)
            read_partition(replica, stream, i, TRADES_MAX);
    }
    for (bool more = true; more; swap(replica))
        more = intake_work(replica->intake, now_of(replica)) != INTAKE_IDLE;
}

void replica_list(struct totals_replica *replica, enum sim_stream stream, struct cells *cells)
{
    struct owner_table *own = owner_table_acquire(replica->tables[stream], SLICE(""));
    for (size_t id = 0; id < own->id_count; id++) {
        struct record *record = own->records[id];
        for (unsigned field = 0; record && field < owner_table_field_count(own); field++) {
            double number = record_number(record, field);
            if (!isnan(number))
                cells_add(cells, record_key(record), owner_table_field(own, field)->name, number);
        }
        /* Nothing is lost here, and only a break says otherwise. */
        struct buf json = {0};
        if (record && !replica->had_break)
            record_add_patch(&json, record,
                             &(struct record_reading){own, &(struct shape){0}, SINCE_NEVER}, true);
        if (record && strstr(buf_text(&json), "partial"))
            cells_add(cells, record_key(record), SLICE("partial"), 1);
        buf_fini(&json);
    }
    owner_table_release(own);
}
