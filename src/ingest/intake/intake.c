#include <stdlib.h>

#include "intake_state.h"
#include "tickfan/base/random.h"

enum {
    OPEN_KEYS_MAX = 16384
};

struct partition *intake_add_partition(struct intake *intake, unsigned source, const char *name,
                                       int number)
{
    struct source_intake *own = &intake->sources[source];
    /* Stored log cursors hold these ids. */
    uint64_t hash = hash_stable(slice_of(own->health.name), (uint64_t)number);
    uint32_t id = (uint32_t)hash_stable(slice_of(name), hash);
    return sequencer_add_partition(&own->queues, (struct partition){MAX(id, 1), name, number});
}

static struct source_intake *source_of(const struct partition *partition)
{
    return CONTAINER_OF(queue_of(partition)->source, struct source_intake, queues);
}

void intake_partition_starts(struct intake *intake, struct partition *partition,
                             struct partition_position position, int64_t last_unix_ms)
{
    const struct feed_clock *clock = &source_of(partition)->stream->clock;
    queue_note_start(queue_of(partition), position);
    queue_note_restart(queue_of(partition), position,
                       last_unix_ms ? last_unix_ms + clock->offset_ms : INT64_MAX);
    /* The source's break does not wait, so it would come before what still waits here. */
    if (queue_of(partition)->first && source_of(partition)->stream->reconciler)
        pipeline_take_notice(intake, source_of(partition), NOTICE_BREAK, partition, position);
    pipeline_take_notice(intake, source_of(partition), NOTICE_PARTITION_START, partition, position);
}

void intake_partition_read(struct intake *intake, struct partition *partition,
                           struct partition_position position)
{
    pipeline_take_notice(intake, source_of(partition), NOTICE_PARTITION_READ, partition, position);
}

void intake_partition_behind(struct partition *partition, bool behind)
{
    queue_set_behind(queue_of(partition), behind);
    if (behind)
        pipeline_hold(source_of(partition));
}

void intake_partition_ended(struct partition *partition, int64_t asked_us)
{
    queue_note_end(queue_of(partition), asked_us / 1000);
}

void intake_note_time(struct intake *intake, struct moment now)
{
    for (size_t i = 0; i < intake->stream_count; i++)
        pipeline_set_now(&intake->streams[i], feed_clock_now(&intake->streams[i].clock, now));
}

bool intake_partition_is_ahead(const struct partition *partition)
{
    return queue_is_ahead(queue_of(partition));
}

bool intake_partition_is_full(const struct partition *partition, bool paused)
{
    return queue_is_full(queue_of(partition), paused);
}

bool intake_is_full(const struct intake *intake, unsigned source)
{
    const struct source_intake *own = &intake->sources[source];
    bool is_stuck =
        own->queues.bytes >= WAITING_SOURCE_BYTES_MAX && sequencer_has_backlog(&own->queues);
    if (!own->stream->reconciler)
        return intake->handoff.events_full || is_stuck;
    return is_stuck && (!own->queues.awaited_count || own->queues.set_aside);
}

bool intake_is_busy(const struct intake *intake)
{
    return intake->is_busy;
}

bool intake_is_amid_large_message(const struct intake *intake)
{
    for (size_t i = 0; i < intake->stream_count; i++)
        if (intake->streams[i].applying)
            return true;
    return false;
}

void intake_break(struct intake *intake, unsigned source)
{
    pipeline_take_notice(intake, &intake->sources[source], NOTICE_BREAK, NULL,
                         (struct partition_position){0});
}

/* A source without partitions cannot be paused. */
static bool drops(struct intake *intake, struct source_intake *source,
                  const struct message *message)
{
    if (message->partition || message->origin != ORIGIN_LIVE)
        return false;
    bool dropping =
        source->queues.plain.bytes >= WAITING_BYTES_MAX ||
        (!source->stream->reconciler && intake->handoff.events_full && !source->queues.bytes);
    /* At both ends, so that a client who comes in between is told too. */
    if (dropping != source->dropping)
        intake_break(intake, source->index);
    source->dropping = dropping;
    losses_add(&source->losses, message, LOSS_QUEUE_FULL, dropping);
    return dropping;
}

