/* A Kafka source reads every partition itself, joins no group and commits nothing. A probe every
 * few seconds finds new partitions, measures the lag, and is the only proof that the brokers are
 * there: a quiet topic and a lost broker look alike from the queue. */
#include <stdio.h>
#include <stdlib.h>

#include "partitions.h"
#include "tickfan/broker/kafka_prefetch.h"

enum {
    PROBE_EVERY_MS = 3000,
    PROBE_AGAIN_MS = 500, /* while something is wrong */
    RECORDS_PER_PASS = 1024,
    BYTES_PER_PASS = 512 * 1024,
};

struct kafka {
    struct source *source;
    rd_kafka_t *client;
    rd_kafka_queue_t *errors;
    struct kafka_waker waker;
    ev_timer pause;
    struct kafka_prefetch prefetch;
    struct kafka_partitions partitions;

    struct worker *worker;
    struct probe probe;
    ev_timer probe_due;
    int64_t started_ms; /* Unix time */
    unsigned failed_probes;
    bool reachable;
    bool was_down;
    char last_error[256];
    char note[160]; /* what cannot be read, while the rest can */
};

static void report_down(struct kafka *kafka, const char *why)
{
    kafka->reachable = false;
    kafka->was_down = true;
    source_report_lost(kafka->source, kafka->partitions.behind_count > 0, why);
}

static void report_progress(struct kafka *kafka)
{
    source_report_lag(kafka->source, partitions_lag(&kafka->partitions));
    if (kafka->partitions.behind_count)
        source_report(kafka->source, PART_FEED, HEALTH_BUSY, "catching up with Kafka");
    else
        source_report(kafka->source, PART_FEED, HEALTH_READY, kafka->note);
}

static void describe_unreachable(const struct kafka *kafka, struct error *why)
{
    error_set(why, "Kafka: %s", kafka->last_error[0] ? kafka->last_error : "no broker answers");
}

/* When a broker returns, librdkafka fetches before any probe has seen how much there is. */
static void lose_brokers(struct kafka *kafka)
{
    partitions_lose_touch(&kafka->partitions);
    if (!kafka->source->caught_up)
        return;
    source_expect_backlog(kafka->source);
    partitions_resync(&kafka->partitions);
}

static void on_error(rd_kafka_t *client, int code, const char *reason, void *context)
{
    (void)client;
    struct kafka *kafka = context;
    if (code != RD_KAFKA_RESP_ERR__ALL_BROKERS_DOWN) {
        /* Without the timings at its end, which would make each repeat look like news. */
        const char *timings = strstr(reason, " (after ");
        snprintf(kafka->last_error, sizeof kafka->last_error, "%.*s",
                 (int)(timings ? (size_t)(timings - reason) : strlen(reason)), reason);
        return;
    }
    struct error why;
    describe_unreachable(kafka, &why);
    lose_brokers(kafka);
    report_down(kafka, why.text);
    if (ev_is_active(&kafka->probe_due))
        timer_after(kafka->source->loop, &kafka->probe_due, 0);
}

static bool check_topic(const struct probed_topic *topic, struct error *why)
{
    const char *name = rd_kafka_topic_name(topic->handle);
    if (topic->failure)
        return error_set(why, "Kafka topic %s: %s", name, rd_kafka_err2str(topic->failure));
    for (int i = 0; i < topic->partition_count; i++)
        if (topic->partitions[i].failure)
            return error_set(why, "Kafka topic %s partition %d: %s", name, i,
                             rd_kafka_err2str(topic->partitions[i].failure));
    return true;
}

/* A topic that is yet to be made holds nothing back, unless there is no other. */
static bool check_probe(struct kafka *kafka, struct error *why)
{
    const struct probe *probe = &kafka->probe;
    char note[sizeof kafka->note] = "";
    size_t missing = 0;
    for (size_t i = 0; i < probe->topic_count; i++) {
        const struct probed_topic *topic = &probe->topics[i];
        if (topic->failure == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART) {
            missing++;
            snprintf(note, sizeof note, "Kafka topic %s does not exist",
                     rd_kafka_topic_name(topic->handle));
        } else if (!check_topic(topic, why)) {
            return false;
        }
    }
    if (missing == probe->topic_count)
        return error_set(why, "%s", note);
    const struct partition *held = missing ? NULL : partitions_find_held(&kafka->partitions);
    if (held)
        snprintf(note, sizeof note,
                 "an open transaction holds back newer records of Kafka topic %s partition %d",
                 held->name, held->number);
    bool is_news = strcmp(note, kafka->note) != 0;
    if (missing && is_news)
        log_warn("source %s: %s; it will be read once it does", kafka->source->options->name, note);
    else if (held && is_news)
        log_limited(&kafka->source->limit, LOG_LEVEL_WARN, "source %s: %s",
                    kafka->source->options->name, note);
    memcpy(kafka->note, note, sizeof note);
    return true;
}

