/* Each key has a series, with a list of bars for each period. A trade goes into the bar of its
 * event time in each list, and every bar that a message has changed becomes one record.
 *
 * The bars are a function of the messages alone, and not of their order or of what the reconciler
 * does with the records. So a bar that `ttl` has removed comes back whole with its next trade.
 *
 * Nearly every trade is for the last bar of each list. Where the stream allows it, that bar's
 * totals are deferred, and further trades make no record until the table has taken them. */
#include "bars.h"

#include "../heap.h"
#include "bar_list.h"
#include "gaps.h"
#include "running.h"

enum {
    EVENT_AHEAD_MAX_MS = 3600 * 1000, /* of the broker's time; a later trade is misdated */
    KEY_SUFFIX_BYTES = sizeof "//1798214400000" - 1,
    ADDED_FIELDS = 4,
};

struct series {
    struct named named;
    struct heap_node idle;    /* with `ttl`: when it is forgotten, on the feed's clock */
    int64_t lacks_until_ms;   /* the latest of its partitions' */
    struct running *runnings; /* for each field; NULL if none is an increase */
    struct bar_list lists[];
};

struct change {
    struct series *series;
    size_t period;
    int64_t start_ms;
    struct bar *bar; /* NULL if it has been pushed out since */
};

struct bars {
    struct deriver deriver;
    struct deriver_setup setup;
    const struct totals_rules *rules;
    size_t max_bars;
    size_t key_bytes_max;
    int64_t idle_ms; /* after which nothing of a series is shown or can be added to; 0 for never */
    bool has_increase;
    bool gives_whole_bars; /* the reconciler may have let go of one: by `ttl`, or for room */
    struct gaps gaps;
    struct time_span recent[PERIODS_MAX]; /* the last bucket of each period that was asked for */
    struct map series;
    struct heap idle;
    size_t bar_count;
    struct series *resolved; /* the last whose totals were asked for */

    struct change *changes;
    size_t change_count;
    size_t change_capacity;
    struct arena arena; /* holds the result */
    struct buf key;
    struct buf packed;
    struct decoded result;
};

/* One record of a message. */
struct trade {
    const struct timed_message *message;
    const struct decoded_record *record;
    struct input_order order;
    struct series *series;
    struct bar *bars[PERIODS_MAX]; /* NULL where it has none */
};

static struct bars *bars_of(struct deriver *deriver)
{
    return CONTAINER_OF(deriver, struct bars, deriver);
}

static struct time_span bucket_at(struct bars *all, size_t period, int64_t time_ms)
{
    if (!time_span_holds(all->recent[period], time_ms))
        all->recent[period] =
            calendar_bucket(all->rules->calendar, all->rules->periods[period].length_ms, time_ms);
    return all->recent[period];
}

/* With no fields. Its key lasts until the next call. */
static struct decoded_record name_record(struct bars *all, struct change change)
{
    struct name name = named_name(&change.series->named);
    all->key.len = 0;
    totals_add_bar_key(&all->key, name.name, &all->rules->periods[change.period], change.start_ms);
    return (struct decoded_record){.key = buf_slice(&all->key), .owner = name.owner};
}

static bool may_defer(const struct bars *all)
{
    return all->setup.only_values_matter && !all->gives_whole_bars;
}

static void note_change(struct bars *all, struct change change)
{
    if (change.bar->change || (change.bar->is_deferred && may_defer(all)))
        return;
    all->changes = mem_grow(all->changes, all->change_count, &all->change_capacity, sizeof change);
    all->changes[all->change_count++] = change;
    change.bar->change = (uint32_t)all->change_count;
}

