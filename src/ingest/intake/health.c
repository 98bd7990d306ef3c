#include "health.h"

#include <stdio.h>

void health_init(struct source_health *health, const char *name, struct metrics *metrics,
                 struct moment now)
{
    *health = (struct source_health){.name = name,
                                     .reported = {.lag = -1},
                                     .shown = {.since_ms = now.unix_ms, .lag = -1},
                                     .changed = true,
                                     .up = metrics_cell(metrics, METRIC_SOURCE_UP, name, NULL),
                                     .lag = metrics_cell(metrics, METRIC_SOURCE_LAG, name, NULL)};
    metric_set(health->lag, -1);
}

static bool is_unusable(const struct source_health *health)
{
    return health->unusable_count == UNUSABLE_MESSAGES_MAX;
}

void health_note_usable(struct source_health *health)
{
    health->changed |= is_unusable(health);
    health->unusable_count = 0;
    health->has_been_usable = true;
}

bool health_wants_reason(const struct source_health *health)
{
    return health->unusable_count == UNUSABLE_MESSAGES_MAX - 1;
}

void health_note_unusable(struct source_health *health, const char *reason)
{
    if (health_wants_reason(health)) {
        snprintf(health->unusable_detail, sizeof health->unusable_detail,
                 "none of the last %d messages could be used: %s", UNUSABLE_MESSAGES_MAX, reason);
        health->changed = true;
    }
    health->unusable_count += !is_unusable(health);
}

void health_note_registry(struct source_health *health, const char *failure)
{
    snprintf(health->registry_failure, sizeof health->registry_failure, "%s", failure);
    health->changed = true;
}

void health_note_warnings(struct source_health *health, const struct decoder *decoder)
{
    if (health->warnings_version == decoder_warnings_version(decoder))
        return;
    health->warnings_version = decoder_warnings_version(decoder);
    struct buf lines = {0};
    decoder_add_warnings(decoder, &lines);
    struct slice known = slice_of(health->shown.warnings);
    for (struct slice rest = buf_slice(&lines); rest.len;) {
        struct slice line = slice_cut(&rest, '\n');
        if (!memmem(known.ptr, known.len, line.ptr, line.len))
            log_limited(&health->limit, LOG_LEVEL_WARN, "source %s: %.*s", health->name,
                        SLICE_ARG(line));
    }
    snprintf(health->shown.warnings, sizeof health->shown.warnings, "%s", buf_text(&lines));
    health->changed = true;
    buf_fini(&lines);
}

static enum source_state due_state(const struct source_health *health)
{
    enum source_state state = health->registry_failure[0] ? SOURCE_STALE : health->reported.state;
    return state == SOURCE_LIVE && is_unusable(health) ? SOURCE_STALE : state;
}

bool health_awaits_table(const struct source_health *health)
{
    enum source_state due = due_state(health);
    return due != health->shown.state &&
           (due == SOURCE_LIVE || health->shown.state == SOURCE_WARMING);
}

static void log_status(struct source_health *health, bool state_changed)
{
    const struct source_status *shown = &health->shown;
    if (shown->state == SOURCE_STALE && state_changed)
        log_warn("source %s is stale: %s", health->name, shown->detail);
    else if (shown->state == SOURCE_STALE)
        log_limited(&health->limit, LOG_LEVEL_WARN, "source %s is stale: %s", health->name,
                    shown->detail);
    else if (state_changed && shown->state == SOURCE_LIVE)
        log_info("source %s is live", health->name);
    else if (state_changed)
        log_debug("source %s is warming up: %s", health->name, shown->detail);
}

void health_update(struct source_health *health, bool table_is_current, struct moment now)
{
    struct source_status *shown = &health->shown;
    shown->lag = health->reported.lag;
    metric_set(health->lag, (double)shown->lag);
    if (!table_is_current && health_awaits_table(health))
        return;
    enum source_state state = due_state(health);
    const char *detail =
        state == health->reported.state ? health->reported.detail : health->unusable_detail;
    detail = health->registry_failure[0] ? health->registry_failure : detail;
    bool state_changed = state != shown->state;
    bool reworded = strcmp(detail, shown->detail) != 0;
    snprintf(shown->detail, sizeof shown->detail, "%s", detail);
    shown->state = state;
    if (state_changed)
        shown->since_ms = now.unix_ms;
    if (state == SOURCE_LIVE) {
        shown->caught_up = true;
        shown->complete = health->reported.knows_quiet_keys;
    }
    /* It went live before its first message, and has never read one that it could use. */
    if (is_unusable(health) && !health->has_been_usable)
        shown->caught_up = false;
    metric_set(health->up, state == SOURCE_LIVE);
    health->changed |= state_changed || reworded;
    if (state_changed || reworded)
        log_status(health, state_changed);
}
