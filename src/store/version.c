#include "tickfan/store/version.h"

#include <stdlib.h>

#include "internal.h"
#include "slot.h"
#include "tickfan/store/record_query.h"

/* Names are never taken out: after a reload, views under the old rule still need theirs. */
struct versioned_fields {
    struct field_set ids;
    uint64_t since;
    size_t name_count;
    char **names;
};

static bool is_versioned(const struct versioned_fields *versioned, struct slice name)
{
    for (size_t i = 0; i < versioned->name_count; i++)
        if (slice_is(name, versioned->names[i]))
            return true;
    return false;
}

void versions_name_field(struct table *table, size_t id)
{
    if (table->versioned && is_versioned(table->versioned, table->fields.items[id].name))
        field_set_add(&table->versioned->ids, id);
}

uint64_t table_keep_versions(struct table *table, struct slice field_name)
{
    struct versioned_fields *versioned = table->versioned;
    if (!versioned) {
        versioned = table->versioned = mem_zalloc(1, sizeof *versioned);
        /* These ids mean something else for each owner, and are seldom used. */
        for (size_t id = STREAM_FIELDS_MAX; id < FIELD_IDS_MAX; id++)
            field_set_add(&versioned->ids, id);
    }
    if (is_versioned(versioned, field_name))
        return versioned->since;
    versioned->names =
        mem_resize(versioned->names, versioned->name_count + 1, sizeof *versioned->names);
    versioned->names[versioned->name_count++] = slice_dup(field_name);
    for (size_t id = 0; id < table->fields.count; id++)
        versions_name_field(table, id);
    return versioned->since = table->tick;
}

void versions_fini(struct table *table)
{
    if (!table->versioned)
        return;
    for (size_t i = 0; i < table->versioned->name_count; i++)
        free(table->versioned->names[i]);
    free(table->versioned->names);
    free(table->versioned);
}

static bool belongs_in_version(const struct table *table, const struct slot *slot)
{
    return slot_is_live(slot) && !(slot->field & SLOT_HIDDEN) &&
           field_set_has(&table->versioned->ids, slot->field);
}

struct record_version *version_begin(const struct table *table, const struct record *record)
{
    /* Nobody has seen what a record held in the middle of a tick. */
    if (!table->versioned || !record->live_count || record_settled_tick(record) == table->tick)
        return NULL;
    size_t count = 0;
    for (size_t i = 0; i < record->slot_count; i++)
        count += belongs_in_version(table, &record->slots[i]);
    struct record_version *version = mem_alloc(sizeof *version + count * sizeof *version->slots +
                                               record->slot_count * sizeof *version->held_until);
    *version = (struct record_version){record_versions(record), record_settled_tick(record),
                                       table->tick, .slots = (struct slot *)(version + 1),
                                       .held_count = record->slot_count};
    version->held_until = (uint64_t *)(version->slots + count);
    for (size_t i = 0; i < record->slot_count; i++) {
        const struct slot *slot = &record->slots[i];
        version->held_until[i] = slot_is_live(slot) ? table->tick : slot->stamp;
        if (belongs_in_version(table, slot))
            version->slots[version->slot_count++] = slot_copy(slot);
    }
    return version;
}

static void destroy(struct record_version *version)
{
    for (size_t i = 0; i < version->slot_count; i++)
        slot_fini(&version->slots[i]);
    free(version);
}

void version_end(struct owner_table *owner_table, struct record *record,
                 struct record_version *version)
{
    struct table *table = owner_table->table;
    if (record->live_count && !record_changed_in(record, &table->versioned->ids, table->tick - 1)) {
        destroy(version);
        return;
    }
    if (version->older)
        version->older->link = &version->older;
    version->link = &record_open_extras(record, owner_table)->versions;
    *version->link = version;
    list_init(&version->in_table);
    list_append(&table->versions, &version->in_table);
    table->version_count++;
    owner_table_open_extras(owner_table)->versions_stamp = table->tick;
}

void version_forget(struct table *table, struct record_version *version)
{
    *version->link = version->older;
    if (version->older)
        version->older->link = version->link;
    list_remove(&version->in_table);
    table->version_count--;
    destroy(version);
}

/* A record's slots keep their places. */
void record_add_held_fields(const struct record *record, const struct record_version *version,
                            uint64_t since, struct field_set *fields)
{
    for (size_t i = 0; i < (version ? version->held_count : record->slot_count); i++) {
        const struct slot *slot = &record->slots[i];
        bool held =
            version ? version->held_until[i] > since : slot_is_live(slot) || slot->stamp > since;
        if (held && !(slot->field & SLOT_HIDDEN))
            field_set_add(fields, slot->field);
    }
}