/* Puts the values of the last bar's totals in the place of the deferred ones. */
static void end_deferring(struct bars *all, struct series *series, size_t period)
{
    const struct totals_rules *rules = all->rules;
    struct listed_bar last = series->lists[period].last;
    struct record_field *fields = arena_alloc(&all->arena, rules->field_count * sizeof *fields);
    for (size_t i = 0; i < rules->field_count; i++)
        fields[i] = (struct record_field){
            rules->fields[i].name,
            .value = total_value(&last.bar->totals[i], rules->fields[i].kind, &all->arena)};
    struct decoded_record record = name_record(all, (struct change){series, period, last.start_ms});
    record.fields = fields;
    record.field_count = rules->field_count;
    reconciler_amend(all->setup.reconciler, all->setup.source, &record);
    last.bar->is_deferred = false;
}

static void remove_oldest(struct bars *all, struct series *series, size_t period)
{
    struct bar_list *list = &series->lists[period];
    struct decoded_record record =
        name_record(all, (struct change){series, period, list->bars[0].start_ms});
    record.remove = true;
    reconciler_amend(all->setup.reconciler, all->setup.source, &record);
    uint32_t change = bar_list_open(list, all->rules, 0)->change;
    if (change)
        all->changes[change - 1].bar = NULL;
    bar_list_remove_oldest(list, all->rules);
    all->bar_count--;
}

static void refuse_for_room(struct bars *all, const struct trade *trade)
{
    losses_add(all->setup.losses, &trade->message->given, LOSS_MAX_KEYS, 1);
    gaps_note_refusal(&all->gaps, trade->order.event_ms);
}

/* NULL if it is older than those that stay, or there is no room. */
static struct bar *add_bar(struct bars *all, const struct trade *trade, size_t period,
                           struct time_span bucket)
{
    struct bar_list *list = &trade->series->lists[period];
    if (list->count == all->rules->keep_buckets) {
        if (bucket.start_ms < list->bars[0].start_ms) {
            losses_add(all->setup.losses, &trade->message->given, LOSS_OLD_BUCKET, 1);
            return NULL;
        }
        remove_oldest(all, trade->series, period);
    }
    if (all->bar_count >= all->max_bars) {
        refuse_for_room(all, trade);
        return NULL;
    }
    if (list->count && list->last.bar->is_deferred && bucket.start_ms > list->last.start_ms)
        end_deferring(all, trade->series, period);
    struct bar *bar = bar_list_add(list, all->rules, bucket.start_ms);
    bar->is_partial =
        bucket.start_ms <= trade->series->lacks_until_ms || gaps_overlap(&all->gaps, bucket);
    all->bar_count++;
    return bar;
}

static void mark_bar_partial(struct bars *all, struct series *series, size_t period, size_t index)
{
    const struct record_field partial = {SLICE("partial"), .value = {VALUE_BOOL, .boolean = true}};
    struct bar_list *list = &series->lists[period];
    struct bar *bar = bar_list_open(list, all->rules, index);
    if (!bar->is_partial) {
        struct decoded_record record =
            name_record(all, (struct change){series, period, list->bars[index].start_ms});
        record.fields = &partial;
        record.field_count = 1;
        reconciler_amend(all->setup.reconciler, all->setup.source, &record);
    }
    bar->is_partial = true;
    bar_list_pack(list, all->rules, index, &all->packed);
}

static void mark_partial(struct bars *all, struct series *series, struct time_span span)
{
    for (size_t period = 0; period < all->rules->period_count; period++) {
        const struct bar_list *list = &series->lists[period];
        for (size_t count = bar_list_count_until(list, span.end_ms - 1); count; count--) {
            int64_t start_ms = list->bars[count - 1].start_ms;
            if (start_ms < span.start_ms &&
                bucket_at(all, period, start_ms).end_ms <= span.start_ms)
                break;
            mark_bar_partial(all, series, period, count - 1);
        }
    }
}

static void free_parts(struct bars *all, struct series *series)
{
    for (size_t period = 0; period < all->rules->period_count; period++) {
        all->bar_count -= series->lists[period].count;
        bar_list_fini(&series->lists[period], all->rules);
    }
    for (size_t i = 0; series->runnings && i < all->rules->field_count; i++)
        running_fini(&series->runnings[i]);
    free(series->runnings);
}