static bool is_in_first_replay(const struct kafka *kafka)
{
    return kafka->partitions.behind_count && !kafka->source->caught_up;
}

static void follow_probe(struct kafka *kafka)
{
    struct kafka_partitions *partitions = &kafka->partitions;
    struct source *source = kafka->source;
    partitions_follow(partitions, &kafka->probe, !kafka->reachable);
    /* Old values must not be served while some partitions replay and others cannot be reached. */
    if (is_in_first_replay(kafka))
        source_report(source, PART_FEED, HEALTH_BUSY, "catching up with Kafka");
    bool missed_start = !source->attached && kafka->was_down && source->options->load;
    if (partitions->lost || !source->attached)
        source_attach(source, partitions->lost || missed_start);
    partitions->lost = false;
}

/* A second failure in a row counts as an outage, so that probe must not come early. */
static bool wants_waking(const struct kafka *kafka)
{
    return kafka->prefetch.wants_request && kafka->failed_probes != 1;
}

static void on_probed(struct job *job)
{
    struct kafka *kafka = CONTAINER_OF(job, struct kafka, probe.job);
    if (job->cancelled)
        return;
    struct error why;
    describe_unreachable(kafka, &why);
    if (kafka->probe.failure && kafka->failed_probes)
        lose_brokers(kafka);
    else if (kafka->probe.failure)
        partitions_lose_touch(&kafka->partitions);
    else
        follow_probe(kafka);
    bool healthy = !kafka->probe.failure && check_probe(kafka, &why) &&
                   partitions_check(&kafka->partitions, &why);
    kafka->failed_probes = healthy ? 0 : kafka->failed_probes + 1;
    bool replaying = !kafka->probe.failure && is_in_first_replay(kafka);
    if (healthy) {
        kafka->reachable = true;
        kafka->last_error[0] = '\0';
        report_progress(kafka);
    } else if (!replaying && (kafka->failed_probes > 1 || !kafka->reachable)) {
        /* One failure may be no more than a change of leader. */
        report_down(kafka, why.text);
    }
    bool settled = healthy && !kafka->partitions.needs_probe;
    int64_t wait_ms =
        settled ? source_check_every_ms(kafka->source, PROBE_EVERY_MS) : PROBE_AGAIN_MS;
    timer_after(kafka->source->loop, &kafka->probe_due, wants_waking(kafka) ? 0 : wait_ms);
}

static void on_probe_due(struct ev_loop *loop, ev_timer *timer, int events)
{
    (void)loop, (void)events;
    struct kafka *kafka = CONTAINER_OF(timer, struct kafka, probe_due);
    int64_t back_ms = source_start_ms(kafka->source);
    bool by_time = back_ms > 0 && !kafka->source->caught_up;
    kafka->probe.time_ms = by_time ? MAX(kafka->started_ms - back_ms, 1) : 0;
    kafka->prefetch.wants_request = false;
    kafka_prefetch_release(&kafka->prefetch, clock_steady_us());
    partitions_before_probe(&kafka->partitions);
    worker_submit(kafka->worker, &kafka->probe.job);
}

/* Returns false if it has emptied the queue. */
static bool read_records(struct kafka *kafka)
{
    struct moment now = clock_now();
    size_t bytes = 0;
    for (int i = 0; i < RECORDS_PER_PASS && bytes < BYTES_PER_PASS; i++) {
        rd_kafka_message_t *record = rd_kafka_consume_queue(kafka->partitions.queue, 0);
        kafka_prefetch_note(&kafka->prefetch, record, now.steady_us);
        if (!record)
            return false;
        bytes += record->len;
        size_t paused_count = kafka->partitions.paused_count;
        partitions_take(&kafka->partitions, record, now);
        kafka->prefetch.has_stopped |= kafka->partitions.paused_count > paused_count;
        rd_kafka_message_destroy(record);
    }
    return true;
}

