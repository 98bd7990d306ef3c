/* The way of a message from its reader to the batch: order, decode, derive, reconcile, hand over.
 *
 * A small message that is next goes all the way at once. Any other waits in the sequencer. A large
 * one is decoded on another thread, with its source set aside, and then applied in steps, with the
 * rest of its stream waiting. A source is set aside too while a schema is fetched for its next
 * message, which is then decoded anew. Each call of intake_work does a bounded part of what waits,
 * for every stream, so one stream's backlog delays no other. */
#include <stdlib.h>

#include "intake_state.h"

enum {
    LARGE_MESSAGE_BYTES = 256 * 1024,
    MESSAGES_PER_PASS = 2048,
    BYTES_PER_PASS = 1024 * 1024,
    RECORDS_PER_PASS = 4096,
    RECORDS_PER_STEP = 1024, /* of a large message: about a millisecond */
    MESSAGES_PER_ADVANCE = 512,
    ADVANCE_EVERY_MS = 20,
    SCHEMA_REFUSAL_MS = 60000,
};

static const struct decoded *decode(struct source_intake *source, const struct message *message)
{
    static const struct decoded nothing;
    if (message->origin == ORIGIN_LOAD && message->content.payload.len == 0)
        return &nothing;
    return message->is_tombstone ? NULL : decoder_run(source->decoder, &message->content);
}

void intake_decode(struct intake *intake, unsigned source)
{
    struct source_intake *own = &intake->sources[source];
    own->decoded = decode(own, &own->large->message.given);
}

/* If the message needs a schema, sets its source aside and has that fetched. */
static bool awaits_schema(struct intake *intake, struct source_intake *source,
                          const struct decoded *decoded)
{
    if (!decoded || !decoded->registry_request)
        return false;
    source->queues.set_aside = true;
    intake->hooks.fetch_schema(intake->hooks.context, source->index, decoded->registry_request);
    return true;
}

void intake_decoded(struct intake *intake, unsigned source)
{
    struct source_intake *own = &intake->sources[source];
    own->queues.set_aside = false;
    if (awaits_schema(intake, own, own->decoded))
        own->large = NULL;
}

bool intake_schema_answer(struct intake *intake, unsigned source, long status, struct slice body,
                          struct moment now)
{
    struct source_intake *own = &intake->sources[source];
    if (!decoder_take_registry_answer(own->decoder, status, body))
        return false;
    own->queues.set_aside = own->queues.registry_down = false;
    health_note_registry(&own->health, "");
    if (!own->refusals_end_ms)
        own->refusals_end_ms = now.steady_us / 1000 + SCHEMA_REFUSAL_MS;
    return true;
}

void intake_registry_failed(struct intake *intake, unsigned source, const char *why)
{
    struct source_intake *own = &intake->sources[source];
    own->queues.registry_down = true;
    health_note_registry(&own->health, why);
    pipeline_hold(own);
}

/* A registry may come to have an id that it lacked, as when it is restored. */
static void end_refusals(struct source_intake *source, int64_t now_ms)
{
    if (!source->refusals_end_ms || now_ms < source->refusals_end_ms || source->large)
        return;
    source->refusals_end_ms = 0;
    decoder_forget_refused_schemas(source->decoder);
}

static void break_deriver(struct source_intake *source)
{
    if (source->deriver)
        source->deriver->kind->note_break(source->deriver, NULL);
    source->has_derived = false;
}

static const struct decoded *derive(struct source_intake *source,
                                    const struct timed_message *message,
                                    const struct decoded *decoded)
{
    static const struct decoded nothing;
    /* Whatever came between the break and a repeat has now missed that repeat. */
    if (message->is_repeat && source->has_derived)
        break_deriver(source);
    if (message->is_repeat)
        return &nothing;
    source->has_derived = true;
    /* Or it would depend on the pace of reading whether a record builds on an expired one. */
    for (size_t i = 0; i < decoded->record_count; i++)
        reconciler_expire_key(source->stream->reconciler,
                              (struct name){decoded->records[i].owner, decoded->records[i].key},
                              message->time_ms - message->may_have_waited_ms);
    return source->deriver->kind->take(source->deriver, message, decoded);
}

