#include <stdlib.h>

#include "journal.h"
#include "tickfan/base/number.h"
#include "tickfan/base/text.h"
#include "tickfan/store/fold.h"

/* Expiry is spread over ticks, so that a burst makes no long pause when its time is up. */
enum {
    EXPIRE_PER_TICK = 10000
};

struct event_log *event_log_create(const struct stream_options *options, uint64_t seed,
                                   struct list *woken)
{
    struct event_log *log = mem_zalloc(1, sizeof *log);
    log->options = options;
    log->woken = woken;
    log->next_epoch = seed;
    log->live_since_us = INT64_MAX;
    list_init(&log->events);
    list_init(&log->idle_journals);
    return log;
}

static struct log_event *oldest_event(const struct event_log *log)
{
    return CONTAINER_OF(log->events.next, struct log_event, link);
}

static struct journal *oldest_idle(const struct event_log *log)
{
    return CONTAINER_OF(log->idle_journals.next, struct journal, idle);
}

void event_log_destroy(struct event_log *log)
{
    while (log->event_count)
        journal_drop_oldest(oldest_event(log)->journal);
    while (log->idle_count)
        journal_destroy(oldest_idle(log));
    REQUIRE(log->journals.count == 0 && log->bytes == 0);
    map_fini(&log->journals);
    map_fini(&log->unique_ids);
    arena_fini(&log->folding);
    buf_fini(&log->scratch);
    free(log);
}

/* Empty journals may take up to a quarter of the memory before they go ahead of events. */
static void keep_within_memory(struct event_log *log)
{
    size_t cap = (size_t)log->options->max_memory;
    while (log->bytes > cap && (log->event_count || log->idle_count)) {
        if (!log->event_count || log->idle_count * sizeof(struct journal) > cap / 4)
            journal_destroy(oldest_idle(log));
        else
            journal_drop_oldest(oldest_event(log)->journal);
    }
}

void event_log_advance(struct event_log *log, uint64_t tick, struct moment now)
{
    int64_t now_us = now.steady_us;
    log->tick = tick;
    log->now_us = now_us;
    log->unix_ms = now.unix_ms;
    size_t budget = EXPIRE_PER_TICK;
    for (; budget && log->event_count && oldest_event(log)->expires_us <= now_us; budget--)
        journal_drop_oldest(oldest_event(log)->journal);
    int64_t idle_limit_us = now_us - (int64_t)JOURNAL_IDLE_MS * 1000;
    for (; budget && log->idle_count && oldest_idle(log)->idle_since_us <= idle_limit_us; budget--)
        journal_destroy(oldest_idle(log));
    keep_within_memory(log);
}

/* Returns the lane's index, or -1 if positions cannot be kept for it. */
static int find_lane(struct event_log *log, const struct notice *notice)
{
    for (size_t i = 0; i < log->lane_count; i++)
        if (log->lanes[i].id == notice->lane)
            return (int)i;
    if (notice->lane == 0 || log->lane_count == LOG_LANES_MAX) {
        log->unpositioned = true;
        return -1;
    }
    log->lanes[log->lane_count] = (struct lane){notice->lane, notice->position, notice->position};
    return (int)log->lane_count++;
}

struct unique_id {
    const struct journal *journal;
    struct slice id;
};

static bool has_id(const void *item, const void *key)
{
    const struct log_event *event = item;
    const struct unique_id *wanted = key;
    return event->journal == wanted->journal && slice_equal(log_event_id(event), wanted->id);
}

static void add_event_json(struct buf *out, uint64_t seq, const struct notice *notice)
{
    buf_add_text(out, "{\"seq\":");
    number_add_uint(out, seq);
    buf_add_text(out, ",\"id\":");
    text_add_json(out, notice->id);
    buf_add_text(out, ",\"key\":");
    text_add_json(out, notice->key);
    buf_add_text(out, ",\"data\":");
    buf_add(out, notice->data);
    buf_add_char(out, '}');
}

static struct log_event *create_event(struct journal *journal, const struct notice *notice,
                                      int lane)
{
    struct event_log *log = journal->log;
    arena_reset(&log->folding);
    struct slice folded = fold_key(&log->folding, notice->key);
    struct buf *text = &log->scratch;
    text->len = 0;
    buf_add(text, notice->id);
    buf_add(text, notice->key);
    buf_add(text, folded);
    size_t json_start = text->len;
    REQUIRE(json_start <= UINT16_MAX);
    add_event_json(text, journal->next_seq, notice);

    int64_t retention_ms = log->options->retention_ms;
    int64_t left_ms = retention_ms - MIN(MAX(notice->age_ms, 0), retention_ms);
    struct log_event *event = mem_alloc(sizeof *event + text->len);
    *event = (struct log_event){.journal = journal,
                                .position = notice->position,
                                .lane = lane,
                                .breaks = log->breaks,
                                .arrived_us = notice->arrived_us,
                                .expires_us = log->now_us + left_ms * 1000,
                                .id_is_unique = notice->id_is_unique,
                                .id_len = (uint16_t)notice->id.len,
                                .key_len = (uint16_t)notice->key.len,
                                .folded_len = (uint16_t)folded.len,
                                .json_len = (uint32_t)(text->len - json_start)};
    list_init(&event->link);
    memcpy(event->text, text->ptr, text->len);
    return event;
}

static bool append(struct event_log *log, const struct notice *notice, int lane)
{
    struct journal *journal = journal_acquire(log, notice->owner);
    bool fresh =
        !notice->id_is_unique || !map_find(&log->unique_ids, journal_id_hash(journal, notice->id),
                                           has_id, &(struct unique_id){journal, notice->id});
    if (fresh) {
        if (journal->next_seq - journal->first_seq >= (uint64_t)log->options->history)
            journal_drop_oldest(journal);
        journal_push(journal, create_event(journal, notice, lane));
    }
    journal_release(journal);
    keep_within_memory(log);
    return fresh;
}

bool event_log_apply(struct event_log *log, const struct notice *notice)
{
    if (notice->type == NOTICE_BREAK) {
        log->breaks++;
        return true;
    }
    int index = find_lane(log, notice);
    if (index >= 0) {
        struct lane *lane = &log->lanes[index];
        struct lane_position reached = notice->position;
        reached.minor += notice->type == NOTICE_EVENT;
        if (notice->type == NOTICE_LANE_START)
            lane->floor = lane->head = reached;
        lane->head = lane_later(lane->head, reached);
    }
    return notice->type != NOTICE_EVENT || append(log, notice, index);
}