/* While we do not read, librdkafka fills its own bounded queue and then stops fetching. */
static void serve(struct kafka *kafka)
{
    struct source *source = kafka->source;
    bool was_behind = kafka->partitions.behind_count > 0;
    rd_kafka_poll(kafka->client, 0);
    partitions_resume(&kafka->partitions);
    /* Asked only after the intake has had its turn. In a replay, one record of the partition that
     * all wait for is enough to make it look full. */
    bool is_full = intake_is_full(source->intake, source->index);
    bool more = !is_full && read_records(kafka);
    if (more || is_full || kafka->partitions.paused_count)
        timer_after(source->loop, &kafka->pause, more ? 0 : source_pause_ms(source));
    partitions_announce(&kafka->partitions);
    if (kafka->reachable && was_behind != (kafka->partitions.behind_count > 0))
        report_progress(kafka);
    if ((kafka->partitions.needs_probe || wants_waking(kafka)) && ev_is_active(&kafka->probe_due))
        timer_after(source->loop, &kafka->probe_due, 0);
}

static void on_wake(struct ev_loop *loop, ev_async *async, int events)
{
    (void)loop, (void)events;
    serve(CONTAINER_OF(async, struct kafka, waker.async));
}

static void on_pause_over(struct ev_loop *loop, ev_timer *timer, int events)
{
    (void)loop, (void)events;
    serve(CONTAINER_OF(timer, struct kafka, pause));
}

static void start_probing(struct kafka *kafka)
{
    size_t count = kafka->partitions.topic_count;
    kafka->worker = worker_create(kafka->source->loop, 1);
    kafka->probe = (struct probe){.job = {.run = probe_run, .done = on_probed},
                                  .client = kafka->client,
                                  .topics = mem_zalloc(count, sizeof *kafka->probe.topics),
                                  .topic_count = count};
    for (size_t i = 0; i < count; i++)
        kafka->probe.topics[i].handle = kafka->partitions.topics[i].handle;
    ev_init(&kafka->probe_due, on_probe_due);
    timer_after(kafka->source->loop, &kafka->probe_due, 0);
}

static void start_reading(struct kafka *kafka)
{
    struct ev_loop *loop = kafka->source->loop;
    partitions_init(&kafka->partitions, kafka->source, kafka->client);
    kafka->errors = rd_kafka_queue_get_main(kafka->client);
    kafka->waker.loop = loop;
    ev_async_init(&kafka->waker.async, on_wake);
    ev_async_start(loop, &kafka->waker.async);
    kafka_wake_on(kafka->partitions.queue, &kafka->waker);
    kafka_wake_on(kafka->errors, &kafka->waker);
    /* An error may have been queued already, and then there is no wake-up. */
    ev_init(&kafka->pause, on_pause_over);
    timer_after(loop, &kafka->pause, 0);
}

static void *create(struct source *source, struct error *error)
{
    rd_kafka_conf_t *conf = kafka_source_conf(&source->options->kafka, error);
    if (!conf)
        return NULL;
    struct kafka *kafka = mem_zalloc(1, sizeof *kafka);
    kafka->source = source;
    kafka->started_ms = clock_now().unix_ms;
    rd_kafka_conf_set_opaque(conf, kafka);
    rd_kafka_conf_set_error_cb(conf, on_error);
    kafka->client = kafka_create(RD_KAFKA_CONSUMER, conf, error);
    if (!kafka->client) {
        free(kafka);
        return NULL;
    }
    start_reading(kafka);
    start_probing(kafka);
    return kafka;
}

static void destroy(void *reader)
{
    struct kafka *kafka = reader;
    struct ev_loop *loop = kafka->source->loop;
    worker_destroy(kafka->worker);
    kafka_wake_on(kafka->partitions.queue, NULL);
    kafka_wake_on(kafka->errors, NULL);
    ev_async_stop(loop, &kafka->waker.async);
    ev_timer_stop(loop, &kafka->pause);
    ev_timer_stop(loop, &kafka->probe_due);
    for (size_t i = 0; i < kafka->probe.topic_count; i++)
        free(kafka->probe.topics[i].partitions);
    free(kafka->probe.topics);
    partitions_fini(&kafka->partitions);
    rd_kafka_queue_destroy(kafka->errors);
    rd_kafka_destroy(kafka->client);
    free(kafka);
}

static void resync(void *reader)
{
    struct kafka *kafka = reader;
    partitions_resync(&kafka->partitions);
    if (kafka->reachable)
        report_progress(kafka);
    if (ev_is_active(&kafka->probe_due))
        timer_after(kafka->source->loop, &kafka->probe_due, 0);
}

const struct reader_kind kafka_reader = {create, destroy, resync};
