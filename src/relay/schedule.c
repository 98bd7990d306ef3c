#include "schedule.h"

#include <stdlib.h>

void schedule_init(struct schedule *schedule, const struct schedule_rules *rules, uint64_t seed)
{
    *schedule = (struct schedule){.rules = *rules, .random = {seed}};
    backlog_init(&schedule->backlog, rules->buffer);
    list_init(&schedule->fresh.lanes);
    list_init(&schedule->due.lanes);
    list_init(&schedule->condemned);
    list_init(&schedule->parked);
}

void schedule_fini(struct schedule *schedule)
{
    LIST_EACH (link, &schedule->backlog.partitions)
        partition_at(link)->leaving = true;
    schedule_leave(schedule);
    backlog_fini(&schedule->backlog);
    waiting_fini(&schedule->waiting);
}

void schedule_add(struct schedule *schedule, struct partition *partition,
                  const struct relay_record *record)
{
    struct lane *opened = backlog_add(&schedule->backlog, partition, record);
    if (opened)
        list_append(&schedule->fresh.lanes, &opened->link);
}

static bool is_dead_letter(const struct schedule *schedule, const struct lane *lane)
{
    return lane->trouble.verdict != VERDICT_NONE && schedule->rules.has_dead_letters;
}

static void make_ready(struct schedule *schedule, struct lane *lane)
{
    if (is_dead_letter(schedule, lane))
        list_append(&schedule->condemned, &lane->link);
    else if (lane->trouble.failures > 0)
        list_append(&schedule->due.lanes, &lane->link);
    else
        list_append(&schedule->fresh.lanes, &lane->link);
}

static void wake(struct schedule *schedule, int64_t now_us)
{
    while (waiting_next_us(&schedule->waiting) <= now_us)
        make_ready(schedule, waiting_pop(&schedule->waiting));
}

/* Parks on its way those whose partition is about to go. */
static struct lane *remove_lane(struct schedule *schedule, struct list *lanes, bool newest,
                                int64_t now_us)
{
    while (!list_empty(lanes)) {
        struct lane *lane = CONTAINER_OF(newest ? lanes->prev : lanes->next, struct lane, link);
        list_remove(&lane->link);
        if (!lane->partition->leaving || now_us < schedule->last_begin_us)
            return lane;
        list_append(&schedule->parked, &lane->link);
    }
    return NULL;
}

static struct lane *take_from(struct schedule *schedule, struct queue *queue, int64_t now_us)
{
    if (schedule->health.down && now_us < queue->probe_us)
        return NULL;
    /* If the outage is only a run of bad records, the newest key is the likeliest to show it. */
    bool newest = schedule->health.down && queue == &schedule->fresh;
    struct lane *lane = remove_lane(schedule, &queue->lanes, newest, now_us);
    if (lane && schedule->health.down) {
        int64_t longest_ms = MIN(schedule->rules.retry_max_ms, PROBE_EVERY_MAX_MS);
        int64_t wait_ms = random_backoff_ms(&schedule->random, schedule->health.probes++,
                                            schedule->rules.retry_min_ms, longest_ms);
        queue->probe_us = now_us + MAX(wait_ms, 1) * 1000;
    }
    return lane;
}

static void begin(struct schedule *schedule, struct lane *lane, size_t most, int64_t now_us)
{
    size_t bytes = 0;
    const struct relay_record *record = lane->first;
    for (; record && lane->in_flight < most && bytes < schedule->rules.run_bytes;
         record = record->next) {
        lane->in_flight++;
        bytes += relay_record_size(record);
        lane->partition->begun_offset = MAX(lane->partition->begun_offset, record->offset);
    }
    lane->begun_us = now_us;
    lane->partition->in_flight++;
    schedule->tally.in_flight += lane->in_flight;
}

struct lane *schedule_take(struct schedule *schedule, int64_t now_us)
{
    wake(schedule, now_us);
    if (schedule->attempts >= schedule->rules.slots)
        return NULL;
    /* Retries go first, but in half of the slots at most: they may each hang until a timeout. */
    struct lane *lane = NULL;
    if (schedule->retry_attempts < MAX(schedule->rules.slots / 2, 1))
        lane = take_from(schedule, &schedule->due, now_us);
    if (!lane)
        lane = take_from(schedule, &schedule->fresh, now_us);
    if (!lane)
        return NULL;
    bool retry = lane->trouble.failures > 0;
    schedule->attempts++;
    schedule->retry_attempts += retry;
    begin(schedule, lane, retry ? 1 : schedule->rules.run_records, now_us);
    return lane;
}