static void forget_series(struct bars *all, struct series *series)
{
    heap_remove(&all->idle, &series->idle);
    free_parts(all, series);
    named_delete(&all->series, &series->named);
}

/* NULL if there is no room for a new one. */
static struct series *open_series(struct bars *all, struct name name, int64_t time_ms)
{
    struct series *series = named_find(&all->series, name);
    /* The stream's time may lag, and the result must not depend on how far. */
    if (series && all->idle_ms && series->idle.key <= time_ms) {
        forget_series(all, series);
        series = NULL;
    }
    if (!series && all->bar_count >= all->max_bars)
        return NULL;
    if (!series) {
        series = named_add(&all->series, name,
                           sizeof *series + all->rules->period_count * sizeof *series->lists);
        series->lacks_until_ms = series->idle.key = TIME_UNKNOWN_MS;
        if (all->has_increase)
            series->runnings = mem_zalloc(all->rules->field_count, sizeof *series->runnings);
    }
    if (all->idle_ms)
        heap_set(&all->idle, &series->idle, MAX(series->idle.key, time_ms + all->idle_ms));
    return series;
}

static void take_reading(struct bars *all, const struct trade *trade,
                         const struct record_field *field)
{
    struct series *series = trade->series;
    struct growth growth =
        running_take(&series->runnings[field->rule],
                     (struct reading){trade->order, value_number(&field->value)});
    for (size_t period = 0; period < all->rules->period_count; period++) {
        if (trade->bars[period])
            total_add_growth(&trade->bars[period]->totals[field->rule], growth.value, growth.from);
        if (!growth.is_late)
            continue;
        int64_t start_ms = bucket_at(all, period, growth.next_event_ms).start_ms;
        struct bar *next = bar_list_find(&series->lists[period], all->rules, start_ms);
        if (next) {
            total_add_growth(&next->totals[field->rule], growth.next_was_from, growth.next_from);
            note_change(all, (struct change){series, period, start_ms, next});
        }
    }
}

static void add_to_bars(struct bars *all, struct trade *trade)
{
    const struct totals_rules *rules = all->rules;
    for (size_t period = 0; period < rules->period_count; period++)
        mem_prefetch(trade->series->lists[period].last.bar,
                     rules->field_count * sizeof(struct total));
    for (size_t period = 0; period < rules->period_count; period++) {
        struct time_span bucket = bucket_at(all, period, trade->order.event_ms);
        struct bar *bar = bar_list_find(&trade->series->lists[period], rules, bucket.start_ms);
        trade->bars[period] = bar = bar ? bar : add_bar(all, trade, period, bucket);
        if (bar)
            note_change(all, (struct change){trade->series, period, bucket.start_ms, bar});
    }
    for (size_t i = 0; i < trade->record->field_count; i++) {
        const struct record_field *field = &trade->record->fields[i];
        enum total_kind kind = rules->fields[field->rule].kind;
        if (kind == TOTAL_INCREASE) {
            take_reading(all, trade, field);
            continue;
        }
        /* A trade with no price leaves the close as it is. */
        if (value_is_gone(&field->value))
            continue;
        struct total_input input = total_input_of(kind, &field->value, trade->order);
        for (size_t period = 0; period < rules->period_count; period++)
            if (trade->bars[period])
                total_take(&trade->bars[period]->totals[field->rule], &input);
    }
}

static bool has_any_value(const struct decoded_record *record)
{
    for (size_t i = 0; i < record->field_count; i++)
        if (!value_is_gone(&record->fields[i].value))
            return true;
    return false;
}

