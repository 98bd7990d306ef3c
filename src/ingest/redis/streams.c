/* Redis Streams, read in rounds of pipelined commands. A round has only those that it needs:
 *
 *     ROLE           is this a replica that has lost its primary?
 *     XINFO STREAM   for each stream that is in doubt, or due for a check
 *     XREAD          the entries of the streams that have news
 *     XREAD COUNT 1  which of the others have news? It blocks if the round has nothing else to do
 *
 * XREAD passes over trimmed entries without a sign, and a pipeline is not one step. So each read
 * begins with the last entry that we have: a trim takes the oldest first, and if that one is still
 * there, so is all that follows it. Otherwise the answer is dropped and XINFO decides.
 * A connection's first round is XINFO alone. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "../source.h"
#include "entry.h"
#include "replica_watch.h"
#include "stream_place.h"

enum {
    ENTRIES_FIRST = 16,
    ENTRIES_MOST = 2048,
    BLOCK_MS = 2000,
    LATE_REPLY_MS = 2000,      /* past the end of a block: the link has stood still */
    ROUND_BYTES = 1024 * 1024, /* the count of entries is fitted to this */
    /* Only XINFO shows a stream that was emptied, or made anew with lower ids. */
    CHECK_EVERY_MS_MIN = 1500,
    CHECK_EVERY_MS_MAX = 60000,
    CHECK_BYTES_PER_MS = 32, /* for all the streams together */
};

/* Which XREAD of this round names a stream. */
enum read_request {
    REQUEST_NONE, /* it is too far ahead of the others */
    REQUEST_ENTRIES,
    REQUEST_NEWS,
    REQUEST_COUNT
};

struct redis_stream {
    struct partition *partition;
    struct stream_place place;
    struct stream_info info;
    struct entry_id target; /* the end when this connection was made, or at a resync */
    int64_t check_due_us;   /* 0 while it is in doubt */
    size_t entry_bytes;     /* on average, in its last answer */
    enum read_request request;
    char cursor_text[48];
    bool placed;
    bool awaits_info;
    bool moved; /* the XREAD under way was sent from a place that no longer holds */
    bool has_news;
    bool behind;
    bool needs_target;
};

struct reader {
    struct source *source;
    struct redis_link *link;
    struct redis_stream *streams;
    size_t stream_count;
    struct slice *words;
    struct entry_reader entry_reader;
    ev_timer pause;
    size_t entries;    /* to ask for, per stream, beside the one that we have */
    int64_t round_us;  /* when this round was sent */
    int64_t role_us;   /* when ROLE last was */
    bool round_is_old; /* it was sent before a resync */
    bool first_round;
    bool blocks;
    size_t infos_due;
    size_t asked[REQUEST_COUNT]; /* streams in each request; 0 once it has been answered */
    bool lost;
    bool was_down;
};

static void set_behind(struct redis_stream *stream, bool behind)
{
    stream->behind = behind && !intake_partition_is_ahead(stream->partition);
    intake_partition_behind(stream->partition, stream->behind);
    stream->has_news |= behind;
}

static void send_read(struct reader *reader, enum read_request request)
{
    size_t stream_count = reader->asked[request];
    if (!stream_count)
        return;
    char count[24];
    snprintf(count, sizeof count, "%zu", request == REQUEST_NEWS ? 1 : reader->entries + 1);
    char block[24];
    snprintf(block, sizeof block, "%" PRId64, source_check_every_ms(reader->source, BLOCK_MS));
    struct slice *word = reader->words;
    *word++ = SLICE("XREAD");
    *word++ = SLICE("COUNT");
    *word++ = slice_of(count);
    if (reader->blocks) {
        *word++ = SLICE("BLOCK");
        *word++ = slice_of(block);
    }
    *word++ = SLICE("STREAMS");
    for (size_t i = 0; i < reader->stream_count; i++) {
        struct redis_stream *stream = &reader->streams[i];
        if (stream->request != request)
            continue;
        struct entry_id after =
            request == REQUEST_NEWS ? stream->place.cursor : stream_place_overlap(&stream->place);
        snprintf(stream->cursor_text, sizeof stream->cursor_text, "%" PRIu64 "-%" PRIu64, after.ms,
                 after.sequence);
        stream->moved = false;
        word[0] = slice_of(stream->partition->name);
        word[stream_count] = slice_of(stream->cursor_text);
        word++;
    }
    redis_link_send(reader->link, reader->words, (size_t)(word - reader->words) + stream_count);
}

