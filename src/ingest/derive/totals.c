/* Each key has one total for each field line, and a record carries those that its message fed.
 *
 * The reconciler removes the `reset` fields when a trading day begins, by the times of the messages
 * that wrote them. Here a key's totals start anew with its first message of a later day, and an
 * event of an earlier day than its message's feeds none of them. */
#include "totals.h"

#include "../heap.h"
#include "gaps.h"
#include "running.h"

struct key_totals {
    struct named named;
    struct heap_node spent; /* when nothing of it is left, in Unix time, if all its fields reset */
    struct time_span day;   /* the trading day of its latest message */
    int64_t lacks_until_ms; /* the latest of its partitions' */
    struct running *runnings; /* for each field; NULL if none is an increase */
    struct total totals[];
};

struct totals {
    struct deriver deriver;
    struct deriver_setup setup;
    const struct totals_rules *rules;
    size_t max_keys;
    bool has_increase;
    bool has_daily_total;
    bool has_lasting_total;
    bool has_lasting_field; /* plain ones too */
    struct gaps gaps;
    struct time_span day; /* of the last message */
    struct map keys;
    struct heap spent;
    struct arena arena; /* holds the result */
    struct decoded result;
};

static struct totals *totals_of(struct deriver *deriver)
{
    return CONTAINER_OF(deriver, struct totals, deriver);
}

static void free_parts(struct totals *all, struct key_totals *key)
{
    for (size_t i = 0; i < all->rules->field_count; i++) {
        total_clear(&key->totals[i]);
        if (key->runnings)
            running_fini(&key->runnings[i]);
    }
    free(key->runnings);
}

static void forget_key(struct deriver *deriver, struct name name)
{
    struct totals *all = totals_of(deriver);
    struct key_totals *key = named_find(&all->keys, name);
    if (!key)
        return;
    heap_remove(&all->spent, &key->spent);
    free_parts(all, key);
    named_delete(&all->keys, &key->named);
}

/* NULL if there is no room for a new one. */
static struct key_totals *open_key(struct totals *all, struct name name)
{
    size_t count = all->rules->field_count;
    struct key_totals *key = named_find(&all->keys, name);
    if (key || all->keys.count >= all->max_keys)
        return key;
    key = named_add(&all->keys, name, sizeof *key + count * sizeof *key->totals);
    key->lacks_until_ms = TIME_UNKNOWN_MS;
    key->runnings = all->has_increase ? mem_zalloc(count, sizeof *key->runnings) : NULL;
    return key;
}

static void begin_day(struct totals *all, struct key_totals *key)
{
    key->day = all->day;
    for (size_t i = 0; i < all->rules->field_count; i++)
        if (all->rules->fields[i].resets)
            total_clear(&key->totals[i]);
    if (!all->has_lasting_field && !all->has_increase)
        heap_set(&all->spent, &key->spent, key->day.end_ms);
}

static struct record_field partial_field(const struct totals *all, const struct key_totals *key)
{
    bool day_is_partial =
        key->day.start_ms <= key->lacks_until_ms || gaps_overlap(&all->gaps, key->day);
    bool is_partial =
        (all->has_lasting_total && all->gaps.has_break) || (all->has_daily_total && day_is_partial);
    return (struct record_field){SLICE("partial"),
                                 .value = {is_partial ? VALUE_BOOL : VALUE_GONE, .boolean = true}};
}

/* Returns whether the total may have changed. */
static bool feed(struct key_totals *key, const struct total_rule *rule,
                 const struct record_field *input, struct input_order order)
{
    struct total *total = &key->totals[input->rule];
    int64_t from_ms = rule->resets ? key->day.start_ms : INT64_MIN;
    bool counts = order.event_ms >= from_ms && order.broker_ms >= from_ms;
    struct total_input taken = total_input_of(rule->kind, &input->value, order);
    if (rule->kind != TOTAL_INCREASE)
        return counts && total_take(total, &taken);
    struct growth growth =
        running_take(&key->runnings[input->rule], (struct reading){order, taken.number});
    bool mends = growth.is_late && growth.next_event_ms >= from_ms;
    if (counts)
        total_add_growth(total, growth.value, growth.from);
    if (mends)
        total_add_growth(total, growth.next_was_from, growth.next_from);
    /* Written with an earlier day's message, the field would be removed with that day. */
    return (counts || mends) && order.broker_ms >= from_ms;
}

