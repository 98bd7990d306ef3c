/* Reads `count` messages with the broker's usual C library and throws them away. Prints the rate
 * from the first message to the last.
 *
 *     bench_discard count=N redis=PORT              the channel `feed`; prints {} once subscribed
 *     bench_discard count=N kafka=BROKERS topic=T   every partition, from its start */
#include <hiredis/hiredis.h>
#include <librdkafka/rdkafka.h>

#include "tickfan/base/clock.h"
#include "tool.h"

enum {
    PATIENCE_MS = 30000
};

typedef void discard_one(void *source);

static void report_rate(discard_one *discard, void *source)
{
    long count = tool_number("count", 0);
    discard(source);
    int64_t first_us = clock_steady_us();
    for (long i = 1; i < count; i++)
        discard(source);
    tool_answer("{\"rate\":%.0f}", (double)count * 1e6 / (double)(clock_steady_us() - first_us));
}

static void discard_reply(void *source)
{
    redisContext *redis = source;
    void *reply = NULL;
    if (redisGetReply(redis, &reply) != REDIS_OK)
        tool_fail("%s", redis->errstr);
    freeReplyObject(reply);
}

static void read_redis(void)
{
    redisContext *redis = redisConnect("127.0.0.1", (int)tool_number("redis", 0));
    REQUIRE(redis);
    redisAppendCommand(redis, "SUBSCRIBE feed");
    discard_reply(redis);
    tool_answer("{}");
    report_rate(discard_reply, redis);
    redisFree(redis);
}

static void discard_record(void *source)
{
    rd_kafka_message_t *message = rd_kafka_consumer_poll(source, PATIENCE_MS);
    if (!message || message->err)
        tool_fail("%s", message ? rd_kafka_message_errstr(message) : "the topic ran dry");
    rd_kafka_message_destroy(message);
}

static void assign_all(rd_kafka_t *consumer, const char *name)
{
    rd_kafka_topic_t *topic = rd_kafka_topic_new(consumer, name, NULL);
    const rd_kafka_metadata_t *metadata = NULL;
    if (rd_kafka_metadata(consumer, 0, topic, &metadata, PATIENCE_MS) != 0)
        tool_fail("Kafka does not answer");
    rd_kafka_topic_partition_list_t *partitions = rd_kafka_topic_partition_list_new(0);
    for (int i = 0; i < metadata->topics[0].partition_cnt; i++)
        rd_kafka_topic_partition_list_add(partitions, name, i)->offset = 0;
    rd_kafka_assign(consumer, partitions);
    rd_kafka_topic_partition_list_destroy(partitions);
    rd_kafka_metadata_destroy(metadata);
    rd_kafka_topic_destroy(topic);
}

static void read_kafka(void)
{
    char error[256];
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    rd_kafka_conf_set(conf, "bootstrap.servers", tool_text("kafka", NULL), NULL, 0);
    rd_kafka_conf_set(conf, "group.id", "bench-discard", NULL, 0);
    rd_kafka_conf_set(conf, "enable.auto.commit", "false", NULL, 0);
    /* A full prefetch queue stops fetching for a second, which would flatter whatever this is
     * compared with. */
    rd_kafka_conf_set(conf, "queued.min.messages", "10000000", NULL, 0);
    rd_kafka_conf_set(conf, "queued.max.messages.kbytes", "1000000", NULL, 0);
    rd_kafka_t *consumer = rd_kafka_new(RD_KAFKA_CONSUMER, conf, error, sizeof error);
    if (!consumer)
        tool_fail("%s", error);
    rd_kafka_poll_set_consumer(consumer);
    assign_all(consumer, tool_text("topic", NULL));
    report_rate(discard_record, consumer);
    rd_kafka_destroy_flags(consumer, RD_KAFKA_DESTROY_F_NO_CONSUMER_CLOSE);
}

int main(int argc, char **argv)
{
    tool_init(argc, argv);
    if (*tool_text("kafka", ""))
        read_kafka();
    else
        read_redis();
    return 0;
}