static void take_trade(struct bars *all, const struct timed_message *message,
                       const struct decoded_record *record, int64_t lacks_until_ms)
{
    struct trade trade = {message, record, input_order_of(message, record, all->setup.clock)};
    if (trade.order.event_ms > trade.order.broker_ms + EVENT_AHEAD_MAX_MS) {
        losses_add(all->setup.losses, &message->given, LOSS_EVENT_AHEAD, 1);
        return;
    }
    if (record->key.len > all->key_bytes_max) {
        losses_add(all->setup.losses, &message->given, LOSS_LONG_BAR_KEY, 1);
        return;
    }
    trade.series = open_series(all, (struct name){record->owner, record->key}, message->time_ms);
    if (!trade.series) {
        refuse_for_room(all, &trade);
        return;
    }
    if (lacks_until_ms > trade.series->lacks_until_ms) {
        trade.series->lacks_until_ms = lacks_until_ms;
        mark_partial(all, trade.series, (struct time_span){TIME_UNKNOWN_MS, lacks_until_ms + 1});
    }
    add_to_bars(all, &trade);
}

/* Returns where the next field goes. */
static struct record_field *add_bar_fields(const struct bars *all, struct change change,
                                           struct record_field *next)
{
    struct slice symbol = named_name(&change.series->named).name;
    struct slice period = all->rules->periods[change.period].label;
    *next++ = (struct record_field){SLICE("symbol"), .value = {VALUE_STRING, .text = symbol}};
    *next++ = (struct record_field){SLICE("period"), .value = {VALUE_STRING, .text = period}};
    *next++ =
        (struct record_field){SLICE("time"), .value = {VALUE_INT, .integer = change.start_ms}};
    if (change.bar->is_partial)
        *next++ = (struct record_field){SLICE("partial"), .value = {VALUE_BOOL, .boolean = true}};
    return next;
}

static struct decoded_record make_record(struct bars *all, struct change change, bool defers)
{
    const struct totals_rules *rules = all->rules;
    struct bar *bar = change.bar;
    bool whole = !bar->was_given || all->gives_whole_bars;
    bar->was_given = true;
    bar->is_deferred |= defers;
    struct record_field *fields =
        arena_alloc(&all->arena, (rules->field_count + ADDED_FIELDS) * sizeof *fields);
    struct record_field *next = whole ? add_bar_fields(all, change, fields) : fields;
    for (size_t i = 0; i < rules->field_count; i++) {
        struct total *total = &bar->totals[i];
        if (defers)
            *next++ = (struct record_field){
                rules->fields[i].name,
                .value = deferred_value((unsigned)(change.period * RECORD_FIELDS_MAX + i))};
        else if (whole ? total->is_set : total->is_changed)
            *next++ = (struct record_field){
                rules->fields[i].name,
                .value = total_value(total, rules->fields[i].kind, &all->arena)};
        total->is_changed = false;
    }
    struct decoded_record record = name_record(all, change);
    record.key = arena_copy(&all->arena, record.key);
    record.fields = fields;
    record.field_count = (size_t)(next - fields);
    return record;
}

/* A late trade opens an old bar, and a new bar makes the one before it old. */
static void pack_old_bars(struct bars *all, struct change change)
{
    struct bar_list *list = &change.series->lists[change.period];
    size_t count = bar_list_count_until(list, change.start_ms);
    for (size_t index = count > 2 ? count - 2 : 0; index < count; index++)
        bar_list_pack(list, all->rules, index, &all->packed);
}

static const struct decoded *take(struct deriver *deriver, const struct timed_message *message,
                                  const struct decoded *decoded)
{
    struct bars *all = bars_of(deriver);
    all->result = (struct decoded){0};
    if (message->given.origin != ORIGIN_LIVE)
        return &all->result;
    int64_t lacks_until_ms = gaps_note_message(&all->gaps, message);
    for (size_t i = 0; i < decoded->record_count; i++)
        if (has_any_value(&decoded->records[i]))
            take_trade(all, message, &decoded->records[i], lacks_until_ms);
    arena_reset(&all->arena);
    struct decoded_record *records = arena_alloc(&all->arena, all->change_count * sizeof *records);
    for (size_t i = 0; i < all->change_count; i++) {
        struct change change = all->changes[i];
        if (!change.bar)
            continue;
        bool is_usual =
            change.bar->was_given && change.bar == change.series->lists[change.period].last.bar;
        change.bar->change = 0;
        records[all->result.record_count++] = make_record(all, change, is_usual && may_defer(all));
        if (!is_usual)
            pack_old_bars(all, change);
    }
    all->change_count = 0;
    all->result.records = records;
    return &all->result;
}

