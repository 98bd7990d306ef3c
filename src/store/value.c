#include "tickfan/store/value.h"

#include "tickfan/base/number.h"
#include "tickfan/base/text.h"

static void add_integer(struct buf *out, bool negative, uint64_t magnitude)
{
    /* JavaScript would round a larger one to a neighbour. */
    struct slice quote = magnitude > UINT64_C(1) << 53 ? SLICE("\"") : SLICE("");
    buf_add(out, quote);
    if (negative)
        buf_add_char(out, '-');
    number_add_uint(out, magnitude);
    buf_add(out, quote);
}

void value_add_json(struct buf *out, const struct value *value)
{
    switch (value_is_gone(value) ? VALUE_GONE : value->type) {
    case VALUE_GONE:
        buf_add_text(out, "null");
        break;
    case VALUE_BOOL:
        buf_add_text(out, value->boolean ? "true" : "false");
        break;
    case VALUE_INT:
        add_integer(out, value->integer < 0,
                    value->integer < 0 ? 0 - (uint64_t)value->integer : (uint64_t)value->integer);
        break;
    case VALUE_UINT:
        add_integer(out, false, value->natural);
        break;
    case VALUE_FLOAT:
        number_add_double(out, number_widen(value->single));
        break;
    case VALUE_DOUBLE:
        number_add_double(out, value->real);
        break;
    case VALUE_STRING:
        text_add_json(out, value->text);
        break;
    case VALUE_JSON:
        buf_add(out, value->text);
        break;
    }
}

double value_convert_number(const struct value *value)
{
    long double number;
    switch (value->type) {
    case VALUE_INT:
        return (double)value->integer;
    case VALUE_UINT:
        return (double)value->natural;
    case VALUE_FLOAT:
        return number_widen(value->single);
    case VALUE_STRING:
        return number_parse_exact(value->text, &number) ? (double)number : NAN;
    default:
        return NAN;
    }
}
