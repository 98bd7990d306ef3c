#include "ingest/heap.h"
#include "ingest/redis/stream_place.h"
#include "tickfan/base/random.h"
#include "tickfan/broker/kafka_prefetch.h"
#include "tickfan/ingest/source_options.h"
#include "unit.h"

TEST(heap_nodes_come_out_in_order_after_moves_and_removals)
{
    struct random random = {7};
    struct heap heap = {0};
    static struct heap_node all[500];
    for (int i = 0; i < 5000; i++) {
        struct heap_node *node = &all[random_below(&random, COUNT_OF(all))];
        if (i % 3)
            heap_set(&heap, node, (int64_t)random_below(&random, 1000));
        else
            heap_remove(&heap, node);
    }
    size_t left = 0;
    for (size_t i = 0; i < COUNT_OF(all); i++)
        left += all[i].place != 0;
    for (int64_t limit = 0; limit < 1000; limit++) {
        for (struct heap_node *due; (due = heap_least(&heap, limit)); left--) {
            assert_int_equal(due->key, limit);
            heap_remove(&heap, due);
        }
    }
    assert_int_equal(left, 0);
    heap_fini(&heap);
}

/* A stream whose n-th entry had the id n-0. */
static struct stream_info holding(uint64_t first, uint64_t last, bool counted)
{
    return (struct stream_info){.length = (int64_t)(last + 1 - first),
                                .added = counted ? (int64_t)last : -1,
                                .first = {first <= last ? first : 0, 0},
                                .last = {last, 0}};
}

static uint64_t start_of(struct stream_info info, int64_t start_ms)
{
    struct stream_place place;
    return stream_place_start(&place, &info, start_ms, 100).major;
}

TEST(a_partition_starts_at_zero_only_if_nothing_went_before)
{
    assert_int_equal(start_of((struct stream_info){0}, START_LATEST), 0);
    assert_int_equal(start_of(holding(1, 50, true), START_EARLIEST), 0);
    assert_int_equal(start_of(holding(1, 50, false), START_EARLIEST), 1);
    assert_int_equal(start_of(holding(20, 50, true), START_EARLIEST), 20);
    assert_int_equal(start_of(holding(51, 50, true), START_EARLIEST), 50);
    assert_int_equal(start_of(holding(1, 50, true), START_LATEST), 50);
    assert_int_equal(start_of(holding(1, 50, true), 70), 30);
    assert_int_equal(start_of(holding(40, 50, true), 70), 40);
}

static bool survives(struct stream_info later)
{
    struct stream_info info = holding(1, 10, later.added >= 0);
    struct stream_place place;
    struct partition_position start = stream_place_start(&place, &info, START_EARLIEST, 100);
    for (uint64_t ms = 1; ms <= 10; ms++)
        stream_place_advance(&place, (struct entry_id){ms, 0});
    bool whole = stream_place_check(&place, &later, &start);
    assert_true(stream_place_check(&place, &later, &start));
    return whole;
}

TEST(a_loss_is_told_once_and_from_a_harmless_trim)
{
    assert_true(survives(holding(5, 20, true)));
    assert_true(survives(holding(11, 20, true)));
    assert_true(survives(holding(11, 10, true)));
    assert_true(survives(holding(10, 20, false)));
    assert_false(survives(holding(12, 20, true)));
    assert_false(survives(holding(21, 20, true)));
    assert_false(survives(holding(12, 20, false)));
    assert_false(survives(holding(1, 3, true)));
    assert_false(survives((struct stream_info){0}));
}

#define NAMES(...)                                                                                 \
    {                                                                                              \
        (const char *[]){__VA_ARGS__}, sizeof((const char *[]){__VA_ARGS__}) / sizeof(char *)      \
    }
#define KAFKA(name, value)                                                                         \
    {                                                                                              \
        "k:9092", &(struct kafka_property){name, value, 7}, 1                                      \
    }

TEST(a_wrong_source_is_refused_with_its_key)
{
    const struct {
        struct source_options source;
        const char *key;
        const char *text;
    } cases[] = {
        {{"x"}, "", "reads nothing"},
        {{.channels = NAMES("c")}, "channels", "needs redis ="},
        {{.redis = "redis://r"}, "redis", "say what to read"},
        {{.redis = "r:6379", .channels = NAMES("c")}, "redis", "must start with redis://"},
        {{.redis = "redis://r", .channels = NAMES("c", "c")}, "channels", "twice"},
        {{.redis = "redis://r", .patterns = NAMES("c"), .redis_streams = NAMES("s")},
         "redis_streams",
         "second source"},
        {{.kafka = {"k:9092"}, .topics = NAMES("a b")}, "topics", "cannot be a Kafka topic"},
        {{.kafka = KAFKA("no.such", "1"), .topics = NAMES("t")}, "", "kafka.no.such"},
        {{.kafka = KAFKA("group.id", "g"), .topics = NAMES("t")}, "", "no group"},
        {{.kafka = KAFKA("auto.offset.reset", "latest"), .topics = NAMES("t")}, "", "start"},
        {{.load = "file:///all.json"}, "load", "http://"},
        {{.load = "http://{owner}.api/all"}, "load", "not in its host"},
        {{.load = "http://api/{owner}"}, "load", "access = owner"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct error error = {0};
        const char *key = NULL;
        assert_false(source_check(&cases[i].source, &(struct stream_options){"s"}, &key, &error));
        assert_string_equal(key ? key : "", cases[i].key);
        assert_int_equal(error.line, cases[i].source.kafka.property_count ? 7 : 0);
        if (!strstr(error.text, cases[i].text))
            fail_msg("%s", error.text);
    }
}

TEST(the_fetcher_is_woken_once_when_a_stop_has_emptied_its_queue)
{
    struct kafka_prefetch prefetch = {.has_stopped = true};
    kafka_prefetch_note(&prefetch, &(rd_kafka_message_t){.len = 1}, 1);
    assert_false(prefetch.wants_request);
    kafka_prefetch_note(&prefetch, NULL, 1);
    assert_true(prefetch.wants_request);
    prefetch.wants_request = false;
    kafka_prefetch_note(&prefetch, NULL, 1);
    assert_false(prefetch.wants_request);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(heap_nodes_come_out_in_order_after_moves_and_removals),
        cmocka_unit_test(a_partition_starts_at_zero_only_if_nothing_went_before),
        cmocka_unit_test(a_loss_is_told_once_and_from_a_harmless_trim),
        cmocka_unit_test(a_wrong_source_is_refused_with_its_key),
        cmocka_unit_test(the_fetcher_is_woken_once_when_a_stop_has_emptied_its_queue),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
