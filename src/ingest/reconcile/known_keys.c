#include "known_keys.h"

#include <stdlib.h>

#include "../derive/deriver.h"
#include "packed_keys.h"

struct source_entry *source_entry_find(struct key_entry *key, unsigned source)
{
    struct source_entry *entry = key ? &key->sources : NULL;
    while (entry && entry->source != source)
        entry = entry->next;
    return entry;
}

struct source_entry *source_entry_open(struct key_entry *key, unsigned source)
{
    struct source_entry *entry = source_entry_find(key, source);
    if (!entry) {
        entry = mem_alloc(sizeof *entry);
        *entry = (struct source_entry){.next = key->sources.next, .source = source};
        key->sources.next = entry;
    }
    return entry;
}

void source_entry_leave_groups(struct known_keys *known, struct source_entry *entry)
{
    key_group_leave(&known->groups, &entry->scope);
    key_group_leave(&known->groups, &entry->message_key);
}

struct key_entry *known_keys_add(struct known_keys *known, struct name name, unsigned source)
{
    struct key_entry *key = named_add(&known->keys, name, sizeof *key);
    key->sources.source = source;
    key->period = (struct period){INT64_MAX, INT64_MIN};
    key->latest_period = &key->period;
    list_init(&key->change);
    return key;
}

void known_keys_list(struct known_keys *known, struct key_entry *key, enum change_list list)
{
    if (key->change_list == list || key->change_list == CHANGES_QUEUED)
        return;
    key_entry_unlist(known, key);
    if (list == CHANGES_RESTING) {
        key_entry_rest(known, key);
        return;
    }
    known->queued_count += list == CHANGES_QUEUED;
    key->change_list = (uint8_t)list;
    list_append(list == CHANGES_HELD ? &known->held : &known->queued, &key->change);
}

void known_keys_tell_dropped(const struct known_keys *known, unsigned source, struct name key)
{
    struct deriver *deriver = known->sources[source]->rules.deriver;
    if (deriver)
        deriver->kind->key_dropped(deriver, key);
}

int64_t key_entry_latest_ms(const struct key_entry *key)
{
    int64_t latest_ms = key->period.last_ms;
    for (const struct source_entry *entry = &key->sources; entry; entry = entry->next)
        latest_ms = MAX(latest_ms, entry->last.time_ms);
    return latest_ms;
}

void known_keys_settle(struct known_keys *known, struct key_entry *key, int64_t time_ms)
{
    bool alive = key->live_count > 0;
    if (alive != key->counted) {
        heap_remove(alive ? &known->markers : &known->expiries, &key->due);
        known->alive_count += alive ? 1 : (size_t)-1;
        key->counted = alive;
    }
    if (!alive) {
        int64_t due_ms = MAX(time_ms, key_entry_latest_ms(key)) + known->memory_ms;
        heap_set(&known->markers, &key->due, key->due.place ? MAX(due_ms, key->due.key) : due_ms);
        if (!key_entry_has_changes(key))
            known_keys_list(known, key, CHANGES_RESTING);
    } else if (known->ttl_ms) {
        int64_t due_ms = key->period.last_ms + known->ttl_ms;
        if (!key->due.place || due_ms < key->due.key)
            heap_set(&known->expiries, &key->due, due_ms);
    }
}

static void free_parts(struct key_entry *key)
{
    for (struct source_entry *entry = &key->sources, *next; entry; entry = next) {
        next = entry->next;
        free(entry->order);
        free(entry->scope);
        free(entry->message_key);
        if (entry != &key->sources)
            free(entry);
    }
    for (struct period *period = key->period.later, *later; period; period = later) {
        later = period->later;
        free(period);
    }
    for (size_t i = 0; i < key->field_count; i++)
        if (key->fields[i].type >= VALUE_STRING)
            free(key->fields[i].text);
    free(key->fields);
}

void known_keys_forget(struct known_keys *known, struct key_entry *key)
{
    heap_remove(&known->markers, &key->due);
    if (key_entry_is_listed(key))
        return;
    key_entry_unlist(known, key);
    for (struct source_entry *entry = &key->sources; entry; entry = entry->next)
        source_entry_leave_groups(known, entry);
    field_names_release(&known->names, key->own_names);
    free_parts(key);
    named_delete(&known->keys, &key->named);
}

static bool forget_one_marker(struct known_keys *known)
{
    bool too_many = known->markers.count > REMOVAL_MARKERS_MAX;
    int64_t time_ms = MIN(known->time_ms, known->markers_until_ms);
    struct heap_node *due = heap_least(&known->markers, too_many ? INT64_MAX : time_ms - 1);
    if (due)
        known_keys_forget(known, packed_keys_open_due(known, due));
    return due ||
           key_groups_forget_one(&known->groups, time_ms - known->memory_ms, REMOVAL_MARKERS_MAX);
}

bool known_keys_forget_markers(struct known_keys *known, size_t limit)
{
    while (limit && forget_one_marker(known))
        limit--;
    return limit == 0;
}

void known_keys_init(struct known_keys *known, unsigned stream,
                     const struct stream_options *options)
{
    *known = (struct known_keys){.stream = stream,
                                 .ttl_ms = options->ttl_ms,
                                 .memory_ms = REMOVAL_MEMORY_MS,
                                 .time_ms = TIME_UNKNOWN_MS,
                                 .markers_until_ms = INT64_MAX};
    field_names_init(&known->names, stream, options, &known->notices);
    list_init(&known->queued);
    list_init(&known->held);
    list_init(&known->resting);
}

void known_keys_fini(struct known_keys *known)
{
    size_t position = 0;
    for (struct key_entry *key;
         (key = packed_keys_open(known, map_next(&known->keys, &position)));) {
        key_entry_unlist(known, key);
        free_parts(key);
        free(key);
    }
    map_fini(&known->keys);
    buf_fini(&known->packed);
    for (size_t i = 0; i < SOURCES_MAX; i++) {
        if (known->sources[i]) {
            key_groups_free(&known->sources[i]->scopes);
            key_groups_free(&known->sources[i]->message_keys);
        }
        free(known->sources[i]);
    }
    heap_fini(&known->expiries);
    heap_fini(&known->markers);
    heap_fini(&known->groups.markers);
    field_names_fini(&known->names);
    batch_fini(&known->notices);
}
