/* Writes the built-in message, tickfan.v1.Tick of proto/tick.proto. */
#pragma once

#include "tickfan/base/buf.h"

enum tick_number {
    TICK_LAST,
    TICK_CLOSE,
    TICK_BID,
    TICK_ASK,
    TICK_OPEN,
    TICK_HIGH,
    TICK_LOW,
    TICK_VOLUME,
    TICK_BID_SIZE,
    TICK_ASK_SIZE,
    TICK_NUMBER_COUNT
};

/* "last", "close" and so on. */
extern const char *const tick_number_names[TICK_NUMBER_COUNT];

/* All zeros has every field absent. A string is absent while its `ptr` is NULL. */
struct tick {
    struct slice symbol;
    struct slice status;
    bool has_time;
    int64_t time_ms;
    bool has[TICK_NUMBER_COUNT];
    double numbers[TICK_NUMBER_COUNT];
};

static inline void tick_set(struct tick *tick, enum tick_number which, double value)
{
    tick->has[which] = true;
    tick->numbers[which] = value;
}

/* Appends the message to `out`. */
void tick_encode(const struct tick *tick, struct buf *out);
