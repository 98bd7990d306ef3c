#include "source.h"

#include <stdio.h>

#include "tickfan/codec/totals_rules.h"

enum {
    CHECK_MS_MIN = 100,
    CHECK_MS_MAX = 1000,
};

void timer_after(struct ev_loop *loop, ev_timer *timer, int64_t delay_ms)
{
    ev_timer_stop(loop, timer);
    ev_timer_set(timer, (double)delay_ms / 1000, 0);
    ev_timer_start(loop, timer);
}

static enum source_part worst_part(const struct source *source)
{
    enum source_part worst = PART_FEED;
    for (enum source_part part = 0; part < PART_COUNT; part++)
        if (source->parts[part].health > source->parts[worst].health)
            worst = part;
    return worst;
}

static enum source_state judge(const struct source *source, const char **detail)
{
    enum source_part worst = worst_part(source);
    enum health health = source->parts[worst].health;
    *detail = source->parts[worst].detail;
    /* A failing seed or load must not let a first replay be served. */
    bool replaying = source->parts[PART_FEED].health == HEALTH_BUSY || health == HEALTH_BUSY;
    if (replaying && !source->caught_up)
        return SOURCE_WARMING;
    if (health == HEALTH_READY && source->silent)
        *detail = "no message within stale_after";
    return health == HEALTH_READY && !source->silent ? SOURCE_LIVE : SOURCE_STALE;
}

static bool knows_quiet_keys(const struct source_options *options)
{
    bool replays = options->topics.count || options->redis_streams.count;
    return (replays && options->start_ms != START_LATEST) || options->seed || options->demo ||
           (options->load && !source_loads_owners(options));
}

static void publish_status(struct source *source)
{
    struct source_report *report = &source->report;
    struct moment now = clock_now();
    const char *detail = NULL;
    report->state = judge(source, &detail);
    snprintf(report->detail, sizeof report->detail, "%s", detail);
    if (report->state == SOURCE_LIVE && !source->caught_up) {
        source->heard_ms = now.steady_us / 1000;
        source->caught_up = true;
    }
    intake_report(source->intake, source->index, report, now);
}

static void report_part(struct source *source, enum source_part part, enum health health,
                        const char *detail)
{
    source->parts[part].health = health;
    snprintf(source->parts[part].detail, sizeof source->parts[part].detail, "%s", detail);
    if (part == PART_FEED && health == HEALTH_DOWN)
        source->backfill->feed_down(source);
    publish_status(source);
}

void source_report(struct source *source, enum source_part part, enum health health,
                   const char *detail)
{
    if (part == PART_FEED && health == HEALTH_DOWN) {
        source->report.link = LINK_DOWN;
        source->report.lag = -1;
    } else if (part == PART_FEED && source->attached) {
        source->report.link = LINK_UP;
    }
    report_part(source, part, health, detail);
}

void source_report_lost(struct source *source, bool behind, const char *why)
{
    if (!behind || source->caught_up || !source->heard_ms) {
        source_report(source, PART_FEED, HEALTH_DOWN, why);
        return;
    }
    log_limited(&source->limit, LOG_LEVEL_WARN, "source %s is cut off in its first replay: %s",
                source->options->name, why);
    source->report.link = LINK_DOWN;
    source->report.lag = -1;
    report_part(source, PART_FEED, HEALTH_BUSY, why);
}

void source_expect_backlog(struct source *source)
{
    source->caught_up &= !intake_is_warming(source->intake, source->index);
}

void source_report_lag(struct source *source, int64_t lag)
{
    if (lag == source->report.lag)
        return;
    source->report.lag = lag;
    publish_status(source);
}

static void note_heard(struct source *source)
{
    int64_t heard_ms = intake_heard_us(source->intake, source->index) / 1000;
    if (heard_ms <= source->heard_ms)
        return;
    source->heard_ms = heard_ms;
    if (source->silent) {
        source->silent = false;
        publish_status(source);
    }
}

void source_watch(struct source *source, struct moment now)
{
    if (source->delay_ms)
        note_heard(source);
    int64_t limit_ms = source->options->stale_after_ms;
    int64_t silence_ms = now.steady_us / 1000 - source->heard_ms;
    if (!limit_ms || source->silent || !source->caught_up || silence_ms < limit_ms)
        return;
    const struct calendar *calendar = mapping_totals(source->options->mapping)->calendar;
    int64_t until_ms = now.unix_ms - source->delay_ms;
    struct time_span silence = {until_ms - silence_ms, until_ms};
    if (calendar && calendar_open_ms(calendar, silence) < limit_ms)
        return;
    source->silent = true;
    publish_status(source);
}

void source_deliver(struct source *source, const struct message *message, struct moment now)
{
    bool was_dropping = source->dropping;
    source->dropping = !intake_message(source->intake, source->index, message, now);
    if (was_dropping && !source->dropping)
        source->backfill->attached(source, true);
    note_heard(source);
}

/* A busy intake is making room, and would run dry long before a pause is over. */
int64_t source_pause_ms(const struct source *source)
{
    return intake_is_busy(source->intake) ? 0 : PAUSE_MS;
}

void source_attach(struct source *source, bool after_loss)
{
    if (after_loss)
        intake_break(source->intake, source->index);
    source->backfill->attached(source, after_loss || !source->attached);
    source->attached = true;
}

int64_t source_start_ms(const struct source *source)
{
    int64_t start_ms = source->options->start_ms;
    return start_ms == START_EARLIEST ? start_ms : start_ms + source->delay_ms;
}

int64_t source_check_every_ms(const struct source *source, int64_t usual_ms)
{
    return source->ttl_ms ? MIN(MAX(source->ttl_ms / 8, CHECK_MS_MIN), CHECK_MS_MAX) : usual_ms;
}

void source_init(struct source *source)
{
    source->report =
        (struct source_report){.knows_quiet_keys = knows_quiet_keys(source->options), .lag = -1};
    source_report(source, PART_FEED, HEALTH_BUSY, "connecting");
}

struct redis_link *source_open_redis(struct source *source, const struct redis_handler *handler,
                                     void *context)
{
    struct redis_address address;
    struct error error;
    REQUIRE(redis_parse_url(source->options->redis, &address, &error));
    return redis_link_create(source->loop, source->lookups, &address, handler, context);
}