static void begin(struct source_intake *source, const struct timed_message *message,
                  const struct decoded *decoded)
{
    source->stream->next_event = 0;
    source->stream->since_advance++;
    if (source->deriver && message->follows_drop)
        source->deriver->kind->note_break(source->deriver, message);
    if (source->deriver && decoded)
        decoded = derive(source, message, decoded);
    if (source->stream->reconciler)
        reconciler_begin(source->stream->reconciler, message, decoded);
}

/* Returns whether the message is done. `in_steps`: stop after a part of it. */
static bool go_on(struct intake *intake, struct source_intake *source,
                  const struct timed_message *message, const struct decoded *decoded, bool in_steps)
{
    struct stream_intake *stream = source->stream;
    struct reconcile_tally tally = {0};
    if (stream->reconciler &&
        !reconciler_step(stream->reconciler, in_steps ? RECORDS_PER_STEP : SIZE_MAX, &tally))
        return false;
    size_t events =
        decoded && !stream->reconciler ? MIN(decoded->record_count, MESSAGE_EVENTS_MAX) : 0;
    for (bool has_room = true; stream->next_event < events; stream->next_event++) {
        if (in_steps && !has_room)
            return false;
        has_room = log_events_send(&intake->events, &intake->handoff, stream->index, message,
                                   decoded, stream->next_event);
    }
    outcome_note(source, &message->given, decoded, &tally);
    return true;
}

/* Returns false if the message has to wait for a schema. */
static bool apply_whole(struct intake *intake, struct source_intake *source,
                        const struct timed_message *message)
{
    const struct decoded *decoded = decode(source, &message->given);
    if (awaits_schema(intake, source, decoded))
        return false;
    begin(source, message, decoded);
    go_on(intake, source, message, decoded, false);
    return true;
}

static void apply_notice(struct intake *intake, struct source_intake *source, enum notice_type type,
                         const struct message *place)
{
    if (source->stream->reconciler)
        reconciler_break(source->stream->reconciler, source->index);
    break_deriver(source);
    handoff_notify(&intake->handoff,
                   &(struct notice){.type = type,
                                    .stream = source->stream->index,
                                    .partition = place->partition ? place->partition->id : 0,
                                    .position = place->position});
}

static bool is_large(const struct timed_message *message)
{
    return message->given.content.payload.len > LARGE_MESSAGE_BYTES;
}

static bool stood_still_lately(const struct stream_intake *stream)
{
    return stream->sequencer.now_ms < stream->sequencer.standstill.end_ms + REMOVAL_MEMORY_MS;
}

void pipeline_set_now(struct stream_intake *stream, int64_t now_ms)
{
    if (now_ms - stream->sequencer.now_ms > STANDSTILL_MS) {
        if (!stood_still_lately(stream))
            stream->sequencer.standstill.start_ms = stream->sequencer.now_ms;
        stream->sequencer.standstill.end_ms = now_ms;
    }
    stream->sequencer.now_ms = now_ms;
}

static void advance_time(struct stream_intake *stream)
{
    if (!stream->reconciler || stream->applying)
        return;
    size_t limit = RECORDS_PER_PASS + 2 * stream->since_advance;
    stream->since_advance = 0;
    stream->time_is_stale = stream->has_read_since_advance = false;
    stream->advanced_ms = stream->sequencer.now_ms;
    int64_t time_ms = sequencer_time(&stream->sequencer);
    int64_t markers_ms = sequencer_passed_over_ms(&stream->sequencer);
    /* A seed or load from before a standstill may be yet to come. */
    if (stood_still_lately(stream))
        markers_ms = MIN(markers_ms, stream->sequencer.standstill.start_ms);
    reconciler_age_markers_until(stream->reconciler, markers_ms);
    stream->expiry_due = reconciler_advance(stream->reconciler, time_ms, limit);
    for (struct source_queues *queues = stream->sequencer.sources; queues; queues = queues->next) {
        struct deriver *deriver = CONTAINER_OF(queues, struct source_intake, queues)->deriver;
        if (deriver && deriver->kind->advance)
            stream->expiry_due |= deriver->kind->advance(deriver, time_ms, limit);
    }
}

