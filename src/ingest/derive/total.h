/* One field of a record with totals. Its value does not depend on the order of its inputs. */
#pragma once

#include "../timed_message.h"
#include "tickfan/base/packing.h"
#include "tickfan/codec/totals_rules.h"

/* What decides first and last. Times are Unix ms. */
struct input_order {
    int64_t event_ms;
    int64_t broker_ms;
    uint32_t partition;
};

/* All zeros has had no input. */
struct total {
    union {
        struct {
            union {
                uint64_t bits; /* of the value that was chosen */
                double real;
                struct kept_text *text;
            };
            int64_t event_ms;
            int64_t broker_ms;
        };
        struct {
            double sum;
            double error;   /* what rounding has kept out of `sum` */
            double largest; /* input, by size */
        };
    };
    uint32_t partition;
    uint8_t type; /* enum value_type of the value that was chosen */
    bool is_set;
    bool is_changed; /* until its holder says otherwise */
};

struct input_order input_order_of(const struct timed_message *message,
                                  const struct decoded_record *record,
                                  const struct feed_clock *clock);
/* `next` was read after `held`. */
static inline bool input_is_later(struct input_order next, struct input_order held)
{
    if (next.event_ms != held.event_ms)
        return next.event_ms > held.event_ms;
    if (next.partition == held.partition)
        return true;
    return next.broker_ms != held.broker_ms ? next.broker_ms > held.broker_ms
                                            : next.partition > held.partition;
}

/* For every kind but TOTAL_INCREASE. */
struct total_input {
    enum total_kind kind;
    const struct value *value;
    double number; /* where the kind needs it */
    struct input_order order;
};

static inline struct total_input total_input_of(enum total_kind kind, const struct value *value,
                                                struct input_order order)
{
    bool goes_by_time = kind == TOTAL_FIRST || kind == TOTAL_LAST;
    return (struct total_input){kind, value, goes_by_time ? 0 : value_number(value), order};
}

/* Returns whether the total may have changed. */
bool total_take(struct total *total, const struct total_input *input);
/* Adds to a sum, a count or an increase. */
void total_add(struct total *total, double amount);
/* Text is copied to the arena. */
struct value total_value(const struct total *total, enum total_kind kind, struct arena *arena);
void total_clear(struct total *total);
/* Packs or unpacks the totals of a bar that starts at this time. None is changed. */
void totals_pack(struct packing *packing, struct total *totals, const struct totals_rules *rules,
                 int64_t start_ms);
