#include "field_choice.h"

#include <stdlib.h>

struct field_choice *field_choice_create(struct slices names, bool compact, uint64_t shape_id)
{
    struct field_choice *fields = mem_zalloc(1, sizeof *fields);
    fields->names = slices_copy(names);
    fields->shape = (struct shape){shape_id, compact, names.count ? &fields->set : NULL};
    return fields;
}

void field_choice_destroy(struct field_choice *fields)
{
    if (fields)
        slices_fini(&fields->names);
    free(fields);
}

void field_choice_refresh(struct field_choice *fields, const struct owner_table *owner_table)
{
    if (fields->horizon != owner_table->extras->horizon) {
        fields->horizon = owner_table->extras->horizon;
        fields->set = (struct field_set){0};
        fields->seen = 0;
    }
    for (; fields->seen < owner_table_field_count(owner_table); fields->seen++)
        if (slices_have(fields->names, owner_table_field(owner_table, fields->seen)->name))
            field_set_add(&fields->set, fields->seen);
}
