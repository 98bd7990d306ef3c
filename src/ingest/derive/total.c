#include "total.h"

#include <math.h>

#include "tickfan/base/number.h"

struct kept_text {
    size_t len;
    char bytes[];
};

struct input_order input_order_of(const struct timed_message *message,
                                  const struct decoded_record *record,
                                  const struct feed_clock *clock)
{
    const struct message *given = &message->given;
    int64_t broker_ms = message->time_ms - clock->offset_ms;
    /* A timestamp that is far ahead is not replaced by the arrival, which replicas differ on. */
    int64_t event_ms = record->event_time_ms        ? record->event_time_ms
                       : given->content.time_ms > 0 ? given->content.time_ms
                                                    : broker_ms;
    return (struct input_order){event_ms, broker_ms, given->partition ? given->partition->id : 0};
}

static struct kept_text *text_of(const struct total *total)
{
    return total->type >= VALUE_STRING ? total->text : NULL;
}

static struct value chosen(const struct total *total)
{
    const struct kept_text *text = text_of(total);
    return text ? (struct value){total->type, .text = {text->bytes, text->len}}
                : (struct value){total->type, .natural = total->bits};
}

static void keep_text(struct total *total, struct kept_text *old, const struct value *value)
{
    if (value->type < VALUE_STRING) {
        free(old);
        return;
    }
    total->text = mem_resize(old, 1, sizeof *old + value->text.len);
    total->text->len = value->text.len;
    if (value->text.len)
        memcpy(total->text->bytes, value->text.ptr, value->text.len);
}

static void choose(struct total *total, const struct total_input *input)
{
    struct kept_text *old = text_of(total);
    *total = (struct total){.bits = input->value->natural,
                            .event_ms = input->order.event_ms,
                            .broker_ms = input->order.broker_ms,
                            .partition = input->order.partition,
                            .type = (uint8_t)input->value->type,
                            .is_set = true,
                            .is_changed = true};
    if (old || input->value->type >= VALUE_STRING)
        keep_text(total, old, input->value);
}

static double chosen_number(const struct total *total)
{
    struct value value = chosen(total);
    return value_number(&value);
}

static bool beats(const struct total *total, const struct total_input *input)
{
    if (input->kind == TOTAL_MIN || input->kind == TOTAL_MAX) {
        double above = input->number - chosen_number(total);
        if (above != 0)
            return (above > 0) == (input->kind == TOTAL_MAX);
    }
    /* Of two spellings of one number, the first stays. */
    struct input_order held = {total->event_ms, total->broker_ms, total->partition};
    return input_is_later(input->order, held) == (input->kind == TOTAL_LAST);
}

bool total_take(struct total *total, const struct total_input *input)
{
    if (input->kind >= TOTAL_SUM)
        total_add(total, input->number);
    else if (!total->is_set || beats(total, input))
        choose(total, input);
    else
        return false;
    return true;
}

void total_add(struct total *total, double amount)
{
    double sum = total->sum + amount;
    total->error +=
        fabs(total->sum) >= fabs(amount) ? total->sum - sum + amount : amount - sum + total->sum;
    total->sum = sum;
    total->largest = MAX(total->largest, fabs(amount));
    total->is_set = total->is_changed = true;
}

/* Digits past the 15th of the largest input are the noise of binary fractions. */
static struct value sum_value(const struct total *total)
{
    double sum = total->sum + total->error;
    if (fabs(sum) < 0x1p53 && (double)(int64_t)sum == sum)
        return (struct value){VALUE_INT, .integer = (int64_t)sum};
    double decimals = fabs(sum) < total->largest ? 14 - floor(log10(total->largest)) : -1;
    if (decimals >= 0 && decimals <= NUMBER_DECIMALS_MAX)
        return (struct value){VALUE_DOUBLE, .real = number_round(sum, (int)decimals) + 0.0};
    return (struct value){VALUE_DOUBLE, .real = number_to_15_digits(sum)};
}

struct value total_value(const struct total *total, enum total_kind kind, struct arena *arena)
{
    if (total->is_set && kind >= TOTAL_SUM)
        return sum_value(total);
    struct value value = chosen(total);
    if (value.type >= VALUE_STRING)
        value.text = arena_copy(arena, value.text);
    return value;
}

void total_clear(struct total *total)
{
    free(text_of(total));
    *total = (struct total){0};
}

static void pack_sum(struct packing *packing, struct total *total)
{
    total->sum = packing_real(packing, total->sum, 0);
    total->error = packing_real(packing, total->error, 0);
    total->largest = packing_real(packing, total->largest, total->sum);
}

static void pack_chosen(struct packing *packing, struct total *total, const struct total *before)
{
    total->type = (uint8_t)packing_number(packing, total->type, before->type);
    bool is_alike = total->type == before->type;
    if (total->type >= VALUE_STRING)
        total->text = packing_pointer(packing, total->text);
    else if (total->type == VALUE_DOUBLE)
        total->real = packing_real(packing, total->real, is_alike ? before->real : 0);
    else
        total->bits = (uint64_t)packing_number(packing, (int64_t)total->bits,
                                               is_alike ? (int64_t)before->bits : 0);
    total->event_ms = packing_number(packing, total->event_ms, before->event_ms);
    total->broker_ms = packing_number(packing, total->broker_ms,
                                      total->event_ms + (before->broker_ms - before->event_ms));
    total->partition = (uint32_t)packing_number(packing, total->partition, before->partition);
}

void totals_pack(struct packing *packing, struct total *totals, const struct totals_rules *rules,
                 int64_t start_ms)
{
    const struct total *before =
        &(struct total){.event_ms = start_ms, .broker_ms = start_ms, .type = VALUE_DOUBLE};
    for (size_t i = 0; i < rules->field_count; i++) {
        struct total *total = &totals[i];
        total->is_set = packing_number(packing, total->is_set, true);
        if (total->is_set && rules->fields[i].kind >= TOTAL_SUM) {
            pack_sum(packing, total);
        } else if (total->is_set) {
            pack_chosen(packing, total, before);
            before = total;
        }
    }
}
