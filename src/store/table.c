#include <stdlib.h>

#include "computed.h"
#include "internal.h"

/* Forgetting by age is spread over ticks, so that a mass removal makes no long pause later. */
enum {
    FORGET_PER_TICK = 5000
};

struct table *table_create(const struct stream_options *options, struct list *woken)
{
    struct table *table = mem_zalloc(1, sizeof *table);
    table->options = options;
    table->woken = woken;
    table->computed = computed_create(options);
    table->lat_field = table->lon_field = -1;
    list_init(&table->tombstones);
    list_init(&table->departures);
    list_init(&table->versions);
    list_init(&table->idle_owner_tables);
    return table;
}

static bool is_forgettable(const struct record *record)
{
    return record->extras && !list_empty(&record->extras->in_tombstones);
}

static void set_forgettable(struct owner_table *owner_table, struct record *record,
                            bool forgettable)
{
    struct table *table = owner_table->table;
    if (forgettable == is_forgettable(record))
        return;
    struct list *link = &record_open_extras(record, owner_table)->in_tombstones;
    if (forgettable) {
        table->tombstone_count++;
        list_append(&table->tombstones, link);
    } else {
        table->tombstone_count--;
        list_remove(link);
    }
}

static void forget_record(struct owner_table *owner_table, struct record *record)
{
    set_forgettable(owner_table, record, false);
    geo_forget_record(owner_table->table, record);
    while (record_versions(record))
        version_forget(owner_table->table, record_versions(record));
    owner_table_remove_record(owner_table, record);
}

void table_destroy(struct table *table)
{
    size_t count = table->owner_tables.count;
    struct owner_table **owner_tables = mem_zalloc(count, sizeof *owner_tables);
    for (size_t i = 0, position = 0; i < count; i++)
        owner_tables[i] = map_next(&table->owner_tables, &position);
    for (size_t i = 0; i < count; i++) {
        owner_tables[i]->references++;
        for (size_t id = 0; id < owner_tables[i]->id_count; id++)
            if (owner_tables[i]->records[id])
                forget_record(owner_tables[i], owner_tables[i]->records[id]);
        owner_table_drop_fields(owner_tables[i]);
        REQUIRE(owner_tables[i]->references == 1);
        owner_table_destroy(owner_tables[i]);
    }
    free(owner_tables);
    field_list_fini(&table->fields);
    free(table->computed);
    versions_fini(table);
    map_fini(&table->owner_tables);
    map_fini(&table->key_watches);
    buf_fini(&table->folded);
    buf_fini(&table->scratch);
    free(table);
}

static void forget_history(struct table *table, uint64_t until, size_t budget)
{
    size_t limit = TABLE_HISTORY_SPARE + TABLE_HISTORY_PER_KEY * table->live_count;
    for (size_t done = 0; done < budget && table->tombstone_count; done++) {
        const struct record_extras *oldest =
            CONTAINER_OF(table->tombstones.next, struct record_extras, in_tombstones);
        if (oldest->record->stamp > until && table->tombstone_count <= limit)
            break;
        table->horizon = MAX(table->horizon, oldest->record->stamp);
        forget_record(oldest->owner_table, oldest->record);
    }
    for (size_t done = 0; done < budget && table->departure_count; done++) {
        struct departure *oldest = CONTAINER_OF(table->departures.next, struct departure, in_table);
        if (oldest->stamp > until && table->departure_count <= limit)
            break;
        table->horizon = MAX(table->horizon, oldest->stamp);
        geo_forget_departure(table, oldest);
    }
    for (size_t done = 0; done < budget && table->version_count; done++) {
        struct record_version *oldest =
            CONTAINER_OF(table->versions.next, struct record_version, in_table);
        if (oldest->until > until && table->version_count <= limit)
            break;
        table->horizon = MAX(table->horizon, oldest->until);
        version_forget(table, oldest);
    }
}

void table_advance(struct table *table, uint64_t tick, uint64_t forget_until)
{
    table->tick = tick;
    forget_history(table, forget_until, FORGET_PER_TICK);
    /* Else a snapshot in place of a delta would tell that some hidden record had been removed. */
    if (table->versioned)
        table->horizon = MAX(table->horizon, forget_until);
    for (size_t done = 0; done < FORGET_PER_TICK && !list_empty(&table->idle_owner_tables);
         done++) {
        const struct owner_extras *oldest =
            CONTAINER_OF(table->idle_owner_tables.next, struct owner_extras, idle);
        if (oldest->idle_since > forget_until)
            break;
        owner_table_destroy(oldest->owner_table);
    }
}

static void count_coming_or_going(struct owner_table *owner_table, struct record *record)
{
    struct table *table = owner_table->table;
    owner_table->keys_stamp = table->tick;
    if (record->live_count) {
        record->born = table->tick;
        table->live_count++;
    } else {
        table->live_count--;
    }
}

static void announce(struct owner_table *owner_table, struct record *record)
{
    struct table *table = owner_table->table;
    list_append(&owner_table->changed, &record->changed);
    change_stamp_set(&owner_table->last_change, table->tick, table->woken);
    key_watch_stamp(owner_table, record);
    if (table->lat_field >= 0 && table->lon_field >= 0)
        geo_update(owner_table, record);
}

static void update_record(struct owner_table *owner_table, struct record *record,
                          const struct pending_record *update)
{
    struct table *table = owner_table->table;
    const struct computed *computed = table->computed;
    bool was_live = record->live_count > 0;
    struct record_version *version = version_begin(table, record);
    record_apply(record, update, computed ? &computed->outputs : NULL, table->tick,
                 &table->scratch);
    if (computed)
        computed_update(computed, record, table->tick, &table->scratch);
    if (version)
        version_end(owner_table, record, version);
    /* With nothing but hidden values it looks removed, but a formula may yet need them. */
    bool is_empty = !record->live_count && !(computed && computed_is_fed(computed, record));
    set_forgettable(owner_table, record, is_empty);
    if (record->stamp == 0 && is_empty) {
        forget_record(owner_table, record); /* no reader has heard of it */
    } else if (record->stamp == table->tick) {
        record->arrived_us = update->arrived_us;
        if (was_live != (record->live_count > 0))
            count_coming_or_going(owner_table, record);
        announce(owner_table, record);
        /* Holds the count limit however large the batch. */
        forget_history(table, 0, 2);
    }
}

static size_t count_values(const struct pending_record *update)
{
    size_t count = 0;
    for (size_t i = 0; i < update->field_count; i++)
        count += !value_is_gone(&update->fields[i].value);
    return count;
}

void table_apply(struct table *table, const struct pending_record *update)
{
    struct owner_table *owner_table = owner_table_acquire(table, update->owner);
    struct record *record = owner_table_find(owner_table, update->key);
    if (!record && count_values(update))
        record = owner_table_add_record(owner_table, update->key,
                                        count_values(update) + table->options->computed_count);
    if (record)
        update_record(owner_table, record, update);
    owner_table_release(owner_table);
}
