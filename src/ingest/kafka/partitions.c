#include "partitions.h"

#include <inttypes.h>
#include <stdlib.h>

#include "tickfan/codec/pairs.h"

#define TARGET_UNKNOWN INT64_MAX

enum {
    LONG_TRANSACTION_MS = 2000
};

static void set_behind(struct kafka_partitions *all, struct kafka_partition *partition, bool behind)
{
    behind = behind && !intake_partition_is_ahead(partition->identity);
    all->behind_count = all->behind_count - partition->behind + behind;
    partition->behind = behind;
    intake_partition_behind(partition->identity, behind);
}

static void stop(struct kafka_partitions *all, struct kafka_topic *topic,
                 struct kafka_partition *partition)
{
    if (partition->reading && !partition->paused)
        rd_kafka_consume_stop(topic->handle, partition->identity->number);
    all->paused_count -= partition->paused;
    partition->reading = partition->paused = false;
    set_behind(all, partition, false);
}

static int64_t first_offset(const struct kafka_partitions *all,
                            const struct kafka_partition *partition,
                            const struct probed_partition *found)
{
    int64_t start_ms = source_start_ms(all->source);
    if (partition->began || partition->is_new || start_ms == START_EARLIEST)
        return found->low;
    return start_ms == START_LATEST || found->at_time < 0 ? found->high : found->at_time;
}

static void start(struct kafka_partitions *all, struct kafka_topic *topic,
                  struct kafka_partition *partition, const struct probed_partition *found)
{
    const struct partition *identity = partition->identity;
    int64_t offset = first_offset(all, partition, found);
    if (rd_kafka_consume_start_queue(topic->handle, identity->number, offset, all->queue) != 0)
        return;
    if (partition->began) {
        log_limited(&all->source->limit, LOG_LEVEL_WARN,
                    "source %s: topic %s partition %d no longer holds offset %" PRId64
                    "; reading on from %" PRId64,
                    all->source->options->name, identity->name, identity->number, partition->next,
                    offset);
        all->lost = true;
    }
    list_remove(&partition->read);
    intake_partition_starts(all->source->intake, partition->identity,
                            (struct partition_position){(uint64_t)offset, 0}, 0);
    partition->reading = partition->began = true;
    partition->next = offset;
}

/* A probe is not shown what lies behind an open transaction, but each fetch tells the true end. */
static void note_if_ended(const struct kafka_partitions *all, struct kafka_partition *partition)
{
    const struct partition *identity = partition->identity;
    if (partition->next < partition->high || partition->paused)
        return;
    if (partition->written < 0)
        rd_kafka_get_watermark_offsets(all->client, identity->name, identity->number, &(int64_t){0},
                                       &partition->written);
    if (partition->written >= 0 && partition->next >= partition->written)
        intake_partition_ended(partition->identity, partition->asked_us);
}

static void take_end(const struct kafka_partitions *all, struct kafka_partition *partition,
                     int64_t high)
{
    bool has_moved = high != partition->high;
    partition->high = high;
    partition->written = -1;
    partition->asked_us = all->asked_us;
    note_if_ended(all, partition);
    if (has_moved || partition->written <= high)
        partition->held_since_us = 0;
    if (partition->written > high && !partition->held_since_us)
        partition->held_since_us = all->asked_us;
}

static void follow_partition(struct kafka_partitions *all, struct kafka_topic *topic,
                             struct kafka_partition *partition,
                             const struct probed_partition *found, bool new_target)
{
    bool is_fresh = all->asked_us >= all->resync_us;
    /* An end that has gone back would never be reached, nor would an unknown one. */
    new_target = (new_target && partition->out_of_touch) || partition->target > found->high;
    new_target &= is_fresh;
    all->needs_probe |= !is_fresh;
    partition->out_of_touch = partition->denied;
    if (partition->denied) {
        set_behind(all, partition, false);
        return;
    }
    /* An end before what we had read means that the topic was made anew, or truncated. */
    if (partition->reading && found->high < partition->probed)
        stop(all, topic, partition);
    if (!partition->reading) {
        start(all, topic, partition, found);
        new_target = true;
    }
    take_end(all, partition, found->high);
    if (new_target) {
        partition->target = found->high;
        set_behind(all, partition, partition->next < found->high);
    }
}

static void grow(struct kafka_partitions *all, struct kafka_topic *topic, int count)
{
    if (count > topic->partition_count)
        topic->partitions = mem_resize(topic->partitions, (size_t)count, sizeof *topic->partitions);
    for (; topic->partition_count < count; topic->partition_count++) {
        struct kafka_partition *partition = mem_zalloc(1, sizeof *partition);
        partition->identity = intake_add_partition(all->source->intake, all->source->index,
                                                   topic->name.ptr, topic->partition_count);
        partition->is_new = topic->known;
        list_init(&partition->read);
        topic->partitions[topic->partition_count] = partition;
    }
    topic->known = true;
}

/* One that cannot be reached, and is not known to have a backlog, must not hold up the others. A
 * probe may also fail for one that is being read, as when it times out in a standstill. */