struct lane *schedule_take_dead_letter(struct schedule *schedule, int64_t now_us)
{
    wake(schedule, now_us);
    struct lane *lane = remove_lane(schedule, &schedule->condemned, false, now_us);
    if (lane)
        begin(schedule, lane, 1, now_us);
    return lane;
}

static void clear_trouble(struct schedule *schedule, struct lane *lane)
{
    if (lane->trouble.failures == 0)
        return;
    schedule->tally.retrying--;
    schedule->tally.condemned -= lane->trouble.verdict != VERDICT_NONE;
    free(lane->trouble.reason);
    lane->trouble = (struct trouble){0};
}

static void finish(struct schedule *schedule, struct lane *lane, size_t count)
{
    clear_trouble(schedule, lane);
    if (backlog_finish(&schedule->backlog, lane, count))
        make_ready(schedule, lane);
}

static void retry_later(struct schedule *schedule, struct lane *lane, int64_t at_least_ms,
                        int64_t now_us)
{
    int64_t wait_ms = random_backoff_ms(&schedule->random, lane->trouble.failures - 1,
                                        schedule->rules.retry_min_ms, schedule->rules.retry_max_ms);
    /* The jitter comes on top, or all that were told to wait would return together. */
    wait_ms += MIN(at_least_ms, RETRY_AFTER_MAX_MS);
    lane->due_us = now_us + MAX(wait_ms, 1) * 1000;
    schedule->tally.retries++;
    waiting_push(&schedule->waiting, lane);
}

static enum verdict judge(const struct schedule *schedule, const struct lane *lane, bool final)
{
    if (final)
        return VERDICT_REJECTED;
    bool stuck = lane->trouble.stuck_count >= STUCK_FAILURES_MIN &&
                 lane->trouble.stuck_us >= schedule->rules.stuck_after_ms * 1000;
    return stuck ? VERDICT_STUCK : VERDICT_NONE;
}

/* Tells `health`, and returns whether the failure is final. */
static bool weigh(struct schedule *schedule, struct lane *lane, enum result result, int64_t now_us)
{
    struct trouble *trouble = &lane->trouble;
    if (result == RESULT_REJECTED)
        return true;
    if (result == RESULT_REFUSED)
        return health_note_refusal(&schedule->health, &lane->standing, trouble->failures > 0);
    if (health_note_failure(&schedule->health, &lane->standing, lane->partition->full) &&
        trouble->failures > 0) {
        /* Time spent in the queue is left out: an outage can make it as long as it likes. */
        trouble->stuck_us += (lane->due_us - trouble->failed_us) + (now_us - lane->begun_us);
        trouble->stuck_count++;
    }
    return false;
}

static void fail(struct schedule *schedule, struct lane *lane, const struct outcome *outcome,
                 int64_t now_us)
{
    struct trouble *trouble = &lane->trouble;
    bool final = weigh(schedule, lane, outcome->result, now_us);
    schedule->tally.retrying += trouble->failures++ == 0;
    trouble->failed_us = now_us;
    free(trouble->reason);
    trouble->reason = slice_dup(slice_of(outcome->reason));
    if (trouble->verdict == VERDICT_NONE) {
        trouble->verdict = judge(schedule, lane, final);
        schedule->tally.condemned += trouble->verdict != VERDICT_NONE;
    }
    if (is_dead_letter(schedule, lane))
        make_ready(schedule, lane);
    else
        retry_later(schedule, lane, outcome->retry_after_ms, now_us);
}