/* Returns false while the message must wait for expiry: what a seed or load may fill in must not
 * depend on whether that has been done yet. */
static bool prepare_time(struct stream_intake *stream, const struct timed_message *message)
{
    bool is_backfill = message->given.origin != ORIGIN_LIVE;
    if (stream->time_is_stale ||
        (is_backfill && (stream->has_read_since_advance || stream->expiry_due)))
        advance_time(stream);
    stream->has_read_since_advance |= !is_backfill;
    return !is_backfill || !stream->expiry_due;
}

void pipeline_note_heard(struct source_intake *source, struct moment now)
{
    metric_set(source->last_message, (double)now.unix_ms / 1000);
    source->last_message_ms = now.unix_ms;
    source->heard_us = now.steady_us;
}

void pipeline_take(struct intake *intake, struct source_intake *source,
                   struct timed_message *message)
{
    struct message_queue *queue = sequencer_receive(&source->queues, message);
    bool goes_now = !source->stream->applying && !is_large(message) &&
                    sequencer_is_next(queue, message) && prepare_time(source->stream, message);
    if (!goes_now || !apply_whole(intake, source, message))
        sequencer_push(queue, message);
}

void pipeline_take_notice(struct intake *intake, struct source_intake *source,
                          enum notice_type type, const struct partition *partition,
                          struct partition_position position)
{
    /* A break goes ahead of what waits in a partition, but a deriver must hear of it after that. */
    bool follows_waiting =
        source->deriver && type == NOTICE_PARTITION_START && queue_of(partition)->first;
    type = follows_waiting ? NOTICE_BREAK : type;
    /* Only a log keeps positions. */
    if (source->stream->reconciler && type != NOTICE_BREAK)
        return;
    struct timed_message place = {{.partition = partition, .position = position}, source->index};
    if (!source->stream->applying && !source->queues.bytes) {
        apply_notice(intake, source, type, &place.given);
        return;
    }
    place.time_ms = INT64_MAX;
    struct waiting_message *waiting =
        sequencer_push(partition ? queue_of(partition) : &source->queues.plain, &place);
    waiting->is_notice = true;
    waiting->notice = type;
}

static void set_aside(struct intake *intake, struct source_intake *source,
                      struct waiting_message *waiting)
{
    source->large = waiting;
    source->queues.set_aside = true;
    intake->hooks.decode_elsewhere(intake->hooks.context, source->index);
}

/* Returns false if the stream can do no more now. */
static bool start_next(struct intake *intake, struct stream_intake *stream, struct moment now,
                       size_t *bytes)
{
    struct waiting_message *waiting = sequencer_next(&stream->sequencer);
    if (!waiting || !prepare_time(stream, &waiting->message))
        return false;
    struct source_intake *source = &intake->sources[waiting->message.source];
    *bytes += waiting->size;
    if (stream->clock.delay_ms && !waiting->is_notice) {
        waiting->message.arrived_us = now.steady_us;
        waiting->message.now_ms = stream->sequencer.now_ms;
        pipeline_note_heard(source, now);
        /* Repeats wait behind what was not due, so their turn may come long after their reading. */
        if (waiting->message.is_repeat)
            pipeline_hold(source);
    }
    if (source->large) {
        /* It goes first, whatever has come since: the decoder holds its records. */
        stream->applying = source;
        begin(source, &source->large->message, source->decoded);
    } else if (is_large(&waiting->message)) {
        set_aside(intake, source, waiting);
    } else if (waiting->is_notice) {
        apply_notice(intake, source, waiting->notice, &waiting->message.given);
        sequencer_pop(waiting);
    } else if (apply_whole(intake, source, &waiting->message)) {
        sequencer_pop(waiting);
    }
    return true;
}