/* The key is the series', the period's and the bar's start, with slashes between. */
static struct value resolve(struct deriver *deriver, struct name key, unsigned which)
{
    struct bars *all = bars_of(deriver);
    size_t period = which / RECORD_FIELDS_MAX;
    size_t field = which % RECORD_FIELDS_MAX;
    const char *slash = memrchr(key.name.ptr, '/', key.name.len);
    key.name.len = (size_t)(slash - key.name.ptr) - all->rules->periods[period].label.len - 1;
    if (!all->resolved || !named_is(&all->resolved->named, key))
        all->resolved = named_find(&all->series, key);
    struct bar *bar = all->resolved->lists[period].last.bar;
    bar->is_deferred = false;
    return total_value(&bar->totals[field], all->rules->fields[field].kind, &all->arena);
}

static void note_break(struct deriver *deriver, const struct timed_message *next)
{
    struct bars *all = bars_of(deriver);
    struct time_span span = gaps_note_break(&all->gaps, next);
    size_t position = 0;
    for (struct series *series; (series = map_next(&all->series, &position));)
        mark_partial(all, series, span);
}

static bool advance(struct deriver *deriver, int64_t time_ms, size_t limit)
{
    struct bars *all = bars_of(deriver);
    gaps_note_stream_time(&all->gaps, time_ms);
    for (struct heap_node *idle; limit && (idle = heap_least(&all->idle, time_ms)); limit--)
        forget_series(all, CONTAINER_OF(idle, struct series, idle));
    return limit == 0;
}

static void key_dropped(struct deriver *deriver, struct name key)
{
    (void)key;
    bars_of(deriver)->gives_whole_bars = true;
}

static void destroy(struct deriver *deriver)
{
    struct bars *all = bars_of(deriver);
    size_t position = 0;
    for (struct series *series; (series = map_next(&all->series, &position));)
        free_parts(all, series);
    named_delete_all(&all->series);
    heap_fini(&all->idle);
    arena_fini(&all->arena);
    buf_fini(&all->key);
    buf_fini(&all->packed);
    free(all->changes);
    free(all);
}

struct deriver *bars_create(const struct deriver_setup *setup)
{
    static const struct deriver_kind kind = {.take = take,
                                             .note_break = note_break,
                                             .advance = advance,
                                             .key_dropped = key_dropped,
                                             .resolve = resolve,
                                             .destroy = destroy};
    const struct stream_options *stream = setup->stream;
    const struct totals_rules *rules = mapping_totals(setup->options->mapping);
    struct bars *all = mem_alloc(sizeof *all);
    *all = (struct bars){{&kind},
                         *setup,
                         rules,
                         .max_bars = stream->max_keys > 0 ? (size_t)stream->max_keys : SIZE_MAX,
                         .key_bytes_max = KEY_BYTES_MAX,
                         .gives_whole_bars = stream->ttl_ms > 0};
    gaps_init(&all->gaps, setup);
    for (size_t i = 0; i < rules->period_count; i++) {
        const struct period_rule *period = &rules->periods[i];
        all->key_bytes_max =
            MIN(all->key_bytes_max, KEY_BYTES_MAX - KEY_SUFFIX_BYTES - period->label.len);
        /* A day may be an hour longer, and a trade may be dated ahead. */
        if (stream->ttl_ms)
            all->idle_ms =
                MAX(all->idle_ms, stream->ttl_ms + period->length_ms + 2 * EVENT_AHEAD_MAX_MS);
    }
    for (size_t i = 0; i < rules->field_count; i++)
        all->has_increase |= rules->fields[i].kind == TOTAL_INCREASE;
    return &all->deriver;
}
