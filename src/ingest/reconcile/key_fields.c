#include "key_fields.h"

#include <stdlib.h>

#include "../derive/deriver.h"
#include "reset.h"

enum {
    RECORD_WEIGHT = 4,
    TEXT_BYTES_PER_WEIGHT = 64,
    DEFERRED_WEIGHT = 3,
    DEFERRED_BYTES_PER_WEIGHT = 8,
};

static struct slice name_of(const struct field_write *write, const struct field_entry *field)
{
    return field_names_text(&write->known->names, write->key->own_names, field->id);
}

static bool stands(const struct field_write *write, const struct field_entry *field)
{
    return known_keys_outranks(write->known, field->source, field->stamp, write->stamp);
}

static void store(struct key_entry *key, struct field_entry *field, const struct value *value)
{
    bool gone = value_is_gone(value);
    char *old_text = field->type >= VALUE_STRING ? field->text : NULL;
    key->live_count = (uint16_t)(key->live_count - (field->type != VALUE_GONE) + !gone);
    field->type = gone ? VALUE_GONE : value->type & 15U;
    field->changed = !gone || field->shown;
    if (field->type < VALUE_STRING) {
        free(old_text);
        field->bits = value->natural;
        return;
    }
    field->text_len = (uint32_t)value->text.len;
    if (field->type == VALUE_JSON && !value->text.ptr) {
        free(old_text);
        field->text = NULL;
        return;
    }
    field->text = mem_resize(old_text, value->text.len + 1, 1);
    if (value->text.len)
        memcpy(field->text, value->text.ptr, value->text.len);
}

static void remove_field(struct key_entry *key, struct field_entry *field)
{
    if (field->type != VALUE_GONE)
        store(key, field, &(struct value){VALUE_GONE});
}

static bool is_member_of(struct slice name, struct slice parent)
{
    return name.len > parent.len && name.ptr[parent.len] == '.' && slice_starts_with(name, parent);
}

static void remove_members(const struct field_write *write, struct slice parent)
{
    for (size_t i = 0; i < write->key->field_count; i++) {
        struct field_entry *field = &write->key->fields[i];
        if (field->source == write->source && is_member_of(name_of(write, field), parent) &&
            !stands(write, field))
            remove_field(write->key, field);
    }
}

static bool parent_was_removed_later(const struct field_write *write, struct slice name)
{
    for (size_t i = 0; i < write->key->field_count; i++) {
        const struct field_entry *field = &write->key->fields[i];
        if (field->type == VALUE_GONE && field->source == write->source && stands(write, field) &&
            is_member_of(name, name_of(write, field)))
            return true;
    }
    return false;
}

static struct field_entry *add_field(struct key_entry *key, unsigned id, size_t expected)
{
    if (key->field_count == key->field_capacity) {
        key->field_capacity = (uint16_t)(key->field_count + MAX(expected, key->field_count / 4U));
        key->fields = mem_resize(key->fields, key->field_capacity, sizeof *key->fields);
    }
    struct field_entry *field = &key->fields[key->field_count++];
    *field = (struct field_entry){.id = (uint16_t)id};
    return field;
}

/* Messages tend to list their fields in one order, so the one at `hint` is tried first. NULL if the
 * name is new and there is no room for it. `expected` counts this field and those after it. */
static struct field_entry *open_field(const struct field_write *write, struct slice name,
                                      size_t hint, size_t expected)
{
    struct key_entry *key = write->key;
    if (hint < key->field_count && slice_equal(name_of(write, &key->fields[hint]), name))
        return &key->fields[hint];
    int id =
        field_names_id(&write->known->names, named_name(&key->named).owner, &key->own_names, name);
    if (id < 0)
        return NULL;
    for (size_t i = 0; i < key->field_count; i++)
        if (key->fields[i].id == id)
            return &key->fields[i];
    return add_field(key, (unsigned)id, expected);
}

static void write_field(const struct field_write *write, struct field_entry *field,
                        const struct record_field *given, struct reconcile_tally *tally)
{
    struct key_entry *key = write->key;
    bool gone = write->is_removed || value_is_gone(&given->value) ||
                (write->is_late && parent_was_removed_later(write, given->name)) ||
                reset_has_ended(write->known->sources[write->source], write->stamp.time_ms,
                                &write->known->names, key, field->id);
    if (!gone && field->type == VALUE_GONE && key->live_count == RECORD_FIELDS_MAX) {
        tally->fields_refused++;
        return;
    }
    key->depends_on_others |= stamps_are_apart(field->stamp, write->stamp);
    field->stamp = write->stamp;
    field->source = (uint8_t)write->source;
    if (gone)
        remove_field(key, field);
    else
        store(key, field, &given->value);
}

/* The usual case: a number replaces one from the same partition, in the place where it was. */
static bool replace_number(const struct field_write *write, struct field_entry *field,
                           const struct record_field *given)
{
    if (field->stamp.partition != write->stamp.partition || field->source != write->source ||
        field->type == VALUE_GONE || field->type >= VALUE_STRING ||
        given->value.type >= VALUE_STRING || value_is_gone(&given->value) ||
        !slice_equal(name_of(write, field), given->name))
        return false;
    field->stamp = write->stamp;
    field->bits = given->value.natural;
    field->type = given->value.type & 15U;
    field->changed = true;
    return true;
}