static enum intake_pace step_large(struct intake *intake, struct stream_intake *stream)
{
    struct source_intake *source = stream->applying;
    if (!stream->reconciler && !handoff_has_room(&intake->handoff, stream->index))
        return INTAKE_AWAITS_SWAP;
    if (go_on(intake, source, &source->large->message, source->decoded, true)) {
        sequencer_pop(source->large);
        decoder_release(source->decoder);
        source->large = NULL;
        stream->applying = NULL;
    }
    return INTAKE_BUSY;
}

static enum intake_pace apply_waiting(struct intake *intake, struct stream_intake *stream,
                                      struct moment now)
{
    size_t bytes = 0;
    for (size_t count = 0; count < MESSAGES_PER_PASS && bytes < BYTES_PER_PASS; count++) {
        if (stream->applying)
            return step_large(intake, stream);
        if (!stream->reconciler && stream->sequencer.bytes && intake->handoff.events_full)
            return INTAKE_AWAITS_SWAP;
        if (!start_next(intake, stream, now, &bytes))
            return INTAKE_IDLE;
    }
    return INTAKE_BUSY;
}

void pipeline_hold(struct source_intake *source)
{
    source->has_fence = false;
    if (source->queues.catching_up)
        return;
    source->queues.catching_up = true;
    source->catch_up_start_ms = source->stream->sequencer.now_ms;
    source->last_catch_up_ms = 0;
    if (source->stream->reconciler)
        reconciler_hold(source->stream->reconciler, source->index, true);
}

static void note_memory_freed(const struct intake *intake)
{
    if (intake->hooks.memory_freed)
        intake->hooks.memory_freed(intake->hooks.context);
}

/* The feed has gone on while the source caught up with where it ended. One that does not gain on
 * its feed would never be shown, so it is let be, and lags. */
static bool catches_up_again(struct intake *intake, struct source_intake *source)
{
    const struct stream_intake *stream = source->stream;
    int64_t took_ms = stream->sequencer.now_ms - source->catch_up_start_ms;
    if (took_ms <= LAST_CATCH_UP_MS || source->queues.link != LINK_UP ||
        source->queues.feed != FEED_PARTITIONED || !intake->hooks.resync)
        return false;
    bool stood_still = stream->sequencer.standstill.end_ms > source->catch_up_start_ms;
    if (source->last_catch_up_ms && took_ms >= source->last_catch_up_ms && !stood_still) {
        log_warn("source %s does not gain on its feed, and is shown up to %.0f s late",
                 source->health.name, (double)took_ms / 1000);
        return false;
    }
    log_info("source %s took %.0f s to catch up, and reads what came meanwhile",
             source->health.name, (double)took_ms / 1000);
    source->catch_up_start_ms = stream->sequencer.now_ms;
    source->last_catch_up_ms = took_ms;
    intake->hooks.resync(intake->hooks.context, source->index);
    return true;
}

static void release_if_caught_up(struct intake *intake, struct source_intake *source)
{
    struct source_queues *queues = &source->queues;
    if (!queues->catching_up || source->starting || queues->behind_count ||
        sequencer_has_backlog(queues))
        return;
    /* What the backlog left expired must be gone before any of it is shown. */
    advance_time(source->stream);
    if (source->stream->expiry_due || source->stream->applying || catches_up_again(intake, source))
        return;
    queues->catching_up = false;
    if (source->stream->reconciler)
        reconciler_hold(source->stream->reconciler, source->index, false);
    note_memory_freed(intake);
}

static bool table_is_current(struct source_intake *source)
{
    const struct source_queues *queues = &source->queues;
    const struct reconciler *reconciler = source->stream->reconciler;
    if (queues->registry_down)
        return true;
    /* One that lost its broker before it read anything has nothing to wait for. */
    if (source->health.reported.state == SOURCE_STALE && queues->behind_count)
        return true;
    if (queues->catching_up || queues->backfill.first)
        return false;
    if (reconciler && !source->has_fence)
        source->fence = reconciler_queued_count(reconciler);
    source->has_fence = true;
    return !reconciler || reconciler_handed_count(reconciler) >= source->fence;
}

