#include "tickfan/fanout/admission.h"

#include <inttypes.h>
#include <stdlib.h>

#include "admission_room.h"

enum {
    ROLLOUT_STEPS = 1000000
};

enum denial {
    DENIAL_WAITING,
    DENIAL_ROLLOUT,
    DENIAL_USER_LIMIT,
    DENIAL_ADDRESS_LIMIT,
    DENIAL_COUNT
};

static const struct {
    const char *label;
    const char *reason; /* in the `bye` */
    int64_t retry_ms;
} denials[DENIAL_COUNT] = {
    [DENIAL_WAITING] = {"waiting"},
    [DENIAL_ROLLOUT] = {"rollout", "use_polling", 30000},
    [DENIAL_USER_LIMIT] = {"user_limit", "too_many_streams", 5000},
    [DENIAL_ADDRESS_LIMIT] = {"address_limit", "too_many_streams", 5000},
};

/* The open streams of one user or address, known only by a seeded hash of the name. */
struct tally {
    uint64_t hash;
    int64_t count;
};

struct quota {
    struct map tallies;
    int64_t limit; /* 0: none, and nothing is counted */
};

struct admission {
    size_t max_clients;
    size_t seated;
    struct quota users;
    struct quota addresses;
    double rollout_percents[STREAMS_MAX];
    size_t stream_count;
    struct ticket_key key;
    struct room room;
    struct metric *waiting;
    struct metric *denied[DENIAL_COUNT];
};

struct admission *admission_create(const struct admission_options *options, uint64_t seed,
                                   struct metrics *metrics)
{
    struct admission *admission = mem_zalloc(1, sizeof *admission);
    ticket_key_init(&admission->key, options->ticket_secret);
    room_init(&admission->room, seed);
    admission->waiting = metrics_cell(metrics, METRIC_WAITING, NULL, NULL);
    for (size_t i = 0; i < DENIAL_COUNT; i++)
        admission->denied[i] = metrics_cell(metrics, METRIC_TURNED_AWAY, denials[i].label, NULL);
    admission_configure(admission, options);
    return admission;
}

void admission_destroy(struct admission *admission)
{
    REQUIRE(admission->seated == 0);
    ticket_key_fini(&admission->key);
    room_fini(&admission->room);
    map_fini(&admission->users.tallies);
    map_fini(&admission->addresses.tallies);
    free(admission);
}

void admission_configure(struct admission *admission, const struct admission_options *options)
{
    admission->max_clients = (size_t)options->max_clients;
    admission->users.limit = options->max_per_user;
    admission->addresses.limit = options->max_per_address;
    admission->stream_count = options->stream_count;
    for (size_t i = 0; i < options->stream_count; i++)
        admission->rollout_percents[i] = options->streams[i].rollout_percent;
}

static bool tally_matches(const void *item, const void *hash)
{
    return ((const struct tally *)item)->hash == *(const uint64_t *)hash;
}

static struct tally *find_tally(const struct quota *quota, uint64_t hash)
{
    return map_find(&quota->tallies, hash, tally_matches, &hash);
}

static bool quota_full(const struct quota *quota, struct slice name)
{
    if (!quota->limit || !name.len)
        return false;
    const struct tally *tally = find_tally(quota, hash_bytes(name, 0));
    return tally && tally->count >= quota->limit;
}

static struct tally *quota_take(struct quota *quota, struct slice name)
{
    if (!quota->limit || !name.len)
        return NULL;
    uint64_t hash = hash_bytes(name, 0);
    struct tally *tally = find_tally(quota, hash);
    if (!tally) {
        tally = mem_zalloc(1, sizeof *tally);
        tally->hash = hash;
        map_insert(&quota->tallies, hash, tally);
    }
    tally->count++;
    return tally;
}

static void quota_give_back(struct quota *quota, struct tally *tally)
{
    if (!tally || --tally->count > 0)
        return;
    map_remove(&quota->tallies, tally->hash, tally);
    free(tally);
}