static void send_infos(struct reader *reader)
{
    reader->infos_due = 0;
    for (size_t i = 0; i < reader->stream_count; i++) {
        struct redis_stream *stream = &reader->streams[i];
        stream->awaits_info =
            reader->first_round || stream->needs_target || stream->check_due_us <= reader->round_us;
        reader->infos_due += stream->awaits_info;
        struct slice words[] = {SLICE("XINFO"), SLICE("STREAM"), slice_of(stream->partition->name)};
        if (stream->awaits_info)
            redis_link_send(reader->link, words, COUNT_OF(words));
    }
}

static bool any_behind(const struct reader *reader)
{
    for (size_t i = 0; i < reader->stream_count; i++)
        if (reader->streams[i].behind)
            return true;
    return false;
}

static void choose_requests(struct reader *reader)
{
    size_t bytes = 1; /* of one entry of each that is read */
    memset(reader->asked, 0, sizeof reader->asked);
    for (size_t i = 0; i < reader->stream_count; i++) {
        struct redis_stream *stream = &reader->streams[i];
        stream->request = stream->has_news ? REQUEST_ENTRIES : REQUEST_NEWS;
        if (intake_partition_is_full(stream->partition, false))
            stream->request = REQUEST_NONE;
        reader->asked[stream->request]++;
        bytes += stream->request == REQUEST_ENTRIES ? stream->entry_bytes : 0;
    }
    /* One with large entries may come back after the count has grown to suit small ones. */
    reader->entries = MIN(reader->entries, MAX(ROUND_BYTES / bytes, 1));
}

/* A replica's end is the stream's only while it has its primary, so it is asked every time. */
static void ask_role(struct reader *reader)
{
    if (!redis_role_is_replica(redis_link_role(reader->link)) &&
        reader->round_us - reader->role_us < PRIMARY_CHECK_MS * 1000)
        return;
    reader->role_us = reader->round_us;
    redis_link_ask_role(reader->link);
}

static void start_round(struct reader *reader, bool after_pause)
{
    choose_requests(reader);
    /* While a stream waits for room the round cannot block, and must not spin either. */
    bool only_waits = reader->asked[REQUEST_NONE] && !reader->asked[REQUEST_ENTRIES];
    if ((only_waits && !(after_pause && reader->asked[REQUEST_NEWS])) ||
        intake_is_full(reader->source->intake, reader->source->index)) {
        /* One turn of the intake often makes room. */
        timer_after(reader->source->loop, &reader->pause,
                    only_waits || after_pause ? source_pause_ms(reader->source) : 0);
        return;
    }
    reader->round_us = clock_steady_us();
    reader->round_is_old = false;
    ask_role(reader);
    send_infos(reader);
    reader->blocks = !reader->infos_due && reader->asked[REQUEST_NEWS] == reader->stream_count;
    send_read(reader, REQUEST_ENTRIES);
    send_read(reader, REQUEST_NEWS);
}

static int64_t total_lag(const struct reader *reader)
{
    int64_t total = 0;
    for (size_t i = 0; i < reader->stream_count; i++) {
        if (intake_partition_is_ahead(reader->streams[i].partition))
            continue;
        int64_t lag = stream_place_lag(&reader->streams[i].place, &reader->streams[i].info);
        if (lag < 0)
            return -1;
        total += lag;
    }
    return total;
}

static void report_progress(struct reader *reader)
{
    struct source *source = reader->source;
    enum health health = any_behind(reader) ? HEALTH_BUSY : HEALTH_READY;
    if (reader->first_round || health != source->parts[PART_FEED].health)
        source_report(source, PART_FEED, health,
                      health == HEALTH_BUSY ? "catching up with Redis" : "");
}

static void end_round(struct reader *reader)
{
    source_report_lag(reader->source, total_lag(reader));
    report_progress(reader);
    reader->first_round = false;
    start_round(reader, false);
}

/* Ids are times unless the producer chose them, and 2001 is when times reached 13 digits. */
static int64_t time_of(struct entry_id id)
{
    return id.ms >= 1000000000000 && id.ms <= INT64_MAX ? (int64_t)id.ms : 0;
}

static void place_stream(struct reader *reader, struct redis_stream *stream)
{
    struct source *source = reader->source;
    struct partition_position start;
    if (!stream->placed) {
        start = stream_place_start(&stream->place, &stream->info, source_start_ms(source),
                                   clock_now().unix_ms);
    } else if (stream_place_check(&stream->place, &stream->info, &start)) {
        return;
    } else {
        log_limited(&source->limit, LOG_LEVEL_WARN,
                    "source %s: stream %s was trimmed or made anew before it had been read",
                    source->options->name, stream->partition->name);
        reader->lost = true;
    }
    stream->placed = stream->moved = true;
    intake_partition_starts(source->intake, stream->partition, start, time_of(stream->info.last));
}