bool intake_message(struct intake *intake, unsigned source, const struct message *message,
                    struct moment now)
{
    struct source_intake *own = &intake->sources[source];
    metric_add(own->messages, 1);
    if (drops(intake, own, message))
        return false;
    struct stream_intake *stream = own->stream;
    struct timed_message timed = feed_clock_time(&stream->clock, source, message, now);
    pipeline_set_now(stream, timed.now_ms);
    if (!stream->clock.delay_ms || timed.time_ms <= timed.now_ms)
        pipeline_note_heard(own, now);
    /* Its time is not known, and waiting for it would hold up the partition. */
    if (stream->clock.delay_ms && message->partition && !timed.has_timestamp) {
        losses_add(&own->losses, message, LOSS_BAD_TIMESTAMP, 1);
        health_note_unusable(&own->health, loss_text(LOSS_BAD_TIMESTAMP));
        queue_of(message->partition)->has_dropped = true;
    } else {
        pipeline_take(intake, own, &timed);
    }
    return true;
}

int64_t intake_heard_us(const struct intake *intake, unsigned source)
{
    return intake->sources[source].heard_us;
}

bool intake_is_warming(const struct intake *intake, unsigned source)
{
    return intake->sources[source].health.shown.state == SOURCE_WARMING;
}

void intake_owner_loaded(struct intake *intake, unsigned stream, struct slice owner)
{
    handoff_notify(&intake->handoff, &(struct notice){NOTICE_LOADED, stream, owner});
}

void intake_report(struct intake *intake, unsigned source, const struct source_report *report,
                   struct moment now)
{
    struct source_intake *own = &intake->sources[source];
    own->health.reported = *report;
    own->health.changed = true;
    own->stream->time_is_stale |= own->queues.link != report->link;
    /* Pub/Sub loses messages from now on, and not only once it is back. */
    if (own->deriver && own->queues.feed == FEED_PLAIN && own->queues.link == LINK_UP &&
        report->link == LINK_DOWN)
        intake_break(intake, source);
    own->queues.link = report->link;
    own->queues.was_reached |= report->link == LINK_UP;
    own->starting &= report->state == SOURCE_WARMING;
    pipeline_show_status(intake, own, now);
}

void intake_load_failed(struct intake *intake, unsigned source, const char *why)
{
    struct losses *losses = &intake->sources[source].losses;
    metric_add(losses->others[LOSS_LOAD_FAILED], 1);
    log_limited(&losses->limit, LOG_LEVEL_WARN, "source %s: load failed: %s", losses->source, why);
}

const struct batch *intake_swap(struct intake *intake)
{
    return handoff_swap(&intake->handoff);
}

static enum source_feed feed_of(const struct source_options *options)
{
    if (options->topics.count || options->redis_streams.count)
        return FEED_PARTITIONED;
    return options->redis || options->demo ? FEED_PLAIN : FEED_NONE;
}

static bool only_values_matter(const struct ingest_options *options,
                               const struct source_options *source)
{
    size_t source_count = 0;
    for (size_t i = 0; i < options->source_count; i++)
        source_count += options->sources[i].stream == source->stream;
    return source_count == 1 && !options->streams[source->stream].ttl_ms &&
           !source_loads_owners(source);
}

