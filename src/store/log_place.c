#include "tickfan/store/log_place.h"

#include <stdlib.h>

void log_place_fini(struct log_place *place)
{
    free(place->marks);
    *place = (struct log_place){0};
}

struct lane_position *log_place_mark(struct log_place *place, uint32_t lane)
{
    for (size_t i = 0; i < place->mark_count; i++)
        if (place->marks[i].lane == lane)
            return &place->marks[i].position;
    place->marks = mem_resize(place->marks, place->mark_count + 1, sizeof *place->marks);
    place->marks[place->mark_count] = (struct lane_mark){.lane = lane};
    return &place->marks[place->mark_count++].position;
}

static struct lane_position *mark_at(struct log_place *place, const struct event_log *log,
                                     size_t index)
{
    uint32_t lane = log->lanes[index].id;
    /* A place made here has its marks in the order of the lanes. */
    if (index < place->mark_count && place->marks[index].lane == lane)
        return &place->marks[index].position;
    return log_place_mark(place, lane);
}

/* Returns whether any mark had to move, which means that events before it may be lost. */
static bool raise_to_floors(struct log_place *place, const struct journal *journal)
{
    bool raised = false;
    for (size_t i = 0; i < journal->log->lane_count; i++) {
        struct lane_position floor = journal_floor(journal, &journal->log->lanes[i]);
        struct lane_position *mark = mark_at(place, journal->log, i);
        raised |= lane_before(*mark, floor);
        *mark = lane_later(*mark, floor);
    }
    return raised;
}

static void move_to(struct log_place *place, const struct journal *journal, uint64_t seq)
{
    place->epoch = journal->epoch;
    place->seq = seq;
    place->breaks = journal->log->breaks;
}

void log_place_at_end(struct log_place *place, const struct journal *journal)
{
    move_to(place, journal, journal->next_seq);
    log_place_settle(place, journal);
}

static uint32_t breaks_before(const struct journal *journal, uint64_t seq)
{
    return seq < journal->next_seq ? journal_event(journal, seq)->breaks : journal->log->breaks;
}

void log_place_at_oldest(struct log_place *place, const struct journal *journal)
{
    move_to(place, journal, journal->first_seq);
    place->breaks = breaks_before(journal, place->seq);
    raise_to_floors(place, journal);
}

static void start_over(struct log_place *place, const struct journal *journal)
{
    place->mark_count = 0;
    place->borrowed = false;
    place->lost = true;
    log_place_at_oldest(place, journal);
}

void log_place_adopt(struct log_place *place, const struct journal *journal)
{
    const struct event_log *log = journal->log;
    if (!place->borrowed || place->borrowed_ms > log->unix_ms)
        place->borrowed_ms = log->unix_ms;
    if (place->epoch == journal->epoch && place->seq >= 1 && place->seq <= journal->next_seq &&
        place->breaks <= log->breaks)
        return;
    if (place->mark_count == 0) {
        start_over(place, journal);
        return;
    }
    move_to(place, journal, journal->first_seq);
    place->borrowed = true;
    place->lost |= log->unpositioned;
}

bool log_place_has_news(const struct log_place *place, const struct journal *journal)
{
    return place->seq < journal->next_seq || place->breaks < journal->log->breaks || place->lost ||
           place->borrowed;
}

static bool is_ahead(struct log_place *place, const struct event_log *log)
{
    bool ahead = false;
    for (size_t i = 0; i < log->lane_count; i++)
        ahead |= lane_before(log->lanes[i].head, *mark_at(place, log, i));
    /* The other marks are of lanes that this process has not met yet. */
    return ahead || place->mark_count > log->lane_count;
}

static void check_borrowed(struct log_place *place, const struct journal *journal)
{
    const struct event_log *log = journal->log;
    if (place->borrowed_ms < log->unix_ms - PLACE_BORROW_MS &&
        log->live_since_us < log->now_us - PLACE_BORROW_MS * INT64_C(1000) &&
        is_ahead(place, log)) {
        start_over(place, journal);
        return;
    }
    /* The events dropped here may be ones that the reader had elsewhere: only positions tell. */
    place->lost |= raise_to_floors(place, journal);
    place->lost |= log->unpositioned && place->seq < journal->first_seq;
    place->seq = MAX(place->seq, journal->first_seq);
}

static void skip_what_was_had(struct log_place *place, const struct journal *journal)
{
    for (; place->borrowed && place->seq < journal->next_seq; place->seq++) {
        const struct log_event *event = journal_event(journal, place->seq);
        if (event->lane < 0 || event->breaks > place->breaks ||
            !lane_before(event->position, *mark_at(place, journal->log, (size_t)event->lane)))
            return;
    }
}

bool log_place_take_gap(struct log_place *place, const struct journal *journal, struct log_gap *gap)
{
    if (place->borrowed)
        check_borrowed(place, journal);
    uint64_t missed = journal->first_seq - MIN(place->seq, journal->first_seq);
    place->seq += missed;
    skip_what_was_had(place, journal);
    uint32_t breaks = breaks_before(journal, place->seq);
    bool unknown = place->lost || breaks > place->breaks;
    if (!unknown && !missed)
        return false;
    place->lost = false;
    place->breaks = MAX(place->breaks, breaks);
    /* Lanes are left alone while events from before a break are still to be read. */
    if (place->breaks == journal->log->breaks)
        raise_to_floors(place, journal);
    *gap = (struct log_gap){unknown ? -1 : (int64_t)missed, {place->last_id, place->last_id_len}};
    if (place->seq < journal->next_seq)
        gap->before = log_event_id(journal_event(journal, place->seq));
    return true;
}

const struct log_event *log_place_peek(struct log_place *place, const struct journal *journal)
{
    REQUIRE(place->seq >= journal->first_seq);
    skip_what_was_had(place, journal);
    if (place->seq == journal->next_seq || breaks_before(journal, place->seq) > place->breaks)
        return NULL;
    return journal_event(journal, place->seq);
}

void log_place_pass(struct log_place *place, const struct log_event *event, bool delivered)
{
    place->seq++;
    if (event->lane >= 0)
        *mark_at(place, event->journal->log, (size_t)event->lane) = lane_after(event);
    if (delivered) {
        place->last_id_len = event->id_len <= PLACE_ID_BYTES_MAX ? (uint8_t)event->id_len : 0;
        memcpy(place->last_id, event->text, place->last_id_len);
    }
}

void log_place_settle(struct log_place *place, const struct journal *journal)
{
    const struct event_log *log = journal->log;
    if (place->seq < journal->next_seq || place->breaks < log->breaks || place->lost)
        return;
    place->borrowed = place->borrowed && is_ahead(place, log);
    for (size_t i = 0; i < log->lane_count; i++) {
        struct lane_position *mark = mark_at(place, log, i);
        *mark = place->borrowed ? lane_later(*mark, log->lanes[i].head) : log->lanes[i].head;
    }
}
