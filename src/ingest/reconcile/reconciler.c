#include <stdlib.h>

#include "expiry.h"
#include "key_fields.h"
#include "message_context.h"
#include "packed_keys.h"
#include "reset.h"

enum {
    BURST_KEYS = 32768 /* some 10 MB */
};

struct reconciler {
    struct known_keys known;
    struct message_context context;
    bool in_burst;
};

struct reconciler *reconciler_create(unsigned stream, const struct stream_options *options)
{
    struct reconciler *reconciler = mem_zalloc(1, sizeof *reconciler);
    known_keys_init(&reconciler->known, stream, options);
    reconciler->context.known = &reconciler->known;
    reconciler->context.max_keys = options->max_keys > 0 ? (size_t)options->max_keys : SIZE_MAX;
    return reconciler;
}

void reconciler_destroy(struct reconciler *reconciler)
{
    if (!reconciler)
        return;
    known_keys_fini(&reconciler->known);
    free(reconciler->context.verdicts);
    free(reconciler);
}

void reconciler_add_source(struct reconciler *reconciler, unsigned source,
                           const struct source_rules *rules)
{
    struct known_keys *known = &reconciler->known;
    known->sources[source] = mem_alloc(sizeof *known->sources[source]);
    *known->sources[source] =
        (struct source_memory){.rules = *rules, .epoch = 1, .rebuilds_until_ms = TIME_UNKNOWN_MS};
    known->memory_ms = MAX(known->memory_ms, rules->order_window_ms);
}

void reconciler_begin(struct reconciler *reconciler, const struct timed_message *message,
                      const struct decoded *decoded)
{
    message_begin(&reconciler->context, message, decoded);
}

bool reconciler_step(struct reconciler *reconciler, size_t limit, struct reconcile_tally *tally)
{
    struct message_context *context = &reconciler->context;
    const struct known_keys *known = &reconciler->known;
    for (; limit && context->phase != PHASE_DONE; limit--) {
        message_step(context);
        if (MAX(known->markers.count, known->groups.markers.count) > REMOVAL_MARKERS_MAX)
            known_keys_forget_markers(&reconciler->known, 2);
    }
    *tally = context->tally;
    return context->phase == PHASE_DONE;
}

void reconciler_amend(struct reconciler *reconciler, unsigned source,
                      const struct decoded_record *record)
{
    struct known_keys *known = &reconciler->known;
    struct key_entry *key = packed_keys_find(known, (struct name){record->owner, record->key});
    struct source_entry *entry = source_entry_find(key, source);
    if (!entry || !key->live_count)
        return;
    struct field_write write = {known, key, source, entry->last};
    if (record->remove) {
        key_fields_clear(&write);
        source_entry_leave_groups(known, entry);
    } else {
        key_fields_write(&write, record, &(struct reconcile_tally){0});
    }
    bool held = known->held_sources >> source & 1 && !stamp_is_backfill(entry->last);
    known_keys_list(known, key, held ? CHANGES_HELD : CHANGES_QUEUED);
    known_keys_settle(known, key, entry->last.time_ms);
}

void reconciler_expire_key(struct reconciler *reconciler, struct name key, int64_t time_ms)
{
    named_prefetch(&reconciler->known.keys, key);
    expiry_end_due_periods(&reconciler->known, key, time_ms);
}

void reconciler_break(struct reconciler *reconciler, unsigned source)
{
    reconciler->known.sources[source]->epoch++;
}

void reconciler_age_markers_until(struct reconciler *reconciler, int64_t time_ms)
{
    reconciler->known.markers_until_ms = time_ms;
}

bool reconciler_advance(struct reconciler *reconciler, int64_t time_ms, size_t limit)
{
    struct known_keys *known = &reconciler->known;
    known->time_ms = time_ms;
    reset_follow_time(known);
    while (limit && expiry_step(known, known->time_ms))
        limit--;
    return known_keys_forget_markers(known, limit);
}

void reconciler_hold(struct reconciler *reconciler, unsigned source, bool held)
{
    struct known_keys *known = &reconciler->known;
    uint64_t bit = UINT64_C(1) << source;
    known->held_sources = held ? known->held_sources | bit : known->held_sources & ~bit;
    if (!held)
        known->sources[source]->rebuilds_from = 0;
    while (!held && !list_empty(&known->held))
        known_keys_list(known, CONTAINER_OF(known->held.next, struct key_entry, change),
                        CHANGES_QUEUED);
}

bool reconciler_has_changes(const struct reconciler *reconciler)
{
    return !list_empty(&reconciler->known.queued) || reconciler->known.notices.notice_count;
}

static void hand_over_notices(struct known_keys *known, struct batch *batch)
{
    if (known->notices.notice_count == 0)
        return;
    for (size_t i = 0; i < known->notices.notice_count; i++)
        batch_notify(batch, &known->notices.notices[i]);
    batch_reset(&known->notices);
}

size_t reconciler_hand_over(struct reconciler *reconciler, struct batch *batch, int64_t now_ms,
                            size_t limit)
{
    struct known_keys *known = &reconciler->known;
    size_t weight = 0;
    hand_over_notices(known, batch);
    for (size_t count = 0; count < limit && weight < limit && !list_empty(&known->queued);
         count++) {
        struct key_entry *key = CONTAINER_OF(known->queued.next, struct key_entry, change);
        key_entry_unlist(known, key);
        known->handed_count++;
        /* Only a source that is behind can save it, and would then queue it again. */
        if (key->live_count && !key->was_shown && expiry_is_overdue(known, key, now_ms))
            continue;
        if (key_fields_hand_over(known, key, batch, &weight))
            known_keys_list(known, key, CHANGES_HELD);
        else if (!key->live_count && !key->due.place)
            known_keys_forget(known, key);
        else
            key_entry_rest(known, key);
    }
    return weight;
}

bool reconciler_pack(struct reconciler *reconciler, size_t open_max)
{
    struct known_keys *known = &reconciler->known;
    reconciler->in_burst |= known->keys.count - known->packed_count > open_max + BURST_KEYS;
    packed_keys_trim(known, open_max);
    bool is_over = reconciler->in_burst &&
                   known->keys.count - known->packed_count <= open_max + BURST_KEYS / 16;
    reconciler->in_burst &= !is_over;
    return is_over;
}

uint64_t reconciler_queued_count(const struct reconciler *reconciler)
{
    return reconciler->known.queued_count;
}

uint64_t reconciler_handed_count(const struct reconciler *reconciler)
{
    return reconciler->known.handed_count;
}
