/* What a record held earlier in the fields that rules test. With that, "did it meet this condition
 * at some time since tick T?" has an exact answer for any reader, and no reader needs state. */
#pragma once

#include "tickfan/store/table.h"

/* The record was live, with these values, from one tick up to but not including another. */
struct record_version {
    struct record_version *older;
    uint64_t from;
    uint64_t until;
    struct record_version **link; /* what points at it */
    struct list in_table;
    struct slot *slots;
    /* For each slot that the record had, tested or not: when it last lost its value, or `until`. */
    uint64_t *held_until;
    uint16_t slot_count;
    uint16_t held_count;
};

/* From this tick on, a record gets a version when that field changes or the record is removed.
 * Returns a tick from which that has been so for every field named so far. */
uint64_t table_keep_versions(struct table *table, struct slice field_name);

static inline struct record_version *record_versions(const struct record *record)
{
    return record->extras ? record->extras->versions : NULL;
}

/* Since this tick the record has neither come nor gone, and none of those fields has changed. */
static inline uint64_t record_settled_tick(const struct record *record)
{
    const struct record_version *newest = record_versions(record);
    return newest ? MAX(record->born, newest->until) : record->born;
}

/* Adds the fields that had a value at some tick from `since` on: until the version ended or, if it
 * is NULL, until now. */
void record_add_held_fields(const struct record *record, const struct record_version *version,
                            uint64_t since, struct field_set *fields);
