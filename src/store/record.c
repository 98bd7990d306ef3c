#include "tickfan/store/record.h"

#include <stdalign.h>
#include <stdlib.h>

#include "internal.h"
#include "slot.h"
#include "tickfan/base/fold.h"
#include "tickfan/base/text.h"
#include "tickfan/store/table.h"

enum {
    LAST_DELTA_BYTES_MAX = 2048,
};

/* The last delta written. Readers at different ticks mostly need the very same text. */
struct last_delta {
    uint64_t shape;
    uint64_t from; /* right for any `since` in [from, until) */
    uint64_t until;
    uint32_t len;
    uint32_t capacity;
    char text[];
};

struct record *record_create(struct slice key, struct slice name, size_t field_count,
                             struct buf *scratch)
{
    scratch->len = 0;
    text_add_json(scratch, key);
    buf_add_char(scratch, ':');
    size_t label_len = scratch->len;
    bool is_escaped = !slice_starts_with(slice_skip(buf_slice(scratch), 1), key);
    bool stores_name = fold_compare(key, name) != 0;
    buf_add(scratch, is_escaped ? key : SLICE(""));
    buf_add(scratch, stores_name ? name : SLICE(""));
    REQUIRE(scratch->len <= UINT16_MAX && field_count <= UINT16_MAX);
    size_t size = offsetof(struct record, text) + scratch->len + alignof(struct slot) - 1;
    size -= size % alignof(struct slot);
    struct record *record = mem_zalloc(1, size + field_count * sizeof(struct slot));
    memcpy(record->text, scratch->ptr, scratch->len);
    record->slots = (struct slot *)((char *)record + size);
    record->slot_capacity = (uint16_t)field_count;
    record->label_len = (uint16_t)label_len;
    record->key_len = (uint16_t)key.len;
    record->name_len = (uint16_t)name.len;
    record->is_escaped = is_escaped;
    record->stores_name = stores_name;
    list_init(&record->changed);
    return record;
}

void record_destroy(struct record *record)
{
    for (size_t i = 0; i < record->slot_count; i++)
        slot_fini(&record->slots[i]);
    if (record->has_outgrown)
        free(record->slots);
    free(record->extras);
    free(record->last_delta);
    free(record);
}

bool record_name_starts_with(const struct record *record, struct slice folded)
{
    struct slice name = record_name(record);
    return fold_compare((struct slice){name.ptr, MIN(name.len, folded.len)}, folded) == 0;
}

static struct slot *add_slot(struct record *record, unsigned field)
{
    if (record->slot_count == record->slot_capacity) {
        struct slot *slots = mem_resize(record->has_outgrown ? record->slots : NULL,
                                        ++record->slot_capacity, sizeof *slots);
        if (!record->has_outgrown)
            memcpy(slots, record->slots, record->slot_count * sizeof *slots);
        record->slots = slots;
        record->has_outgrown = true;
    }
    struct slot *slot = &record->slots[record->slot_count++];
    *slot = (struct slot){.field = (uint16_t)field};
    return slot;
}

static void change(struct record *record, struct slot *slot, struct slice json,
                   const struct value *value, uint64_t tick)
{
    int gained = (json.len > 0) - slot_is_live(slot);
    if (!slot_store(slot, json, value) || slot->field & SLOT_HIDDEN)
        return;
    record->live_count = (uint16_t)(record->live_count + gained);
    REQUIRE(tick >> SLOT_STAMP_BITS == 0);
    slot->stamp = tick & ((UINT64_C(1) << SLOT_STAMP_BITS) - 1);
    record->stamp = tick;
    if (record->last_delta)
        record->last_delta->until = 0;
}

void record_apply(struct record *record, const struct pending_record *update,
                  const struct field_set *hidden, uint64_t tick, struct buf *scratch)
{
    size_t hint = 0;
    for (size_t i = 0; i < update->field_count; i++) {
        const struct pending_field *field = &update->fields[i];
        unsigned id = field->id | (hidden && field_set_has(hidden, field->id) ? SLOT_HIDDEN : 0U);
        struct slot *slot = slot_find(record, id, hint);
        if (value_is_gone(&field->value)) {
            if (slot)
                change(record, slot, SLICE(""), NULL, tick);
        } else {
            slot = slot ? slot : add_slot(record, id);
            scratch->len = 0;
            value_add_json(scratch, &field->value);
            change(record, slot, buf_slice(scratch), &field->value, tick);
            hint = (size_t)(slot - record->slots) + 1;
        }
    }
}

