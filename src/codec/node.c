#include "node.h"

#include "tickfan/base/number.h"

struct node *node_member(const struct node *object, struct slice name)
{
    if (object->kind != NODE_OBJECT && object->kind != NODE_MAP)
        return NULL;
    for (size_t i = object->count; i > 0; i--) {
        if (slice_equal(object->children[i - 1].name, name))
            return &object->children[i - 1];
    }
    return NULL;
}

struct slice value_text(const struct value *value, struct buf *scratch)
{
    if (value->type == VALUE_STRING)
        return value->text;
    scratch->len = 0;
    if (value->type == VALUE_INT)
        number_add_int(scratch, value->integer);
    else if (value->type == VALUE_UINT)
        number_add_uint(scratch, value->natural);
    else
        value_add_json(scratch, value);
    return buf_slice(scratch);
}
