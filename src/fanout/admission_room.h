/* The waiting room.
 *
 * A waiter asks again and again with its ticket, and is let in when fewer wait ahead of it than
 * there are free seats. One that is late drops out of the line, so that no seat stays empty for it,
 * but its ticket puts it back in the same place if it returns. A ticket that has won a seat is
 * remembered for as long as any copy of it could be valid, and counts as none. */
#pragma once

#include "admission_line.h"
#include "tickfan/base/clock.h"
#include "tickfan/base/random.h"

enum {
    WAITERS_MAX = 250000, /* those behind them keep their tickets, and no seat is held for them */
    TICKET_LIFE_MS = 90000,
    TICKET_SKEW_MS = 30000, /* how far ahead another replica's clock may be */
    WAITER_GRACE_MS = 2000, /* a place is held this long past the time to come back */
    WAITER_JITTER_PERCENT = 10,
    WAITER_PACES = 3,
};

struct room {
    struct line present;
    struct list lapsing[WAITER_PACES]; /* each is in order of lapse, as all in it wait alike */
    struct line served;
    struct list forgetting;
    int64_t last_arrival_us;
    struct random random;

    /* For the estimate: seats given up and the time that took, both fading with age. */
    double departures;
    double watched_ms;
    int64_t watched_until_us;
};

struct wait {
    size_t position; /* from 1 */
    int64_t estimate_ms;
    int64_t retry_ms;
};

void room_init(struct room *room, uint64_t seed);
void room_fini(struct room *room);
/* Call it before the others whenever time has passed. */
void room_advance(struct room *room, struct moment now);
/* Whether a ticket with a right signature is unused and fresh enough. */
bool room_honours(const struct room *room, const struct ticket *ticket, struct moment now);
/* Whether the holder of `ticket` gets a seat now. A newcomer's ticket is all zeros. If not,
 * `ticket` becomes the one to come back with. */
MUST_USE bool room_ask(struct room *room, struct ticket *ticket, size_t free_seats,
                       struct moment now, struct wait *wait);
void room_count_departure(struct room *room);
