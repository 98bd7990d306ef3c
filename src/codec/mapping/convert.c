#include "convert.h"

#include <math.h>

#include "tickfan/base/base64.h"

static bool to_time(const struct node *node, const struct conversion *conversion,
                    struct value *value)
{
    /* Unix ms from 1978 to 2280, as most feeds have it, need no arithmetic. */
    *value = node->value;
    if (node->kind == NODE_SCALAR && value->type == VALUE_INT && !conversion->time_form &&
        value->integer > INT64_C(250000000000) && value->integer < INT64_C(9800000000000))
        return true;
    long double ns;
    if (!node_to_time_ns(node, conversion, &ns) || fabsl(ns) > 1e21L)
        return false;
    *value = (struct value){VALUE_INT, .integer = (int64_t)floorl(ns / 1e6L)};
    return true;
}

/* For a column without a fixed scale, Debezium sends {scale, value}. */
static bool from_decimal(const struct node *node, const struct conversion *conversion,
                         struct buf *scratch, struct value *value)
{
    long double scale = conversion->scale;
    if (node->kind == NODE_OBJECT) {
        const struct node *own_scale = node_member(node, SLICE("scale"));
        node = node_member(node, SLICE("value"));
        if (!node || !own_scale || !node_to_real(own_scale, &scale))
            return false;
    }
    struct node number = {0};
    return node_is_text(node) && fabsl(scale) <= DECIMAL_SCALE_MAX &&
           base64_decode(node->value.text, scratch) &&
           decimal_to_node(buf_slice(scratch), (int)scale, NULL, &number) &&
           node_to_number(&number, conversion, value);
}

bool convert(const struct node *node, const struct conversion *conversion, struct buf *scratch,
             struct value *value)
{
    if (node_is_scalar(node) && !node_is_text(node) && value_is_gone(&node->value)) {
        *value = (struct value){VALUE_GONE};
        return true;
    }
    if (conversion_is_none(conversion)) {
        *value = node->value;
        return node_is_scalar(node);
    }
    if (conversion->type == AS_TIME)
        return to_time(node, conversion, value);
    if (conversion->type == AS_DECIMAL)
        return from_decimal(node, conversion, scratch, value);
    if (conversion->type == AS_STRING && !conversion->scales && !conversion->rounds) {
        if (node_is_scalar(node))
            *value = (struct value){VALUE_STRING, .text = node_text(node, scratch)};
        return node_is_scalar(node);
    }
    if (!node_to_number(node, conversion, value))
        return false;
    if (conversion->type == AS_STRING)
        *value = (struct value){VALUE_STRING, .text = value_text(value, scratch)};
    return true;
}

const char *convert_advice(const struct node *node, const struct conversion *conversion)
{
    if (node->kind == NODE_UNREADABLE)
        return "it came with another wire type than the schema's";
    if (conversion->type == AS_DECIMAL && !node_is_text(node))
        return "as decimal takes bytes or base64; a number needs no conversion, or * FACTOR";
    if (conversion->type == AS_DECIMAL && node_to_real(node, &(long double){0}))
        return "as decimal takes bytes or base64; for a number in a string, write as number";
    if (conversion->type != AS_TIME)
        return NULL;
    const char *advice = time_form_advice(node);
    if (advice)
        return advice;
    if (conversion->time_form)
        return "it is not a time in the form that the line gives";
    return "it is neither a Unix time since March 1973 nor RFC 3339; write as time \"FORMAT\"";
}
