/* The scenario, the feed, and the comparison of each replica with the model. */
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "sim.h"

enum {
    QUICK_SEEDS = 12,
    SETTLE_MS = 1000, /* more than a replica may be late with a reset */
};

static size_t tables_compared;

static void add_source(const struct totals_world *world, struct buf *text, const char *name,
                       const char *lines)
{
    buf_printf(text, "[stream %s]\n", name);
    /* It removes nothing here, but with it no totals are deferred. */
    if (world->seed % 3 == 0)
        buf_add_text(text, "ttl = 365d\n");
    if (world->delay_ms)
        buf_printf(text, "delay = %dms\n", (int)world->delay_ms);
    buf_printf(text,
               "[source %s]\nstream = %s\nredis = redis://broker\nredis_streams = t\n"
               "format = json\ncalendar = market\n%s",
               name, name, lines);
}

static void add_totals(const struct totals_world *world, struct buf *text)
{
    buf_add_text(text, "event_time = ts\nfield.open = first of price\nfield.high = max of price\n"
                       "field.low = min of price\nfield.close = price\nfield.volume = sum of size\n"
                       "field.trades = count of ts\n");
    buf_add_text(text, world->spreads ? "" : "field.grown = increase of running\n");
}

static void choose_scenario(struct totals_world *world)
{
    static const struct sim_calendar calendars[] = {
        {"UTC", 0, "", 0x7f},
        {"America/New_York", 4, "Mon-Fri 09:30-16:00", 0x3e},
        {"America/New_York", 20, "Mon-Fri 09:30-12:00, 13:00-16:00", 0x1f, 1},
        {"America/Chicago", 17, "Sun-Thu 17:00-16:00", 0x1f, 1},
        {"Europe/London", 0, "Mon-Fri 08:00-01:00", 0x3e},
        {"Australia/Lord_Howe", 0, "", 0x7f},
    };
    /* A few days before the clocks change: 5 and 26 March, 2 April, 1, 22 and 29 October 2026. */
    static const int64_t starts_s[] = {1772668800, 1774483200, 1775088000,
                                       1790812800, 1792627200, 1793232000};
    const struct sim_calendar *calendar = &calendars[pick(world, COUNT_OF(calendars))];
    world->calendar = *calendar;
    world->spreads = pick(world, 2);
    world->delay_ms = pick(world, 4) ? 0 : 1000 + pick(world, 2 * HOUR_MS);
    world->unix_ms = starts_s[pick(world, COUNT_OF(starts_s))] * 1000;
    time_t holiday_s = world->unix_ms / 1000 + (time_t)pick(world, 9) * 24 * 3600;
    strftime(world->holiday, sizeof world->holiday, "%Y-%m-%d", gmtime(&holiday_s));
    struct buf text = {0};
    buf_printf(&text,
               "[calendar market]\nzone = %s\nday_starts = %d:00\nhours = %s\nholidays = %s\n",
               calendar->zone, calendar->day_starts_hour, calendar->hours, world->holiday);
    add_source(world, &text, "bars", "bucket = 1h, 4h, 1d\nkeep_buckets = 4\n");
    add_totals(world, &text);
    add_source(world, &text, "totals",
               world->spreads ? "reset = open, high, low, volume\n"
                              : "reset = open, high, low, volume, grown\n");
    add_totals(world, &text);
    add_source(world, &text, "quotes", "field.close = price\nfield.today = price\nreset = today\n");
    struct error error;
    world->config = config_parse(buf_slice(&text), NULL, &error);
    if (!world->config)
        puts(error.text);
    REQUIRE(world->config);
    config_load_zones(world->config);
    buf_fini(&text);
    setenv("TZ", calendar->zone, 1);
    tzset();
}

static void pass_time(struct totals_world *world)
{
    int64_t next_day_ms = model_next_day_start(world, world->unix_ms);
    int kind = pick(world, 30);
    if (kind < 2)
        world->unix_ms = MAX(world->unix_ms, next_day_ms - 1 + pick(world, 3));
    else if (kind < 14)
        world->unix_ms += pick(world, 2);
    else
        world->unix_ms += pick(world, kind < 29 ? HOUR_MS : 60 * HOUR_MS);
}

