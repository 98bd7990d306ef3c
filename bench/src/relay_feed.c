/* Writes records to Kafka at a steady rate. Each value is `T`, the steady clock in microseconds and
 * `;`, padded to the size of a tick.
 *
 *     bench_relay_feed kafka=BROKERS topic=T count=N rate=N keys=N */
#include <stdio.h>

#include "tickfan/base/clock.h"
#include "tickfan/broker/kafka.h"
#include "tool.h"

enum {
    VALUE_BYTES = 64,
    FLUSH_MS = 30000,
};

static rd_kafka_t *open_producer(void)
{
    /* With many requests under way, records would queue at the broker instead of sharing one. */
    static const struct kafka_property at_once[] = {{"linger.ms", "0"}, {"max.in.flight", "1"}};
    struct kafka_options options = {tool_text("kafka", NULL), at_once, COUNT_OF(at_once)};
    struct error error;
    rd_kafka_conf_t *conf = kafka_conf_create(&options, &(struct kafka_role){0}, &error);
    rd_kafka_t *producer = conf ? kafka_create(RD_KAFKA_PRODUCER, conf, &error) : NULL;
    if (!producer)
        tool_fail("%s", error.text);
    return producer;
}

static void produce(rd_kafka_t *producer, const char *topic, long key)
{
    char value[VALUE_BYTES] = {0};
    snprintf(value, sizeof value, "T%lld;", (long long)clock_steady_us());
    if (rd_kafka_producev(producer, RD_KAFKA_V_TOPIC(topic),
                          RD_KAFKA_V_MSGFLAGS(RD_KAFKA_MSG_F_COPY),
                          RD_KAFKA_V_KEY(&key, sizeof key), RD_KAFKA_V_VALUE(value, sizeof value),
                          RD_KAFKA_V_END))
        tool_fail("Kafka does not take the record");
}

int main(int argc, char **argv)
{
    tool_init(argc, argv);
    const char *topic = tool_text("topic", NULL);
    long count = tool_number("count", 0);
    long rate = tool_number("rate", 1);
    long keys = tool_number("keys", 1);
    rd_kafka_t *producer = open_producer();
    int64_t start_us = clock_steady_us();
    for (long i = 0; i < count; i++) {
        tool_sleep_until(start_us + i * 1000000 / rate);
        produce(producer, topic, i % keys);
    }
    if (rd_kafka_flush(producer, FLUSH_MS))
        tool_fail("Kafka did not take every record");
    rd_kafka_destroy(producer);
    return 0;
}
