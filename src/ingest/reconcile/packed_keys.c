#include "packed_keys.h"

#include <stdlib.h>

#include "tickfan/base/packing.h"

static size_t bytes_offset(enum key_form form)
{
    return offsetof(struct key_entry, due) + (form == FORM_PACKED_DUE) * sizeof(struct heap_node);
}

static struct heap_node *due_of(struct named *named)
{
    return (struct heap_node *)((char *)named + offsetof(struct key_entry, due));
}

static struct stamp pack_stamp(struct packing *packing, struct stamp stamp, struct stamp expected)
{
    stamp.time_ms = packing_number(packing, stamp.time_ms, expected.time_ms);
    stamp.partition = (uint32_t)packing_number(packing, stamp.partition, expected.partition);
    stamp.epoch = (uint32_t)packing_number(packing, stamp.epoch, expected.epoch);
    return stamp;
}

static void pack_source(struct packing *packing, struct source_entry *entry)
{
    entry->source = (unsigned)packing_number(packing, entry->source, 0);
    entry->last = pack_stamp(packing, entry->last, (struct stamp){0, entry->source + 1, 1});
    bool was_cleared = packing_number(
        packing, entry->cleared.time_ms || entry->cleared.partition || entry->cleared.epoch, false);
    if (was_cleared)
        entry->cleared = pack_stamp(packing, entry->cleared, entry->last);
    entry->rebuilt_in = (uint32_t)packing_number(packing, entry->rebuilt_in, 0);
    entry->next = packing_pointer(packing, entry->next);
    entry->order = packing_pointer(packing, entry->order);
    entry->scope = packing_pointer(packing, entry->scope);
    entry->message_key = packing_pointer(packing, entry->message_key);
}

/* Of a value that the table has, all that matters is whether it is gone. */
static void pack_fields(struct packing *packing, struct key_entry *key)
{
    key->field_count = (uint16_t)packing_number(packing, key->field_count, 0);
    if (!packing->out) {
        key->fields = mem_zalloc(key->field_count, sizeof *key->fields);
        key->field_capacity = key->field_count;
    }
    const struct field_entry *before = &(struct field_entry){
        key->sources.last, .id = UINT16_MAX, .source = (uint8_t)key->sources.source};
    key->live_count = 0;
    for (size_t i = 0; i < key->field_count; i++) {
        struct field_entry *field = &key->fields[i];
        field->id = (uint16_t)packing_number(packing, field->id, (uint16_t)(before->id + 1));
        field->source = (uint8_t)packing_number(packing, field->source, before->source);
        field->stamp = pack_stamp(packing, field->stamp, before->stamp);
        field->shown = packing_number(packing, field->shown, true);
        field->type = field->shown ? VALUE_INT : VALUE_GONE;
        key->live_count += field->shown;
        before = field;
    }
}

static void pack_key(struct packing *packing, struct key_entry *key)
{
    pack_source(packing, &key->sources);
    pack_fields(packing, key);
    struct period *period = &key->period;
    period->last_ms = packing_number(packing, period->last_ms, key->sources.last.time_ms);
    period->first_ms = packing_number(packing, period->first_ms,
                                      key->field_count ? key->fields[0].stamp.time_ms : 0);
    period->later = packing_pointer(packing, period->later);
    key->own_names = packing_pointer(packing, key->own_names);
    key->counted = packing_number(packing, key->counted, key->live_count > 0);
    key->was_shown = packing_number(packing, key->was_shown, true);
    key->depends_on_others = packing_number(packing, key->depends_on_others, false);
}

static void point_members_at(struct key_entry *key, struct named *named)
{
    for (struct source_entry *entry = &key->sources; entry; entry = entry->next) {
        if (entry->scope)
            entry->scope->key = named;
        if (entry->message_key)
            entry->message_key->key = named;
    }
}

static struct heap *heap_of(struct known_keys *known, const struct key_entry *key)
{
    return key->counted ? &known->expiries : &known->markers;
}

static void pack(struct known_keys *known, struct key_entry *key)
{
    struct packing packing = packing_begin(&known->packed);
    pack_key(&packing, key);
    struct slice bytes = packing_end(&packing);
    enum key_form form = key->due.place ? FORM_PACKED_DUE : FORM_PACKED;
    struct named *named = named_replace(&known->keys, &key->named, bytes_offset(form) + bytes.len);
    named->form = (uint8_t)form;
    memcpy((char *)named + bytes_offset(form), bytes.ptr, bytes.len);
    if (key->due.place)
        heap_replace(heap_of(known, key), &key->due, due_of(named));
    point_members_at(key, named);
    free(key->fields);
    free(key);
    known->packed_count++;
}

struct key_entry *packed_keys_open(struct known_keys *known, struct named *named)
{
    if (!named || named->form == FORM_OPEN)
        return (struct key_entry *)named;
    struct key_entry *key = named_replace(&known->keys, named, sizeof *key);
    struct packing packing = packing_open((char *)named + bytes_offset(named->form));
    pack_key(&packing, key);
    for (key->latest_period = &key->period; key->latest_period->later;)
        key->latest_period = key->latest_period->later;
    if (named->form == FORM_PACKED_DUE)
        heap_replace(heap_of(known, key), due_of(named), &key->due);
    point_members_at(key, &key->named);
    free(named);
    known->packed_count--;
    list_init(&key->change);
    key_entry_rest(known, key);
    return key;
}

struct key_entry *packed_keys_open_due(struct known_keys *known, struct heap_node *due)
{
    return packed_keys_open(known, (struct named *)((char *)due - offsetof(struct key_entry, due)));
}

void packed_keys_close(struct known_keys *known, struct key_entry *key)
{
    key_entry_unlist(known, key);
    /* One with changes has expired unseen, and goes soon. */
    if (key->field_count <= STREAM_FIELDS_MAX && !key_entry_has_changes(key))
        pack(known, key);
}

void packed_keys_trim(struct known_keys *known, size_t open_max)
{
    while (known->resting_count > open_max)
        packed_keys_close(known, CONTAINER_OF(known->resting.next, struct key_entry, change));
}