static void init_source(struct intake *intake, const struct ingest_options *options, unsigned index,
                        struct moment now)
{
    const struct source_options *given = &options->sources[index];
    struct metrics *metrics = options->metrics;
    struct source_intake *source = &intake->sources[index];
    *source = (struct source_intake){
        .index = index,
        .stream = &intake->streams[given->stream],
        .decoder = decoder_create(given->mapping),
        .names_fields = mapping_names_fields(given->mapping),
        .starting = true,
        .messages = metrics_cell(metrics, METRIC_INGEST_MESSAGES, given->name, NULL),
        .last_message = metrics_cell(metrics, METRIC_SOURCE_LAST_MESSAGE, given->name, NULL)};
    list_init(&source->answers);
    health_init(&source->health, given->name, metrics, now);
    losses_init(&source->losses, given->name, metrics);
    sequencer_add_source(&source->stream->sequencer, &source->queues, feed_of(given),
                         given->required);
    struct source_rules rules = {.mode = mapping_update_mode(given->mapping),
                                 .order_window_ms = given->order_window_ms,
                                 .loads_owners = source_loads_owners(given),
                                 .totals = mapping_totals(given->mapping),
                                 .clock = &source->stream->clock,
                                 .expired = source->losses.others[LOSS_EXPIRED]};
    if (source->stream->reconciler) {
        source->deriver = rules.deriver = deriver_create(&(struct deriver_setup){
            index, given, &options->streams[given->stream], source->stream->reconciler,
            &source->losses, &source->stream->clock, &source->stream->sequencer.now_ms,
            only_values_matter(options, given)});
        reconciler_add_source(source->stream->reconciler, index, &rules);
    }
    pipeline_hold(source);
    pipeline_show_status(intake, source, now);
}

static void init_stream(struct stream_intake *stream, const struct ingest_options *options,
                        unsigned index, struct moment now)
{
    const struct stream_options *given = &options->streams[index];
    stream->index = index;
    stream->sequencer.standstill.end_ms = TIME_UNKNOWN_MS;
    stream->clock = feed_clock_start(given->delay_ms, now);
    stream->sequencer.now_ms = feed_clock_now(&stream->clock, now);
    stream->sequencer.is_delayed = given->delay_ms > 0;
    stream->sequencer.is_log = given->kind == STREAM_LOG;
    if (given->kind == STREAM_LOG)
        return;
    stream->reconciler = reconciler_create(index, given);
    stream->fields_refused =
        metrics_cell(options->metrics, METRIC_FIELDS_REFUSED, given->name, NULL);
}

struct intake *intake_create(const struct ingest_options *options, const struct intake_hooks *hooks,
                             struct moment now)
{
    REQUIRE(options->stream_count <= STREAMS_MAX && options->source_count <= SOURCES_MAX);
    struct intake *intake = mem_zalloc(1, sizeof *intake);
    intake->hooks = *hooks;
    intake->open_keys_max = options->packs_every_key ? 0 : OPEN_KEYS_MAX;
    intake->events.process_id = random_seed() >> 16;
    intake->stream_count = options->stream_count;
    intake->streams = mem_zalloc(options->stream_count, sizeof *intake->streams);
    intake->source_count = options->source_count;
    intake->sources = mem_zalloc(options->source_count, sizeof *intake->sources);
    handoff_init(&intake->handoff, options->source_count, options->tick_ms);
    for (unsigned i = 0; i < options->stream_count; i++)
        init_stream(&intake->streams[i], options, i, now);
    for (unsigned i = 0; i < options->source_count; i++)
        init_source(intake, options, i, now);
    return intake;
}

void intake_destroy(struct intake *intake)
{
    for (size_t i = 0; i < intake->stream_count; i++) {
        sequencer_fini(&intake->streams[i].sequencer);
        reconciler_destroy(intake->streams[i].reconciler);
    }
    for (size_t i = 0; i < intake->source_count; i++) {
        struct source_intake *source = &intake->sources[i];
        while (!list_empty(&source->answers))
            free(CONTAINER_OF(list_shift(&source->answers), struct applied_answer, link));
        if (source->deriver)
            source->deriver->kind->destroy(source->deriver);
        decoder_destroy(source->decoder);
        losses_fini(&source->losses);
    }
    log_events_fini(&intake->events);
    handoff_fini(&intake->handoff);
    free(intake->streams);
    free(intake->sources);
    free(intake);
}
