#include "consumer.h"
#include "sink.h"

static bool check_topics(const struct relay_options *options, struct error *error)
{
    if (options->topic_count == 0)
        return error_set(error, "a relay needs topics to read");
    for (size_t i = 0; i < options->topic_count; i++) {
        if (!kafka_check_topic(options->topics[i], error))
            return false;
        for (size_t earlier = 0; earlier < i; earlier++)
            if (strcmp(options->topics[earlier], options->topics[i]) == 0)
                return error_set(error, "topics names \"%s\" twice", options->topics[i]);
    }
    return true;
}

static bool check_sink(const struct relay_options *options, struct error *error)
{
    if (options->redis && options->http)
        return error_set(error, "a relay has one sink: give redis and http a section each");
    if (!options->redis && !options->http)
        return error_set(error, "a relay needs somewhere to write: set redis or http");
    return options->redis ? redis_sink_check(options, error) : http_sink_check(options, error);
}

bool relay_check(const struct relay_options *options, struct error *error)
{
    if (!options->kafka.brokers || !*options->kafka.brokers)
        return error_set(error, "a relay needs kafka, such as kafka = 127.0.0.1:9092");
    if (options->group && !*options->group)
        return error_set(error, "group is empty");
    if (options->retry_min_ms > options->retry_max_ms)
        return error_set(error, "retry_min is longer than retry_max");
    return check_topics(options, error) && check_sink(options, error) &&
           consumer_check(options, error) &&
           (!options->dlq || dead_letter_sink_check(options, error));
}
