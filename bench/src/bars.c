/* Turns protobuf trades into bars, on one thread and with no broker: from message bytes to the
 * table.
 *
 *     bench_bars count=N [keys=2000] [ttl_ms=0]    the rate into 1m, 5m and 1d bars
 *     bench_bars bars=N [keys=2000]                the memory of N bars of 1m for each symbol */
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "tickfan/base/random.h"
#include "tickfan/codec/tick.h"
#include "tickfan/ingest/intake.h"
#include "tickfan/store/table.h"
#include "tool.h"

enum {
    PER_TICK = 5000, /* 10 ms at the target's rate */
    PER_PASS = 1000, /* of the ingest thread's loop */
    MINUTE_MS = 60000,
    FIELDS = 8,
    TRADES_PER_BAR = 5, /* so that open, high, low and close differ, as they do in use */
};

struct rig {
    struct intake *intake;
    struct partition *partition;
    struct table *table;
    struct list woken;
    uint64_t tick;
    uint64_t offset;
    struct moment now;
    struct random random;
    size_t key_count;
    int64_t table_us;
    size_t applied_count;
    double shares; /* in all trades */
};

struct trade {
    struct slice bytes;
    struct slice key;
    int64_t unix_ms;
};

static struct trade make_trade(struct rig *rig, struct arena *arena, size_t key, int64_t unix_ms)
{
    char symbol[16];
    snprintf(symbol, sizeof symbol, "S%zu", key);
    Tickfan__V1__Tick tick = TICKFAN__V1__TICK__INIT;
    tick.symbol = symbol;
    TICK_SET(&tick, time, unix_ms);
    TICK_SET(&tick, last, (double)(10000 + random_below(&rig->random, 500)) / 100);
    TICK_SET(&tick, volume, (double)(1 + random_below(&rig->random, 500)));
    rig->shares += tick.volume;
    struct buf bytes = {0};
    tick_encode(&tick, &bytes);
    struct trade trade = {arena_copy(arena, buf_slice(&bytes)), arena_copy(arena, slice_of(symbol)),
                          unix_ms};
    buf_fini(&bytes);
    return trade;
}

static void swap(struct rig *rig)
{
    int64_t started_us = clock_steady_us();
    const struct batch *batch = intake_swap(rig->intake);
    table_advance(rig->table, ++rig->tick, 0);
    for (size_t i = 0; i < batch->notice_count; i++)
        if (batch->notices[i].type == NOTICE_FIELD)
            table_add_field(rig->table, batch->notices[i].key);
    for (size_t i = 0; i < batch->record_count; i++)
        table_apply(rig->table, batch->records[i]);
    rig->applied_count += batch->record_count;
    rig->table_us += clock_steady_us() - started_us;
}

static void play(struct rig *rig, const struct trade *trade)
{
    rig->now = (struct moment){trade->unix_ms * 1000, trade->unix_ms};
    struct message message = {{trade->bytes, trade->key, .time_ms = trade->unix_ms},
                              .partition = rig->partition,
                              .position = {rig->offset++}};
    intake_message(rig->intake, 0, &message, rig->now);
    if (rig->offset % PER_PASS == 0)
        intake_work(rig->intake, rig->now);
    if (rig->offset % PER_TICK == 0)
        swap(rig);
}

static void drain(struct rig *rig)
{
    for (bool more = true; more; swap(rig))
        more = intake_work(rig->intake, rig->now) != INTAKE_IDLE;
}

/* Returns how many bars there are. */
static size_t check_table(struct rig *rig, double periods)
{
    struct owner_table *own = owner_table_acquire(rig->table, SLICE(""));
    double shares = 0;
    for (size_t id = 0; id < own->id_count; id++) {
        if (own->records[id]->live_count != FIELDS)
            tool_fail("a bar does not have its %d fields", FIELDS);
        shares += record_number(own->records[id], FIELDS - 1);
    }
    if (shares != rig->shares * periods)
        tool_fail("the bars hold %.0f shares, not %.0f", shares, rig->shares * periods);
    size_t count = own->id_count;
    owner_table_release(own);
    return count;
}