/* Returns how many fields it has written. */
static size_t take_live(struct totals *all, const struct timed_message *message,
                        const struct decoded_record *record, struct record_field *fields)
{
    int64_t lacks_until_ms = gaps_note_message(&all->gaps, message);
    struct input_order order = input_order_of(message, record, all->setup.clock);
    /* Or one misdated event would stay the last for good. */
    if (order.event_ms > order.broker_ms + TIMESTAMP_AHEAD_MAX_MS)
        order.event_ms = order.broker_ms;
    struct key_totals *key = open_key(all, (struct name){record->owner, record->key});
    if (!key) {
        losses_add(all->setup.losses, &message->given, LOSS_MAX_KEYS, 1);
        gaps_note_refusal(&all->gaps, order.event_ms);
        return 0;
    }
    key->lacks_until_ms = MAX(key->lacks_until_ms, lacks_until_ms);
    if (all->day.start_ms > key->day.start_ms)
        begin_day(all, key);
    size_t count = 0;
    for (size_t i = 0; i < record->field_count; i++) {
        const struct record_field *input = &record->fields[i];
        const struct total_rule *rule = &all->rules->fields[input->rule];
        /* One that has not changed is written all the same, as an update for `ttl`. */
        const struct total *total = &key->totals[input->rule];
        bool changed = feed(key, rule, input, order);
        if (changed || (total->is_set && (!rule->resets || all->day.start_ms == key->day.start_ms)))
            fields[count++] = (struct record_field){
                rule->name, .value = total_value(total, rule->kind, &all->arena)};
    }
    if (count && all->day.start_ms == key->day.start_ms)
        fields[count++] = partial_field(all, key);
    return count;
}

/* Seeds and loads feed no totals, and no day's fields with an event of an earlier day. */
static size_t take_backfill(const struct totals *all, const struct decoded_record *record,
                            struct record_field *fields)
{
    bool is_old = record->event_time_ms && record->event_time_ms < all->day.start_ms;
    size_t count = 0;
    for (size_t i = 0; i < record->field_count; i++) {
        const struct total_rule *rule = &all->rules->fields[record->fields[i].rule];
        if (rule->kind == TOTAL_LAST && !(rule->resets && is_old))
            fields[count++] = record->fields[i];
    }
    return count;
}

static const struct decoded *take(struct deriver *deriver, const struct timed_message *message,
                                  const struct decoded *decoded)
{
    struct totals *all = totals_of(deriver);
    bool is_live = message->given.origin == ORIGIN_LIVE;
    int64_t unix_ms = message->time_ms - all->setup.clock->offset_ms;
    if (all->rules->reset_count && !time_span_holds(all->day, unix_ms))
        all->day = calendar_trading_day(all->rules->calendar, unix_ms);
    arena_reset(&all->arena);
    size_t size = decoded->record_count * sizeof *decoded->records;
    struct decoded_record *records = arena_alloc(&all->arena, size);
    all->result = *decoded;
    all->result.records = records;
    for (size_t i = 0; i < decoded->record_count; i++) {
        const struct decoded_record *given = &decoded->records[i];
        struct record_field *fields =
            arena_alloc(&all->arena, (given->field_count + 1) * sizeof *fields);
        records[i] = *given;
        records[i].fields = fields;
        if (given->remove && is_live)
            forget_key(deriver, (struct name){given->owner, given->key});
        else if (!given->remove)
            records[i].field_count = is_live ? take_live(all, message, given, fields)
                                             : take_backfill(all, given, fields);
    }
    return &all->result;
}

static void note_break(struct deriver *deriver, const struct timed_message *next)
{
    struct totals *all = totals_of(deriver);
    gaps_note_break(&all->gaps, next);
    size_t position = 0;
    for (const struct key_totals *key; (key = map_next(&all->keys, &position));) {
        struct name name = named_name(&key->named);
        struct record_field partial = partial_field(all, key);
        reconciler_amend(
            all->setup.reconciler, all->setup.source,
            &(struct decoded_record){
                .key = name.name, .owner = name.owner, .fields = &partial, .field_count = 1});
    }
}

static bool advance(struct deriver *deriver, int64_t time_ms, size_t limit)
{
    struct totals *all = totals_of(deriver);
    int64_t unix_ms = time_ms - all->setup.clock->offset_ms;
    gaps_note_stream_time(&all->gaps, time_ms);
    for (struct heap_node *spent; limit && (spent = heap_least(&all->spent, unix_ms)); limit--)
        forget_key(deriver, named_name(&CONTAINER_OF(spent, struct key_totals, spent)->named));
    return limit == 0;
}

static void destroy(struct deriver *deriver)
{
    struct totals *all = totals_of(deriver);
    size_t position = 0;
    for (struct key_totals *key; (key = map_next(&all->keys, &position));)
        free_parts(all, key);
    named_delete_all(&all->keys);
    heap_fini(&all->spent);
    arena_fini(&all->arena);
    free(all);
}

struct deriver *totals_create(const struct deriver_setup *setup)
{
    static const struct deriver_kind kind = {.take = take,
                                             .note_break = note_break,
                                             .advance = advance,
                                             .key_dropped = forget_key,
                                             .destroy = destroy};
    const struct totals_rules *rules = mapping_totals(setup->options->mapping);
    int64_t max_keys = setup->stream->max_keys;
    struct totals *all = mem_alloc(sizeof *all);
    *all = (struct totals){{&kind}, *setup, rules, max_keys > 0 ? (size_t)max_keys : SIZE_MAX};
    gaps_init(&all->gaps, setup);
    for (const struct total_rule *rule = rules->fields; rule < rules->fields + rules->field_count;
         rule++) {
        all->has_increase |= rule->kind == TOTAL_INCREASE;
        all->has_daily_total |= rule->kind != TOTAL_LAST && rule->resets;
        all->has_lasting_total |= rule->kind != TOTAL_LAST && !rule->resets;
        all->has_lasting_field |= !rule->resets;
    }
    return &all->deriver;
}
