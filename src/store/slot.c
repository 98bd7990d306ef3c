#include "slot.h"

#include <stdlib.h>

#include "tickfan/base/number.h"

static unsigned digit_shift(size_t index)
{
    return (unsigned)(index % 8 * 8 + index / 8 * 4);
}

/* Returns false unless the text is digits, with at most a minus before and one point among them. */
static bool pack_digits(struct slice text, uint64_t *digits)
{
    if (text.len == 0 || text.len > SLOT_DIGITS_MAX || text.ptr[text.len - 1] < '0')
        return false;
    size_t points = 0;
    uint64_t packed = 0;
    for (size_t i = 0; i < text.len; i++) {
        char each = text.ptr[i];
        if ((each < '0' || each > '9') && (each == '.' ? points++ > 0 : each != '-' || i > 0))
            return false;
        packed |= (uint64_t)(each - SLOT_DIGIT_BASE) << digit_shift(i);
    }
    *digits = packed;
    return true;
}

/* With a point there are at most 15 digits, which a double holds exactly. So in either case the
 * result is rounded once, and is the double that the text stands for. */
static double digits_number(const struct slot *slot)
{
    bool is_negative = (slot->digits & 15) == '-' - SLOT_DIGIT_BASE;
    int64_t whole = 0;
    size_t decimals = 0;
    for (size_t i = is_negative, len = slot->len; i < len; i++) {
        int digit = (int)(slot->digits >> digit_shift(i) & 15) + SLOT_DIGIT_BASE - '0';
        whole = digit < 0 ? whole : whole * 10 + digit;
        decimals = digit < 0 ? len - 1 - i : decimals;
    }
    return (double)(is_negative ? -whole : whole) / number_power_of_ten(decimals);
}

double slot_number(const struct slot *slot)
{
    return slot->form == SLOT_DIGITS ? digits_number(slot)
           : slot->form == SLOT_LONG ? slot->value->number
                                     : NAN;
}

/* Each text has one form, so equal texts give equal slots. A long value is left to be added. */
static struct slot form_of(struct slice json, const struct value *value)
{
    if (json.len == 0)
        return (struct slot){.form = SLOT_GONE};
    bool is_quoted = json.ptr[0] == '"';
    struct slice text = is_quoted ? (struct slice){json.ptr + 1, json.len - 2} : json;
    struct slot slot = {.len = text.len & 31, .form = SLOT_DIGITS, .is_quoted = is_quoted};
    if (value->type != VALUE_JSON && pack_digits(text, &slot.digits))
        return slot;
    if (text.len > sizeof slot.text || !isnan(value_number(value)))
        return (struct slot){.form = SLOT_LONG};
    slot.form = SLOT_SHORT;
    memcpy(slot.text, text.ptr, text.len);
    return slot;
}

static struct long_value *keep_long(struct long_value *old, struct slice json, double number)
{
    struct long_value *value =
        mem_resize(old, 1, MAX(sizeof *value, offsetof(struct long_value, json) + json.len));
    value->number = number;
    value->len = (uint32_t)json.len;
    memcpy(value->json, json.ptr, json.len);
    return value;
}

bool slot_store(struct slot *slot, struct slice json, const struct value *value)
{
    struct slot next = form_of(json, value);
    struct long_value *old = slot->form == SLOT_LONG ? slot->value : NULL;
    if (next.form == SLOT_LONG) {
        if (old && slice_equal((struct slice){old->json, old->len}, json))
            return false;
        next.value = keep_long(old, json, value_number(value));
    } else if (next.digits == slot->digits && next.form == slot->form && next.len == slot->len &&
               next.is_quoted == slot->is_quoted) {
        return false;
    } else {
        free(old);
    }
    next.stamp = slot->stamp;
    next.field = slot->field;
    *slot = next;
    return true;
}

void slot_fini(struct slot *slot)
{
    if (slot->form == SLOT_LONG)
        free(slot->value);
}

struct slot slot_copy(const struct slot *slot)
{
    struct slot copy = *slot;
    const struct long_value *value = slot->value;
    if (slot->form == SLOT_LONG)
        copy.value = keep_long(NULL, (struct slice){value->json, value->len}, value->number);
    return copy;
}