static void settle_at_sink(struct schedule *schedule, struct lane *lane, size_t count,
                           const struct outcome *outcome, int64_t now_us)
{
    schedule->attempts--;
    schedule->retry_attempts -= lane->trouble.failures > 0;
    switch (outcome->result) {
    case RESULT_DELIVERED:
        health_note_success(&schedule->health, &lane->standing);
        /* Should a group of bad keys look like an outage again, a good one disproves it at once. */
        schedule->fresh.probe_us = 0;
        schedule->tally.delivered += count;
        finish(schedule, lane, count);
        break;
    case RESULT_REJECTED:
    case RESULT_REFUSED:
    case RESULT_FAILED:
        fail(schedule, lane, outcome, now_us);
        break;
    case RESULT_UNREACHABLE:
        /* The rationing of probes is its backoff, so all keys return as soon as the sink does. */
        schedule->health.down = true;
        schedule->tally.retries++;
        make_ready(schedule, lane);
        break;
    case RESULT_CANCELLED:
        make_ready(schedule, lane);
        break;
    }
}

static void settle_dead_letter(struct schedule *schedule, struct lane *lane, enum result result,
                               int64_t now_us)
{
    if (result == RESULT_DELIVERED) {
        schedule->tally.dead_letters[lane->trouble.verdict]++;
        health_note_dead_letter(&lane->standing);
        finish(schedule, lane, 1);
    } else {
        lane->trouble.failures++;
        retry_later(schedule, lane, 0, now_us);
    }
}

void schedule_settle(struct schedule *schedule, struct lane *lane, const struct outcome *outcome,
                     int64_t now_us)
{
    size_t count = lane->in_flight;
    REQUIRE(count > 0);
    lane->in_flight = 0;
    lane->partition->in_flight--;
    schedule->tally.in_flight -= count;
    if (is_dead_letter(schedule, lane))
        settle_dead_letter(schedule, lane, outcome->result, now_us);
    else
        settle_at_sink(schedule, lane, count, outcome, now_us);
}

static int64_t probe_deadline(const struct schedule *schedule, const struct queue *queue,
                              int64_t now_us)
{
    bool rationed = schedule->health.down && queue->probe_us > now_us;
    return rationed && !list_empty(&queue->lanes) ? queue->probe_us : INT64_MAX;
}

int64_t schedule_deadline(const struct schedule *schedule, int64_t now_us)
{
    int64_t fresh_us = probe_deadline(schedule, &schedule->fresh, now_us);
    int64_t due_us = probe_deadline(schedule, &schedule->due, now_us);
    int64_t waiting_us = waiting_next_us(&schedule->waiting);
    return MIN(waiting_us, MIN(fresh_us, due_us));
}

void schedule_revoke(struct schedule *schedule, struct partition *partition, int64_t drain_ms,
                     int64_t now_us)
{
    /* A request that is cut off may still take effect, after the successor's. So the last part
     * of the time is only for hearing answers. */
    schedule->leave_us = now_us + drain_ms * 1000;
    schedule->last_begin_us = now_us + drain_ms * 1000 / 4 * 3;
    if (!partition->leaving)
        backlog_unread(&schedule->backlog, partition);
    partition->leaving = true;
}

bool schedule_may_leave(const struct schedule *schedule, int64_t now_us)
{
    if (now_us >= schedule->leave_us)
        return true;
    bool may_begin = now_us < schedule->last_begin_us && !schedule->health.down;
    LIST_EACH (link, &schedule->backlog.partitions) {
        const struct partition *partition = partition_at(link);
        if (partition->leaving && (partition->in_flight > 0 || (may_begin && partition->bytes > 0)))
            return false;
    }
    return true;
}

bool schedule_leaving_in_flight(const struct schedule *schedule)
{
    LIST_EACH (link, &schedule->backlog.partitions)
        if (partition_at(link)->leaving && partition_at(link)->in_flight > 0)
            return true;
    return false;
}

void schedule_leave(struct schedule *schedule)
{
    struct backlog *backlog = &schedule->backlog;
    waiting_drop_leaving(&schedule->waiting);
    size_t position = 0;
    for (struct lane *lane; (lane = map_next(&backlog->lanes, &position));)
        if (lane->partition->leaving)
            clear_trouble(schedule, lane);
    size_t records = backlog->records;
    for (struct list *link = backlog->partitions.next, *next; link != &backlog->partitions;
         link = next) {
        next = link->next;
        struct partition *partition = partition_at(link);
        if (partition->leaving)
            backlog_drop_partition(backlog, partition);
    }
    schedule->tally.abandoned += records - backlog->records;
}