static void attach(struct reader *reader)
{
    struct source *source = reader->source;
    bool missed_start = !source->attached && reader->was_down && source->options->load;
    if (reader->first_round || reader->lost)
        source_attach(source, reader->lost || missed_start);
    reader->lost = false;
}

static void take_info(struct reader *reader, const redisReply *reply)
{
    struct redis_stream *stream = reader->streams;
    while (!stream->awaits_info)
        stream++;
    stream->awaits_info = false;
    if (!stream_info_parse(reply, &stream->info)) {
        redis_link_fail(reader->link, "cannot read stream %s: %.*s", stream->partition->name,
                        SLICE_ARG(redis_text(reply)));
        return;
    }
    int64_t wait_ms =
        (int64_t)(stream->info.entry_bytes * reader->stream_count / CHECK_BYTES_PER_MS);
    stream->check_due_us =
        reader->round_us + MIN(MAX(wait_ms, CHECK_EVERY_MS_MIN), CHECK_EVERY_MS_MAX) * 1000;
    stream->moved = false;
    place_stream(reader, stream);
    if (reader->first_round || stream->moved || (stream->needs_target && !reader->round_is_old)) {
        stream->needs_target = false;
        stream->target = stream->info.last;
        set_behind(stream, entry_id_compare(stream->place.cursor, stream->target) < 0);
    }
    if (--reader->infos_due)
        return;
    attach(reader);
    if (reader->first_round)
        end_round(reader);
}

static bool id_of(const redisReply *entry, struct entry_id *id)
{
    return entry->elements == 2 && entry_id_parse(redis_text(entry->element[0]), id);
}

/* Returns its size. */
static size_t take_entry(struct reader *reader, struct redis_stream *stream,
                         const redisReply *entry, struct moment now)
{
    struct entry_id id;
    if (!id_of(entry, &id) || entry_id_compare(id, stream->place.cursor) <= 0)
        return 0;
    struct message message = {.content.channel = slice_of(stream->partition->name),
                              .partition = stream->partition,
                              .position = entry_id_position(id),
                              .content.time_ms = time_of(id)};
    size_t bytes =
        entry_read(&reader->entry_reader, reader->source->options, entry->element[1], &message);
    source_deliver(reader->source, &message, now);
    stream_place_advance(&stream->place, id);
    return bytes;
}

/* XREAD lists only the streams that have entries, each as [name, entries]. */
static const redisReply *entries_of(const redisReply *reply, const struct redis_stream *stream)
{
    static const redisReply none;
    for (size_t i = 0; i < reply->elements; i++) {
        const redisReply *pair = reply->element[i];
        if (pair->elements == 2 && slice_is(redis_text(pair->element[0]), stream->partition->name))
            return pair->element[1];
    }
    return &none;
}

/* Whether the answer leaves out nothing that the stream had after our place. */
static bool is_whole(struct redis_stream *stream, const redisReply *entries)
{
    struct entry_id first;
    if (!entries->elements || !id_of(entries->element[0], &first))
        return !stream->moved;
    /* After a move only the first entry that the stream holds will do. */
    if (stream->moved)
        return entry_id_compare(first, stream->info.first) == 0;
    return stream_place_joins(&stream->place, first);
}

static size_t take_stream(struct reader *reader, struct redis_stream *stream,
                          const redisReply *entries)
{
    struct moment now = clock_now();
    size_t bytes = 0;
    for (size_t i = 0; i < entries->elements; i++)
        bytes += take_entry(reader, stream, entries->element[i], now);
    if (entries->elements) {
        stream->entry_bytes = bytes / entries->elements;
        intake_partition_read(reader->source->intake, stream->partition,
                              entry_id_next_position(stream->place.cursor));
    }
    bool ended = entries->elements <= reader->entries;
    if (ended)
        intake_partition_ended(stream->partition, reader->round_us);
    if (!stream->needs_target &&
        (ended || entry_id_compare(stream->place.cursor, stream->target) >= 0))
        set_behind(stream, false);
    else
        set_behind(stream, stream->behind); /* it may have got ahead of a delay */
    stream->has_news = !ended || stream->behind;
    return bytes;
}

