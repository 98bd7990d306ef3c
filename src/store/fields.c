/* What the fields of a table are called, and the labels that frames give them. */
#include <stdlib.h>

#include "computed.h"
#include "internal.h"
#include "tickfan/base/text.h"

static size_t add_label(struct buf *out, struct slice name)
{
    text_add_json(out, name);
    buf_add_char(out, ':');
    return out->len;
}

/* One allocation holds the name, the label and the code, and then room to read past them. */
static void add_field(struct field_list *list, size_t id, struct slice name, struct buf *scratch)
{
    static const char letters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
    const size_t base = sizeof letters - 1;
    REQUIRE(list->count < STREAM_FIELDS_MAX);
    char code[] = {letters[id % base], letters[id / base]};
    scratch->len = 0;
    buf_add(scratch, name);
    size_t label_end = add_label(scratch, name);
    size_t code_end = add_label(scratch, (struct slice){code, id < base ? 1 : 2});
    char *text = memcpy(mem_zalloc(1, code_end + FIELD_LABEL_ROOM), scratch->ptr, code_end);
    list->items = mem_grow(list->items, list->count, &list->capacity, sizeof *list->items);
    list->items[list->count++] = (struct field){{text, name.len},
                                                {text + name.len, label_end - name.len},
                                                {text + label_end, code_end - label_end}};
}

void field_list_fini(struct field_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        free((char *)list->items[i].name.ptr);
    free(list->items);
    *list = (struct field_list){0};
}

void table_add_field(struct table *table, struct slice name)
{
    size_t id = table->fields.count;
    add_field(&table->fields, id, name, &table->scratch);
    versions_name_field(table, id);
    if (table->computed)
        computed_name_field(table->computed, (unsigned)id, name);
    if (table->options->lat && slice_is(name, table->options->lat))
        table->lat_field = (int)id;
    if (table->options->lon && slice_is(name, table->options->lon))
        table->lon_field = (int)id;
}

/* The names keep their owner table, until they are forgotten. */
void table_add_owner_field(struct table *table, struct slice owner, struct slice name)
{
    REQUIRE(table->fields.count == STREAM_FIELDS_MAX);
    struct owner_table *owner_table = owner_table_acquire(table, owner);
    struct owner_extras *extras = owner_table_open_extras(owner_table);
    if (extras->own_fields)
        owner_table_release(owner_table);
    else
        extras->own_fields = mem_zalloc(1, sizeof *extras->own_fields);
    add_field(extras->own_fields, owner_table_field_count(owner_table), name, &table->scratch);
}

void owner_table_drop_fields(struct owner_table *owner_table)
{
    struct field_list *own = owner_table->extras->own_fields;
    if (!own)
        return;
    field_list_fini(own);
    free(own);
    owner_table_open_extras(owner_table)->own_fields = NULL;
    owner_table->references--;
}

/* The ids will be given out again, so a reader that may hold the old names must start over. */
void table_forget_owner_fields(struct table *table, struct slice owner)
{
    struct owner_table *owner_table = owner_table_acquire(table, owner);
    owner_table_drop_fields(owner_table);
    owner_table_open_extras(owner_table)->horizon = table->tick;
    owner_table_release(owner_table);
}