void key_fields_write(const struct field_write *write, const struct decoded_record *record,
                      struct reconcile_tally *tally)
{
    bool is_plain = !write->is_late && !write->is_removed && !stamp_is_backfill(write->stamp) &&
                    !reset_day_is_over(write->known->sources[write->source], write->stamp.time_ms);
    size_t hint = 0;
    for (size_t i = 0; i < record->field_count; i++) {
        const struct record_field *given = &record->fields[i];
        if (is_plain && hint < write->key->field_count &&
            replace_number(write, &write->key->fields[hint], given)) {
            hint++;
            continue;
        }
        struct field_entry *field = open_field(write, given->name, hint, record->field_count - i);
        if (field)
            hint = (size_t)(field - write->key->fields) + 1;
        else
            tally->names_refused++;
        if (field && !given->is_derived && stands(write, field))
            write->key->depends_on_others |= stamps_are_apart(field->stamp, write->stamp);
        else if (field)
            write_field(write, field, given, tally);
        if (given->removes_members)
            remove_members(write, given->name);
    }
}

void key_fields_clear(const struct field_write *write)
{
    for (size_t i = 0; i < write->key->field_count; i++) {
        struct field_entry *field = &write->key->fields[i];
        if (field->source == write->source && !stands(write, field))
            remove_field(write->key, field);
    }
}

void key_fields_undo(struct key_entry *key, uint32_t partition, int64_t after_ms)
{
    for (size_t i = 0; i < key->field_count; i++)
        if (key->fields[i].stamp.partition == partition && key->fields[i].stamp.time_ms > after_ms)
            remove_field(key, &key->fields[i]);
}

void key_fields_expire(struct key_entry *key, int64_t until_ms)
{
    for (size_t i = 0; i < key->field_count; i++)
        if (key->fields[i].stamp.time_ms <= until_ms)
            remove_field(key, &key->fields[i]);
}

void key_fields_reset(const struct known_keys *known, struct key_entry *key, unsigned source)
{
    for (size_t i = 0; i < key->field_count; i++) {
        struct field_entry *field = &key->fields[i];
        if (field->source == source && field->type != VALUE_GONE &&
            reset_has_ended(known->sources[source], field->stamp.time_ms, &known->names, key,
                            field->id))
            remove_field(key, field);
    }
}

/* Returns its weight. */
static size_t hand_over_field(struct batch *batch, struct pending_record *update,
                              struct field_entry *field)
{
    struct value value = {field->type, .natural = field->bits};
    bool is_text = field->type >= VALUE_STRING;
    if (is_text)
        value.text = (struct slice){field->text, field->text_len};
    batch_set(batch, update, field->id, &value);
    field->changed = false;
    field->shown = field->type != VALUE_GONE;
    if (!is_text)
        return 1;
    free(field->text);
    field->text = NULL;
    return 1 + field->text_len / TEXT_BYTES_PER_WEIGHT;
}

/* Its weight counts each time, and not once a batch. So under load the batch is soon full, and
 * changes gather here instead of being written out again and again. */
static size_t hand_over_deferred(const struct known_keys *known, struct name key,
                                 struct batch *batch, struct pending_record *update,
                                 struct field_entry *field)
{
    struct deriver *deriver = known->sources[field->source]->rules.deriver;
    struct value value = deriver->kind->resolve(deriver, key, field->text_len);
    batch_set(batch, update, field->id, &value);
    field->changed = false;
    field->shown = true;
    return DEFERRED_WEIGHT +
           (value.type >= VALUE_STRING ? value.text.len / DEFERRED_BYTES_PER_WEIGHT : 0);
}

/* While a key is made anew its stamps go back, so that another source's older value may take a
 * field until a later repeat takes it again. */
static bool may_yet_be_repeated(const struct known_keys *known, const struct key_entry *key,
                                const struct field_entry *field)
{
    for (const struct source_entry *entry = &key->sources; entry; entry = entry->next)
        if (known->held_sources >> entry->source & 1 &&
            source_entry_is_half_rebuilt(known, entry) &&
            field->stamp.time_ms <= known->sources[entry->source]->rebuilds_until_ms)
            return true;
    return false;
}

static bool is_held(const struct known_keys *known, const struct key_entry *key,
                    const struct field_entry *field)
{
    if (!known->held_sources || stamp_is_backfill(field->stamp))
        return false;
    return known->held_sources >> field->source & 1 ||
           (field->type != VALUE_GONE && may_yet_be_repeated(known, key, field));
}

bool key_fields_hand_over(const struct known_keys *known, struct key_entry *key,
                          struct batch *batch, size_t *weight)
{
    struct name name = named_name(&key->named);
    struct pending_record *update = NULL;
    bool any_held = false;
    for (size_t i = 0; i < key->field_count; i++) {
        struct field_entry *field = &key->fields[i];
        if (!field->changed)
            continue;
        /* It has expired, unless a source that is behind fills the silence and queues it again. */
        if (!field->shown && key->period.later &&
            field->stamp.time_ms < key->latest_period->first_ms)
            continue;
        if (is_held(known, key, field)) {
            any_held = true;
            continue;
        }
        if (!update) {
            size_t before = batch->record_count;
            update = batch_record(batch, known->stream, name.owner, name.name, key->arrived_us);
            *weight += batch->record_count > before ? RECORD_WEIGHT : 0;
        }
        key->was_shown = true;
        if (field->type == VALUE_JSON && !field->text) {
            *weight += hand_over_deferred(known, name, batch, update, field);
            continue;
        }
        size_t before = update->field_count;
        size_t field_weight = hand_over_field(batch, update, field);
        *weight += update->field_count > before ? field_weight : 0;
    }
    return any_held;
}
