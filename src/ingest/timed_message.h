/* A message with its time on the feed's clock.
 *
 * That clock is the steady one, so that a step of the system's clock expires nothing. Brokers'
 * timestamps are brought onto it by an offset that changes only at such a step, which keeps their
 * order, and their ties, the same on every replica.
 *
 * A delayed stream never changes its offset, and goes by whichever of the two clocks is behind. So
 * no step, in either direction, shows a message early. */
#pragma once

#include <stdlib.h>

#include "tickfan/base/clock.h"
#include "tickfan/ingest/message.h"

/* Before every time, with room to add and subtract. */
#define TIME_UNKNOWN_MS (INT64_MIN / 2)

enum {
    CLOCK_STEP_MS = 1000,
    /* A timestamp further ahead is a mistake. Trusting it would freeze the fields that it set. */
    TIMESTAMP_AHEAD_MAX_MS = 60000,
};

struct timed_message {
    struct message given;
    unsigned source;
    int64_t time_ms;            /* of its arrival, if it has no usable timestamp */
    int64_t arrived_us;         /* on a delayed stream, when it fell due */
    int64_t now_ms;             /* the feed's clock at that moment */
    int64_t may_have_waited_ms; /* unread, before `time_ms`; no key was silent for that time */
    bool has_timestamp;
    bool is_repeat;        /* it was read before, and then its broker stepped back */
    bool follows_drop;     /* the one before it in its partition was dropped, for its timestamp */
    uint32_t reading;      /* of a repeat: which start of a partition it follows, from 1 */
    int64_t previous_ms;   /* the latest time that its partition gave before it */
    int64_t kept_until_ms; /* of a repeat: what its partition gave after this time is lost */
    int64_t whole_from_ms; /* its partition may have had messages up to this time that were never
                              read */
};

struct feed_clock {
    int64_t offset_ms;
    int64_t delay_ms;
};

static inline struct feed_clock feed_clock_start(int64_t delay_ms, struct moment now)
{
    return (struct feed_clock){now.steady_us / 1000 - now.unix_ms, delay_ms};
}

/* How far the system's clock has stepped ahead since the offset was taken. */
static inline int64_t feed_clock_step_ms(const struct feed_clock *clock, struct moment now)
{
    return now.unix_ms + clock->offset_ms - now.steady_us / 1000;
}

static inline int64_t feed_clock_now(const struct feed_clock *clock, struct moment now)
{
    int64_t step_ms = clock->delay_ms ? feed_clock_step_ms(clock, now) : 0;
    return now.steady_us / 1000 + MIN(step_ms, 0) - clock->delay_ms;
}

static inline struct timed_message feed_clock_time(struct feed_clock *clock, unsigned source,
                                                   const struct message *message, struct moment now)
{
    if (!clock->delay_ms && llabs(feed_clock_step_ms(clock, now)) > CLOCK_STEP_MS)
        *clock = feed_clock_start(0, now);
    int64_t unix_ms = message->content.time_ms;
    int64_t latest_unix_ms = now.unix_ms - MIN(feed_clock_step_ms(clock, now), 0);
    bool has_timestamp = unix_ms > 0 && unix_ms <= latest_unix_ms + TIMESTAMP_AHEAD_MAX_MS;
    int64_t now_ms = feed_clock_now(clock, now);
    return (struct timed_message){
        *message,      source, has_timestamp ? unix_ms + clock->offset_ms : now_ms,
        now.steady_us, now_ms, .has_timestamp = has_timestamp};
}