static void take_entries(struct reader *reader, const redisReply *reply)
{
    size_t bytes = 0;
    size_t most = 0;
    for (size_t i = 0; i < reader->stream_count; i++) {
        struct redis_stream *stream = &reader->streams[i];
        if (stream->request != REQUEST_ENTRIES)
            continue;
        const redisReply *entries = entries_of(reply, stream);
        bool whole = is_whole(stream, entries);
        if (!whole || !entries->elements)
            stream->check_due_us = 0;
        if (!whole)
            continue;
        bytes += take_stream(reader, stream, entries);
        most = MAX(most, entries->elements);
    }
    if (bytes > ROUND_BYTES)
        reader->entries = MAX(most / 2, 1);
    else if (most > reader->entries)
        reader->entries = MIN(reader->entries * 2, ENTRIES_MOST);
}

static void take_news(struct reader *reader, const redisReply *reply)
{
    for (size_t i = 0; i < reader->stream_count; i++) {
        struct redis_stream *stream = &reader->streams[i];
        if (stream->request != REQUEST_NEWS || stream->moved)
            continue;
        if (entries_of(reply, stream)->elements)
            stream->has_news = true;
        else
            intake_partition_ended(stream->partition, reader->round_us);
    }
}

static void resync(void *context)
{
    struct reader *reader = context;
    reader->round_is_old = true;
    for (size_t i = 0; i < reader->stream_count; i++) {
        reader->streams[i].needs_target = true;
        set_behind(&reader->streams[i], true);
    }
    if (reader->source->report.link == LINK_UP)
        report_progress(reader);
}

static void take_read(struct reader *reader, const redisReply *reply)
{
    int64_t late_ms = source_check_every_ms(reader->source, BLOCK_MS) + LATE_REPLY_MS;
    if (reader->blocks && reader->source->caught_up &&
        clock_steady_us() - reader->round_us > late_ms * 1000)
        resync(reader);
    enum read_request request = reader->asked[REQUEST_ENTRIES] ? REQUEST_ENTRIES : REQUEST_NEWS;
    reader->asked[request] = 0;
    if (request == REQUEST_ENTRIES)
        take_entries(reader, reply);
    else
        take_news(reader, reply);
    if (!reader->asked[REQUEST_NEWS])
        end_round(reader);
}

static void on_reply(void *context, const redisReply *reply)
{
    struct reader *reader = context;
    if (reader->infos_due)
        take_info(reader, reply);
    else if (reply->type == REDIS_REPLY_ERROR)
        redis_link_fail(reader->link, "cannot read streams: %s", reply->str);
    else
        take_read(reader, reply);
}

static void on_role(void *context, enum redis_role role)
{
    (void)role;
    struct reader *reader = context;
    replica_fail_if_cut_off(reader->link);
}

static void on_up(void *context)
{
    struct reader *reader = context;
    if (replica_fail_if_cut_off(reader->link))
        return;
    reader->first_round = true;
    reader->entries = ENTRIES_FIRST;
    reader->round_us = reader->role_us = clock_steady_us();
    reader->round_is_old = false;
    send_infos(reader);
}

static void on_down(void *context, const char *why)
{
    struct reader *reader = context;
    reader->was_down = true;
    ev_timer_stop(reader->source->loop, &reader->pause);
    source_report_lost(reader->source, any_behind(reader), why);
}

static void on_pause_over(struct ev_loop *loop, ev_timer *timer, int events)
{
    (void)loop, (void)events;
    start_round(CONTAINER_OF(timer, struct reader, pause), true);
}

static void *create(struct source *source, struct error *error)
{
    (void)error;
    static const struct redis_handler handler = {on_up, on_down, on_reply, .role = on_role};
    const struct names *names = &source->options->redis_streams;
    struct reader *reader = mem_zalloc(1, sizeof *reader);
    reader->source = source;
    reader->stream_count = names->count;
    reader->streams = mem_zalloc(names->count, sizeof *reader->streams);
    reader->words = mem_zalloc(6 + 2 * names->count, sizeof *reader->words);
    for (size_t i = 0; i < names->count; i++)
        reader->streams[i].partition =
            intake_add_partition(source->intake, source->index, names->items[i], -1);
    ev_init(&reader->pause, on_pause_over);
    reader->link = source_open_redis(source, &handler, reader);
    return reader;
}

static void destroy(void *context)
{
    struct reader *reader = context;
    ev_timer_stop(reader->source->loop, &reader->pause);
    redis_link_destroy(reader->link);
    free(reader->streams);
    free(reader->words);
    entry_reader_fini(&reader->entry_reader);
    free(reader);
}

const struct reader_kind redis_streams_reader = {create, destroy, resync};