static void pass_over(struct kafka_partitions *all, struct kafka_partition *partition)
{
    partition->out_of_touch = true;
    if (partition->target == TARGET_UNKNOWN && partition->next == partition->probed)
        set_behind(all, partition, false);
}

static void follow_topic(struct kafka_partitions *all, struct kafka_topic *topic,
                         const struct probed_topic *found, bool new_targets)
{
    if (found->failure && found->failure != RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART) {
        for (int i = 0; i < topic->partition_count; i++)
            pass_over(all, topic->partitions[i]);
        return;
    }
    grow(all, topic, found->partition_count);
    for (int i = 0; i < topic->partition_count; i++) {
        struct kafka_partition *partition = topic->partitions[i];
        /* One that has gone is not stopped: a broker that has just started may not know it yet. */
        if (i >= found->partition_count) {
            set_behind(all, partition, false);
            intake_partition_ended(partition->identity, all->asked_us);
        } else if (!found->partitions[i].failure) {
            follow_partition(all, topic, partition, &found->partitions[i], new_targets);
        } else {
            pass_over(all, partition);
        }
    }
}

void partitions_follow(struct kafka_partitions *all, const struct probe *probe, bool new_targets)
{
    for (size_t i = 0; i < all->topic_count; i++)
        follow_topic(all, &all->topics[i], &probe->topics[i], new_targets);
}

void partitions_lose_touch(struct kafka_partitions *all)
{
    for (size_t t = 0; t < all->topic_count; t++)
        for (int i = 0; i < all->topics[t].partition_count; i++)
            all->topics[t].partitions[i]->out_of_touch = true;
}

void partitions_resync(struct kafka_partitions *all)
{
    all->resync_us = clock_steady_us();
    for (size_t t = 0; t < all->topic_count; t++) {
        for (int i = 0; i < all->topics[t].partition_count; i++) {
            struct kafka_partition *partition = all->topics[t].partitions[i];
            if (!partition->behind) {
                partition->target = TARGET_UNKNOWN;
                set_behind(all, partition, true);
            }
        }
    }
}

void partitions_resume(struct kafka_partitions *all)
{
    for (size_t t = 0; all->paused_count && t < all->topic_count; t++) {
        struct kafka_topic *topic = &all->topics[t];
        for (int i = 0; i < topic->partition_count; i++) {
            struct kafka_partition *partition = topic->partitions[i];
            if (partition->paused && !intake_partition_is_full(partition->identity, true) &&
                rd_kafka_consume_start_queue(topic->handle, i, partition->next, all->queue) == 0) {
                partition->paused = false;
                all->paused_count--;
            }
        }
    }
}

bool partitions_check(const struct kafka_partitions *all, struct error *why)
{
    for (size_t t = 0; t < all->topic_count; t++)
        for (int i = 0; i < all->topics[t].partition_count; i++)
            if (all->topics[t].partitions[i]->denied)
                return error_set(why, "Kafka topic %s: not authorized to read it",
                                 all->topics[t].name.ptr);
    return true;
}

const struct partition *partitions_find_held(const struct kafka_partitions *all)
{
    for (size_t t = 0; t < all->topic_count; t++) {
        for (int i = 0; i < all->topics[t].partition_count; i++) {
            const struct kafka_partition *partition = all->topics[t].partitions[i];
            if (partition->held_since_us &&
                partition->asked_us - partition->held_since_us >= LONG_TRANSACTION_MS * 1000)
                return partition->identity;
        }
    }
    return NULL;
}

void partitions_before_probe(struct kafka_partitions *all)
{
    all->needs_probe = false;
    all->asked_us = clock_steady_us();
    for (size_t t = 0; t < all->topic_count; t++)
        for (int i = 0; i < all->topics[t].partition_count; i++)
            all->topics[t].partitions[i]->probed = all->topics[t].partitions[i]->next;
}

/* A header whose value is null counts as absent. */
static struct slice headers_of(const rd_kafka_message_t *record, struct buf *pairs)
{
    rd_kafka_headers_t *headers;
    const char *name;
    const void *value;
    size_t size;
    pairs->len = 0;
    bool has_any = rd_kafka_message_headers(record, &headers) == RD_KAFKA_RESP_ERR_NO_ERROR;
    for (size_t i = 0; has_any && !rd_kafka_header_get_all(headers, i, &name, &value, &size); i++)
        if (value)
            pairs_add(pairs, slice_of(name), (struct slice){value, size});
    return buf_slice(pairs);
}

static void deliver(struct kafka_partitions *all, const struct kafka_topic *topic,
                    const struct kafka_partition *partition, const rd_kafka_message_t *record,
                    struct moment now)
{
    struct message message = {
        .content = {.payload = {record->payload, record->len},
                    .key = {record->key, record->key_len},
                    .channel = topic->name,
                    .time_ms = MAX(rd_kafka_message_timestamp(record, NULL), 0)},
        .is_tombstone = record->payload == NULL,
        .partition = partition->identity,
        .position = {(uint64_t)record->offset, 0}};
    if (mapping_reads_headers(all->source->options->mapping))
        message.content.headers = headers_of(record, &all->headers);
    source_deliver(all->source, &message, now);
}