void pipeline_show_status(struct intake *intake, struct source_intake *source, struct moment now)
{
    struct source_health *health = &source->health;
    bool awaits_table = health_awaits_table(health);
    if (!awaits_table && !health->changed)
        return;
    source->has_fence &= awaits_table;
    health_update(health, awaits_table && table_is_current(source), now);
    source->has_fence &= health_awaits_table(health);
    if (health->changed)
        handoff_status(&intake->handoff, source->index, &health->shown);
    health->changed = false;
    source->queues.is_warming = source->queues.required && health->shown.state == SOURCE_WARMING;
}

static void announce_answers(struct intake *intake, struct source_intake *source)
{
    while (!list_empty(&source->answers)) {
        struct applied_answer *answer =
            CONTAINER_OF(source->answers.next, struct applied_answer, link);
        if (reconciler_handed_count(source->stream->reconciler) < answer->queued_count)
            return;
        list_shift(&source->answers);
        intake->hooks.answer_applied(intake->hooks.context, source->index,
                                     (struct slice){answer->owner, answer->owner_len},
                                     answer->usable);
        free(answer);
    }
}

static void warn_of_step(struct stream_intake *stream, struct moment now)
{
    int64_t step_ms = llabs(feed_clock_step_ms(&stream->clock, now));
    if (step_ms > CLOCK_STEP_MS && !stream->told_of_step)
        log_warn("the system's clock has stepped, which adds %.0f s to the delay of a stream; if "
                 "the clock is right now, restart",
                 (double)step_ms / 1000);
    stream->told_of_step = step_ms > CLOCK_STEP_MS;
}

static enum intake_pace work_stream(struct intake *intake, struct stream_intake *stream,
                                    struct moment now)
{
    int64_t now_ms = feed_clock_now(&stream->clock, now);
    pipeline_set_now(stream, now_ms);
    if (stream->clock.delay_ms)
        warn_of_step(stream, now);
    enum intake_pace pace = apply_waiting(intake, stream, now);
    if (stream->expiry_due || stream->since_advance >= MESSAGES_PER_ADVANCE ||
        llabs(now_ms - stream->advanced_ms) >= ADVANCE_EVERY_MS)
        advance_time(stream);
    for (struct source_queues *queues = stream->sequencer.sources; queues; queues = queues->next)
        release_if_caught_up(intake, CONTAINER_OF(queues, struct source_intake, queues));
    if (!stream->reconciler)
        return pace;
    handoff_records(&intake->handoff, stream->index, stream->reconciler, now_ms);
    if (reconciler_pack(stream->reconciler, intake->open_keys_max))
        note_memory_freed(intake);
    if (stream->expiry_due)
        return INTAKE_BUSY;
    return reconciler_has_changes(stream->reconciler) ? MAX(pace, INTAKE_AWAITS_SWAP) : pace;
}

enum intake_pace intake_work(struct intake *intake, struct moment now)
{
    enum intake_pace pace = INTAKE_IDLE;
    for (size_t i = 0; i < intake->stream_count; i++) {
        enum intake_pace own = work_stream(intake, &intake->streams[i], now);
        pace = MAX(pace, own);
    }
    for (size_t i = 0; i < intake->source_count; i++) {
        struct source_intake *source = &intake->sources[i];
        end_refusals(source, now.steady_us / 1000);
        if (source->last_message_ms)
            handoff_last_message(&intake->handoff, source->index, source->last_message_ms);
        source->last_message_ms = 0;
        /* What the hook then reports is taken up by the next pass. */
        pace = list_empty(&source->answers) ? pace : MAX(pace, INTAKE_AWAITS_SWAP);
        announce_answers(intake, source);
        pipeline_show_status(intake, source, now);
    }
    intake->is_busy = pace == INTAKE_BUSY;
    return pace;
}
