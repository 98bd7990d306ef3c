/* Who may open a stream now: rollout, limits per user and per address, and the waiting room.
 * It touches no socket or clock. Call admission_decide just before hub_open, on every transport. */
#pragma once

#include "tickfan/fanout/hub.h"

struct admission_options {
    int64_t max_clients;                  /* above 0: the owner has resolved the default */
    int64_t max_per_user;                 /* 0: no limit */
    int64_t max_per_address;              /* 0: no limit */
    const char *ticket_secret;            /* NULL: one that only this process knows */
    const struct stream_options *streams; /* for their `rollout_percent` */
    size_t stream_count;
};

/* What an admitted stream holds until it ends. All zeros holds nothing. */
struct seat {
    struct tally *user;
    struct tally *address;
    bool taken;
};

struct applicant {
    enum transport transport;
    uint32_t streams;     /* from hub_view_streams */
    struct slice subject; /* of its token; empty without one */
    struct slice address; /* any bytes that name the client's address; empty if unknown */
    struct slice cursor;  /* as presented: a cursor, a ticket, or anything else */
};

/* The options are copied. `seed` is for jitter. */
struct admission *admission_create(const struct admission_options *options, uint64_t seed,
                                   struct metrics *metrics);
/* Every seat must have been given back. */
void admission_destroy(struct admission *admission);
/* For a reload. It leaves the ticket secret, and all who are already streaming, as they are. */
void admission_configure(struct admission *admission, const struct admission_options *options);

/* Lets abandoned places lapse while nobody asks, which keeps the gauge of waiters true. */
void admission_tick(struct admission *admission, struct moment now);

/* True: go on to hub_open with `applicant->cursor`, from which a ticket has been peeled. Polls and
 * snapshots always pass, and take no seat. False: answer 200 (101 for a WebSocket) with the whole
 * body that was added to `farewell`, and close. */
MUST_USE bool admission_decide(struct admission *admission, struct applicant *applicant,
                               struct moment now, struct seat *seat, struct buf *farewell);
/* Whether the applicant is within the `rollout` of each of its streams. */
bool admission_in_rollout(const struct admission *admission, const struct applicant *applicant);
/* When the stream ends, for whatever reason. Harmless on a seat that holds nothing. */
void admission_leave(struct admission *admission, struct seat *seat);
