#include "journal.h"

#include <stdlib.h>

struct consumer {
    struct consumer *next; /* acked earlier */
    int64_t expires_us;
    size_t name_len;
    size_t cursor_len;
    char text[];
};

static size_t consumer_bytes(const struct consumer *consumer)
{
    return sizeof *consumer + consumer->name_len + consumer->cursor_len;
}

static size_t event_bytes(const struct log_event *event)
{
    return sizeof *event + event->id_len + event->key_len + event->folded_len + event->json_len;
}

/* Keeps the `room` latest consumers that have not expired and are not called `name`. */
static void prune_consumers(struct journal *journal, struct slice name, size_t room)
{
    for (struct consumer **link = &journal->consumers; *link;) {
        struct consumer *consumer = *link;
        if (room && consumer->expires_us > journal->log->now_us &&
            !slice_equal((struct slice){consumer->text, consumer->name_len}, name)) {
            room--;
            link = &consumer->next;
        } else {
            *link = consumer->next;
            journal->log->bytes -= consumer_bytes(consumer);
            free(consumer);
        }
    }
}

void journal_set_ack(struct journal *journal, struct slice consumer, struct slice cursor)
{
    prune_consumers(journal, consumer, LOG_CONSUMERS_MAX - 1);
    struct event_log *log = journal->log;
    struct consumer *added = mem_alloc(sizeof *added + consumer.len + cursor.len);
    *added = (struct consumer){journal->consumers, log->now_us + log->options->retention_ms * 1000,
                               consumer.len, cursor.len};
    memcpy(added->text, consumer.ptr, consumer.len);
    memcpy(added->text + consumer.len, cursor.ptr, cursor.len);
    journal->consumers = added;
    log->bytes += consumer_bytes(added);
}

struct slice journal_ack(const struct journal *journal, struct slice consumer)
{
    for (const struct consumer *known = journal->consumers; known; known = known->next)
        if (known->expires_us > journal->log->now_us &&
            slice_equal((struct slice){known->text, known->name_len}, consumer))
            return (struct slice){known->text + known->name_len, known->cursor_len};
    return SLICE("");
}

static void resize_ring(struct journal *journal, size_t size)
{
    struct log_event **ring = size ? mem_zalloc(size, sizeof *ring) : NULL;
    for (uint64_t seq = journal->first_seq; ring && seq < journal->next_seq; seq++)
        ring[seq & (size - 1)] = journal_event(journal, seq);
    free(journal->ring);
    journal->log->bytes += (size - journal->ring_size) * sizeof *ring;
    journal->ring = ring;
    journal->ring_size = size;
}

/* An empty journal is kept for a while, so that its owner's cursors stay exact. */
static void rest_if_unused(struct journal *journal)
{
    if (journal->references || journal->first_seq < journal->next_seq)
        return;
    resize_ring(journal, 0);
    prune_consumers(journal, SLICE(""), LOG_CONSUMERS_MAX);
    journal->idle_since_us = journal->log->now_us;
    list_append(&journal->log->idle_journals, &journal->idle);
    journal->log->idle_count++;
}

static void end_rest(struct journal *journal)
{
    journal->log->idle_count -= !list_empty(&journal->idle);
    list_remove(&journal->idle);
}

static bool has_owner(const void *item, const void *key)
{
    const struct journal *journal = item;
    return slice_equal((struct slice){journal->owner, journal->owner_len},
                       *(const struct slice *)key);
}

static struct journal *journal_create(struct event_log *log, struct slice owner, uint64_t hash)
{
    struct journal *journal = mem_alloc(sizeof *journal + owner.len);
    /* Hashed, so that a cursor does not tell how many owners there are. */
    uint64_t serial = log->next_epoch++;
    uint64_t epoch = hash_stable((struct slice){(const char *)&serial, sizeof serial}, hash) >> 14;
    *journal = (struct journal){.log = log,
                                .epoch = epoch,
                                .first_seq = 1,
                                .next_seq = 1,
                                .hash = hash,
                                .owner_len = (uint32_t)owner.len};
    if (owner.len)
        memcpy(journal->owner, owner.ptr, owner.len);
    list_init(&journal->idle);
    map_insert(&log->journals, hash, journal);
    log->bytes += sizeof *journal + owner.len;
    return journal;
}

