#include "allowance.h"

#include <stdlib.h>

enum {
    OUTCOME_BLOCKS = 16,
};

/* Of 64 events in a row. Testing one means reading its JSON, so that is done once for all. */
struct event_outcomes {
    uint64_t block; /* their `seq` / 64 */
    uint64_t known;
    uint64_t allowed;
};

static bool is_same(const void *item, const void *key)
{
    const struct allowance *held = item;
    const struct allowance *wanted = key;
    return held->owner_table == wanted->owner_table && held->owner_log == wanted->owner_log &&
           slice_equal(held->canonical, wanted->canonical);
}

static void bind_fields(struct allowance *allowance)
{
    allowance->bound_count = owner_table_field_count(allowance->owner_table);
    allowance->bound_horizon = allowance->owner_table->extras->horizon;
    record_bind_condition(&allowance->condition, allowance->owner_table);
}

static struct allowance *create(const struct allowance *wanted, const struct allow_terms *terms)
{
    struct allowance *allowance = mem_alloc(sizeof *allowance);
    *allowance = *wanted;
    allowance->canonical.ptr = slice_dup(terms->canonical);
    allowance->condition = expr_condition_with_claims(terms->rule, terms->claims);
    if (allowance->owner_log) {
        allowance->outcomes = mem_zalloc(OUTCOME_BLOCKS, sizeof *allowance->outcomes);
        return allowance;
    }
    for (size_t i = 0; i < terms->rule->test_count; i++)
        allowance->horizon =
            table_keep_versions(allowance->owner_table->table, terms->rule->tests[i].name);
    bind_fields(allowance);
    return allowance;
}

struct allowance *allowance_acquire(struct map *all, const struct allow_terms *terms,
                                    struct owner_table *owner_table, struct owner_log *owner_log)
{
    if (!terms->rule)
        return NULL;
    uint64_t hash = hash_bytes(terms->canonical, owner_table ? owner_table->hash : owner_log->hash);
    struct allowance wanted = {.owner_table = owner_table,
                               .owner_log = owner_log,
                               .canonical = terms->canonical,
                               .hash = hash};
    struct allowance *allowance = map_find(all, hash, is_same, &wanted);
    if (!allowance) {
        allowance = create(&wanted, terms);
        map_insert(all, hash, allowance);
    }
    allowance->references++;
    return allowance;
}

void allowance_release(struct map *all, struct allowance *allowance)
{
    if (!allowance || --allowance->references > 0)
        return;
    map_remove(all, allowance->hash, allowance);
    expr_condition_fini(&allowance->condition);
    expr_scratch_fini(&allowance->scratch);
    free(allowance->outcomes);
    free((char *)allowance->canonical.ptr);
    free(allowance);
}

bool allowance_has_terms(const struct allowance *allowance, const struct allow_terms *terms)
{
    return allowance ? slice_equal(allowance->canonical, terms->canonical) : !terms->rule;
}

bool allowance_has_event(struct allowance *allowance, const struct log_event *event)
{
    uint64_t block = event->seq / 64;
    uint64_t bit = UINT64_C(1) << event->seq % 64;
    struct event_outcomes *outcomes = &allowance->outcomes[block % OUTCOME_BLOCKS];
    if (outcomes->block != block)
        *outcomes = (struct event_outcomes){block};
    if (!(outcomes->known & bit) &&
        log_event_meets(event, &allowance->condition, &allowance->scratch))
        outcomes->allowed |= bit;
    outcomes->known |= bit;
    return outcomes->allowed & bit;
}

static const struct expr_condition *bound_condition(struct allowance *allowance)
{
    if (allowance->bound_count != owner_table_field_count(allowance->owner_table) ||
        allowance->bound_horizon != allowance->owner_table->extras->horizon)
        bind_fields(allowance);
    return &allowance->condition;
}

bool allowance_has_record(struct allowance *allowance, const struct record *record)
{
    return record->live_count &&
           record_meets(record, bound_condition(allowance), &allowance->scratch);
}

bool allowed_spans_next(struct allowed_spans *spans, struct allowed_span *span)
{
    struct allowance *allowance = spans->allowance;
    const struct record *record = spans->record;
    if (!spans->begun) {
        spans->begun = true;
        spans->next = record_versions(record);
        *span = (struct allowed_span){MAX(spans->since, record_settled_tick(record))};
        if (allowance_has_record(allowance, record))
            return true;
    }
    while (spans->next && spans->next->until > spans->since) {
        const struct record_version *version = spans->next;
        spans->next = version->older;
        *span = (struct allowed_span){MAX(spans->since, version->from), version->until, version};
        if (record_version_meets(record, version, bound_condition(allowance), &allowance->scratch))
            return true;
    }
    return false;
}

struct presence allowance_presence(struct allowance *allowance, const struct record *record,
                                   uint64_t since)
{
    if (record_settled_tick(record) <= since) {
        bool allowed = allowance_has_record(allowance, record);
        return (struct presence){allowed, allowed, allowed};
    }
    struct allowed_spans spans = {allowance, record, since};
    struct allowed_span span;
    if (!allowed_spans_next(&spans, &span))
        return (struct presence){0};
    if (span.until)
        return (struct presence){.ever = true};
    uint64_t from = span.from;
    while (from > since && allowed_spans_next(&spans, &span) && span.until == from)
        from = span.from;
    return (struct presence){true, true, from == since};
}

bool allowance_had_record(struct allowance *allowance, const struct record *record, uint64_t since,
                          uint64_t last)
{
    struct allowed_spans spans = {allowance, record, since};
    for (struct allowed_span span; allowed_spans_next(&spans, &span);)
        if (span.from <= last)
            return true;
    return false;
}

struct field_set allowance_seen_fields(struct allowance *allowance, const struct record *record,
                                       uint64_t since)
{
    struct field_set fields = {0};
    record_add_held_fields(record, NULL, SINCE_NEVER, &fields);
    struct allowed_spans spans = {allowance, record, since};
    for (struct allowed_span span; allowed_spans_next(&spans, &span);)
        record_add_held_fields(record, span.version, span.from, &fields);
    return fields;
}
