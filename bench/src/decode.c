/* Times the daemon's path from message bytes to a conflated batch, with no broker.
 *
 *     bench_decode count=N [avro=1] [arguments of workload.h] */
#include "avro_tick.h"
#include "tickfan/ingest/intake.h"
#include "workload.h"

enum {
    MESSAGES = 100000, /* made beforehand, and used in rotation */
    PER_TICK = 10000,
    PER_PASS = 1000, /* of the ingest thread's loop */
};

static struct slice *make_messages(struct arena *arena)
{
    struct slice *messages = arena_zalloc(arena, MESSAGES, sizeof *messages);
    struct workload workload;
    struct buf bytes = {0};
    workload_init(&workload);
    for (size_t i = 0; i < MESSAGES; i++) {
        workload_next_message(&workload, &bytes);
        if (tool_number("avro", 0))
            avro_tick_convert(&bytes);
        messages[i] = arena_copy(arena, buf_slice(&bytes));
    }
    buf_fini(&bytes);
    workload_fini(&workload);
    return messages;
}

static void run_tick(struct intake *intake, const struct slice *messages)
{
    struct moment now = clock_now();
    for (size_t i = 0; i < PER_TICK; i++) {
        intake_message(intake, 0, &(struct message){.content.payload = messages[i]}, now);
        if (i % PER_PASS == PER_PASS - 1)
            intake_work(intake, now);
    }
    const struct batch *batch = intake_swap(intake);
    if (batch->record_count == 0 || batch->records[0]->field_count != 6)
        tool_fail("the batch does not hold the ticks' six fields");
}

static void report_rate(struct intake *intake)
{
    struct arena arena = {0};
    const struct slice *messages = make_messages(&arena);
    long count = tool_number("count", MESSAGES);
    long done = 0;
    int64_t started_us = clock_steady_us();
    for (; done < count; done += PER_TICK)
        run_tick(intake, messages + done % MESSAGES);
    tool_answer("{\"rate\":%.0f}", (double)done * 1e6 / (double)(clock_steady_us() - started_us));
    arena_fini(&arena);
}

static void answer_for_registry(void *context, unsigned source, const char *path)
{
    (void)path;
    struct intake **intake = context;
    struct buf answer = {0};
    avro_tick_add_registry_answer(&answer);
    REQUIRE(intake_schema_answer(*intake, source, 200, buf_slice(&answer), clock_now()));
    buf_fini(&answer);
}

int main(int argc, char **argv)
{
    tool_init(argc, argv);
    static const struct mapping_line avro[] = {
        {"format", "avro"}, {"registry", "none"}, {"sparse", "*"}};
    struct error error = {0};
    struct mapping *mapping =
        mapping_compile(avro, tool_number("avro", 0) ? COUNT_OF(avro) : 0, STREAM_STATE, &error);
    if (!mapping)
        tool_fail("%s", error.text);
    struct stream_options stream = {.name = "prices", .max_keys = MESSAGES};
    struct source_options source = {.name = "feed", .mapping = mapping};
    struct ingest_options options = {&stream, 1, &source, 1, metrics_create()};
    struct intake *intake;
    struct intake_hooks hooks = {&intake, .fetch_schema = answer_for_registry};
    intake = intake_create(&options, &hooks, clock_now());
    intake_report(intake, 0, &(struct source_report){SOURCE_LIVE, LINK_UP}, clock_now());
    report_rate(intake);
    if (metric_get(metrics_cell(options.metrics, METRIC_SOURCE_UP, "feed", NULL)) != 1)
        tool_fail("the ticks did not decode");
    intake_destroy(intake);
    metrics_destroy(options.metrics);
    mapping_destroy(mapping);
    return 0;
}