/* A transactional partition never delivers its last offset, so `next` may come from the report of
 * its end. That report proves nothing by itself: it may have been made before an outage. */
static void advance(struct kafka_partitions *all, struct kafka_partition *partition, int64_t next)
{
    partition->next = MAX(partition->next, next);
    partition->denied = false;
    note_if_ended(all, partition);
    if (list_empty(&partition->read))
        list_append(&all->read, &partition->read);
    if (partition->behind &&
        (next >= partition->target || intake_partition_is_ahead(partition->identity)))
        set_behind(all, partition, false);
}

/* Stopping drops what librdkafka has fetched ahead, which its own pause would do too. */
static void pause_if_full(struct kafka_partitions *all, struct kafka_topic *topic,
                          struct kafka_partition *partition)
{
    if (!partition->reading || partition->paused ||
        !intake_partition_is_full(partition->identity, false))
        return;
    rd_kafka_consume_stop(topic->handle, partition->identity->number);
    partition->paused = true;
    all->paused_count++;
}

static void take_error(struct kafka_partitions *all, const rd_kafka_message_t *record)
{
    log_limited(&all->source->limit, LOG_LEVEL_WARN, "source %s: topic %s partition %d: %s",
                all->source->options->name, record->rkt ? rd_kafka_topic_name(record->rkt) : "",
                record->partition, rd_kafka_message_errstr(record));
}

void partitions_take(struct kafka_partitions *all, const rd_kafka_message_t *record,
                     struct moment now)
{
    struct kafka_topic *topic = record->rkt ? rd_kafka_topic_opaque(record->rkt) : NULL;
    if (!topic || record->partition < 0 || record->partition >= topic->partition_count) {
        take_error(all, record);
        return;
    }
    struct kafka_partition *partition = topic->partitions[record->partition];
    if (!record->err) {
        /* One that was passed over is back, with a backlog that no probe has seen yet. */
        if (partition->target == TARGET_UNKNOWN && !partition->behind)
            set_behind(all, partition, true);
        deliver(all, topic, partition, record, now);
        advance(all, partition, record->offset + 1);
        pause_if_full(all, topic, partition);
    } else if (record->err == RD_KAFKA_RESP_ERR__PARTITION_EOF) {
        advance(all, partition, record->offset);
    } else if (record->err == RD_KAFKA_RESP_ERR__AUTO_OFFSET_RESET) {
        stop(all, topic, partition);
        set_behind(all, partition, true);
        all->needs_probe = true;
    } else if (record->err == RD_KAFKA_RESP_ERR_TOPIC_AUTHORIZATION_FAILED) {
        /* The right to describe a topic is enough for a probe, so none would show this. */
        all->needs_probe |= !partition->denied;
        partition->denied = partition->out_of_touch = true;
    } else {
        take_error(all, record);
    }
}

void partitions_announce(struct kafka_partitions *all)
{
    while (!list_empty(&all->read)) {
        struct kafka_partition *partition =
            CONTAINER_OF(list_shift(&all->read), struct kafka_partition, read);
        intake_partition_read(all->source->intake, partition->identity,
                              (struct partition_position){(uint64_t)partition->next, 0});
    }
}

int64_t partitions_lag(const struct kafka_partitions *all)
{
    int64_t lag = 0;
    for (size_t t = 0; t < all->topic_count; t++) {
        for (int i = 0; i < all->topics[t].partition_count; i++) {
            const struct kafka_partition *partition = all->topics[t].partitions[i];
            if (!intake_partition_is_ahead(partition->identity))
                lag += MAX(MAX(partition->high, partition->written) - partition->next, 0);
        }
    }
    return lag;
}

void partitions_init(struct kafka_partitions *all, struct source *source, rd_kafka_t *client)
{
    const struct names *names = &source->options->topics;
    *all = (struct kafka_partitions){.source = source,
                                     .client = client,
                                     .queue = rd_kafka_queue_new(client),
                                     .topics = mem_zalloc(names->count, sizeof *all->topics),
                                     .topic_count = names->count};
    list_init(&all->read);
    for (size_t i = 0; i < names->count; i++) {
        rd_kafka_topic_conf_t *conf = rd_kafka_default_topic_conf_dup(client);
        rd_kafka_topic_conf_set_opaque(conf, &all->topics[i]);
        all->topics[i].name = slice_of(names->items[i]);
        all->topics[i].handle = rd_kafka_topic_new(client, names->items[i], conf);
        REQUIRE(all->topics[i].handle);
    }
}

void partitions_fini(struct kafka_partitions *all)
{
    for (size_t t = 0; t < all->topic_count; t++) {
        struct kafka_topic *topic = &all->topics[t];
        for (int i = 0; i < topic->partition_count; i++) {
            stop(all, topic, topic->partitions[i]);
            free(topic->partitions[i]);
        }
        free(topic->partitions);
        rd_kafka_topic_destroy(topic->handle);
    }
    rd_kafka_queue_destroy(all->queue);
    free(all->topics);
    buf_fini(&all->headers);
}