static void publish(struct totals_world *world)
{
    struct sim_trade *trade = &world->trades[world->trade_count];
    *trade = (struct sim_trade){pick(world, KEYS), .broker_ms = world->unix_ms,
                                .event_ms = world->unix_ms};
    trade->partition = world->spreads ? pick(world, PARTITIONS) : trade->key;
    trade->cents = 10000 + pick(world, 20);
    trade->size_tenths = pick(world, 30);
    trade->has_price = pick(world, 8);
    trade->has_size = pick(world, 8);
    int kind = pick(world, 20);
    if (kind < 5)
        trade->event_ms -= pick(world, kind ? 10000 : 30 * HOUR_MS);
    else if (kind < 9 && world->trade_count)
        trade->event_ms = MIN(trade[-1].event_ms, world->unix_ms);
    else if (kind == 9)
        trade->event_ms += INT64_C(30000) * HOUR_MS;
    /* It rises through each day, and drops when the next begins. */
    int64_t left_ms = model_next_day_start(world, trade->event_ms) - trade->event_ms;
    trade->running = (int)(100000 - left_ms / 1000);
    world->trade_count++;
}

static int by_text(const void *a, const void *b)
{
    return strcmp(a, b);
}

static void compare(struct totals_replica *replica, enum sim_stream stream,
                    const struct cells *wanted)
{
    static struct cells got;
    got.count = 0;
    replica_list(replica, stream, &got);
    qsort(got.texts, got.count, sizeof *got.texts, by_text);
    for (size_t i = 0; i < MAX(got.count, wanted->count); i++) {
        const char *has = i < got.count ? got.texts[i] : "no more";
        const char *due = i < wanted->count ? wanted->texts[i] : "no more";
        if (strcmp(has, due) == 0)
            continue;
        const struct totals_world *world = replica->world;
        printf("seed %d, replica %d, %s after %d trades: %s, where the model has %s\n",
               (int)world->seed, (int)(replica - world->replicas),
               world->config->streams[stream].name, world->trade_count, has, due);
        fflush(stdout);
        _Exit(1);
    }
    tables_compared++;
}

/* Lets the feed rest, so that every replica that reads must come to the model's tables. */
static void settle(struct totals_world *world)
{
    static struct cells wanted;
    do {
        world->unix_ms += SETTLE_MS;
        for (int i = 0; i < REPLICAS; i++)
            replica_read(&world->replicas[i], true);
    } while (delayed_now_ms(world) - model_trading_day_start(world, delayed_now_ms(world)) <
             SETTLE_MS);
    for (enum sim_stream stream = 0; stream < STREAMS; stream++) {
        wanted.count = 0;
        model_build(world, stream, &wanted);
        qsort(wanted.texts, wanted.count, sizeof *wanted.texts, by_text);
        for (int i = 0; i < REPLICAS; i++)
            if (!world->replicas[i].paused)
                compare(&world->replicas[i], stream, &wanted);
    }
}

static void disturb(struct totals_world *world, struct totals_replica *replica)
{
    int kind = pick(world, 200);
    if (kind < 5) {
        replica_stop(replica);
        replica_start(world, replica);
    } else if (kind < 10) {
        replica->paused = true;
    } else if (kind == 10) {
        replica_step_back(replica, pick(world, PARTITIONS));
    } else if (kind < 40 && replica->paused) {
        replica_resume(replica);
    }
}

static void run_seed(uint64_t seed)
{
    struct totals_world *world = mem_zalloc(1, sizeof *world);
    world->seed = world->random.state = seed;
    choose_scenario(world);
    for (int i = 0; i < REPLICAS; i++)
        replica_start(world, &world->replicas[i]);
    while (world->trade_count < TRADES_MAX) {
        pass_time(world);
        if (pick(world, 10))
            publish(world);
        /* The first runs all along. */
        for (int i = 1; i < REPLICAS; i++)
            disturb(world, &world->replicas[i]);
        for (int i = 0; i < REPLICAS; i++)
            replica_read(&world->replicas[i], false);
        if (!pick(world, 10))
            settle(world);
    }
    for (int i = 0; i < REPLICAS; i++)
        replica_resume(&world->replicas[i]);
    settle(world);
    for (int i = 0; i < REPLICAS; i++)
        replica_stop(&world->replicas[i]);
    config_destroy(world->config);
    free(world);
}

int main(int argc, char **argv)
{
    uint64_t first = argc > 1 ? strtoull(argv[1], NULL, 10) : 1;
    uint64_t count = argc > 2 ? strtoull(argv[2], NULL, 10) : argc > 1 ? 1 : QUICK_SEEDS;
    log_configure(LOG_LEVEL_ERROR, LOG_FORMAT_TEXT);
    for (uint64_t seed = first; seed < first + count; seed++)
        run_seed(seed);
    printf("%d seeds, %zu tables equal to the model\n", (int)count, tables_compared);
    return tables_compared < count * REPLICAS * STREAMS;
}