struct journal *journal_acquire(struct event_log *log, struct slice owner)
{
    uint64_t hash = hash_bytes(owner, 0);
    struct journal *journal = map_find(&log->journals, hash, has_owner, &owner);
    if (!journal)
        journal = journal_create(log, owner, hash);
    end_rest(journal);
    journal->references++;
    /* After a replay of several lanes, old events can wait behind another owner's newer one. */
    while (journal->first_seq < journal->next_seq &&
           journal_event(journal, journal->first_seq)->expires_us <= log->now_us)
        journal_drop_oldest(journal);
    return journal;
}

void journal_release(struct journal *journal)
{
    journal->references--;
    rest_if_unused(journal);
}

void journal_destroy(struct journal *journal)
{
    struct event_log *log = journal->log;
    for (size_t i = 0; journal->dropped_count && i < log->lane_count; i++)
        log->lanes[i].floor = journal_floor(journal, &log->lanes[i]);
    prune_consumers(journal, SLICE(""), 0);
    end_rest(journal);
    map_remove(&log->journals, journal->hash, journal);
    log->bytes -=
        sizeof *journal + journal->owner_len + journal->dropped_count * sizeof *journal->dropped;
    free(journal->dropped);
    free(journal);
}

static struct lane_mark *find_dropped(const struct journal *journal, uint32_t lane)
{
    for (size_t i = 0; i < journal->dropped_count; i++)
        if (journal->dropped[i].lane == lane)
            return &journal->dropped[i];
    return NULL;
}

struct lane_position journal_floor(const struct journal *journal, const struct lane *lane)
{
    const struct lane_mark *dropped = find_dropped(journal, lane->id);
    /* A mark past the head dates from before the lane began anew. */
    if (!dropped || lane_before(lane->head, dropped->position))
        return lane->floor;
    return lane_later(lane->floor, dropped->position);
}

static void note_dropped(struct journal *journal, const struct log_event *event)
{
    uint32_t lane = journal->log->lanes[event->lane].id;
    struct lane_mark *mark = find_dropped(journal, lane);
    if (!mark) {
        journal->dropped = mem_resize(journal->dropped, journal->dropped_count + 1, sizeof *mark);
        mark = &journal->dropped[journal->dropped_count++];
        journal->log->bytes += sizeof *mark;
    }
    *mark = (struct lane_mark){lane, lane_after(event)};
}

uint64_t journal_id_hash(const struct journal *journal, struct slice id)
{
    return hash_bytes(id, journal->hash);
}

void journal_push(struct journal *journal, struct log_event *event)
{
    struct event_log *log = journal->log;
    if (journal->next_seq - journal->first_seq == journal->ring_size)
        resize_ring(journal, MAX(2, journal->ring_size * 2));
    journal->ring[journal->next_seq++ & (journal->ring_size - 1)] = event;
    list_append(&log->events, &event->link);
    if (event->id_is_unique)
        map_insert(&log->unique_ids, journal_id_hash(journal, log_event_id(event)), event);
    log->event_count++;
    log->bytes += event_bytes(event);
    signal_fire(&journal->signal, log->tick, log->woken);
}

void journal_drop_oldest(struct journal *journal)
{
    struct event_log *log = journal->log;
    struct log_event *event = journal_event(journal, journal->first_seq++);
    if (event->lane >= 0)
        note_dropped(journal, event);
    if (event->id_is_unique)
        map_remove(&log->unique_ids, journal_id_hash(journal, log_event_id(event)), event);
    list_remove(&event->link);
    log->event_count--;
    log->bytes -= event_bytes(event);
    free(event);
    if (journal->ring_size > 16 && journal->next_seq - journal->first_seq < journal->ring_size / 4)
        resize_ring(journal, journal->ring_size / 2);
    rest_if_unused(journal);
}