double record_number(const struct record *record, unsigned field)
{
    const struct slot *slot = slot_find(record, field, 0);
    return slot ? slot_number(slot) : NAN;
}

static struct slice record_label(const struct record *record)
{
    return (struct slice){record->text, record->label_len};
}

void record_add_null(struct buf *out, const struct record *record)
{
    buf_add(out, record_label(record));
    buf_add(out, SLICE("null"));
}

/* A copy of a fixed size needs no call and no loop, and the label has the room. */
static void add_field(struct buf *out, char separator, struct slice label, const struct slot *slot)
{
    if (label.len > FIELD_LABEL_ROOM || slot->form == SLOT_GONE || slot->form == SLOT_LONG) {
        char room[SLOT_JSON_ROOM];
        buf_add_char(out, separator);
        buf_add(out, label);
        buf_add(out, slot_is_live(slot) ? slot_json(slot, room) : SLICE("null"));
        return;
    }
    char *next = buf_reserve(out, 1 + FIELD_LABEL_ROOM + SLOT_JSON_ROOM);
    *next = separator;
    memcpy(next + 1, label.ptr, FIELD_LABEL_ROOM);
    out->len += 1 + label.len + slot_write_json(slot, next + 1 + label.len);
}

static void add_fields(struct buf *out, const struct record *record,
                       const struct record_reading *reading, bool whole)
{
    const struct shape *shape = reading->shape;
    size_t start = out->len;
    bool any_live = false;
    char separator = '{';
    buf_add(out, record_label(record));
    for (size_t i = 0; i < record->slot_count; i++) {
        const struct slot *slot = &record->slots[i];
        if (slot->field & SLOT_HIDDEN || (shape->only && !field_set_has(shape->only, slot->field)))
            continue;
        if (!slot_is_live(slot) && slot->field >= owner_table_field_count(reading->owner_table))
            continue; /* its name is forgotten, and the reader is due a snapshot */
        any_live |= slot_is_live(slot);
        if (slot->stamp <= reading->since && !(whole && slot_is_live(slot)))
            continue;
        const struct field *field = owner_table_field(reading->owner_table, slot->field);
        add_field(out, separator, shape->compact ? field->code : field->label, slot);
        separator = ',';
        if (reading->used)
            field_set_add(reading->used, slot->field);
    }
    if (separator == ',' && any_live) {
        buf_add_char(out, '}');
        return;
    }
    out->len = start;
    if (separator == ',')
        record_add_null(out, record);
}

static void remember(struct record *record, const struct record_reading *reading, struct slice text)
{
    if (!record->last_delta || record->last_delta->capacity < text.len) {
        free(record->last_delta);
        record->last_delta = mem_alloc(sizeof *record->last_delta + text.len + 16);
        record->last_delta->capacity = (uint32_t)text.len + 16;
    }
    struct last_delta *last_delta = record->last_delta;
    last_delta->shape = reading->shape->id;
    last_delta->from = 0;
    last_delta->until = SINCE_NEVER;
    for (size_t i = 0; i < record->slot_count; i++) {
        uint64_t stamp = record->slots[i].stamp;
        if (stamp <= reading->since)
            last_delta->from = MAX(last_delta->from, stamp);
        else
            last_delta->until = MIN(last_delta->until, stamp);
    }
    last_delta->len = (uint32_t)text.len;
    memcpy(last_delta->text, text.ptr, text.len);
}

void record_add_patch(struct buf *out, struct record *record, const struct record_reading *reading,
                      bool whole)
{
    if (!whole && record->stamp <= reading->since)
        return;
    bool keeps_delta = reading->keeps_delta && !whole && !reading->used;
    const struct last_delta *last_delta = record->last_delta;
    if (keeps_delta && last_delta && last_delta->shape == reading->shape->id &&
        reading->since >= last_delta->from && reading->since < last_delta->until) {
        buf_add(out, (struct slice){last_delta->text, last_delta->len});
        return;
    }
    size_t start = out->len;
    add_fields(out, record, reading, whole);
    if (keeps_delta && out->len - start <= LAST_DELTA_BYTES_MAX)
        remember(record, reading, slice_skip(buf_slice(out), start));
}

struct record_extras *record_open_extras(struct record *record, struct owner_table *owner_table)
{
    if (!record->extras) {
        record->extras = mem_alloc(sizeof *record->extras);
        *record->extras = (struct record_extras){.record = record, .owner_table = owner_table};
        list_init(&record->extras->in_tombstones);
    }
    return record->extras;
}