/* Each user has one fixed place on a scale, the same for every stream and replica. */
bool admission_in_rollout(const struct admission *admission, const struct applicant *applicant)
{
    struct slice name = applicant->subject.len ? applicant->subject : applicant->address;
    double place = (double)(hash_stable(name, 0) % ROLLOUT_STEPS) * 100 / ROLLOUT_STEPS;
    for (size_t i = 0; i < admission->stream_count; i++) {
        if ((applicant->streams >> i & 1) && place >= admission->rollout_percents[i])
            return false;
    }
    return true;
}

static bool say_bye(struct admission *admission, const struct applicant *applicant,
                    enum denial denial, struct buf *farewell)
{
    int64_t retry_ms = random_jitter(&admission->room.random, denials[denial].retry_ms, 20);
    struct buf data = {0};
    buf_printf(&data, "{\"reason\":\"%s\",\"retry_ms\":%" PRId64 "}", denials[denial].reason,
               retry_ms);
    hub_add_farewell(farewell, applicant->transport, "bye", SLICE(""), buf_slice(&data), retry_ms);
    buf_fini(&data);
    metric_add(admission->denied[denial], 1);
    return false;
}

static void say_waiting(struct admission *admission, const struct applicant *applicant,
                        const struct ticket *ticket, const struct wait *wait, struct buf *farewell)
{
    struct buf id = {0};
    struct buf data = {0};
    ticket_add(&id, &admission->key, ticket, applicant->subject, applicant->cursor);
    buf_printf(&data,
               "{\"position\":%zu,\"estimated_wait_ms\":%" PRId64 ",\"retry_ms\":%" PRId64 "}",
               wait->position, wait->estimate_ms, wait->retry_ms);
    hub_add_farewell(farewell, applicant->transport, "waiting", buf_slice(&id), buf_slice(&data),
                     wait->retry_ms);
    buf_fini(&id);
    buf_fini(&data);
    metric_add(admission->denied[DENIAL_WAITING], 1);
}

void admission_tick(struct admission *admission, struct moment now)
{
    room_advance(&admission->room, now);
    metric_set(admission->waiting, (double)line_length(&admission->room.present));
}

static bool pass_waiting_room(struct admission *admission, const struct applicant *applicant,
                              struct slice presented, struct moment now, struct buf *farewell)
{
    struct room *room = &admission->room;
    room_advance(room, now);
    struct ticket ticket;
    if (!ticket_read(presented, &admission->key, applicant->subject, &ticket) ||
        !room_honours(room, &ticket, now))
        ticket = (struct ticket){0};
    size_t free_seats = admission->max_clients - MIN(admission->seated, admission->max_clients);
    struct wait wait;
    bool admitted = room_ask(room, &ticket, free_seats, now, &wait);
    if (!admitted)
        say_waiting(admission, applicant, &ticket, &wait, farewell);
    metric_set(admission->waiting, (double)line_length(&room->present));
    return admitted;
}

bool admission_decide(struct admission *admission, struct applicant *applicant, struct moment now,
                      struct seat *seat, struct buf *farewell)
{
    struct slice presented = applicant->cursor;
    applicant->cursor = ticket_cursor(presented);
    *seat = (struct seat){0};
    if (applicant->transport == TRANSPORT_POLL || applicant->transport == TRANSPORT_SNAPSHOT)
        return true;
    if (!admission_in_rollout(admission, applicant))
        return say_bye(admission, applicant, DENIAL_ROLLOUT, farewell);
    if (quota_full(&admission->users, applicant->subject))
        return say_bye(admission, applicant, DENIAL_USER_LIMIT, farewell);
    if (quota_full(&admission->addresses, applicant->address))
        return say_bye(admission, applicant, DENIAL_ADDRESS_LIMIT, farewell);
    if (!pass_waiting_room(admission, applicant, presented, now, farewell))
        return false;
    *seat = (struct seat){quota_take(&admission->users, applicant->subject),
                          quota_take(&admission->addresses, applicant->address), true};
    admission->seated++;
    return true;
}

void admission_leave(struct admission *admission, struct seat *seat)
{
    if (!seat->taken)
        return;
    quota_give_back(&admission->users, seat->user);
    quota_give_back(&admission->addresses, seat->address);
    admission->seated--;
    room_count_departure(&admission->room);
    *seat = (struct seat){0};
}