/* Symbols are drawn evenly, which leaves the least to conflate. The trades span five minutes. */
static void report_rate(struct rig *rig, size_t count)
{
    struct arena arena = {0};
    struct trade *trades = arena_zalloc(&arena, count, sizeof *trades);
    for (size_t i = 0; i < count; i++)
        trades[i] = make_trade(rig, &arena, random_below(&rig->random, rig->key_count),
                               rig->now.unix_ms + (int64_t)(i * 5 * MINUTE_MS / count));
    int64_t started_us = clock_steady_us();
    for (size_t i = 0; i < count; i++)
        play(rig, &trades[i]);
    drain(rig);
    double spent_us = (double)(clock_steady_us() - started_us);
    check_table(rig, 3);
    tool_answer("{\"rate\":%.0f,\"ingest\":%.0f,\"bars\":%.0f}", (double)count * 1e6 / spent_us,
                (double)count * 1e6 / (spent_us - (double)rig->table_us),
                (double)rig->applied_count / (double)rig->tick);
    arena_fini(&arena);
}

static double resident_bytes(void)
{
    char line[128];
    FILE *file = fopen("/proc/self/statm", "r");
    REQUIRE(file && fgets(line, sizeof line, file) && fclose(file) == 0);
    return strtod(strchr(line, ' '), NULL) * (double)sysconf(_SC_PAGESIZE);
}

static void report_memory(struct rig *rig, long bars)
{
    struct arena arena = {0};
    double before = resident_bytes();
    int64_t start_ms = rig->now.unix_ms;
    for (long minute = 0; minute < bars; minute++) {
        for (size_t i = 0, count = TRADES_PER_BAR * rig->key_count; i < count; i++) {
            int64_t unix_ms = start_ms + minute * MINUTE_MS + (int64_t)(i * MINUTE_MS / count);
            struct trade trade = make_trade(rig, &arena, i % rig->key_count, unix_ms);
            play(rig, &trade);
        }
        drain(rig);
        arena_reset(&arena);
    }
    double count = (double)check_table(rig, 1);
    double all = resident_bytes() - before;
    size_t allocated = mallinfo2().uordblks + mallinfo2().hblkhd;
    table_destroy(rig->table);
    size_t in_table = allocated - mallinfo2().uordblks - mallinfo2().hblkhd;
    tool_answer("{\"bytes\":%.0f,\"table\":%.0f}", all / count, (double)in_table / count);
    arena_fini(&arena);
}

int main(int argc, char **argv)
{
    tool_init(argc, argv);
    long bars = tool_number("bars", 0);
    const struct mapping_line lines[] = {
        {"event_time", "time"},           {"bucket", bars ? "1m" : "1m, 5m, 1d"},
        {"field.open", "first of last"},  {"field.high", "max of last"},
        {"field.low", "min of last"},     {"field.close", "last"},
        {"field.volume", "sum of volume"}};
    static const char *const topics[] = {"trades"};
    struct error error;
    struct mapping *mapping = mapping_compile(lines, COUNT_OF(lines), STREAM_STATE, &error);
    if (!mapping)
        tool_fail("%s", error.text);
    struct stream_options stream = {.name = "candles", .ttl_ms = tool_number("ttl_ms", 0)};
    struct source_options source = {.name = "bars", .mapping = mapping, .topics = {topics, 1}};
    struct rig rig = {.now = {INT64_C(1798214400000000), INT64_C(1798214400000)},
                      .random = {1},
                      .key_count = (size_t)tool_number("keys", 2000)};
    list_init(&rig.woken);
    rig.table = table_create(&stream, &rig.woken);
    rig.intake = intake_create(&(struct ingest_options){&stream, 1, &source, 1, metrics_create()},
                               &(struct intake_hooks){0}, rig.now);
    rig.partition = intake_add_partition(rig.intake, 0, topics[0], 0);
    intake_report(rig.intake, 0, &(struct source_report){SOURCE_LIVE, LINK_UP}, rig.now);
    drain(&rig);
    if (bars)
        report_memory(&rig, bars);
    else
        report_rate(&rig, (size_t)tool_number("count", 1000000));
    return 0;
}
