#include "state.h"

void wheel_init(struct wheel *wheel)
{
    list_init(&wheel->ready);
    for (size_t i = 0; i < WHEEL_SLOTS; i++)
        list_init(&wheel->slots[i]);
}

void wheel_turn(struct wheel *wheel, uint64_t from, uint64_t to)
{
    for (uint64_t tick = from + 1; tick <= MIN(to, from + WHEEL_SLOTS); tick++) {
        list_splice(&wheel->ready, &wheel->slots[tick % WHEEL_SLOTS]);
        wheel->booked[tick % WHEEL_SLOTS] = 0;
    }
    wheel->usual_bookings += (wheel->bookings - wheel->usual_bookings) / 32;
    wheel->bookings = 0;
}

void wheel_ready_all(struct wheel *wheel)
{
    for (size_t i = 0; i < WHEEL_SLOTS; i++)
        list_splice(&wheel->ready, &wheel->slots[i]);
}

void wheel_schedule(struct wheel *wheel, struct list *link, uint64_t now, uint64_t due)
{
    due = MIN(MAX(due, now + 1), now + WHEEL_SLOTS - 1);
    list_append(&wheel->slots[due % WHEEL_SLOTS], link);
}

/* Clients that came or woke together drift apart, a tick at a time, until the phases are even. */
uint64_t wheel_book(struct wheel *wheel, uint64_t due)
{
    due += wheel->booked[due % WHEEL_SLOTS] > wheel->usual_bookings * 1.3 + 32;
    wheel->booked[due % WHEEL_SLOTS]++;
    wheel->bookings++;
    return due;
}
