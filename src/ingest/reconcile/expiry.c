#include "expiry.h"

#include <stdlib.h>

#include "key_fields.h"
#include "packed_keys.h"

/* Puts a period of one instant after `period`. */
static void insert_after(struct key_entry *key, struct period *period, int64_t time_ms)
{
    struct period *added = mem_alloc(sizeof *added);
    *added = (struct period){time_ms, time_ms, period->later};
    period->later = added;
    if (!added->later)
        key->latest_period = added;
}

/* Makes `period` what the one after it was. */
static void take_next(struct key_entry *key, struct period *period)
{
    struct period *later = period->later;
    *period = *later;
    free(later);
    if (!period->later)
        key->latest_period = period;
}

void expiry_note_update(const struct known_keys *known, struct key_entry *key, int64_t time_ms,
                        int64_t waited_ms)
{
    struct period *period = &key->period;
    int64_t ttl_ms = known->ttl_ms;
    if (!ttl_ms || period->first_ms > period->last_ms) {
        period->first_ms = MIN(period->first_ms, time_ms);
        period->last_ms = MAX(period->last_ms, time_ms);
        return;
    }
    if (time_ms + ttl_ms <= period->first_ms) {
        /* One that is dated before the stream's time goes with the key's present fields. */
        if (time_ms + ttl_ms > known->time_ms) {
            insert_after(key, period, period->first_ms);
            period->later->last_ms = period->last_ms;
            period->first_ms = period->last_ms = time_ms;
        }
        return;
    }
    if (time_ms >= key->latest_period->first_ms)
        period = key->latest_period;
    while (period->later && time_ms + ttl_ms > period->later->first_ms &&
           time_ms >= period->last_ms + ttl_ms)
        period = period->later;
    if (time_ms - waited_ms >= period->last_ms + ttl_ms) {
        insert_after(key, period, time_ms);
        return;
    }
    int64_t first_ms = MIN(period->first_ms, time_ms);
    period->last_ms = MAX(period->last_ms, time_ms);
    if (period->later && period->later->first_ms < period->last_ms + ttl_ms)
        take_next(key, period);
    period->first_ms = first_ms;
}

bool expiry_is_overdue(const struct known_keys *known, const struct key_entry *key, int64_t now_ms)
{
    return known->ttl_ms && key->latest_period->last_ms + known->ttl_ms <= now_ms;
}

static bool has_order(const struct key_entry *key)
{
    for (const struct source_entry *entry = &key->sources; entry; entry = entry->next)
        if (entry->order)
            return true;
    return false;
}

static void end_first_period(struct known_keys *known, struct key_entry *key)
{
    bool is_last = !key->period.later;
    int64_t until_ms = is_last ? INT64_MAX : key->period.last_ms;
    int64_t expired_ms = key->period.last_ms + known->ttl_ms;
    key_fields_expire(key, until_ms);
    for (struct source_entry *entry = &key->sources; entry; entry = entry->next)
        if (entry->last.time_ms <= until_ms) {
            source_entry_leave_groups(known, entry);
            known_keys_tell_dropped(known, entry->source, named_name(&key->named));
        }
    if (key->was_shown)
        known_keys_list(known, key, CHANGES_QUEUED);
    else if (is_last)
        metric_add(known->sources[key->sources.source]->rules.expired, 1);
    if (!is_last)
        take_next(key, &key->period);
    known_keys_settle(known, key, expired_ms);
    /* No message that is still to come is older, so only `order_by` or a later removal needs a
     * marker. */
    if (is_last && !has_order(key) && key_entry_latest_ms(key) <= expired_ms)
        known_keys_forget(known, key);
}

void expiry_end_due_periods(struct known_keys *known, struct name name, int64_t time_ms)
{
    while (known->ttl_ms) {
        struct key_entry *key = packed_keys_find(known, name);
        if (!key || !key->live_count || key->period.last_ms + known->ttl_ms > time_ms)
            return;
        end_first_period(known, key);
    }
}

bool expiry_step(struct known_keys *known, int64_t time_ms)
{
    struct heap_node *due = heap_least(&known->expiries, time_ms);
    if (!due)
        return false;
    struct key_entry *key = packed_keys_open_due(known, due);
    int64_t due_ms = key->period.last_ms + known->ttl_ms;
    if (due_ms > key->due.key)
        heap_set(&known->expiries, &key->due, due_ms);
    else
        end_first_period(known, key);
    return true;
}
