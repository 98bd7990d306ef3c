#include "admission_room.h"

#include <math.h>
#include <stdlib.h>

enum {
    ESTIMATE_MEMORY_MS = 60000,
    ESTIMATE_PRIOR_MS = 5000, /* a seat's wait before any has been seen to come free */
    ESTIMATE_MAX_MS = 3600000,
};

static const struct pace {
    size_t last_position;
    int64_t retry_ms;
} paces[WAITER_PACES] = {{9, 2000}, {100, 5000}, {SIZE_MAX, 10000}};

void room_init(struct room *room, uint64_t seed)
{
    *room = (struct room){.random = {seed}};
    for (size_t i = 0; i < WAITER_PACES; i++)
        list_init(&room->lapsing[i]);
    list_init(&room->forgetting);
}

static void drop(struct line *line, struct waiter *waiter)
{
    line_remove(line, waiter);
    list_remove(&waiter->lapse_link);
    free(waiter);
}

static void drop_lapsed(struct line *line, struct list *order, int64_t now_us)
{
    while (!list_empty(order) &&
           CONTAINER_OF(order->next, struct waiter, lapse_link)->lapses_us <= now_us)
        drop(line, CONTAINER_OF(list_shift(order), struct waiter, lapse_link));
}

static void drop_all_lapsed(struct room *room, int64_t now_us)
{
    for (size_t i = 0; i < WAITER_PACES; i++)
        drop_lapsed(&room->present, &room->lapsing[i], now_us);
    drop_lapsed(&room->served, &room->forgetting, now_us);
}

void room_fini(struct room *room)
{
    drop_all_lapsed(room, INT64_MAX);
}

void room_advance(struct room *room, struct moment now)
{
    drop_all_lapsed(room, now.steady_us);
    double passed_ms =
        room->watched_until_us ? (double)(now.steady_us - room->watched_until_us) / 1000 : 0;
    double kept = exp(-passed_ms / ESTIMATE_MEMORY_MS);
    room->departures *= kept;
    room->watched_ms = room->watched_ms * kept + ESTIMATE_MEMORY_MS * (1 - kept);
    room->watched_until_us = now.steady_us;
}

void room_count_departure(struct room *room)
{
    room->departures++;
}

bool room_honours(const struct room *room, const struct ticket *ticket, struct moment now)
{
    size_t ahead;
    bool fresh = ticket->issued_ms >= now.unix_ms - TICKET_LIFE_MS &&
                 ticket->issued_ms <= now.unix_ms + TICKET_SKEW_MS;
    /* One that is in the line keeps its place even if the wall clock steps. */
    return line_find(&room->present, ticket, &ahead) ||
           (fresh && !line_find(&room->served, ticket, &ahead));
}

static struct waiter *add_waiter(struct line *line, const struct ticket *ticket)
{
    struct waiter *waiter = mem_alloc(sizeof *waiter);
    *waiter = (struct waiter){.arrived_us = ticket->arrived_us, .serial = ticket->serial};
    list_init(&waiter->lapse_link);
    line_insert(line, waiter);
    return waiter;
}

static void mark_served(struct room *room, const struct ticket *ticket, struct moment now)
{
    struct waiter *waiter = add_waiter(&room->served, ticket);
    waiter->lapses_us = now.steady_us + 1000LL * (TICKET_LIFE_MS + TICKET_SKEW_MS + 1);
    list_append(&room->forgetting, &waiter->lapse_link);
    if (line_length(&room->served) > WAITERS_MAX)
        drop(&room->served, CONTAINER_OF(room->forgetting.next, struct waiter, lapse_link));
}

static void hold_place(struct room *room, struct waiter *waiter, struct moment now,
                       struct wait *wait)
{
    size_t pace = 0;
    while (pace + 1 < WAITER_PACES && wait->position > paces[pace].last_position)
        pace++;
    int64_t retry_ms = paces[pace].retry_ms;
    int64_t held_ms = retry_ms + retry_ms * WAITER_JITTER_PERCENT / 100 + WAITER_GRACE_MS;
    waiter->lapses_us = now.steady_us + held_ms * 1000;
    list_append(&room->lapsing[pace], &waiter->lapse_link);
    wait->retry_ms = random_jitter(&room->random, retry_ms, WAITER_JITTER_PERCENT);
    double seat_ms = (room->watched_ms + ESTIMATE_PRIOR_MS) / (room->departures + 1);
    double estimate_ms = MIN(seat_ms * (double)wait->position, (double)ESTIMATE_MAX_MS);
    wait->estimate_ms = MAX((int64_t)estimate_ms, wait->retry_ms);
    if (line_length(&room->present) > WAITERS_MAX)
        drop(&room->present, line_last(&room->present));
}

static struct ticket first_ticket(struct room *room, struct moment now)
{
    /* Rising even when the wall clock steps back, and behind all who are here already. */
    const struct waiter *last = line_last(&room->present);
    int64_t latest_us = MAX(room->last_arrival_us, last ? last->arrived_us : 0);
    room->last_arrival_us = MAX(latest_us + 1, now.unix_ms * 1000);
    return (struct ticket){room->last_arrival_us, random_next(&room->random)};
}

bool room_ask(struct room *room, struct ticket *ticket, size_t free_seats, struct moment now,
              struct wait *wait)
{
    if (!ticket->arrived_us && line_length(&room->present) < free_seats)
        return true;
    if (!ticket->arrived_us)
        *ticket = first_ticket(room, now);
    size_t ahead;
    struct waiter *waiter = line_find(&room->present, ticket, &ahead);
    if (ahead < free_seats) {
        if (waiter)
            drop(&room->present, waiter);
        mark_served(room, ticket, now);
        return true;
    }
    ticket->issued_ms = now.unix_ms;
    wait->position = ahead - free_seats + 1;
    hold_place(room, waiter ? waiter : add_waiter(&room->present, ticket), now, wait);
    return false;
}
